"""How well a fleet did, against ground truth."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from uavsim.control.fleet.coordinator import Coordinator
from uavsim.control.fleet.formation import fit_fleet_pose, formation_errors
from uavsim.control.fleet.planning import PlannedStep
from uavsim.control.fleet.status import COMPLETED, MOVING, RUNNING
from uavsim.control.trajectory.curve import TrajectoryProjector
from uavsim.geometry.planar import Pose2D
from uavsim.parking.cycle import Cycle

_HEADING_ARM_M = 1e-3  # headings matter only for a lone robot, whose position gives none


class Truth(NamedTuple):
    fleet_in_world: Pose2D
    formation_error_m: float
    lateral_error_m: float | None  # while a trajectory is driven


@dataclass
class StepScore:
    """Of one step of a mission, or of one job."""

    squares_m2: float = 0.0
    samples: int = 0
    end_error: Pose2D | None = None
    car_error: Pose2D | None = None  # of the car that it put down


def _worst(errors: Iterable[Pose2D | None], name: str) -> dict[str, float | None]:
    poses = list(filter(None, errors))
    return {
        f"{name}_position_error_m": max(
            (math.hypot(x_m, y_m) for x_m, y_m, _ in poses), default=None
        ),
        f"{name}_heading_error_deg": max(
            (abs(math.degrees(one.yaw_rad)) for one in poses), default=None
        ),
    }


def errors_of(scores: Sequence[StepScore]) -> dict[str, float | None]:
    """The lateral error over all of them, and the worst of the others."""
    samples, squares_m2 = sum(one.samples for one in scores), sum(one.squares_m2 for one in scores)
    figures = {
        "lateral_rms_m": math.sqrt(squares_m2 / samples) if samples else None,
        **_worst((score.end_error for score in scores), "final"),
    }
    if any(score.car_error for score in scores):
        figures |= _worst((score.car_error for score in scores), "car")
    return {key: value if value is None else round(value, 6) for key, value in figures.items()}


class FleetScore:
    """Watches one fleet from its first cycle: the first round of its own mission, and its jobs.

    `cars` gives the true pose of every car.
    """

    unsaved = ("coordinator", "plan", "_cars", "_job_of", "_projector")

    def __init__(
        self,
        coordinator: Coordinator,
        plan: Sequence[PlannedStep],
        cars: Callable[[], list[Pose2D]],
        job_of: Callable[[str], int],
    ) -> None:
        self.coordinator, self.plan = coordinator, plan
        self._cars, self._job_of = cars, job_of
        self.steps = [StepScore() for _ in self.plan]
        self.jobs: dict[int, StepScore] = {}
        self._projector: tuple[object, TrajectoryProjector] | None = None
        self.is_over = False  # another mission has begun, whose steps are not this plan's
        self.ended: tuple[str, str, int] | None = (
            None  # its phase, reason and step, if a job followed
        )
        self._resting: StepScore | None = None  # at whose end the fleet stands, or will
        self._progress_m = self.formation_max_m = 0.0
        self._delivered = self._legs = 0
        self._was_followed = False
        self.truth = Truth(Pose2D(), 0.0, None)

    def watch(self, cycle: Cycle) -> None:
        coordinator, body = self.coordinator, self.coordinator.body
        seen = [cycle.true_poses[name] for name in body.names]
        pose = fit_fleet_pose(body.places, seen, _HEADING_ARM_M)
        errors = () if body.is_spacing else formation_errors(pose, body.places, seen)
        formation_m = max((math.hypot(x_m, y_m) for x_m, y_m, _ in errors), default=0.0)
        self.formation_max_m = max(self.formation_max_m, formation_m)
        self._score_rest(pose)
        score, status = self._score_in_hand(), coordinator.status
        lateral_m = self._score_motion(score, pose) if score and status.phase == MOVING else None
        self.truth = Truth(pose, formation_m, lateral_m)

    def _score_in_hand(self) -> StepScore | None:
        coordinator, index = self.coordinator, self.coordinator.status.step
        is_followed = coordinator.plan is not self.plan and self._job_of(coordinator.name)
        if self.plan and is_followed and not self._was_followed and (end := coordinator.last_end):
            self.ended, self.is_over = (end.phase, end.reason, end.step), True
        self._was_followed |= coordinator.plan is not self.plan
        if self.plan and not (self.is_over or coordinator.rounds):
            if coordinator.status.phase in RUNNING and index < len(self.steps):
                return self.steps[index]
            self.is_over = not coordinator.running
        if job := self._job_of(coordinator.name):
            return (
                self.jobs.setdefault(job, StepScore())
                if len(self.jobs) < 1000
                else self.jobs.get(job)
            )
        return None

    def _score_rest(self, pose: Pose2D) -> None:
        coordinator, score = self.coordinator, self._resting
        count, wanted = coordinator.valet.delivered
        if score and count > self._delivered and (cars := self._cars()):
            error = wanted.relative(min(cars, key=wanted.distance_m))
            score.car_error = error._replace(yaw_rad=math.remainder(error.yaw_rad, math.pi))
        has_arrived, self._delivered = coordinator.valet.legs_done > self._legs, count
        if has_arrived or coordinator.runner is None:
            self._legs, self._progress_m = coordinator.valet.legs_done, 0.0
        if score and coordinator.status.phase in (*RUNNING, COMPLETED):
            if has_arrived or coordinator.runner is None:
                score.end_error = coordinator.valet.at.relative(pose)
        elif score and self.plan and not self.is_over:
            self.steps[-1].end_error = self.plan[-1].end_in_world.relative(pose)
        self._resting = self._score_in_hand()

    def _score_motion(self, score: StepScore, pose: Pose2D) -> float | None:
        runner = self.coordinator.runner
        if not (runner and runner.planned and (trajectory := runner.planned.trajectory)):
            return None
        if not (self._projector and self._projector[0] is trajectory):
            self._projector = (trajectory, TrajectoryProjector(trajectory))
        projection = self._projector[1].project(pose, self._progress_m)
        self._progress_m = projection.arc_length_m
        score.squares_m2 += projection.lateral_error_m**2
        score.samples += 1
        return projection.lateral_error_m
