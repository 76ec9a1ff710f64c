"""The arcade cars and the simple drone keep the figures that existing clients rely on."""

import math

import pytest

from support.scenes import CORRIDOR, GREY, body_of, start, state_of, step, track_of
from uavsim.errors import InputError
from uavsim.geometry.pose import Pose, Twist
from uavsim.sim.command import Command

DRONE = "vehicle.drone.simple.v1"
CARS = ["prometeo.sport", "arcade.blue", "arcade.red", "arcade.gray", "arcade.purple"]


def begin(vehicle_id, step_s, height_m=0.0, add_parts=lambda builder: None):
    track = track_of(add_parts, Pose(0.0, 0.0, height_m))
    return start(track, vehicle_id=vehicle_id, flags={"sim.step_s": str(step_s)})


@pytest.mark.parametrize("name", CARS)
def test_a_car_ramps_at_its_figures(name):
    runtime = begin(f"vehicle.{name}.v1", 0.2)
    commands = [Command(1.0)] * 3 + [Command(brake=1.0)] * 2
    speeds = [state_of(step(runtime, command)).speed_mps for command in commands]
    assert speeds == pytest.approx([1, 2, 2.4, 0.8, 0])
    rates = [state_of(step(runtime, Command(steer=-1.0))).spin_radps[2] for _ in range(2)]
    assert list(map(math.degrees, rates)) == pytest.approx([84, 105])


@pytest.mark.parametrize(("wall_m", "range_m"), [(10.0, 10 - 0.05 - 1.9), (30.0, 18.0)])
def test_a_car_measures_range_from_its_nose(wall_m, range_m):
    runtime = begin(
        "vehicle.arcade.red.v1",
        0.1,
        0.0,
        lambda b: b.wall((wall_m, -5), (wall_m, 5), 0.3, 0.1, GREY),
    )
    assert state_of(step(runtime)).telemetry["sensor.ultrasonic.front.m"] == pytest.approx(range_m)


def test_the_drone_ramps_at_its_figures():
    runtime, command = begin(DRONE, 0.5), Command(1.0, extensions={"drone.thrust_norm": 1})
    velocities = [state_of(step(runtime, command)).velocity_mps for _ in range(2)]
    assert velocities == [pytest.approx((2.1, 0, 1.6)), pytest.approx((4, 0, 2.5))]
    state = state_of(step(begin(DRONE, 0.01), Command(steer=1.0)))
    assert math.degrees(state.spin_radps[2]) == pytest.approx(-110)


@pytest.mark.parametrize(
    ("command", "up_mps"),
    [
        (Command(), 0),
        (Command(brake=1.0), 0),
        (Command(extensions={"drone.thrust_norm": "-0.2"}), -0.5),
        (Command(brake=0.5, extensions={"drone.thrust_norm": "1"}), 1.25),
        (Command(twist=Twist(up_mps=1.0)), 1),
    ],
)
def test_the_drone_climbs(command, up_mps):
    telemetry = state_of(step(begin(DRONE, 2, 20.0), command)).telemetry
    assert telemetry["sensor.vertical_speed.mps"] == pytest.approx(up_mps)
    assert telemetry["drone.cmd.thrust_norm"] == pytest.approx(up_mps / 2.5)


@pytest.mark.parametrize(("brake", "up_mps"), [(0.0, -2.5), (0.5, 0), (1.0, 2.5)])
def test_the_brake_can_be_the_drones_climb(brake, up_mps):
    params, track = {"drone.brake_climbs": "true"}, track_of(spawn=Pose(0.0, 0.0, 20.0))
    runtime = start(track, vehicle_id=DRONE, vehicle_params=params, flags={"sim.step_s": "2"})
    state = state_of(step(runtime, Command(1.0, 0.0, brake)))
    assert state.velocity_mps == pytest.approx((4, 0, up_mps))


@pytest.mark.parametrize("height_m", [0.0, 0.2, 3.0])
def test_the_drone_keeps_its_least_altitude(height_m):
    runtime = begin(DRONE, 5, height_m)
    assert body_of(runtime)["z_m"] == max(height_m, 0.35)
    state = state_of(step(runtime, Command(extensions={"drone.thrust_norm": -1})))
    assert (state.telemetry["sensor.altimeter.m"], state.velocity_mps[2]) == pytest.approx(
        (0.35, 0)
    )
    assert body_of(runtime)["collisions"] == 0


def test_a_drone_is_not_raised_into_an_overhang():
    with pytest.raises(InputError, match="inside a wall or an obstacle"):
        begin(DRONE, 2, 0.0, lambda b: b.box(Pose(0, 0, 0.6), (2.0, 2.0, 0.2), GREY))


def test_a_drone_finishes_a_route_that_lies_on_the_ground():
    driver = {"controller.profile": "waypoint_follower", "controller.speed_mps": "0.5"}
    assert (
        step(start(CORRIDOR, vehicle_id=DRONE, time_scale=300, vehicle_params=driver))
        .agents[0]
        .done
    )
