"""Finding a robot's wheels and steering among its joints."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from uavsim.importers.robots.tree import Part

ALONG = 0.99  # the cosine within which an axis counts as running along a direction
_MOST_SLOPE = 0.35  # of a wheel's axis, as a sine
_OFF_GROUND_M, _OFF_GROUND_SHARE = 0.01, 0.2  # of its radius; a higher wheel does not roll
_SMALLEST_M = 1e-3


class Wheels(NamedTuple):
    fixed: list[Part]  # these roll and do not swivel
    steered: list[Part]
    steering: list[Part]  # the joints that turn those
    ground_m: float | None  # the height of the lowest wheel's bottom


def _is_swivel(part: Part) -> bool:
    return part.kind in ("continuous", "revolute") and abs(part.axis[2]) > 1 - _MOST_SLOPE


def _is_caster(part: Part) -> bool:
    return any(word in part.name.lower() for word in ("caster", "castor"))


def _measure(part: Part, usual_radius_m: float | None) -> tuple[float, float]:
    """The radius of all that turns with a joint, and how far along the axis its middle is."""
    offsets_m = np.vstack([one.points_m for one in part.with_all_below()]) - part.frame[:3, 3]
    if not len(offsets_m):
        return usual_radius_m or 0.0, 0.0
    along_m = offsets_m @ part.axis
    radius_m = np.linalg.norm(offsets_m - np.outer(along_m, part.axis), axis=1).max()
    return float(radius_m), float(along_m.min() + along_m.max()) / 2


def find_wheels(
    root: Part, driven: Collection[Part], steering: Collection[Part], usual_radius_m: float | None
) -> Wheels:
    """Mark the wheels and the steering. `driven` and `steering` are those that tags have named.

    Any other wheel turns freely about a level axis, touches the ground and is no caster.
    """
    sizes: dict[Part, tuple[float, float]] = {}
    for part in root.with_all_below():
        spins = part.kind == "continuous" or (part.kind == "revolute" and np.ptp(part.limits) > 7)
        if part in driven or (spins and not _is_caster(part)):
            is_roller = any(one in sizes for one in part.above())
            if part.kind != "fixed" and abs(part.axis[2]) < _MOST_SLOPE and not is_roller:
                size_m = _measure(part, usual_radius_m if part in driven else None)
                # What reaches far from its joint and is no named wheel is an arm.
                if size_m[0] >= _SMALLEST_M and (part in driven or _is_disc(part, size_m[0])):
                    sizes[part] = size_m
    bottoms_m = {part: float(part.frame[2, 3]) - size[0] for part, size in sizes.items()}
    bearing = [bottoms_m[part] for part in driven if part in sizes] or bottoms_m.values()
    wheels = Wheels([], [], list(steering), min(bearing, default=None))
    for part, (radius_m, offset_m) in sizes.items():
        above_m = bottoms_m[part] - (wheels.ground_m or 0.0)
        if part not in driven and abs(above_m) > _OFF_GROUND_M + _OFF_GROUND_SHARE * radius_m:
            continue
        swivel = next(filter(_is_swivel, part.above()), None)
        if swivel and swivel not in wheels.steering:
            is_limited = swivel.kind == "revolute" and 0 < np.ptp(swivel.limits) <= math.pi + 0.01
            if is_limited and not (driven or steering or _is_caster(swivel)):
                wheels.steering.append(swivel)
            elif part not in driven:
                continue
        part.wheel_radius_m, part.wheel_offset_m = radius_m, offset_m
        (wheels.steered if swivel else wheels.fixed).append(part)
    for part in wheels.steering:
        part.steers = part.kind != "fixed"
    return wheels


def _is_disc(part: Part, radius_m: float) -> bool:
    """Whether its shapes lie evenly about its axis."""
    offsets_m = np.vstack([one.points_m for one in part.with_all_below()]) - part.frame[:3, 3]
    middle_m = (offsets_m.min(axis=0) + offsets_m.max(axis=0)) / 2
    return bool(np.linalg.norm(np.cross(middle_m, part.axis)) < 0.15 * radius_m)
