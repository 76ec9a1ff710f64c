"""The actions that start a mission or a job, report on it and cancel it."""

import functools
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from uavsim_msgs import action, msg

from uavsim.control.fleet.status import COMPLETED
from uavsim.errors import InputError
from uavsim.nodes.answering import log_unforeseen
from uavsim.nodes.convert import error_to_message, to_message
from uavsim.nodes.parking import goals
from uavsim.nodes.shell import STEADY_CLOCK
from uavsim.parking.mission_keeper import MissionKeeper

CONTROLLER_ENDED = "its controller ended"

_FEEDBACK_PERIOD_S = 0.1
_MOST_FEEDBACKS = 20  # in a period, so that a long queue delays no control cycle
_FAREWELL_S = 0.2  # for a stop and a result to go out


class _Action(NamedTuple):
    ros_type: Any
    status_type: type
    begin: Callable[[Any, MissionKeeper], goals.Work]
    refused: Callable[[Any, str], goals.Status]


_ACTIONS = {
    "fleet/run_mission": _Action(
        action.RunMission, msg.FleetStatus, goals.run_mission, goals.refused_mission
    ),
    "fleet/follow_path": _Action(
        action.FollowPath, msg.FleetStatus, goals.follow_path, goals.refused_mission
    ),
    "fleet/move_car": _Action(action.MoveCar, msg.JobStatus, goals.move_car, goals.refused_job),
}


class _Goal(NamedTuple):
    kind: _Action
    handle: Any
    work: goals.Work
    ended: Future  # with the last status


class MissionActions:
    """The action servers. A bad goal is accepted and aborted, so that it gets a reason.

    However a goal ends, its mission or job does not outlive it.
    """

    def __init__(self, node: Node, on_change: Callable[[], None]) -> None:
        self._node, self._on_change = node, on_change
        self._keeper: MissionKeeper | None = None
        self._open: list[_Goal] = []  # the one whose feedback is oldest comes first
        for name, kind in _ACTIONS.items():
            ActionServer(
                node,
                kind.ros_type,
                name,
                functools.partial(self._execute, kind),
                cancel_callback=self._on_cancel,
                callback_group=ReentrantCallbackGroup(),
            )
        node.create_timer(_FEEDBACK_PERIOD_S, self._report, clock=STEADY_CLOCK)

    def follow(self, keeper: MissionKeeper | None) -> None:
        self._fail_all("the scene was reset")
        self._keeper = keeper

    def settle(self) -> None:
        """End the goals whose work is over. Call it whenever a mission or a job may have ended."""
        for goal in [one for one in self._open if not one.work.is_open]:
            self._end(goal)

    def close(self) -> None:
        """Tell the goals' clients, which would otherwise wait for ever, that the node is ending."""
        self._keeper = None
        if self._open:
            self._fail_all(CONTROLLER_ENDED)
            self._on_change()
            deadline_s = time.monotonic() + _FAREWELL_S
            while (left_s := deadline_s - time.monotonic()) > 0:
                self._node.executor.spin_once(left_s)

    def _begin(self, kind: _Action, handle: Any) -> _Goal:
        if self._keeper is None:
            raise InputError("the scene has no fleet")
        if handle.is_cancel_requested:
            raise InputError("it was cancelled before it began")
        goal = _Goal(kind, handle, kind.begin(handle.request, self._keeper), Future())
        self._open.append(goal)
        try:
            self._on_change()
        except Exception as error:
            self._end(goal, self._reason(error))
        return goal

    async def _execute(self, kind: _Action, handle: Any) -> Any:
        try:
            status = await self._begin(kind, handle).ended
        except Exception as error:
            status = kind.refused(handle.request, self._reason(error))
        if handle.is_cancel_requested:
            handle.canceled()
        elif status.phase == COMPLETED:
            handle.succeed()
        else:
            handle.abort()
        return kind.ros_type.Result(status=to_message(status, kind.status_type))

    def _on_cancel(self, handle: Any) -> CancelResponse:
        if goal := next((one for one in self._open if one.handle is handle), None):
            self._end(goal)
            self._on_change()
        return CancelResponse.ACCEPT

    def _report(self) -> None:
        due = self._open[:_MOST_FEEDBACKS]
        self._open = self._open[_MOST_FEEDBACKS:] + due
        for goal in due:
            try:
                status = to_message(goal.work.status, goal.kind.status_type)
                goal.handle.publish_feedback(goal.kind.ros_type.Feedback(status=status))
            except Exception as error:
                self._end(goal, self._reason(error))
                self._on_change()

    def _reason(self, error: Exception) -> str:
        log_unforeseen(self._node, error)
        return str(error_to_message(error).message)

    def _fail_all(self, reason: str) -> None:
        for goal in list(self._open):
            self._end(goal, reason)

    def _end(self, goal: _Goal, failure: str = "") -> None:
        if not goal.ended.done():
            goal.work.cancel(failure)
            goal.ended.set_result(goal.work.status)
            self._open = [one for one in self._open if one is not goal]
