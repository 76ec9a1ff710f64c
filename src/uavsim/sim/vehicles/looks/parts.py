"""Pieces that vehicles are drawn from. They leave out faces that nobody sees."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from uavsim.geometry.pose import Vector
from uavsim.sim.world.surfaces import Colour, Material, Mesh

Outline = Sequence[Vector]

RUBBER = Material((0.09, 0.09, 0.10))
PLASTIC = Material((0.17, 0.18, 0.20))
STEEL = Material((0.80, 0.82, 0.85))
GLASS = Material((0.13, 0.20, 0.28))
_SHADE = Material((0.21, 0.21, 0.22))


def shaded(rgb: Colour, factor: float) -> Material:
    return Material((rgb[0] * factor, rgb[1] * factor, rgb[2] * factor))


def mirrored(outline: Outline) -> list[Vector]:
    """The same face on the vehicle's other side."""
    return [(x, -y, z) for x, y, z in reversed(outline)]


def both_sides(mesh: Mesh, outline: Outline, material: Material, lamp: int = -1) -> None:
    mesh.face(outline, material, lamp=lamp)
    mesh.face(mirrored(outline), material, lamp=lamp)


def circle(centre_m: Vector, axis: int, radius_m: float, sides: int) -> list[Vector]:
    """A polygon that faces along axis 0 (x), 1 (y) or 2 (z)."""
    outline = []
    for side in range(sides):
        point, angle_rad = list(centre_m), math.tau * (side + 0.5) / sides
        point[(axis + 1) % 3] += radius_m * math.cos(angle_rad)
        point[(axis + 2) % 3] += radius_m * math.sin(angle_rad)
        outline.append((point[0], point[1], point[2]))
    return outline


def plate(
    back_m: float, front_m: float, half_width_m: float, up_m: float, cut_m: float = 0.0
) -> list[Vector]:
    """A level rectangle that faces up, with `cut_m` off its corners."""
    right = [(back_m + cut_m, -half_width_m, up_m), (front_m - cut_m, -half_width_m, up_m)]
    if cut_m:
        inner_m = cut_m - half_width_m
        right = [(back_m, inner_m, up_m), *right, (front_m, inner_m, up_m)]
    return right + mirrored(right)


def band(start: Outline, end: Outline) -> list[list[Vector]]:
    """The faces between two outlines that run anticlockwise seen from beyond `end`."""
    return [[start[one - 1], start[one], end[one], end[one - 1]] for one in range(len(start))]


def skin(mesh: Mesh, outlines: Sequence[Outline], material: Material) -> None:
    """A hull through the outlines, closed at the last one only."""
    for start, end in itertools.pairwise(outlines):
        for quad in band(start, end):
            mesh.face(quad, material)
    mesh.face(outlines[-1], material)


def block(
    mesh: Mesh,
    along_m: tuple[float, float],
    half_width_m: float,
    up_m: tuple[float, float],
    material: Material,
) -> None:
    """A box on the centre line, without an underside."""
    skin(mesh, [plate(*along_m, half_width_m, level_m) for level_m in up_m], material)


def decal(
    quad: Outline, across: tuple[float, float], up: tuple[float, float], lift_m: float
) -> list[Vector]:
    """A patch just off a face. Its edges are shares of the way from corner 0 to 1, and 0 to 3."""
    a, b, c, d = np.array(quad)
    normal = np.cross(c - a, d - b)
    off_m = normal * lift_m / np.linalg.norm(normal)
    places = ((across[0], up[0]), (across[1], up[0]), (across[1], up[1]), (across[0], up[1]))
    points = ((1 - v) * (a + u * (b - a)) + v * (d + u * (c - d)) + off_m for u, v in places)
    return [(x, y, z) for x, y, z in points]


def wheel_pair(
    mesh: Mesh, outer_m: Vector, width_m: float, sides: int, hubs: Sequence[tuple[float, Material]]
) -> None:
    """Wheels on the ground. `outer_m` is the left one's hub; `hubs` are shares of its radius."""
    x, y, radius_m = outer_m
    inner, outer = (
        circle((x, y - depth_m, radius_m), 1, radius_m, sides) for depth_m in (width_m, 0)
    )
    for face in (*band(inner, outer), inner[::-1], outer):
        both_sides(mesh, face, RUBBER)
    for layer, (share, material) in enumerate(hubs, 1):
        centre_m = (x, y + layer * radius_m / 80, radius_m)
        both_sides(
            mesh, circle(centre_m, 1, share * radius_m, sides if layer == 1 else 6), material
        )


def contact_patch(mesh: Mesh, length_m: float, width_m: float, up_m: float) -> None:
    """Shade on the ground, without which a vehicle seems to float. `up_m` clears road paint."""
    mesh.face(plate(-length_m / 2, length_m / 2, width_m / 2, up_m, width_m / 8), _SHADE)
