"""`sim_runtime`'s end of the topics of the fleets' members."""

from collections.abc import Sequence
from typing import Any

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.control.messages import ChassisCommand
from uavsim.nodes.convert import from_message, to_message
from uavsim.nodes.parking.member_topics import COMMAND, ESTIMATE, SENSORS, MemberTopics
from uavsim.nodes.simulator.channel import Channel, Hop, OnAnswer
from uavsim.parking.cycle import FLEET, FleetInput, member_output
from uavsim.parking.participant import FleetParticipant
from uavsim.scenario.runtime.participant import Question
from uavsim.scenario.runtime.scene import Scene


class FleetChannel(Channel):
    serves = FleetParticipant

    def __init__(self, node: Node, on_answer: OnAnswer) -> None:
        super().__init__(node, on_answer)
        self._members = MemberTopics(node, COMMAND, SENSORS, self._on_command)
        self._names: dict[str, str] = {}
        self._fleets: list[FleetParticipant] = []
        self._setups: list[Any] = []

    def follow(self, scene: Scene, participants: Sequence[FleetParticipant]) -> None:
        asked = (
            name for one in participants if not one.has_drives for name in one.config.agent_ids
        )
        self._names = {agent_id: scene.ros_names[agent_id] for agent_id in asked}
        self._members.follow(self._names)
        if list(participants) != self._fleets:
            self._fleets = list(participants)
            self._setups = [to_message(one.setup, msg.FleetSetup) for one in participants]

    def describe(self, message: Any) -> None:
        message.fleet_setup = self._setups

    def send(self, question: Question) -> None:
        asked: FleetInput = question.content
        for agent_id, sensors in asked.sensors.items():
            packed = to_message(sensors, msg.MemberSensors)
            message = msg.MemberInput(episode=asked.episode, tick=asked.tick, sensors=packed)
            self._members.publish(agent_id, message)

    def hops(self, name: str) -> list[Hop]:
        """Any one member's topics show which nodes serve the fleet."""
        if not (member := next(iter(self._names.values()), "")):
            return []  # a fleet with drives is outside the schedule
        sensors, estimate, command = (f"{member}/{end}" for end, _ in (SENSORS, ESTIMATE, COMMAND))
        return [
            Hop("node state_estimator", sensors, estimate, "state_estimator", ESTIMATE[1]),
            Hop("node fleet_controller", estimate, command, "fleet_controller"),
        ]

    def _on_command(self, agent_id: str, message: Any) -> None:
        command = from_message(message.command, ChassisCommand)
        output = member_output(message.episode, message.tick, agent_id, command)
        self.on_answer(FLEET, message.episode, [output])
