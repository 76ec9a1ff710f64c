import math

import numpy as np
import pytest

from support.scenes import GREY, KS0223, pixels_of, start, state_of, step, track_of
from uavsim.errors import InputError
from uavsim.geometry.pose import Pose
from uavsim.sim.command import STOP, Command
from uavsim.sim.config import AgentConfig
from uavsim.sim.vehicles.led_matrix import PATTERNS
from uavsim.sim.world.surfaces import Material

SERVOS = ("camera.pan_deg", "camera.tilt_deg", "ultrasonic.scan_servo_angle_deg")


def robot(step_s, add_parts=lambda builder: None, **config):
    return start(
        track_of(add_parts), vehicle_id=KS0223, flags={"sim.step_s": str(step_s)}, **config
    )


def told(runtime, extensions, agent_id=""):
    return step(runtime, Command(extensions=extensions), agent_id)


def test_servos_turn_at_their_rate_and_hold_their_last_target():
    runtime = robot(0.1)
    targets = {"camera.pan_norm": 7, "camera.tilt_norm": "-1", "ultrasonic.servo_angle_deg": 20}
    reports = [told(runtime, targets), step(runtime, STOP), step(runtime, times=5)]
    angles = [[state_of(report).telemetry[key] for key in SERVOS] for report in reports]
    assert np.array(angles) == pytest.approx(
        np.array([[30, -30, 60], [60, -45, 30], [90, -45, 20]])
    )


def test_the_camera_pans_right_and_tilts_up():
    def add_parts(builder):
        builder.box(Pose(0.12, -3.0, 0.09 + 3 * math.tan(math.radians(39)) - 0.2), (0.4,) * 3, red)

    red = Material((1.0, 0.0, 0.0))
    runtime = robot(1, add_parts)
    assert pixels_of(step(runtime))[..., 1].min() > 0
    centre = pixels_of(told(runtime, {"camera.pan_norm": 1, "camera.tilt_norm": 1}))[48, 48]
    assert centre[0] > 100
    assert centre[1] == centre[2] == 0


@pytest.mark.parametrize(("angle_deg", "wall_m"), [(180, 1.0), (90, 2.0), (0, 3.0)])
def test_the_ultrasonic_looks_where_its_servo_points(angle_deg, wall_m):
    def add_parts(builder):
        for ends in (((-1, 1), (2, 1)), ((2, 1), (2, -3)), ((2, -3), (-1, -3))):
            builder.wall(*ends, 0.25, 0.02, GREY)

    report = told(robot(1, add_parts), {"ultrasonic.servo_angle_deg": angle_deg})
    assert state_of(report).telemetry["sensor.ultrasonic.front.m"] == pytest.approx(
        wall_m - 0.01 - (0.23 if angle_deg == 90 else 0.075)
    )


@pytest.mark.parametrize(
    "name", ["smile", "forward", "back", "left", "right", "stop", "heart", "clear"]
)
def test_a_named_pattern_is_echoed_and_kept(name):
    runtime = robot(0.03)
    told(runtime, {"led.frame_hex": "ff" * 16})
    assert "unknown_keys" not in told(runtime, {"led.pattern": name.upper()}).info
    telemetry = state_of(step(runtime, STOP)).telemetry
    assert (telemetry["led.pattern"], telemetry["led.frame_hex"]) == (name, PATTERNS[name].hex())


def test_another_camera_reads_every_bit_of_a_frame(seed):
    frame = np.random.default_rng(seed).bytes(16)
    away_m, side_px, fov_deg = 0.2, 400, 40
    facing = {"spawn.position": f"{0.1225 + away_m + 0.1225},0", "spawn.yaw_deg": "-90"}
    lens = {"camera.mode": "bumper", "camera.fov_deg": str(fov_deg)}
    lens |= {"camera.width": str(side_px), "camera.height": str(side_px)}
    watcher = AgentConfig("watcher", track_params=facing, vehicle_params=lens)
    runtime = robot(0.03, agents=(AgentConfig("sign"), watcher))
    telemetry = state_of(told(runtime, {"led.frame_hex": frame.hex(" ").upper()})).telemetry
    assert (telemetry["led.pattern"], telemetry["led.frame_hex"]) == ("custom", frame.hex())

    # The LEDs are 5 mm apart, down from 60 mm; the bumper camera is 27 mm up.
    px_per_m = side_px / 2 / math.tan(math.radians(fov_deg / 2)) / away_m
    columns = side_px / 2 + (np.arange(16) - 7.5) * 0.005 * px_per_m
    rows = side_px / 2 - (0.060 - (np.arange(8) + 0.5) * 0.005 - 0.027) * px_per_m
    blue = pixels_of(step(runtime, agent_id="watcher"))[..., 2]
    lit = blue[np.ix_(rows.astype(int), columns.astype(int))] > 200
    assert np.packbits(lit.T, bitorder="little").tobytes() == frame


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("led.pattern", "frown"),
        ("led.pattern", 1.0),
        ("led.frame_hex", "00" * 15),
        ("led.frame_hex", "00" * 17),
        ("led.frame_hex", "zz" * 16),
        ("led.frame_hex", ""),
        ("led.frame_hex", 1e31),
        ("camera.pan_norm", "nan"),
        ("camera.tilt_norm", "up"),
        ("ultrasonic.servo_angle_deg", math.inf),
    ],
)
def test_a_bad_value_is_refused_by_name(key, value):
    with pytest.raises(InputError, match=f"^{key}: should be"):
        told(robot(0.03), {key: value})
