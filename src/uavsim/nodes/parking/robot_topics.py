"""One robot's topics and requests on the node `chassis_driver`."""

import math
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.node import Node
from sensor_msgs.msg import BatteryState, JointState
from std_msgs.msg import Header
from uavsim_msgs import msg

from uavsim.chassis.auto_enable import AutoEnabler
from uavsim.chassis.driver import CONNECTING
from uavsim.control.messages import EMERGENCY_STOPPED, ChassisCommand, MemberSensors
from uavsim.nodes.convert import from_message, to_message
from uavsim.nodes.parking.member_topics import COMMAND, SENSORS
from uavsim.transport.chassis_links import ChassisLink


class RobotTopics:
    def __init__(
        self,
        node: Node,
        name: str,
        link: ChassisLink,
        episode: int,
        is_active: Callable[[], bool],
        on_stop: Callable[[], None],
        clock_s: Callable[[], float],
    ) -> None:
        self.name, self.link = name, link
        self._node, self._episode, self._is_active = node, episode, is_active
        self._on_stop, self._clock_s = on_stop, clock_s
        self.auto_enabler: AutoEnabler | None = None  # of an emulated robot
        self._sensors = node.create_publisher(SENSORS[1], f"{name}/{SENSORS[0]}", 1)
        self._joints = node.create_publisher(JointState, f"{name}/chassis/joint_states", 1)
        self._battery = node.create_publisher(BatteryState, f"{name}/battery_state", 1)
        # Only the newest command: one that has queued must not pass for a fresh one.
        self._commands = node.create_subscription(
            COMMAND[1], f"{name}/{COMMAND[0]}", self._on_command, 1
        )

    def enable(self, now_s: float) -> str:
        """Nothing, or why not."""
        if not self._is_active():
            return "the node is not active, or an emergency stop is latched"
        obstacle = self.link.driver.enable(now_s)
        if self.auto_enabler and not obstacle:
            self.auto_enabler.release(self.name)
        return obstacle

    @property
    def is_away(self) -> bool:
        return self.auto_enabler is not None and self.name in self.auto_enabler.away

    def stop(self, now_s: float) -> None:
        self.link.driver.stop("stopped on request", now_s)
        if self.auto_enabler:
            self.auto_enabler.hold(self.name)
        self._on_stop()

    def clear_fault(self, now_s: float) -> None:
        self.link.driver.clear_fault(now_s)

    def close(self) -> None:
        self.link.close()
        self._node.destroy_subscription(self._commands)
        for publisher in (self._sensors, self._joints, self._battery):
            self._node.destroy_publisher(publisher)

    def _on_command(self, message: Any) -> None:
        if message.episode == self._episode:
            command = from_message(message.command, ChassisCommand)
            self.link.driver.command(command, self._clock_s())
            if self.auto_enabler:
                self.auto_enabler.hear(self.name, command.mode)

    def publish_cycle(self, header: Header, tick: int, offset_s: float) -> None:
        """`offset_s` takes the driver's clock to the one by which the wheels turn."""
        driver = self.link.driver
        feedback = driver.feedback(self._clock_s())
        feedback = feedback._replace(time_s=feedback.time_s + offset_s)
        if self.auto_enabler and self.name in self.auto_enabler.emergency_stopped:
            feedback = feedback._replace(refusal=EMERGENCY_STOPPED)  # not an earlier stall
        sensors = to_message(
            MemberSensors(feedback, None, not self.is_away),
            msg.MemberSensors,
        )
        self._sensors.publish(msg.MemberInput(episode=self._episode, tick=tick, sensors=sensors))
        if self._joints.get_subscription_count():
            names, positions, velocities = map(list, driver.joints())
            self._joints.publish(
                JointState(header=header, name=names, position=positions, velocity=velocities)
            )

    def publish_battery(self, header: Header) -> None:
        unknown = dict.fromkeys(("temperature", "charge", "capacity", "design_capacity"), math.nan)
        voltage_v, current_a, share = self.link.battery or (math.nan,) * 3
        state = BatteryState(
            header=header, voltage=voltage_v, current=current_a, percentage=share, **unknown
        )
        state.present = self.link.battery is not None
        self._battery.publish(state)

    def diagnosis(self) -> DiagnosticStatus:
        driver = self.link.driver
        status = driver.status()
        level = DiagnosticStatus.WARN if status.state == CONNECTING else DiagnosticStatus.OK
        cause = status.fault or status.obstacle
        values = {
            f"drive {one.node} {one.name}": one.state for one in status.drives
        } | self.link.counters()
        state = "recovering" if self.is_away else status.state
        if self.is_away or status.fault:
            level = DiagnosticStatus.WARN if self.is_away else DiagnosticStatus.ERROR
        return DiagnosticStatus(
            level=level,
            name=f"chassis_driver: {self.name}",
            message=f"{state}: {cause}" if cause else state,
            hardware_id=f"vehicle {driver.profile.vehicle_number}",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
