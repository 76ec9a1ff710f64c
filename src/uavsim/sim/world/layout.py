"""A built track: what is solid, what is seen, where the road runs and where vehicles start."""

import contextlib
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from uavsim.control.planning.garage import Bay
from uavsim.geometry.planar import Pose2D
from uavsim.geometry.pose import Pose, Vector
from uavsim.sim.records import BOX, FACE, Array, record
from uavsim.sim.world.instances import NO_INSTANCE, Kind, instance_id
from uavsim.sim.world.junctions import Junction, Signal
from uavsim.sim.world.models import Model, PlacedModel, side_by_side
from uavsim.sim.world.surfaces import Colour, Label, Material, Mesh
from uavsim.sim.world.textures import Texture

Point = tuple[float, float]  # east and north in metres

DECAL_LIFT_M = 0.0005  # between layers of paint, so that the z-buffer can tell them apart
TOP_LAYER = 12  # no paint lies higher
NO_FACES: Array = np.zeros(0, FACE)
# A rectangle of floor on which a wheel loses the share `slip` of its travel.
PATCH = record("x_m y_m cos_yaw sin_yaw half_length_m half_width_m slip")
NO_PATCHES: Array = np.zeros(0, PATCH)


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
        """The values as a `LOOK` record, for the renderer."""
        return (
            *self.sky_rgb, *self.horizon_rgb, *self.ground.rgb, self.ground.tile_width_m,
            *self.sun_direction, self.sunlight, self.ambient, self.visibility_m, self.rain,
            self.ground.texture,
        )  # fmt: skip


class Opening(NamedTuple):
    """Of a gate. It is passed in the direction `yaw_rad`."""

    yaw_rad: float
    half_width_m: float
    half_height_m: float


class Route(NamedTuple):
    """Waypoints to pass in order, each within `reach_m`.

    With `is_lap` they are a closed line, and progress is measured along it, up to `reach_m` aside.
    """

    waypoints_m: tuple[Vector, ...] = ()
    reach_m: float = 1.0
    loops: bool = False
    signals: tuple[Signal, ...] = ()  # those that its driver obeys
    is_lap: bool = False
    openings: tuple[Opening, ...] = ()  # if the waypoints are gates, to be passed through

    def start(self, otherwise: Pose) -> Pose:
        """A pose on the first waypoint, facing the second, or else as `otherwise` faces."""
        first, *rest = self.waypoints_m
        ahead = next((point for point in rest if point[:2] != first[:2]), None)
        if ahead is None:
            return Pose(*first, otherwise.yaw_rad)
        return Pose(*first, math.atan2(ahead[1] - first[1], ahead[0] - first[0]))

    def lap_from(self, first: int) -> "Route":
        """The same lap, from the waypoint with this index."""
        return self._replace(waypoints_m=self.waypoints_m[first:-1] + self.waypoints_m[: first + 1])


@dataclass(frozen=True, eq=False)
class Layout:
    """A built track, with its spawn and route. Make one with `LayoutBuilder`."""

    boxes: Array  # BOX records
    faces: Array  # FACE records
    centre_lines_m: Array  # rows of x0, y0, x1, y1: what line sensors follow
    spawn: Pose
    route: Route = field(default_factory=Route)
    look: Look = field(default_factory=Look)
    signals: tuple[Signal, ...] = ()
    # The weather moves one of these into `faces`, or neither.
    sun_faces: Array = field(default_factory=NO_FACES.view)  # shadows and far hills
    night_faces: Array = field(default_factory=NO_FACES.view)  # lit windows, lamps and their pools
    junctions: tuple[Junction, ...] = ()
    bays: tuple[Bay, ...] = ()
    patches: Array = field(default_factory=NO_PATCHES.view)  # PATCH records
    models: tuple[PlacedModel, ...] = ()

    def moved(self, east_m: float, north_m: float) -> "Layout":
        """A copy with everything shifted over the ground."""
        boxes, patches = self.boxes.copy(), self.patches.copy()
        for table in (boxes, patches):
            table["x_m"] += east_m
            table["y_m"] += north_m
        meshes = [faces.copy() for faces in (self.faces, self.sun_faces, self.night_faces)]
        for faces in meshes:
            faces["corners_m"] += (east_m, north_m, 0.0)
        waypoints_m = tuple((x + east_m, y + north_m, z) for x, y, z in self.route.waypoints_m)
        return Layout(
            boxes,
            meshes[0],
            self.centre_lines_m + np.tile((east_m, north_m), 2),
            self.spawn.moved(east_m, north_m),
            self.route._replace(waypoints_m=waypoints_m),
            self.look,
            tuple(signal.moved(east_m, north_m) for signal in self.signals),
            meshes[1],
            meshes[2],
            tuple(junction.moved(east_m, north_m) for junction in self.junctions),
            tuple(
                bay._replace(pose_in_world=Pose2D(east_m, north_m).compose(bay.pose_in_world))
                for bay in self.bays
            ),
            patches,
            tuple(
                one._replace(east_m=one.east_m + east_m, north_m=one.north_m + north_m)
                for one in self.models
            ),
        )

    def with_instances_from(self, first: int) -> "Layout":
        """A copy whose instance ids are all `first` higher."""
        tables = [one.copy() for one in (self.boxes, self.faces, self.sun_faces, self.night_faces)]
        for table in tables:
            table["instance"][table["instance"] != NO_INSTANCE] += first
        boxes, faces, sun_faces, night_faces = tables
        models = (one._replace(first_instance=one.first_instance + first) for one in self.models)
        return replace(
            self,
            boxes=boxes,
            faces=faces,
            sun_faces=sun_faces,
            night_faces=night_faces,
            models=tuple(models),
        )

    def including(self, others: Sequence["Layout"]) -> "Layout":
        """This layout's spawn, route and look, with everything that stands in `others` too."""
        layouts = (self, *others)
        return Layout(
            joined(BOX, (layout.boxes for layout in layouts)),
            joined(FACE, (layout.faces for layout in layouts)),
            np.concatenate([layout.centre_lines_m for layout in layouts]),
            self.spawn,
            self.route,
            self.look,
            tuple(signal for layout in layouts for signal in layout.signals),
            joined(FACE, (layout.sun_faces for layout in layouts)),
            joined(FACE, (layout.night_faces for layout in layouts)),
            tuple(junction for layout in layouts for junction in layout.junctions),
            tuple(bay for layout in layouts for bay in layout.bays),
            joined(PATCH, (layout.patches for layout in layouts)),
            side_by_side(one for layout in layouts for one in layout.models),
        )

    def bounds_m(self) -> tuple[float, float, float, float]:
        """West, south, east and north of the solids, the centre lines and the spawn."""
        boxes = self.boxes
        cos, sin = np.abs(boxes["cos_yaw"]), np.abs(boxes["sin_yaw"])
        long_m, wide_m = boxes["half_length_m"], boxes["half_width_m"]
        middles_m = np.column_stack([boxes["x_m"], boxes["y_m"]])
        reach_m = np.column_stack([cos * long_m + sin * wide_m, sin * long_m + cos * wide_m])
        of_models_m = (np.add(one.model.outermost_m, one[1:3]) for one in self.models)
        ends_m = np.vstack([self.centre_lines_m.reshape(-1, 2), *of_models_m])
        points_m = np.vstack([middles_m - reach_m, middles_m + reach_m, ends_m, [self.spawn[:2]]])
        (west, south), (east, north) = points_m.min(0).tolist(), points_m.max(0).tolist()
        return west, south, east, north


def joined(kind: np.dtype[np.void], tables: Iterable[Array]) -> Array:
    """A new table of records. `np.concatenate` is slow here: it compares types field by field."""
    return np.frombuffer(bytearray().join(table.tobytes() for table in tables), kind)


class LayoutBuilder:
    """Collects the parts of a track, in the world frame."""

    def __init__(self) -> None:
        self.mesh = Mesh()
        self.sun_mesh = Mesh()
        self.night_mesh = Mesh()
        self.signals: list[Signal] = []
        self.junctions: list[Junction] = []
        self.bays: list[Bay] = []
        self._boxes: list[tuple[float, ...]] = []
        self._patches: list[tuple[float, ...]] = []
        self._lines: list[tuple[float, ...]] = []
        self._ready_faces: list[Array] = []
        self._models: list[PlacedModel] = []
        self._instances = Counter[Kind]()

    @contextlib.contextmanager
    def instance(self, kind: Kind | None) -> Iterator[None]:
        """What is added inside is one thing in an instance image, or none for None.

        Outside, each box is a thing of its own, and faces belong to none.
        """
        outer, meshes = self.mesh.instance, (self.mesh, self.sun_mesh, self.night_mesh)
        own = NO_INSTANCE if kind is None else self._next_instance(kind)
        for mesh in meshes:
            mesh.instance = own
        yield
        for mesh in meshes:
            mesh.instance = outer

    def _next_instance(self, kind: Kind) -> int:
        self._instances[kind] += 1
        return instance_id(kind, self._instances[kind] - 1)

    def box(self, foot: Pose, size_m: Vector, material: Material) -> None:
        """A solid upright box: the middle of its underside, then length, width and height."""
        self._boxes.append((
            foot.x_m, foot.y_m, math.cos(foot.yaw_rad), math.sin(foot.yaw_rad),
            size_m[0] / 2, size_m[1] / 2, foot.z_m, foot.z_m + size_m[2], *material.rgb,
            material.tile_width_m, material.tile_height_m, material.texture, material.label,
            self.mesh.instance or self._next_instance(Kind.SOLID),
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

    def paint(self, outline: Sequence[Point], material: Material, layer: float = 1) -> None:
        """A convex patch on the ground, anticlockwise. Higher layers cover lower ones."""
        self.mesh.face([(x, y, layer * DECAL_LIFT_M) for x, y in outline], material)

    def slippery_patch(self, middle: Pose, length_m: float, width_m: float, slip: float) -> None:
        """A place where a parking robot's wheels lose a share of their travel. It is not drawn."""
        turn = (math.cos(middle.yaw_rad), math.sin(middle.yaw_rad))
        self._patches.append((*middle[:2], *turn, length_m / 2, width_m / 2, slip))

    def add_faces(self, faces: Array) -> None:
        """Add `FACE` records that are already built. They are seen, and are not solid."""
        if self.mesh.instance:
            faces = joined(FACE, [faces])
            faces["instance"] = self.mesh.instance
        self._ready_faces.append(faces)

    def add_model(self, model: Model) -> None:
        """Add imported shapes, which are seen and solid. Pass the same object at every reset."""
        self._models.append(PlacedModel(model))

    def centre_line(self, points: Sequence[Point]) -> None:
        """Add a line for line sensors to follow. It is not drawn."""
        self._lines += [(*start, *end) for start, end in itertools.pairwise(points)]

    def build(self, spawn: Pose, route: Route | None = None, look: Look | None = None) -> Layout:
        """The finished layout."""
        return Layout(
            np.array(self._boxes, BOX),
            joined(FACE, [self.mesh.faces(), *self._ready_faces]),
            np.array(self._lines, np.float64).reshape(-1, 4),
            spawn,
            route or Route(),
            look or Look(),
            tuple(self.signals),
            self.sun_mesh.faces(),
            self.night_mesh.faces(),
            tuple(self.junctions),
            tuple(self.bays),
            np.array(self._patches, PATCH),
            side_by_side(self._models),
        )
