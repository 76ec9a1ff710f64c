"""How near vehicles come to each other: the gap between bodies and the time to a collision."""

import math

from uavsim.sim.kernels.jit import device, kernel
from uavsim.sim.physics.rounded import corner_radius_m
from uavsim.sim.records import Array, Record, record

ENCOUNTER = record(floats="gap_m collision_in_s", integers="first second")
LOOK_AHEAD_S = 1.0
_STRIDES = 20

# x, y, cos, sin, half length and half width, and how far beyond these a round body reaches
_Box = tuple[float, float, float, float, float, float, float]


@device
def _box_after(body: Record, seconds: float, turning: float) -> _Box:
    """Where a body would be if it kept its speed, and this share of its rate of turn."""
    half_rad = turning * body.spin_z_radps * seconds / 2
    chord_s = seconds * (math.sin(half_rad) / half_rad if abs(half_rad) > 1e-6 else 1.0)
    cos, sin, yaw_rad = math.cos(half_rad), math.sin(half_rad), body.yaw_rad + 2 * half_rad
    corner_m = corner_radius_m(body)
    return (
        body.x_m + chord_s * (cos * body.east_mps - sin * body.north_mps),
        body.y_m + chord_s * (sin * body.east_mps + cos * body.north_mps),
        math.cos(yaw_rad), math.sin(yaw_rad),
        body.half_length_m - corner_m, body.half_width_m - corner_m, corner_m,
    )  # fmt: skip


@device
def _corners_from(own: _Box, other: _Box) -> tuple[float, bool]:
    """How near `other`'s corners come to `own`, and whether a side of `own` parts the two."""
    nearest_m = math.inf
    back_m, front_m, right_m, left_m = math.inf, -math.inf, math.inf, -math.inf
    for corner in range(4):
        long_m, wide_m = other[4] * (1 if corner & 1 else -1), other[5] * (1 if corner & 2 else -1)
        east_m = other[0] + other[2] * long_m - other[3] * wide_m - own[0]
        north_m = other[1] + other[3] * long_m + other[2] * wide_m - own[1]
        ahead_m, aside_m = own[2] * east_m + own[3] * north_m, own[2] * north_m - own[3] * east_m
        beyond_m = math.hypot(max(abs(ahead_m) - own[4], 0.0), max(abs(aside_m) - own[5], 0.0))
        nearest_m = min(nearest_m, beyond_m)
        back_m, front_m = min(back_m, ahead_m), max(front_m, ahead_m)
        right_m, left_m = min(right_m, aside_m), max(left_m, aside_m)
    return nearest_m, back_m > own[4] or front_m < -own[4] or right_m > own[5] or left_m < -own[5]


@device
def _gap_m(first: _Box, second: _Box) -> float:
    one_m, one_parts = _corners_from(first, second)
    other_m, other_parts = _corners_from(second, first)
    return max(min(one_m, other_m) - first[6] - second[6], 0.0) if one_parts or other_parts else 0.0


@device
def _meeting_s(own: Record, other: Record, turning: float) -> float:
    for stride in range(_STRIDES + 1):
        seconds = LOOK_AHEAD_S * stride / _STRIDES
        if _gap_m(_box_after(own, seconds, turning), _box_after(other, seconds, turning)) == 0.0:
            return seconds
    return math.inf


@device
def _reach_m(body: Record) -> float:
    return float(body.radius_m + LOOK_AHEAD_S * math.hypot(body.east_mps, body.north_mps))


@kernel
def find_encounters(bodies: Array, present: Array, near_m: float, found: Array) -> int:
    """List the pairs that are within `near_m` or would meet within the look-ahead. Counts them.

    `present` is sorted from west to east.
    """
    count, farthest_m = 0, 0.0
    for number in range(len(present)):
        farthest_m = max(farthest_m, _reach_m(bodies[present[number]]))
    for number in range(len(present)):
        own = bodies[present[number]]
        reach_m = _reach_m(own) + near_m
        for later in range(number + 1, len(present)):
            other = bodies[present[later]]
            if other.x_m - own.x_m > reach_m + farthest_m or count == len(found):
                break
            if abs(other.y_m - own.y_m) > reach_m + farthest_m:
                continue
            gap_m = _gap_m(_box_after(own, 0.0, 0.0), _box_after(other, 0.0, 0.0))
            collision_in_s = math.inf
            if gap_m < reach_m + _reach_m(other) - own.radius_m - other.radius_m:
                # Either guess alone points a turning car at some queue that it will never near.
                collision_in_s = max(_meeting_s(own, other, 0.0), _meeting_s(own, other, 1.0))
            if gap_m < near_m or collision_in_s < math.inf:
                pair = found[count]
                pair.first, pair.second = present[number], present[later]
                pair.gap_m, pair.collision_in_s = gap_m, collision_in_s
                count += 1
    return count
