"""The scanner of a free-running robot, which the estimator's node hears on a topic."""

import math
from typing import Any

from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage

from uavsim.chassis.profile_files import load_profile
from uavsim.control.messages import MemberSensors, RangeScan
from uavsim.errors import InputError, quoted
from uavsim.geometry.planar import Pose2D
from uavsim.nodes.parking.laser_scan import range_scan
from uavsim.nodes.shell import NEWEST

_OLD_S = 1.0  # for the diagnostics only: the coordinator has its own limit


def _seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)


class Scanner:
    """Hands on each new scan once. One that is repeated or malformed is as if it never came."""

    def __init__(self, node: Node, topic: str) -> None:
        self._node = node
        self._subscriptions = [
            node.create_subscription(LaserScan, topic, self._on_scan, qos_profile_sensor_data)
        ]
        self._is_fitted, self._upside_down = True, False
        self._pose_in_body: Pose2D | None = None
        self._waiting: RangeScan | None = None
        self._stamp_s: float | None = None
        self._fault = f"no scan has come on {self._subscriptions[0].topic_name}"

    def added_to(self, sensors: MemberSensors) -> MemberSensors:
        scan, self._waiting = self._waiting, None
        if scan and self._stamp_s is not None:
            scan = scan._replace(age_s=self._age_s(self._stamp_s))
        return sensors._replace(has_scanner=self._is_fitted, scan=scan)

    def problem(self) -> str:
        if self._stamp_s is not None and (age_s := self._age_s(self._stamp_s)) > _OLD_S:
            return self._fault or f"the last scan's stamp is {age_s:.1f} s from this clock"
        return self._fault if self._is_fitted else ""

    def close(self) -> None:
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop())

    def _age_s(self, stamp_s: float) -> float:
        """A stamp in the future comes from a wrong clock, and is no better than an old one."""
        return abs(float(self._node.get_clock().now().nanoseconds) / 1e9 - stamp_s)

    def _on_scan(self, message: Any) -> None:
        if self._pose_in_body is None or _seconds(message.header.stamp) == self._stamp_s:
            return
        try:
            self._waiting = range_scan(message, self._pose_in_body, self._upside_down)
        except InputError as error:
            self._fault = f"a scan is refused: {error}"
        else:
            self._stamp_s, self._fault = _seconds(message.header.stamp), ""


class RealScanner(Scanner):
    """It is mounted as the chassis profile says."""

    def __init__(self, node: Node, topic: str, profile: str) -> None:
        if (mount := load_profile(profile).scanner) is None:
            raise InputError(f"scan_topic: the profile {quoted(profile)} has no `scanner` section")
        try:
            super().__init__(node, topic)
        except InvalidTopicNameException:
            raise InputError(f"scan_topic: {quoted(topic)} is not a topic's name") from None
        self._pose_in_body, self._upside_down = mount.pose_in_body, mount.upside_down


class SimulatedScanner(Scanner):
    """The agent's lidar, in simulation time. Until TF says otherwise, it is taken to have one.

    Only TF tells its place after profile, scenario and overrides have all had their say.
    """

    def __init__(self, node: Node, name: str) -> None:
        super().__init__(node, f"{name}/scan")
        self._clock_s = 0.0
        self._subscriptions += [
            node.create_subscription(Clock, "/clock", self._on_clock, NEWEST),
            node.create_subscription(TFMessage, "/tf", lambda tf: self._on_tf(tf, f"{name}/"), 1),
            node.create_subscription(TFMessage, f"{name}/tf", lambda tf: self._on_tf(tf, ""), 1),
        ]

    def _age_s(self, stamp_s: float) -> float:
        return max(self._clock_s - stamp_s, 0.0)  # a scan may overtake /clock

    def _on_clock(self, message: Any) -> None:
        self._clock_s = _seconds(message.clock)

    def _on_tf(self, message: Any, prefix: str) -> None:
        links = {link.child_frame_id: link.transform for link in message.transforms}
        if f"{prefix}base_link" not in links:
            return
        if mount := links.get(f"{prefix}lidar"):
            turn_rad = 2 * math.atan2(mount.rotation.z, mount.rotation.w)
            self._pose_in_body = Pose2D(mount.translation.x, mount.translation.y, turn_rad)
            while len(self._subscriptions) > 2:  # all but the scan's and the clock's
                self._node.destroy_subscription(self._subscriptions.pop())
        else:
            self._is_fitted = False
            self.close()
