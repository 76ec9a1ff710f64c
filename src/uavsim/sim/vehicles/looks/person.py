"""A person in a high-visibility vest and a helmet."""

from uavsim.sim.vehicles.looks.parts import PLASTIC, RUBBER, STEEL, block, contact_patch
from uavsim.sim.world.surfaces import Colour, Material, Mesh

_TROUSERS = Material((0.16, 0.22, 0.36))
_SKIN = Material((0.80, 0.60, 0.46))
_HELMET = Material((0.95, 0.95, 0.92))


def draw_person(mesh: Mesh, rgb: Colour) -> None:
    contact_patch(mesh, 0.36, 0.38, 0.012)
    for side in (-1, 1):
        stride_m = 0.06 * side
        mesh.box((stride_m + 0.02, side * 0.075, 0.04), (0.23, 0.11, 0.08), RUBBER)
        mesh.box((stride_m / 2, side * 0.075, 0.47), (0.15, 0.13, 0.78), _TROUSERS)
        mesh.box((-stride_m / 2, side * 0.17, 1.15), (0.1, 0.055, 0.52), _TROUSERS)
        mesh.box((-stride_m / 2, side * 0.17, 0.84), (0.08, 0.045, 0.1), _SKIN)
        mesh.box((0.09, side * 0.04, 1.57), (0.012, 0.025, 0.02), PLASTIC)
    block(mesh, (-0.11, 0.11), 0.14, (0.86, 1.43), Material(rgb))
    block(mesh, (-0.115, 0.115), 0.145, (1.05, 1.11), STEEL)
    block(mesh, (-0.09, 0.09), 0.08, (1.43, 1.62), _SKIN)
    block(mesh, (-0.11, 0.13), 0.095, (1.62, 1.7), _HELMET)
