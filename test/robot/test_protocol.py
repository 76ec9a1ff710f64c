"""The parts that touch no socket."""

import io
import itertools
import json
import math
from collections import Counter

import numpy as np
import pytest
import simplejpeg
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from uavsim.errors import InputError, UnavailableError
from uavsim.robot import protocol
from uavsim.robot.arbiter import TOP_SPEED_MPS, TOP_YAW_RATE_RADPS, Pulses, RobotArbiter, Shares
from uavsim.robot.command_gate import Gate
from uavsim.robot.firmware import Firmware

FRONT, LEFT, RIGHT = (f"sensor.ultrasonic.{side}.m" for side in ("front", "left", "right"))
MOTIONS = {"DirForward", "DirBack", "DirLeft", "DirRight"}
AHEAD, SPIN = Shares(1, 0), Shares(0, 1)


def picture(mode="RGB", size=(320, 240)):
    pixels = np.random.default_rng(1).integers(0, 256, (24, 32, 3), np.uint8)
    Image.fromarray(pixels).resize(size).convert(mode).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def test_only_a_whole_picture_is_a_frame():
    assert protocol.frame_size(picture()) == protocol.frame_size(picture("L")) == (320, 240)
    whole = picture()
    for bad in (b"", b"\xff\xd9", whole[:-2], whole[:2000] + whole[-2:], picture(size=(4000, 8))):
        assert protocol.frame_size(bad) is None


def test_a_damaged_datagram_is_refused_or_can_be_decoded():
    random, whole, outcomes = np.random.default_rng(2), picture(size=(32, 24)), Counter()
    for _ in range(3000):
        data = bytearray(whole)
        for place in random.integers(len(data), size=random.integers(1, 5)):
            data[place] = random.integers(256)
        if size := protocol.frame_size(bytes(data)):
            assert simplejpeg.decode_jpeg(data).shape == (size[1], size[0], 3)
        outcomes[bool(size)] += 1
    assert min(outcomes[True], outcomes[False]) > 100


@pytest.mark.parametrize(
    ("ultrasonic", "expected"),
    [
        ({"distance_cm": 42}, {FRONT: 0.42}),
        ({"distance_cm": None}, {FRONT: 3.5}),
        ({"distance_cm": 0}, {}),
        ({"distance_cm": -1}, {}),
        ({"distance_cm": True}, {}),
        ({}, {}),
        ({"distance_cm": 5, "scan_servo_angle_deg": 180}, {}),
        (
            {
                "distance_cm": 5,
                "scan_servo_angle_deg": 0,
                "scan": {"left_cm": 20, "center_cm": 100, "right_cm": None},
            },
            {FRONT: 1.0, LEFT: 0.2, RIGHT: 3.5},
        ),
    ],
)
def test_no_echo_is_no_obstacle_and_unknown_is_not_zero(ultrasonic, expected):
    assert protocol.sensed_values({"ultrasonic": ultrasonic}) == expected


def test_an_old_scan_is_dropped_and_the_lines_keep_their_sides():
    telemetry = {
        "config": {"auto_scan_enabled": False},
        "ultrasonic": {"scan": {"left_cm": 2}},
        "tracking": {"left": 1, "center": 0, "right": None},
    }
    lines = {"sensor.line_tracker.s1_norm": 1.0, "sensor.line_tracker.s3_norm": 0.0}
    assert protocol.sensed_values(telemetry) == lines


KEYS = st.sampled_from(
    ["ultrasonic", "scan", "tracking", "config", "left", "distance_cm", "scan_servo_angle_deg"]
)
LEAVES = st.none() | st.booleans() | st.floats() | st.integers() | st.text() | st.just(10**400)
TREES = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner))


@given(st.binary() | st.dictionaries(KEYS, TREES).map(lambda tree: json.dumps(tree).encode()))
def test_any_reply_is_refused_or_gives_sane_values(reply):
    try:
        nested = protocol.parse_object(reply)
    except InputError:
        return
    json.dumps(nested, allow_nan=False)
    assert all(isinstance(text, str) for text in protocol.flattened(nested).values())
    assert all(0 <= value <= 3.5 for value in protocol.sensed_values(nested).values())


@pytest.mark.parametrize("reply", [b"[]", b'{"a":' * 9000, b'{"a":"\\ud800"}', b"\xff", b""])
def test_a_reply_that_is_no_object_is_refused(reply):
    with pytest.raises(InputError, match="JSON object"):
        protocol.parse_object(reply)


@given(st.lists(st.sampled_from([*protocol.COMMANDS, "loss", *[None] * 20]), max_size=150))
def test_whatever_is_asked_writes_are_apart_and_a_motion_lapses(events):
    gate, writes, asked_s, wheels, must_stop = Gate(), [], -math.inf, "DirStop", False
    for tick, event in enumerate([*events, *[None] * 50]):
        now_s = tick / 100
        if event == "loss":
            gate.halt("lost")
        elif event:
            try:
                gate.ask(event, now_s)
            except UnavailableError:
                assert "loss" in events[:tick]
            else:
                asked_s = now_s if event in MOTIONS else asked_s
        must_stop |= event in ("loss", "DirStop")
        if command := gate.due(now_s):
            assert not must_stop or command == "DirStop"
            writes.append(now_s)
            must_stop, wheels = False, command if command.startswith("Dir") else wheels
        assert wheels == "DirStop" or now_s - asked_s < 0.32 + 0.06
    assert all(later - earlier > 0.039 for earlier, later in itertools.pairwise(writes))


def test_the_gap_counts_from_when_a_held_up_command_arrived():
    gate = Gate()
    gate.ask("DirForward", 0.0)
    assert gate.due(0.0) == "DirForward"
    gate.halt("the link was down")
    gate.note_arrival(2.0)
    assert [gate.due(now_s) for now_s in (2.0, 2.03, 2.05)] == [None, None, "DirStop"]


def test_a_key_held_through_a_loss_is_refused_until_it_is_let_go():
    gate = Gate()
    gate.ask("DirForward", 0.0)
    gate.halt("the camera fell silent")
    for tenths in range(1, 20):
        with pytest.raises(UnavailableError, match="camera fell silent"):
            gate.ask("DirForward", tenths / 10)
    assert gate.due(2.0) == "DirStop"
    gate.ask("DirForward", 2.3)
    assert gate.due(2.3) == "DirForward"


def test_stock_firmware_drives_on_past_joined_commands_and_patched_stops():
    stock, patched = Firmware(is_patched=False), Firmware(is_patched=True)
    for firmware in (stock, patched):
        firmware.read(b"DirForward", 0.0)
        firmware.read(b"DirForwardDirStop", 0.1)
    assert stock.drive(100) == patched.drive(0.44) == "DirForward"
    assert patched.drive(0.46) == "DirStop"
    patched.read(b"CamUp;DirBack|DirLeft#9000\n", 1.0)
    assert (patched.camera, patched.drive(2.9), patched.drive(3.1)) == (
        "CamUp",
        "DirLeft",
        "DirStop",
    )


@given(st.floats(-0.5, 0.5), st.floats(-0.5, 0.5))
def test_pulses_add_up_to_the_velocity(forward, left):
    pulses, shares = Pulses(), Shares.of(forward * TOP_SPEED_MPS, left * TOP_YAW_RATE_RADPS)
    counts = Counter(pulses.command(shares, turn / 8) for turn in range(200))
    assert counts["DirForward"] - counts["DirBack"] == pytest.approx(200 * forward, abs=2)
    assert counts["DirLeft"] - counts["DirRight"] == pytest.approx(200 * left, abs=2)


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_velocity_that_is_no_number_is_a_stop(bad):
    assert Shares.of(bad, 1.0) == Shares.of(1.0, bad) == Shares()


def test_nothing_asked_before_an_enable_moves_the_robot():
    arbiter = RobotArbiter()
    arbiter.from_person(AHEAD, 0.0)
    arbiter.from_autopilot(AHEAD, 0.0)
    assert arbiter.command(0.0) == "DirStop"
    arbiter.enable()
    arbiter.from_autopilot(AHEAD, 0.1)
    assert arbiter.command(0.1) == "DirStop"


def test_an_overruled_autopilot_does_not_come_back():
    arbiter = RobotArbiter()
    arbiter.enable()
    arbiter.from_autopilot(AHEAD, 0.0)
    assert arbiter.command(0.0) == "DirForward"
    arbiter.from_person(SPIN, 0.01)
    assert arbiter.command(0.01) == "DirLeft"
    for tenths in range(1, 20):
        arbiter.from_autopilot(AHEAD, tenths / 10)
        assert arbiter.command(tenths / 10) == ("DirLeft" if tenths <= 3 else "DirStop")
    arbiter.from_autopilot(AHEAD, 3.0)
    assert arbiter.command(3.0) == "DirForward"
