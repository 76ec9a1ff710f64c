"""A bounding volume hierarchy over a model's triangles. Its size is linear in their number."""

import math
import weakref
from typing import NamedTuple

import numpy as np

from uavsim.errors import InputError, quoted
from uavsim.geometry.pose import Vector
from uavsim.sim.kernels.jit import device, kernel
from uavsim.sim.records import Array, Record
from uavsim.sim.world.models import FARTHEST_M, Model

# Seen from the outside of a closed mesh, the corners run anticlockwise, even if it was mirrored.
TRIANGLE = np.dtype([("corners_m", "<f4", (3, 3)), ("placement", "<i4")])
# Nodes are listed depth first. A subtree has `size` nodes, and `count` triangles from `first` on.
NODE = np.dtype(
    [("low_m", "<f4", (3,)), ("high_m", "<f4", (3,))]
    + [(name, "<i4") for name in ("size", "first", "count")]
)
_LEAF_TRIANGLES = 6
_MOST_CHOSEN_SPLITS = 40  # below these a list is simply halved, which bounds the depth
DEEPEST = _MOST_CHOSEN_SPLITS + 32

Bounds = tuple[Vector, Vector]  # the least and the greatest corner
Corners = tuple[Vector, Vector, Vector]
Models = tuple[Array, Array, Array]  # the `MODEL_USE` records of one layout, nodes and triangles


class Tree(NamedTuple):
    nodes: Array
    triangles: Array
    order: Array  # each triangle's place among those of all placements, end to end


_trees = weakref.WeakKeyDictionary[Model, Tree]()


def tree_of(model: Model) -> Tree:
    """It is built once, and kept for as long as the model is."""
    if model not in _trees:
        count, first = model.triangle_count, 0
        triangles = np.empty(count, TRIANGLE)
        for number, placement in enumerate(model.placements):
            vertices_m = model.vertices_m(placement)
            if not (np.abs(vertices_m) <= FARTHEST_M).all():
                problem = f"should lie within {FARTHEST_M:g} m of the origin"
                raise InputError(f"Every point of {quoted(placement.name)} {problem}.")
            rows = model.triangles_of(placement)
            own = triangles[first : first + len(rows)]
            own["corners_m"] = vertices_m.astype(np.float32)[rows]
            own["placement"] = number
            first += len(rows)
        nodes, order = np.zeros(2 * count + 1, NODE), np.arange(count, dtype=np.int32)
        scratch = (np.empty((count, 6), np.float32), np.empty((DEEPEST, 3), np.int64))
        nodes = nodes[: _build(triangles, order, nodes, *scratch)].copy()
        del scratch
        _trees[model] = Tree(nodes, triangles.take(order), order)
    return _trees[model]


@device
def _split(keys: Array, order: Array, first: int, end: int) -> int:
    """Part a list at the middle of the key that varies most, and say where the second half starts.

    The keys are both ends of a triangle's bounds, so large ones get subtrees of their own.
    """
    chosen, widest, middle = 0, -1.0, 0.0
    for key in range(6):
        least = most = keys[first, key]
        for row in range(np.uint64(first), np.uint64(end)):
            least, most = min(least, keys[row, key]), max(most, keys[row, key])
        if most - least > widest:
            chosen, widest, middle = key, most - least, 0.5 * least + 0.5 * most
    while first < end:
        if keys[first, chosen] < middle:
            first += 1
            continue
        end -= 1
        order[first], order[end] = order[end], order[first]
        for key in range(6):
            keys[first, key], keys[end, key] = keys[end, key], keys[first, key]
    return first


@kernel
def _build(triangles: Array, order: Array, nodes: Array, keys: Array, stack: Array) -> int:
    """Sort `order`, fill in `nodes` and count them."""
    for row in range(len(triangles)):
        corners_m = triangles[row].corners_m
        for axis in range(3):
            a, b, c = corners_m[0, axis], corners_m[1, axis], corners_m[2, axis]
            keys[row, axis], keys[row, 3 + axis] = min(a, b, c), max(a, b, c)
    count, waiting, first, end, depth = 0, 0, 0, len(triangles), 0
    while True:
        nodes[count].first, nodes[count].count = first, end - first
        count += 1
        if end - first > _LEAF_TRIANGLES:
            middle = _split(keys, order, first, end) if depth < _MOST_CHOSEN_SPLITS else first
            if not first < middle < end:
                middle = (first + end) // 2
            stack[waiting, 0], stack[waiting, 1], stack[waiting, 2] = middle, end, depth + 1
            waiting, end, depth = waiting + 1, middle, depth + 1
        elif waiting:
            waiting -= 1
            first, end, depth = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]
        else:
            break
    for number in range(count - 1, -1, -1):
        node = nodes[number]
        if node.count > _LEAF_TRIANGLES:
            left = nodes[number + 1]
            right = nodes[number + 1 + left.size]
            node.size = 1 + left.size + right.size
            for axis in range(3):
                node.low_m[axis] = min(left.low_m[axis], right.low_m[axis])
                node.high_m[axis] = max(left.high_m[axis], right.high_m[axis])
            continue
        node.size = 1
        for axis in range(3):
            low_m, high_m = math.inf, -math.inf
            for row in range(node.first, node.first + node.count):
                low_m, high_m = min(low_m, keys[row, axis]), max(high_m, keys[row, 3 + axis])
            node.low_m[axis], node.high_m[axis] = low_m, high_m
    return count


@device
def models_of(tables: Models, layout: int, count: int) -> Models:
    """The first so many models of a layout, out of `ModelTables.arrays`."""
    uses, nodes, triangles = tables
    return uses[layout, :count], nodes, triangles


@device
def next_leaf(use: Record, nodes: Array, bounds_m: Bounds, after: int) -> tuple[int, int, int]:
    """The next leaf that touches `bounds_m`: what to pass as `after` then, and its triangles.

    A search starts with `after` 0, and is over when it gets 0 back.
    """
    (west, south, low), (east, north, high) = bounds_m
    west, east = west - use.east_m, east - use.east_m
    south, north = south - use.north_m, north - use.north_m
    while after < nodes[use.first_node].size:
        node = nodes[np.uint64(use.first_node + after)]
        least, most = node.low_m, node.high_m
        touches = (least[0] <= east) & (least[1] <= north) & (least[2] <= high)
        touches &= (most[0] >= west) & (most[1] >= south) & (most[2] >= low)
        after += 1 if touches else node.size
        if touches and node.size == 1:
            return after, use.first_triangle + node.first, node.count + 0
    return 0, 0, 0


@device
def corners_from(use: Record, triangle: Record, origin_m: Vector) -> Corners:
    """A triangle's corners, east, north and up of a place in the world."""
    x, y, z = origin_m[0] - use.east_m, origin_m[1] - use.north_m, origin_m[2]
    at = triangle.corners_m
    return (
        (at[0, 0] - x, at[0, 1] - y, at[0, 2] - z),
        (at[1, 0] - x, at[1, 1] - y, at[1, 2] - z),
        (at[2, 0] - x, at[2, 1] - y, at[2, 2] - z),
    )
