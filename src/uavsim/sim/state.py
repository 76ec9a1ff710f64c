"""Every array of a batch of worlds that is not a vehicle model's own."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from uavsim.sim.kernels.shortcuts import Shortcuts
from uavsim.sim.model_tables import ModelTables
from uavsim.sim.physics.broad_phase import bucket_stride, build_grid
from uavsim.sim.physics.crashes import unbreakable
from uavsim.sim.physics.gate_passing import OPENING
from uavsim.sim.physics.triangle_tree import Models
from uavsim.sim.records import BODY, BOX, FACE, LAYOUT, LOOK, OBSTACLE, TYRES, WORLD, Array, widened
from uavsim.sim.world.layout import Layout, Route


class State:
    """The arrays of all worlds, bodies and layouts. Rows of unequal length are padded."""

    def __init__(self, body_counts: Sequence[int], layout_count: int, threads: int) -> None:
        self.threads = threads
        self.worlds: Array = np.zeros(len(body_counts), WORLD)
        self.worlds["body_count"] = body_counts
        self.worlds["first_body"] = np.cumsum(body_counts) - body_counts
        self.worlds["bucket_stride"] = [bucket_stride(count) for count in body_counts]
        self.world_of = np.repeat(np.arange(len(body_counts)), body_counts)
        self.bodies: Array = np.zeros(len(self.world_of), BODY)
        self.crashes = unbreakable(len(self.bodies))
        self.routes_m: Array = np.zeros((len(self.bodies), 1, 3))
        self.openings: Array = np.zeros((len(self.bodies), 1), OPENING)
        self.layouts: Array = np.zeros(layout_count, LAYOUT)
        self.looks: Array = np.zeros(layout_count, LOOK)
        self.boxes: Array = np.zeros((layout_count, 1), BOX)
        self.faces: Array = np.zeros((layout_count, 1), FACE)
        self.grids: Array = np.zeros((layout_count, 1), np.int32)
        self.centre_lines_m: Array = np.zeros((layout_count, 1, 4))
        self.models = ModelTables(layout_count)
        self.has_round_bodies = False
        self._most_peers = max(body_counts) * (1 + TYRES)
        self._loaded_boxes: dict[int, Array] = {}
        self._near: dict[int, Array] = {}
        self._shortcuts = (Shortcuts(), Shortcuts())

    def load_layout(self, index: int, layout: Layout) -> None:
        if layout.models or index in self.models.placed:
            self.models.load(index, layout.models)
            self.layouts[index]["model_count"] = len(layout.models)
        if layout.boxes is not self._loaded_boxes.get(index):  # a map stays from reset to reset
            grid = build_grid(self.layouts, index, layout.boxes)
            self.grids = _with_row(self.grids, index, grid)
            self.boxes = _with_row(self.boxes, index, layout.boxes)
            self._loaded_boxes[index] = layout.boxes
        self.faces = _with_row(self.faces, index, layout.faces)
        self.centre_lines_m = _with_row(self.centre_lines_m, index, layout.centre_lines_m)
        self.looks[index] = layout.look.row()
        counts = self.layouts[index]
        counts["box_count"], counts["face_count"] = len(layout.boxes), len(layout.faces)
        counts["line_count"] = len(layout.centre_lines_m)

    @property
    def model_tables(self) -> Models | None:
        """None while every solid is a box. Numba then compiles kernels that know no other shape."""
        return self.models.arrays if self.models.placed or self.has_round_bodies else None

    @property
    def shortcuts(self) -> Shortcuts:
        """For kernels that take these arrays, with `model_tables` as it is now."""
        return self._shortcuts[self.model_tables is None]

    def load_route(self, body: int, route: Route) -> None:
        flat_m = np.fromiter(itertools.chain.from_iterable(route.waypoints_m), np.float64)
        self.routes_m = _with_row(self.routes_m, body, flat_m.reshape(-1, 3))
        self.openings[body] = 0
        if route.openings:
            rows = [(math.cos(yaw), math.sin(yaw), *halves) for yaw, *halves in route.openings]
            self.openings = _with_row(self.openings, body, np.array(rows, OPENING))

    def near(self, thread: int) -> Array:
        """A thread's scratch list of obstacles, long enough for everything in a world."""
        most = self.boxes.shape[1] + self._most_peers
        near = self._near.get(thread)
        if near is None or len(near) < most:
            near = self._near[thread] = np.zeros(most, OBSTACLE)
        return near


def _with_row(table: Array, index: int, entries: Array) -> Array:
    table = widened(table, len(entries))
    table[index, : len(entries)] = entries
    return table
