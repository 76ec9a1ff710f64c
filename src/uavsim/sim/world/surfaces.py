"""What things are made of, and shapes that are only seen: the faces of tracks and vehicles."""

import enum
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from uavsim.geometry.pose import Vector
from uavsim.sim.records import FACE, Array
from uavsim.sim.world.textures import Texture

Colour = tuple[float, float, float]


class Label(enum.IntEnum):
    """The classes of a segmentation image."""

    SKY = 0
    GROUND = 1
    ROAD = 2
    LANE_MARKING = 3
    WALL = 4
    OBSTACLE = 5
    BUILDING = 6
    VEHICLE = 7
    MARKER = 8
    TRAFFIC_LIGHT = 9
    VEGETATION = 10


class Material(NamedTuple):
    """The colour, texture and segmentation class of a surface."""

    rgb: Colour
    label: Label = Label.OBSTACLE
    texture: Texture = Texture.PLAIN
    tile_width_m: float = 1.0
    tile_height_m: float = 1.0
    glows: bool = False  # lit from within: the sun and the night leave it alone


class Blink(NamedTuple):
    """Shown for `on_ticks` of every `cycle_ticks`, starting at `on_tick`."""

    cycle_ticks: int = 0
    on_tick: int = 0
    on_ticks: int = 0


STEADY = Blink()


class Mesh:
    """Collects faces. A face is seen from the side where its corners run anticlockwise."""

    def __init__(self) -> None:
        self.instance = 0  # the id that new faces get
        self._rows: list[tuple[object, ...]] = []

    def face(
        self,
        corners_m: Sequence[Vector],
        material: Material,
        *,
        lamp: int = -1,
        blink: Blink = STEADY,
    ) -> None:
        """Add a flat convex polygon. Level ones share one texture grid; others have their own."""
        for second in range(1, len(corners_m) - 1, 2):
            last = min(second + 2, len(corners_m) - 1)
            quad_m = (corners_m[0], corners_m[second], corners_m[second + 1], corners_m[last])
            paint = (material.rgb, material.texture, material.label, material.glows)
            places = _texture_places(quad_m, material)
            self._rows.append((quad_m, places, *paint, lamp, *blink, self.instance))

    def loft(self, start_m: Sequence[Vector], end_m: Sequence[Vector], material: Material) -> None:
        """Add a closed solid between two outlines, anticlockwise seen from beyond `end_m`."""
        self.face(start_m[::-1], material)
        self.face(end_m, material)
        for corner in range(len(start_m)):
            before = corner - 1
            self.face((start_m[before], start_m[corner], end_m[corner], end_m[before]), material)

    def box(self, centre_m: Vector, size_m: Vector, material: Material) -> None:
        """Add a box along the frame's axes."""
        x, y, z = centre_m
        long, wide, tall = (side / 2 for side in size_m)
        outline = ((-long, -wide), (long, -wide), (long, wide), (-long, wide))
        bottom, top = ([(x + a, y + b, z + c) for a, b in outline] for c in (-tall, tall))
        self.loft(bottom, top, material)

    def faces(self) -> Array:
        """The faces so far, as `FACE` records."""
        return np.array(self._rows, FACE)


class ScaledMesh(Mesh):
    """Passes its faces on to `target`, stretched by a factor along each axis."""

    def __init__(self, target: Mesh, scale: Sequence[float]) -> None:
        super().__init__()
        self._target, self._scale = target, scale

    def face(self, corners_m: Sequence[Vector], *arguments: Any, **options: Any) -> None:
        ahead, left, up = self._scale
        scaled_m = [(x * ahead, y * left, z * up) for x, y, z in corners_m]
        self._target.face(scaled_m, *arguments, **options)


def _texture_places(quad_m: Sequence[Vector], material: Material) -> list[tuple[float, float]]:
    """Texture positions of corners 0, 1 and 3, kept positive because texels round towards zero."""
    if material.texture == Texture.PLAIN:
        return [(0.0, 0.0)] * 3
    origin, side, _, rise = quad_m
    if origin[2] == side[2] == rise[2]:
        places_m = [point[:2] for point in (origin, side, rise)]
    else:
        side_m, rise_m = math.dist(origin, side), math.dist(origin, rise)
        along_m = (side_m**2 + rise_m**2 - math.dist(side, rise) ** 2) / (2 * side_m)
        places_m = [(0, 0), (side_m, 0), (along_m, math.sqrt(max(rise_m**2 - along_m**2, 0)))]
    places = [(u / material.tile_width_m, v / material.tile_height_m) for u, v in places_m]
    least_u, least_v = (math.floor(min(values)) for values in zip(*places, strict=True))
    return [(u - least_u, v - least_v) for u, v in places]
