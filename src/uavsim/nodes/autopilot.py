"""The node `autopilot`: runs ONNX policies for the simulator's agents, or for one real robot."""

from typing import Any

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.autopilot.host import AutopilotHost, AutopilotInput
from uavsim.nodes.convert import from_message, to_message
from uavsim.nodes.names import AUTOPILOT_INPUTS_TOPIC, AUTOPILOT_OUTPUTS_TOPIC, CONTROL_QUEUE_DEPTH
from uavsim.nodes.shell import parameter, running_node, spin_until_signal


def _answer_the_runtime(node: Node) -> None:
    host = AutopilotHost()
    outputs = node.create_publisher(
        msg.AutopilotOutput, AUTOPILOT_OUTPUTS_TOPIC, CONTROL_QUEUE_DEPTH
    )

    def answer(message: Any) -> None:
        output = host.answer(from_message(message, AutopilotInput))
        outputs.publish(to_message(output, msg.AutopilotOutput))

    node.create_subscription(
        msg.AutopilotInput, AUTOPILOT_INPUTS_TOPIC, answer, CONTROL_QUEUE_DEPTH
    )


def main() -> None:
    with running_node("autopilot") as node:
        if parameter(node, "agent", "", "On a real robot: the one that it drives."):
            from uavsim.nodes.robot_autopilot import run

            run(node)
            return
        _answer_the_runtime(node)
        spin_until_signal(node)
