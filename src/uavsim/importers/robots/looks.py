"""What a robot looks like: to cameras, in few triangles, and to rviz2, as its own shapes."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from uavsim.errors import InputError
from uavsim.geometry.transforms import pose_from
from uavsim.importers.model_builder import GREY, ModelBuilder
from uavsim.importers.poses import IDENTITY
from uavsim.importers.robots.tree import Part
from uavsim.importers.robots.urdf_models import URDF_COLOUR
from uavsim.importers.sdf_geometry import kind_of, sdf_shape
from uavsim.importers.sdf_materials import sdf_paint
from uavsim.importers.sdf_models import Attached
from uavsim.importers.shapes import Paint
from uavsim.sim.records import Array
from uavsim.sim.vehicles.urdf.description import ShapeKind, Visual
from uavsim.sim.vehicles.urdf.params import MOST_TRIANGLES_DRAWN
from uavsim.sim.world.models import Model, Placement, Surface

_ROUND_SHAPES: dict[str, ShapeKind] = {"cylinder": "cylinder", "sphere": "sphere"}
_FINEST_SHARE, _COARSER = 1 / 200, 1.3  # of the robot's size, and from one try to the next


def _paints(shape: Attached, builder: ModelBuilder) -> tuple[Paint | None, Paint | None]:
    """SDF's paint, which covers a mesh's own, and URDF's, which does not."""
    rgb = np.clip(shape.element.numbers(URDF_COLOUR, 3), 0, 1).tolist()
    under = Paint((rgb[0], rgb[1], rgb[2])) if rgb else None
    return sdf_paint(shape.element.find("material"), builder), under


def add_looks(part: Part, drawn: list[Attached], builder: ModelBuilder) -> None:
    for one in drawn:
        shape, (over, under) = sdf_shape(one.element, builder), _paints(one, builder)
        try:
            builder.add(part.name, shape, part.link.to_model @ one.to_link, over, under or GREY)
        except InputError as error:
            raise one.element.error(str(error)) from None


def visuals_of(part: Part, drawn: list[Attached], builder: ModelBuilder) -> Iterator[Visual]:
    """A shape that URDF lacks becomes the box around it."""
    for one in drawn:
        pieces, kind = sdf_shape(one.element, builder), kind_of(one.element)
        if not (pieces and kind):
            continue
        pose = pose_from(np.linalg.inv(part.frame) @ part.link.to_model @ one.to_link)
        paint = next(filter(None, _paints(one, builder)), None)
        rgb = paint.rgb if paint else None
        if kind.tag == "mesh" and (file := builder.resources.find(kind.value("uri"), kind.file)):
            x, y, z = kind.numbers("scale", 3) or (1.0, 1.0, 1.0)
            uri = f"file://{file.resolve()}"
            yield Visual(shape="mesh", pose=pose, size=(x, y, z), rgb=rgb, uri=uri)
            continue
        size_m = np.ptp(np.vstack([piece.points_m() for piece in pieces]), axis=0).round(9).tolist()
        shape = _ROUND_SHAPES.get(kind.tag, "box")
        yield Visual(shape=shape, pose=pose, size=size_m, rgb=rgb or GREY.rgb)


def simplified(model: Model, offset_m: Array) -> Model:
    """The model moved by `offset_m`, in plain colours, and with few enough triangles.

    Vertices of one colour that share a cell of a grid become one, and the grid grows until it fits.
    """
    painted = defaultdict(list)
    for placement in model.placements:
        rgb = model.colours(model.surfaces[placement.surface]).mean(axis=0, dtype=float).round(2)
        painted[tuple(rgb.tolist())].append(model.corners_m(placement) + offset_m)
    meshes = [
        (rgb, *_merged(points_m := np.vstack(own).reshape(-1, 3), _in_order(points_m), 1e-5))
        for rgb, own in painted.items()
    ]
    coarse, cell_m = meshes, 1e-4
    while sum(len(triangles) for *_, triangles in coarse) > MOST_TRIANGLES_DRAWN:
        size_m = np.ptp(np.vstack([points_m for _, points_m, _ in meshes]), axis=0).max()
        cell_m = max(_COARSER * cell_m, _FINEST_SHARE * size_m)
        coarse = [(rgb, *_merged(points_m, corners, cell_m)) for rgb, points_m, corners in meshes]
    surfaces = tuple(
        Surface(points_m.astype(np.float32), triangles.astype(np.uint32), rgb)
        for rgb, points_m, triangles in coarse
        if len(triangles)
    )
    return Model(surfaces, tuple(Placement("robot", n, IDENTITY) for n in range(len(surfaces))))


def _in_order(points_m: Array) -> Array:
    return np.arange(len(points_m)).reshape(-1, 3)


def _distinct_rows(rows: Array) -> tuple[Array, Array]:
    """Where each distinct row first is, and which of them each row is."""
    whole = np.ascontiguousarray(rows, np.int64).view("V24").ravel()
    _, first, which = np.unique(whole, return_index=True, return_inverse=True)
    return first, which


def _merged(points_m: Array, triangles: Array, cell_m: float) -> tuple[Array, Array]:
    _, which = _distinct_rows((points_m - points_m.min(axis=0)) // cell_m)
    sums_m = np.column_stack([np.bincount(which, column) for column in points_m.T])
    triangles = which[triangles]
    ordered = np.sort(triangles, axis=1)
    has_area = (np.diff(ordered, axis=1) > 0).all(axis=1)
    kept, _ = _distinct_rows(ordered[has_area])
    return sums_m / np.bincount(which)[:, None], triangles[has_area][kept]
