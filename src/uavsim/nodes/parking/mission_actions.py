"""The actions that start a mission, report on it and cancel it."""

import functools
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from uavsim_msgs import action, msg

from uavsim.control import trajectory_factory
from uavsim.control.fleet.coordinator import Coordinator
from uavsim.control.fleet.mission import MissionStep
from uavsim.control.fleet.status import COMPLETED, FAILED, FleetStatus
from uavsim.errors import InputError, quoted
from uavsim.geometry.planar import Pose2D
from uavsim.nodes.answering import log_unforeseen
from uavsim.nodes.convert import error_to_message, from_message, to_message
from uavsim.nodes.shell import STEADY_CLOCK

_FEEDBACK_PERIOD_S = 0.1
_FAREWELL_S = 0.2  # for a stop and a result to go out

Reader = Callable[[Any, Coordinator], Sequence[MissionStep]]


def _mission_steps(goal: Any, _coordinator: Coordinator) -> list[MissionStep]:
    return [from_message(step, MissionStep) for step in goal.steps]


def _path_steps(goal: Any, coordinator: Coordinator) -> list[MissionStep]:
    if (frame := goal.path.header.frame_id) not in ("", "map"):
        raise InputError(f"path: should be in the frame map, not {quoted(frame)}")
    poses = []
    for stamped in goal.path.poses:
        at, turn = stamped.pose.position, stamped.pose.orientation
        sin, cos = (
            2 * (turn.w * turn.z + turn.x * turn.y),
            turn.w**2 + turn.x**2 - turn.y**2 - turn.z**2,
        )
        poses.append(Pose2D(at.x, at.y, math.atan2(sin, cos)))
    trajectory = trajectory_factory.from_poses(
        poses, **coordinator.planner.shape(goal.speed_mps, goal.beta_rad)
    )
    return [MissionStep("follow", beta_rad=goal.beta_rad, points=tuple(trajectory.points))]


class MissionActions:
    """The action servers. A bad goal is accepted and aborted, so that it gets a reason."""

    def __init__(self, node: Node, on_change: Callable[[], None]) -> None:
        self._node, self._on_change = node, on_change
        self._coordinator: Coordinator | None = None
        self._active: tuple[Any, Any, Future] | None = None
        for action_type, name, read in (
            (action.RunMission, "fleet/run_mission", _mission_steps),
            (action.FollowPath, "fleet/follow_path", _path_steps),
        ):
            ActionServer(
                node,
                action_type,
                name,
                functools.partial(self._execute, action_type, read),
                cancel_callback=self._on_cancel,
                callback_group=ReentrantCallbackGroup(),
            )
        node.create_timer(_FEEDBACK_PERIOD_S, self._report, clock=STEADY_CLOCK)

    def follow(self, coordinator: Coordinator | None) -> None:
        self._end(FleetStatus(FAILED, "the scene was reset"))
        self._coordinator = coordinator

    def close(self) -> None:
        """Tell a goal's client, which would otherwise wait for ever, that the node is ending."""
        if self._active:
            self._end(FleetStatus(FAILED, "its controller ended"))
            deadline_s = time.monotonic() + _FAREWELL_S
            while (left_s := deadline_s - time.monotonic()) > 0:
                self._node.executor.spin_once(left_s)

    async def _run(self, action_type: Any, read: Reader, handle: Any) -> FleetStatus:
        self._report()
        if (coordinator := self._coordinator) is None:
            raise InputError("the scene has no fleet")
        if handle.is_cancel_requested:
            raise InputError("it was cancelled before it began")
        coordinator.start(read(handle.request, coordinator))
        plan = coordinator.plan
        status: FleetStatus = FleetStatus(FAILED, "its goal ended")
        try:
            self._on_change()
            self._active = (handle, action_type, ended := Future())
            status = await ended
        finally:
            # However the goal ends, its mission does not outlive it.
            if coordinator.running and coordinator.plan is plan:
                coordinator.end(FAILED, status.reason)
                self._on_change()
        return status

    async def _execute(self, action_type: Any, read: Reader, handle: Any) -> Any:
        try:
            status = await self._run(action_type, read, handle)
        except Exception as error:
            log_unforeseen(self._node, error)
            status = FleetStatus(FAILED, error_to_message(error).message)
        if handle.is_cancel_requested:
            handle.canceled()
        elif status.phase == COMPLETED:
            handle.succeed()
        else:
            handle.abort()
        return action_type.Result(status=to_message(status, msg.FleetStatus))

    def _on_cancel(self, handle: Any) -> CancelResponse:
        if self._active and self._active[0] is handle and self._coordinator:
            self._coordinator.cancel()
            self._on_change()
        return CancelResponse.ACCEPT

    def _report(self) -> None:
        if not (self._active and self._coordinator):
            return
        (handle, action_type, _), status = self._active, self._coordinator.status
        if not self._coordinator.running:
            self._end(status)
            return
        try:
            feedback = action_type.Feedback(status=to_message(status, msg.FleetStatus))
            handle.publish_feedback(feedback)
        except Exception as error:
            log_unforeseen(self._node, error)
            self._end(FleetStatus(FAILED, error_to_message(error).message))

    def _end(self, status: FleetStatus) -> None:
        if self._active:
            self._active[2].set_result(status)
            self._active = None
