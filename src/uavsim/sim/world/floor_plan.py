"""A world's solids seen from above, as a grid of cells."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from uavsim.sim.records import Array
from uavsim.sim.world.models import STEP_M, PlacedModel

FINEST_CELL_M = 0.05
LONGEST_SIDE_CELLS = 2048  # 4 MB in one message. A wider world gets coarser cells
_TOUCH = 1e-6  # of a cell: a solid that ends on a cell's edge does not enter it
_BOXES_A_BATCH = 256  # bounds the memory, since each box may span every row
_TRIANGLES_A_BATCH = 50_000
_RUNS_A_BATCH = 100_000


class FloorPlan(NamedTuple):
    west_m: float
    south_m: float
    cell_m: float
    occupied: Array  # rows from the south, columns from the west


def floor_plan(
    boxes: Array,
    bounds_m: tuple[float, float, float, float],
    models: Sequence[PlacedModel] = (),
    heights_m: tuple[float, float] = (0.0, 2.0),
) -> FloorPlan:
    """Every cell that a box or a triangle enters is occupied, so no wall is too thin to show.

    `bounds_m` are west, south, east and north. Cell edges lie on multiples of the cell's size.
    Models count between the two `heights_m`, which may be equal. Their floors never count, and
    neither does the hollow of a closed mesh.
    """
    cell_m = FINEST_CELL_M
    while True:
        first = np.floor(np.array(bounds_m[:2]) / cell_m + _TOUCH)
        size = np.maximum(np.ceil(np.array(bounds_m[2:]) / cell_m - _TOUCH) - first, 1)
        if size.max() <= LONGEST_SIDE_CELLS:
            break
        cell_m *= 2
    (west_m, south_m), (columns, rows) = (first * cell_m).tolist(), size.astype(int).tolist()
    # Each run of cells adds one where it starts and takes one away after its end.
    edges = np.zeros((rows, columns + 1), np.int32)
    of_boxes = (
        _runs(boxes[start : start + _BOXES_A_BATCH], west_m, south_m, cell_m, rows)
        for start in range(0, len(boxes), _BOXES_A_BATCH)
    )
    of_models = (
        runs
        for outlines_m in _outlines_m(models, *heights_m)
        for runs in _outline_runs((outlines_m - (west_m, south_m)) / cell_m, rows)
    )
    for row, west, east in itertools.chain(of_boxes, of_models):
        np.add.at(edges, (row, np.clip(west, 0, columns).astype(int)), np.int32(1))
        np.add.at(edges, (row, np.clip(east, 0, columns).astype(int)), np.int32(-1))
    return FloorPlan(west_m, south_m, cell_m, edges.cumsum(1, np.int32)[:, :-1] > 0)


def _runs(
    boxes: Array, west_m: float, south_m: float, cell_m: float, rows: int
) -> tuple[Array, Array, Array]:
    """For each row that each box enters: the row, its first column, and the one after its last."""
    x, y = (boxes["x_m"] - west_m) / cell_m, (boxes["y_m"] - south_m) / cell_m
    long, wide = boxes["half_length_m"] / cell_m, boxes["half_width_m"] / cell_m
    cos, sin = boxes["cos_yaw"], boxes["sin_yaw"]
    reach_x = np.abs(cos) * long + np.abs(sin) * wide - _TOUCH
    reach_y = np.abs(sin) * long + np.abs(cos) * wide - _TOUCH
    lowest = np.clip(np.floor(y - reach_y), 0, rows).astype(int)
    counts = np.maximum(np.clip(np.ceil(y + reach_y), 0, rows).astype(int) - lowest, 0)
    box = np.repeat(np.arange(len(boxes)), counts)
    row = np.arange(len(box)) + (lowest - (counts.cumsum() - counts))[box]
    north = row + 0.5 - y[box]
    # How far east of the box's middle a cell's middle may be, by each separating axis in turn.
    least, most = -(reach_x[box] + 0.5), reach_x[box] + 0.5
    half_cell = (np.abs(cos) + np.abs(sin)) / 2 - _TOUCH
    for axis_x, axis_y, half in ((cos, sin, long), (-sin, cos, wide)):
        slope = np.where(np.abs(axis_x) < 1e-12, 1e-12, axis_x)[box]
        middle, reach = -north * axis_y[box] / slope, (half + half_cell)[box] / np.abs(slope)
        least, most = np.maximum(least, middle - reach), np.minimum(most, middle + reach)
    west = np.ceil(x[box] + least - 0.5)
    return row, west, np.maximum(np.floor(x[box] + most - 0.5) + 1, west)


def _cut(corners: Array, low: Array | float, high: Array | float) -> Array:
    """The ends of the part of each polygon's edges whose last coordinate is from `low` to `high`.

    That coordinate is dropped. An edge without such a part gives NaN.
    """
    start, end = corners, np.roll(corners, -1, axis=1)
    first, last = start[..., -1], end[..., -1]
    is_there = (np.maximum(first, last) >= low) & (np.minimum(first, last) <= high)
    rise = np.where(first == last, 1.0, last - first)
    enter = (np.clip(first, low, high) - first) / rise
    leave = 1.0 + (np.clip(last, low, high) - last) / rise
    shares = np.where(is_there[..., None], np.stack([enter, leave], axis=-1), np.nan)
    points: Array = start[:, :, None, :-1] + shares[..., None] * (end - start)[:, :, None, :-1]
    return points.reshape(len(corners), 2 * corners.shape[1], corners.shape[2] - 1)


def _outlines_m(models: Sequence[PlacedModel], low_m: float, high_m: float) -> Iterator[Array]:
    """What each triangle has between two heights, seen from above, as (triangles, 6, 2)."""
    low_m = max(low_m, STEP_M + 1e-6)
    high_m = max(high_m, low_m)
    for model, east_m, north_m, *_ in models:
        for placement in model.placements:
            vertices_m = model.vertices_m(placement) + np.array((east_m, north_m, 0.0))
            rows, z_m = model.surfaces[placement.surface].triangles, vertices_m[:, 2]
            rows = rows[(z_m >= low_m)[rows].any(1) & (z_m <= high_m)[rows].any(1)]
            for start in range(0, len(rows), _TRIANGLES_A_BATCH):
                ends_m = _cut(vertices_m[rows[start : start + _TRIANGLES_A_BATCH]], low_m, high_m)
                # At most one edge misses. The next one's start stands in for both its ends.
                following_m = np.roll(ends_m[:, ::2], -1, axis=1).repeat(2, axis=1)
                yield np.where(np.isnan(ends_m), following_m, ends_m)


def _cells(least: Array, most: Array) -> tuple[Array, Array]:
    """The first cell of each span, and the one after its last. A span on an edge gets one too."""
    first = np.floor(least + _TOUCH)
    return first, np.maximum(np.ceil(most - _TOUCH), first + 1)


def _outline_runs(outlines: Array, rows: int) -> Iterator[tuple[Array, Array, Array]]:
    """As `_runs`, in batches, for convex outlines that are measured in cells."""
    north = outlines[..., 1]
    lowest, end = (np.clip(row, 0, rows).astype(int) for row in _cells(north.min(1), north.max(1)))
    counts = end - lowest
    ends = counts.cumsum()
    for start in range(0, ends[-1], _RUNS_A_BATCH):
        runs = np.arange(start, min(start + _RUNS_A_BATCH, ends[-1]))
        owner = np.searchsorted(ends, runs, side="right")
        row = runs + (end - ends)[owner]
        east = _cut(outlines[owner], row[:, None] - 2 * _TOUCH, row[:, None] + 1.0)[..., 0]
        least, most = np.fmin.reduce(east, axis=1), np.fmax.reduce(east, axis=1)
        yield row, *_cells(least, most)
