"""A parking robot: a slab with four turntables, clamp arms along its sides and a light strip."""

from collections.abc import Callable, Sequence

from uavsim.geometry.planar import Point2D
from uavsim.sim.descriptors import BodyShape
from uavsim.sim.vehicles.looks.parts import (
    PLASTIC,
    RUBBER,
    STEEL,
    circle,
    contact_patch,
    plate,
    skin,
)
from uavsim.sim.world.surfaces import Colour, Material, Mesh

CLAMPED_LAMP = 0

_LIFT_M = 0.003  # between layers of trim, so that the z-buffer can tell them apart
_LEAST_TABLE_M = 0.02
_FREE = Material((0.20, 0.90, 0.55), glows=True)
_CLAMPED = Material((1.0, 0.20, 0.12), glows=True)


def parking_robot_shape(
    body: BodyShape, wheels: Sequence[Point2D]
) -> Callable[[Mesh, Colour], None]:
    nose_m, side_m = body.length_m / 2 - 3 * _LIFT_M, body.width_m / 2 - 3 * _LIFT_M
    deck_m, cut_m = body.height_m - 4 * _LIFT_M, min(body.length_m, body.width_m) / 10
    foot_m, waist_m, low_m, high_m = (share * body.height_m for share in (0.15, 0.4, 0.55, 0.72))
    room_m = min(side_m / 2, *(min(nose_m - abs(x_m), side_m - abs(y_m)) for x_m, y_m in wheels))
    table_m = max(0.75 * room_m, _LEAST_TABLE_M)

    def draw(mesh: Mesh, rgb: Colour) -> None:
        contact_patch(mesh, body.length_m, body.width_m, 0.014)
        skirt = [plate(-nose_m, nose_m, side_m, up_m, cut_m) for up_m in (foot_m, waist_m)]
        skin(mesh, skirt, RUBBER)
        shell = [plate(-nose_m, nose_m, side_m, up_m, cut_m) for up_m in (waist_m, deck_m)]
        skin(mesh, shell, Material(rgb))
        mesh.face(plate(-0.9 * nose_m, 0.9 * nose_m, 0.3 * side_m, deck_m + _LIFT_M), PLASTIC)
        tip = [(0.82, 0.0), (0.6, 0.2), (0.6, -0.2)]
        mesh.face([(x * nose_m, y * side_m, deck_m + 2 * _LIFT_M) for x, y in tip], STEEL)
        for wheel in wheels:
            for layer, (share, material) in enumerate(((1.0, PLASTIC), (0.55, STEEL)), 1):
                centre_m = (*wheel, deck_m + layer * _LIFT_M)
                mesh.face(circle(centre_m, 2, share * table_m, 10), material)
        for end in (-1, 1):
            for side in (-1, 1):
                centre_m = (end * 0.27 * nose_m, side * 0.8 * side_m, deck_m + _LIFT_M)
                mesh.box(centre_m, (0.48 * nose_m, 0.2 * side_m, 4 * _LIFT_M), STEEL)
        for layer, (light, lamp) in enumerate(((_FREE, -1), (_CLAMPED, CLAMPED_LAMP)), 1):
            top_m = deck_m + (layer + 1) * _LIFT_M
            mesh.face(plate(-0.7 * nose_m, 0.45 * nose_m, 0.06 * side_m, top_m), light, lamp=lamp)
            x_m, y_m = nose_m + layer * _LIFT_M, 0.6 * side_m
            for end in (-1, 1):
                strip = ((-y_m, low_m), (y_m, low_m), (y_m, high_m), (-y_m, high_m))
                mesh.face([(end * x_m, end * y, z) for y, z in strip], light, lamp=lamp)

    return draw
