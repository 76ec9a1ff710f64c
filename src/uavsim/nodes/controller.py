"""The node `controller`: any `Controller` class, taking its turn in the runtime's schedule."""

from typing import Any

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.nodes.convert import from_message, to_message
from uavsim.nodes.names import CONTROL_OUTPUTS_TOPIC, CONTROL_QUEUE_DEPTH, control_inputs_topic
from uavsim.nodes.shell import parameter, running_node, spin_until_signal
from uavsim.scenario.controller import ControlInput, ControllerHost, load_controllers


def join_schedule(node: Node, host: ControllerHost) -> None:
    """Answer the runtime's questions to `host` whenever `node` spins."""
    publisher = node.create_publisher(
        msg.ControlOutputs, CONTROL_OUTPUTS_TOPIC, CONTROL_QUEUE_DEPTH
    )

    def answer(message: Any) -> None:
        outputs = host.answer([from_message(one, ControlInput) for one in message.inputs])
        publisher.publish(
            msg.ControlOutputs(outputs=[to_message(one, msg.ControlOutput) for one in outputs])
        )

    # A slow controller skips to the newest question instead of steering by an ever older one.
    node.create_subscription(msg.ControlInputs, control_inputs_topic(host.name), answer, 1)


def main() -> None:
    with running_node("controller") as node:
        wanted = parameter(node, "controller", "", "NAME=FILE.py:CLASS or NAME=MODULE:CLASS.")
        for name, factory in load_controllers([wanted]).items():
            join_schedule(node, ControllerHost(name, factory))
        spin_until_signal(node)
