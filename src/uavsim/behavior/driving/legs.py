"""An agent's route as legs: a lane across each junction, and the route's own line between them."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from uavsim.behavior.driving.crossing import Crossing
from uavsim.behavior.driving.path import Path
from uavsim.behavior.exchange import Leg, Resident
from uavsim.behavior.vehicle_build import Build
from uavsim.errors import InputError
from uavsim.sim.records import Array
from uavsim.sim.world.junctions import NO_CONTROL

_ON_LANE_M = 1.5
_SAME_WAY_COS = 0.85
_SAMPLE_M = 1.0
_SHORTEST_M = 4.0  # a gap between two lanes that is shorter is no leg of its own
_NOWHERE = -1


class _Samples(NamedTuple):
    points_m: Array
    courses: Array  # unit vectors
    is_waypoint: Array


class _Transit(NamedTuple):
    """The route is on the lane from sample `first` to sample `last`."""

    first: int
    last: int
    junction: int
    lane: int


def path_of(resident: Resident, number: int, crossings: Sequence[Crossing]) -> Path:
    """The line that it drives along on one of its legs."""
    leg = resident.legs[number]
    if leg.lane >= 0:
        return crossings[leg.junction].path(leg.lane, resident.build)
    loops = resident.loops and len(resident.legs) == 1
    return Path.of_route(leg.east_m, leg.north_m, resident.build, loops)


def resident_on(
    node_id: str, build: Build, points_m: Array, loops: bool, crossings: Sequence[Crossing]
) -> Resident:
    """A vehicle on the route `points_m`. Refuses one that cuts across a controlled junction."""
    legs = [_free_leg(points_m)]
    if crossings and len(points_m) > 1:
        samples = _sampled(np.vstack([points_m, points_m[:1]]) if loops else points_m)
        transits = sorted(
            transit
            for number, crossing in enumerate(crossings)
            for transit in _transits(samples, number, crossing, build)
        )
        legs = list(_legs(samples, transits)) if transits else legs
    resident = Resident(node_id, build, tuple(legs), loops)
    paths = [path_of(resident, number, crossings) for number in range(len(legs))]
    for path in paths:
        if not path.lane and any(_cuts_across(path, crossing) for crossing in crossings):
            cure = (
                "lead it in on a lane before the stop line, and out on one that this lane leads to"
            )
            raise InputError(f"{node_id}: its route crosses a junction; {cure}.", node_id)
    return resident._replace(legs=tuple(_with_ends(legs, paths, loops)))


def _free_leg(points_m: Array) -> Leg:
    east_m, north_m = points_m.T.tolist()
    return Leg(tuple(east_m), tuple(north_m))


def _sampled(points_m: Array) -> _Samples:
    parts = []
    for start_m, end_m in itertools.pairwise(points_m):
        if length_m := math.dist(start_m, end_m):
            shares = np.arange(count := math.ceil(length_m / _SAMPLE_M)) / count
            course = np.tile((end_m - start_m) / length_m, (count, 1))
            parts.append((start_m + shares[:, None] * (end_m - start_m), course, shares == 0))
    parts.append((points_m[-1:], np.zeros((1, 2)), np.ones(1, np.bool_)))
    return _Samples(*map(np.concatenate, zip(*parts, strict=True)))


def _are_on(samples: _Samples, path: Path, from_m: float, to_m: float) -> Array:
    """Which samples lie on a stretch of a lane. Between waypoints they have to run along it."""
    stretch = np.flatnonzero((path.along_m >= from_m) & (path.along_m <= to_m))
    found = np.zeros(len(samples.points_m), np.bool_)
    if not len(stretch):
        return found
    own_m, yaws_rad = path.points_m[stretch], np.array(path.yaws_rad)[stretch]
    low_m, high_m = own_m.min(0) - _ON_LANE_M, own_m.max(0) + _ON_LANE_M
    for index in np.flatnonzero(((samples.points_m > low_m) & (samples.points_m < high_m)).all(1)):
        gaps_m = np.hypot(*(own_m - samples.points_m[index]).T)
        yaw_rad = yaws_rad[gaps_m.argmin()]
        runs_along = samples.courses[index] @ (math.cos(yaw_rad), math.sin(yaw_rad)) > _SAME_WAY_COS
        found[index] = gaps_m.min() < _ON_LANE_M and (runs_along or samples.is_waypoint[index])
    return found


def _transits(
    samples: _Samples, junction: int, crossing: Crossing, build: Build
) -> Iterator[_Transit]:
    lanes = crossing.junction.lanes
    entries, exits = np.full((2, len(samples.points_m)), _NOWHERE)
    for arm, number in {lane.entry: number for number, lane in enumerate(lanes)}.items():
        waits_m = lanes[number].line_m - build.length_m / 2
        entries[_are_on(samples, crossing.path(number, build), 0.0, waits_m)] = arm
    for arm, number in {lane.exit: number for number, lane in enumerate(lanes)}.items():
        path = crossing.path(number, build)
        exits[_are_on(samples, path, lanes[number].exit_m, math.inf)] = arm
    by_arms = {(lane.entry, lane.exit): number for number, lane in enumerate(lanes)}
    first, entry, at = 0, _NOWHERE, 0
    for (on_entry, on_exit), run in itertools.groupby(zip(entries, exits, strict=True)):
        count = len(list(run))
        if (entry, on_exit) in by_arms:
            yield _Transit(first, at + count - 1, junction, by_arms[entry, on_exit])
            entry = _NOWHERE
        elif on_entry != _NOWHERE:
            first, entry = at, on_entry
        at += count


def _legs(samples: _Samples, transits: Sequence[_Transit]) -> Iterator[Leg]:
    """A lane's leg holds only the two points at which the route joins and leaves it."""
    points_m, at = samples.points_m, 0
    nexts = [*(one.first for one in transits[1:]), len(points_m) - 1]
    for (first, last, junction, lane), next_first in zip(transits, nexts, strict=True):
        if (first - at) * _SAMPLE_M > _SHORTEST_M:
            yield _free_leg(points_m[at : first + 1])
        at = next_first if (next_first - last) * _SAMPLE_M <= _SHORTEST_M else last
        yield _free_leg(points_m[[first, at]])._replace(junction=junction, lane=lane)
    if at < len(points_m) - 1:
        yield _free_leg(points_m[at:])


def _with_ends(legs: Sequence[Leg], paths: Sequence[Path], loops: bool) -> Iterator[Leg]:
    """A vehicle can always stop at the next leg's line, or else at that leg's end."""
    ends_m, rooms_m = [], []
    for leg, path in zip(legs, paths, strict=True):
        ends_m.append(
            path.locate(leg.east_m[-1], leg.north_m[-1])[0] if path.lane else path.length_m
        )
        from_m = path.locate(leg.east_m[0], leg.north_m[0])[0] if path.lane else 0.0
        rooms_m.append((path.lane.line_m if path.lane else path.length_m) - from_m)
    for number, (leg, end_m) in enumerate(zip(legs, ends_m, strict=True)):
        if number + 1 == len(legs) and not loops:
            yield leg._replace(stop_m=end_m)
        elif len(legs) == 1 and not paths[0].lane:
            yield leg
        else:
            yield leg._replace(until_m=end_m, stop_m=end_m + rooms_m[(number + 1) % len(legs)])


def _cuts_across(path: Path, crossing: Crossing) -> bool:
    junction = crossing.junction
    is_inside = ((path.points_m - junction[:2]) ** 2).sum(1) < crossing.inner_radius_m**2
    return junction.control != NO_CONTROL and bool(is_inside.any())
