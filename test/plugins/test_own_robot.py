"""A parking robot that a plugin describes with a chassis profile."""

import math

import pytest

from sim.parking_yard import CAR, COMPACT, ROBOT, Yard, agent
from support.plugins import OWN_ROBOT, own_robot, run
from support.scenes import GREY, start, state_of, step, track_of
from uavsim.chassis.profile_files import load_profile
from uavsim.control.messages import RobotShape
from uavsim.errors import InputError
from uavsim.geometry.pose import Twist
from uavsim.plugins.loading import installed_catalog
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime
from uavsim.scenario.runtime.headless import run_to_end
from uavsim.sim.command import Command
from uavsim.sim.reports import pose_of
from uavsim.sim.vehicles.parking_robot import robot_shape

FIFTH_WHEEL = """  - name: middle
    x_m: 0
    y_m: 0
    traction: {node: 8, direction: 1, counts_per_m: 200000}
    steering: {node: 4, direction: -1, counts_per_turn: 800000}
    encoder: {node: 14, direction: 1, counts_per_turn: 16384, zero_counts: 4000}
clamps:"""


@pytest.mark.parametrize("chassis", ["direct", "mcu"])
def test_the_example_carries_its_car(chassis, seed):
    run("plugin", "pack", OWN_ROBOT / "plugin")
    run("plugin", "install", "vehicle.own-robot.v1.rusim-plugin.zip")
    runtime = Runtime(installed_catalog(), overrides={"chassis": chassis})
    load_scenario(str(OWN_ROBOT / "parking.yaml"), seed).start(runtime)
    run_to_end(runtime.scene)
    bodies = runtime.scene.simulation.state.bodies
    car = pose_of(bodies[2])
    assert math.dist(car[:2], (-2, 2)) < 0.03
    assert math.degrees(car.yaw_rad) == pytest.approx(30, abs=0.5)
    assert not bodies["collisions"].any()
    assert (bodies["half_length_m"][0], bodies["half_width_m"][0]) == (0.65, 0.45)


def test_the_example_passes_validation():
    run("plugin", "validate", OWN_ROBOT / "plugin")


def test_the_simulated_and_the_real_robot_have_one_shape():
    robot = own_robot()
    (simulated,) = start(track_of(), [robot], vehicle_id=robot.id).scene.agents
    expected = RobotShape(1.3, 0.9, 0.6, 0.06, math.radians(120), math.radians(70), 1.0)
    assert robot_shape(simulated) == load_profile(OWN_ROBOT / "plugin/robot.yaml").shape == expected


def test_a_shape_follows_the_parameters_as_far_as_a_driver_lets_it():
    def shapes(chassis):
        params = {"chassis": chassis, "drive.max_speed_mps": 2, "steering.rate_degps": 45}
        yard = Yard(agent(ROBOT), agent(COMPACT, 3), agent(CAR, 8), params=params)
        return list(map(robot_shape, yard.runtime.scene.agents))

    usual, compact, car = shapes("direct")
    assert (usual.reach_m, compact.reach_m, car) == (0.7, 0.43, None)
    assert (usual.top_speed_mps, usual.steering_rate_radps) == (2, math.pi / 4)
    assert shapes("mcu")[0] == usual._replace(top_speed_mps=1.2)


def test_wheels_off_the_middle_spin_it_about_the_middle():
    robot = own_robot("y_m: -0.32", "y_m: -0.1")
    runtime = start(track_of(), [robot], vehicle_id=robot.id, flags={"sim.step_s": "4"})
    state = state_of(step(runtime, Command(twist=Twist(yaw_rate_radps=0.5))))
    assert state.spin_radps[2] == pytest.approx(0.5)
    assert math.hypot(*state.pose[:2]) < 1e-3


def test_its_arms_and_steering_keep_to_its_profile():
    robot = own_robot("steering_stop_deg: 120", "steering_stop_deg: 60")
    runtime = start(track_of(), [robot], vehicle_id=robot.id, flags={"sim.step_s": "2"})
    crab = Command(twist=Twist(left_mps=0.3), extensions={"clamp.close": 1})
    telemetry = state_of(step(runtime, crab)).telemetry
    assert "stops at ±60.0°" in telemetry["chassis.refusal"]
    assert telemetry["clamp.position_norm"] == pytest.approx(2 / 2.5)


@pytest.mark.parametrize(
    ("params", "ranges_m"),
    [
        ({}, [2.8, 2.0, 12, 12]),
        ({"lidar.ahead_m": "-1", "lidar.left_m": "0.5", "lidar.turn_deg": "90"}, [12, 4, 1.5, 12]),
    ],
)
def test_its_lidar_sits_as_the_profile_says_unless_a_parameter_moves_it(params, ranges_m):
    def walls(builder):
        builder.wall((3.05, -9), (3.05, 9), 1.0, 0.1, GREY)
        builder.wall((-9, 2.05), (9, 2.05), 1.0, 0.1, GREY)

    robot, params = own_robot(), {"lidar.beams": "4", **params}
    runtime = start(track_of(walls), [robot], vehicle_id=robot.id, vehicle_params=params)
    assert runtime.scene.observer.perception.scan(0).ranges_m == pytest.approx(ranges_m)


@pytest.mark.parametrize(
    ("change", "keys", "message"),
    [
        (("clamps:", FIFTH_WHEEL), {}, r"robot\.yaml:\d+: wheels: should have 4 entries, not 5"),
        (("body:", "#"), {}, r"robot\.yaml:\d+: scanner: needs body and arms"),
        (("arms: {reach_m: 0.06}\nscanner", "#"), {}, "needs body and arms to be simulated"),
        ((), {"profile": "../robot.yaml"}, "profile: the plugin has no file"),
        ((), {"base": "vehicle.sedan.v1"}, "profile: describes a parking robot"),
        ((), {"body": {"lengthM": 2}}, "size belongs in its profile"),
        ((), {"params": {"steering.rate_degps": 9}}, r"as motion\.steering_rate_degps"),
    ],
)
def test_what_it_cannot_be_is_refused(change, keys, message):
    with pytest.raises(InputError, match=message):
        own_robot(*change, **keys)
