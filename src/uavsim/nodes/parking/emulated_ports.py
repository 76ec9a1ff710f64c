"""The serial ports of a scene's emulated MCUs, and those robots' Detour readings."""

from collections.abc import Sequence
from typing import Any

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.control.messages import DetourReading
from uavsim.nodes.convert import settings_message, to_message
from uavsim.nodes.names import DETOUR_TOPIC, PLANNED_FAULTS_TOPIC
from uavsim.nodes.shell import LATCHED
from uavsim.nodes.simulator.channel import Channel, OnAnswer
from uavsim.parking.participant import ChassisParticipant
from uavsim.scenario.runtime.scene import Scene
from uavsim.transport.emulator_port import PtyPort


class EmulatedPorts(Channel):
    serves = ChassisParticipant

    def __init__(self, node: Node, on_answer: OnAnswer) -> None:
        super().__init__(node, on_answer)
        self._planned_faults = node.create_publisher(msg.Settings, PLANNED_FAULTS_TOPIC, LATCHED)
        self._open: dict[int, tuple[PtyPort, Any]] = {}
        self._sent: dict[int, DetourReading | None] = {}

    def follow(self, scene: Scene, participants: Sequence[ChassisParticipant]) -> None:
        wired = participants[0].chassis if participants else {}
        lines = [chassis.line for chassis in wired.values()]
        if lines == [port for port, _ in self._open.values()]:
            self._open, self._sent = dict(zip(wired, self._open.values(), strict=True)), {}
            return  # a spawn must not pull a moving robot's cable
        # The new ports open first, so that none takes the name of one that a driver still holds.
        old, self._open, self._sent = self._open, {}, {}
        planned_faults = {}
        for index, chassis in wired.items():
            chassis.line = port = PtyPort()
            planned_faults[port.name] = chassis.planned_fault
            name = scene.ros_names[scene.agents[index].agent_id]
            topic = f"{name}/{DETOUR_TOPIC}"
            self._open[index] = (port, self.node.create_publisher(msg.DetourReading, topic, 1))
            self.node.get_logger().info(f"the MCU of {name} is on {port.name}")
        for port, publisher in old.values():
            port.close()
            self.node.destroy_publisher(publisher)
        self._planned_faults.publish(settings_message(planned_faults))

    def describe(self, message: Any) -> None:
        ports = {index: port.name for index, (port, _) in self._open.items()}
        message.mcu_ports = [ports.get(index, "") for index in range(len(message.agent_names))]

    def publish(self, scene: Scene) -> None:
        for index, (_, publisher) in self._open.items():
            sensors = scene.simulation.member_sensors(index)
            if sensors and sensors.detour and sensors.detour != self._sent.get(index):
                self._sent[index] = sensors.detour
                publisher.publish(to_message(sensors.detour, msg.DetourReading))
