"""`sim_runtime`'s end of the autopilot's topics."""

from typing import Any

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.autopilot.host import AutopilotOutput
from uavsim.autopilot.participant import AUTOPILOT, AutopilotParticipant
from uavsim.nodes.convert import from_message, to_message
from uavsim.nodes.names import AUTOPILOT_INPUTS_TOPIC, AUTOPILOT_OUTPUTS_TOPIC, CONTROL_QUEUE_DEPTH
from uavsim.nodes.outlet import Outlet
from uavsim.nodes.simulator.channel import Channel, Hop, OnAnswer
from uavsim.scenario.runtime.participant import Question


class AutopilotChannel(Channel):
    serves = AutopilotParticipant

    def __init__(self, node: Node, on_answer: OnAnswer) -> None:
        super().__init__(node, on_answer)
        self._inputs = Outlet(node, msg.AutopilotInput, AUTOPILOT_INPUTS_TOPIC, CONTROL_QUEUE_DEPTH)
        node.create_subscription(
            msg.AutopilotOutput, AUTOPILOT_OUTPUTS_TOPIC, self._on_output, CONTROL_QUEUE_DEPTH
        )

    def send(self, question: Question) -> None:
        self._inputs.publish(to_message(question.content, msg.AutopilotInput))

    def hops(self, name: str) -> list[Hop]:
        return [Hop("node autopilot", AUTOPILOT_INPUTS_TOPIC, AUTOPILOT_OUTPUTS_TOPIC, AUTOPILOT)]

    def _on_output(self, message: Any) -> None:
        self.on_answer(AUTOPILOT, message.episode, from_message(message, AutopilotOutput))
