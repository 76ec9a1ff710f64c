import gzip
import itertools
import math
import re
import struct
import time

import can
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uavsim.errors import InputError
from uavsim.paths import config_dir
from uavsim.twin.codec import from_json
from uavsim.twin_service.controller import can_logs
from uavsim.twin_service.controller.can_drives import Resampler, listen, open_bus
from uavsim.twin_service.controller.can_mapping import load_bindings
from uavsim.twin_service.controller.sources import CanOptions, open_source

DBC = config_dir() / "twin" / "sample-car.dbc"
MAPPING = DBC.with_suffix(".yaml")
BINDINGS = load_bindings(DBC, MAPPING)


def frames(time_s, speed=1000, body=True, channel=0):
    """Packed by hand: 10 m/s, 15.5° to the left, reverse, 35% throttle, the left indicator."""
    payloads = {
        0x100: struct.pack("<Hhhh", speed, 500, 250, 1000),
        0x101: struct.pack(">h", 155),
        0x200: struct.pack("<BBHB", 70, 0, 8000, 1),
    } | ({0x300: bytes([0b0110_0101])} if body else {})
    return [
        can.Message(
            timestamp=time_s, arbitration_id=id_, data=data, is_extended_id=False, channel=channel
        )
        for id_, data in payloads.items()
    ]


def read(file, messages, warnings=None, **options):
    with can.Logger(file) as writer:
        for message in itertools.chain(*messages):
            writer.on_message_received(message)
    warn = [].append if warnings is None else warnings.append
    with open_source(str(file), CanOptions(DBC, **options), warn) as source:
        return list(source.drives)


@pytest.mark.parametrize("suffix", [".log", ".asc", ".blf", ".trc", ".csv", ".log.gz"])
def test_a_log_at_100_hz_becomes_drive_data_at_50_in_the_protocols_units(tmp_path, suffix):
    drives = read(tmp_path / f"car{suffix}", (frames(1737388800 + n / 100) for n in range(102)))
    assert [one["ts"] - drives[0]["ts"] for one in drives] == list(range(0, 1001, 20))
    drive = from_json(drives[-1])
    assert (drive.seq, drive.speed, drive.steer, drive.gear) == (51, 36, -15.5, -1)
    assert (drive.throttle, drive.handbrake, drive.engine.rpm) == (0.35, 1, 2000)
    assert (drive.imu.ax, drive.imu.az) == (0.5, -0.25)
    assert drive.imu.gz == pytest.approx(-math.radians(10))
    assert (drive.lights.head, drive.lights.turn, drive.lights.reverse) == (1, 1, True)


def test_stale_and_unavailable_signals_are_not_sent(tmp_path):
    warnings = []
    messages = [
        *(frames(n / 50, body=n == 0) for n in range(26)),
        frames(2),
        frames(2.02, speed=65535),
        frames(2.04),
    ]
    drives = read(tmp_path / "car.log", messages, warnings)
    assert [one["ts"] for one in drives] == [*range(0, 701, 20), 2000, 2040]
    assert [one["ts"] for one in drives if "lights" in one] == [*range(0, 301, 20), 2000, 2040]
    assert all(one["seq"] == 1 + one["ts"] // 20 for one in drives)
    assert "lights.turn went stale, and is left out meanwhile" in warnings


def test_two_channels_are_not_mixed(tmp_path):
    messages = [frames(0, channel="can0"), frames(0, speed=0, channel="can1")]
    with pytest.raises(InputError, match="choose one with --channel"):
        read(tmp_path / "a.log", messages)
    assert [one["speed"] for one in read(tmp_path / "b.log", messages, channel="can1")] == [0]


def drives_in(file, **options):
    with open_source(str(file), CanOptions(DBC, **options), [].append) as source:
        return list(source.drives)


ASC = """date 周一 一月 20 14:30:00 2025

base dec  timestamps absolute
internal events logged
// 紧急制动测试
""" + "".join(
    f"0.1 {channel} {frame.arbitration_id} Rx d {frame.dlc} {' '.join(map(str, frame.data))}\n"
    for channel in (1, 2)
    for frame in frames(0, speed=1000 * channel)
)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk"])
def test_a_vector_log_keeps_its_base_and_its_channels_numbers(tmp_path, encoding):
    (file := tmp_path / "lesson 1.2.asc.gz").write_bytes(gzip.compress(ASC.encode(encoding)))
    assert [drives_in(file, channel=one)[0]["speed"] for one in "12"] == [36, 72]


@pytest.mark.parametrize(
    ("text", "message"),
    [(ASC.replace("absolute", "relative"), "are relative"), ("0" * 2**21, "longer than the limit")],
    ids=["relative", "long"],
)
def test_a_log_that_python_can_would_misread_is_refused(tmp_path, text, message):
    (file := tmp_path / "car.asc.gz").write_bytes(gzip.compress(text.encode()))
    with pytest.raises(InputError, match=message):
        drives_in(file)


def test_a_blf_block_is_not_unpacked_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(can_logs, "LARGEST_BLF_BLOCK_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        read(tmp_path / "car.blf", [frames(0)] * 100)


@pytest.mark.parametrize("name", ["ungültig", "无效"])
def test_a_state_at_the_top_of_the_range_is_no_reading_in_any_language(tmp_path, name):
    text = DBC.read_text().replace('65535 "SNA"', f'0 "Default" 65535 "{name}"')
    text = re.sub(r"(VehicleSpeed : [^[]*)\[.*?\]", r"\1[0|0]", text)  # as many files have it
    (file := tmp_path / "car.dbc").write_text(text, "gbk")
    speed = load_bindings(file, MAPPING)[0]
    assert [speed.value(raw) for raw in (0, 1000, 65535)] == [0, 36, None]


def test_a_broken_log_is_named(tmp_path):
    (file := tmp_path / "car.log").write_text("(0.0) can0 101#009B\nrubbish\n")
    with (
        pytest.raises(InputError, match=r"car.log:2: is no CAN frame .* 'rubbish'"),
        open_source(str(file), CanOptions(DBC), print),
    ):
        pass


@given(st.lists(st.tuples(st.sampled_from([0x100, 0x101, 0x200, 0x300]), st.binary(max_size=9))))
def test_any_payload_gives_valid_drive_data(noise):
    resampler = Resampler(BINDINGS, [].append)
    for frame in frames(0):
        resampler.hear(frame, 0)
    for tick, (id_, data) in enumerate(noise, 1):
        assert all(from_json(one).seq == tick for one in resampler.before(20 * tick))
        resampler.hear(can.Message(arbitration_id=id_, data=data, is_extended_id=False), 20 * tick)


def test_a_bus_is_only_listened_to_and_its_backlog_is_not_fresh():
    with (
        can.Bus("twin-car", "virtual") as car,
        open_source("virtual:twin-car", CanOptions(DBC), [].append) as source,
    ):
        for frame in frames(0, speed=1):
            car.send(frame)
        assert not any(itertools.islice(source.drives, 10))
        drives, end_s = [], time.monotonic() + 10
        while len(drives) < 5 and time.monotonic() < end_s:
            for frame in frames(0):
                car.send(frame)
            drives += filter(None, itertools.islice(source.drives, 6))
        assert {(one["speed"], one["steer"]) for one in drives} == {(36, -15.5)}
        assert car.recv(0) is None


def test_an_slcan_adapters_acknowledgements_do_not_hide_its_backlog(monkeypatch):
    monkeypatch.setattr("can.interfaces.slcan.time.sleep", lambda seconds: None)
    with open_bus("slcan", "loop://", 500_000) as bus:  # it hears its own commands first
        for frame in frames(0):
            bus.send(frame)
        assert not any(itertools.islice(listen(bus, BINDINGS, [].append), 3000))


def test_an_adapter_is_not_opened_at_a_guessed_rate():
    with pytest.raises(InputError, match="--bitrate"):
        open_bus("slcan", "loop://", None)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Motion.VehicleSpeed", "Motion.VehicleSped", r":4: speed: .*Did you mean"),
        ("Motion.VehicleSpeed", "EngineSpeed", r":4: speed: 'rpm' is no unit of speed"),
        ("Motion.VehicleSpeed", "Gear", r":4: speed: .*no unit; add `unit`"),
        ("  speed:", "  #", "speed is required"),
        ("throttle:", "throtle:", r":9: .*Did you mean 'throttle'"),
        ("invert:", "invrt:", r":5: .*Did you mean 'invert'"),
        ("    values:", "    #", r":6: gear: add `values` .*'First'"),
        ("Second: 2", "Secnd: 2", "has no state 'Secnd'"),
        ("version: 1", "version: 2", ":2: version"),
    ],
)
def test_a_bad_mapping_is_refused_with_line_and_cause(tmp_path, old, new, message):
    (file := tmp_path / "car.yaml").write_text(MAPPING.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load_bindings(DBC, file)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig"])
def test_a_degree_sign_is_read_in_either_encoding(tmp_path, encoding):
    (file := tmp_path / "car.dbc").write_text(DBC.read_text().replace('"deg', '"°'), encoding)
    assert [one.scale for one in load_bindings(file, MAPPING)] == [one.scale for one in BINDINGS]
