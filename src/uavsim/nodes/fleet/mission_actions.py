"""The actions that start a mission, report on it and cancel it."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from uavsim_msgs import action, msg

from uavsim.control import trajectory_factory
from uavsim.control.coordinator import COMPLETED, FAILED, Coordinator, FleetStatus
from uavsim.control.mission import MissionStep
from uavsim.errors import InputError, quoted
from uavsim.geometry.planar import Pose2D
from uavsim.nodes.convert import from_message, to_message
from uavsim.nodes.shell import STEADY_CLOCK

_FEEDBACK_PERIOD_S = 0.1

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
    """A bad goal is accepted and then aborted, since a rejection could carry no reason."""

    def __init__(self, node: Node, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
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

    async def _execute(self, action_type: Any, read: Reader, handle: Any) -> Any:
        self._report()
        try:
            if self._coordinator is None:
                raise InputError("the scene has no fleet")
            if handle.is_cancel_requested:
                raise InputError("it was cancelled before it began")
            self._coordinator.start(read(handle.request, self._coordinator))
        except InputError as error:
            status = FleetStatus(FAILED, str(error))
        else:
            self._on_change()
            self._active = (handle, action_type, ended := Future())
            status = await ended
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
        if self._coordinator.running:
            handle.publish_feedback(
                action_type.Feedback(status=to_message(status, msg.FleetStatus))
            )
        else:
            self._end(status)

    def _end(self, status: FleetStatus) -> None:
        if self._active:
            self._active[2].set_result(status)
            self._active = None
