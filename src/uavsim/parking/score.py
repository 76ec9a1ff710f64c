"""How well a fleet did, against ground truth."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from uavsim.control.fleet.coordinator import COMPLETED, MOVING, RUNNING, Coordinator
from uavsim.control.fleet.formation import fit_fleet_pose, formation_errors
from uavsim.control.trajectory.curve import TrajectoryProjector
from uavsim.geometry.planar import Pose2D
from uavsim.parking.cycle import Cycle

_HEADING_ARM_M = 1e-3  # headings matter only for a lone robot, whose position gives none


class Truth(NamedTuple):
    fleet_in_world: Pose2D
    formation_error_m: float
    lateral_error_m: float | None  # while a trajectory is driven


@dataclass
class _StepScore:
    squares_m2: float = 0.0
    samples: int = 0
    end_error: Pose2D | None = None


def _rms_m(scores: list[_StepScore]) -> float | None:
    samples = sum(score.samples for score in scores)
    return math.sqrt(sum(score.squares_m2 for score in scores) / samples) if samples else None


def _errors(scores: list[_StepScore]) -> dict[str, float | None]:
    ends = [score.end_error for score in scores if score.end_error]
    figures = {
        "lateral_rms_m": _rms_m(scores),
        "final_position_error_m": max((math.hypot(x_m, y_m) for x_m, y_m, _ in ends), default=None),
        "final_heading_error_deg": max(
            (abs(math.degrees(end.yaw_rad)) for end in ends), default=None
        ),
    }
    return {key: value if value is None else round(value, 6) for key, value in figures.items()}


class FleetScore:
    """Watches the scenario's own mission from its first cycle; its steps, in the first round."""

    unsaved = ("_coordinator", "plan", "_members", "_projectors")

    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator, self.plan = coordinator, coordinator.plan
        self._members = coordinator.planner.layout.members
        self._steps = [_StepScore() for _ in self.plan]
        self._projectors: dict[int, TrajectoryProjector] = {}
        self.is_over = False  # another mission has begun, whose steps are not this plan's
        self._moved_step, self._progress_m = -1, 0.0
        self._formation_max_m = 0.0
        self.truth = Truth(Pose2D(), 0.0, None)

    def watch(self, cycle: Cycle) -> None:
        if self.is_over:
            return
        own = [member.pose_in_fleet for member in self._members]
        seen = [cycle.true_poses[member.vehicle_id] for member in self._members]
        pose = fit_fleet_pose(own, seen, _HEADING_ARM_M)
        formation_m = max(math.hypot(x_m, y_m) for x_m, y_m, _ in formation_errors(pose, own, seen))
        self._formation_max_m = max(self._formation_max_m, formation_m)
        is_scored = self.plan and not self._coordinator.rounds
        self.truth = Truth(pose, formation_m, self._score_step(cycle, pose) if is_scored else None)

    def _score_step(self, cycle: Cycle, pose: Pose2D) -> float | None:
        index, phase = cycle.status.step, cycle.status.phase
        if index and self._moved_step < index:
            # Until the next motion begins, the fleet stands at the end of the last step.
            self._steps[index - 1].end_error = self.plan[index - 1].end_in_world.relative(pose)
        if phase not in (*RUNNING, COMPLETED):
            self._steps[-1].end_error = self.plan[-1].end_in_world.relative(pose)
        if phase != MOVING:
            return None
        if self._moved_step < index:
            self._moved_step, self._progress_m = index, 0.0
        if not (trajectory := self.plan[index].trajectory):
            return None
        if index not in self._projectors:
            self._projectors = {index: TrajectoryProjector(trajectory)}
        projection = self._projectors[index].project(pose, self._progress_m)
        self._progress_m = projection.arc_length_m
        self._steps[index].squares_m2 += projection.lateral_error_m**2
        self._steps[index].samples += 1
        return projection.lateral_error_m

    def metrics(self) -> dict[str, Any]:
        status, rounds = self._coordinator.status, self._coordinator.rounds
        pairs = zip(self.plan, self._steps, strict=True)
        return {
            "completed": status.phase == COMPLETED or (rounds > 0 and status.phase in RUNNING),
            **({"rounds": rounds} if self._coordinator.repeats else {}),
            "mission": f"{status.phase}: {status.reason}" if status.reason else status.phase,
            **_errors(self._steps),
            "formation_error_max_m": round(self._formation_max_m, 6),
            "steps": [{"kind": planned.step.kind, **_errors([score])} for planned, score in pairs],
        }
