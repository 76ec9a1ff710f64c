"""Allowing for the cars that the roadside unit sees, and that follow no reservation.

Such a car stops at its line and crosses by sight. Nobody knows which way it will turn, so each of
its ways is kept free from when it could start until it should be through.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from uavsim.behavior.driving.crossing import MERGING_M, Crossing
from uavsim.behavior.driving.passage import Passage
from uavsim.behavior.located import Detection
from uavsim.behavior.services.aim_server.timetable import RUN_OUT_M
from uavsim.behavior.services.aim_server.types import Reservation
from uavsim.behavior.vehicle_build import AT_LINE_M, HEADROOM_M
from uavsim.geometry.pose import wrap_angle

_ON_LANE_M, _ON_COURSE_RAD = 1.5, 0.6
_CRAWLING_MPS = 0.5
_STEP_S, _STEPS = 0.2, 100
_STOPPING_S = 0.8  # of creeping up to the line and looking
_HESITATION_S = 1.0  # so that the driver finds the gap long enough
_SLOWEST_APPROACH_MPS = 3.0


def allowances(
    crossing: Crossing,
    strangers: Iterable[Detection],
    applying: Collection[int],
    reservations: Sequence[Reservation],
    now_s: float,
) -> list[Reservation] | None:
    """None while something blocks the junction, or crosses it on no lane.

    The tracks in `applying` ask for a reservation. They count only once they stand at their line.
    """
    lanes, heads, inside = crossing.junction.lanes, dict[int, tuple[float, Detection]](), []
    for seen in strangers:
        if seen.position.z_m > HEADROOM_M:
            continue
        ways, half_m = list(_ways(crossing, seen)), seen.length_m / 2
        from_middle_m = math.dist(seen.position[:2], crossing.junction[:2])
        is_inside = from_middle_m < crossing.inner_radius_m + half_m - AT_LINE_M
        if is_inside and (not ways or seen.speed_mps < _CRAWLING_MPS):
            return None
        for number, along_m in ways:
            lane = lanes[number]
            if (to_line_m := lane.line_m - along_m - half_m) < 0:
                if along_m < lane.exit_m + half_m + MERGING_M:
                    inside.append((seen, number, along_m))
            elif to_line_m <= heads.get(lane.entry, (math.inf,))[0]:
                heads[lane.entry] = (to_line_m, seen)
    found = [
        _allowance(crossing, number, seen, along_m, seen.speed_mps, now_s, now_s)
        for seen, number, along_m in inside
    ]
    for entry, (to_line_m, seen) in heads.items():
        is_at_line, is_standing = to_line_m < AT_LINE_M, seen.speed_mps < _CRAWLING_MPS
        if is_at_line or not (is_standing or seen.track in applying):
            starts_s = now_s + (0.0 if is_at_line else _until_stopped_s(crossing, seen, to_line_m))
            found += (
                _first_gap(crossing, number, seen, starts_s, reservations)
                for number, lane in enumerate(lanes)
                if lane.entry == entry
            )
    return found


def _ways(crossing: Crossing, seen: Detection) -> Iterator[tuple[int, float]]:
    """The lanes that it may be on, and how far along."""
    for number in range(len(crossing.junction.lanes)):
        path = crossing.path(number, crossing.usual)
        along_m, aside_m = path.locate(seen.position.x_m, seen.position.y_m)
        off_rad = wrap_angle(seen.yaw_rad - path.yaw_rad(along_m))
        if along_m > 0 and abs(aside_m) < _ON_LANE_M and abs(off_rad) < _ON_COURSE_RAD:
            yield number, along_m


def _until_stopped_s(crossing: Crossing, seen: Detection, to_line_m: float) -> float:
    speed_mps = max(seen.speed_mps, _SLOWEST_APPROACH_MPS)
    braking_s = speed_mps / crossing.usual.easy_brake_mps2
    return min(to_line_m / speed_mps + braking_s / 2, 2 * to_line_m / speed_mps) + _STOPPING_S


def _first_gap(
    crossing: Crossing,
    lane: int,
    seen: Detection,
    earliest_s: float,
    reservations: Sequence[Reservation],
) -> Reservation:
    """From the line, once the reservations in its way have passed."""
    lanes, zones = crossing.junction.lanes, crossing.zones
    along_m = lanes[lane].line_m - seen.length_m / 2 - AT_LINE_M / 3
    timing = _allowance(crossing, lane, seen, along_m, 0.0, 0.0, 0.0).passage
    barred_s = []  # spans of time in which it cannot start
    for held in reservations:
        if lanes[held.lane].entry != lanes[lane].entry and (held.lane, lane) in zones:
            from_s, to_s = map(held.passage.time_at_s, zones[held.lane, lane])
            enters_s, leaves_s = map(timing.time_at_s, zones[lane, held.lane])
            barred_s.append((from_s - leaves_s - _HESITATION_S, to_s - enters_s))
    starts_s = earliest_s
    for from_s, to_s in sorted(barred_s):
        if from_s < starts_s < to_s:
            starts_s = to_s
    return _allowance(crossing, lane, seen, along_m, 0.0, earliest_s, starts_s + _HESITATION_S)


def _allowance(
    crossing: Crossing,
    lane: int,
    seen: Detection,
    along_m: float,
    speed_mps: float,
    earliest_s: float,
    latest_s: float,
) -> Reservation:
    """For a car that starts to speed up between two times."""
    build, own = crossing.usual, crossing.junction.lanes[lane]
    limit_mps = crossing.path(lane, build).limit_mps((own.line_m + own.exit_m) / 2)
    gains_mps = build.easy_accel_mps2 * _STEP_S * (np.arange(_STEPS) + 0.5)
    speeds_mps = np.minimum(max(speed_mps, 0.0) + gains_mps, max(limit_mps, speed_mps))
    places_m = along_m + _STEP_S * np.cumsum([0.0, *speeds_mps])
    count = max(int((places_m < own.exit_m + RUN_OUT_M).sum()) + 1, 2)
    passage = Passage(0, latest_s, _STEP_S, tuple(places_m[:count].tolist()), math.inf)
    sized = build._replace(length_m=seen.length_m)
    return Reservation(lane, sized, seen.track, passage, (), sooner_s=latest_s - earliest_s)
