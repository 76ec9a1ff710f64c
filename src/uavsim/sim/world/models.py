"""Shapes that were imported from a user's files: triangles, their paint, and where they stand."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from uavsim.sim.records import Array
from uavsim.sim.world.surfaces import Colour

NO_IMAGE = -1


class Surface(NamedTuple):
    """Triangles of one material, in their own frame. Each is seen, and solid, from both sides."""

    vertices_m: Array  # float32, (vertices, 3)
    triangles: Array  # uint32, (triangles, 3): rows of `vertices_m`
    rgb: Colour  # it multiplies the image
    image: int = NO_IMAGE  # an index into the model's images
    uv: Array | None = None  # float32, (vertices, 2). The image repeats; v = 0 is its bottom row.


class Placement(NamedTuple):
    """One use of a surface. Placements with the same name are one thing, such as a shelf."""

    name: str
    surface: int
    to_model: Array  # float64, 4×4. It may scale and mirror.


@dataclass(frozen=True, eq=False)
class Model:
    """A static world or a robot's looks. Its axes are east, north and up, or ahead, left and up."""

    surfaces: tuple[Surface, ...]
    placements: tuple[Placement, ...]
    images: tuple[Array, ...] = ()  # uint8, (side, side, 3), top row first; a side is 2**n <= 512

    def corners_m(self, placement: Placement) -> Array:
        """A placement's triangles in the model's frame, as (triangles, 3, 3)."""
        surface, matrix = self.surfaces[placement.surface], placement.to_model
        vertices_m = surface.vertices_m.astype(np.float64) @ matrix[:3, :3].T + matrix[:3, 3]
        corners_m: Array = vertices_m[surface.triangles]
        return corners_m
