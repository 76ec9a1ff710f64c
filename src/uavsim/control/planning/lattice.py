"""A grid of places, with the room that a body has at each of them, for a few headings."""

import copy
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uavsim.control.planning.work import Work
from uavsim.geometry.boxes import Floats, extents_m, outside_m, point_gaps_m, to_parent
from uavsim.geometry.planar import Pose2D

CLEARANCE_M = 0.2  # a place with less room is not used
ROOMY_M = 0.7  # more room than this is worth no detour

Cell = tuple[int, int]  # row and column
Mask = NDArray[np.bool_]

_FINEST_M = 0.25
_MOST_CELLS = 400_000
_WINDOW_US, _CELL_US = 45.0, 0.012  # what an obstacle costs in one field


class Outline(NamedTuple):
    """A body, as a box about its origin."""

    half_length_m: float
    half_width_m: float

    @property
    def box(self) -> tuple[float, ...]:
        return (0.0, 0.0, 0.0, *self)

    @property
    def radius_m(self) -> float:
        return math.hypot(*self)


class Lattice:
    """Rows run along the x axis of `frame`, whose origin is the first cell.

    Attributes:
        headings_rad: Within half a turn of that axis. A box is the same the other way round.
        gaps_m: For each heading and cell, the body's gap to the nearest obstacle.
        distances_m: For each cell, the distance from its middle to the nearest obstacle.
    """

    def __init__(
        self, frame: Pose2D, size_m: Floats, headings_rad: Sequence[float], outline: Outline
    ) -> None:
        self.frame, self.headings_rad, self.outline = frame, headings_rad, outline
        self.pitch_m = max(_FINEST_M, math.sqrt(size_m.prod() / _MOST_CELLS))
        columns, rows = (size_m / self.pitch_m).astype(int).clip(1, _MOST_CELLS // 8) + 1
        self.gaps_m = np.full((len(headings_rad), rows, columns), ROOMY_M)
        self.distances_m = np.full((rows, columns), outline.radius_m + ROOMY_M)

    def copy(self, *, is_empty: bool = False) -> "Lattice":
        """One to which more obstacles can be added."""
        other = copy.copy(self)
        other.gaps_m, other.distances_m = self.gaps_m.copy(), self.distances_m.copy()
        if is_empty:
            other.gaps_m[:], other.distances_m[:] = ROOMY_M, self.outline.radius_m + ROOMY_M
        return other

    def cell_of(self, pose: Pose2D) -> Cell | None:
        """The nearest one, or None outside the grid."""
        x_m, y_m, _ = self.frame.relative(pose)
        row, column = round(y_m / self.pitch_m), round(x_m / self.pitch_m)
        rows, columns = self.distances_m.shape
        return (row, column) if 0 <= row < rows and 0 <= column < columns else None

    def pose_of(self, cell: Cell, heading_rad: float) -> Pose2D:
        return self.frame.compose(
            Pose2D(cell[1] * self.pitch_m, cell[0] * self.pitch_m, heading_rad)
        )

    def add(self, obstacles: Floats) -> Work[None]:
        """Take the room that these boxes need."""
        boxes = to_parent(self.frame.inverse(), obstacles)
        reaches_m = extents_m(boxes) + self.outline.radius_m + ROOMY_M
        shape = self.distances_m.shape[::-1]
        firsts = np.ceil((boxes[:, :2] - reaches_m) / self.pitch_m).clip(0, shape).astype(int)
        ends = np.ceil((boxes[:, :2] + reaches_m) / self.pitch_m).clip(0, shape).astype(int)
        for index in np.flatnonzero((firsts < ends).all(1)):
            columns, rows = map(slice, firsts[index], ends[index])
            yield from self._add(boxes[index].tolist(), rows, columns)

    def _add(self, box: list[float], rows: slice, columns: slice) -> Iterator[float]:
        x_m, y_m, yaw_rad, length_m, width_m = box
        east_m = np.arange(columns.start, columns.stop) * self.pitch_m - x_m
        north_m = np.arange(rows.start, rows.stop)[:, None] * self.pitch_m - y_m

        def offsets_m(axis_rad: float) -> tuple[Floats, Floats]:
            cos, sin = math.cos(axis_rad), math.sin(axis_rad)
            return np.abs(cos * east_m + sin * north_m), np.abs(cos * north_m - sin * east_m)

        along_m, across_m = offsets_m(yaw_rad)
        window = self.distances_m[rows, columns]
        np.minimum(window, outside_m(along_m - length_m, across_m - width_m), out=window)
        own_length_m, own_width_m = self.outline
        for field, heading_rad in zip(self.gaps_m, self.headings_rad, strict=True):
            cos, sin = (abs(turn(heading_rad - yaw_rad)) for turn in (math.cos, math.sin))
            gaps_m = np.maximum(
                along_m - (length_m + cos * own_length_m + sin * own_width_m),
                across_m - (width_m + sin * own_length_m + cos * own_width_m),
            )
            if cos * sin > 1e-6:  # otherwise the body's axes are the box's
                ahead_m, aside_m = offsets_m(heading_rad)
                np.maximum(
                    gaps_m, ahead_m - own_length_m - cos * length_m - sin * width_m, out=gaps_m
                )
                np.maximum(
                    gaps_m, aside_m - own_width_m - sin * length_m - cos * width_m, out=gaps_m
                )
            np.minimum(field[rows, columns], gaps_m, out=field[rows, columns])
            yield _WINDOW_US + _CELL_US * gaps_m.size

    def can_sweep(self, boxes: Floats) -> Mask:
        """The cells from which `boxes`, given along the grid's axes, meet no obstacle."""
        span = math.ceil((np.abs(boxes[:, :2]) + extents_m(boxes)).max() / self.pitch_m) + 1
        offsets = np.indices((2 * span + 1,) * 2).reshape(2, -1).T
        gaps_m = point_gaps_m(boxes, (offsets[:, ::-1] - span) * self.pitch_m).min(0)
        # The rim, and enough of the inside that no obstacle fits between two samples.
        is_sampled = (gaps_m <= 0) & ((gaps_m > -self.pitch_m) | (offsets % 2 == 0).all(1))
        is_free = np.pad(self.distances_m >= CLEARANCE_M + self.pitch_m, span)
        rows, columns = self.distances_m.shape
        mask = np.ones((rows, columns), np.bool_)
        for row, column in offsets[is_sampled].tolist():
            mask &= is_free[row : row + rows, column : column + columns]
        return mask
