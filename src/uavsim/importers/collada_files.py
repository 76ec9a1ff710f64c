"""Collada meshes. trimesh would drop their up axis and their nodes' names, so pycollada is used."""

import io
import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from uavsim.errors import InputError
from uavsim.importers.elements import XmlReader, decoded_text, forgiven
from uavsim.importers.extra import library
from uavsim.importers.images import WHITE, Textures, by_colour, colour
from uavsim.importers.poses import transform
from uavsim.importers.shapes import Paint, Piece, Shape, moved
from uavsim.sim.records import Array
from uavsim.sim.world.model_text import MOST_PLACEMENTS


def read_collada(data: bytes, file: Path, textures: Textures) -> tuple[Shape, str]:
    """The mesh in metres along its own axes, and which of those is up."""
    collada, text = library("collada"), decoded_text(data)
    XmlReader(file).read(text)  # pycollada's parser has no limits
    with warnings.catch_warnings(action="ignore"):
        document = collada.Collada(io.BytesIO(forgiven(text).encode()), ignore=[collada.DaeError])
    tags = document.xmlnode.getroot().iterfind(".//{*}geometry/{*}mesh")
    if len(document.geometries) < len(list(tags)) or document.scene is None:
        raise ValueError(document.errors[-1].msg if document.errors else "it has no scene")
    # Exporters write a decimal comma here when their user's language has one.
    unit = document.xmlnode.getroot().find("{*}asset/{*}unit")
    unit_m = 1.0 if unit is None else float(unit.get("meter", "1").replace(",", "."))
    if not 0 < unit_m < math.inf:
        raise ValueError("its unit should be a length above 0")
    walk = _Walk(file, textures)
    to_metres = transform(scale=[unit_m] * 3)
    pieces = [piece for node in document.scene.nodes for piece in walk.pieces(node, to_metres, ())]
    return tuple(pieces), document.assetInfo.upaxis[0].lower()


class _Walk:
    def __init__(self, file: Path, textures: Textures) -> None:
        self._file, self._textures, self._collada = file, textures, library("collada")
        self._shapes: dict[tuple[int, int], Shape] = {}
        self._visits = 0

    def pieces(self, node: Any, matrix: Array, names: tuple[str, ...]) -> Iterator[Piece]:
        self._visits += 1
        if self._visits > MOST_PLACEMENTS:
            raise InputError(f"{self._file}: has more than the limit of {MOST_PLACEMENTS} nodes")
        scene = self._collada.scene
        if isinstance(node, scene.Node):
            name = node.xmlnode.get("name")
            for child in node.children:
                yield from self.pieces(child, matrix @ node.matrix, (name,) if name else names)
        elif isinstance(node, scene.GeometryNode | scene.ControllerNode):
            is_skin = isinstance(node, scene.ControllerNode)
            geometry = node.controller.geometry if is_skin else node.geometry
            materials = {one.symbol: one.target for one in node.materials}
            for primitive in geometry.primitives:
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
