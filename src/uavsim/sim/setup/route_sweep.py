"""Where a vehicle that keeps to the straight legs of its route first meets something solid."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uavsim.errors import quoted
from uavsim.geometry.pose import Pose, Vector
from uavsim.sim.descriptors import BodyShape
from uavsim.sim.kernels.jit import kernel
from uavsim.sim.kernels.vectors import add, dot, scale, subtract
from uavsim.sim.physics.broad_phase import gather_boxes
from uavsim.sim.physics.model_contact import sweep_models
from uavsim.sim.physics.prisms import Prism, overlap, sweep
from uavsim.sim.physics.triangle_tree import Models
from uavsim.sim.records import Array
from uavsim.sim.state import State
from uavsim.sim.world.instances import name_of
from uavsim.sim.world.layout import NO_FACES, Layout
from uavsim.sim.world.surfaces import Label

_STRIDE_M = 0.2  # among triangles, a climbing leg is swept as stairs with steps this long
_MOST_STRIDES = 5000.0


class Blockage(NamedTuple):
    leg: int  # it ends at the point of this number, so 0 is the first point itself
    place_m: Vector
    thing: str  # as a message names it


@kernel
def _first_contact(
    points_m: Array,
    half_length_m: float,
    half_width_m: float,
    height_m: float,
    reach_m: float,
    layouts: Array,
    boxes: Array,
    grids: Array,
    near: Array,
    place_m: Array,
) -> tuple[int, int]:
    """The leg and the place in `near` of what is met, or -1 for both."""
    layout, span_m = layouts[0], half_length_m + half_width_m
    x_m, y_m, z_m = points_m[0, 0], points_m[0, 1], points_m[0, 2]
    count = gather_boxes(layout, boxes[0], grids[0], (x_m, y_m, x_m, y_m), near)
    for number in range(count):
        depth_m = overlap(Prism(x_m, y_m, 1.0, 0.0, 0.0, 0.0, z_m, z_m + height_m), near[number])[0]
        if depth_m > max(reach_m - half_width_m, 0.0):
            place_m[0], place_m[1], place_m[2] = x_m, y_m, z_m
            return 0, number
    for leg in range(1, len(points_m)):
        from_m = (points_m[leg - 1, 0], points_m[leg - 1, 1], points_m[leg - 1, 2])
        way_m = subtract((points_m[leg, 0], points_m[leg, 1], points_m[leg, 2]), from_m)
        length_m = math.hypot(way_m[0], way_m[1])
        cos, sin = (way_m[0] / length_m, way_m[1] / length_m) if length_m else (1.0, 0.0)
        # A cell at a time, or a long slanting leg would gather the whole map.
        pieces = int(min(length_m / layout.cell_m, layout.columns + layout.rows)) + 1
        move_m = scale(way_m, 1.0 / pieces)
        for piece in range(pieces):
            x_m, y_m, z_m = at_m = add(from_m, scale(move_m, float(piece)))
            west_m, east_m = min(x_m, x_m + move_m[0]), max(x_m, x_m + move_m[0])
            south_m, north_m = min(y_m, y_m + move_m[1]), max(y_m, y_m + move_m[1])
            area = (west_m - span_m, south_m - span_m, east_m + span_m, north_m + span_m)
            mover = Prism(x_m, y_m, cos, sin, half_length_m, half_width_m, z_m, z_m + height_m)
            first, met = math.inf, -1
            for number in range(gather_boxes(layout, boxes[0], grids[0], area, near)):
                share = sweep(mover, move_m, near[number])[0]
                if share < first:
                    first, met = share, number
            if met >= 0:
                place_m[0], place_m[1], place_m[2] = add(at_m, scale(move_m, first))
                return leg, met
    return -1, -1


@kernel
def _first_model_contact(
    points_m: Array,
    half_length_m: float,
    half_width_m: float,
    height_m: float,
    models: Models,
    place_m: Array,
) -> tuple[int, int, int]:
    """The leg, and the numbers of the model and the placement that are met; or -1 for all."""
    for leg in range(1, len(points_m)):
        at_m = (points_m[leg - 1, 0], points_m[leg - 1, 1], points_m[leg - 1, 2])
        way_m = subtract((points_m[leg, 0], points_m[leg, 1], points_m[leg, 2]), at_m)
        length_m = math.hypot(way_m[0], way_m[1])
        cos, sin = (way_m[0] / length_m, way_m[1] / length_m) if length_m else (1.0, 0.0)
        strides = int(min(math.sqrt(dot(way_m, way_m)) / _STRIDE_M, _MOST_STRIDES)) + 1
        east_m, north_m, up_m = scale(way_m, 1.0 / strides)
        for half in range(2 * strides):
            x_m, y_m, z_m = at_m
            move_m = (east_m, north_m, 0.0) if half & 1 else (0.0, 0.0, up_m)
            mover = Prism(x_m, y_m, cos, sin, half_length_m, half_width_m, z_m, z_m + height_m)
            share, _, model, placement = sweep_models(mover, 0.0, move_m, models)
            at_m = add(at_m, scale(move_m, min(share, 1.0)))
            if share <= 1.0:
                place_m[0], place_m[1], place_m[2] = at_m
                return leg, model, placement
    return -1, -1, -1


def solids_of(layout: Layout) -> State:
    """A state for `first_blockage`."""
    state = State([1], 1, 1)
    state.load_layout(0, replace(layout, faces=NO_FACES))
    return state


def first_blockage(
    state: State, points_m: Array, body: BodyShape, reach_m: float
) -> Blockage | None:
    """Among the solids of the first layout of `state`. The first point has only to be within reach.

    A ground vehicle is swept as its cross-section, since how its ends swing depends on the driver.
    """
    half_length_m = min(body.length_m, body.width_m) / 2 * body.flies
    size_m = (half_length_m, body.width_m / 2, float(body.height_m))
    near, place_m, found = state.near(0), np.zeros(3), None
    leg, met = _first_contact(
        points_m, *size_m, float(reach_m), state.layouts, state.boxes, state.grids, near, place_m
    )
    if leg >= 0:
        boxes = state.boxes[0]
        is_same = [boxes[name] == near[met][name] for name in Prism._fields]
        box = boxes[np.argmax(np.all(is_same, axis=0))]
        thing = name_of(int(box["instance"]), Label(box["label"]))
        found = Blockage(leg, Pose(*place_m.tolist())[:3], thing)
        points_m = np.vstack([points_m[:leg], place_m])  # a model may still come before it
    if placed := state.models.placed.get(0):
        models = state.models.of_layout(0)
        leg, model, placement = _first_model_contact(points_m, *size_m, models, place_m)
        if leg >= 0:
            thing = quoted(placed[model].model.placements[placement].name)
            found = Blockage(leg, Pose(*place_m.tolist())[:3], thing)
    return found
