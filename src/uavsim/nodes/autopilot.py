"""The node `autopilot`: runs ONNX policies for the simulator's agents, or for one real robot."""

import time
from typing import Any

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.autopilot.host import AutopilotHost, AutopilotInput, RunStarts
from uavsim.nodes.convert import from_message, to_message
from uavsim.nodes.diagnostics import ERROR, OK, WARN, Diagnosis, diagnose
from uavsim.nodes.executor import backlog
from uavsim.nodes.names import AUTOPILOT_INPUTS_TOPIC, AUTOPILOT_OUTPUTS_TOPIC, CONTROL_QUEUE_DEPTH
from uavsim.nodes.shell import parameter, running_node, spin_until_signal, state_dir
from uavsim.scenario.notebook import Notebook

_CURRENT_S = 5.0  # the runtime stops a run by asking no more


def answer_the_runtime(node: Node) -> None:
    notebook = Notebook(state_dir(node), "autopilot", RunStarts)
    host = AutopilotHost(notebook.read())
    answered: dict[str, tuple[float, float]] = {}  # by agent: when, and how long it took
    outputs = node.create_publisher(
        msg.AutopilotOutput, AUTOPILOT_OUTPUTS_TOPIC, CONTROL_QUEUE_DEPTH
    )

    def answer(message: Any) -> None:
        asked_s = time.monotonic()
        output = host.answer(from_message(message, AutopilotInput))
        notebook.write(host.starts)
        outputs.publish(to_message(output, msg.AutopilotOutput))
        answered[output.agent_id] = (asked_s, time.monotonic() - asked_s)

    def answer_the_newest(first: Any) -> None:
        """A slow model skips questions instead of steering by ever older pictures."""
        waiting = [first, *backlog(questions, CONTROL_QUEUE_DEPTH)]
        episode = waiting[-1].episode
        for message in {one.agent_id: one for one in waiting if one.episode == episode}.values():
            answer(message)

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
    questions = node.create_subscription(
        msg.AutopilotInput, AUTOPILOT_INPUTS_TOPIC, answer_the_newest, CONTROL_QUEUE_DEPTH
    )


def main() -> None:
    with running_node("autopilot") as node:
        if parameter(node, "agent", "", "On a real robot: the one that it drives."):
            from uavsim.nodes.robot_autopilot import run

            run(node)
            return
        answer_the_runtime(node)
        spin_until_signal(node)
