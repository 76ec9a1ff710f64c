"""Checking a fleet and turning its mission into trajectories, before anything moves."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from uavsim.control import trajectory_factory
from uavsim.control.fleet.formation import MEMBER_REACH_M
from uavsim.control.fleet.mission import KINDS, FleetConfig, MissionStep
from uavsim.control.fleet.models import FleetLayout, VehicleLayout
from uavsim.control.fleet.params import FleetParams
from uavsim.control.params import ControlParams
from uavsim.control.trajectory.curve import Trajectory2D
from uavsim.errors import InputError, quoted
from uavsim.geometry.number_checks import require_finite
from uavsim.geometry.planar import Pose2D

MOST_STEPS = 1000
MOST_MISSION_POINTS = 500_000  # in all of its trajectories
MOST_SPIN_TURNS = 10


class PlannedStep(NamedTuple):
    step: MissionStep
    start_in_world: Pose2D
    end_in_world: Pose2D
    trajectory: Trajectory2D | None


def named_trajectories(plan: Sequence[PlannedStep]) -> dict[str, object]:
    """For saved state, which refers to them, since they are planned again."""
    return {f"trajectory {n}": one.trajectory for n, one in enumerate(plan) if one.trajectory}


@contextlib.contextmanager
def blaming_step(index: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"mission[{index}]: {error}", f"mission[{index}]") from None


def check_mission_size(steps: int, points: int) -> None:
    if steps > MOST_STEPS:
        raise InputError(f"mission: has {steps} steps; the limit is {MOST_STEPS}", "mission")
    if points > MOST_MISSION_POINTS:
        raise InputError(f"mission: is over the limit of {MOST_MISSION_POINTS} points", "mission")


def _apart(one: Pose2D, other: Pose2D) -> str:
    turn_deg = abs(math.degrees(one.relative(other).yaw_rad))
    return f"{one.distance_m(other):.2f} m and {turn_deg:.0f}°"


class Planner:
    def __init__(self, config: FleetConfig) -> None:
        try:
            self.layout = FleetLayout(tuple(VehicleLayout(*member) for member in config.members))
        except InputError as error:
            raise InputError(f"fleet.members: {error}", "fleet.members") from None
        self.control, self.fleet = (
            ControlParams.parse(config.params),
            FleetParams.parse(config.params),
        )
        farthest_m = max(Pose2D().distance_m(member.pose_in_fleet) for member in config.members)
        self.reach_m = farthest_m + MEMBER_REACH_M

    def is_near(self, pose: Pose2D, planned: Pose2D) -> bool:
        turn_deg = abs(math.degrees(planned.relative(pose).yaw_rad))
        return (
            planned.distance_m(pose) <= self.fleet.start_limit_m
            and turn_deg <= self.fleet.start_limit_deg
        )

    def require_closed(self, plan: Sequence[PlannedStep]) -> None:
        start, end = plan[0].start_in_world, plan[-1].end_in_world
        if not self.is_near(end, start):
            problem = f"the mission ends {_apart(start, end)} from where it starts"
            raise InputError(f"fleet.repeat: {problem}", "fleet.repeat")

    def plan(self, start_in_world: Pose2D, steps: Sequence[MissionStep]) -> tuple[PlannedStep, ...]:
        require_finite("fleet.start", *start_in_world)
        check_mission_size(len(steps), 0)
        planned, points = [], 0
        for index, step in enumerate(steps):
            with blaming_step(index):
                planned.append(one := self._plan_step(start_in_world, step))
            points += len(one.trajectory.points) if one.trajectory else 0
            check_mission_size(len(steps), points)
            start_in_world = one.end_in_world
        return tuple(planned)

    def _plan_step(self, start: Pose2D, step: MissionStep) -> PlannedStep:
        if step.kind not in KINDS:
            raise InputError(
                f"the kind should be one of {', '.join(KINDS)}, not {quoted(step.kind)}"
            )
        for name, value in step._asdict().items():
            if isinstance(value, float):
                require_finite(name, value)
        if step.kind in ("clamp", "release"):
            return PlannedStep(step, start, start, None)
        if step.kind == "spin":
            if not 0 < abs(step.turn_rad) <= MOST_SPIN_TURNS * math.tau:
                raise InputError(f"a spin should turn, and by at most {MOST_SPIN_TURNS} turns")
            return PlannedStep(step, start, start.compose(Pose2D(yaw_rad=step.turn_rad)), None)
        trajectory = self._trajectory(start, step)
        first, last = trajectory.points[0].pose_in_world, trajectory.points[-1].pose_in_world
        if not self.is_near(start, first):
            raise InputError(f"the path starts {_apart(start, first)} from where the fleet will be")
        return PlannedStep(step, first, last, trajectory)

    def shape(self, speed_mps: float, beta_rad: float) -> dict[str, Any]:
        """The keywords that every maker of trajectories takes."""
        return {
            "speed_mps": speed_mps,
            "beta_rad": beta_rad,
            "params": self.control,
            "reach_m": self.reach_m,
        }

    def _trajectory(self, start: Pose2D, step: MissionStep) -> Trajectory2D:
        shape = self.shape(step.speed_mps, step.beta_rad)
        if step.kind == "follow":
            return Trajectory2D(step.points)
        if step.kind == "figure_of_eight":
            return trajectory_factory.figure_of_eight(start, step.radius_m, **shape)
        if step.radius_m or step.turn_rad:
            if step.length_m or step.offset_m:
                raise InputError("give a length (and an offset), or a radius and a turn, not both")
            return trajectory_factory.arc(start, step.radius_m, step.turn_rad, **shape)
        if step.offset_m:
            return trajectory_factory.s_curve(start, step.length_m, step.offset_m, **shape)
        return trajectory_factory.line(start, step.length_m, **shape)
