import contextlib
import json
import math
import time
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uavsim.errors import InputError
from uavsim.twin.codec import from_json
from uavsim.twin.messages import InitConfig
from uavsim.twin.motion import Car, Gyro
from uavsim.twin.scenes import resolve
from uavsim.twin_service.controller.drive_files import read_csv, read_jsonl
from uavsim.twin_service.controller.sources import SAMPLE_DRIVE
from uavsim.twin_service.controller.task import make_init

CLEAN = "ts,speed,steer,gear,wheelRpm.fl,lights.brake\n0,36,-1.5,1,300,0\n20,18,2.5,-1,150,1\n"
DRIVES = [
    {"msgType": "drive", "seq": seq, "ts": ts, "speed": speed, "steer": steer, "gear": gear}
    | {"wheelRpm": {"fl": rpm}, "lights": {"brake": gear < 0}}
    for seq, ts, speed, steer, gear, rpm in ((1, 0, 36, -1.5, 1, 300), (2, 20, 18, 2.5, -1, 150))
]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("drives") / "drive"

    def read(text, reader=read_csv, encoding="utf-8", warn=lambda _text: None):
        file.write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
        return list(reader(file, warn))

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n\r\n"), "utf-8-sig"),
        (CLEAN.replace(",", "\t").upper(), "utf-16"),
        ("紧急制动测试, 张三\n,,\n" + CLEAN, "gbk"),
        (CLEAN.replace("steer", "steer (°)"), "cp1252"),
        (CLEAN.replace(",", ";").replace(".5", ",5"), "utf-8"),
        (
            "Time (s),Speed [m/s],steerDeg,Gear,wheel_rpm_fl,Brake light\n"
            "0,10,-1.5,D,300,FALSE\n0.02,5,2.5,r,150,True\n",
            "utf-8",
        ),
        (
            "时间（毫秒）,车速（km/h）,方向盘角度（°）,挡位,rpm_fl,刹车灯"
            + CLEAN[CLEAN.index("\n") :],
            "utf-8",
        ),
    ],
)
def test_a_csv_file_reads_the_same_however_it_was_saved(read, text, encoding):
    assert read(text, encoding=encoding) == DRIVES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,speed,steer\n0,1,2", r":1: 'time' should say its unit"),
        ("ts,speed_knots,steer\n0,1,2", r":1: 'speed_knots' should be speed"),
        ("ts,speed,steer,throtle\n0,1,2,0", r":1: 'throtle' should be throttle"),
        ("ts,speed,speed_mph,steer\n0,1,2,3", r":1: speed is given twice"),
        ("ts,speed\n0,1", r":1: steer: is missing"),
        ("ts,speed,steer\n", "holds no DriveData"),
        ("ts,speed,steer\n0,1,2\n\n20,,2", r":4: speed: has no value"),
        ("ts,speed,steer\n0,#N/A,2", r":2: speed: should be a plain number"),
        ("ts,speed,steer\n0,1e999,2", r":2: speed: should be a finite"),
        ("ts,speed,steer\n0,1,5,2", r":2: has 4 values under 3 headings"),
        ('ts,speed,steer\n0,"1,500",2', r":2: the comma in '1,500' may mark"),
        ("ts,speed,steer\n20,1,2\n0,1,2", r":3: the time in ms should rise"),
        ("ts,speed,steer\n0,1,2\n1,1,2", "call that column time_s"),
        ("ts,speed,steer,brake\n0,1,2,35", r":2: brake: 35 is over 1"),
        ("ts,speed,steer,turn\n0,1,2,4", r":2: lights.turn: should be less"),
        ("ts,speed,steer,turn\n0,1,2,up", r":2: turn: .* one of off, left, right, hazard"),
        ("ts,speed,steer,gear\n0,1,2,1.5", r":2: gear: should be a whole"),
        ("ts,speed,steer,Steering Sign\n0,1,2,1", r":1: 'Steering Sign' may hold a sign"),
        ("ts,speed,steer,units\n0,1,2,mph", r":1: 'units' may hold a sign or a unit"),
        ("ts,speed,steer,Engaged gear\n0,1,2,7", r":1: 'Engaged gear' may say which way"),
        ("ts,speed,steer,Stufe\n0,5,2,D\n20,5,2,R", r":3: 'Stufe' says reverse"),
        ("ts,speed,steer,单位\n0,1,2,mph", r":1: '单位' may hold a sign or a unit"),
        ("ts,speed,steer,steering side\n0,1,2,L", r":1: 'steering side' may hold a sign"),
        ("ts,speed,steer,transmission\n0,2,2,1\n20,2,2,R", r":3: 'transmission' says reverse"),
        ("ts,speed,steer,gear,PRNDL\n0,5,2,1,R", r":2: 'PRNDL' says reverse"),
        ("time,speed,steer\n2024-05-01 10:00,1,2\n20,1,2", r":3: time: should be a date"),
        ("time_s,speed,steer\n1,1,2\n1,1,2", r":3: the time in ms should rise"),
        ("ts,speed,steer\n0,1,2\n20,1\n40,1,2", r":3: steer: has no value"),
    ],
)
def test_a_bad_csv_file_is_refused_with_line_and_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


CHINESE = "时间(秒),车速(米/秒),方向盘转角,挡位,转向灯,大灯\n0,10,2,倒挡,左,远光\n"


@pytest.mark.parametrize(
    "header",
    [
        "time,speed,steer\ns,mph,rad",
        "time_s,speed,steer\n# s,mph,rad",
        "s,mph,rad\ntime_s,speed,steer",
        "time_s,speed,steer_rad\n-,mph,",
    ],
)
def test_units_may_have_a_row_of_their_own(read, header):
    _, drive = read(f"{header}\n0,0,0\n0.02,10,0.5")
    assert (drive["ts"], drive["speed"], drive["steer"]) == pytest.approx((20, 16.09344, 28.64789))


def test_chinese_units_and_words(read):
    (drive,) = read(CHINESE)
    assert (drive["speed"], drive["gear"], drive["lights"]) == (36, -1, {"turn": 1, "head": 2})


@pytest.mark.parametrize(
    "text",
    [
        CHINESE,
        "ts,speed,steer,挡位\n0,5,0,R",
        "ts,speed(米/秒),steer\n0,5,0",
        "ts,speed,steer,gear\n0,5,0,倒挡",
    ],
)
def test_chinese_in_a_code_page_is_never_passed_over(read, text):
    with pytest.raises(InputError, match="save the file as UTF-8"):
        read(text, encoding="gbk")


@pytest.mark.parametrize(
    ("more", "rows", "gears"),
    [
        ("", ["5", "-0.5", "0", "5"], [None, -1, -1, 1]),
        (",reverse", ["5,false", "5,true", "5,", "5,false"], [None, -1, -1, 1]),
        (",PRNDL", ["5,L", "5,R", "0,P"], [1, -1, 0]),
        (",Current Gear", ["5,R"], [-1]),
        (",Gear Position,gear", ["5,D,3", "5,R,-1"], [3, -1]),
        (",wind direction,slip angle rear right", ["5,90,1"], [None]),
        (",gear,lane change", ["5,D,N", "5,D,R"], [1, 1]),
        (",side", ["5,L", "5,R"], [None, None]),
    ],
)
def test_the_direction_is_read_wherever_it_stands(read, more, rows, gears):
    table = "".join(f"{20 * n},0,{row}\n" for n, row in enumerate(rows))
    drives = read(f"ts,Steering Angle (deg),speed{more}\n{table}")
    assert [one.get("gear") for one in drives] == gears


def test_dates_are_times_unless_a_column_has_numbers(read):
    rows = "2024-05-01T12:00:00+02:00,1,2,{}\n2024-05-01 10:00:00.020Z,1,2,{}"
    dated = read("Timestamp,speed,steer,note\n" + rows.format("", ""))
    assert [one["ts"] for one in dated] == [1714557600000, 1714557600020]
    counted = read("time,speed,steer,elapsed_s\n" + rows.format(0, 1))
    assert [one["ts"] for one in counted] == [0, 1000]


def test_a_heading_may_say_utc_and_a_phones_g_forces_are_no_gyro(read, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CST-8")
        time.tzset()
        (drive,) = read("Time (UTC),speed,steer,G(z)\n2024-05-01 10:00:00,1,2,9.8")
    time.tzset()
    assert (drive["ts"], drive.get("imu")) == (1714557600000, None)


def test_rows_within_a_millisecond_become_one_and_none_counts_as_lost(read):
    rows = "".join(f"{time_ms},{n},{n},0\n" for n, time_ms in enumerate((0, 1, 1.2, 2), 1))
    drives = read("time_ms,seq,speed,steer\n" + rows)
    assert [(d["ts"], d["seq"], d["speed"]) for d in drives] == [(0, 1, 1), (1, 2, 2), (2, 3, 4)]


def test_a_torn_last_row_is_left_out_with_a_warning(read):
    warnings, lines = [], "\n".join(map(json.dumps, DRIVES))
    assert read(CLEAN + "40,3,1,1", warn=warnings.append) == DRIVES
    assert read(CLEAN + "40,3,1,1,300,") == read(CLEAN.rstrip()) == DRIVES
    assert read(lines + '\n{"ts": 4', read_jsonl, warn=warnings.append) == DRIVES
    assert [one.endswith("is cut off, and left out") for one in warnings] == [True, True]


def test_an_unknown_column_is_named(read):
    warnings = []
    read("ts,speed,steer,speed limit\n0,1,2,50", warn=warnings.append)
    assert warnings == ["'speed limit' is no field of DriveData, and is left out"]


def test_jsonl_passes_over_other_messages(read):
    lines = ['{"msgType": "init"}', "", *map(json.dumps, DRIVES)]
    assert read("\r\n".join(lines), read_jsonl, "utf-8-sig") == DRIVES
    with pytest.raises(InputError, match=":5: should be one JSON object"):
        read("\n".join([*lines, '{"ts": 4', *lines]), read_jsonl)


@given(st.lists(st.tuples(st.floats(0, 300), st.floats(-900, 900)), min_size=1, max_size=5))
def test_numbers_survive_both_formats(read, rows):
    table = "".join(f"{20 * n};{speed!r};{steer!r}\n" for n, (speed, steer) in enumerate(rows))
    drives = read("ts;speed;steer\n" + table.replace(".", ","))
    assert [(one["speed"], one["steer"]) for one in drives] == [
        pytest.approx(row, abs=1e-9) for row in rows
    ]
    assert read("\n".join(map(json.dumps, drives)), read_jsonl) == drives


_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("fl"), inner),
    max_leaves=3,
)


@given(
    st.integers(0, len(CLEAN)),
    st.binary(max_size=8),
    st.dictionaries(st.sampled_from([*DRIVES[0], ""]), _JSON, max_size=2),
)
def test_damage_gives_valid_drives_or_a_message(read, place, noise, changes):
    damaged = CLEAN.encode()[:place] + noise + CLEAN.encode()[place:]
    for text, reader in ((damaged, read_csv), (json.dumps(DRIVES[0] | changes), read_jsonl)):
        with contextlib.suppress(InputError):
            assert all(from_json(drive).msg_type == "drive" for drive in read(text, reader))


def test_a_file_is_streamed(tmp_path):
    file = tmp_path / "long.csv"
    file.write_text(
        "ts,speed,steer,note\n" + "".join(f"{20 * n},1,2,{'x' * 5000}\n" for n in range(500))
    )
    tracemalloc.start()
    count = sum(1 for _ in read_csv(file, print))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 500
    assert peak_bytes < file.stat().st_size / 5


@pytest.fixture(scope="module")
def drives():
    return list(map(from_json, read_csv(SAMPLE_DRIVE, pytest.fail)))


@pytest.mark.parametrize("gyro", [None, Gyro("gz", 1)])
def test_the_sample_stays_on_the_streets_and_its_sensors_agree(drives, gyro):
    init = make_init(None, {}, pytest.fail)
    car = Car(init.vehicle_params, resolve(init).spawn, None, gyro)
    for drive in drives:
        place = car.advance(drive, 0.02, 0).pos
        assert not car.disagreement
        # Kerbs are squares of 33 m with corners of radius 5 m, every 40 m.
        beyond_m = [max(abs(math.remainder(one, 40)) - 11.5, 0) for one in (place.x, place.z)]
        assert math.hypot(*beyond_m) - 5 > 1
        assert max(abs(place.x), abs(place.z)) < 62.5
    assert {drive.lights.turn for drive in drives} == {0, 1, 2, 3}
    assert min(drive.imu.ax for drive in drives) < -7
    assert any(drive.gear < 0 and drive.speed > 5 for drive in drives)


def test_options_replace_the_init_file_and_names_are_fresh(tmp_path):
    file = tmp_path / "task.yaml"
    file.write_text(
        "Driver: {name: 张三, driver_id: 007}\nscene: {weather: rain}", encoding="utf-8"
    )
    first, second = (make_init(file, {"scene.weather": "Fog"}, pytest.fail) for _ in range(2))
    assert (first.driver.name, first.driver.driver_id, first.scene.weather) == (
        "张三",
        "007",
        "fog",
    )
    assert first.recording.enabled
    assert first.recording.record_id != second.recording.record_id
    assert first.vehicle_params == InitConfig().vehicle_params
    file.write_text("vehicleParams:\n  wheelbsae: 3")
    with pytest.raises(InputError, match=r":2: .*Did you mean 'wheelbase'"):
        make_init(file, {}, pytest.fail)
    file.write_text("vehicle:\n  color: #FF0000")
    with pytest.raises(InputError, match=r":2: color: .*in quotes"):
        make_init(file, {}, pytest.fail)
