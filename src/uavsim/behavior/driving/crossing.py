"""A junction's lanes as paths, and the stretches on which two of them conflict."""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from uavsim.behavior.driving.path import Path
from uavsim.behavior.vehicle_build import USUAL_CAR, Build
from uavsim.errors import InputError
from uavsim.sim.records import Array
from uavsim.sim.world.junctions import Junction

# Allowances all round a vehicle for its steering, and at both ends of a zone for its timing.
SIDE_MARGIN_M, END_MARGIN_M = 0.3, 1.0
MERGING_M = 3.0  # this far before its exit, a car already leads those who will take that exit


class Zone(NamedTuple):
    """While a vehicle's middle is on this stretch of its lane, it is in the other lane's way."""

    from_m: float
    to_m: float


class Crossing:
    def __init__(self, junction: Junction, largest: Build) -> None:
        self.junction, self.largest = junction, largest
        self.usual = largest  # what a car that says nothing of itself is taken for
        if junction.network_id:
            self.usual = Build(*map(min, largest, USUAL_CAR))
        self.manager_id = ""  # of the node that grants its reservations
        self._paths: dict[tuple[int, Build], Path] = {}

    def path(self, lane: int, build: Build) -> Path:
        if (lane, build) not in self._paths:
            if len(self._paths) >= 1000:  # requests name the build, and may lie
                self._paths.clear()
            self._paths[lane, build] = Path.of_lane(self.junction, self.junction.lanes[lane], build)
        return self._paths[lane, build]

    @functools.cached_property
    def inner_radius_m(self) -> float:
        """From the middle to the nearest stop line."""
        lines_m = (
            self.path(number, self.usual).point_m(lane.line_m)
            for number, lane in enumerate(self.junction.lanes)
        )
        return min(math.dist(line_m, self.junction[:2]) for line_m in lines_m)

    @functools.cached_property
    def zones(self) -> dict[tuple[int, int], Zone]:
        """By one's own lane and the other. Lanes that never meet have no entry."""
        lanes, zones = self.junction.lanes, {}
        builds = dict.fromkeys((self.largest, self.usual))  # a long one cuts a bend further
        sweeps = [
            np.hstack([self._sweep(lane, build) for build in builds]) for lane in range(len(lanes))
        ]
        for first, second in itertools.combinations(range(len(lanes)), 2):
            meets = self._overlaps(sweeps[first], sweeps[second])
            for own, other, pairs in ((first, second, meets), (second, first, meets.T)):
                hits = np.asarray(pairs.any(1))
                if hits.any():
                    along_m = sweeps[own][0][hits]
                    zones[own, other] = Zone(
                        float(along_m.min()) - END_MARGIN_M, float(along_m.max()) + END_MARGIN_M
                    )
                    is_tight = hits[0] and lanes[own].entry != lanes[other].entry
                    if is_tight and not self.junction.network_id:  # that one is as it is
                        problem = "would sweep over those that wait at its stop lines"
                        size = f"{self.largest.length_m:g} by {self.largest.width_m:g} m"
                        raise InputError(
                            f"The junction is too tight: vehicles of {size} {problem}."
                        )
        return zones

    def _sweep(self, number: int, build: Build) -> Array:
        """Rows of distance, x, y, cos, sin and half sizes, from the line until the tail is out."""
        lane, path = self.junction.lanes[number], self.path(number, build)
        half_m = build.length_m / 2
        inside = (path.along_m >= lane.line_m - half_m) & (path.along_m <= lane.exit_m + half_m)
        yaws_rad = np.array(path.yaws_rad)
        sizes_m = (np.full(len(yaws_rad), size_m / 2 + SIDE_MARGIN_M) for size_m in build[:2])
        rows = [path.along_m, *path.points_m.T, np.cos(yaws_rad), np.sin(yaws_rad), *sizes_m]
        return np.vstack(rows)[:, inside]

    def _overlaps(self, first: Array, second: Array) -> Array:
        """For each pair of samples, by separating axes."""
        own, other = first[:, :, None], second[:, None, :]
        east_m, north_m = other[1] - own[1], other[2] - own[2]
        cos = np.abs(own[3] * other[3] + own[4] * other[4])
        sin = np.abs(own[3] * other[4] - own[4] * other[3])
        meets = np.ones(east_m.shape, np.bool_)
        for (*_, x, y, long_m, wide_m), (*_, far_m, broad_m) in ((own, other), (other, own)):
            meets &= np.abs(x * east_m + y * north_m) < long_m + far_m * cos + broad_m * sin
            meets &= np.abs(x * north_m - y * east_m) < wide_m + broad_m * cos + far_m * sin
        return meets
