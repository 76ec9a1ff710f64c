"""The node `controller`: a `Controller` class or a subsystem's responder, in the schedule."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.errors import InputError
from uavsim.nodes.convert import from_message, to_message
from uavsim.nodes.names import (
    CONTROL_OUTPUTS_TOPIC,
    CONTROL_QUEUE_DEPTH,
    control_inputs_topic,
    controller_prefix,
)
from uavsim.nodes.responder_state import PerEpisode, offer_state
from uavsim.nodes.shell import LATCHED, parameter, running_node, spin_until_signal
from uavsim.scenario.controller import ControlInput, ControllerHost, load_controllers
from uavsim.sim.config import SceneConfig


def join_schedule(node: Node, name: str, make: Callable[[int], Any]) -> None:
    """Answer the questions to `name`. `make` gives an episode's responder, or None if too early."""
    responder_of = PerEpisode(make)
    offer_state(node, controller_prefix(name), responder_of)
    publisher = node.create_publisher(
        msg.ControlOutputs, CONTROL_OUTPUTS_TOPIC, CONTROL_QUEUE_DEPTH
    )

    def answer(message: Any) -> None:
        if message.inputs and (responder := responder_of(message.inputs[0].episode)):
            outputs = responder.answer([from_message(one, ControlInput) for one in message.inputs])
            publisher.publish(
                msg.ControlOutputs(outputs=[to_message(one, msg.ControlOutput) for one in outputs])
            )

    # A slow controller skips to the newest question instead of steering by an ever older one.
    node.create_subscription(msg.ControlInputs, control_inputs_topic(name), answer, 1)


def _join_as_subsystem(node: Node, name: str) -> None:
    from uavsim.scenario.runtime.subsystem import subsystem_named  # it loads the simulator

    subsystem, scene = subsystem_named(name), msg.Scene()

    def follow(message: Any) -> None:
        nonlocal scene
        scene = message

    def make(episode: int) -> Any:
        if episode != scene.status.episode:
            return None  # the question came before its scene, and will be repeated
        return subsystem.make_responder(from_message(scene.config, SceneConfig).sections.get(name))

    node.create_subscription(msg.Scene, "scene", follow, LATCHED)
    join_schedule(node, name, make)


def main() -> None:
    with running_node("controller") as node:
        wanted = parameter(node, "controller", "", "NAME=FILE.py:CLASS or NAME=MODULE:CLASS.")
        subsystem = parameter(node, "subsystem", "", "Instead, a subsystem in UAVSIM_SUBSYSTEMS.")
        if wanted and subsystem:
            raise InputError("give either `controller` or `subsystem`, not both")
        if subsystem:
            _join_as_subsystem(node, subsystem)
        else:
            ((name, factory),) = load_controllers([wanted]).items()
            join_schedule(node, name, lambda _episode: ControllerHost(name, factory))
        spin_until_signal(node)
