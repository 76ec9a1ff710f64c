"""What the goals of the fleets' actions set going: a mission or a job."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

from uavsim.control import trajectory_factory
from uavsim.control.fleet.coordinator import Coordinator
from uavsim.control.fleet.mission import Job, MissionStep
from uavsim.control.fleet.status import FAILED, FleetStatus
from uavsim.errors import InputError, quoted
from uavsim.geometry.planar import Pose2D
from uavsim.nodes.convert import from_message
from uavsim.parking.dispatcher import Dispatcher
from uavsim.parking.jobs import JobStatus
from uavsim.parking.mission_keeper import MissionKeeper

Status = FleetStatus | JobStatus


class Work(Protocol):
    """It begins when it is made. A goal that is refused raises, and changes nothing."""

    @property
    def status(self) -> Status: ...

    @property
    def is_open(self) -> bool: ...

    def cancel(self, failure: str) -> None:
        """Stop it if it is open. With a `failure` it fails instead."""


class _Mission:
    def __init__(self, coordinator: Coordinator, steps: Sequence[MissionStep]) -> None:
        coordinator.start(steps)
        self._coordinator, self._end_before = coordinator, coordinator.last_end

    @property
    def status(self) -> FleetStatus:
        end = None if self.is_open else self._coordinator.last_end
        return end or self._coordinator.status

    @property
    def is_open(self) -> bool:
        """By its end, since the fleet may take a job at once."""
        return self._coordinator.last_end is self._end_before

    def cancel(self, failure: str) -> None:
        if self.is_open:
            self._coordinator.cancel(failure)


class _Job:
    def __init__(self, jobs: Dispatcher, job: Job) -> None:
        self._jobs, self._id = jobs, jobs.submit(job).id

    @property
    def status(self) -> JobStatus:
        return self._jobs.status_of(self._id)

    @property
    def is_open(self) -> bool:
        return self.status.is_open

    def cancel(self, failure: str) -> None:
        if self.is_open:
            self._jobs.cancel(self._id, failure)


def run_mission(goal: Any, keeper: MissionKeeper) -> Work:
    steps = [from_message(step, MissionStep) for step in goal.steps]
    return _Mission(keeper.find(goal.fleet), steps)


def follow_path(goal: Any, keeper: MissionKeeper) -> Work:
    if len(keeper.coordinators) > 1:
        raise InputError("a path names no fleet, and there are several. Use fleet/run_mission")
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
    shape = keeper.coordinator.planner.shape(goal.speed_mps, goal.beta_rad)
    points = tuple(trajectory_factory.from_poses(poses, **shape).points)
    return _Mission(
        keeper.coordinator, [MissionStep("follow", beta_rad=goal.beta_rad, points=points)]
    )


def move_car(goal: Any, keeper: MissionKeeper) -> Work:
    return _Job(keeper.jobs, Job(goal.from_bay, goal.to_bay))


def refused_mission(_goal: Any, reason: str) -> Status:
    return FleetStatus(FAILED, reason)


def refused_job(goal: Any, reason: str) -> Status:
    return JobStatus(0, goal.from_bay, goal.to_bay, FAILED, reason)
