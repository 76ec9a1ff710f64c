"""The serial ports of a scene's emulated MCUs, and those robots' Detour readings."""

from typing import Any

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.control.messages import DetourReading
from uavsim.nodes.convert import settings_message, to_message
from uavsim.nodes.names import DETOUR_TOPIC, PLANNED_FAULTS_TOPIC
from uavsim.nodes.shell import LATCHED
from uavsim.scenario.runtime.scene import Scene
from uavsim.transport.emulator_port import PtyPort


class EmulatedPorts:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._planned_faults = node.create_publisher(msg.Settings, PLANNED_FAULTS_TOPIC, LATCHED)
        self._open: dict[int, tuple[PtyPort, Any]] = {}
        self._sent: dict[int, DetourReading | None] = {}

    def follow(self, scene: Scene, names: list[str]) -> None:
        lines = [chassis.line for chassis in scene.chassis.values()]
        if lines == [port for port, _ in self._open.values()]:
            self._open, self._sent = dict(zip(scene.chassis, self._open.values(), strict=True)), {}
            return  # a spawn must not pull a moving robot's cable
        # The new ports open first, so that none takes the name of one that a driver still holds.
        old, self._open, self._sent = self._open, {}, {}
        planned_faults = {}
        for index, chassis in scene.chassis.items():
            chassis.line = port = PtyPort()
            planned_faults[port.name] = chassis.planned_fault
            topic = f"{names[index]}/{DETOUR_TOPIC}"
            self._open[index] = (port, self._node.create_publisher(msg.DetourReading, topic, 1))
            self._node.get_logger().info(f"the MCU of {names[index]} is on {port.name}")
        for port, publisher in old.values():
            port.close()
            self._node.destroy_publisher(publisher)
        self._planned_faults.publish(settings_message(planned_faults))

    def names(self, count: int) -> list[str]:
        return [self._open[index][0].name if index in self._open else "" for index in range(count)]

    def publish(self, scene: Scene) -> None:
        for index, (_, publisher) in self._open.items():
            sensors = scene.simulation.member_sensors(index)
            if sensors and sensors.detour and sensors.detour != self._sent.get(index):
                self._sent[index] = sensors.detour
                publisher.publish(to_message(sensors.detour, msg.DetourReading))
