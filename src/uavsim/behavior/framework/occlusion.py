"""Lines of sight from a node's sensor to other vehicles, past upright boxes.

A vehicle is visible if one of five lines is free: to its middle or to a corner, near its top.
"""

import itertools
import logging
import math
from collections.abc import Mapping, Sequence

import numpy as np

from uavsim.behavior.exchange import Sighting
from uavsim.behavior.framework.params import PerceptionParams
from uavsim.behavior.located import Location
from uavsim.geometry.pose import Vector
from uavsim.sim.kernels.jit import device, kernel, routine
from uavsim.sim.physics.broad_phase import build_grid, gather_boxes
from uavsim.sim.physics.prisms import Prism, overlap, point_at, ray_share
from uavsim.sim.records import BOX, LAYOUT, OBSTACLE, Array, Record
from uavsim.sim.world.layout import Layout

_log = logging.getLogger(__name__)
_EYE_SHARE = 0.9  # of a vehicle's height: where its sensor is, and where it is looked for
_POINTS = ((0.0, 0.0), (1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0))  # ahead and left


def occluding_solids_m(settings: Mapping[str, str], layout: Layout) -> tuple[float, ...]:
    """For `BehaviorSetup.solids_m`: each box as a `Prism`, if the settings ask for occlusion."""
    if not PerceptionParams.parse(settings).occlusion:
        return ()
    if layout.models:
        cure = "Add world.boxes or world.walls where they should block the view."
        _log.warning("perception.occlusion: imported meshes hide nothing. %s", cure)
    return tuple(np.column_stack([layout.boxes[name] for name in Prism._fields]).ravel().tolist())


@device
def _shape(row: Array, box: Record) -> None:
    """`row` has a `Sighting`'s fields from `x_m` to `height_m`."""
    box.x_m, box.y_m, box.cos_yaw, box.sin_yaw = row[0], row[1], math.cos(row[3]), math.sin(row[3])
    box.half_length_m, box.half_width_m = row[5] / 2, row[6] / 2
    box.bottom_m, box.top_m = row[2], row[2] + row[7]


@device
def _eye_level_m(box: Record) -> float:
    return float(box.bottom_m + _EYE_SHARE * (box.top_m - box.bottom_m))


@routine
def _is_blocked(eye_m: Vector, ray_m: Vector, boxes: Array, count: int, skipped: int) -> bool:
    """A box that holds the sensor is its mount, and hides nothing."""
    length_m = math.hypot(ray_m[0], ray_m[1])
    for number in range(count):
        box = boxes[number]
        aside_m2 = (box.x_m - eye_m[0]) * ray_m[1] - (box.y_m - eye_m[1]) * ray_m[0]
        if abs(aside_m2) > (box.half_length_m + box.half_width_m) * length_m or number == skipped:
            continue
        if ray_share(eye_m, ray_m, box) < 1.0 and overlap(point_at(eye_m), box)[0] == 0.0:
            return True
    return False


@kernel
def _look(
    sensor_m: Vector,
    own: int,
    rows: Array,
    vehicles: Array,
    layouts: Array,
    solids: Array,
    grid: Array,
    near: Array,
    is_seen: Array,
) -> None:
    """Clear `is_seen` for the hidden ones. The sensor is on vehicle `own`, unless that is -1."""
    for number in range(len(rows)):
        _shape(rows[number], vehicles[number])
    eye_m = x_m, y_m, z_m = (
        sensor_m if own < 0 else (sensor_m[0], sensor_m[1], _eye_level_m(vehicles[own]))
    )
    for number in range(len(rows)):
        if not is_seen[number]:
            continue
        box = vehicles[number]
        for ahead, left in _POINTS:
            ahead_m, left_m = ahead * box.half_length_m, left * box.half_width_m
            east_m = box.x_m + box.cos_yaw * ahead_m - box.sin_yaw * left_m
            north_m = box.y_m + box.sin_yaw * ahead_m + box.cos_yaw * left_m
            ray_m = (east_m - x_m, north_m - y_m, _eye_level_m(box) - z_m)
            if _is_blocked(eye_m, ray_m, vehicles, len(rows), number):
                continue
            area = (min(x_m, east_m), min(y_m, north_m), max(x_m, east_m), max(y_m, north_m))
            count = gather_boxes(layouts[0], solids, grid, area, near)
            if not _is_blocked(eye_m, ray_m, near, count, -1):
                break
        else:
            is_seen[number] = False


class Occlusion:
    def __init__(self, solids_m: Sequence[float], mast_height_m: float) -> None:
        columns = np.reshape(solids_m, (-1, len(Prism._fields))).T
        solids, layouts = np.zeros(columns.shape[1], BOX), np.zeros(1, LAYOUT)
        for name, column in zip(Prism._fields, columns, strict=True):
            solids[name] = column
        grid = build_grid(layouts, 0, solids)
        self._solids = (layouts, solids, grid, np.zeros(len(solids), OBSTACLE))
        self._mast_height_m = mast_height_m
        self.visible("", Location(0.0, 0.0), 0.0, ())  # loads the kernel before the clock runs

    def visible(
        self, node_id: str, place: Location, range_m: float, near: Sequence[Sighting]
    ) -> list[Sighting]:
        """Those of `near` that a node sees within range. It is one of them, or a roadside unit."""
        numbers = itertools.chain.from_iterable([one[2:10] for one in near])
        rows = np.fromiter(numbers, np.float64, 8 * len(near)).reshape(-1, 8)
        x_m, y_m, z_m = map(float, place)
        is_seen = np.hypot(rows[:, 0] - x_m, rows[:, 1] - y_m) <= range_m
        own = next((number for number, one in enumerate(near) if one.node_id == node_id), -1)
        if own >= 0:
            is_seen[own] = False
        sensor_m = (x_m, y_m, z_m or self._mast_height_m)
        _look(sensor_m, own, rows, np.empty(len(near), OBSTACLE), *self._solids, is_seen)
        return list(itertools.compress(near, is_seen.tolist()))
