"""Released Nav2, slam_toolbox and rosbag2, wherever they are installed."""

# ruff: noqa: E402
from support.processes import LAUNCH, NO_CONTROLLERS, Process, launch, require_ros, rusim, wait_for

require_ros()

import contextlib

import pytest
import rclpy
from ament_index_python import has_resource
from sensor_msgs.msg import LaserScan

from support.gazebo import box, model, world, write
from support.probe import Probe
from support.robots import ROVER
from uavsim.client import SimClient

NAV2 = [*LAUNCH[:-1], "nav2.launch.py", "api_port:=0"]
ROOM = world(
    model("north", box("6 0.1 1"), "0.5 2 0.5 0 0 0"),
    model("south", box("6 0.1 1"), "0.5 -2.5 0.5 0 0 0"),
    model("east", box("0.1 4.5 1"), "3.5 -0.25 0.5 0 0 0"),
    model("west", box("0.1 4.5 1"), "-2.5 -0.25 0.5 0 0 0"),
    model("crate", box("0.5 0.8 0.5"), "1.5 0.3 0.25 0 0 0.4"),
)
SCENARIO = """
world: {sdf: room.sdf}
vehicle: {urdf: rover.urdf}
sensors: {lidar: {beams: 360, max_m: 20, rate_hz: 5}}
"""


def needs(package):
    reason = f"the ROS package {package} is not installed"
    return pytest.mark.skipif(not has_resource("packages", package), reason=reason)


@pytest.fixture
def scenario(tmp_path):
    """Nav2's own parameters name the frames base_footprint and base_link."""
    footprint = """<link name="base_footprint"/><joint name="ground" type="fixed">
        <parent link="base_footprint"/><child link="base_link"/><origin xyz="0 0 0.05"/></joint>"""
    rover = ROVER.replace('"base"', '"base_link"').replace("</robot>", f"{footprint}</robot>")
    return write(tmp_path, {"s.yaml": SCENARIO, "room.sdf": ROOM, "rover.urdf": rover})


@contextlib.contextmanager
def trial_on(graph):
    from benchmarks.nav2 import Trial

    with contextlib.closing(SimClient(graph.url())) as client:
        rclpy.init(context=(context := rclpy.Context()))
        try:
            yield Trial(rclpy.create_node("trial", context=context), client)
        finally:
            rclpy.shutdown(context=context)


@needs("nav2_bringup")
def test_one_launch_brings_up_two_robots_that_reach_their_goals():
    from benchmarks.nav2 import Robot

    robots = [Robot(name, f"/uavsim/{name}") for name in ("robot1", "robot2")]
    with Process(NAV2) as graph, trial_on(graph) as trial:
        trial.run(robots, goals=1)
    for robot in robots:
        assert (len(robot.errors_m), robot.failures, robot.contacts) == (1, [], 0)


@needs("nav2_bringup")
@needs("slam_toolbox")
def test_stock_nav2_drives_a_urdf_robot_while_slam_toolbox_maps_its_room(scenario):
    from benchmarks.nav2 import Robot, share_of_true_walls

    plain = (f"scenario:={scenario}", "topics:=plain", "map_to_odom:=false", "twin:=false")
    stock = ["ros2", "launch", "nav2_bringup", "bringup_launch.py", "use_sim_time:=true"]
    robot = Robot("", "")
    with (
        launch(*plain, *NO_CONTROLLERS) as graph,
        trial_on(graph) as trial,
        Process([*stock, "slam:=True"]),
    ):
        trial.run([robot], goals=1)
        share, cells = share_of_true_walls(trial.latched_map("/map"), trial.true_map)
    assert (len(robot.errors_m), robot.failures, robot.contacts) == (1, [], 0)
    assert share > 0.95
    assert cells > 150


@needs("ros2bag")
def test_ros2_bag_plays_a_recording(scenario, tmp_path):
    ran = rusim("run", scenario, "--set", "sim.duration_s=1", "--record", tmp_path / "run")
    assert ran.returncode == 0, ran.stderr
    play = ["ros2", "bag", "play", str(tmp_path / "run/data.mcap"), "--loop"]
    with Probe() as probe, Process(play):
        scans = probe.listen(LaserScan, "/uavsim/ego/scan")
        wait_for(lambda: len({str(one.header.stamp) for one in list(scans)}) == 6, "every scan")
    assert max(scans[0].ranges) < 4.2  # the room's farthest corner


@pytest.mark.skipif(bool(has_resource("packages", "nav2_bringup")), reason="Nav2 is installed")
def test_without_nav2_the_launch_says_how_to_get_it():
    with Process(NAV2) as graph:
        wait_for(graph.is_gone, "the launch to fail")
        assert "Nav2 is not installed" in graph.output
        assert "Traceback" not in graph.output
