"""When a car can be at a place on its lane, and whether it fits between those with passages."""

import math

from uavsim.behavior.driving.crossing import Crossing
from uavsim.behavior.driving.planner import Planner
from uavsim.behavior.vehicle_build import STANDING_MPS

_MERGING_S = 2.0  # more, for a car from the line to gain speed ahead of one on a passage
_STARTING_S = 0.3


def latest_s(car: Planner, at_m: float) -> float:
    """Until it gets there, if it slows only for its bend."""
    if at_m <= car.along_m:
        return 0.0
    limit_mps = min(map(car.path.limit_mps, (at_m, (at_m + car.along_m) / 2)))
    speed_mps = min(car.seen.speed_mps, limit_mps)
    return (at_m - car.along_m) / speed_mps if speed_mps > STANDING_MPS else math.inf


def soonest_s(car: Planner, at_m: float) -> float:
    """Until it gets there, if it speeds up to the limit."""
    limit_mps = max(car.seen.speed_mps, *map(car.path.limit_mps, (car.along_m, at_m)))
    return _speeding_up_s(car, at_m, limit_mps)


def _likely_s(car: Planner, at_m: float) -> float:
    """Until it gets there, if it speeds up to what its bend allows."""
    limit_mps = min(map(car.path.limit_mps, (at_m, (at_m + car.along_m) / 2)))
    return _STARTING_S + _speeding_up_s(car, at_m, limit_mps)


def _speeding_up_s(car: Planner, at_m: float, limit_mps: float) -> float:
    speed_mps, accel_mps2 = car.seen.speed_mps, car.build.easy_accel_mps2
    away_m = max(at_m - car.along_m, 0.0)
    top_mps = min(limit_mps, math.sqrt(speed_mps**2 + 2 * accel_mps2 * away_m))
    gaining_m = max(top_mps - speed_mps, 0.0) ** 2 / (2 * accel_mps2)
    return (away_m + gaining_m) / max(top_mps, 1e-9)


def _planned_s(holder: Planner, at_m: float, time_s: float) -> tuple[float, float]:
    """The least and the most time until it gets there, since it may be off its passage."""
    assert holder.passage
    due_s = holder.passage.time_at_s(at_m)
    late_s = time_s - holder.passage.time_at_s(holder.along_m) if holder.to_line_m < 0 else 0.0
    return due_s - time_s + min(late_s, 0.0), due_s - time_s + max(late_s, 0.0)


def clashes(
    crossing: Crossing, own: Planner, holder: Planner, time_s: float, spare_s: float
) -> bool:
    """Whether `own`, going by sight now, would come within `spare_s` of a car on its passage."""
    assert own.lane
    assert holder.lane
    zone = crossing.zones.get((own.seen.lane, holder.seen.lane))
    if zone is None or own.lane.entry == holder.lane.entry:
        return False
    theirs = crossing.zones[holder.seen.lane, own.seen.lane]
    if own.along_m > zone.to_m or holder.along_m > theirs.to_m:
        return False
    enters_s, _ = _planned_s(holder, theirs.from_m, time_s)
    _, leaves_s = _planned_s(holder, theirs.to_m, time_s)
    ahead_s = spare_s * (2 + _MERGING_S * (own.lane.exit == holder.lane.exit))
    return (
        leaves_s + spare_s > soonest_s(own, zone.from_m)
        and _likely_s(own, zone.to_m) + ahead_s > enters_s
    )
