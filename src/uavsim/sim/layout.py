"""A built track: what is solid, what is seen, where the road runs and where vehicles start."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from uavsim.geometry.pose import Pose, Vector
from uavsim.sim.records import BOX, Array
from uavsim.sim.render.textures import Texture
from uavsim.sim.surfaces import Colour, Label, Material, Mesh

Point = tuple[float, float]  # east and north in metres

DECAL_LIFT_M = 0.0005  # between layers of paint, so that the z-buffer can tell them apart


class Look(NamedTuple):
    """The sky, the light, the air and the endless ground."""

    sky_rgb: Colour = (0.36, 0.58, 0.90)
    horizon_rgb: Colour = (0.76, 0.85, 0.95)
    ground: Material = Material((0.75, 0.75, 0.75), Label.GROUND, Texture.CONCRETE, 2.0)
    sun_direction: Vector = (-0.48, -0.36, 0.80)  # a unit vector towards the sun
    sunlight: float = 0.35
    ambient: float = 0.72
    visibility_m: float = math.inf
    rain: float = 0.0

    def row(self) -> tuple[float, ...]:
        """As a `LOOK` record."""
        return (
            *self.sky_rgb, *self.horizon_rgb, *self.ground.rgb, self.ground.tile_width_m,
            *self.sun_direction, self.sunlight, self.ambient, self.visibility_m, self.rain,
            self.ground.texture,
        )  # fmt: skip


class Route(NamedTuple):
    """Waypoints to pass in order, each within `reach_m`."""

    waypoints_m: tuple[Vector, ...] = ()
    reach_m: float = 1.0
    loops: bool = False

    def start(self, otherwise: Pose) -> Pose:
        """On the first waypoint, facing the second."""
        first, *rest = self.waypoints_m
        ahead = next((point for point in rest if point[:2] != first[:2]), None)
        if ahead is None:
            return Pose(*first, otherwise.yaw_rad)
        return Pose(*first, math.atan2(ahead[1] - first[1], ahead[0] - first[0]))


@dataclass(frozen=True, eq=False)
class Layout:
    boxes: Array  # BOX records
    faces: Array  # FACE records
    centre_lines_m: Array  # rows of x0, y0, x1, y1: what line sensors follow
    spawn: Pose
    route: Route = field(default_factory=Route)
    look: Look = field(default_factory=Look)


class LayoutBuilder:
    """Collects the parts of a track, in the world frame."""

    def __init__(self) -> None:
        self.mesh = Mesh()
        self._boxes: list[tuple[float, ...]] = []
        self._lines: list[tuple[float, ...]] = []
        self._ready_faces: list[Array] = []

    def box(self, foot: Pose, size_m: Vector, material: Material) -> None:
        """A solid upright box: the middle of its underside, then length, width and height."""
        self._boxes.append((
            foot.x_m, foot.y_m, math.cos(foot.yaw_rad), math.sin(foot.yaw_rad),
            size_m[0] / 2, size_m[1] / 2, foot.z_m, foot.z_m + size_m[2], *material.rgb,
            material.tile_width_m, material.tile_height_m, material.texture, material.label,
        ))  # fmt: skip

    def wall(
        self, start: Point, end: Point, height_m: float, thickness_m: float, material: Material
    ) -> None:
        """A solid wall centred on a line. It overhangs by half its thickness, closing corners."""
        east_m, north_m = end[0] - start[0], end[1] - start[1]
        foot = Pose(start[0] + east_m / 2, start[1] + north_m / 2, 0.0, math.atan2(north_m, east_m))
        # A hair short, or its end would flicker through the side of the wall that it meets.
        length_m = math.hypot(east_m, north_m) + 0.99 * thickness_m
        self.box(foot, (length_m, thickness_m, height_m), material)

    def paint(self, outline: Sequence[Point], material: Material, layer: int = 1) -> None:
        """A convex patch on the ground, anticlockwise. Higher layers cover lower ones."""
        self.mesh.face([(x, y, layer * DECAL_LIFT_M) for x, y in outline], material)

    def add_faces(self, faces: Array) -> None:
        self._ready_faces.append(faces)

    def centre_line(self, points: Sequence[Point]) -> None:
        self._lines += [(*start, *end) for start, end in itertools.pairwise(points)]

    def build(self, spawn: Pose, route: Route | None = None, look: Look | None = None) -> Layout:
        return Layout(
            np.array(self._boxes, BOX),
            np.concatenate([self.mesh.faces(), *self._ready_faces]),
            np.array(self._lines, np.float64).reshape(-1, 4),
            spawn,
            route or Route(),
            look or Look(),
        )
