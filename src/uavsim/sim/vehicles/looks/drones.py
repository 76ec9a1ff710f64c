"""The two aircraft. Green lights are ahead and red ones behind."""

import math

from uavsim.geometry.pose import Vector
from uavsim.sim.vehicles.airframe import ROTOR_OFFSET_M
from uavsim.sim.vehicles.looks.parts import GLASS, PLASTIC, RUBBER, STEEL, band, circle, plate, skin
from uavsim.sim.world.surfaces import Colour, Material, Mesh

_SHELL = Material((0.93, 0.94, 0.95))
_GREEN = Material((0.2, 1.0, 0.35), glows=True)
_RED = Material((1.0, 0.15, 0.12), glows=True)
_CORNERS = ((1, 1), (1, -1), (-1, 1), (-1, -1))  # ahead and left


def _propeller(
    mesh: Mesh, hub_m: Vector, radius_m: float, angle_rad: float, paint: Material
) -> None:
    x, y, z = hub_m
    for reach_m in (radius_m, -radius_m):
        cos, sin = reach_m * math.cos(angle_rad), reach_m * math.sin(angle_rad)
        blade = [
            (x + cos * out - sin * aside, y + sin * out + cos * aside, z)
            for out, aside in ((0.0, 0.0), (0.45, -0.16), (1.0, -0.02), (0.7, 0.12))
        ]
        mesh.face(blade, paint)
        mesh.face(blade[::-1], paint)


def _arm(mesh: Mesh, tip_m: Vector, half_width_m: float, material: Material) -> None:
    """A square spar from the middle out to `tip_m`. Both its ends are hidden."""
    x, y, z = tip_m
    share = half_width_m / math.hypot(x, y)
    root = [
        (-y * share * left, x * share * left, z + half_width_m * up)
        for left, up in ((-1, -1), (1, -1), (1, 1), (-1, 1))
    ]
    for face in band(root, [(a + x, b + y, c) for a, b, c in root]):
        mesh.face(face, material)


def _camera(mesh: Mesh, lens_m: Vector, side_m: float) -> None:
    x, y, z = lens_m
    mesh.box((x - side_m / 2 - 0.001, y, z), (side_m, side_m, side_m), RUBBER)
    mesh.face(circle(lens_m, 0, 0.36 * side_m, 8), Material((0.35, 0.50, 0.80)))


def draw_quadrotor(mesh: Mesh, rgb: Colour) -> None:
    belly, waist = plate(-0.06, 0.055, 0.028, 0.038, 0.012), plate(-0.08, 0.07, 0.04, 0.066, 0.02)
    mesh.face(belly[::-1], PLASTIC)
    for face in band(belly, waist):
        mesh.face(face, PLASTIC)
    skin(mesh, [waist, plate(-0.06, 0.035, 0.024, 0.094, 0.012)], Material(rgb))
    _camera(mesh, (0.09, 0.0, 0.05), 0.028)
    for number, (ahead, left) in enumerate(_CORNERS):
        x, y = ahead * ROTOR_OFFSET_M, left * ROTOR_OFFSET_M
        _arm(mesh, (x, y, 0.068), 0.006, PLASTIC)
        skin(mesh, [circle((x, y, z), 2, 0.014, 6) for z in (0.074, 0.102)], STEEL)
        light = [circle((x, y, z), 2, 0.014, 6) for z in (0.074, 0.058)]
        skin(mesh, [ring[::-1] for ring in light], _GREEN if ahead > 0 else _RED)
        leg = [circle((x, y, z), 2, radius_m, 4) for z, radius_m in ((0.058, 0.008), (0.0, 0.004))]
        skin(mesh, [ring[::-1] for ring in leg], RUBBER)
        _propeller(
            mesh, (x, y, 0.105), 0.08, 2.2 + 0.9 * number, Material(rgb) if ahead > 0 else RUBBER
        )


def draw_ducted_drone(mesh: Mesh, rgb: Colour) -> None:
    belly, waist = plate(-0.07, 0.1, 0.03, 0.11, 0.015), plate(-0.11, 0.13, 0.05, 0.19, 0.032)
    mesh.face(belly[::-1], _SHELL)
    skin(mesh, [belly, waist, plate(-0.09, 0.08, 0.04, 0.25, 0.024)], _SHELL)
    skin(mesh, [plate(-0.06, 0.055, 0.028, 0.25), plate(-0.04, 0.02, 0.018, 0.275)], GLASS)
    _camera(mesh, (0.15, 0.0, 0.03), 0.05)
    skin(mesh, [plate(0.11, 0.13, 0.008, 0.055), plate(0.07, 0.095, 0.01, 0.115)], PLASTIC)
    mesh.face(circle((0.131, 0.0, 0.19), 0, 0.014, 4), _GREEN)
    mesh.face(circle((-0.111, 0.0, 0.19), 0, 0.014, 4)[::-1], _RED)
    for number, (ahead, left) in enumerate(_CORNERS):
        x, y = ahead * 0.112, left * 0.12
        _arm(mesh, (x, y, 0.195), 0.007, PLASTIC)
        low, high = (circle((x, y, z), 2, 0.078, 10) for z in (0.19, 0.23))
        throat = circle((x, y, 0.23), 2, 0.068, 10)
        for face in (*band(low, high), *band(high, throat)):
            mesh.face(face, Material(rgb))
        for face in band(throat, low):
            mesh.face(face, PLASTIC)
        leg = [circle((x, y, z), 2, radius_m, 4) for z, radius_m in ((0.0, 0.004), (0.217, 0.014))]
        skin(mesh, leg, STEEL)
        _propeller(mesh, (x, y, 0.219), 0.064, 2.2 + 0.9 * number, RUBBER)
