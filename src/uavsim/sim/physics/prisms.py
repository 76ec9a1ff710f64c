"""Exact tests between upright boxes, by separating axes: overlap, sweep and ray."""

import math
from typing import NamedTuple

from uavsim.geometry.pose import Vector
from uavsim.sim.kernels.jit import device
from uavsim.sim.kernels.vectors import dot, scale
from uavsim.sim.records import Record

STILL_M = 1e-12  # less than this along an axis is rounding left over from a slide


class Prism(NamedTuple):
    x_m: float
    y_m: float
    cos_yaw: float
    sin_yaw: float
    half_length_m: float
    half_width_m: float
    bottom_m: float
    top_m: float


@device
def _axis(mover: Prism, other: Record, number: int) -> tuple[Vector, float, float]:
    """One of five axes, the offset of the centres along it, and the offset that just touches."""
    if number == 4:
        offset_m = (mover.bottom_m + mover.top_m - other.bottom_m - other.top_m) / 2
        touch_m = (mover.top_m - mover.bottom_m + other.top_m - other.bottom_m) / 2
        return (0.0, 0.0, 1.0), offset_m, touch_m
    x, y = (other.cos_yaw, other.sin_yaw) if number < 2 else (mover.cos_yaw, mover.sin_yaw)
    if number & 1:
        x, y = -y, x
    touch_m = (
        abs(x * mover.cos_yaw + y * mover.sin_yaw) * mover.half_length_m
        + abs(y * mover.cos_yaw - x * mover.sin_yaw) * mover.half_width_m
        + abs(x * other.cos_yaw + y * other.sin_yaw) * other.half_length_m
        + abs(y * other.cos_yaw - x * other.sin_yaw) * other.half_width_m
    )
    return (x, y, 0.0), x * (mover.x_m - other.x_m) + y * (mover.y_m - other.y_m), touch_m


@device
def overlap(mover: Prism, other: Record) -> tuple[float, Vector]:
    """How deep `mover` is in `other` (0 if it is not), and the shortest level way out."""
    depth_m, way_out = math.inf, (0.0, 0.0, 0.0)
    for number in range(5):
        axis, offset_m, touch_m = _axis(mover, other, number)
        inside_m = touch_m - abs(offset_m)
        if inside_m <= 0.0:
            return 0.0, way_out
        if number < 4 and inside_m < depth_m:
            depth_m, way_out = inside_m, scale(axis, math.copysign(1.0, offset_m))
    return depth_m, way_out


@device
def sweep(mover: Prism, move_m: Vector, other: Record) -> tuple[float, Vector]:
    """The share of a straight move at which `mover` meets `other`, and the surface's normal.

    The share is infinite for a miss. What starts inside may leave, but not go deeper.
    """
    enter, leave, normal = -math.inf, math.inf, (0.0, 0.0, 0.0)
    least_depth_m, way_out = math.inf, normal
    for number in range(5):
        axis, offset_m, touch_m = _axis(mover, other, number)
        outward = scale(axis, math.copysign(1.0, offset_m))
        closing_m, gap_m = -dot(move_m, outward), abs(offset_m) - touch_m
        if closing_m > STILL_M:
            leave = min(leave, (abs(offset_m) + touch_m) / closing_m)
            if gap_m >= 0.0 and gap_m / closing_m > enter:
                enter, normal = gap_m / closing_m, outward
        elif gap_m >= 0.0:
            return math.inf, normal
        elif closing_m < -STILL_M:
            leave = min(leave, gap_m / closing_m)
        if -gap_m < least_depth_m:
            least_depth_m, way_out = -gap_m, outward
    if enter < 0.0:
        return (0.0 if dot(move_m, way_out) < -STILL_M else math.inf), way_out
    return (enter if enter <= min(leave, 1.0) else math.inf), normal


@device
def point_at(place_m: Vector) -> Prism:
    return Prism(place_m[0], place_m[1], 1.0, 0.0, 0.0, 0.0, place_m[2], place_m[2])


@device
def ray_share(start_m: Vector, ray_m: Vector, other: Record) -> float:
    """The share of a ray that lies before `other`; infinite for a miss."""
    return sweep(point_at(start_m), ray_m, other)[0]
