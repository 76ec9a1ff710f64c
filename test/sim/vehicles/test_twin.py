"""The vehicle that is posed from outside."""

import math
import random

import numpy as np
import pytest

from support.scenes import GREY, body_of, footprint, start, state_of, step, track_of
from uavsim.errors import InputError
from uavsim.geometry.pose import Pose
from uavsim.scenario.runtime import Runtime
from uavsim.sim.command import Command
from uavsim.sim.config import AgentConfig
from uavsim.sim.mirror import Lamps, Mirror

TWIN, SEDAN = "vehicle.twin.v1", "vehicle.sedan.v1"
WALLED = track_of(lambda builder: builder.wall((20, -50), (20, 50), 3.0, 1.0, GREY))


def alone(**params):
    return start(WALLED, vehicle_id=TWIN, vehicle_params=params)


def picture(runtime, mirror, mode, fov_deg=None):
    runtime.mirror("", mirror)
    frame = runtime.look("", mode, 640, 360, fov_deg)
    return np.frombuffer(frame.data, np.uint8).reshape(360, 640, 3)


def test_neither_commands_nor_walls_alter_its_pose(seed):
    runtime, stream = alone(), random.Random(seed)
    for _ in range(30):
        x_m, yaw_rad = stream.uniform(16, 24), stream.uniform(-3, 3)
        runtime.mirror("", Mirror(Pose(x_m, 1.0, 0.0, yaw_rad, 0.02, -0.03), (3.0, 4.0, 0.0)))
        state = state_of(step(runtime, Command(1.0, 1.0)))
        middle = (x_m + 1.34 * math.cos(yaw_rad), 1.0 + 1.34 * math.sin(yaw_rad))
        assert state.pose == pytest.approx((*middle, 0.0, yaw_rad, 0.02, -0.03), abs=1e-12)
        assert state.velocity_mps == (3.0, 4.0, 0.0)


def test_its_middle_swings_out_in_a_turn():
    runtime = alone()
    runtime.mirror("", Mirror(Pose(), (10.0, 0.0, 0.0), 0.5))
    state = state_of(runtime.observe())
    assert (*state.velocity_mps, state.spin_radps[2]) == pytest.approx((10, 0.67, 0, 0.5))


def test_others_sense_it_and_run_into_it():
    far = AgentConfig("twin", TWIN, track_params={"spawn.position": "500,500"})
    runtime = start(track_of(), agents=(AgentConfig("ego", SEDAN), far))
    empty = runtime.look("ego", "driver", 64, 64).data
    runtime.mirror("twin", Mirror(Pose(10.0)))
    assert runtime.look("ego", "driver", 64, 64).data != empty
    range_m = state_of(step(runtime, times=10)).telemetry["sensor.ultrasonic.front.m"]
    assert range_m == pytest.approx(11.34 - 4.6, abs=0.05)
    step(runtime, Command(1.0), times=200)
    assert body_of(runtime)["collisions"] >= 1
    assert not footprint(body_of(runtime)).intersects(footprint(body_of(runtime, 1)))
    assert body_of(runtime, 1)["x_m"] == pytest.approx(11.34, abs=1e-12)


@pytest.mark.parametrize(
    ("mode", "looks"),
    [
        ("chase", [Lamps(1), Lamps(brake=True), Lamps(reverse=True), Lamps(fog=True)]),
        ("spectator", [Lamps(1), Lamps(2), Lamps(fog=True)]),
        ("driver", [Lamps(1), Lamps(2), Lamps(fog=True)]),
    ],
)
def test_every_lamp_looks_different(mode, looks):
    runtime, looks = alone(), [Lamps(), *looks, *(Lamps(turn=turn) for turn in (1, 2, 3))]
    assert len({picture(runtime, Mirror(lamps=one), mode).tobytes() for one in looks}) == len(looks)


@pytest.mark.parametrize("mode", ["chase", "driver"])
@pytest.mark.parametrize(("turn", "side"), [(1, -1), (2, 1)])
def test_an_indicator_blinks_on_its_own_side(mode, turn, side):
    runtime = alone()
    on, off, again = (
        picture(runtime, Mirror(lamps=Lamps(turn=turn), elapsed_s=at_s), mode)
        for at_s in (0.1, 0.5, 0.8)
    )
    columns = np.nonzero(on != off)[1]
    assert len(columns)
    assert (side * (columns - 320) > 0).all()
    assert (on == again).all()


def test_wheels_turn_and_steer_and_wipers_sweep():
    runtime = alone()
    for mode, moved in (
        ("spectator", Mirror(wheel_angles_rad=(0.5, 0, 0, 0))),
        ("spectator", Mirror(wheel_angles_rad=(0, 0, 0.5, 0))),
        ("spectator", Mirror(steer_rad=0.3)),
        ("driver", Mirror(wiper=1, elapsed_s=0.5)),
    ):
        assert (picture(runtime, moved, mode) != picture(runtime, Mirror(), mode)).sum() > 30


def test_the_wheels_stay_on_the_ground_under_a_tilted_body():
    runtime, tilt = alone(), Pose(pitch_rad=0.05, roll_rad=0.06)
    runtime.mirror("", Mirror(tilt))
    corners_m = runtime.scene.simulation.cameras.faces_of(0)[5:]["corners_m"]
    assert 0 <= (corners_m @ np.array(tilt.axes()))[..., 2].min() < 0.02


def test_only_the_drivers_horizon_tilts():
    runtime, tilted = alone(), Mirror(Pose(roll_rad=0.05))
    for mode, tilts in (("chase", False), ("driver", True)):
        level, leaning = (picture(runtime, one, mode)[:200] for one in (Mirror(), tilted))
        assert (level[:150] != leaning[:150]).any() == tilts


def test_paint_and_field_of_view():
    runtime = alone(**{"body.color": "#ff00ff"})

    def width_px(fov_deg):
        rgb = picture(runtime, Mirror(), "top_down", fov_deg).astype(int)
        return np.ptp(np.nonzero((rgb[..., 0] > rgb[..., 1] + 90) & (rgb[..., 2] > 90))[0]) + 1

    for fov_deg in (20, 40):  # it is 4.56 m long, and its ends are 42 m below the camera
        assert width_px(fov_deg) == pytest.approx(
            4.56 / 42 * 180 / math.tan(math.radians(fov_deg / 2)), abs=2
        )
    own = runtime.look("", "", 64, 64).data
    assert runtime.look("", "", 64, 64, 20).data != own == runtime.look("", "", 64, 64).data
    with pytest.raises(InputError, match="field of view"):
        runtime.look("", "", 64, 64, math.nan)


def test_a_snapshot_keeps_its_looks():
    runtime, restored = start("track.custom.v1", vehicle_id=TWIN), Runtime()
    runtime.mirror("", Mirror(Pose(3, 4), steer_rad=0.3, lamps=Lamps(2), wiper=2, elapsed_s=0.3))
    restored.restore(runtime.snapshot())
    assert len({one.look("", "spectator", 320, 180).data for one in (runtime, restored)}) == 1


@pytest.mark.parametrize(
    "mirror", [Mirror(Pose(math.nan)), Mirror(Pose(1e300)), Mirror(wheel_angles_rad=())]
)
def test_a_bad_mirror_changes_nothing(mirror):
    runtime = alone()
    before = runtime.scene.simulation.state_hash()
    with pytest.raises(InputError, match="A mirror needs"):
        runtime.mirror("", mirror)
    assert runtime.scene.simulation.state_hash() == before


def test_no_other_vehicle_can_be_posed():
    with pytest.raises(InputError, match="cannot mirror"):
        start().mirror("", Mirror())
