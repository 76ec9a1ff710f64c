"""The node `behavior_services`: every vehicle's and RSU's services, the radio and the attacks."""

import contextlib
import functools
import logging
import time
from typing import Any

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.behavior.exchange import BehaviorInput, BehaviorSetup
from uavsim.behavior.framework.registry import load_files
from uavsim.behavior.network import Network
from uavsim.behavior.operations import NODE
from uavsim.errors import InputError
from uavsim.nodes.answering import offer
from uavsim.nodes.behavior.views import BehaviorViews
from uavsim.nodes.convert import from_message, to_message
from uavsim.nodes.diagnostics import ERROR, OK, WARN, Diagnosis, diagnose
from uavsim.nodes.names import (
    BEHAVIOR_INPUTS_TOPIC,
    BEHAVIOR_OUTPUTS_TOPIC,
    BEHAVIOR_SETUP_TOPIC,
    NO_BEHAVIOR_EPISODE,
)
from uavsim.nodes.responder_state import offer_state
from uavsim.nodes.shell import LATCHED, running_node, spin_until_signal, words_parameter
from uavsim.plugins.registry import any_installed
from uavsim.scenario.runtime.declaration import Operation, all_operations


class _EachToRosout(logging.Handler):
    """Not throttled: two services may fail on one tick, and each failure is logged only once."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.ERROR:
            self._logger.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._logger.warning(self.format(record))
        else:
            self._logger.info(self.format(record))


class BehaviorServicesNode:
    def __init__(self, node: Node) -> None:
        self._log = node.get_logger()
        self._episode = NO_BEHAVIOR_EPISODE
        self._network: Network | None = None
        self._early: Any = None  # a question that came before its setup
        self._refusal, self._answer_s = "", 0.0
        diagnose(node, self._diagnosis)
        offer_state(node, "behavior", self._responder_of)
        self._views = BehaviorViews(node)
        self._outputs = node.create_publisher(msg.BehaviorOutput, BEHAVIOR_OUTPUTS_TOPIC, 1)
        node.create_subscription(msg.BehaviorSetup, BEHAVIOR_SETUP_TOPIC, self._on_setup, LATCHED)
        # With a queue of one, a slow node skips to the newest question.
        node.create_subscription(msg.BehaviorInput, BEHAVIOR_INPUTS_TOPIC, self._on_question, 1)
        for operation in all_operations(NODE):
            offer(node, operation, functools.partial(self._perform, operation))

    def _perform(self, operation: Operation[..., Any], *arguments: object) -> object:
        return operation(self._network, *arguments)

    def _responder_of(self, episode: int) -> Network | None:
        if episode == self._episode and self._refusal:
            raise InputError(self._refusal)
        return self._network if episode == self._episode else None

    def _on_setup(self, message: Any) -> None:
        if message.episode == self._episode:
            return
        self.close()
        self._episode, self._refusal = message.episode, ""
        if message.episode != NO_BEHAVIOR_EPISODE:
            try:
                self._network = Network(from_message(message, BehaviorSetup))
            except InputError as error:
                self._refusal = (
                    f"the scene's services cannot run with these behavior_files: {error}"
                )
                self._log.error(self._refusal)
        self._views.follow(self._network)
        early, self._early = self._early, None
        if early:
            self._on_question(early)

    def _on_question(self, message: Any) -> None:
        if not self._network or message.episode != self._episode:
            self._early = message
            return
        asked_s, question = time.monotonic(), from_message(message, BehaviorInput)
        self._views.before_tick()
        self._outputs.publish(to_message(self._network.answer(question), msg.BehaviorOutput))
        self._answer_s = time.monotonic() - asked_s
        self._views.after_tick(question)

    def _diagnosis(self) -> Diagnosis:
        if not (network := self._network):
            return Diagnosis(
                ERROR if self._refusal else OK, self._refusal or "the scene has no services"
            )
        values = {
            "nodes": len(network.nodes),
            "reservations": sum(bool(one.passage) for one in network.road.planners.values()),
            "service_failures": len(network.failures),
            "answer_ms": f"{1000 * self._answer_s:.1f}",
        }
        if network.failures:
            _, node_id, service, error = network.failures[-1]
            return Diagnosis(ERROR, f"{service} failed on {node_id}: {error}", values)
        if count := network.road.stranded_count:
            return Diagnosis(WARN, f"clearing {count} from the junction after an outage", values)
        return Diagnosis(OK, "running the scene's services", values)

    def close(self) -> None:
        if self._network:
            self._network.close()
            self._views.publish_attacks()
        self._network = None


def main() -> None:
    with running_node(NODE) as node:
        logger = logging.getLogger("uavsim.behavior")
        logger.setLevel(logging.INFO)
        logger.addHandler(_EachToRosout(node))
        logger.propagate = False
        if any_installed():  # loading them loads the whole simulator
            from uavsim.plugins.loading import load_installed

            load_installed()  # which registers their services
        load_files(
            words_parameter(node, "behavior_files", "Python files with services of your own.")
        )
        with contextlib.closing(BehaviorServicesNode(node)):
            spin_until_signal(node)
