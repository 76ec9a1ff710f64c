"""Collada meshes. trimesh would drop their up axis and their nodes' names, so pycollada is used."""

import io
import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from uavsim.errors import InputError, quoted
from uavsim.importers.elements import XmlReader, decoded_text, forgiven
from uavsim.importers.extra import library
from uavsim.importers.images import WHITE, Textures, by_colour, colour
from uavsim.importers.notes import Notes
from uavsim.importers.poses import transform
from uavsim.importers.shapes import Paint, Piece, Shape, moved
from uavsim.sim.records import Array
from uavsim.sim.world.model_text import MOST_PLACEMENTS

_TRANSFORMS = ("matrix", "translate", "rotate", "scale", "lookat")
_MOST_VISITS = 8 * MOST_PLACEMENTS  # a node has its transforms, its instances and their parts


def read_collada(data: bytes, file: Path, textures: Textures, notes: Notes) -> tuple[Shape, str]:
    """The mesh in metres along its own axes, and which of those is up."""
    collada, text = library("collada"), decoded_text(data)
    XmlReader(file).read(text)  # pycollada's parser has no limits
    with warnings.catch_warnings(action="ignore"):
        document = collada.Collada(io.BytesIO(forgiven(text).encode()), ignore=[collada.DaeError])
    root = document.xmlnode.getroot()
    meshes = root.findall(".//{*}geometry/{*}mesh")
    if len(document.geometries) < len(meshes) or document.scene is None:
        # A broken reference mostly follows from another error.
        errors = sorted(document.errors, key=lambda one: isinstance(one, collada.DaeBrokenRefError))
        raise ValueError(errors[0].msg if errors else "it has no scene")
    # Exporters write a decimal comma here when their user's language has one.
    unit = root.find("{*}asset/{*}unit")
    unit_m = 1.0 if unit is None else float(unit.get("meter", "1").replace(",", "."))
    if not 0 < unit_m < math.inf:
        raise ValueError("its unit should be a length above 0")
    up = root.findtext("{*}asset/{*}up_axis", "").strip().lower() or "y_up"
    walk = _Walk(document, file, textures, notes)
    pieces = walk.pieces(document.scene.xmlnode, transform(scale=[unit_m] * 3), ())
    with warnings.catch_warnings(action="ignore"):
        return tuple(pieces), up[0] if up[0] in "xz" else "y"


def _tag(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


class _Walk:
    """Follows the scene's XML. pycollada's nodes lack each part whose material it cannot read."""

    def __init__(self, document: Any, file: Path, textures: Textures, notes: Notes) -> None:
        self._document, self._file, self._textures, self._notes = document, file, textures, notes
        self._collada = library("collada")
        self._nodes = {one.get("id"): one for one in document.xmlnode.iterfind(".//{*}node[@id]")}
        self._shapes: dict[tuple[int, int], Shape] = {}
        self._visits = 0

    def pieces(self, node: Any, matrix: Array, names: tuple[str, ...]) -> Iterator[Piece]:
        if _tag(node) == "node" and node.get("name"):
            names = (node.get("name"),)
        for child in node:
            if _tag(child) in _TRANSFORMS:
                matrix = matrix @ self._collada.scene.loadNode(self._document, child, {}).matrix
        for child in node:
            self._count()
            match _tag(child):
                case "node":
                    yield from self.pieces(child, matrix, names)
                case "instance_node":
                    if (inner := self._named(child, "url", self._nodes)) is not None:
                        yield from self.pieces(inner, matrix, names)
                case "instance_geometry":
                    if geometry := self._named(child, "url", self._document.geometries):
                        yield from self._placed(child, geometry, matrix, names)
                case "instance_controller":
                    skin = self._named(child, "url", self._document.controllers)
                    if skin is not None:
                        bound = matrix @ skin.bind_shape_matrix
                        yield from self._placed(child, skin.geometry, bound, names)

    def _count(self) -> None:
        self._visits += 1
        if self._visits > _MOST_VISITS:
            raise InputError(f"{self._file}: has more than the limit of {MOST_PLACEMENTS} nodes")

    def _named(self, instance: Any, attribute: str, known: Any) -> Any:
        if (found := known.get((url := instance.get(attribute, "")).removeprefix("#"))) is None:
            what = f"{_tag(instance).removeprefix('instance_')} {quoted(url)}"
            self._notes.warn(f"{self._file}: the {what} is missing or broken, and is left out")
        return found

    def _placed(
        self, instance: Any, geometry: Any, matrix: Array, names: tuple[str, ...]
    ) -> Iterator[Piece]:
        materials = {
            one.get("symbol"): self._named(one, "target", self._document.materials)
            for one in instance.iterfind(".//{*}instance_material")
        }
        for primitive in geometry.primitives:
            self._count()
            material = materials.get(primitive.material)
            if (key := (id(primitive), id(material))) not in self._shapes:
                self._shapes[key] = self._shape(primitive, material)
            yield from (one._replace(names=names) for one in moved(self._shapes[key], matrix))

    def _shape(self, primitive: Any, material: Any) -> Shape:
        if isinstance(primitive, self._collada.lineset.LineSet) or not len(primitive):
            return ()
        if isinstance(primitive, self._collada.polylist.Polylist):
            primitive = primitive.triangleset()
        if not len(primitive):
            return ()
        paint = self._paint(material.effect.diffuse) if material else None
        corners, uv = primitive.vertex_index.astype(np.int64), None
        if primitive.texcoordset:
            points = primitive.texcoordset[0]
            pairs = corners * len(points) + primitive.texcoord_indexset[0]
            used, triangles = np.unique(pairs, return_inverse=True)
            used, uv = used // len(points), points[used % len(points), :2]
        else:
            used, triangles = np.unique(corners, return_inverse=True)
        piece = Piece(primitive.vertex[used], triangles.reshape(-1, 3), uv, paint)
        if (colours := primitive.sources.get("COLOR")) and (paint is None or paint.image is None):
            offset, *_, source = colours[0]
            return by_colour(piece, source.data[primitive.index[:, :, offset], :3].mean(axis=1))
        return (piece,)

    def _paint(self, diffuse: Any) -> Paint | None:
        if not isinstance(diffuse, self._collada.material.Map):
            return None if diffuse is None else Paint(colour(diffuse))
        image = self._textures.named(diffuse.sampler.surface.image.path or "", self._file)
        return None if image is None else Paint(WHITE, image)
