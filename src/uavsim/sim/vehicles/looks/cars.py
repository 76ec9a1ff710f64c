"""Cars. Most are a hull through cross-sections, with a cabin, wheels and lights."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from uavsim.geometry.pose import Vector
from uavsim.sim.vehicles.looks.parts import (
    GLASS,
    PLASTIC,
    RUBBER,
    STEEL,
    Outline,
    band,
    block,
    both_sides,
    circle,
    contact_patch,
    decal,
    mirrored,
    plate,
    shaded,
    skin,
    wheel_pair,
)
from uavsim.sim.world.surfaces import Colour, Material, Mesh, ScaledMesh

BRAKE_LAMP = 0
SEDAN_CABIN = plate(-1.62, 1.1, 0.75, 0.95), plate(-0.98, 0.36, 0.6, 1.44)  # its base and its roof
SEDAN_SIDE_M = 0.85

_SEDAN_M, _RACER_M = (4.6, 1.8, 1.45), (0.58, 0.31, 0.2)  # the sizes that they are drawn at
_LIFT_M = 0.006  # between layers of trim, so that the z-buffer can tell them apart
_SHOULDER_M = 0.10  # the bevel between a car's side and its top
_LIGHT_PLACE = (0.04, 0.28), (0.58, 0.9)  # across and up the nose or the tail
_WHITE = Material((0.94, 0.94, 0.92))
_HEADLIGHT = Material((1.0, 0.97, 0.82), glows=True)
_TAIL_LIGHT = Material((0.62, 0.05, 0.05), glows=True)
_UNLIT_LENSES = Material((0.55, 0.58, 0.62)), Material((0.33, 0.05, 0.05))
_BRAKE_LIGHT = Material((1.0, 0.16, 0.12), glows=True)


@dataclass(frozen=True)
class CarLook:
    """A car's `shape` at any size. Its wheels stay round, and stand on its axles."""

    draw: Callable[[Mesh, Colour, Vector, tuple[float, float]], None]
    size_m: Vector
    axles_m: tuple[float, float]  # ahead of the middle

    def __call__(self, mesh: Mesh, rgb: Colour) -> None:
        self.draw(mesh, rgb, self.size_m, self.axles_m)


class _Section(NamedTuple):
    ahead_m: float
    half_width_m: float
    bottom_m: float
    top_m: float

    def outline(self) -> list[Vector]:
        x, y, bottom_m, top_m = self
        left = [(x, y, bottom_m), (x, y, top_m - _SHOULDER_M), (x, y - _SHOULDER_M, top_m)]
        return left + mirrored(left)

    def end_face(self) -> list[Vector]:
        """The nose or the tail below the bevel, from the bottom left of whoever faces it."""
        x, y = self.ahead_m, math.copysign(self.half_width_m, self.ahead_m)
        low_m, high_m = self.bottom_m, self.top_m - _SHOULDER_M / 2
        return [(x, -y, low_m), (x, y, low_m), (x, y, high_m), (x, -y, high_m)]


def _hull(mesh: Mesh, sections: list[_Section], rgb: Colour, lit: bool = True) -> None:
    """`sections` run from tail to nose."""
    tail, nose = sections[0], sections[-1]
    half_width_m = max(section.half_width_m for section in sections)
    contact_patch(mesh, nose.ahead_m - tail.ahead_m, 2 * half_width_m + 0.08, 0.012)
    skin(mesh, [section.outline() for section in sections], Material(rgb))
    mesh.face(tail.outline()[::-1], Material(rgb))
    lights = (_HEADLIGHT, _TAIL_LIGHT) if lit else _UNLIT_LENSES
    for end, light in zip((nose.end_face(), tail.end_face()), lights, strict=True):
        mesh.face(decal(end, (0.0, 1.0), (0.0, 0.26), _LIFT_M), PLASTIC)
        mesh.face(decal(end, (0.37, 0.63), (0.16, 0.44), 2 * _LIFT_M), _WHITE)
        both_sides(mesh, decal(end, *_LIGHT_PLACE, _LIFT_M), light)
    mesh.face(decal(nose.end_face(), (0.32, 0.68), (0.56, 0.9), _LIFT_M), RUBBER)


def _cabin(mesh: Mesh, base: Outline, roof: Outline, paint: Material, pillar: float) -> None:
    """`pillar` is where the side windows part, as a share of the way from the back."""
    skin(mesh, [base, roof], paint)
    back, right, front, _ = band(base, roof)
    for screen in (back, front):
        mesh.face(decal(screen, (0.06, 0.94), (0.16, 0.93), _LIFT_M), GLASS)
    for window in ((0.07, pillar - 0.018), (pillar + 0.018, 0.955)):
        both_sides(mesh, decal(right, window, (0.14, 0.88), _LIFT_M), GLASS)
    x, y, z = base[2]
    for side in (-1, 1):
        mesh.box((x - 0.3, side * (y + 0.05), z + 0.11), (0.07, 0.18, 0.09), paint)


def _wheels(mesh: Mesh, axles_m: tuple[float, float], side_m: float, radius_m: float) -> None:
    """They stand a little proud of the hull's side, in front of dark arches."""
    for ahead_m in axles_m:
        wheel_pair(
            mesh, (ahead_m, side_m + 0.03, radius_m), 0.22, 12, [(0.62, STEEL), (0.2, PLASTIC)]
        )
        wheel_arches(mesh, ahead_m, side_m, radius_m)


def wheel_arches(mesh: Mesh, ahead_m: float, side_m: float, radius_m: float) -> None:
    arch_m, angles_rad = 1.2 * radius_m, (math.radians(200 - 220 * n / 7) for n in range(8))
    arch = [
        (ahead_m + arch_m * math.cos(a), side_m + _LIFT_M, radius_m + arch_m * math.sin(a))
        for a in angles_rad
    ]
    both_sides(mesh, arch, PLASTIC)


def _stripes(mesh: Mesh, ridge_m: list[tuple[float, float]], material: Material) -> None:
    """Two racing stripes over points given as ahead and up."""
    for (back_m, back_up_m), (front_m, front_up_m) in itertools.pairwise(ridge_m):
        back, front = (
            [(x, y, z + _LIFT_M) for y in (0.05, 0.22)]
            for x, z in ((back_m, back_up_m), (front_m, front_up_m))
        )
        both_sides(mesh, [back[0], *front, back[1]], material)


def _top_line(sections: list[_Section]) -> list[tuple[float, float]]:
    return [(section.ahead_m, section.top_m) for section in sections]


def draw_sports_car(mesh: Mesh, rgb: Colour) -> None:
    sections = [
        _Section(-1.88, 0.70, 0.26, 0.72),
        _Section(-1.55, 0.78, 0.16, 0.80),
        _Section(0.75, 0.78, 0.16, 0.78),
        _Section(1.52, 0.78, 0.16, 0.70),
        _Section(1.88, 0.64, 0.18, 0.50),
    ]
    _hull(mesh, sections, rgb)
    _cabin(mesh, plate(-1.4, 0.75, 0.66, 0.78), plate(-0.6, 0.08, 0.5, 1.14), PLASTIC, 0.35)
    _wheels(mesh, (-1.15, 1.15), 0.78, 0.28)
    _stripes(mesh, _top_line(sections[2:]), RUBBER)
    mesh.box((-1.72, 0.0, 0.97), (0.28, 1.5, 0.035), shaded(rgb, 0.9))
    for side_m in (-0.45, 0.45):
        mesh.box((-1.7, side_m, 0.85), (0.12, 0.04, 0.22), RUBBER)


def draw_hatchback(mesh: Mesh, rgb: Colour) -> None:
    sections = [
        _Section(-1.88, 0.72, 0.26, 0.82),
        _Section(-1.65, 0.78, 0.18, 0.86),
        _Section(0.90, 0.78, 0.18, 0.86),
        _Section(1.60, 0.78, 0.18, 0.78),
        _Section(1.88, 0.68, 0.22, 0.66),
    ]
    _hull(mesh, sections, rgb)
    _cabin(mesh, plate(-1.72, 0.9, 0.68, 0.84), plate(-1.35, 0.25, 0.56, 1.34), Material(rgb), 0.45)
    _wheels(mesh, (-1.2, 1.2), 0.78, 0.3)
    _stripes(mesh, _top_line(sections[2:]), _WHITE)
    _stripes(mesh, [(-1.35, 1.34), (0.25, 1.34)], _WHITE)


def sedan_body(mesh: Mesh, rgb: Colour, lit: bool = True) -> tuple[list[Vector], list[Vector]]:
    """Without wheels. Returns the faces of its nose and its tail."""
    sections = [
        _Section(-2.28, 0.76, 0.32, 0.90),
        _Section(-1.90, 0.85, 0.20, 0.97),
        _Section(1.10, 0.85, 0.20, 0.95),
        _Section(1.90, 0.85, 0.20, 0.84),
        _Section(2.28, 0.72, 0.24, 0.70),
    ]
    _hull(mesh, sections, rgb, lit)
    _cabin(mesh, *SEDAN_CABIN, Material(rgb), 0.48)
    return sections[-1].end_face(), sections[0].end_face()


def draw_parked_sedan(mesh: Mesh, rgb: Colour, wheelbase_m: float = 2.75) -> None:
    sedan_body(mesh, rgb)
    _wheels(mesh, (-wheelbase_m / 2, wheelbase_m / 2), SEDAN_SIDE_M, 0.32)


def _scaled(mesh: Mesh, size_m: Vector, drawn_m: Vector) -> tuple[Mesh, Mesh, float]:
    """A mesh for the body, one for the wheels, and the scale of their radius."""
    ahead, left, up = (size / drawn for size, drawn in zip(size_m, drawn_m, strict=True))
    wheel = min(ahead, up)
    return ScaledMesh(mesh, (ahead, left, up)), ScaledMesh(mesh, (wheel, left, wheel)), wheel


def draw_sedan(mesh: Mesh, rgb: Colour, size_m: Vector, axles_m: tuple[float, float]) -> None:
    body, wheels, scale = _scaled(mesh, size_m, _SEDAN_M)
    _, tail = sedan_body(body, rgb)
    _wheels(wheels, (axles_m[0] / scale, axles_m[1] / scale), SEDAN_SIDE_M, 0.32)
    both_sides(body, decal(tail, *_LIGHT_PLACE, 2 * _LIFT_M), _BRAKE_LIGHT, BRAKE_LAMP)


def draw_racer(mesh: Mesh, rgb: Colour, size_m: Vector, axles_m: tuple[float, float]) -> None:
    """A bare model car: bumpers, and a deck that carries a computer, a lidar and a camera."""
    body, wheels, scale = _scaled(mesh, size_m, _RACER_M)
    contact_patch(body, 0.56, 0.3, 0.004)
    block(body, (-0.26, 0.26), 0.06, (0.025, 0.1), PLASTIC)
    for ends_m in ((-0.288, -0.26), (0.26, 0.288)):
        block(body, ends_m, 0.1, (0.03, 0.07), RUBBER)
    skin(body, [plate(-0.22, 0.2, 0.095, up_m, 0.03) for up_m in (0.1, 0.11)], Material(rgb))
    block(body, (-0.18, -0.07), 0.05, (0.11, 0.15), STEEL)
    block(body, (0.17, 0.195), 0.045, (0.11, 0.145), GLASS)
    block(body, (-0.028, 0.028), 0.028, (0.11, 0.155), RUBBER)
    head = [circle((0.0, 0.0, up_m), 2, 0.024, 8) for up_m in (0.155, 0.19)]
    skin(body, head, Material((0.95, 0.45, 0.08)))
    for ahead_m in axles_m:
        wheel_pair(wheels, (ahead_m / scale, 0.152, 0.052), 0.045, 12, [(0.6, STEEL)])
