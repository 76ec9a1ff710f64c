"""A world's solids seen from above, as a grid of cells."""

from typing import NamedTuple

import numpy as np

from uavsim.sim.records import Array

FINEST_CELL_M = 0.05
LONGEST_SIDE_CELLS = 2048  # 4 MB in one message. A wider world gets coarser cells
_TOUCH = 1e-6  # of a cell: a solid that ends on a cell's edge does not enter it
_BOXES_A_BATCH = 256  # bounds the memory, since each box may span every row


class FloorPlan(NamedTuple):
    west_m: float
    south_m: float
    cell_m: float
    occupied: Array  # rows from the south, columns from the west


def floor_plan(boxes: Array, bounds_m: tuple[float, float, float, float]) -> FloorPlan:
    """Every cell that a box enters is occupied, so no wall is too thin to show.

    `bounds_m` are west, south, east and north. Cell edges lie on multiples of the cell's size.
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
    for start in range(0, len(boxes), _BOXES_A_BATCH):
        batch = boxes[start : start + _BOXES_A_BATCH]
        row, west, east = _runs(batch, west_m, south_m, cell_m, rows)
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
