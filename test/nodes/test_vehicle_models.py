"""URDF models, their joints and the markers, without a graph."""

# ruff: noqa: E402
from support.processes import ROOT, require_ros
from uavsim.scenario.runtime.context import RemoteTransport

require_ros()

import dataclasses
import math
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from transforms3d.euler import euler2mat
from visualization_msgs.msg import Marker

from support.plugins import own_robot
from support.robots import REAR_AXLE, STEERING, part, read, scene_of, urdf
from support.scenes import KS0223, start, step, track_of
from uavsim.control.fleet.motions import Tracking
from uavsim.control.fleet.picture import FleetPicture, MemberPicture
from uavsim.control.fleet.status import MOVING, WAITING, FleetStatus
from uavsim.geometry.planar import Pose2D
from uavsim.geometry.pose import Pose, Twist
from uavsim.nodes.parking.markers import fleet_markers
from uavsim.nodes.views.joints import JointAngles
from uavsim.nodes.views.markers import scene_markers
from uavsim.nodes.views.urdf import scene_urdf, vehicle_urdf
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime
from uavsim.scenario.topics.frames import AgentFrames
from uavsim.sim.command import Command
from uavsim.sim.vehicles.built_in import BUILT_IN_VEHICLES
from uavsim.sim.vehicles.looks.parts import wheel_pair
from uavsim.sim.world.surfaces import Material

SEDAN, PARKING_ROBOT = "vehicle.sedan.v1", "vehicle.parking_robot.v1"
ONE_MEMBER = (MemberPicture("ego", Pose2D(), None),)


def alone(vehicle_id, *plugins):
    runtime = start(track_of(), plugins, vehicle_id=vehicle_id)
    return runtime, JointAngles(runtime.scene.simulation, runtime.scene.agents[0])


def drive(runtime, joints, command, steps):
    for _ in range(steps):
        step(runtime, command)
        angles_rad = dict(joints.angles_rad())
    return angles_rad


def check_urdf(text, tmp_path):
    if not shutil.which("check_urdf"):
        pytest.skip("urdfdom's check_urdf is not installed")
    (path := tmp_path / "model.urdf").write_text(text)
    ended = subprocess.run(["check_urdf", path], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")
    return ended.stdout


@pytest.mark.parametrize("vehicle", BUILT_IN_VEHICLES, ids=lambda vehicle: vehicle.id)
def test_every_vehicle_has_a_model_that_urdfdom_reads(vehicle, tmp_path):
    _, joints = alone(vehicle.id)
    text = vehicle_urdf("one", joints.rig)
    assert "root Link: base_link" in check_urdf(text, tmp_path)
    assert "root Link: map has 2" in check_urdf(
        scene_urdf("map", {"a": joints.rig, "b": joints.rig}), tmp_path
    )
    ending = "_rotor" if vehicle.body.flies else "_wheel"
    count = 0 if vehicle.device_type == "pedestrian" else 4
    assert sum(name.endswith(ending) for name in joints.angles_rad()) == count
    assert "filename" not in text


def test_a_described_robot_keeps_its_links_in_both_models(tmp_path):
    robot = read(tmp_path, urdf(STEERING, REAR_AXLE, part("base_joint")))
    runtime = scene_of(robot)
    rig = JointAngles(runtime.scene.simulation, runtime.scene.agents[0]).rig
    text = vehicle_urdf("one", rig)
    assert "root Link: base has 5" in check_urdf(text, tmp_path)
    assert read(tmp_path, text).description.links[1].origin == robot.description.links[1].origin
    rigs = {"a": rig, "b": rig._replace(has_prefix=False)}
    assert "root Link: map has 2" in check_urdf(scene_urdf("map", rigs), tmp_path)
    assert_drawable(scene_markers(runtime.scene, {"a": rig}))


def test_tf_is_what_a_state_publisher_would_make_of_the_urdf_and_the_angles():
    runtime, joints = alone(SEDAN)
    angles_rad = drive(runtime, joints, Command(0.5, -0.5), 30)
    robot = ElementTree.fromstring(vehicle_urdf("car", joints.rig))
    poses = {(parent, child): pose for parent, child, pose in joints.poses()}
    for joint in robot.iter("joint"):
        parent, child = (joint.find(end).get("link") for end in ("parent", "child"))
        pose, axis = poses.pop((parent, child)), np.array(joint.find("axis").get("xyz").split())
        origin_m = list(map(float, joint.find("origin").get("xyz").split()))
        assert pose[:3] == pytest.approx(origin_m, abs=1e-6)
        turned = euler2mat(*(axis.astype(float) * angles_rad[child]))
        assert pytest.approx(turned) == np.array(pose.axes()).T
    assert not poses
    assert angles_rad["front_left_steering"] > 0.1
    assert angles_rad["rear_right_wheel"] > angles_rad["rear_left_wheel"] > 0


@pytest.mark.parametrize("twist", [Twist(0.3), Twist(-0.3), Twist(yaw_rate_radps=1.0)])
def test_wheels_roll_as_far_as_the_ground_passes_under_them(twist):
    runtime, joints = alone(KS0223)
    angles_rad = drive(runtime, joints, Command(twist=twist), 30)
    body = runtime.scene.simulation.state.bodies[0]
    for name, left_m in (("front_left_wheel", 0.0625), ("rear_right_wheel", -0.0625)):
        rolled_m = body["x_m"] - left_m * body["yaw_rad"]
        assert abs(rolled_m) > 0.04
        assert angles_rad[name] * 0.031 == pytest.approx(rolled_m, rel=0.01)


def test_a_parking_robot_crabs_and_swings_its_arms_out():
    runtime, joints = alone(PARKING_ROBOT)
    (clamp,) = (one.id for one in runtime.scene.agents[0].vehicle.channels if "clamp" in one.id)
    crab = Command(twist=Twist(left_mps=0.5), extensions={clamp: 1.0})
    angles_rad = drive(runtime, joints, crab, 100)
    rolled_m = 0.06 * angles_rad["rear_left_wheel"] * math.sin(angles_rad["rear_left_steering"])
    assert rolled_m == pytest.approx(runtime.scene.simulation.state.bodies[0]["y_m"], rel=0.01)
    assert rolled_m > 0.3
    arms = [
        (pose, link)
        for (_, _, pose), link in zip(joints.poses(), joints.rig.links, strict=True)
        if link.motion == "arm"
    ]
    assert len(arms) == 4
    for pose, link in arms:
        assert abs(pose.shifted(link.solids[0].middle.x_m, 0.0).y_m) > 0.5


def test_the_frames_of_an_own_robot_are_where_its_profile_says(tmp_path):
    robot = own_robot()
    runtime = start(track_of(), [robot], vehicle_id=robot.id, vehicle_params={"lidar.beams": "9"})
    simulation = runtime.scene.simulation
    joints = JointAngles(simulation, runtime.scene.agents[0])
    check_urdf(vehicle_urdf("one", joints.rig), tmp_path)
    drive(runtime, joints, Command(twist=Twist(yaw_rate_radps=0.5)), 70)
    frames = AgentFrames(simulation, 0, "", True).links(simulation.sensors.now)
    poses = {child: pose for _, child, pose in [*frames, *joints.poses()]}
    assert poses["lidar"] == pytest.approx(Pose(0.2, 0.0, 0.09, math.pi))
    assert sum(name.endswith("_arm") for name in poses) == 4
    for wheel in robot.profile.wheels:
        x_m, y_m, _, yaw_rad, *_ = poses[f"{wheel.name}_steering"]
        assert (x_m, y_m) == (wheel.x_m, wheel.y_m)
        assert x_m * math.cos(yaw_rad) + y_m * math.sin(yaw_rad) == pytest.approx(0, abs=1e-3)


def test_rotors_spin_against_their_neighbours_and_looking_changes_no_hash():
    climb = Command(twist=Twist(up_mps=1.0))
    (watched, joints), (unwatched, _) = alone("vehicle.quadrotor.v1"), alone("vehicle.quadrotor.v1")
    angles_rad = drive(watched, joints, climb, 40)
    assert angles_rad["front_right_rotor"] == -angles_rad["front_left_rotor"] > 0
    step(unwatched, climb, times=40)
    assert watched.scene.simulation.state_hash() == unwatched.scene.simulation.state_hash()


def six_wheels(mesh, rgb):
    for ahead_m in (-0.08, 0.02, 0.08):
        wheel_pair(mesh, (ahead_m, 0.07, 0.02), 0.01, 8, [])


@pytest.mark.parametrize(("shape", "wheels"), [(None, 0), (six_wheels, 6)])
def test_a_plugin_gets_a_model_from_its_looks(shape, wheels, tmp_path):
    plugin = dataclasses.replace(BUILT_IN_VEHICLES[0], id="vehicle.own.v1", shape=shape)
    runtime, joints = alone(plugin.id, plugin)
    name = '<a b="&amp;">'
    text = vehicle_urdf(name, joints.rig)
    assert f"robot name is: {name}" in check_urdf(text, tmp_path)
    assert len(joints.angles_rad()) == wheels
    assert ElementTree.fromstring(text).find("link/visual/geometry/box") is not None
    assert_drawable(scene_markers(runtime.scene, {"own": joints.rig}))


def assert_drawable(array):
    """What rviz2 would put a display in error for."""
    first, *markers = array.markers
    assert first.action == Marker.DELETEALL
    assert len({(one.ns, one.id) for one in array.markers}) == len(array.markers)
    for one in markers:
        assert np.isfinite([(at.x, at.y, at.z) for at in one.points]).all()
        if one.type == Marker.TRIANGLE_LIST:
            assert len(one.colors) == len(one.points) > 0 == len(one.points) % 3


def test_a_turned_box_is_drawn_where_it_stands():
    def add(builder):
        builder.box(Pose(5.0, 1.0, 0.5, math.pi / 2), (4.0, 2.0, 1.0), Material((1.0, 0.0, 0.0)))

    _, track = scene_markers(start(track_of(add)).scene, {}).markers
    pairs = zip(track.points, track.colors, strict=True)
    red = {(round(at.x, 9), round(at.y, 9), at.z) for at, rgba in pairs if not rgba.g}
    assert red == {(x, y, z) for x in (4, 6) for y in (-1, 3) for z in (0.5, 1.5)}


@pytest.mark.parametrize("name", ["showcase", "city", "intersection-signal", "ros-map"])
def test_a_whole_track_is_one_marker(name):
    runtime = Runtime(transport=RemoteTransport())
    runtime.reset(load_scenario(str(ROOT / f"config/scenarios/{name}.yaml")).config)
    array = scene_markers(runtime.scene, {})
    assert [one.ns for one in array.markers[1:]] == ["track"]
    assert_drawable(array)


def test_a_garage_has_its_floor_under_the_map_and_no_route_that_a_fleet_does_not_take():
    load_scenario("parking-valet").start(runtime := Runtime(transport=RemoteTransport()))
    scene = runtime.scene
    rigs = {one.agent_id: JointAngles(scene.simulation, one).rig for one in scene.agents}
    _, track, *others = scene_markers(scene, rigs).markers
    assert not [at.z for at in track.points if -0.001 < at.z < 0.001]
    (route,) = (one for one in others if one.ns == "routes")
    assert (route.points[0].x, route.points[0].y) == (18, 6)  # the person's


def test_gcp_vectors_start_at_the_control_points_and_show_their_angles():
    tracking = Tracking(speed_mps=0.5, front_angle_rad=0.3, rear_angle_rad=-0.1)
    status = FleetStatus(
        MOVING, state_valid=True, fleet_in_world=Pose2D(10.0, 5.0, math.pi / 2), tracking=tracking
    )
    array = fleet_markers([FleetPicture(1, status, ONE_MEMBER, gcp_radius_m=2.0)])
    arrows = [
        (pose.position.x, pose.position.y, 2 * math.atan2(pose.orientation.z, pose.orientation.w))
        for pose in (one.pose for one in array.markers[1:] if one.type == Marker.ARROW)
    ]
    expected = [(10.0, 7.0, math.pi / 2 + 0.3), (10.0, 3.0, math.pi / 2 - 0.1)]
    assert np.array(arrows) == pytest.approx(np.array(expected))
    assert [one.action for one in fleet_markers([FleetPicture()]).markers] == [Marker.DELETEALL]


def test_each_fleet_has_its_outline_and_route_in_one_colour_and_says_why_it_waits():
    moving = FleetStatus(MOVING, state_valid=True, fleet_in_world=Pose2D(10.0, 5.0, math.pi / 2))
    waiting = moving._replace(phase=WAITING, reason="waiting for the fleet west")
    fleet = FleetPicture(members=ONE_MEMBER, east_m=(0, 1), north_m=(0, 0), gcp_radius_m=2.0)
    fleet = fleet._replace(half_length_m=2.0, half_width_m=1.0)
    array = fleet_markers([fleet._replace(status=status) for status in (moving, waiting)])
    paths, outlines, reasons = (
        [one for one in array.markers if one.ns == name] for name in ("path", "outlines", "reasons")
    )
    assert paths[0].color == outlines[0].color != outlines[1].color == paths[1].color
    corners = np.array([(point.x, point.y) for point in outlines[0].points])
    assert corners == pytest.approx(np.array([(9, 7), (9, 3), (11, 3), (11, 7), (9, 7)]))
    assert [one.text for one in reasons] == [waiting.reason]
