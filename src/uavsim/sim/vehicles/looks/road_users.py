"""The looks of a road user. A body's lamps choose one, which is stretched to the body's size."""

import enum
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from uavsim.geometry.pose import Vector
from uavsim.sim.records import Array
from uavsim.sim.vehicles.looks.cars import draw_parked_sedan
from uavsim.sim.vehicles.looks.parts import (
    GLASS,
    PLASTIC,
    RUBBER,
    block,
    circle,
    contact_patch,
    wheel_pair,
)
from uavsim.sim.vehicles.looks.person import draw_person
from uavsim.sim.world.surfaces import Colour, Label, Material, Mesh, ScaledMesh

CAR_SIZE_M = (4.6, 1.8, 1.45)  # at which every look is kept
SIGNAL_SIZE_M = (0.3, 0.55, 1.5)


class Look(enum.IntEnum):
    """Each is the number of a lamp."""

    CAR = 0
    RED_CAR = 1
    BLUE_CAR = 2
    CONNECTED_CAR = 3
    BUS = 4
    TRUCK = 5
    CYCLE = 6
    PERSON = 7
    RED_LIGHT = 8
    YELLOW_LIGHT = 9
    GREEN_LIGHT = 10
    DARK_LIGHT = 11

    @property
    def is_signal(self) -> bool:
        return self >= Look.RED_LIGHT


_LIGHTS = {
    Look.GREEN_LIGHT: (0.10, 1.0, 0.42),
    Look.YELLOW_LIGHT: (1.0, 0.76, 0.08),
    Look.RED_LIGHT: (1.0, 0.12, 0.08),
}
RGBS: dict[Look, Colour] = {
    Look.CAR: (0.72, 0.73, 0.76),
    Look.RED_CAR: (0.55, 0.14, 0.12),
    Look.BLUE_CAR: (0.16, 0.26, 0.52),
    Look.CONNECTED_CAR: (0.10, 0.52, 0.38),
    Look.BUS: (0.90, 0.72, 0.12),
    Look.TRUCK: (0.88, 0.88, 0.86),
    Look.CYCLE: (0.85, 0.35, 0.10),
    Look.PERSON: (0.80, 0.25, 0.45),
    **_LIGHTS,
    Look.DARK_LIGHT: (0.09, 0.09, 0.10),
}


class _WithoutLamps(ScaledMesh):
    def face(self, corners_m: Sequence[Vector], *arguments: Any, **options: Any) -> None:
        if options.get("lamp", -1) < 0:
            super().face(corners_m, *arguments, **options)


def _axles(mesh: Mesh, *aheads_m: float) -> None:
    for ahead_m in aheads_m:
        wheel_pair(mesh, (ahead_m, 1.25, 0.5), 0.3, 8, ())


def _bus(mesh: Mesh, rgb: Colour) -> None:
    contact_patch(mesh, 12.0, 2.5, 0.012)
    for up_m, paint in (
        ((0.35, 1.4), Material(rgb)),
        ((1.4, 2.6), GLASS),
        ((2.6, 3.2), Material(rgb)),
    ):
        block(mesh, (-6.0, 6.0), 1.23, up_m, paint)
    _axles(mesh, -3.2, 3.6)


def _truck(mesh: Mesh, rgb: Colour) -> None:
    contact_patch(mesh, 8.0, 2.5, 0.012)
    block(mesh, (-4.0, 4.0), 1.0, (0.45, 0.95), PLASTIC)
    block(mesh, (-4.0, 2.0), 1.25, (0.95, 3.2), Material(rgb))
    cab = Material(RGBS[Look.BLUE_CAR])
    for up_m, paint in (((0.6, 1.7), cab), ((1.7, 2.4), GLASS), ((2.4, 2.6), cab)):
        block(mesh, (2.2, 4.0), 1.18, up_m, paint)
    _axles(mesh, -2.4, 2.9)


def _cycle(mesh: Mesh, rgb: Colour) -> None:
    for ahead_m in (-0.52, 0.52):
        right, left = (circle((ahead_m, y_m, 0.33), 1, 0.33, 8) for y_m in (-0.03, 0.03))
        mesh.loft(right, left, RUBBER)
    block(mesh, (-0.3, 0.1), 0.16, (0.35, 0.95), PLASTIC)
    block(mesh, (0.35, 0.42), 0.32, (0.95, 1.02), PLASTIC)
    block(mesh, (-0.25, 0.1), 0.22, (0.95, 1.45), Material(rgb))
    block(mesh, (-0.08, 0.14), 0.1, (1.45, 1.7), Material((0.95, 0.95, 0.92)))


def _signal(mesh: Mesh, rgb: Colour) -> None:
    """It faces ahead."""
    housing = Material(RGBS[Look.DARK_LIGHT])
    mesh.box((-0.01, 0.0, 0.75), (0.28, *SIGNAL_SIZE_M[1:]), housing)
    for row, own in enumerate(_LIGHTS.values()):
        dim = (0.2 * own[0], 0.2 * own[1], 0.2 * own[2])
        lamp = Material(own if own == rgb else dim, glows=own == rgb)
        mesh.face(circle((0.15, 0.0, 0.29 + 0.46 * row), 0, 0.2, 8), lamp)


_DRAWINGS: dict[Look, tuple[Callable[[Mesh, Colour], None], Vector]] = {
    **dict.fromkeys(list(Look)[: Look.BUS], (draw_parked_sedan, CAR_SIZE_M)),
    Look.BUS: (_bus, (12.0, 2.5, 3.2)),
    Look.TRUCK: (_truck, (8.0, 2.5, 3.2)),
    Look.CYCLE: (_cycle, (1.7, 0.65, 1.7)),
    Look.PERSON: (draw_person, (0.25, 0.42, 1.7)),
    **dict.fromkeys(list(Look)[Look.RED_LIGHT :], (_signal, SIGNAL_SIZE_M)),
}


@functools.cache
def faces_of_look(look: Look) -> Array:
    """The five visible sides of its box, which stand in for it far away, then its true shape."""
    (draw, size_m), mesh = _DRAWINGS[look], Mesh()
    far_rgb = RGBS[Look.DARK_LIGHT if look.is_signal else look]
    mesh.box((0.0, 0.0, CAR_SIZE_M[2] / 2), CAR_SIZE_M, Material(far_rgb))
    draw(_WithoutLamps(mesh, np.divide(CAR_SIZE_M, size_m).tolist()), RGBS[look])
    faces = mesh.faces()[1:]  # a box starts with its underside
    faces["label"] = Label.TRAFFIC_LIGHT if look.is_signal else Label.VEHICLE
    return faces
