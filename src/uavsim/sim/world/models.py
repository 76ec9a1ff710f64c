"""Shapes that were imported from a user's files: triangles, their paint, and where they stand."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from uavsim.errors import InputError
from uavsim.sim.records import FACE, Array
from uavsim.sim.world.instances import IDS_A_TRACK, Kind, instance_id
from uavsim.sim.world.surfaces import Colour, Label, Material, Mesh

NO_IMAGE = -1
STEP_M = 0.02  # what lies within this of the ground is floor: it is seen, and driven over
MOST_TRIANGLES = 2_000_000  # placed ones, in one world
FARTHEST_M = 1e4  # points are kept as float32, which is good to half a millimetre there

# Weights of a triangle's corners, at 16 points that are spread evenly over it.
_SAMPLES = np.array(
    [
        (1 - out, out * aside, out * (1 - aside))
        for out, aside in ((((n + 0.5) / 16) ** 0.5, (0.5 + n * 0.618034) % 1) for n in range(16))
    ]
)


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

    def vertices_m(self, placement: Placement) -> Array:
        """A placement's vertices in the model's frame."""
        surface, matrix = self.surfaces[placement.surface], placement.to_model
        vertices_m: Array = surface.vertices_m.astype(np.float64) @ matrix[:3, :3].T + matrix[:3, 3]
        return vertices_m

    def triangles_of(self, placement: Placement) -> Array:
        """Rows of its vertices. They are reversed if it mirrors, so that outsides stay outsides."""
        triangles = self.surfaces[placement.surface].triangles
        return triangles[:, ::-1] if np.linalg.det(placement.to_model[:3, :3]) < 0 else triangles

    def corners_m(self, placement: Placement) -> Array:
        """A placement's triangles in the model's frame, as (triangles, 3, 3)."""
        corners_m: Array = self.vertices_m(placement)[self.triangles_of(placement)]
        return corners_m

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        """Of its things, each once. Their instance ids are in this order."""
        return tuple(dict.fromkeys(placement.name for placement in self.placements))

    @functools.cached_property
    def triangle_count(self) -> int:
        """A surface counts each time that it is placed."""
        return sum(len(self.surfaces[one.surface].triangles) for one in self.placements)

    @functools.cached_property
    def outermost_m(self) -> Array:
        """The south-west and north-east corners of what rises above `STEP_M`, or no rows."""
        ends_m = []
        for placement in self.placements:
            vertices_m, rows = (
                self.vertices_m(placement),
                self.surfaces[placement.surface].triangles,
            )
            if len(solid := rows[(vertices_m[:, 2] > STEP_M)[rows].any(1)]):
                east_m, north_m = vertices_m[solid, 0], vertices_m[solid, 1]
                ends_m += [(east_m.min(), north_m.min()), (east_m.max(), north_m.max())]
        return np.array([np.min(ends_m, 0), np.max(ends_m, 0)] if ends_m else np.zeros((0, 2)))

    def colours(self, surface: Surface) -> Array:
        """Each triangle's mean colour, as (triangles, 3), for those who draw no images."""
        rgb = np.tile(np.array(surface.rgb, np.float32), (len(surface.triangles), 1))
        if surface.image == NO_IMAGE or surface.uv is None:
            return rgb
        image, corners = self.images[surface.image], surface.uv[surface.triangles]
        total = np.zeros_like(rgb)
        for weights in _SAMPLES:
            column, row = (np.floor(weights @ corners * len(image)).astype(int) % len(image)).T
            total += image[-1 - row, column]
        total /= len(_SAMPLES)
        total[(np.ptp(corners, axis=1) >= 2).all(1)] = image.mean((0, 1))  # it spans whole tiles
        return rgb * total / np.float32(255)

    def faces(self) -> Array:
        """A `FACE` record in its mean colour for each triangle. It is seen from one side only."""
        faces, first = np.zeros(self.triangle_count, FACE), 0
        faces["label"], faces["lamp"] = Label.OBSTACLE, -1
        colours = functools.cache(lambda number: self.colours(self.surfaces[number]))
        for placement in self.placements:
            corners_m = self.corners_m(placement)
            own = faces[first : first + len(corners_m)]
            own["corners_m"] = corners_m[:, [0, 1, 2, 2]]
            own["rgb"] = colours(placement.surface)
            first += len(own)
        return faces

    def add_to(self, mesh: Mesh) -> None:
        """Draw it as a vehicle's shape: both sides of each triangle, in its mean colour."""
        faces = self.faces()
        for quad_m, rgb in zip(faces["corners_m"].tolist(), faces["rgb"].tolist(), strict=True):
            material = Material(tuple(rgb))
            mesh.face(quad_m[:3], material)
            mesh.face(quad_m[2::-1], material)


class PlacedModel(NamedTuple):
    """A model in a layout. Any number of layouts share the model, and the tables made from it."""

    model: Model
    east_m: float = 0.0
    north_m: float = 0.0
    first_instance: int = instance_id(Kind.MODEL, 0)  # that of `model.names[0]`
    floor_gain: Colour = (1.0, 1.0, 1.0)  # these multiply the colours of its floors and the rest
    solid_gain: Colour = (1.0, 1.0, 1.0)


def side_by_side(models: Iterable[PlacedModel]) -> tuple[PlacedModel, ...]:
    """The models of one layout, with instance ids that differ. Too many triangles are refused."""
    placed, free = [], dict[int, int]()  # the next id of each track
    for one in models:
        track = one.first_instance // IDS_A_TRACK
        first = max(one.first_instance, free.get(track, 0))
        free[track] = first + len(one.model.names)
        placed.append(one._replace(first_instance=first))
    check_triangle_count(one.model for one in placed)
    return tuple(placed)


def check_triangle_count(models: Iterable[Model]) -> None:
    """Refuse too many triangles: in one world, or in a scene's distinct models."""
    if (count := sum(model.triangle_count for model in models)) > MOST_TRIANGLES:
        raise InputError(f"The world has {count} triangles; the limit is {MOST_TRIANGLES}.")
