"""The node `autopilot`: runs ONNX policies for the simulator's agents, or for one real robot."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.autopilot.host import AutopilotHost, AutopilotInput, Progress
from uavsim.autopilot.status import PilotStatus
from uavsim.files.checkpoint import Checkpoint, SavedState
from uavsim.nodes.convert import from_message, to_message
from uavsim.nodes.diagnostics import ERROR, OK, WARN, Diagnosis, diagnose
from uavsim.nodes.names import AUTOPILOT_INPUTS_TOPIC, AUTOPILOT_OUTPUTS_TOPIC, CONTROL_QUEUE_DEPTH
from uavsim.nodes.responder_state import PerEpisode, offer_state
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


class _Version1Runs(NamedTuple):
    """What the node kept in `autopilot.json`, before it kept its whole state."""

    episode: int
    runs: dict[str, tuple[int, int]]  # by agent: the last run, and its first tick


def answer_the_runtime(node: Node) -> None:
    folder = state_dir(node)
    checkpoint = Checkpoint(folder, "autopilot-state", SavedState)
    earlier, version_1 = checkpoint.read(), Checkpoint(folder, "autopilot", _Version1Runs).read()
    answered: dict[str, tuple[PilotStatus, float, float]] = {}  # with when, and how long it took

    def make_host(episode: int) -> AutopilotHost:
        host = AutopilotHost()
        if earlier and earlier.episode == episode:
            host.rejoin(earlier.state)
        elif version_1 and version_1.episode == episode:
            running = PilotStatus(is_running=True)
            host.runs = {name: Progress(*start, running) for name, start in version_1.runs.items()}
        return host

    host_of = PerEpisode(make_host)
    offer_state(node, "autopilot", host_of)
    outputs = node.create_publisher(
        msg.AutopilotOutput, AUTOPILOT_OUTPUTS_TOPIC, CONTROL_QUEUE_DEPTH
    )
    kept: dict[str, tuple[int, int, bool]] = {}

    def answer(message: Any) -> None:
        asked_s, host = time.monotonic(), host_of(message.episode)
        if any(episode != message.episode for episode, _, _ in kept.values()):
            kept.clear()
            answered.clear()
        output = host.answer(from_message(message, AutopilotInput))
        episode, name, run, _, status, _ = output
        # From any state of a run, its time can be counted on.
        if folder and kept.get(name) != (milestone := (episode, run, status.is_running)):
            kept[name] = milestone
            checkpoint.write(SavedState(episode, host.save()))
        is_news = name not in answered or answered[name][0] != status
        if status.last_error and not status.is_running and is_news:
            node.get_logger().error(f"{name}: {status.last_error}")
        outputs.publish(to_message(output, msg.AutopilotOutput))
        answered[name] = (status, asked_s, time.monotonic() - asked_s)

    def diagnosis() -> Diagnosis:
        level, parts, values = OK, [], {}
        for name, (status, asked_s, took_s) in answered.items():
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
