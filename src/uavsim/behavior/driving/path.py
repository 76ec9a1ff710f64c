"""A line to drive, evenly sampled, with the attitude and the speed that a vehicle has on it."""

import math
from collections.abc import Sequence

import numpy as np

from uavsim.behavior.vehicle_build import Build
from uavsim.sim.records import Array
from uavsim.sim.world.junctions import Junction, Lane

_STEPS_A_LENGTH = 16
_MOST_POINTS = 200_000


class Path:
    """A line for one vehicle to drive, with its heading and speed limit at each distance.

    Distances along a path that loops go on counting from lap to lap.
    """

    def __init__(
        self,
        east_m: Sequence[float],
        north_m: Sequence[float],
        build: Build,
        speed_limit_mps: float,
        lane: Lane | None = None,
        loops: bool = False,
        on_rails: bool = False,
    ) -> None:
        """A vehicle `on_rails` keeps its nose and its tail on the line, as SUMO's do."""
        self.lane, self.loops = lane, loops
        points_m = np.column_stack([east_m, north_m])
        if loops:
            points_m = np.vstack([points_m, points_m[:1]])
        reached_m = np.cumsum([0.0, *np.linalg.norm(np.diff(points_m, axis=0), axis=1)])
        self.length_m = max(float(reached_m[-1]), 1e-3)
        self._last = min(
            math.ceil(self.length_m / build.length_m * _STEPS_A_LENGTH) + 1, _MOST_POINTS
        )
        self.step_m = step_m = self.length_m / self._last
        self.along_m = np.arange(self._last + 1) * step_m
        x_m, y_m = (np.interp(self.along_m, reached_m, values) for values in points_m.T)
        if lane is None:
            reach = min(round(max(build.turning_radius_m, build.length_m / 2) / step_m), self._last)
            x_m, y_m = _rounded(x_m, reach, loops), _rounded(y_m, reach, loops)
        if on_rails:
            half = _STEPS_A_LENGTH // 2
            ends_m = [np.pad(one, half, mode="reflect", reflect_type="odd") for one in (x_m, y_m)]
            x_m, y_m = ((one[2 * half :] + one[: -2 * half]) / 2 for one in ends_m)
            chord_m = [one[2 * half :] - one[: -2 * half] for one in ends_m]
        self.points_m = np.column_stack([x_m, y_m])
        course_rad = np.unwrap(np.arctan2(np.gradient(y_m), np.gradient(x_m)))
        self.yaws_rad = _trailing(course_rad.tolist(), step_m, build.rear_axle_m)
        if on_rails:
            self.yaws_rad = np.unwrap(np.arctan2(chord_m[1], chord_m[0])).tolist()
        bend_per_m = np.abs(np.gradient(self.yaws_rad if on_rails else course_rad, step_m)) + 1e-9
        cruise_mps = min(speed_limit_mps, 0.95 * build.top_speed_mps)
        self.limits_mps = np.minimum(np.sqrt(build.sideways_mps2 / bend_per_m), cruise_mps)
        # Braking in time for each bend: v² + 2bs never rises on the way to it.
        energy = self.limits_mps**2 + 2 * build.easy_brake_mps2 * self.along_m
        energy = np.minimum.accumulate(energy[::-1])[::-1]
        self.limits_mps = np.sqrt(energy - 2 * build.easy_brake_mps2 * self.along_m)
        self._limits_mps: list[float] = self.limits_mps.tolist()
        self._turns_per_m: list[float] = np.gradient(self.yaws_rad, step_m).tolist()
        # In a bend, the middle of a vehicle on rails moves less than its ends.
        shares = np.hypot(np.gradient(x_m), np.gradient(y_m)) / step_m if on_rails else 1.0
        shares = np.broadcast_to(np.maximum(shares, 0.1), x_m.shape)
        frames = np.column_stack([x_m, y_m, np.cos(course_rad), np.sin(course_rad), shares])
        self._frames: list[list[float]] = frames.tolist()

    @classmethod
    def of_lane(cls, junction: Junction, lane: Lane, build: Build) -> "Path":
        limit_mps = min(junction.speed_limit_mps, lane.speed_limit_mps)
        on_rails = bool(junction.network_id) and not build.turning_radius_m
        return cls(lane.east_m, lane.north_m, build, limit_mps, lane, on_rails=on_rails)

    @classmethod
    def of_route(
        cls, east_m: Sequence[float], north_m: Sequence[float], build: Build, loops: bool
    ) -> "Path":
        return cls(east_m, north_m, build, math.inf, loops=loops)

    def _index(self, along_m: float) -> int:
        index = int(along_m / self.step_m + 0.5)
        if 0 <= index <= self._last:
            return index
        return index % self._last if self.loops else 0 if index < 0 else self._last

    def locate(self, x_m: float, y_m: float, near_m: float | None = None) -> tuple[float, float]:
        """How far along a point is, and how far to the left. `near_m` is a guess of the first."""
        if near_m is None:
            near_m = self.step_m * int(np.hypot(*(self.points_m - (x_m, y_m)).T).argmin())
        for _ in range(4):
            index = self._index(near_m)
            east_m, north_m, cos, sin, share = self._frames[index]
            east_m, north_m = x_m - east_m, y_m - north_m
            ahead_m = (cos * east_m + sin * north_m) / share
            if self.loops:
                index = int(near_m / self.step_m + 0.5)
            near_m = index * self.step_m + ahead_m
            if -self.step_m < ahead_m < self.step_m:
                break
        return near_m, cos * north_m - sin * east_m

    def point_m(self, along_m: float) -> tuple[float, float]:
        """East and north of the point at that distance."""
        index = self._index(along_m)
        x_m, y_m, cos, sin, share = self._frames[index]
        ahead_m = share * (
            math.remainder(along_m, self.step_m) if self.loops else along_m - index * self.step_m
        )
        return x_m + cos * ahead_m, y_m + sin * ahead_m

    def yaw_rad(self, along_m: float) -> float:
        return self.yaws_rad[self._index(along_m)]

    def turn_per_m(self, along_m: float) -> float:
        return self._turns_per_m[self._index(along_m)]

    def limit_mps(self, along_m: float) -> float:
        return self._limits_mps[self._index(along_m)]

    def free_times_s(self, accel_mps2: float) -> Array:
        """When a vehicle with the road to itself passes each of `along_m`."""
        gained = 2 * accel_mps2 * self.along_m
        speeds_mps = np.sqrt(np.minimum.accumulate(self.limits_mps**2 - gained) + gained)
        return np.cumsum([0.0, *(2 * self.step_m / (speeds_mps[1:] + speeds_mps[:-1]))])


def _rounded(values: Array, reach: int, loops: bool) -> Array:
    """A running mean, so that a route's corners become bends."""
    if loops:
        padded = np.pad(values[:-1], (reach, reach + 1), mode="wrap")
    else:
        padded = np.pad(values, reach, mode="reflect", reflect_type="odd")
    sums = np.cumsum([0.0, *padded])
    return np.asarray((sums[2 * reach + 1 :] - sums[: -2 * reach - 1]) / (2 * reach + 1))


def _trailing(courses_rad: list[float], step_m: float, rear_axle_m: float) -> list[float]:
    """The yaw of a body whose middle follows the courses and whose rear axle is dragged along."""
    if not rear_axle_m:
        return courses_rad
    share, yaws_rad = 1 - math.exp(-step_m / rear_axle_m), courses_rad[:1]
    for course_rad in courses_rad[1:]:
        yaws_rad.append(yaws_rad[-1] + share * math.sin(course_rad - yaws_rad[-1]))
    return yaws_rad
