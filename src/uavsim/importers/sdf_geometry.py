"""The shapes of SDF links."""

from pathlib import Path

import numpy as np

from uavsim.errors import InputError, NotFoundError, quoted
from uavsim.importers import shapes
from uavsim.importers.elements import Element
from uavsim.importers.model_builder import MESH_SUFFIXES, ModelBuilder
from uavsim.importers.poses import IDENTITY, transform
from uavsim.importers.sdf_materials import sdf_paint
from uavsim.importers.sdf_models import Attached, Link
from uavsim.importers.shapes import Shape
from uavsim.params import MOST_POINTS
from uavsim.sim.records import Array
from uavsim.sim.world.models import FARTHEST_M

_REFUSED = {
    "heightmap": "the ground here is flat, so a heightmap cannot be simulated",
    "image": "walls from an image are not read; give the image as the ROS map `world.map`",
}


def kind_of(part: Element) -> Element | None:
    """The `<box>`, `<mesh>` or the like of a visual or a collision, unless that is empty."""
    geometry = part.find("geometry")
    kinds = (one for one in (geometry.children if geometry else ()) if ":" not in one.tag)
    return next((one for one in kinds if one.tag != "empty"), None)


def _lengths(kind: Element, path: str, *usual_m: float) -> tuple[float, ...]:
    lengths_m = kind.numbers(path, len(usual_m)) or usual_m
    if not all(0 <= length_m <= FARTHEST_M for length_m in lengths_m):
        raise (kind.find(path) or kind).error(f"should be from 0 to {FARTHEST_M:.0f} m")
    return lengths_m


def sdf_shape(part: Element, builder: ModelBuilder) -> Shape:
    """The shape of a `<visual>` or a `<collision>` in its own frame, with SDF's defaults."""
    if (kind := kind_of(part)) is None:
        return ()
    match kind.tag:
        case "box":
            return shapes.box(_lengths(kind, "size", 1, 1, 1))
        case "sphere":
            return shapes.sphere(*_lengths(kind, "radius", 1))
        case "ellipsoid":
            return shapes.ellipsoid(_lengths(kind, "radii", 1, 1, 1))
        case "cylinder":
            return shapes.cylinder(*_lengths(kind, "radius", 1), *_lengths(kind, "length", 1))
        case "capsule":
            return shapes.capsule(*_lengths(kind, "radius", 0.5), *_lengths(kind, "length", 1))
        case "cone":
            return shapes.cone(*_lengths(kind, "radius", 0.5), *_lengths(kind, "length", 1))
        case "plane":
            return shapes.plane(plane_normal(kind), _lengths(kind, "size", 1, 1))
        case "polyline":
            return _prism(part.all("geometry/polyline"))
        case "mesh":
            return _mesh(kind, builder)
    raise kind.error(_REFUSED.get(kind.tag, "is no shape that uavsim knows"))


def plane_normal(plane: Element) -> tuple[float, ...]:
    normal = plane.numbers("normal", 3) or (0.0, 0.0, 1.0)
    if not 1e-9 < max(map(abs, normal)) < 1e9:
        raise plane.error("its normal has no direction")
    return normal


def _prism(lines: list[Element]) -> Shape:
    outlines_m = []
    if len(lines) > 256 or sum(len(line.children) for line in lines) > 4 * MOST_POINTS:
        raise lines[0].error(f"is over the limit of 256 outlines or {4 * MOST_POINTS} points")
    for line in lines:
        points_m = [point.numbers("", 2) or (0.0, 0.0) for point in line.all("point")]
        if len(set(points_m)) < 3 or np.abs(points_m).max() > FARTHEST_M:
            raise line.error(f"should have three points or more, within {FARTHEST_M:.0f} m")
        outlines_m.append(np.array(points_m[: -1 if points_m[0] == points_m[-1] else None]))
    return shapes.prism(outlines_m, *_lengths(lines[0], "height", 1))


def _mesh_file(mesh: Element, builder: ModelBuilder) -> Path:
    if (file := builder.resources.find(uri := mesh.value("uri"), mesh.file)) is None:
        problem = builder.resources.why_absent(uri, mesh.file)
        raise NotFoundError((mesh.find("uri") or mesh).located(problem))
    return file


def _mesh(mesh: Element, builder: ModelBuilder) -> Shape:
    file = _mesh_file(mesh, builder)
    try:
        shape = builder.mesh(file)
    except InputError as error:
        raise mesh.error(str(error)) from None
    if name := mesh.value("submesh/name"):
        if not (shape := tuple(piece for piece in shape if name in piece.names)):
            raise mesh.error(f"{file} has no submesh {quoted(name)}")
        if mesh.truth("submesh/center"):
            points_m = np.vstack([piece.points_m() for piece in shape])
            shape = shapes.moved(shape, transform(-(points_m.min(0) + points_m.max(0)) / 2))
    return shapes.moved(shape, transform(scale=mesh.numbers("scale", 3) or (1.0, 1.0, 1.0)))


def _unreadable(visual: Element, builder: ModelBuilder) -> str:
    """Why a visual's mesh cannot be had, if so."""
    if (kind := kind_of(visual)) is None or kind.tag != "mesh":
        return ""
    if (file := builder.resources.find(uri := kind.value("uri"), kind.file)) is None:
        return kind.located(builder.resources.why_absent(uri, kind.file))
    is_known = file.suffix.lower() in MESH_SUFFIXES
    return "" if is_known else kind.located(f"{file.name} is not OBJ, STL, Collada or glTF")


def drawn_parts(link: Link, builder: ModelBuilder) -> list[Attached]:
    """A link's visuals, and its collision shapes if a visual is missing or there is none."""
    for collision in link.collisions:
        if (kind := kind_of(collision.element)) and kind.tag == "mesh":
            _mesh_file(kind, builder)
        elif kind and kind.tag in _REFUSED:
            raise kind.error(_REFUSED[kind.tag])
    visuals, is_whole = [], True
    for visual in link.visuals:
        if problem := _unreadable(visual.element, builder):
            instead = "The collision shape is drawn" if link.collisions else "It is left out"
            builder.notes.warn(f"{problem}. {instead}.")
            is_whole = False
        elif kind_of(visual.element) and visual.element.number("transparency", 0.0) < 1:
            visuals.append(visual)
    return visuals if visuals and is_whole else [*visuals, *link.collisions]


def add_part(
    builder: ModelBuilder, name: str, part: Attached, link_to_model: Array, scale: Array = IDENTITY
) -> None:
    """Place one of `drawn_parts`."""
    shape = sdf_shape(part.element, builder)
    paint = sdf_paint(part.element.find("material"), builder)
    try:
        builder.add(name, shape, link_to_model @ part.to_link @ scale, paint)
    except InputError as error:
        raise part.element.error(str(error)) from None
