"""What Nav2 and slam_toolbox would read: through real DDS, and a real tf2 buffer."""

# ruff: noqa: E402
from support.processes import Process, launch, require_ros, wait_for

require_ros()

import contextlib
import math
from xml.etree import ElementTree

import numpy as np
import pytest
import rclpy
import tf2_ros
from geometry_msgs import msg as geometry
from hypothesis import given
from hypothesis import strategies as st
from nav_msgs.msg import OccupancyGrid, Odometry
from PIL import Image
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.serialization import deserialize_message, serialize_message
from rclpy.time import Time
from sensor_msgs.msg import JointState, LaserScan
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage
from transforms3d.euler import euler2mat
from transforms3d.quaternions import quat2mat
from uavsim_msgs import msg

from support.probe import Probe
from support.robots import ROVER, read
from support.scenes import CORRIDOR, GREY, start, step, track_of
from uavsim.errors import InputError
from uavsim.geometry.pose import Pose, Twist
from uavsim.nodes.shell import LATCHED
from uavsim.nodes.views import standard
from uavsim.nodes.views.map_topic import plan_of
from uavsim.nodes.views.naming import lone_robot
from uavsim.nodes.views.scene_views import Views
from uavsim.nodes.views.tf_bytes import tf_message
from uavsim.paths import config_dir
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime
from uavsim.scenario.topics import messages
from uavsim.sim.command import Command
from uavsim.sim.config import AgentConfig, SceneConfig
from uavsim.sim.reports import Scan, pose_of
from uavsim.sim.sensor_params import LidarParams
from uavsim.sim.sensors.lidar import beam_angles

STATIC = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Bench:
    """The simulator's views and a reader, in one thread, so that the test sets the pace."""

    def __init__(self, context, parameters):
        overrides = [Parameter(name, value=value) for name, value in parameters.items()]
        self.node = rclpy.create_node(
            "sim", namespace="bench", context=context, parameter_overrides=overrides
        )
        self.reader = rclpy.create_node("reader", namespace="bench", context=context)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.reader)
        self.runtime = Runtime()
        self.views = Views(self.node, self.runtime, (), lambda *_: None)
        load_scenario("nav2-two-robots", 3).start(self.runtime)
        self.views.follow(self.runtime.scene)

    def reset(self, **config):
        self.runtime.reset(SceneConfig(**config))
        self.views.follow(self.runtime.scene)
        self.views.publish()

    def until(self, condition, what):
        def holds():
            self.views.publish()
            for _ in range(10):
                self._executor.spin_once(0)
            return condition()

        return wait_for(holds, what, 20)

    def listen(self, kind, topic, qos=100):
        heard = []
        self.reader.create_subscription(kind, topic, lambda one: heard.append(one), qos)
        self.until(lambda: heard, topic)
        return heard

    def topics(self):
        return {
            name for name, _ in self.node.get_publisher_names_and_types_by_node("sim", "/bench")
        }


@contextlib.contextmanager
def bench_with(**parameters):
    context = rclpy.Context()
    rclpy.init(context=context)
    bench = Bench(context, parameters)
    try:
        yield bench
    finally:
        bench.node.destroy_node()
        bench.reader.destroy_node()
        rclpy.shutdown(context=context)


def buffer_of(messages):
    buffer = tf2_ros.Buffer(rclpy.duration.Duration(seconds=1000))
    for message in list(messages):
        for link in message.transforms:
            buffer.set_transform(link, "test")
    return buffer


def matrix(move, turn):
    return np.column_stack([quat2mat([turn.w, turn.x, turn.y, turn.z]), (move.x, move.y, move.z)])


def matrix_of(pose):
    return np.column_stack([euler2mat(*pose[:2:-1]), pose[:3]])


def looked_up(buffer, parent, child, stamp):
    found = buffer.lookup_transform(parent, child, Time.from_msg(stamp)).transform
    return matrix(found.translation, found.rotation)


def cells_from_walls(grid, buffer, scans, frame="map"):
    """For each return, how many cells away the nearest occupied one is."""
    info, distances = grid.info, []
    walls = np.argwhere(np.reshape(grid.data, (info.height, info.width)) == 100)[:, ::-1]
    origin_m = info.origin.position.x, info.origin.position.y
    for scan in scans:
        ranges_m = np.array(scan.ranges)
        angles_rad = scan.angle_min + scan.angle_increment * np.arange(len(ranges_m))
        points_m = ranges_m * np.array([np.cos(angles_rad), np.sin(angles_rad)])
        place = looked_up(buffer, frame, scan.header.frame_id, scan.header.stamp)
        cells = np.floor((points_m.T @ place[:2, :2].T + place[:2, 3] - origin_m) / info.resolution)
        distances.append(np.abs(cells[:, None] - walls).max(2).min(1))
    return np.concatenate(distances)


def test_scans_land_on_the_map_through_tf_while_odometry_drifts():
    with bench_with() as bench:
        config = bench.runtime.scene.config
        # Alone, since the map has no vehicles. Seven ticks a step leave most scans between steps.
        flags = {**config.flags, "sim.step_s": "0.07"}
        bench.reset(**config._replace(agents=config.agents[:1], flags=flags)._asdict())
        tf, grid = bench.listen(TFMessage, "/tf"), bench.listen(OccupancyGrid, "map", LATCHED)[0]
        scans = bench.listen(LaserScan, "robot1/scan", qos_profile_sensor_data)
        odom = bench.listen(Odometry, "robot1/odom")
        truth = bench.listen(Odometry, "robot1/ground_truth")
        # A slalom, then into a wall, where the wheels slip.
        for number in range(60):
            turn_radps = 3.0 * (-1) ** (number // 4) if number < 24 else 0.0
            step(bench.runtime, Command(twist=Twist(-0.6, 0, 0, turn_radps)))
            now = standard.stamp_of(bench.runtime.clock_ticks)
            bench.until(lambda now=now: truth[-1].header.stamp == now, "the step")
        bench.until(lambda: tf[-1].transforms[-1].header.stamp == now, "TF")
    buffer = buffer_of(tf)
    assert len(scans) > 40
    assert cells_from_walls(grid, buffer, scans).max() <= 1
    assert cells_from_walls(grid, buffer, scans, "robot1/odom").max() > 5
    for message in (*odom, *truth):
        header, pose = message.header, message.pose.pose
        found = looked_up(buffer, header.frame_id, message.child_frame_id, header.stamp)
        assert found == pytest.approx(matrix(pose.position, pose.orientation), abs=1e-9)
    assert odom[-1].twist.twist.linear.x < -0.5 < truth[-1].twist.twist.linear.x
    assert np.linalg.eigvalsh(odom[-1].twist.covariance.reshape(6, 6)).min() > 0
    assert odom[-1].pose.covariance[0] > odom[10].pose.covariance[0] > 0


def test_an_aircrafts_footprint_stays_level_on_the_ground():
    with bench_with() as bench:
        fitted = {"lidar.enabled": "1", "odometry.noise": "0.1"}
        bench.reset(vehicle_id="vehicle.quadrotor.v1", vehicle_params=fitted)
        step(bench.runtime, Command(twist=Twist(3, 1, 1, 0.5)), times=20)
        tf = bench.listen(TFMessage, "/tf")
        pose = pose_of(bench.runtime.scene.simulation.state.bodies[0])
    buffer, stamp = buffer_of(tf), tf[-1].transforms[-1].header.stamp
    assert min(pose.z_m, abs(pose.pitch_rad)) > 0.05
    for frame, wanted in (
        ("base_link", pose),
        ("base_level", Pose(*pose[:4])),
        ("base_footprint", Pose(pose.x_m, pose.y_m, 0, pose.yaw_rad)),
    ):
        assert looked_up(buffer, "map", f"ego/{frame}", stamp) == pytest.approx(matrix_of(wanted))


@pytest.mark.parametrize("tf", ["shared", "per_agent"])
def test_a_reset_leaves_no_stale_topic_frame_or_map(tf):
    with bench_with(tf=tf) as bench:
        topic, prefix = ("/tf", "robot1/") if tf == "shared" else ("robot1/tf", "")
        links = bench.listen(TFMessage, topic)
        old = bench.listen(OccupancyGrid, "map", LATCHED)[0]
        assert prefix + "lidar" in {link.child_frame_id for link in links[-1].transforms}
        bench.reader.destroy_subscription(list(bench.reader.subscriptions)[-1])
        bench.reset(agents=(AgentConfig(agent_id="robot1"),))
        now = standard.stamp_of(bench.runtime.clock_ticks)
        bench.until(lambda: links[-1].transforms[-1].header.stamp == now, "the new scene's TF")
        frames = {link.child_frame_id for link in links[-1].transforms}
        assert prefix + "base_link" in frames
        assert not [name for name in frames if "lidar" in name or "robot2" in name]
        assert not [name for name in bench.topics() if "scan" in name or "robot2" in name]
        # Cyclone DDS counts by discovery, which lags even within one process.
        bench.until(lambda: not bench.node.count_subscribers("robot2/cmd_vel"), "no cmd_vel")
        assert bench.listen(OccupancyGrid, "map", LATCHED)[0].info.width != old.info.width
        (anchor,) = bench.listen(TFMessage, "/tf_static", LATCHED)[0].transforms
        assert anchor.header.frame_id == "map"


def test_following_the_same_episode_refreshes_all_but_the_map():
    with bench_with() as bench:
        scenes = bench.listen(msg.Scene, "scene", LATCHED)
        maps = bench.listen(OccupancyGrid, "map", LATCHED)
        bench.listen(OccupancyGrid, "map", LATCHED)  # a newcomer must not restart AMCL either
        tf, truth = bench.listen(TFMessage, "/tf"), bench.listen(Odometry, "robot1/ground_truth")
        bench.runtime.scene.simulation.put(0, Pose(2.0, 1.0))
        bench.views.follow(bench.runtime.scene)
        bench.until(lambda: min(map(len, (scenes, tf, truth))) == 2, "everything again")
    stamp = truth[-1].header.stamp
    assert looked_up(buffer_of(tf), "map", "robot1/base_link", stamp)[:2, 3] == pytest.approx(
        [2, 1]
    )
    assert (truth[-1].pose.pose.position.x, len(maps)) == (2.0, 1)


def test_the_map_of_a_world_from_a_ros_map_has_that_maps_walls():
    runtime = Runtime()
    load_scenario("nav2-two-robots").start(runtime)
    plan = plan_of(runtime.scene, runtime.scene.agents)
    shades = np.asarray(Image.open(config_dir() / "maps/flat.png").convert("L"))[::-1]
    row, column = (round((-1.5 - edge_m) / 0.05) for edge_m in (plan.south_m, plan.west_m))
    cut = plan.occupied[row:, column:][: shades.shape[0], : shades.shape[1]]
    assert cut[shades < 50].all()
    assert not cut[shades > 250].any()


@pytest.mark.parametrize(("vehicle", "is_blocked"), [("ks0223", False), ("sedan", True)])
def test_the_map_leaves_out_what_the_vehicle_passes_under(vehicle, is_blocked):
    table = track_of(lambda builder: builder.box(Pose(9, 0, 0.7), (1, 1, 0.05), GREY))
    scene = start(table, vehicle_id=f"vehicle.{vehicle}.v1").scene
    assert plan_of(scene, scene.agents).occupied.any() == is_blocked


def karto_beam_count(scan):
    """How many ranges slam_toolbox demands: `makeLaser` and `LaserRangeFinder::Update`."""
    span = np.float32(scan.angle_max) - np.float32(scan.angle_min)
    steps = round(float(span) / scan.angle_increment)
    slack = float(np.finfo(np.float32).eps) * math.tau
    is_circle = abs(float(span) - math.tau) < scan.angle_increment - slack
    if span > math.radians(350) and steps + 1 == len(scan.ranges):
        is_circle = False
    return steps + (not is_circle)


@pytest.mark.parametrize("fov_deg", [1, 90, 270, 349, 351, 359.9, 360])
def test_slam_toolbox_accepts_the_beam_count(fov_deg):
    for beams in (*range(2 if fov_deg == 360 else 37, 100), 360, 361, 720, 1081, 8191, 8192):
        params = LidarParams.model_validate({"lidar.beams": beams, "lidar.fov_deg": fov_deg})
        scan = messages.laser_scan(Header(), Scan(0, *beam_angles(params), 9.0, (1.0,) * beams), 10)
        scan = standard.filled(LaserScan(), scan)
        assert karto_beam_count(deserialize_message(serialize_message(scan), LaserScan)) == beams


def test_ranges_follow_rep_117():
    scan = messages.laser_scan(Header(), Scan(0, 0.0, 0.1, 8.0, (0.0, 0.5, 8.0)), 10)
    assert list(scan.ranges) == [-math.inf, 0.5, math.inf]
    assert 0 < scan.range_min < 0.5


NAMES = st.text("abé/_", max_size=20)
POSES = st.builds(Pose, *[st.floats(-1e6, 1e6)] * 6)
LINKS = st.lists(st.tuples(NAMES, NAMES, POSES), max_size=3)


@given(st.lists(st.tuples(st.integers(0, 10**11), LINKS), max_size=3))
def test_rclpy_reads_our_tf_bytes(stamped):
    heard = deserialize_message(tf_message(stamped), TFMessage).transforms
    sent = [(ticks, *link) for ticks, links in stamped for link in links]
    for link, (ticks, parent, child, pose) in zip(heard, sent, strict=True):
        assert Time.from_msg(link.header.stamp).nanoseconds == ticks * 10**7
        assert (link.header.frame_id, link.child_frame_id) == (parent, child)
        found = matrix(link.transform.translation, link.transform.rotation)
        assert found == pytest.approx(matrix_of(pose), abs=1e-8)


def test_a_launch_for_namespaced_nav2():
    choices = ("scenario:=nav2-two-robots", "tf:=per_agent", "map_to_odom:=false")
    off = (f"{node}:=false" for node in ("fleet", "behavior", "autopilot", "twin"))
    with launch(*choices, "cmd_vel:=stamped", *off) as graph, Probe() as probe:
        odom = probe.listen(Odometry, "/uavsim/robot1/odom")
        other = probe.listen(Odometry, "/uavsim/robot2/ground_truth")
        tf = probe.listen(TFMessage, "/uavsim/robot1/tf")
        scans = probe.listen(LaserScan, "/uavsim/robot1/scan", qos_profile_sensor_data)
        right = probe.node.create_publisher(geometry.TwistStamped, "/uavsim/robot1/cmd_vel", 1)
        wrong = probe.node.create_publisher(geometry.Twist, "/uavsim/robot2/cmd_vel", 1)
        spin = geometry.Twist(angular=geometry.Vector3(z=1.0))
        probe.node.create_timer(0.05, lambda: right.publish(geometry.TwistStamped(twist=spin)))
        probe.node.create_timer(0.05, lambda: wrong.publish(spin))
        wait_for(lambda: odom[-1].twist.twist.angular.z > 0.8, "robot1 to turn")
        graph.expect(
            "/probe publishes geometry_msgs/msg/Twist on /uavsim/robot2/cmd_vel.*cmd_vel:=twist"
        )
        wait_for(lambda: len(scans) > 2, "a scan that is newer than the first TF")
        header = scans[-1].header
        stamp = Time.from_msg(header.stamp)
        wait_for(lambda: buffer_of(tf).can_transform("odom", "lidar", stamp), "its transform")
        parents = {link.child_frame_id: link.header.frame_id for link in tf[-1].transforms}
        assert (header.frame_id, odom[-1].header.frame_id) == ("lidar", "odom")
        assert (parents["base_link"], parents["base_footprint"]) == ("base_footprint", "odom")
        assert "odom" not in parents
        assert not probe.node.count_publishers("/tf")
        assert other[-1].pose == other[0].pose
        assert graph.output.count("so nothing arrives") == 1


def test_by_default_cmd_vel_takes_whichever_type_is_published():
    off = (f"{node}:=false" for node in ("fleet", "behavior", "autopilot", "twin", "http"))
    with launch("scenario:=nav2-two-robots", *off) as graph, Probe() as probe:
        odom = probe.listen(Odometry, "/uavsim/robot1/odom")
        for kind, fields, sign in (
            ("TwistStamped", "{twist: {angular: {z: 1}}}", 1),
            ("Twist", "{angular: {z: -1}}", -1),
        ):
            publish = ["ros2", "topic", "pub", "-r", "20", "/uavsim/robot1/cmd_vel"]
            with Process([*publish, f"geometry_msgs/msg/{kind}", fields]):
                wait_for(lambda sign=sign: sign * odom[-1].twist.twist.angular.z > 0.8, kind)
        assert "so nothing arrives" not in graph.output


def reset_with_rover(bench, folder):
    """Alone in the bench's first world."""
    robot, config = read(folder, ROVER), bench.runtime.scene.config
    agent = config.agents[0]._replace(
        agent_id="ego", vehicle_id=robot.vehicle_id, vehicle_params=robot.settings
    )
    changes = {"agents": (agent,), "vehicle_params": {}, "flags": {"sim.step_s": "0.07"}}
    bench.reset(**config._asdict() | changes)


def test_a_lone_urdf_robot_has_plain_topics_and_its_own_frames(tmp_path):
    with bench_with(topics="plain") as bench:
        assert "/scan" not in bench.topics()  # the bench begins with two robots
        reset_with_rover(bench, tmp_path)
        plain = {"/scan", "/odom", "/imu", "/joint_states", "/robot_description", "/tf"}
        bench.until(lambda: plain <= bench.topics(), "the plain topics")
        assert "/map" not in bench.topics()
        bench.until(lambda: bench.reader.count_subscribers("/cmd_vel"), "cmd_vel")
        tf, static = bench.listen(TFMessage, "/tf"), bench.listen(TFMessage, "/tf_static", STATIC)
        grid, scans = (
            bench.listen(OccupancyGrid, "map", LATCHED)[0],
            bench.listen(LaserScan, "/scan"),
        )
        states, odom = bench.listen(JointState, "/joint_states"), bench.listen(Odometry, "/odom")
        text = bench.listen(String, "/robot_description", LATCHED)[0].data
        for _ in range(6):
            step(bench.runtime, Command(twist=Twist(0.2, 0, 0, 0.1)))
            now = standard.stamp_of(bench.runtime.clock_ticks)
            bench.until(lambda now=now: odom[-1].header.stamp == now, "the step")
        bench.until(lambda: tf[-1].transforms[-1].header.stamp == now and len(static) > 1, "TF")
        bench.until(lambda: states[-1].header.stamp == now, "the joints")
    buffer = buffer_of(tf)
    for link in (link for message in static for link in message.transforms):
        buffer.set_transform_static(link, "test")
    for scan in scans:
        scan.ranges = [one if math.isfinite(one) else math.nan for one in scan.ranges]
    assert (scans[0].header.frame_id, odom[0].child_frame_id) == ("laser", "base")
    assert np.nanmax(cells_from_walls(grid, buffer, scans)) <= 1
    joints = {joint.get("name"): joint for joint in ElementTree.fromstring(text).iter("joint")}
    angles_rad = dict(zip(states[-1].name, states[-1].position, strict=True))
    assert angles_rad["right"] > angles_rad["left"] > 0
    assert joints.keys() == {"left", "right", "laser", "gyro", "eye", "eye_optical"}
    for name, joint in joints.items():
        xyz_m, rpy_rad = (
            np.fromstring(joint.find("origin").get(k), sep=" ") for k in ("xyz", "rpy")
        )
        turn = euler2mat(*rpy_rad) @ euler2mat(0, 0, angles_rad.get(name, 0))
        found = looked_up(buffer, joint.find("parent").get("link"), name, now)
        assert found == pytest.approx(np.column_stack([turn, xyz_m]), abs=1e-5)


def test_the_users_state_publisher_may_own_the_robots_frames(tmp_path):
    with bench_with(tf="per_agent", robot_tf=False, map_to_odom=False) as bench:
        reset_with_rover(bench, tmp_path)
        links = bench.listen(TFMessage, "ego/tf")[0].transforms
        assert {(one.header.frame_id, one.child_frame_id) for one in links} == {("odom", "base")}
        assert bench.listen(JointState, "ego/joint_states")[0].name == ["left", "right"]
        assert not bench.topics() & {"/bench/ego/tf_static", "/bench/ego/robot_description"}


def test_a_second_publisher_of_the_simulators_frames_is_named_once(tmp_path, capfd):
    with bench_with(topics="plain") as bench:
        reset_with_rover(bench, tmp_path)
        names, log = ("amcl", "robot_state_publisher", "other"), []
        rivals = [rclpy.create_node(name, context=bench.node.context) for name in names]
        for rival in rivals:
            rival.create_publisher(TFMessage, "/tf", 1)

        def warnings():
            log.extend(capfd.readouterr().err.splitlines())
            return sorted(line.rpartition("]: ")[2] for line in log if "so does" in line)

        bench.until(lambda: len(warnings()) >= 2, "the warnings")
        for rival in rivals:
            rival.destroy_node()
    assert [(line.split()[0], line.split()[-1]) for line in warnings()] == [
        ("/amcl", "map_to_odom:=false."),
        ("/robot_state_publisher", "robot_tf:=false."),
    ]


def test_a_robot_keeps_the_plain_topics_when_a_reset_brings_a_second():
    with bench_with(topics="plain") as bench:
        bench.reset(track_id=CORRIDOR, agents=(AgentConfig("mine"),))
        bench.reset(track_id=CORRIDOR, agents=(AgentConfig("other"), AgentConfig("mine")))
        assert bench.listen(Odometry, "other/odom")[0].child_frame_id == "other/base_link"
        assert bench.listen(Odometry, "/odom")[0].child_frame_id == "base_link"


def test_plain_topics_are_one_robots_beside_those_with_drivers():
    with bench_with(topics="plain") as bench:
        with pytest.raises(InputError, match=r"one robot, and this one has 2 \(robot1, robot2\)"):
            lone_robot({agent.agent_id: agent for agent in bench.runtime.scene.agents})
        follower = AgentConfig("other", vehicle_params={"controller.profile": "waypoint_follower"})
        bench.reset(track_id=CORRIDOR, agents=(follower, AgentConfig("mine")))
        assert bench.listen(Odometry, "/odom")[0].child_frame_id == "base_link"
        assert bench.listen(Odometry, "other/odom")[0].child_frame_id == "other/base_link"
        frames = {one.child_frame_id for one in bench.listen(TFMessage, "/tf")[0].transforms}
        assert {"base_link", "front_left_wheel", "other/base_link"} <= frames
