"""Checking a fleet and turning its mission into trajectories, before anything moves."""

import contextlib
import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from uavsim.control import trajectory_factory
from uavsim.control.fleet.garage.bays import BayBook
from uavsim.control.fleet.legs import ARC_RADIUS_M
from uavsim.control.fleet.mission import KINDS, ROUTED, FleetConfig, MissionStep
from uavsim.control.fleet.models import FleetLayout, VehicleLayout
from uavsim.control.fleet.params import FleetParams, SafetyParams, ValetParams
from uavsim.control.messages import RobotShape
from uavsim.control.params import ControlParams
from uavsim.control.tracking.lateral_controllers import check_lateral_controller
from uavsim.control.trajectory.checks import check_drivable
from uavsim.control.trajectory.curve import Trajectory2D
from uavsim.errors import InputError, quoted
from uavsim.geometry.boxes import Floats
from uavsim.geometry.number_checks import require_finite
from uavsim.geometry.planar import Pose2D
from uavsim.params import FARTHEST_M, did_you_mean

MOST_STEPS = 1000
MOST_MISSION_POINTS = 500_000  # in all of its trajectories
MOST_SPIN_TURNS = 10

_HEADROOM = 1.5  # of a wheel over the fleet, for curves and corrections


class PlannedStep(NamedTuple):
    step: MissionStep
    start_in_world: Pose2D
    end_in_world: Pose2D
    trajectory: Trajectory2D | None


def precedes_clamp(plan: Sequence[PlannedStep], index: int) -> bool:
    return index + 1 < len(plan) and plan[index + 1].step.kind == "clamp"


def sets_heading(steps: Iterable[MissionStep]) -> bool:
    """Whether these steps go on relative to the heading that the fleet has before them."""
    moving = (step.kind for step in steps if step.kind not in ("clamp", "release"))
    return next(moving, "goto") not in ROUTED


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


def _suited(
    params: Mapping[str, str], shapes: Sequence[RobotShape], reach_m: float
) -> dict[str, str]:
    """Where no parameter says otherwise, a slower robot lowers the limits that it cannot meet."""
    top_mps = min(shape.top_speed_mps for shape in shapes) / _HEADROOM
    steering_degps = math.degrees(min(shape.steering_rate_radps for shape in shapes)) / _HEADROOM
    limits = {
        "max_speed_mps": top_mps,
        "spin_max_rate_degps": max(math.degrees(top_mps / reach_m), 1),
        "max_gcp_rate_degps": max(steering_degps, 2),
        "planned_steering_rate_degps": max(steering_degps / 2, 1),
    }
    fields = ControlParams.model_fields
    lowered = {
        str(fields[name].alias): f"{max(limit, 0.02):.3f}"
        for name, limit in limits.items()
        if limit < 0.95 * fields[name].default
    }
    return lowered | dict(params)


@functools.lru_cache(maxsize=16)
def _quarter_arc(speed_mps: float, params: ControlParams, reach_m: float) -> Floats:
    shape: dict[str, Any] = {"speed_mps": speed_mps, "params": params, "reach_m": reach_m}
    points = trajectory_factory.arc(Pose2D(), ARC_RADIUS_M, math.pi / 2, **shape).points
    return np.array([point.pose_in_world for point in (*points[:-1:5], points[-1])])


class Planner:
    """Knows one fleet's settings. `shapes` are its members', and `bays` those of its garage."""

    def __init__(
        self, config: FleetConfig, shapes: Sequence[RobotShape] = (), bays: BayBook | None = None
    ) -> None:
        try:
            self.layout = FleetLayout(tuple(VehicleLayout(*member) for member in config.members))
        except InputError as error:
            raise InputError(f"fleet.members: {error}", "fleet.members") from None
        self.shapes = tuple(shapes) or (RobotShape(),) * len(config.members)
        farthest_m = max(Pose2D().distance_m(member.pose_in_fleet) for member in config.members)
        self.reach_m = farthest_m + max(shape.reach_m for shape in self.shapes)
        self._settings = _suited(config.params, self.shapes, self.reach_m)
        self.control, self.fleet = (
            ControlParams.parse(self._settings),
            FleetParams.parse(config.params),
        )
        self.safety, self.valet = (
            SafetyParams.parse(config.params),
            ValetParams.parse(config.params),
        )
        self._bays = bays or BayBook((), self.valet)

    def control_for(self, step: MissionStep) -> ControlParams:
        """The fleet's tracking settings, with the step's own in their place."""
        if not step.params:
            return self.control
        known = ControlParams.known_keys()
        for key in step.params.keys() - known:
            raise InputError(f"{key}: a step has no such parameter.{did_you_mean(key, known)}")
        control = ControlParams.parse({**self._settings, **step.params})
        for name in ("max_speed_mps", "spin_max_rate_degps"):
            if getattr(control, name) > (most := getattr(self.control, name)):
                key = str(ControlParams.model_fields[name].alias)
                raise InputError(f"{key}: a step cannot raise the fleet's limit of {most:g}")
        return control

    def quarter_arc(self, step: MissionStep) -> Floats:
        """The poses along the arc that a route for this step may use."""
        return _quarter_arc(abs(step.speed_mps), self.control_for(step), self.reach_m)

    def is_near(self, pose: Pose2D, planned: Pose2D) -> bool:
        turn_deg = abs(math.degrees(planned.relative(pose).yaw_rad))
        return (
            planned.distance_m(pose) <= self.fleet.start_limit_m
            and turn_deg <= self.fleet.start_limit_deg
        )

    def require_closed(self, plan: Sequence[PlannedStep]) -> None:
        start, end = plan[0].start_in_world, plan[-1].end_in_world
        if not (plan[0].step.kind in ROUTED or self.is_near(end, start)):
            problem = f"the mission ends {_apart(start, end)} from where it starts"
            raise InputError(f"fleet.repeat: {problem}", "fleet.repeat")

    def plan(self, start_in_world: Pose2D, steps: Sequence[MissionStep]) -> tuple[PlannedStep, ...]:
        require_finite("fleet.start", *start_in_world)
        check_mission_size(len(steps), 0)
        planned, points = [], 0
        for index, step in enumerate(steps):
            with blaming_step(index):
                planned.append(one := self.plan_step(start_in_world, step))
                if step.kind == "move" and sets_heading(itertools.islice(steps, index + 1, None)):
                    raise InputError("a move ends either way round, so let a goto follow it")
            points += len(one.trajectory.points) if one.trajectory else 0
            check_mission_size(len(steps), points)
            start_in_world = one.end_in_world
        return tuple(planned)

    def plan_step(self, start: Pose2D, step: MissionStep) -> PlannedStep:
        if step.kind not in KINDS:
            raise InputError(
                f"the kind should be one of {', '.join(KINDS)}, not {quoted(step.kind)}"
            )
        for name, value in step._asdict().items():
            if isinstance(value, float):
                require_finite(name, value)
        check_lateral_controller(self.control_for(step))
        if step.kind in ROUTED:
            return PlannedStep(step, start, self._destination(step), None)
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

    def _destination(self, step: MissionStep) -> Pose2D:
        if step.speed_mps < (least_mps := self.control.creep_speed_mps):
            raise InputError(f"speed_mps: should be at least {least_mps:g}, not {step.speed_mps:g}")
        if step.kind == "move" and self._bays.find(step.from_bay) is self._bays.find(step.to_bay):
            raise InputError(f"bay {step.to_bay} is both where the car is and where it should go")
        if step.to_bay:
            return self._bays.find(step.to_bay).pose_in_world
        require_finite("to_pose", *step.to_pose)
        if max(map(abs, step.to_pose[:2])) > FARTHEST_M:
            raise InputError(f"to_pose: x and y should be within ±{FARTHEST_M:.0f} m")
        return step.to_pose

    def shape(
        self, speed_mps: float, beta_rad: float, control: ControlParams | None = None
    ) -> dict[str, Any]:
        """The keywords that every maker of trajectories takes."""
        return {
            "speed_mps": speed_mps,
            "beta_rad": beta_rad,
            "params": control or self.control,
            "reach_m": self.reach_m,
        }

    def _trajectory(self, start: Pose2D, step: MissionStep) -> Trajectory2D:
        shape = self.shape(step.speed_mps, step.beta_rad, self.control_for(step))
        if step.kind == "follow":
            check_drivable(trajectory := Trajectory2D(step.points), step.beta_rad, shape["params"])
            return trajectory
        if step.kind == "figure_of_eight":
            return trajectory_factory.figure_of_eight(start, step.radius_m, **shape)
        if step.radius_m or step.turn_rad:
            if step.length_m or step.offset_m:
                raise InputError("give a length (and an offset), or a radius and a turn, not both")
            return trajectory_factory.arc(start, step.radius_m, step.turn_rad, **shape)
        if step.offset_m:
            return trajectory_factory.s_curve(start, step.length_m, step.offset_m, **shape)
        return trajectory_factory.line(start, step.length_m, **shape)
