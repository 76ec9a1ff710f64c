"""`sim_runtime`'s end of the behavior services' topics."""

import time
from collections.abc import Sequence
from typing import Any

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.behavior.exchange import BehaviorOutput
from uavsim.behavior.participant import BEHAVIOR, BehaviorParticipant
from uavsim.nodes.convert import from_message, to_message
from uavsim.nodes.names import (
    BEHAVIOR_INPUTS_TOPIC,
    BEHAVIOR_OUTPUTS_TOPIC,
    BEHAVIOR_SETUP_TOPIC,
    NO_BEHAVIOR_EPISODE,
)
from uavsim.nodes.outlet import Outlet
from uavsim.nodes.shell import LATCHED
from uavsim.nodes.simulator.channel import Channel, Hop, OnAnswer
from uavsim.scenario.runtime.participant import Question
from uavsim.scenario.runtime.scene import Scene

_COMPLAIN_S = 5.0


class BehaviorChannel(Channel):
    serves = BehaviorParticipant

    def __init__(self, node: Node, on_answer: OnAnswer) -> None:
        super().__init__(node, on_answer)
        self._setup = Outlet(node, msg.BehaviorSetup, BEHAVIOR_SETUP_TOPIC, LATCHED)
        self._inputs = Outlet(node, msg.BehaviorInput, BEHAVIOR_INPUTS_TOPIC)
        self._heard_s = time.monotonic()
        node.create_subscription(msg.BehaviorOutput, BEHAVIOR_OUTPUTS_TOPIC, self._on_output, 1)

    def follow(self, scene: Scene, participants: Sequence[BehaviorParticipant]) -> None:
        self._heard_s = time.monotonic()
        self._setup.publish(
            to_message(participants[0].setup, msg.BehaviorSetup)
            if participants
            else msg.BehaviorSetup(episode=NO_BEHAVIOR_EPISODE)
        )

    def send(self, question: Question) -> None:
        self._inputs.publish(to_message(question.content, msg.BehaviorInput))
        if self._inputs.is_heard:
            self._heard_s = time.monotonic()
        elif time.monotonic() - self._heard_s > _COMPLAIN_S:
            complaint = "the scene's vehicles need the node behavior_services, which is not running"
            self.node.get_logger().warning(complaint, throttle_duration_sec=30.0)

    def hops(self, name: str) -> list[Hop]:
        topics = BEHAVIOR_INPUTS_TOPIC, BEHAVIOR_OUTPUTS_TOPIC
        return [Hop("node behavior_services", *topics, "behavior")]

    def _on_output(self, message: Any) -> None:
        self.on_answer(BEHAVIOR, message.episode, from_message(message, BehaviorOutput))
