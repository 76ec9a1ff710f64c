"""Gaps between turned rectangles and points in the plane, for whole arrays at once.

A box is a row of five numbers: x, y, yaw, half its length and half its width. A pose is the first
three of them, and a point the first two. A gap is negative where two things overlap.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uavsim.geometry.planar import Pose2D

Floats = NDArray[np.float64]

X, Y, YAW, HALF_LENGTH, HALF_WIDTH = range(5)
NO_BOXES: Floats = np.zeros((0, 5))


def as_boxes(rows: ArrayLike) -> Floats:
    """Rows of five, from any nesting of their numbers."""
    return np.array(rows, np.float64).reshape(-1, 5)


def to_parent(frame: Pose2D, rows: Floats) -> Floats:
    """Points, poses or boxes that are given in `frame`, in its parent."""
    cos, sin = math.cos(frame.yaw_rad), math.sin(frame.yaw_rad)
    moved = rows.copy()
    moved[:, X] = frame.x_m + cos * rows[:, X] - sin * rows[:, Y]
    moved[:, Y] = frame.y_m + sin * rows[:, X] + cos * rows[:, Y]
    moved[:, YAW : YAW + 1] += frame.yaw_rad
    return moved


def placed(box: Sequence[float] | Floats, poses: ArrayLike) -> Floats:
    """A box that is fixed to a body, for each of that body's poses."""
    x_m, y_m, yaw_rad = np.reshape(poses, (-1, 3)).T
    cos, sin, boxes = np.cos(yaw_rad), np.sin(yaw_rad), np.empty((len(x_m), 5))
    boxes[:] = box
    boxes[:, X] = x_m + cos * box[X] - sin * box[Y]
    boxes[:, Y] = y_m + sin * box[X] + cos * box[Y]
    boxes[:, YAW] += yaw_rad
    return boxes


def grown(boxes: Floats, margin_m: float) -> Floats:
    """With a margin on every side."""
    return np.asarray(boxes + np.array([0.0, 0.0, 0.0, margin_m, margin_m]))


def extents_m(boxes: Floats) -> Floats:
    """How far each box reaches from its middle, along x and along y."""
    cos, sin = np.abs(np.cos(boxes[:, YAW, None])), np.abs(np.sin(boxes[:, YAW, None]))
    return np.asarray(cos * boxes[:, HALF_LENGTH:] + sin * boxes[:, :YAW:-1])


def bounds_m(boxes: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest x and y that the boxes reach."""
    middles_m, reach_m = boxes[:, :YAW], extents_m(boxes)
    return (middles_m - reach_m).min(0), (middles_m + reach_m).max(0)


def near(boxes: Floats, others: Floats, within_m: float) -> Floats:
    """Those of `boxes` that could be so near to any of `others`."""
    if not (len(boxes) and len(others)):
        return NO_BOXES
    low_m, high_m = bounds_m(others)
    apart_m = np.abs(boxes[:, :YAW] - (low_m + high_m) / 2) - (high_m - low_m) / 2
    return boxes.compress((apart_m - extents_m(boxes)).max(1) <= within_m, 0)


def point_gaps_m(boxes: Floats, points_m: Floats) -> Floats:
    """A row for each box, with its exact distance to each point."""
    x_m, y_m, yaw_rad, half_length_m, half_width_m = boxes.T[:, :, None]
    east_m, north_m = points_m[:, X] - x_m, points_m[:, Y] - y_m
    cos, sin = np.cos(yaw_rad), np.sin(yaw_rad)
    return outside_m(
        np.abs(cos * east_m + sin * north_m) - half_length_m,
        np.abs(cos * north_m - sin * east_m) - half_width_m,
    )


def outside_m(ahead_m: Floats, aside_m: Floats) -> Floats:
    """The gap to a point that is so far beyond a box's end and beyond its side."""
    corner_m = np.sqrt(np.square(np.maximum(ahead_m, 0)) + np.square(np.maximum(aside_m, 0)))
    return np.asarray(corner_m + np.minimum(np.maximum(ahead_m, aside_m), 0))


def are_within(boxes: Floats, points_m: Floats, margin_m: float) -> NDArray[np.bool_]:
    """For each point, whether it is so near to any box."""
    return np.asarray((point_gaps_m(boxes, points_m) <= margin_m).any(0))


def box_gaps_m(boxes: Floats, others: Floats, move_m: Sequence[float] = (0.0, 0.0)) -> Floats:
    """A row for each box, with its least gap to each of `others` while it slides by `move_m`.

    It is the widest gap along a separating axis, so between two corners it is up to 30% too small.
    """
    x_m, y_m, yaw_rad, length_m, width_m = boxes.T[:, :, None]
    other_x_m, other_y_m, other_rad, other_length_m, other_width_m = others.T
    half_x_m, half_y_m = move_m[X] / 2, move_m[Y] / 2
    east_m, north_m = other_x_m - x_m - half_x_m, other_y_m - y_m - half_y_m
    cos, sin = np.cos(yaw_rad), np.sin(yaw_rad)
    other_cos, other_sin = np.cos(other_rad), np.sin(other_rad)
    axes = [(cos, sin), (-sin, cos), (other_cos, other_sin), (-other_sin, other_cos)]
    if half_m := math.hypot(half_x_m, half_y_m):
        axes.append((np.array(-half_y_m / half_m), np.array(half_x_m / half_m)))
    gaps_m = np.full(east_m.shape, -np.inf)
    for x, y in axes:
        touch_m = np.abs(x * half_x_m + y * half_y_m) + (
            np.abs(x * cos + y * sin) * length_m + np.abs(y * cos - x * sin) * width_m
        )
        touch_m = touch_m + (
            np.abs(x * other_cos + y * other_sin) * other_length_m
            + np.abs(y * other_cos - x * other_sin) * other_width_m
        )
        np.maximum(gaps_m, np.abs(x * east_m + y * north_m) - touch_m, out=gaps_m)
    return gaps_m


def least_gaps_m(boxes: Floats, others: Floats, most_m: float) -> Floats:
    """For each box, its gap to the nearest of `others`, or `most_m` if that is less."""
    gaps_m = np.full(len(boxes), most_m)
    for first in range(0, len(boxes) * bool(len(others)), 64):  # neighbours share what is near
        some = boxes[first : first + 64]
        if len(close := near(others, some, most_m)):
            gaps_m[first : first + 64] = box_gaps_m(some, close).min(1, initial=most_m)
    return gaps_m
