"""Where on a road network a car starts or ends, given a place in the map's own coordinates."""

import math
from typing import NamedTuple

import numpy as np

from uavsim.geometry.pose import Vector
from uavsim.sim.world.road_network import RoadLane, RoadNetwork

CAR = "passenger"
FARTHEST_M = 25.0  # from a place to its lane

_AS_NEAR_M = 0.5
_NEXT_LANE_M = 4.0
_ALONG = 0.5  # the cosine of 60 degrees. Between this and its negative, a car stands crosswise


class Place(NamedTuple):
    """On a lane of a road, since SUMO starts and ends no trip inside a junction."""

    lane: RoadLane
    along_m: float  # its shape

    def position_m(self, ahead_m: float = 0.0) -> float:
        """As SUMO counts it, and short of the line at the lane's end."""
        share = (self.along_m + ahead_m) / max(float(self.lane.reached_m[-1]), 1e-3)
        return max(min(share * self.lane.length_m, self.lane.length_m - 0.3), 0.0)


class NearPlace(NamedTuple):
    place: Place
    away_m: float
    course_rad: float


class Places:
    """A place inside a junction stands for the nearer end of the way across that it lies on."""

    def __init__(self, network: RoadNetwork) -> None:
        self._offset_m = network.offset_m
        roads = [lane for lane in network.roads if lane.allows(CAR)]
        self._ways = [(lane, lane) for lane in roads]
        shapes_m = [lane.shape_m for lane in roads]
        for start in roads:
            for link in network.leaving.get(start.id, ()):
                end, inside = network.lanes[link.to_lane], network.inside(link)
                if inside and not end.function and end.allows(CAR):
                    self._ways.append((start, end))
                    shapes_m.append(np.vstack([lane.shape_m for lane in inside]))
        self._shapes_m = shapes_m
        self._lows_m = np.array([one.min(0) for one in shapes_m]).reshape(-1, 2) - FARTHEST_M
        self._highs_m = np.array([one.max(0) for one in shapes_m]).reshape(-1, 2) + FARTHEST_M

    def around(self, place_m: Vector) -> list[NearPlace]:
        """The nearest point of each lane within reach, the nearest first."""
        point_m = np.add(place_m[:2], self._offset_m)
        may_reach = ((self._lows_m <= point_m) & (point_m <= self._highs_m)).all(1)
        found = (self._foot(number, complex(*point_m)) for number in np.flatnonzero(may_reach))
        return sorted((one for one in found if one.away_m <= FARTHEST_M), key=lambda one: one[1])

    def _foot(self, number: np.intp, point: complex) -> NearPlace:
        corners = self._shapes_m[number] @ (1, 1j)
        steps = np.diff(corners)
        lengths_m = abs(steps)
        shares = ((point - corners[:-1]) * steps.conj()).real / (lengths_m**2 + 1e-12)
        shares = np.clip(shares, 0.0, 1.0)
        away_m = abs(corners[:-1] + shares * steps - point) + 1e-3 * (lengths_m < 1e-3)
        best = away_m.argmin()
        along_m = float(lengths_m[:best].sum() + shares[best] * lengths_m[best])
        start, end = self._ways[number]
        if start is not end:
            is_early = along_m < lengths_m.sum() / 2
            start, along_m = (start, float(start.reached_m[-1])) if is_early else (end, 0.0)
        return NearPlace(Place(start, along_m), float(away_m[best]), float(np.angle(steps[best])))


def start_among(near: list[NearPlace], yaw_rad: float | None) -> Place | None:
    """The lane that it stands on, or the next if only that runs its way. None if it faces back."""

    def alignment(one: NearPlace) -> float:
        return 1.0 if yaw_rad is None else math.cos(one.course_rad - yaw_rad)

    beside = [one for one in near if one.away_m <= near[0].away_m + _NEXT_LANE_M]
    if along := [one for one in beside if alignment(one) >= _ALONG]:
        return max(equally_near(along), key=alignment).place
    return near[0].place if alignment(near[0]) > -_ALONG else None


def equally_near(near: list[NearPlace]) -> list[NearPlace]:
    """The nearest, and any other that the place lies on, as where lanes cross."""
    return [
        one
        for one in near
        if one.away_m <= max(near[0].away_m + _AS_NEAR_M, one.place.lane.width_m / 2)
    ]
