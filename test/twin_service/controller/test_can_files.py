"""DBC files and logs as cars and tools write them."""

import contextlib
import gzip
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uavsim.errors import InputError
from uavsim.twin.codec import from_json
from uavsim.twin_service.controller.sources import CanOptions, open_source

DBC = """VERSION ""
BS_:
BO_ 512 Car: 8 Node
 SG_ Speed : 0|16@1- (0.01,0) [-40|250] "km/h" Node
 SG_ Angle : 16|16@1- (0.1,0) [-500|500] "deg" Node
 SG_ Size : 16|16@1+ (0.1,0) [0|800] "Unit_DegreOfArc" Node
 SG_ IsLeft : 32|1@1+ (1,0) [0|1] "" Node
"""
J1939 = DBC.replace("512", str(0x98FEF1FE)) + 'BA_ "ProtocolType" "J1939";\n'
SIGNALS = "speed: Speed, steer: Angle"


def candump(*samples, frame_id="200"):
    """Each is a raw speed, a raw angle and a sign."""
    return "".join(
        f"({n / 50:.6f}) can0 {frame_id}#{struct.pack('<hhB3x', *sample).hex()}\n"
        for n, sample in enumerate(samples)
    )


LOG = candump((2000, 300, 0), (2000, 300, 0))
READ = [(20, 30), (20, 30)]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("car")

    def read(log=LOG, suffix=".log", dbc=DBC, signals=SIGNALS, keys=("speed", "steer"), warn=len):
        (folder / "car.dbc").write_text(dbc, "utf-8")
        (folder / "car.yaml").write_text(f"signals: {{{signals}}}")
        (file := folder / f"a{suffix}").write_bytes(log.encode() if isinstance(log, str) else log)
        with open_source(str(file), CanOptions(folder / "car.dbc"), warn) as source:
            return [tuple(getattr(from_json(one), key) for key in keys) for one in source.drives]

    return read


def test_a_size_takes_its_sign_from_another_signal(read):
    log = candump((0, 300, 0), (0, 300, 1))
    signals = "speed: Speed, steer: {signal: Size, sign: IsLeft}"
    assert read(log, signals=signals) == [(0, 30), (0, -30)]
    with pytest.raises(InputError, match=r"Size has a size but no sign.* bits are IsLeft"):
        read(log, signals="speed: Speed, steer: Size")


def test_a_negative_speed_drives_backwards(read):
    log = candump((500, 0, 0), (-500, 0, 0), (500, 0, 0))
    assert read(log, keys=["gear"]) == [(0,), (-1,), (1,)]


def test_a_reading_past_the_range_counts_unless_it_is_a_marker(read):
    log = candump((0, 5400, 0), (0, 32767, 0), (32766, 0, 0), (0, -5400, 0))
    assert read(log, keys=["seq", "steer"]) == [(1, 540), (4, -540)]


@pytest.mark.parametrize(
    "odd",
    [
        'BO_ 1 4WD: 8 Node\n SG_ 0_Mode : 0|8@1+ (.5,0) [0|3] "" Node',
        'BO_ 300000000 Door: 8 Node\n SG_ Open : 0|1@1+ (1,0) [0|1] "" Node',
        'BO_ 3221225472 VECTOR__INDEPENDENT_SIG_MSG: 0 Node\n SG_ Speed : 0|1@1+ (1,0) [0|1] "" N',
        'VAL_ 512 Gone 0 "Off";',
        'CM_ "No semicolon"',
        'CM_ BO_ 512 "It was:\nBO_ 512 Old: 1 Node\n";',
        ' SG_ Broken : 0|8@ "" Node',
    ],
)
def test_lines_about_other_signals_do_not_matter(read, odd):
    assert read(dbc=f"{DBC}{odd}\n".replace("\n", "\r\n")) == READ


def test_a_mapped_signal_keeps_what_other_lines_say_of_it(read):
    dbc = DBC.replace("Angle :", "Angle m1 :").replace("IsLeft :", "IsLeft M :")
    dbc += 'BA_ "SystemSignalLongSymbol" SG_ 512 Speed "RoadSpeed";\n'
    dbc += 'VAL_ 512 Speed 1 "Slow"\n  7 "SNA";\n'
    log = candump((100, 300, 1), (200, 999, 0), (7, 300, 1))
    assert read(log, dbc=dbc, signals="speed: RoadSpeed, steer: Angle") == [(1, 30), (2, 30)]
    with pytest.raises(InputError, match=r"'Car.Angle' is written wrongly"):
        read(dbc=DBC.replace("(0.1,0) [-500", "(0.1) [-500"))


def test_j1939_is_matched_by_its_group_and_never_mixes_senders(read):
    def sent(frame_id, speed, angle=300):
        return candump((speed, angle, 0), frame_id=frame_id)

    assert read(sent("0CFEF117", 2000) + sent("18FEF100", 30000, 9000), dbc=J1939) == [(20, 30)]
    both = sent("18FEF117", 2000) + sent("18FEF100", 1000)
    with pytest.raises(InputError, match="addresses 0x17 and 0x00"):
        read(both, dbc=J1939)
    signals = "speed: {signal: Speed, source: 0}, steer: {signal: Angle, source: 0x17}"
    assert read(both, dbc=J1939, signals=signals) == [(10, 30)]


def test_j1939_messages_for_two_destinations_stay_apart(read):
    head, angle = DBC.split(" SG_ Angle")
    dbc = f"{head.replace('512', str(0x98EF1021))}BO_ {0x98EF2021} Wheel: 8 Node\n SG_ Angle{angle}"
    log = candump((2000, 0, 0), frame_id="18EF1021") + candump((0, 300, 0), frame_id="0CEF2021")
    formats = 'BA_DEF_ BO_ "VFrameFormat" ENUM "StandardCAN","J1939PG";\n'
    marks = "".join(f'BA_ "VFrameFormat" BO_ {n} 1;\n' for n in (0x98EF1021, 0x98EF2021))
    assert read(log, dbc=dbc + formats + marks) == [(20, 30)]


@pytest.mark.parametrize("states", ["", f'VAL_ {0x98FEF1FE} Gear 251 "Park" 255 "SNA";\n'])
def test_a_trucks_gears_fit_the_protocol(read, states):
    dbc = J1939.replace("BA_ ", ' SG_ Gear : 32|8@1+ (1,-125) [-125|125] "" Node\nBA_ ') + states
    log = candump(*((0, 0, raw) for raw in (123, 128, 240, 255)), frame_id="18FEF100")
    assert read(log, dbc=dbc, signals=f"{SIGNALS}, gear: Gear", keys=["gear"]) == [(-1,), (3,)]


@pytest.mark.parametrize(
    "before", ['CM_ "a" // b\n', 'CM_ "never closed\n', 'VAL_ 512 IsLeft 1 "Left"; ', "\r"]
)
def test_states_are_found_after_anything(read, before):
    dbc = f'{DBC}{before}VAL_ 512 Speed 7 "SNA";\n# A note\nCM_ "last";'
    assert read(candump((7, 0, 0), (100, 0, 0)), dbc=dbc) == [(1, 0)]


def rows(header, row):
    return header + "".join(row.format(s=n / 50, us=20_000 * n) + "\n" for n in range(2))


SAVVY = "Time Stamp,ID,Extended,Dir,Bus,LEN,D1,D2,D3,D4,D5,D6,D7,D8\n"
FORMATS = [
    (".log", rows("", "({s:.6f}) can0 200#D0072C01")),
    (".log", rows("", " ({s:010.6f})  can0  200   [4]  D0 07 2C 01   '..,.'")),
    (".log", rows("", " (2024-05-01 10:00:0{s:.6f})  can0  RX - -  200  [04]  D0 07 2C 01")),
    (".csv", rows(SAVVY, "{us},00000200,false,Rx,0,4,D0,07,2C,01,00,00,00,00,")),
    (".csv", rows("Lesson 1\n" + SAVVY, "{us},200,FALSE,Rx,0,4,D0,7,2C,01").replace(",", ";")),
    (".csv", rows("time,addr,bus,data\n", "{s},0x200,0,0xD0072C01")),
    (".csv", rows("time,addr,bus,data\n", "{s},512,0,d0072c01")),
    (
        ".asc",
        rows("base hex\n", "{s} 1 ACC Rx d 4 D0 07 2C 01 ID = 512"),
    ),
]


@pytest.mark.parametrize(("suffix", "log"), FORMATS)
def test_each_tools_log_reads_alike(read, suffix, log):
    assert read(log, suffix) == read(log.rstrip(), suffix) == READ


@pytest.mark.parametrize("tail", ["(0.04", "(0.04) can0 200#D0072C0", "\0" * 99])
def test_a_torn_last_line_is_left_out_with_a_warning(read, tail):
    warnings = []
    assert read(LOG + tail, warn=warnings.append) == READ
    assert "a.log:3: the log is cut off" in warnings[0]


def test_half_a_last_byte_is_no_value(read):
    log = rows("base hex\n", "{s} 1 200 Rx d 4 D0 07 2C 01")
    assert read(log[:-2], ".asc") == READ[:1]


def test_a_torn_gzip_file_is_read_as_far_as_it_goes(read):
    whole = gzip.compress(candump(*((n, 0, 0) for n in range(1000))).encode())
    speeds = read(whole[: len(whole) // 2], ".log.gz", keys=["speed"])
    assert len(speeds) > 300
    assert speeds == [(n / 100,) for n in range(len(speeds))]


@pytest.mark.parametrize(
    ("log", "suffix", "message"),
    [
        ("can0 200 [1] 00\n", ".log", "have no times"),
        ("(0.02) can0 200 [1] 00\n(0.001) can0 200 [1] 00\n" * 5, ".log", "candump -td"),
        ("a,b,c\n1,2,3\n", ".csv", "not python-can's, SavvyCAN's or cabana's"),
        ("rubbish", ".blf", "is no .blf log, or damaged$"),
        ("rubbish", ".log.gz", "is no gzip file"),
    ],
)
def test_a_log_that_cannot_be_read_says_why(read, log, suffix, message):
    with pytest.raises(InputError, match=message):
        read(log, suffix)


@given(st.sampled_from(FORMATS), st.integers(0, 300), st.text('0.-x"#|:M\n é', max_size=4))
def test_damage_gives_valid_drives_or_a_message(read, sample, place, noise):
    def damaged(text):
        return text[: place % len(text)] + noise + text[place % len(text) + 1 :]

    suffix, log = sample
    for changes in ({"log": damaged(log), "suffix": suffix}, {"dbc": damaged(DBC)}):
        with contextlib.suppress(InputError):
            assert all(abs(speed) <= 500 for speed, _ in read(**changes))
