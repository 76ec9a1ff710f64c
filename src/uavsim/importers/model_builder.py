"""Gathering shapes and mesh files into a `Model`."""

import hashlib
import math
from pathlib import Path

import numpy as np

from uavsim.errors import InputError, printable
from uavsim.files.document import read_capped
from uavsim.importers.collada_files import read_collada
from uavsim.importers.images import Textures
from uavsim.importers.notes import Notes
from uavsim.importers.poses import transform
from uavsim.importers.resources import Resources
from uavsim.importers.shapes import Paint, Piece, Shape, moved
from uavsim.importers.trimesh_files import read_with_trimesh
from uavsim.sim.records import Array
from uavsim.sim.world.model_text import (
    LONGEST_NAME,
    MOST_IMAGES,
    MOST_PLACEMENTS,
)
from uavsim.sim.world.models import FARTHEST_M, MOST_TRIANGLES, NO_IMAGE, Model, Placement, Surface

MESH_SUFFIXES = (".obj", ".stl", ".dae", ".gltf", ".glb")
LARGEST_MESH_BYTES = 256 * 2**20
GREY = Paint((0.7, 0.7, 0.7))

# Roll, pitch and yaw that bring a file's up axis to z.
_UPRIGHT_RAD = {"x": (0, -math.pi / 2, math.pi / 2), "y": (math.pi / 2, 0, 0), "z": (0, 0, 0)}


class ModelBuilder:
    """Each file is read once, and equal triangles and images are kept once."""

    def __init__(self, resources: Resources, notes: Notes) -> None:
        self.resources, self.notes = resources, notes
        self.textures = Textures(resources, notes)
        self.triangles = 0
        self._meshes: dict[Path, tuple[Shape, str]] = {}
        self._digests: dict[int, tuple[Array, bytes]] = {}
        self._surfaces: dict[object, tuple[int, Surface]] = {}
        self._images: dict[bytes, tuple[int, Array]] = {}
        self._placements: list[Placement] = []

    def mesh(self, file: Path, up: str | None = "z") -> Shape:
        """A mesh file in metres, turned so that its axis `up` is z. None is the file's own word.

        Gazebo heeds a file's unit and not its up axis, and so does the default.
        """
        if (key := file.resolve()) not in self._meshes:
            self._meshes[key] = self._read(file)
        shape, own_up = self._meshes[key]
        return shape if up == "z" else moved(shape, transform(rpy_rad=_UPRIGHT_RAD[up or own_up]))

    def _read(self, file: Path) -> tuple[Shape, str]:
        if file.suffix.lower() not in MESH_SUFFIXES:
            raise InputError(f"{file}: is not an OBJ, STL, Collada, glTF or GLB file")
        data = read_capped(file, LARGEST_MESH_BYTES)
        if data.startswith(b"version https://git-lfs"):
            raise InputError(f"{file}:1: is only a pointer to the mesh; run `git lfs pull`")
        try:
            if file.suffix.lower() == ".dae":
                shape, up = read_collada(data, file, self.textures, self.notes)
            else:
                shape, up = read_with_trimesh(data, file, self.resources, self.textures, self.notes)
            for piece in {id(piece.triangles): piece for piece in shape}.values():
                _check(piece)
        except InputError:
            raise
        except Exception as error:  # the libraries raise whatever a broken file leads them to
            problem = printable(str(error))[:200] or type(error).__name__
            raise InputError(f"{file}: is broken: {problem}") from None
        if not shape:
            raise InputError(f"{file}: is broken, or holds no triangles")
        return shape, up

    def add(
        self,
        name: str,
        shape: Shape,
        to_model: Array,
        paint: Paint | None = None,
        unpainted: Paint = GREY,
    ) -> None:
        """Place a shape. `paint` replaces a mesh's own; `unpainted` is for where it has none."""
        for piece in shape:
            self.triangles += len(piece.triangles)
            if self.triangles > MOST_TRIANGLES:
                raise InputError(f"this makes more than the limit of {MOST_TRIANGLES} triangles")
            if len(self._placements) == MOST_PLACEMENTS:
                raise InputError(f"this makes more than the limit of {MOST_PLACEMENTS} shapes")
            with np.errstate(all="ignore"):
                matrix = to_model @ piece.to_shape
                reach_m = np.abs(piece._replace(to_shape=matrix).points_m()).max()
            if not reach_m <= FARTHEST_M:
                raise InputError(f"this reaches beyond the limit of {FARTHEST_M:.0f} m")
            matrix[3] = (0, 0, 0, 1)
            surface = self._surface(piece, paint or piece.paint or unpainted)
            self._placements.append(Placement(name[:LONGEST_NAME], surface, matrix))

    def _digest(self, array: Array | None) -> bytes:
        if array is None:
            return b""
        if id(array) not in self._digests:  # holding the array keeps its id its own
            self._digests[id(array)] = array, hashlib.sha256(array.tobytes()).digest()
        return self._digests[id(array)][1]

    def _surface(self, piece: Piece, paint: Paint) -> int:
        rgb, image, uv = paint.rgb, NO_IMAGE, None
        if paint.image is not None:
            digest = self._digest(paint.image)
            if piece.uv is not None and (digest in self._images or len(self._images) < MOST_IMAGES):
                image = self._images.setdefault(digest, (len(self._images), paint.image))[0]
                uv = np.nan_to_num(piece.uv).clip(-1e6, 1e6).astype(np.float32)
            else:
                rgb = tuple((paint.image.mean(axis=(0, 1)) / 255 * rgb).tolist())
        arrays = (piece.vertices, piece.triangles, None if uv is None else piece.uv)
        if (key := (*map(self._digest, arrays), rgb, image)) not in self._surfaces:
            vertices_m = piece.vertices.astype(np.float32)
            surface = Surface(vertices_m, piece.triangles.astype(np.uint32), rgb, image, uv)
            self._surfaces[key] = len(self._surfaces), surface
        return self._surfaces[key][0]

    def build(self) -> Model:
        return Model(
            tuple(surface for _, surface in self._surfaces.values()),
            tuple(self._placements),
            tuple(image for _, image in self._images.values()),
        )


def moved_model(model: Model, matrix: Array) -> Model:
    placements = (one._replace(to_model=matrix @ one.to_model) for one in model.placements)
    return Model(model.surfaces, tuple(placements), model.images)


def _check(piece: Piece) -> None:
    vertices, triangles = piece.vertices, piece.triangles
    if vertices.shape[1:] != (3,) or not (np.abs(vertices) < 1e30).all():
        raise ValueError("a vertex is not three finite numbers")
    if triangles.shape[1:] != (3,) or not 0 <= triangles.min() <= triangles.max() < len(vertices):
        raise ValueError("a face names a vertex that is not there")
    if piece.uv is not None and piece.uv.shape != (len(vertices), 2):
        raise ValueError("its texture coordinates do not match its vertices")
