"""Triangles before they have a place in a model, and those of the simple shapes.

Each shape is centred on its origin, with its axis along z, as in URDF and SDF.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from transforms3d.axangles import axangle2mat

from uavsim.importers.extra import library
from uavsim.importers.poses import IDENTITY
from uavsim.sim.records import Array
from uavsim.sim.world.surfaces import Colour

_ROUNDNESS_M = 0.002  # how far a flat side may lie inside a round one
_FEWEST_SIDES, _MOST_SIDES = 16, 128
_SQUARE = np.array([(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)])
_TWO_TRIANGLES = np.array([(0, 1, 2), (0, 2, 3)])


class Paint(NamedTuple):
    rgb: Colour
    image: Array | None = None  # as in `Model.images`


class Piece(NamedTuple):
    """Triangles of one material."""

    vertices: Array
    triangles: Array
    uv: Array | None = None
    paint: Paint | None = None  # a mesh's own
    to_shape: Array = IDENTITY  # from `vertices` to metres in the whole shape's frame
    names: tuple[str, ...] = ()  # those by which a `<submesh>` may ask for it

    def points_m(self) -> Array:
        points_m: Array = self.vertices @ self.to_shape[:3, :3].T + self.to_shape[:3, 3]
        return points_m


Shape = tuple[Piece, ...]


def moved(shape: Shape, matrix: Array) -> Shape:
    return tuple(piece._replace(to_shape=matrix @ piece.to_shape) for piece in shape)


def box(size_m: Sequence[float]) -> Shape:
    x, y, z = np.eye(3)
    # Each side's directions to the right and upwards, as seen from outside.
    sides = ((y, z), (-y, z), (-x, z), (x, z), (x, y), (x, -y))
    vertices = np.vstack([(_SQUARE - 0.5) @ side + np.cross(*side) / 2 for side in sides])
    triangles = np.vstack([_TWO_TRIANGLES + 4 * side for side in range(6)])
    return (Piece(vertices * size_m, triangles, np.tile(_SQUARE, (6, 1))),)


def plane(normal: Sequence[float], size_m: Sequence[float]) -> Shape:
    up = np.divide(normal, math.hypot(*normal))
    axis = np.cross((0.0, 0.0, 1.0), up)
    turn = axangle2mat(
        axis if np.linalg.norm(axis) > 1e-9 else (1.0, 0.0, 0.0), math.acos(np.clip(up[2], -1, 1))
    )
    return (Piece(((_SQUARE - 0.5) * size_m) @ turn[:, :2].T, _TWO_TRIANGLES, _SQUARE),)


def cylinder(radius_m: float, length_m: float) -> Shape:
    half_m = length_m / 2
    return _revolved(np.array([(0, -half_m), (radius_m, -half_m), (radius_m, half_m), (0, half_m)]))


def cone(radius_m: float, length_m: float) -> Shape:
    return _revolved(np.array([(0, -length_m / 2), (radius_m, -length_m / 2), (0, length_m / 2)]))


def capsule(radius_m: float, length_m: float) -> Shape:
    """`length_m` is that of the straight part."""
    angles_rad = np.linspace(0, math.pi / 2, _sides(radius_m) // 4 + 1)
    top_m = radius_m * np.column_stack([np.sin(angles_rad[::-1]), np.sin(angles_rad)])
    top_m[:, 1] += length_m / 2
    return _revolved(np.vstack([top_m[::-1] * (1, -1), top_m[0 if length_m else 1 :]]))


def sphere(radius_m: float) -> Shape:
    return capsule(radius_m, 0.0)


def ellipsoid(radii_m: Sequence[float]) -> Shape:
    (ball,) = sphere(max(radii_m))
    return (ball._replace(vertices=ball.vertices * radii_m / (max(radii_m) or 1.0)),)


def _sides(radius_m: float) -> int:
    needed = math.pi * math.sqrt(radius_m / (2 * _ROUNDNESS_M))
    return 4 * math.ceil(min(max(needed, _FEWEST_SIDES), _MOST_SIDES) / 4)


def _revolved(profile_m: Array) -> Shape:
    """`profile_m` is rows of radius and height, from the axis at the bottom to it at the top."""
    sides = _sides(profile_m[:, 0].max())
    turns = np.linspace(0, 1, sides + 1)
    angles_rad = turns % 1 * math.tau
    radii_m, heights_m = profile_m[:, :1], profile_m[:, 1:] + 0 * turns
    vertices = np.dstack([radii_m * np.cos(angles_rad), radii_m * np.sin(angles_rad), heights_m])
    uv = np.dstack([turns + 0 * radii_m, heights_m / (np.ptp(heights_m) or 1.0) + 0.5])
    grid = np.arange(heights_m.size).reshape(heights_m.shape)
    lower = np.dstack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:]])[1:]
    upper = np.dstack([grid[:-1, :-1], grid[1:, 1:], grid[1:, :-1]])[:-1]
    triangles = np.vstack([lower, upper]).reshape(-1, 3)
    return (Piece(vertices.reshape(-1, 3), triangles, uv.reshape(-1, 2)),)


def _wound(outline_m: Array, anticlockwise: bool) -> Array:
    x, y = outline_m.T
    return (
        outline_m if (x @ np.roll(y, -1) > y @ np.roll(x, -1)) == anticlockwise else outline_m[::-1]
    )


def prism(outlines_m: Sequence[Array], height_m: float) -> Shape:
    """Outlines on z = 0, raised. One that lies inside another is a hole in it."""
    from matplotlib.path import Path as Polygon

    starts_m = np.array([outline[0] for outline in outlines_m])
    holds = np.array([Polygon(outline).contains_points(starts_m) for outline in outlines_m])
    np.fill_diagonal(holds, False)
    depths, pieces = holds.sum(axis=0), []
    for index in np.flatnonzero(depths % 2 == 0).tolist():
        holes = np.flatnonzero(holds[index] & (depths == depths[index] + 1)).tolist()
        rings = [_wound(outlines_m[one], one == index) for one in (index, *holes)]
        points_m, ends = np.vstack(rings), np.cumsum([len(ring) for ring in rings])
        lid = library("mapbox_earcut").triangulate_float64(points_m, ends.astype(np.uint32))
        count, lid = len(points_m), lid.reshape(-1, 3)
        here = np.arange(count)
        after = np.concatenate([np.roll(ring, -1) for ring in np.split(here, ends[:-1])])
        walls = np.column_stack([here, after, after + count, here + count])[:, _TWO_TRIANGLES]
        vertices = np.vstack([np.insert(points_m, 2, z_m, axis=1) for z_m in (0.0, height_m)])
        pieces.append(Piece(vertices, np.vstack([lid[:, ::-1], lid + count, *walls])))
    return tuple(pieces)
