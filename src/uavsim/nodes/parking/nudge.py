"""A real fleet's first motion: one short step, for as long as a key is held."""

import argparse
import contextlib
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.action import ActionClient
from rclpy.node import Node
from std_srvs.srv import Trigger
from uavsim_msgs import action, msg

from uavsim.commissioning.jog import END_KEYS, Keys
from uavsim.commissioning.terminal import Terminal
from uavsim.control.fleet.status import COMPLETED, FAILED
from uavsim.errors import UnavailableError
from uavsim.nodes.shell import ignore_signals, running_node
from uavsim.scenario.ros_names import ros_names

_HOLD_S, _TURN_S = 0.3, 0.01
_SETTLING_S = 3.0  # for the estimators to start
_FOUND_WITHIN_S, _ANSWERS_WITHIN_S = 15.0, 3.0
_REPEAT_S = 0.5
_KEY_HELP = "Hold + to drive. Letting go stops and disables the drives."


class _Fleet:
    def __init__(self, node: Node, namespace: str, agent_ids: Sequence[str]) -> None:
        self._node, self._robots = node, [f"/{namespace}/{name}" for name in ros_names(agent_ids)]
        self._missions = ActionClient(node, action.RunMission, f"/{namespace}/fleet/run_mission")
        self._wait(self._missions.server_is_ready, f"/{namespace}'s coordinator", _FOUND_WITHIN_S)
        self._enables, self._stops = map(self._clients, ("chassis/enable", "chassis/stop"))
        self._result: Any = None  # a future
        self._goal: Any = None
        self._status: Any = None  # the goal's last feedback
        self._is_enabled = False

    def _clients(self, service: str) -> list[Any]:
        clients = [self._node.create_client(Trigger, f"{one}/{service}") for one in self._robots]
        for client in clients:
            self._wait(client.service_is_ready, client.srv_name, _FOUND_WITHIN_S)
        return clients

    def recover(self) -> None:
        """It enables nothing."""
        for client in (*self._clients("chassis/clear_fault"), *self._clients("reinitialise")):
            reply = self._ask_until_answered(client)
            if not reply.success:
                raise UnavailableError(f"{client.srv_name}: {reply.message}")
        time.sleep(_SETTLING_S)

    def _ask_until_answered(self, client: Any) -> Any:
        """For a call that may be repeated. DDS loses one that is sent before both ends match."""
        calls: list[Any] = []
        start_s = time.monotonic()

        def is_answered() -> bool:
            if time.monotonic() - start_s >= len(calls) * _REPEAT_S:
                calls.append(client.call_async(Trigger.Request()))
            return any(call.done() for call in calls)

        self._wait(is_answered, client.srv_name, _ANSWERS_WITHIN_S)
        return next(call.result() for call in calls if call.done())

    def _wait(self, is_met: Callable[[], object], what: str, within_s: float) -> None:
        end_s = time.monotonic() + within_s
        while not is_met():
            if time.monotonic() > end_s:
                raise UnavailableError(f"{what} does not answer")
            self._node.executor.spin_once(_TURN_S)

    def _answer(self, future: Any, what: str) -> Any:
        self._wait(future.done, what, _ANSWERS_WITHIN_S)
        return future.result()

    def drive(self, goal: Any, is_held: Callable[[], bool]) -> None:
        sent = self._missions.send_goal_async(goal, self._hear)
        self._goal = self._answer(sent, "the coordinator")
        self._result, enabling = self._goal.get_result_async(), list[Any]()
        while is_held() and not self._result.done():
            # Only for our own goal: enabling would also start one that was waiting.
            if self._status and not self._is_enabled:
                self._is_enabled = True
                enabling = [(one, one.call_async(Trigger.Request())) for one in self._enables]
            for client, call in enabling:
                if call.done() and not call.result().success:
                    raise UnavailableError(f"{client.srv_name}: {call.result().message}")
            self._node.executor.spin_once(_TURN_S)
        if self._status and self._status.reason and not self._result.done():
            print(f"The fleet's last word: {self._status.reason}.")

    def outcome(self) -> Any:
        """After `stop`: the step's last status, if there was one."""
        return self._result and self._answer(self._result, "the coordinator").result.status

    def _hear(self, feedback: Any) -> None:
        self._status = feedback.feedback.status

    def stop(self) -> None:
        calls = {"the coordinator": self._goal.cancel_goal_async()} if self._goal else {}
        for client in self._stops if self._is_enabled else ():
            calls[client.srv_name] = client.call_async(Trigger.Request())
        for what, call in calls.items():
            self._answer(call, f"Use the robot's emergency stop: {what}")
        print("The drives are disabled." if self._is_enabled else "No drive was enabled.")


def _await_hold(keys: Keys) -> Callable[[], bool]:
    """Returns once + is pressed, with a function that says whether it still is."""
    while not (typed := keys()).endswith("+") or END_KEYS.intersection(typed):
        if END_KEYS.intersection(typed):
            return lambda: False
        time.sleep(_TURN_S)
    until_s = time.monotonic() + _HOLD_S

    def is_held() -> bool:
        nonlocal until_s
        if typed := keys():
            until_s = 0.0 if typed.strip("+") else time.monotonic() + _HOLD_S
        return time.monotonic() < until_s

    return is_held


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--agents", required=True)
    parser.add_argument("--length", type=float, required=True)
    parser.add_argument("--speed", type=float, default=0.1)
    parser.add_argument("--fleet", default="")
    parser.add_argument("--namespace", default="robot")
    parser.add_argument("--recover", action="store_true")
    given, terminal = parser.parse_args(), Terminal()
    step = msg.MissionStep(kind="drive", length_m=given.length, speed_mps=given.speed)
    way = "backwards" if given.speed < 0 else "ahead"
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"  # and ROS_STATIC_PEERS
    with running_node("nudge") as node, contextlib.suppress(KeyboardInterrupt):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.default_int_handler)
        fleet = _Fleet(node, given.namespace, given.agents.split(","))
        if given.recover:
            fleet.recover()
        task = f"{given.agents}: {given.length:g} m {way} at {abs(given.speed):g} m/s."
        try:
            with terminal.keys(task, _KEY_HELP) as keys:
                if (is_held := _await_hold(keys))():
                    goal = action.RunMission.Goal(steps=[step], fleet=given.fleet)
                    fleet.drive(goal, is_held)
        finally:
            ignore_signals()
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            fleet.stop()
        if (status := fleet.outcome()) and status.phase == FAILED:
            raise UnavailableError(
                f"the step failed: {status.reason}. If it had a fault, tick --recover"
            )
        if status and status.phase == COMPLETED:
            print("The step is complete.")
            return
    print("The step was left unfinished.")
    sys.exit(130)
