"""The scanner and the log of the node `state_estimator`."""

# ruff: noqa: E402
from support.processes import ONLY_THE_FLEET, Process, launch, require_ros, wait_for

require_ros()

import math
import socket
import sys
import time

import pytest
from rclpy.duration import Duration
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan
from uavsim_msgs import msg

from support.fleet_probe import scenario_file
from support.probe import Probe
from uavsim.chassis.profile import ScannerMount
from uavsim.chassis.profile_files import load_profile, save_profile
from uavsim.control.messages import ChassisFeedback, MemberSensors, MemberState
from uavsim.nodes.convert import from_message, to_message
from uavsim.nodes.names import STANDALONE_EPISODE
from uavsim.recording.estimator_replay import LogReplay

ONE_WITHOUT = """
include: parking-fleet-mcu
agents:
  vehicles:
    - agentId: front
      vehicleId: vehicle.parking_robot.v1
      params: {lidar.ahead_m: 0.3, lidar.turn_deg: 90, lidar.beams: 90}
    - {agentId: rear, vehicleId: vehicle.parking_robot.v1, params: {lidar.enabled: false}}
fleet: {mission: []}
"""


def scans(estimates):
    members = (from_message(one.member, MemberState) for one in list(estimates))
    return [member.scan for member in members if member.scan]


def test_in_the_simulator_a_member_has_its_own_lidar_or_none(tmp_path):
    scenario = f"scenario:={scenario_file(tmp_path, ONE_WITHOUT)}"
    with launch(scenario, *ONLY_THE_FLEET), Probe() as probe:
        front = probe.listen(msg.MemberEstimate, "/uavsim/front/member/estimate")
        rear = probe.listen(msg.MemberEstimate, "/uavsim/rear/member/estimate")
        wait_for(lambda: sum(len(one.member.scan) for one in list(front)) > 5, "scans")
        wait_for(lambda: not rear[-1].member.has_scanner, "the lack of a scanner")
    assert (front[-1].member.has_scanner, scans(rear)) == (True, [])
    assert scans(front)[-1].pose_in_body == pytest.approx((0.3, 0, math.pi / 2))
    assert len(scans(front)[-1].ranges_m) == 90
    assert min(scan.age_s for scan in scans(front)) < 0.1
    assert len(scans(front)) < len(front)


def real_estimator(folder, server, scanner, **given):
    profile = load_profile().model_copy(update={"scanner": scanner})
    save_profile(profile, folder / "robot.yaml")
    url = f"http://127.0.0.1:{server.getsockname()[1]}"
    given = {"agent": "ego", "detour_url": url, "profile": folder / "robot.yaml"} | given
    code = "from uavsim.nodes.parking.state_estimator import main; main()"
    words = (word for key, value in given.items() for word in ("-p", f"{key}:={value}"))
    return Process([sys.executable, "-c", code, "--ros-args", *words])


def test_a_real_robot_passes_on_each_scan_once_with_its_true_age_and_logs_until_killed(tmp_path):
    mount = ScannerMount(ahead_m=0.5, left_m=0, up_m=0.1, turn_deg=0, upside_down=True)
    given = {"scan_topic": "/scan", "log_file": tmp_path / "log.csv", "estimation.wheel_scale": 1.1}
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        real_estimator(tmp_path, server, mount, **given) as node,
        Probe() as probe,
    ):
        estimates = []
        create = probe.node.create_publisher
        driver = create(msg.MemberInput, "/uavsim/ego/member/sensors", 1)
        scanner = create(LaserScan, "/scan", qos_profile_sensor_data)
        probe.node.create_subscription(
            msg.MemberEstimate, "/uavsim/ego/member/estimate", estimates.append, 100
        )

        def cycle(scan):
            scanner.publish(scan)
            chassis = ChassisFeedback(time.monotonic())
            sensors = to_message(MemberSensors(chassis, None), msg.MemberSensors)
            driver.publish(msg.MemberInput(episode=STANDALONE_EPISODE, sensors=sensors))
            return estimates

        def passed_on(ahead_s):
            """What comes of one scan, which its driver sends again and again."""
            scan = LaserScan(angle_max=1.0, angle_increment=0.5, range_max=9.0, ranges=[1, 0, 10])
            stamp = probe.node.get_clock().now() + Duration(seconds=ahead_s)
            scan.header.stamp = stamp.to_msg()
            estimates.clear()
            wait_for(lambda: scans(cycle(scan)), "the scan")
            enough = len(estimates) + 10
            wait_for(lambda: len(cycle(scan)) > enough, "more cycles")
            return scans(estimates)

        (late,), (early,), (fresh,) = passed_on(-1000), passed_on(1000), passed_on(0)
        assert (late.age_s, early.age_s) == pytest.approx((1000, 1000), abs=100)
        assert fresh.age_s < 60
        assert (fresh.pose_in_body.x_m, fresh.step_rad) == (0.5, -0.5)
        assert list(fresh.ranges_m) == pytest.approx([1, math.nan, math.inf], nan_ok=True)
        assert estimates[-1].member.has_scanner
        node.popen.kill()
    (replay := LogReplay(tmp_path / "log.csv", {})).run()
    summary = replay.robots["ego"].summary()
    assert (summary["cycles"] > 25, summary["wheel_scale"], replay.warnings) == (True, 1.1, [])


def test_a_scan_topic_needs_a_profile_that_says_where_the_scanner_is(tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        real_estimator(tmp_path, server, None, scan_topic="/scan") as node,
    ):
        node.expect("has no `scanner` section")
