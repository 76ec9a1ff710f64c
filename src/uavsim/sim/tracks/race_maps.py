"""Laying a centre line or a race line on a map: whether it fits, and how much room it has."""

import itertools
import math

import numpy as np
from PIL import Image, ImageDraw

from uavsim.sim.records import Array
from uavsim.sim.tracks.map_walls import MapParams
from uavsim.sim.tracks.outlines import evenly, length_m
from uavsim.sim.world.layout import Point

_LOOKS_ASIDE_M = 10.0
_MOST_SAMPLES, _MOST_RAY_SAMPLES = 200_000, 400
_GRAZE_CELLS = 40  # along the line, either way from where it touches a wall
_MOST_GRAZES = 50


def closed(points: list[Point]) -> list[Point]:
    """The line back to its first point. Raises ValueError if it is no circuit."""
    if len(set(points)) < 3:
        raise ValueError("needs at least 3 different points")
    longest_m = max(itertools.starmap(math.dist, itertools.pairwise(points)))
    if (gap_m := math.dist(points[0], points[-1])) > max(2 * longest_m, length_m(points) / 50):
        raise ValueError(f"should close, but ends {gap_m:.3g} m from its start")
    return [point for point, _ in itertools.groupby([*points, points[0]])]


class MapWalls:
    """A map's solid cells, with a wall round its edge. A place in it is column + row × i."""

    def __init__(self, params: MapParams, grid: Array) -> None:
        self._cell_m, self._corner = params.resolution_m, params.corner
        self._solid = np.pad(params.solid(grid), 1, constant_values=True)

    def _places(self, points: list[Point]) -> Array:
        offsets_m = np.array(points) @ (1, 1j) - complex(*self._corner[:2])
        places: Array = offsets_m * np.exp(-1j * self._corner.yaw_rad) / self._cell_m + (1 + 1j)
        return places

    def _cells(self, places: Array) -> tuple[Array, Array]:
        rows, columns = self._solid.shape
        return places.imag.clip(0, rows - 1).astype(int), places.real.clip(0, columns - 1).astype(
            int
        )

    def check(self, line: list[Point]) -> None:
        """Raises ValueError if a closed line crosses a wall. A race line may graze one."""
        points = evenly(line, max(self._cell_m / 2, length_m(line) / _MOST_SAMPLES))[:-1]
        rows, columns = self._cells(self._places(points))
        blocked = self._solid[rows, columns]
        entries = np.flatnonzero(blocked & ~np.roll(blocked, 1)).tolist() or [0] * bool(blocked[0])
        for count, entry in enumerate(entries):
            near = (entry + np.arange(-2 * _GRAZE_CELLS, 2 * _GRAZE_CELLS)) % len(points)
            free = near[~blocked[near]]
            is_graze = count < _MOST_GRAZES and blocked[near].mean() < 0.5
            if not (is_graze and self._are_joined(rows[free], columns[free])):
                x_m, y_m = points[entry]
                raise ValueError(
                    f"crosses a wall or leaves the map at x = {x_m:.2f}, y = {y_m:.2f}. It should "
                    "be in this map's frame, in metres"
                )

    def _are_joined(self, rows: Array, columns: Array) -> bool:
        """Whether free cells near by lead from the first of these to the last."""
        if max(np.ptp(rows), np.ptp(columns)) > 4 * _GRAZE_CELLS:
            return False
        top, left = (max(int(cells.min()) - _GRAZE_CELLS // 4, 0) for cells in (rows, columns))
        bottom, right = (int(cells.max()) + _GRAZE_CELLS // 4 for cells in (rows, columns))
        window = Image.fromarray(self._solid[top:bottom, left:right]).convert("L")
        first, last = ((int(columns[end]) - left, int(rows[end]) - top) for end in (0, -1))
        ImageDraw.floodfill(window, first, 1)
        return window.getpixel(last) == 1

    def room_m(self, line: list[Point]) -> Array:
        """Two rows: how far it is to a wall on the left and on the right of each leg's start."""
        places = self._places(line)
        lefts = _lefts(places)
        aside = np.arange(0, _LOOKS_ASIDE_M / self._cell_m, 0.5)[:_MOST_RAY_SAMPLES]
        room = []
        for side in (1, -1):
            blocked = self._solid[self._cells(places[:-1, None] + side * lefts[:, None] * aside)]
            blocked[:, -1] = True
            room.append(aside[blocked.argmax(1)] * self._cell_m)
        return np.array(room)

    def starts_m(self, line: list[Point], clear_m: float) -> dict[int, float]:
        """The legs with about that much room round their starts, and how far to move those left.

        A race line hugs the walls, so a start on it has to move towards the middle.
        """
        left_m, right_m = self.room_m(line)
        asides_m = np.clip(0.0, clear_m - right_m, left_m - clear_m)
        places = self._places(line)
        starts = places[:-1] + _lefts(places) * asides_m / self._cell_m
        disc = np.outer((0.3, 0.5, 0.7), np.exp(1j * np.linspace(0, math.tau, 32))).ravel()
        touched = self._solid[self._cells(starts[:, None] + disc * clear_m / self._cell_m)].any(1)
        fit = np.flatnonzero(~touched & (left_m + right_m > clear_m))
        return dict(zip(fit.tolist(), asides_m[fit].tolist(), strict=True))


def _lefts(places: Array) -> Array:
    """The unit vector to the left of each leg."""
    lefts: Array = 1j * np.exp(1j * np.angle(np.diff(places)))
    return lefts
