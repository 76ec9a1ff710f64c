"""OBJ, STL and glTF meshes, read by trimesh."""

import io
import json
import re
import struct
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from uavsim.errors import InputError, quoted
from uavsim.files.document import read_capped
from uavsim.importers.elements import decoded_text
from uavsim.importers.extra import library
from uavsim.importers.images import LARGEST_IMAGE_BYTES, WHITE, Textures, by_colour, colour
from uavsim.importers.notes import Notes
from uavsim.importers.obj_files import plain_obj
from uavsim.importers.resources import Resources
from uavsim.importers.shapes import Paint, Piece, Shape, moved
from uavsim.sim.world.model_text import MOST_PLACEMENTS
from uavsim.sim.world.models import MOST_TRIANGLES

_COMPRESSIONS = ("KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_mesh_quantization")
_MOST_PADDING_BYTES = 1024
_MAP_OPTIONS = re.compile(r"^(?:-\w+(?:\s+(?:[-+.\d]+|on|off)(?=\s))+\s+)+")


class _Neighbours:
    """Gives trimesh the files that a mesh names. They are only ever read from the disk."""

    def __init__(self, file: Path, resources: Resources) -> None:
        self._file, self._resources = file, resources
        self.missing: list[str] = []

    def get(self, name: str) -> bytes:
        found = self._resources.find_beside(_MAP_OPTIONS.sub("", name.strip()), self._file)
        if found is None:
            self.missing.append(name)
            raise FileNotFoundError(f"{quoted(name, 200)} was not found")
        data = read_capped(found, 4 * LARGEST_IMAGE_BYTES)
        return decoded_text(data).encode() if found.suffix.lower() == ".mtl" else data

    __getitem__ = get


def read_with_trimesh(
    data: bytes, file: Path, resources: Resources, textures: Textures, notes: Notes
) -> tuple[Shape, str]:
    """The mesh along its own axes, and which of those is up."""
    trimesh, kind = library("trimesh"), file.suffix.lower()[1:]
    options = {}
    if kind == "obj":
        data, options = plain_obj(data, file), {"split_objects": True, "split_groups": True}
    elif kind == "stl":
        data = _whole_stl(data)
    else:
        _check_gltf(data, file)
    neighbours = _Neighbours(file, resources)
    with warnings.catch_warnings(action="ignore"):
        scene = trimesh.load_scene(io.BytesIO(data), kind, neighbours, process=False, **options)
    for name in neighbours.missing:
        notes.warn(f"{file}: {quoted(name, 200)} was not found, so its colours are missing")
    images: dict[int, Any] = {}
    shapes = {
        name: _shape(mesh, file, textures, images)
        for name, mesh in scene.geometry.items()
        if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces)
    }
    pieces: list[Piece] = []
    for node in scene.graph.nodes_geometry:
        matrix, name = scene.graph[node]
        shape = moved(shapes.get(name, ()), matrix)
        pieces += (piece._replace(names=(str(node), name)) for piece in shape)
    return tuple(pieces), "z" if kind in ("obj", "stl") else "y"


def _whole_stl(data: bytes) -> bytes:
    """trimesh takes no padding after a binary file and no bare CR, and drops an unended solid."""
    length = 84 + 50 * int.from_bytes(data[80:84], "little")
    if 0 <= len(data) - length <= _MOST_PADDING_BYTES:
        return data[:length]
    if (text := data.lower()).rfind(b"endfacet") > text.rfind(b"endsolid"):
        raise ValueError("it ends before its `endsolid`")
    return data.replace(b"\r", b"\n") if b"endfacet" in text else data


def _check_gltf(data: bytes, file: Path) -> None:
    if data.startswith(b"glTF"):
        data = data[20 : 20 + struct.unpack_from("<I", data, 12)[0]]
    try:
        header = json.loads(data)
    except json.JSONDecodeError as error:
        raise InputError(f"{file}:{error.lineno}: broken JSON: {error.msg}") from None
    for name in set(_COMPRESSIONS).intersection(header.get("extensionsRequired", ())):
        raise InputError(f"{file}: {name} is not read; export the mesh without compression")
    if sum(abs(one["count"]) for one in header.get("accessors", ())) > 15 * MOST_TRIANGLES:
        raise InputError(f"{file}: has more than the limit of {MOST_TRIANGLES} triangles")
    if len(header.get("nodes", ())) > MOST_PLACEMENTS:
        raise InputError(f"{file}: has more than the limit of {MOST_PLACEMENTS} nodes")


def _shape(mesh: Any, file: Path, textures: Textures, images: dict[int, Any]) -> Shape:
    piece, visual = Piece(np.asarray(mesh.vertices), np.asarray(mesh.faces)), mesh.visual
    if visual.kind == "vertex":
        return by_colour(piece, visual.vertex_colors[piece.triangles, :3].mean(axis=1) / 255)
    if visual.kind == "face":
        return by_colour(piece, visual.face_colors[:, :3] / 255)
    if visual.kind != "texture":
        return (piece,)
    material, uv = visual.material, visual.uv
    piece = piece._replace(uv=np.asarray(uv)[:, :2] if uv is not None and len(uv) else None)
    if isinstance(material, library("trimesh").visual.material.PBRMaterial):
        source, factor = material.baseColorTexture, material.baseColorFactor
        rgb = WHITE if factor is None else colour(factor / 255)
    else:
        source, rgb = material.image, colour(material.diffuse / 255)
        if source is not None and source.format is None:  # trimesh's stand-in for no material
            return (piece,)
        rgb = rgb if source is None else WHITE
    if source is None and (colours := visual.vertex_attributes.get("color")) is not None:
        full = np.iinfo(colours.dtype).max if colours.dtype.kind == "u" else 1.0
        return by_colour(piece, colours[piece.triangles, :3].mean(axis=1) / full * rgb)
    if source is not None and id(source) not in images:
        images[id(source)] = textures.squared(source, file)
    return (piece._replace(paint=Paint(rgb, images.get(id(source)))),)
