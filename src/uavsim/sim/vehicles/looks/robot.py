"""The KS0223, and a plain rover."""

import itertools

from uavsim.sim.vehicles.led_matrix import COLUMNS, ROWS, lamp_of
from uavsim.sim.vehicles.looks.parts import (
    PLASTIC,
    RUBBER,
    STEEL,
    block,
    both_sides,
    circle,
    contact_patch,
    plate,
    skin,
    wheel_pair,
)
from uavsim.sim.world.surfaces import Colour, Material, Mesh

_LED = Material((0.35, 0.80, 1.0), glows=True)
_LED_PITCH_M, _LED_SIDE_M = 0.005, 0.0042
_MATRIX_AHEAD_M, _MATRIX_TOP_M = 0.1225, 0.060


def _led_matrix(mesh: Mesh) -> None:
    for column, row in itertools.product(range(COLUMNS), range(ROWS)):
        # Whoever faces the robot has its right side on their left.
        left_m = (column - (COLUMNS - 1) / 2) * _LED_PITCH_M
        centre_m = (_MATRIX_AHEAD_M, left_m, _MATRIX_TOP_M - (row + 0.5) * _LED_PITCH_M)
        mesh.face(circle(centre_m, 0, _LED_SIDE_M / 2**0.5, 4), _LED, lamp=lamp_of(column, row))


def draw_robot(mesh: Mesh, rgb: Colour) -> None:
    contact_patch(mesh, 0.23, 0.14, 0.003)
    for ahead_m in (-0.062, 0.062):
        wheel_pair(mesh, (ahead_m, 0.074, 0.031), 0.023, 10, [(0.62, Material((0.96, 0.78, 0.12)))])
    block(mesh, (-0.112, 0.122), 0.046, (0.016, 0.064), PLASTIC)
    skin(mesh, [plate(-0.122, 0.122, 0.06, up_m) for up_m in (0.064, 0.069)], Material(rgb))
    block(mesh, (-0.085, 0.005), 0.029, (0.069, 0.079), Material((0.10, 0.50, 0.25)))
    block(mesh, (-0.088, -0.066), 0.025, (0.079, 0.093), STEEL)
    block(mesh, (0.058, 0.078), 0.008, (0.069, 0.095), Material(rgb))
    block(mesh, (0.062, 0.086), 0.018, (0.095, 0.12), RUBBER)
    mesh.face(circle((0.0865, 0.0, 0.1075), 0, 0.009, 6), Material((0.35, 0.50, 0.80)))
    block(mesh, (0.108, 0.116), 0.026, (0.069, 0.089), Material((0.08, 0.20, 0.45)))
    both_sides(mesh, circle((0.1165, 0.014, 0.079), 0, 0.009, 6), STEEL)
    _led_matrix(mesh)


def draw_rover(mesh: Mesh, rgb: Colour) -> None:
    contact_patch(mesh, 0.48, 0.39, 0.003)
    for ahead_m in (-0.15, 0.15):
        wheel_pair(mesh, (ahead_m, 0.197, 0.085), 0.045, 12, [(0.55, STEEL)])
    block(mesh, (-0.23, 0.23), 0.145, (0.04, 0.17), PLASTIC)
    skin(mesh, [plate(-0.25, 0.25, 0.18, up_m, 0.04) for up_m in (0.175, 0.215)], Material(rgb))
    block(mesh, (0.1, 0.17), 0.035, (0.215, 0.25), RUBBER)
