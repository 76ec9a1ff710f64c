"""Sweep and overlap for upright shapes with rounded corners, of which a cylinder is one.

Such a shape is a smaller, sharp one that has grown by `corner_m` all round. A sweep advances to
the plane that best parts the two shapes, again and again, so it never passes a contact.
"""

import math

from uavsim.geometry.pose import Vector
from uavsim.sim.kernels.jit import device, routine
from uavsim.sim.kernels.vectors import clamp, dot
from uavsim.sim.physics.prisms import STILL_M, Prism, overlap, sweep
from uavsim.sim.records import Array, Record

Point = tuple[float, float]
# A convex shape seen from above, east and north of the mover's middle. Corners may repeat.
Outline = tuple[Point, Point, Point, Point, Point, Point]

_TOUCH_M = 1e-7
_MOST_ADVANCES = 24


@device
def corner_radius_m(body: Record) -> float:
    """A round body is told by its radius, which reaches no further than its sides."""
    is_round = body.radius_m == max(body.half_length_m, body.half_width_m)
    return float(min(body.half_length_m, body.half_width_m) if is_round else 0.0)


@device
def round_corners(bodies: Array, near: Array, count: int) -> None:
    """Set `corner_m` of the obstacles that were gathered. Tyres and boxes are square."""
    for number in range(count):
        other = near[number]
        is_body = other.body >= 0 and other.half_width_m == bodies[other.body].half_width_m
        other.corner_m = corner_radius_m(bodies[other.body]) if is_body else 0.0


@routine
def gap_to(mover: Prism, corner_m: float, outline: Outline, at_m: Point) -> tuple[float, Vector]:
    """The level gap once `mover` is shifted by `at_m`, negative inside, and the way to widen it."""
    cos, sin = mover.cos_yaw, mover.sin_yaw
    long_m, wide_m = mover.half_length_m - corner_m, mover.half_width_m - corner_m
    widest_m, away = -math.inf, (0.0, 0.0, 0.0)
    # The mover's two axes, then across each edge, then from each corner to the mover.
    for number in range(14):
        x, y = (-sin, cos) if number else (cos, sin)
        if number >= 2:
            start, end = outline[(number - 2) % 6], outline[(number - 1) % 6]
            x, y = start[1] - end[1], end[0] - start[0]
            if number >= 8:
                x, y = at_m[0] - start[0], at_m[1] - start[1]
                ahead_m, left_m = cos * x + sin * y, cos * y - sin * x
                ahead_m -= clamp(ahead_m, -long_m, long_m)
                left_m -= clamp(left_m, -wide_m, wide_m)
                x, y = cos * ahead_m - sin * left_m, sin * ahead_m + cos * left_m
            length_m = math.sqrt(x * x + y * y)
            if length_m < 1e-12:
                continue
            x, y = x / length_m, y / length_m
        least_m, most_m = math.inf, -math.inf
        for point in range(6):
            along_m = x * (at_m[0] - outline[point][0]) + y * (at_m[1] - outline[point][1])
            least_m, most_m = min(least_m, along_m), max(most_m, along_m)
        reach_m = abs(cos * x + sin * y) * long_m + abs(cos * y - sin * x) * wide_m
        gap_m = max(least_m, -most_m) - reach_m
        if gap_m > widest_m:
            widest_m, away = gap_m, ((x, y, 0.0) if least_m > -most_m else (-x, -y, 0.0))
    return widest_m - corner_m, away


@device
def sweep_outline(
    mover: Prism, corner_m: float, move_m: Vector, outline: Outline, grown_m: float, heights: Point
) -> tuple[float, Vector]:
    """As `prisms.sweep`, against an outline that has grown and stands between two heights."""
    share, normal = 0.0, (0.0, 0.0, 0.0)
    for _ in range(_MOST_ADVANCES):
        gap_m, normal = gap_to(mover, corner_m, outline, (share * move_m[0], share * move_m[1]))
        gap_m -= grown_m
        over_m = mover.bottom_m + share * move_m[2] - heights[1]
        under_m = heights[0] - mover.top_m - share * move_m[2]
        if max(over_m, under_m) > gap_m:
            gap_m, normal = max(over_m, under_m), (0.0, 0.0, 1.0 if over_m > under_m else -1.0)
        closing_m = -dot(move_m, normal)
        if closing_m <= STILL_M:
            return math.inf, normal
        if gap_m <= _TOUCH_M:
            break
        # It stops short, since a ray on a sheet could not tell from which side it came.
        share += (gap_m - _TOUCH_M / 2) / closing_m
        if share > 1.0:
            return math.inf, normal
    return share, normal


@device
def _core(mover: Prism, other: Record, corner_m: float) -> Outline:
    x, y, cos, sin = other.x_m - mover.x_m, other.y_m - mover.y_m, other.cos_yaw, other.sin_yaw
    long_m, wide_m = other.half_length_m - corner_m, other.half_width_m - corner_m
    along_x, along_y, across_x, across_y = cos * long_m, sin * long_m, -sin * wide_m, cos * wide_m
    last = (x - along_x + across_x, y - along_y + across_y)
    return (
        (x - along_x - across_x, y - along_y - across_y),
        (x + along_x - across_x, y + along_y - across_y),
        (x + along_x + across_x, y + along_y + across_y),
        last, last, last,
    )  # fmt: skip


@routine
def _sweep_rounded(
    mover: Prism, corner_m: float, move_m: Vector, other: Record, other_corner_m: float
) -> tuple[float, Vector]:
    outline, heights = _core(mover, other, other_corner_m), (other.bottom_m, other.top_m)
    return sweep_outline(mover, corner_m, move_m, outline, other_corner_m, heights)


@device
def sweep_any(mover: Prism, corner_m: float, move_m: Vector, other: Record) -> tuple[float, Vector]:
    """As `prisms.sweep`, where the mover or the `OBSTACLE` may be round."""
    if corner_m + other.corner_m == 0.0:
        return sweep(mover, move_m, other)
    return _sweep_rounded(mover, corner_m, move_m, other, other.corner_m)


@device
def overlap_any(
    mover: Prism, corner_m: float, other: Record, other_corner_m: float
) -> tuple[float, Vector]:
    """As `prisms.overlap`, where either may be round."""
    depth_m, way_out = overlap(mover, other)
    if depth_m == 0.0 or corner_m + other_corner_m == 0.0:
        return depth_m, way_out
    gap_m, way_out = gap_to(mover, corner_m, _core(mover, other, other_corner_m), (0.0, 0.0))
    return max(other_corner_m - gap_m, 0.0), way_out
