"""How far a car can drive along its way before it meets a wall, a box or an imported model."""

import math

import numpy as np

from uavsim.behavior.driving.path import Path
from uavsim.behavior.exchange import Sighting
from uavsim.geometry.pose import Vector
from uavsim.sim.descriptors import BodyShape
from uavsim.sim.records import Array
from uavsim.sim.setup.route_sweep import first_blockage, solids_of
from uavsim.sim.world.layout import Layout

_SAMPLES_A_STRIDE = 4
_SIGHT_S = 5.0  # of driving, that a car which is off its path looks ahead


class Solids:
    """The solids of one layout. What it has found holds for as long as that layout stands."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self._state = layout, solids_of(layout)
        self._blocked_m: dict[tuple[Path, BodyShape, float], list[float]] = {}

    def first_m(self, points_m: Array, z_m: float, body: BodyShape) -> float:
        """The distance along a line at which the body's cross-section first meets one."""
        line_m = np.column_stack([points_m, np.full(len(points_m), z_m)])
        if not (found := first_blockage(self._state, line_m, body._replace(flies=False), 0.0)):
            return math.inf
        passed_m = np.vstack([points_m[: found.leg], found.place_m[:2]])
        return float(np.hypot(*np.diff(passed_m, axis=0).T).sum())

    def blocked_m(self, path: Path, body: BodyShape, z_m: float = 0.0) -> list[float]:
        """The places along a path, at least a car's length apart, at which its nose meets one."""
        if (key := (path, body, z_m)) not in self._blocked_m:
            end_m = path.length_m + (0.0 if path.loops else body.length_m / 2)
            places_m = np.append(path.along_m[:-1:_SAMPLES_A_STRIDE], end_m)
            points_m = np.vstack([path.points_m[:-1:_SAMPLES_A_STRIDE], path.point_m(end_m)])
            found, first = [], 0
            while first < len(places_m) - 1:
                if (free_m := self.first_m(points_m[first:], z_m, body)) == math.inf:
                    break
                found.append(float(places_m[first]) + free_m)
                first = int(np.searchsorted(places_m, found[-1] + body.length_m))
            self._blocked_m[key] = found
        return self._blocked_m[key]

    def clear_m(self, seen: Sighting, body: BodyShape, path: Path, along_m: float | None) -> float:
        """From its nose, along `path`. Without `along_m` it is located when that matters."""
        height_m = body.height_m * round(seen.z_m / body.height_m)
        if not (blocked_m := self.blocked_m(path, body, height_m)):
            return math.inf
        if along_m is None:
            along_m, _ = path.locate(seen.x_m, seen.y_m)
        lap_m = path.length_m if path.loops else math.inf
        return min((at_m - along_m) % lap_m for at_m in blocked_m) - body.length_m / 2

    def clear_towards_m(self, seen: Sighting, body: BodyShape, target_m: Vector) -> float:
        """From its nose, straight ahead or straight to a target that it steers for."""
        own_m = np.array([seen.x_m, seen.y_m])
        to_target_m = np.subtract(target_m[:2], own_m)
        away_m = math.hypot(*to_target_m)
        sight_m = min(away_m, abs(seen.speed_mps) * _SIGHT_S + body.length_m) + body.length_m / 2
        courses = (math.cos(seen.yaw_rad), math.sin(seen.yaw_rad)), to_target_m / (away_m or 1.0)
        lines_m = (np.array([own_m, own_m + sight_m * np.array(course)]) for course in courses)
        return min(self.first_m(line_m, seen.z_m, body) for line_m in lines_m) - body.length_m / 2
