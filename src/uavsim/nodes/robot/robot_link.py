"""The node `robot_link`: a real KS0223 behind the topics of a simulated one."""

import contextlib
import math
import signal
import time
from concurrent.futures import Future
from datetime import datetime
from typing import Any

import simplejpeg
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Twist
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, Range
from std_msgs.msg import Header, String
from uavsim_msgs import msg

from uavsim.errors import UnavailableError
from uavsim.nodes.answering import serve_trigger
from uavsim.nodes.convert import pack_values
from uavsim.nodes.outlet import Outlet
from uavsim.nodes.robot import names
from uavsim.nodes.shell import (
    LATCHED,
    NEWEST,
    STEADY_CLOCK,
    parameter,
    running_node,
    spin_until_signal,
)
from uavsim.nodes.views.standard import filled
from uavsim.robot.arbiter import RobotArbiter, Shares
from uavsim.robot.command_gate import LAPSE_S
from uavsim.robot.link import RobotLink
from uavsim.robot.link_thread import LinkThread
from uavsim.robot.protocol import CONTROL_PORT, STOP, sensed_values
from uavsim.scenario.ros_names import ros_names
from uavsim.scenario.topics import messages
from uavsim.sim.camera import mount_for
from uavsim.sim.descriptors import RANGE_KEY
from uavsim.sim.vehicles.ks0223 import KS0223

_TURN_S, _RENEW_S, _DIAGNOSE_S = 0.02, 0.1, 0.5


class _Readings:
    """Publishes each picture and each sample once, stamped with its arrival."""

    def __init__(self, node: Node, name: str, link: RobotLink) -> None:
        self._name, self._link = name, link
        self._image = Outlet(node, Image, f"{name}/{names.IMAGE}")
        self._info = Outlet(node, CameraInfo, f"{name}/camera/front/camera_info")
        self.range = Outlet(node, Range, f"{name}/ultrasonic/front")
        self._telemetry = Outlet(node, msg.Values, f"{name}/{names.TELEMETRY}")
        self._mount = mount_for(KS0223, "driver", None)
        self._frame_s = self._sample_s = -math.inf

    def _header(self, at: datetime, frame: str) -> Header:
        stamp = Time(sec=int(at.timestamp()), nanosec=at.microsecond * 1000)
        return Header(stamp=stamp, frame_id=f"{self._name}/{frame}")

    def publish(self) -> None:
        if (jpeg := self._link.latest_jpeg) and jpeg.received_s > self._frame_s:
            self._frame_s, header = jpeg.received_s, self._header(jpeg.at, "camera_optical")
            if self._image.is_heard:
                rgb = simplejpeg.decode_jpeg(jpeg.data)
                self._image.publish(filled(Image(), messages.image(header, rgb, "rgb8")))
            if self._info.is_heard:
                info = messages.camera_info(header, self._mount, jpeg.width, jpeg.height)
                self._info.publish(filled(CameraInfo(), info))
        if (sample := self._link.telemetry) and sample.received_s > self._sample_s:
            self._sample_s, values = sample.received_s, sensed_values(sample.nested)
            self._telemetry.publish(pack_values(values))
            if RANGE_KEY in values and KS0223.ultrasonic:
                header = self._header(sample.at, "ultrasonic")
                echo = messages.ultrasonic(header, KS0223.ultrasonic, values[RANGE_KEY])
                self.range.publish(filled(Range(), echo))


class _Driver:
    """It renews each command, so if the executor hangs, the link's own thread stops the robot."""

    def __init__(self, node: Node, name: str, link: RobotLink, thread: LinkThread) -> None:
        self._node, self._name, self._link, self._thread = node, name, link, thread
        self._arbiter, self._readings = RobotArbiter(), _Readings(node, name, link)
        self._command, self._sent_s = STOP, -math.inf
        self._loss, self._polls_fast = link.last_loss, False
        self._told: str | None = None
        self._piloted_s = -math.inf
        self._aiming: Future[None] | None = None
        self._state = Outlet(node, String, f"{name}/{names.DISABLED_BY}", LATCHED)
        self._diagnostics = Outlet(node, DiagnosticArray, "/diagnostics")
        self._connection = ""
        self._listen(names.CMD_VEL, self._arbiter.from_person)
        self._listen(names.AUTOPILOT_CMD_VEL, self._from_autopilot)
        self._serve(f"{name}/enable", self._enable)
        self._serve(f"{name}/stop", lambda: self._arbiter.disable("it was stopped"))
        self._serve("emergency_stop", lambda: self._arbiter.latch(True))
        self._serve("clear_emergency_stop", lambda: self._arbiter.latch(False))
        node.create_timer(_TURN_S, self._turn, clock=STEADY_CLOCK)
        node.create_timer(_DIAGNOSE_S, self._diagnose, clock=STEADY_CLOCK)

    def _listen(self, topic: str, take: Any) -> None:
        def hear(twist: Any) -> None:
            take(Shares.of(twist.linear.x, twist.angular.z), time.monotonic())
            self._steer()

        self._node.create_subscription(Twist, f"{self._name}/{topic}", hear, NEWEST)

    def _from_autopilot(self, shares: Shares, now_s: float) -> None:
        is_new_run, self._piloted_s = now_s - self._piloted_s >= LAPSE_S, now_s
        if is_new_run and self._link.telemetry and not self._arbiter.disabled_by:
            self._aiming = self._thread.submit(self._link.look_ahead())
        self._arbiter.from_autopilot(shares, now_s)

    def _serve(self, name: str, work: Any) -> None:
        def work_and_steer() -> None:
            self._steer()  # an earlier loss must not undo an enable
            work()
            self._steer(insist=True)

        serve_trigger(self._node, name, work_and_steer)

    def _enable(self) -> None:
        if not (connection := self._link.connection).tcp_connected:
            raise UnavailableError(connection.last_error or "the robot is not connected")
        if problem := self._arbiter.enable():
            raise UnavailableError(problem)

    def _steer(self, *, insist: bool = False) -> None:
        arbiter, now_s = self._arbiter, time.monotonic()
        if (loss := self._link.last_loss) != self._loss:
            self._loss = loss
            arbiter.disable(loss.reason)
        if self._aiming and self._aiming.done():
            if problem := self._aiming.exception():
                arbiter.disable(str(problem))
            self._aiming = None
        command = arbiter.command(now_s)
        is_due = command != STOP and now_s - self._sent_s >= _RENEW_S
        if insist or is_due or command != self._command:
            self._command, self._sent_s = command, now_s
            self._thread.submit(self._send(command))
        if arbiter.disabled_by != self._told:
            self._told = arbiter.disabled_by
            self._state.publish(String(data=self._told))
            self._node.get_logger().info(f"disabled: {self._told}" if self._told else "enabled")

    async def _send(self, command: str) -> None:
        with contextlib.suppress(UnavailableError):  # a newer one came, or `last_loss` will tell
            await self._link.send(command)

    def _turn(self) -> None:
        self._steer()
        self._readings.publish()
        wanted = not self._arbiter.disabled_by or self._readings.range.is_heard
        if wanted != self._polls_fast:
            self._polls_fast = wanted
            self._thread.poll_fast(wanted)

    def _diagnose(self) -> None:
        link, arbiter = self._link, self._arbiter
        connection = link.connection
        address = f"{connection.target_host}:{connection.target_port}"
        values = {
            "link": "ok" if connection.tcp_connected else connection.last_error or "connecting",
            "camera": "ok" if link.camera.has_frame else link.camera.last_error or "no picture",
            "add-on": link.sensors.last_error or ("ok" if link.telemetry else "no telemetry"),
        }
        level = DiagnosticStatus.OK if set(values.values()) == {"ok"} else DiagnosticStatus.WARN
        is_error = arbiter.emergency_stop or not connection.tcp_connected
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if is_error else level,
            name=f"robot_link: {self._name}",
            message=f"disabled: {arbiter.disabled_by}" if arbiter.disabled_by else "enabled",
            hardware_id=address,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._diagnostics.publish(DiagnosticArray(header=header, status=[status]))
        if (summary := ", ".join(map(": ".join, values.items()))) != self._connection:
            self._connection = summary
            self._node.get_logger().info(summary)


def main() -> None:
    with running_node("robot_link", sends_pictures=True) as node:
        (name,) = ros_names([parameter(node, "agent", "ego", "The robot's name in topics.")])
        link = RobotLink(
            parameter(node, "host", "", "The robot's name or IPv4 address. It is required."),
            parameter(node, "port", CONTROL_PORT, "TCP, for commands."),
            parameter(node, "addon_port", 0, "0 is UAVSIM_ROBOT_ADDON_PORT, or 8765.") or None,
            parameter(node, "camera_port", 0, "0 is UAVSIM_ROBOT_CAMERA_PORT, or 5051.") or None,
        )
        # A closed terminal, Ctrl-\ and Ctrl-Z would each leave the motors running.
        for number in (signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP):
            signal.signal(number, lambda *_: signal.raise_signal(signal.SIGTERM))
        with contextlib.closing(LinkThread(link)) as thread:
            _Driver(node, name, link, thread)
            spin_until_signal(node)
