"""The parts that a mission's step is carried out in. Each begins and ends at rest."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uavsim.control.fleet.mission import MissionStep
from uavsim.control.params import ControlParams
from uavsim.control.planning.moves import Waypoint, arc_poses, poses_between
from uavsim.control.planning.router import Trip
from uavsim.errors import InputError
from uavsim.geometry.boxes import Floats, placed
from uavsim.geometry.planar import Pose2D, Twist2D
from uavsim.geometry.pose import wrap_angle

ARC_RADIUS_M = 3.0
RESERVED_STRIDE_M = 0.4

_RUN_IN_M, _RUN_IN_MPS = 1.0, 0.4

# Less than these, the next motion corrects on its way.
_LEAST_SLIDE_M, _LEAST_SPIN_RAD = 0.015, math.radians(0.3)


class ValetError(InputError):
    """A step cannot be done, through no fault of the fleet."""


class Leg(NamedTuple):
    """An ordinary step. Without one, it is the mission's own as it was planned."""

    step: MissionStep | None = None
    start_in_world: Pose2D = Pose2D()
    is_routed: bool = False  # the planner chose it, and may choose another
    is_optional: bool = False  # a route can start without it


class Spacing(NamedTuple):
    """Each member drives so far along the fleet, to stand at an axle."""

    shifts_m: tuple[float, ...]
    wheelbase_m: float


class Survey(NamedTuple):
    """Before a `move`: make sure that all of it can be done."""

    step: MissionStep


class Doubt(NamedTuple):
    """A trip that takes a full search to prove possible."""

    trip: Trip
    problem: str  # if it is not


class Goto(NamedTuple):
    """Plan a route. Without a goal, out of the bay that the fleet is in."""

    goal: Pose2D | None
    bay: str = ""
    either_way: bool = True
    fetches: bool = False  # the route ends before the bay, where the fleet looks for its car


class Approach(NamedTuple):
    """Look for the car from outside, line up with it, and drive under it."""

    goal: Pose2D  # the fleet's pose under a car that stands where it should
    bay: str = ""
    is_written: bool = False  # it stands for the mission's own `drive`
    tries: int = 0


class Grip(NamedTuple):
    """Look at the car from beneath, move to its axles, and clamp it."""

    goal: Pose2D
    bay: str = ""
    tries: int = 0
    is_closed: bool = False  # what is left is to confirm the grip


Action = Leg | Spacing | Survey | Doubt | Goto | Approach | Grip


def legs_between(start: Pose2D, end: Pose2D, speed_mps: float) -> list[Leg]:
    """A spin and then a straight drive or crab, each only if it is needed."""
    legs = []
    if abs(turn_rad := wrap_angle(end.yaw_rad - start.yaw_rad)) > _LEAST_SPIN_RAD:
        legs.append(Leg(MissionStep("spin", turn_rad=turn_rad), start))
    start = start._replace(yaw_rad=end.yaw_rad)
    ahead_m, left_m, _ = start.relative(end)
    if (length_m := math.hypot(ahead_m, left_m)) > _LEAST_SLIDE_M:
        # Within a quarter turn of the nose, so that the wheels steer as little as they can.
        sense = math.copysign(1.0, ahead_m)
        beta_rad = round(math.atan2(sense * left_m, sense * ahead_m), 9) + 0.0
        step = MissionStep("drive", length_m, speed_mps=sense * speed_mps, beta_rad=beta_rad)
        legs.append(Leg(step, start))
    return legs


def legs_along(route: Sequence[Waypoint], speed_mps: float) -> list[Leg]:
    """A planned route as ordinary steps."""
    legs = []
    for (start, _), (end, arc) in itertools.pairwise(route):
        if arc:
            turn_rad, signed_mps = arc.turn * math.pi / 2, arc.direction * speed_mps
            step = MissionStep(
                "drive", radius_m=ARC_RADIUS_M, turn_rad=turn_rad, speed_mps=signed_mps
            )
            legs.append(Leg(step, start))
        else:
            legs += legs_between(start, end, speed_mps)
    return [leg._replace(is_routed=True) for leg in legs]


def with_run_in(legs: list[Leg], control: ControlParams) -> list[Leg]:
    """With a short, brisk drive first, for estimators that have yet to learn Detour's latency.

    A slow ramp to full speed confounds the latency with the wheels' radius, and bends the fleet.
    """
    for index, leg in enumerate(legs):
        if (step := leg.step) and step.length_m > 1.5 * _RUN_IN_M:
            speed_mps = math.copysign(min(abs(step.speed_mps), _RUN_IN_MPS), step.speed_mps)
            brisk = {"tracking.acceleration_mps2": str(control.max_acceleration_mps2)}
            first = step._replace(length_m=_RUN_IN_M, speed_mps=speed_mps, params=brisk)
            way = Twist2D(math.copysign(_RUN_IN_M, speed_mps)).rotated(step.beta_rad)
            rest = step._replace(length_m=step.length_m - _RUN_IN_M)
            onward = leg._replace(step=rest, start_in_world=leg.start_in_world.advanced(way, 1.0))
            return [*legs[:index], leg._replace(step=first), onward, *legs[index + 1 :]]
    return legs


def boxes_along(route: Sequence[Waypoint], outline: Sequence[float], quarter_arc: Floats) -> Floats:
    """The space that a route takes, in order."""
    radius_m, poses = math.hypot(*outline[3:]), [np.array([route[0].pose])]
    for (start, _), (end, arc) in itertools.pairwise(route):
        if arc:
            poses.append(arc_poses(quarter_arc, arc, start)[:0:-3][::-1])
        else:
            poses.append(poses_between(start, end, RESERVED_STRIDE_M, radius_m)[1:])
    return placed(outline, np.vstack(poses))
