"""The z-buffer of models: which triangle each pixel sees.

Triangles are far more and smaller than facets, so each is filled as soon as it is projected. A
tree is walked from near to far, past what is out of view, hidden, or between pixels' centres.
Points are (x·depth, y·depth, depth), as in `project`.
"""

import math
from typing import NamedTuple

import numpy as np

from uavsim.geometry.pose import Vector
from uavsim.sim.kernels.jit import device
from uavsim.sim.kernels.vectors import add, clamp, cross, dot, scale, subtract, to_local
from uavsim.sim.physics.triangle_tree import Corners, Models, corners_from
from uavsim.sim.records import Array, Record
from uavsim.sim.render.project import Lens

NO_OWNER = -1
ROW_BITS = 32  # an owner is a triangle's row, with the number of its model above these bits

_SLACK_PX = 1e-6  # neighbours overlap by this, so that rounding leaves no crack
_EDGE_ON_PER_M = 1e4  # a triangle whose nearness changes more in a pixel passes through the eye
_LATER_WINS = 1e-11  # of two placements in one plane
_PIXELS_A_TRIANGLE = 48  # the most that is worth searching, to learn that a subtree is hidden

_Window = tuple[int, int, int, int]  # first column and row, and those after the last


class Strip(NamedTuple):
    """Some rows of a frame, and buffers that go by row and column of the whole frame."""

    top: int
    bottom: int
    nearness: Array  # one over the depth
    owners: Array


@device
def _window(lens: Lens, strip: Strip, xs: tuple[float, float], ys: tuple[float, float]) -> _Window:
    """The pixels whose centres lie within these ranges."""
    return (
        math.ceil(clamp(xs[0] - _SLACK_PX, 0.0, lens.width)),
        math.ceil(clamp(ys[0] - _SLACK_PX, strip.top, strip.bottom)),
        math.floor(clamp(xs[1] + _SLACK_PX + 1.0, 0.0, lens.width)),
        math.floor(clamp(ys[1] + _SLACK_PX + 1.0, strip.top, strip.bottom)),
    )


@device
def _range_m(axis: Vector, middle_m: Vector, halves_m: Vector) -> tuple[float, float]:
    reach_m = dot((abs(axis[0]), abs(axis[1]), abs(axis[2])), halves_m)
    return dot(axis, middle_m) - reach_m, dot(axis, middle_m) + reach_m


@device
def _range_px(
    aside_m: tuple[float, float], nearness: tuple[float, float], focal_px: float, size: int
) -> tuple[float, float]:
    """Where something lands that is so far to the left, or up, and so near."""
    least = min(aside_m[0] * nearness[0], aside_m[0] * nearness[1])
    most = max(aside_m[1] * nearness[0], aside_m[1] * nearness[1])
    return (size - 1) / 2 - focal_px * most, (size - 1) / 2 - focal_px * least


@device
def _box_from(eye_m: Vector, node: Record) -> tuple[Vector, Vector]:
    low, high = node.low_m, node.high_m
    low_m, high_m = (
        subtract((low[0], low[1], low[2]), eye_m),
        subtract((high[0], high[1], high[2]), eye_m),
    )
    return scale(add(low_m, high_m), 0.5), scale(subtract(high_m, low_m), 0.5)


@device
def _may_show(lens: Lens, strip: Strip, eye_m: Vector, node: Record) -> bool:
    middle_m, halves_m = _box_from(eye_m, node)
    across, down, forward = lens.rows
    for inward in (
        add(across, forward),
        subtract(scale(forward, lens.width), across),
        subtract(down, scale(forward, strip.top - 1)),
        subtract(scale(forward, strip.bottom), down),
    ):
        if _range_m(inward, middle_m, halves_m)[1] < 0.0:
            return False
    nearest_m, farthest_m = _range_m(forward, middle_m, halves_m)
    if nearest_m < 1e-3:
        return farthest_m > 0.0
    nearness = (1.0 / nearest_m, 1.0 / farthest_m)
    xs = _range_px(_range_m(lens.axes[1], middle_m, halves_m), nearness, lens.focal_px, lens.width)
    ys = _range_px(_range_m(lens.axes[2], middle_m, halves_m), nearness, lens.focal_px, lens.height)
    left, top, right, bottom = _window(lens, strip, xs, ys)
    if (right - left) * (bottom - top) > _PIXELS_A_TRIANGLE * node.count:
        return True
    for y in range(np.uint64(top), np.uint64(bottom)):
        for x in range(np.uint64(left), np.uint64(right)):
            if strip.nearness[y, x] < nearness[0] * 1.0001:
                return True
    return False


@device
def projected(lens: Lens, corners_m: Corners) -> Corners:
    a, b, c = corners_m
    return to_local(lens.rows, a), to_local(lens.rows, b), to_local(lens.rows, c)


@device
def _limit(start: Vector, end: Vector, sign: float) -> Vector:
    """An edge as slope and offset of its column on a row, and whether it is on the left."""
    a, b, c = scale(cross(start, end), sign)
    per_a = -1.0 / a if a != 0.0 else -1e100
    return b * per_a, c * per_a, 1.0 if a >= 0.0 else 0.0


@device
def _fill(lens: Lens, strip: Strip, corners: Corners, favour: float, owner: int) -> None:
    a, b, c = corners
    left, top, right, bottom = 0, strip.top, lens.width, strip.bottom
    if min(a[2], b[2], c[2]) > 1e-9:
        one, two, three = scale(a, 1.0 / a[2]), scale(b, 1.0 / b[2]), scale(c, 1.0 / c[2])
        xs, ys = (one[0], two[0], three[0]), (one[1], two[1], three[1])
        left, top, right, bottom = _window(lens, strip, (min(xs), max(xs)), (min(ys), max(ys)))
    if left >= right or top >= bottom or max(a[2], b[2], c[2]) <= 0.0:
        return
    normal = cross(subtract(b, a), subtract(c, a))
    volume = dot(normal, a)
    if not abs(normal[0]) + abs(normal[1]) < _EDGE_ON_PER_M * abs(volume):
        return
    per_x, per_y, offset = scale(normal, favour / volume)
    sign = math.copysign(1.0, volume)
    limits = (_limit(a, b, sign), _limit(b, c, sign), _limit(c, a, sign))
    for y in range(top, bottom):
        least, most = -1.0, float(right)
        for slope, column, is_left in limits:
            at = slope * y + column
            least, most = (max(least, at), most) if is_left else (least, min(most, at))
        first = math.ceil(clamp(least - _SLACK_PX, left, right))
        end = math.floor(clamp(most + _SLACK_PX + 1.0, left, right))
        nearness, owners, start = strip.nearness[y], strip.owners[y], per_y * y + offset
        for x in range(np.uint64(first), np.uint64(end)):
            own = per_x * x + start
            if own > nearness[x]:
                nearness[x], owners[x] = own, owner


@device
def resolve_models(lens: Lens, strip: Strip, models: Models, stack: Array) -> None:
    """Give each pixel to the nearest triangle that is nearer than its `nearness` so far."""
    uses, nodes, triangles = models
    for model in range(len(uses)):
        use = uses[model]
        eye_m = subtract(lens.eye_m, (use.east_m, use.north_m, 0.0))
        stack[0], waiting = use.first_node, int(nodes[use.first_node].count > 0)
        while waiting:
            waiting -= 1
            number = stack[waiting]
            node = nodes[number]
            if not _may_show(lens, strip, eye_m, node):
                continue
            if node.size > 1:
                near, far = number + 1, number + 1 + nodes[number + 1].size
                near_m, far_m = _box_from(eye_m, nodes[near])[0], _box_from(eye_m, nodes[far])[0]
                if dot(near_m, near_m) > dot(far_m, far_m):
                    near, far = far, near
                stack[waiting], stack[waiting + 1] = far, near
                waiting += 2
                continue
            first = use.first_triangle + node.first
            for row in range(first, first + node.count):
                corners = projected(lens, corners_from(use, triangles[row], lens.eye_m))
                favour = 1.0 + _LATER_WINS * (use.first_placement + triangles[row].placement)
                _fill(lens, strip, corners, favour, model << ROW_BITS | row)
