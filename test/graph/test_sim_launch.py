"""`ros2 launch uavsim sim.launch.py`, under launch_testing."""

# ruff: noqa: E402
from support.processes import ROOT, Process, require_ros, wait_for

require_ros()

import itertools
import math
import re
import unittest

import launch_testing
import numpy as np
import pytest
from geometry_msgs.msg import Twist
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, Imu, JointState, LaserScan, NavSatFix, Range
from std_msgs.msg import Float32MultiArray
from tf2_msgs.msg import TFMessage
from transforms3d.quaternions import quat2mat
from uavsim_msgs import msg, srv

from support.probe import Probe
from support.wire import SPEC_RESET, pairs
from uavsim.client import SimClient, decode_frame
from uavsim.nodes.shell import LATCHED


@pytest.mark.launch_test
def generate_test_description():
    sim = IncludeLaunchDescription(
        str(ROOT / "launch/sim.launch.py"),
        launch_arguments=[("api_port", "0"), ("scenario", "corridor")],
    )
    return LaunchDescription([sim, launch_testing.actions.ReadyToTest()])


def printed(proc_output):
    return "".join(event.text.decode() for event in proc_output)


def seconds(stamp):
    return stamp.sec + stamp.nanosec / 1e9


class TestRunningGraph(unittest.TestCase):
    def setUp(self, proc_output):
        url = wait_for(
            lambda: re.search(r"runtime API is at (\S+)/docs", printed(proc_output)),
            "the bridge",
            180,
        )[1]
        # In a fresh clone, the first reset with sensors compiles their kernels.
        self.client = self.enterContext(SimClient(url, timeout_s=120))
        self.probe = self.enterContext(Probe())

    def test_0_it_starts_playing_with_a_robot_that_stands_still(self):
        odom = self.probe.listen(Odometry, "/uavsim/ego/odom")
        wait_for(lambda: len(odom) > 20, "odometry")
        assert {message.pose.pose.position.y for message in list(odom)} == {-0.85}

    def test_ros2_topic_pub_drives_the_robot_and_it_stops_when_that_ends(self):
        self.client.reset(SPEC_RESET)
        assert self.probe.call("/uavsim/play").success
        odom = self.probe.listen(Odometry, "/uavsim/ego/odom")
        twist = "{linear: {x: 0.05}, angular: {z: 0.5}}"
        with Process(
            [
                "ros2",
                "topic",
                "pub",
                "-r",
                "20",
                "/uavsim/ego/cmd_vel",
                "geometry_msgs/msg/Twist",
                twist,
            ]
        ):
            wait_for(lambda: odom[-1].twist.twist.angular.z == pytest.approx(0.5), "a left turn")
            assert odom[-1].twist.twist.linear.x == pytest.approx(0.05)
            wait_for(lambda: odom[-1].pose.pose.position.x < -0.01, "the robot to move west")
        wait_for(lambda: odom[-1].twist.twist == Twist(), "the robot to stop")

    def test_the_emergency_stop_overrules_cmd_vel(self):
        self.client.reset(SPEC_RESET)
        self.client.play()
        odom = self.probe.listen(Odometry, "/uavsim/ego/odom")
        publisher, spin = self.probe.node.create_publisher(Twist, "/uavsim/ego/cmd_vel", 1), Twist()
        spin.angular.z = 1.0
        self.probe.node.create_timer(0.02, lambda: publisher.publish(spin))
        wait_for(lambda: odom[-1].twist.twist.angular.z > 0.9, "the robot to spin")
        self.probe.call("/uavsim/emergency_stop")
        wait_for(lambda: odom[-1].twist.twist.angular.z == 0, "the robot to stop")
        stopped = len(odom)
        wait_for(lambda: len(odom) > stopped + 20, "time to pass")
        assert odom[-1].pose == odom[stopped - 1].pose
        self.probe.call("/uavsim/clear_emergency_stop")
        cleared = len(odom)
        wait_for(lambda: len(odom) > cleared + 20, "time to pass")
        assert odom[-1].pose == odom[stopped - 1].pose  # the command has kept coming
        self.probe.call("/uavsim/play")
        wait_for(lambda: odom[-1].twist.twist.angular.z > 0.9, "the robot to spin again")

    def test_sensor_topics_show_what_http_shows(self):
        result = self.client.reset(SPEC_RESET)
        image = self.probe.listen(
            Image, "/uavsim/ego/camera/front/image_raw", qos_profile_sensor_data
        )[-1]
        assert (image.encoding, image.step, image.header.frame_id) == (
            "rgb8",
            288,
            "ego/camera_optical",
        )
        assert bytes(image.data) == decode_frame(result["frame"]).tobytes()
        assert self.probe.listen(Range, "/uavsim/ego/ultrasonic/front")[-1].range == pytest.approx(
            0.91
        )

    def test_tf_and_camera_info_project_the_far_wall_where_the_picture_has_it(self):
        askew = pairs({"randomisation.camera": "heavy"})
        result = self.client.reset({**SPEC_RESET, "trackParams": [], "flags": askew})
        links = {
            link.child_frame_id: link for link in self.probe.listen(TFMessage, "/tf")[-1].transforms
        }
        info = self.probe.listen(CameraInfo, "/uavsim/ego/camera/front/camera_info")[-1]
        to_map, frame = np.eye(4), info.header.frame_id
        while frame != "map":
            move, turn, step = (
                links[frame].transform.translation,
                links[frame].transform.rotation,
                np.eye(4),
            )
            step[:3] = np.column_stack(
                [quat2mat([turn.w, turn.x, turn.y, turn.z]), (move.x, move.y, move.z)]
            )
            to_map, frame = step @ to_map, links[frame].header.frame_id
        x, y, depth = info.k.reshape(3, 3) @ (np.linalg.inv(to_map) @ (0.05, 0.29, 0.25, 1))[:3]
        column = decode_frame(result["frame"])[:, round(x / depth)]
        assert np.argmax(column[:, 0] > column[:, 2]) == math.ceil(y / depth)

    def test_fitted_sensors_have_topics_and_frames(self):
        kinds = ("lidar", "imu", "odometry", "gnss", "depth", "segmentation", "instances")
        result = self.client.reset(
            {**SPEC_RESET, "vehicleParams": pairs({f"{kind}.enabled": 1 for kind in kinds})}
        )
        topics = {
            "scan": LaserScan,
            "imu": Imu,
            "odom": Odometry,
            "gnss/fix": NavSatFix,
            "camera/depth/image_raw": Image,
            "camera/segmentation/image_raw": Image,
            "camera/instances/image_raw": Image,
            "camera/joint_states": JointState,
        }
        heard = [
            self.probe.listen(kind, f"/uavsim/ego/{topic}")[-1] for topic, kind in topics.items()
        ]
        scan, imu, wheels, fix, depth, labels, ids, servos = heard
        assert list(scan.ranges) == result["scan"]["rangesM"]
        assert round((scan.angle_max - scan.angle_min) / scan.angle_increment) + 1 == len(
            scan.ranges
        )
        assert (imu.linear_acceleration.z, wheels.pose.pose.position.y) == (9.81, -0.85)
        assert fix.latitude == pytest.approx(-0.85 / 110_574, rel=1e-4)
        assert bytes(depth.data) == decode_frame(result["depthFrame"]).tobytes()
        assert bytes(labels.data) == decode_frame(result["segmentationFrame"]).tobytes()
        assert bytes(ids.data) == decode_frame(result["instancesFrame"]).tobytes()
        assert list(self.probe.listen(msg.Scene, "/uavsim/scene", LATCHED)[-1].instance_ids) == [1]
        assert (servos.name, list(servos.position)) == (["camera_pan", "camera_tilt"], [0, 0])
        line = self.probe.listen(Float32MultiArray, "/uavsim/ego/line_tracker/front_norm")[-1]
        assert line.data[2] == 1
        frames = {
            link.child_frame_id for link in self.probe.listen(TFMessage, "/tf")[-1].transforms
        }
        assert {message.header.frame_id for message in heard} <= frames

    def test_the_clock_rises_through_resets(self):
        clock = self.probe.listen(Clock, "/clock")
        for _ in range(3):
            self.client.reset(SPEC_RESET)
            self.client.play()
            enough = len(clock) + 10
            wait_for(lambda enough=enough: len(clock) > enough, "the clock")
        times = [seconds(message.clock) for message in list(clock)]
        assert all(before < after for before, after in itertools.pairwise(times))

    def test_topics_follow_the_latched_scene(self):
        config = msg.SceneConfig(
            agents=[msg.AgentConfig(agent_id=name) for name in ("agent-2", "100")]
        )
        assert (
            self.probe.call("/uavsim/reset", srv.Reset.Request(config=config), srv.Reset).error.kind
            == 0
        )
        assert self.probe.listen(msg.Scene, "/uavsim/scene", LATCHED)[-1].agent_names == [
            "agent_2",
            "agent_100",
        ]
        assert (
            self.probe.listen(Odometry, "/uavsim/agent_100/odom")[-1].child_frame_id
            == "agent_100/base_link"
        )
        wait_for(
            lambda: not self.probe.node.count_publishers("/uavsim/ego/odom"), "the old topics to go"
        )

    def test_services_refuse_what_http_would(self):
        before = self.client.reset(SPEC_RESET)["info"]
        order = msg.Order(command=msg.Command(throttle=math.nan))
        error = self.probe.call("/uavsim/step", srv.Step.Request(orders=[order]), srv.Step).error
        assert (error.kind, error.message) == (
            msg.Error.INPUT,
            "throttle: should be a finite number, not nan",
        )
        assert self.client.state()["info"] == before


@launch_testing.post_shutdown_test()
class TestShutdown(unittest.TestCase):
    def test_every_node_ends_cleanly(self, proc_info, proc_output):
        launch_testing.asserts.assertExitCodes(proc_info)
        assert "Traceback" not in printed(proc_output)
