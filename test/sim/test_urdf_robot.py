"""A robot from a URDF: its motion against closed forms, and its frames against its sensors."""

import math

import gymnasium
import numpy as np
import pytest
from transforms3d.quaternions import quat2mat

import uavsim.envs  # noqa: F401
from support.robots import (
    AXLE,
    DIFF_DRIVE,
    REAR_AXLE,
    ROVER,
    STEERING,
    part,
    plugin,
    ray,
    read,
    scene_of,
    sensor,
    urdf,
    wheel,
)
from support.scenes import GREY
from uavsim.geometry.pose import Pose, Twist
from uavsim.geometry.transforms import matrix_of
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.scenario.topics.feeds import feeds_of
from uavsim.scenario.topics.frames import AgentFrames
from uavsim.sim.command import Command

AT_ONCE = {"drive__accel_mps2": 1e4, "drive__yaw_accel_degps2": 1e6, "steering__rate_degps": 1e5}
WALL_M = 2.0


def wall(builder):
    builder.box(Pose(WALL_M + 0.5), (1.0, 40.0, 5.0), GREY)


def drive(runtime, twist, seconds):
    simulation = runtime.scene.simulation
    command = twist if isinstance(twist, Command) else Command(twist=twist)
    simulation.commands[0] = simulation.encode(0, command)
    simulation.advance(round(100 * seconds))


def message(runtime, topic):
    (feed,) = (one for one in feeds_of(runtime.scene, 0, "") if one.topic == topic)
    return feed.make(feed.frame)


def in_map(runtime, frame):
    simulation = runtime.scene.simulation
    links = AgentFrames(simulation, 0, "", True).links(simulation.sensors.now)
    parents = {child: (parent, pose) for parent, child, pose in links}
    assert len(parents) == len(links)
    matrix = np.eye(4)
    while frame != "map":
        frame, pose = parents[frame]
        matrix = matrix_of(pose) @ matrix
    return matrix


def xyz(vector):
    return vector.x, vector.y, vector.z


def joints(runtime):
    states = message(runtime, "joint_states")
    return dict(zip(states.name, zip(states.position, states.velocity, strict=True), strict=True))


def test_it_spawns_on_its_root_and_turns_about_its_axle(tmp_path):
    runtime = scene_of(read(tmp_path, ROVER), odometry__enabled=True, **AT_ONCE)
    assert in_map(runtime, "base")[:3, 3] == pytest.approx((0, 0, 0.05))
    drive(runtime, Twist(yaw_rate_radps=1.0), 2)
    assert in_map(runtime, "base")[:3, 3] == pytest.approx((0, 0, 0.05))
    drive(runtime, Twist(0.4, 0.3, 0, 0.5), 1)
    turn_m = 0.8 * np.array([math.sin(2.5) - math.sin(2), math.cos(2) - math.cos(2.5)])
    for topic in ("odom", "ground_truth"):
        told = message(runtime, topic)
        assert told.child_frame_id == "base"
        assert xyz(told.pose.pose.position) == pytest.approx((*turn_m, 0.05), abs=1e-5)
        assert xyz(told.twist.twist.linear) == pytest.approx((0.4, 0, 0), abs=1e-5)
    assert joints(runtime)["left"] == pytest.approx(((0.4 - 2.5 * 0.12) / 0.05, 0.34 / 0.05))
    assert joints(runtime)["right"] == pytest.approx(((0.4 + 2.5 * 0.12) / 0.05, 0.46 / 0.05))


@pytest.mark.parametrize(
    ("command", "seconds", "forward_mps", "yaw_rate_radps"),
    [
        (Twist(0.4, 0, 0, 1.5), 0.25, 0.25, 1.0),
        (Twist(0.4, 0, 0, 1.5), 1, 0.4, 1.5),
        (Twist(9, 9, 9, 9), 1, 0.5, 2),
        (Twist(-9, 0, 0, -9), 1, -0.2, -2),
        (Command(0.5, 0.5), 1, 0.25, -1),
        (Command(1, 1, brake=1), 1, 0, 0),
    ],
)
def test_it_keeps_its_limits(tmp_path, command, seconds, forward_mps, yaw_rate_radps):
    drive(runtime := scene_of(read(tmp_path, urdf(AXLE, DIFF_DRIVE))), command, seconds)
    twist = message(runtime, "odom").twist.twist
    assert (*xyz(twist.linear), twist.angular.z) == pytest.approx(
        (forward_mps, 0, 0, yaw_rate_radps)
    )


def test_slow_wheels_keep_the_curve(tmp_path):
    runtime = scene_of(read(tmp_path, urdf(AXLE)), drive__max_wheel_mps=0.31)
    drive(runtime, Twist(0.5, 0, 0, 1), 1)
    twist = message(runtime, "odom").twist.twist
    assert (twist.linear.x, twist.angular.z) == pytest.approx((0.25, 0.5))


@pytest.mark.parametrize(("yaw_rate_radps", "radius_m"), [(0.5, 1), (-0.5, -1), (9, None)])
def test_an_ackermann_robot_circles_about_its_rear_axle(tmp_path, yaw_rate_radps, radius_m):
    runtime = scene_of(read(tmp_path, urdf(STEERING, REAR_AXLE)), **AT_ONCE)
    radius_m = radius_m or 0.2 / math.tan(0.7) + 0.12  # the inner wheel is at its limit
    drive(runtime, Twist(yaw_rate_radps=1), 0.1)
    assert in_map(runtime, "base")[:2] == pytest.approx(np.eye(4)[:2])
    drive(runtime, Twist(0.5, 0, 0, yaw_rate_radps), 1)
    turn_rad, states = 0.5 / radius_m, joints(runtime)
    rear_m = in_map(runtime, "base") @ (-0.2, 0, 0, 1)
    assert rear_m[:2] == pytest.approx(
        (radius_m * math.sin(turn_rad) - 0.2, radius_m * (1 - math.cos(turn_rad)))
    )
    for side, y_m in (("left", 0.12), ("right", -0.12)):
        assert states[f"{side}_pin"][0] == pytest.approx(math.atan(0.2 / (radius_m - y_m)))
        rolled_rad = abs(turn_rad) * math.hypot(0.2, radius_m - y_m) / 0.05
        assert states[side] == pytest.approx((rolled_rad, rolled_rad))


def test_mecanum_wheels_take_it_sideways(tmp_path):
    runtime = scene_of(read(tmp_path, urdf(AXLE, REAR_AXLE)), drive__type="omni", **AT_ONCE)
    drive(runtime, Twist(0.1, 0.3), 1)
    assert in_map(runtime, "base")[:2, 3] == pytest.approx((0.1, 0.3))
    angles_rad = {name: state[0] for name, state in joints(runtime).items()}
    assert angles_rad == pytest.approx({"left": -4, "right": 8, "rear_left": 8, "rear_right": -4})
    drive(runtime, Twist(yaw_rate_radps=1), 1)
    assert joints(runtime)["right"][1] == pytest.approx((0.1 + 0.12) / 0.05)


def test_omni_wheels_roll_across_their_axes(tmp_path):
    ring = wheel("a", 0, 0.1) + wheel("b", -0.1, 0, yaw_rad=math.pi / 2) + wheel("c", 0, -0.1)
    runtime = scene_of(read(tmp_path, urdf(ring, plugin("planar_move"))), **AT_ONCE)
    drive(runtime, Twist(0.1, 0.3), 1)
    assert [state[0] for state in joints(runtime).values()] == pytest.approx([2, 6, 2])


@pytest.mark.parametrize(
    ("rpy", "angles_rad", "params"),
    [
        ("0 0 0", (0, 6.28), {}),
        ("0 0 2", (-3.1416, 3.1416), {}),
        ("3.141592653589793 0 0.5", (-0.5, 1.5), {}),
        ("0 3.141592653589793 0", (0, 6.2832), {}),
        ("0 0 0.3", (-0.5, 1.5), {"lidar__ahead_m": -0.1, "lidar__turn_deg": -20}),
    ],
)
def test_a_scan_lands_on_the_wall_through_the_frames(tmp_path, rpy, angles_rad, params):
    # It sits inside the robot's own box.
    text = urdf(AXLE, part("lidar", "0.05 0.02 0", rpy), sensor("lidar", "ray", ray(*angles_rad)))
    drive(runtime := scene_of(read(tmp_path, text), wall, **params), Twist(0.3, 0, 0, 0.4), 1)
    scan = message(runtime, "scan")
    assert scan.header == ("uavsim_lidar" if params else "lidar")
    assert (scan.angle_min, scan.range_min) == pytest.approx((angles_rad[0], 0.1))
    assert scan.angle_max == pytest.approx(
        angles_rad[1], abs=0.07 if np.ptp(angles_rad) > 6.283 else 1e-6
    )
    (hits,) = np.nonzero(np.isfinite(scan.ranges))
    beams_rad, place = scan.angle_min + scan.angle_increment * hits, in_map(runtime, scan.header)
    points_m = place[:2, :2] @ (scan.ranges[hits] * [np.cos(beams_rad), np.sin(beams_rad)])
    assert len(hits) > 30
    assert points_m[0] + place[0, 3] == pytest.approx(WALL_M, abs=1e-4)


@pytest.mark.parametrize("params", [{}, {"camera__turn_deg": -10}])
def test_a_depth_image_lands_on_the_wall_through_the_frames(tmp_path, params):
    runtime = scene_of(read(tmp_path, ROVER), wall, **params)
    image, info = (
        message(runtime, f"camera/depth/{name}") for name in ("image_raw", "camera_info")
    )
    assert image.header == ("camera_optical" if params else "eye_optical")
    assert info.k[0] == pytest.approx(16 / math.tan(0.6))
    depths_m = image.data.view(np.float32).reshape(24, 32)
    rows, columns = np.nonzero(np.isfinite(depths_m))
    rays = np.linalg.inv(info.k.reshape(3, 3)) @ [columns, rows, np.ones(len(rows))]
    place = in_map(runtime, image.header)
    x_m, _, z_m = place[:3, :3] @ (rays * depths_m[rows, columns]) + place[:3, 3:]
    assert (np.abs(x_m - WALL_M) < 1e-3).sum() > 100
    assert np.minimum(np.abs(x_m - WALL_M), np.abs(z_m)).max() < 1e-3
    assert 0.2 <= depths_m[rows, columns].min() < depths_m[rows, columns].max() <= 4
    assert np.isneginf(depths_m).any()


def test_the_imu_feels_its_own_place_in_its_own_axes(tmp_path):
    drive(runtime := scene_of(read(tmp_path, ROVER)), Twist(yaw_rate_radps=2), 1)
    imu = message(runtime, "imu")
    # It is upside down, 4 cm ahead of the axle, and its y points ahead.
    assert imu.header == "gyro"
    assert xyz(imu.angular_velocity) == pytest.approx((0, 0, -2))
    assert xyz(imu.linear_acceleration) == pytest.approx((0, -0.04 * 2**2, -9.81), abs=2e-3)
    turn = imu.orientation
    assert quat2mat((turn.w, turn.x, turn.y, turn.z)) == pytest.approx(
        in_map(runtime, "gyro")[:3, :3]
    )


def test_odometry_is_of_the_frame_that_the_plugin_names(tmp_path):
    frames = "<frame_id>wheels</frame_id><child_frame_id>foot</child_frame_id></plugin>"
    text = urdf(AXLE, part("foot", "-0.1 0 -0.05"), DIFF_DRIVE.replace("</plugin>", frames))
    drive(runtime := scene_of(read(tmp_path, text)), Twist(yaw_rate_radps=1), 1)
    told = message(runtime, "odom")
    assert (told.header, told.child_frame_id) == ("wheels", "foot")
    assert xyz(told.pose.pose.position) == pytest.approx(in_map(runtime, "foot")[:3, 3])
    assert xyz(told.twist.twist.linear) == pytest.approx((0, -0.1, 0))
    assert "camera/front/image_raw" not in [one.topic for one in feeds_of(runtime.scene, 0, "")]


def scenario_file(folder, text, params="{}"):
    (folder / "robot.urdf").write_text(text)
    (file := folder / "scene.yaml").write_text(f"""
world: {{trackId: track.custom.v1}}
vehicle: {{urdf: robot.urdf, params: {params}}}
route: {{waypoints: [[0, 0], [2, 0], [2, 2], [0, 3]], reachDistanceM: 0.3}}
""")
    return str(file)


@pytest.mark.parametrize("text", [ROVER, urdf(STEERING, REAR_AXLE)], ids=["diff", "ackermann"])
def test_it_follows_a_route_and_a_snapshot_goes_on_without_the_file(tmp_path, text):
    params = "{controller.profile: waypoint_follower, camera.enabled: false}"
    load_scenario(scenario_file(tmp_path, text, params)).start(first := Runtime())
    finish(first.run_ticks(300, 0.0))
    (tmp_path / "robot.urdf").unlink()
    (second := Runtime()).restore(first.snapshot())
    for runtime in (first, second):
        finish(runtime.run_ticks(3000, 0.0))
    assert first.scene.observer.completed(0)
    assert first.scene.simulation.state_hash() == second.scene.simulation.state_hash()


@pytest.mark.parametrize(
    ("text", "observed", "actions"),
    [
        (ROVER, {"image", "depth", "imu", "lidar"}, ()),
        (urdf(STEERING, REAR_AXLE, sensor("base", "ray", ray())), {"lidar", "motion"}, (2,)),
        (urdf(plugin("planar_move")), {"goal", "motion"}, (4,)),
    ],
    ids=["diff", "ackermann", "omni"],
)
def test_a_batch_observes_and_acts_as_the_robot_can(tmp_path, text, observed, actions):
    envs = gymnasium.make_vec("uavsim/Scenario-v0", 3, scenario=scenario_file(tmp_path, text))
    assert set(envs.single_observation_space) == observed
    assert envs.single_action_space.shape == actions
    envs.reset(seed=1)
    observations, *_ = envs.step(envs.action_space.sample())
    assert observations in envs.observation_space
    envs.close()
