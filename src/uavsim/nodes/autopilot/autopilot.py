"""The node `autopilot`: runs ONNX policies for the simulator's agents, or for one real robot."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.autopilot.host import AutopilotHost, AutopilotInput, RunStarts
from uavsim.files.checkpoint import Checkpoint
from uavsim.nodes.convert import from_message, to_message
from uavsim.nodes.diagnostics import ERROR, OK, WARN, Diagnosis, diagnose
from uavsim.nodes.names import AUTOPILOT_INPUTS_TOPIC, AUTOPILOT_OUTPUTS_TOPIC, CONTROL_QUEUE_DEPTH
from uavsim.nodes.shell import STEADY_CLOCK, parameter, running_node, spin_until_signal, state_dir

_CURRENT_S = 5.0  # the runtime stops a run by asking no more


class _NewestQuestions:
    """A slow model skips questions instead of steering by ever older pictures.

    rclpy hands over one message a round, so a round without one shows that no more are queued.
    """

    def __init__(self, node: Node, answer: Callable[[Any], None]) -> None:
        self._answer = answer
        self._waiting: dict[str, Any] = {}
        self._has_just_heard = False
        self._each_round = node.create_timer(0, self._on_round, clock=STEADY_CLOCK, autostart=False)
        node.create_subscription(
            msg.AutopilotInput, AUTOPILOT_INPUTS_TOPIC, self._hear, CONTROL_QUEUE_DEPTH
        )

    def _hear(self, question: Any) -> None:
        current = (one for one in self._waiting.values() if one.episode == question.episode)
        self._waiting = {one.agent_id: one for one in (*current, question)}
        self._has_just_heard = True
        self._each_round.reset()

    def _on_round(self) -> None:
        if self._has_just_heard:
            self._has_just_heard = False
            return
        self._each_round.cancel()
        waiting, self._waiting = self._waiting, {}
        for question in waiting.values():
            self._answer(question)


def answer_the_runtime(node: Node) -> None:
    checkpoint = Checkpoint(state_dir(node), "autopilot", RunStarts)
    host = AutopilotHost(checkpoint.read())
    answered: dict[str, tuple[float, float]] = {}  # by agent: when, and how long it took
    outputs = node.create_publisher(
        msg.AutopilotOutput, AUTOPILOT_OUTPUTS_TOPIC, CONTROL_QUEUE_DEPTH
    )

    def answer(message: Any) -> None:
        asked_s = time.monotonic()
        output = host.answer(from_message(message, AutopilotInput))
        checkpoint.write(host.starts)
        outputs.publish(to_message(output, msg.AutopilotOutput))
        answered[output.agent_id] = (asked_s, time.monotonic() - asked_s)

    def diagnosis() -> Diagnosis:
        level, parts, values = OK, [], {}
        for _, name, _, _, status in host.last_outputs:
            asked_s, took_s = answered[name]
            if time.monotonic() - asked_s > _CURRENT_S:
                continue
            if status.last_error:
                level = max(level, WARN if status.is_running else ERROR)
            parts.append(f"{name}: {status.last_error or status.stop_reason or 'driving'}")
            values[f"{name} model"] = status.model_id
            values[f"{name} elapsed_s"] = f"{status.elapsed_s:.1f}"
            values[f"{name} decision_ms"] = f"{1000 * took_s:.1f}"
        return Diagnosis(level, "; ".join(parts) or "it drives nobody", values)

    diagnose(node, diagnosis)
    _NewestQuestions(node, answer)


def main() -> None:
    with running_node("autopilot") as node:
        if parameter(node, "agent", "", "On a real robot: the one that it drives."):
            from uavsim.nodes.autopilot.on_robot import run

            run(node)
            return
        answer_the_runtime(node)
        spin_until_signal(node)
