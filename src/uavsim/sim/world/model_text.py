"""A `Model` as the text of a setting, so that no reset has to read a file.

The text is `model1:` and then base64 of zstd of: the length of a JSON index, the index, the
placements' matrices, each surface's arrays, and the images as PNG or JPEG. It may come from a
request, so nothing in it is believed unchecked.
"""

import contextlib
import functools
import io
import math
from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
import pybase64
import zstandard
from PIL import Image
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from uavsim.errors import InputError
from uavsim.sim.records import Array
from uavsim.sim.world.models import FARTHEST_M, MOST_TRIANGLES, NO_IMAGE, Model, Placement, Surface

PREFIX = "model1:"
MOST_PLACEMENTS = 50_000
MOST_IMAGES = 256
LONGEST_IMAGE_SIDE = 512
LONGEST_NAME = 200
LONGEST_TEXT = 48 * 2**20

_MOST_BYTES = 192 * 2**20  # once unpacked
MOST_SCENE_BYTES = 2 * _MOST_BYTES
_LONGEST_INDEX = 16 * 2**20
_MOST_PLAIN_COLOURS = 256  # an image with no more, such as a marker, is kept exactly

_Count = Annotated[int, Field(ge=1, le=3 * MOST_TRIANGLES)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Name = Annotated[str, Field(max_length=LONGEST_NAME)]
_Few = Field(max_length=MOST_PLACEMENTS, fail_fast=True)


class _Index(BaseModel):
    model_config = ConfigDict(defer_build=True)

    # Vertices, triangles, colour and image; name and surface; bytes.
    surfaces: Annotated[list[tuple[_Count, _Count, tuple[_Share, _Share, _Share], int]], _Few]
    placements: Annotated[list[tuple[_Name, int]], _Few]
    images: list[_Count] = Field(max_length=MOST_IMAGES, fail_fast=True)


def _planes(array: Array, kind: str) -> bytes:
    """Each column's first bytes, then its second and so on, which packs about twice as well."""
    return np.ascontiguousarray(array, kind).view(np.uint8).T.tobytes()


def _image_bytes(pixels: Array) -> bytes:
    image, stream = Image.fromarray(pixels), io.BytesIO()
    if image.getcolors(_MOST_PLAIN_COLOURS):
        image.save(stream, "PNG", compress_level=3)
    else:
        image.save(stream, "JPEG", quality=85)
    return stream.getvalue()


def encode_model(model: Model) -> str:
    """The same model always gives the same text. A model with nothing in it gives none."""
    if not model.placements:
        return ""
    images = [_image_bytes(image) for image in model.images]
    index = _Index(
        surfaces=[(len(s.vertices_m), len(s.triangles), s.rgb, s.image) for s in model.surfaces],
        placements=[(one.name, one.surface) for one in model.placements],
        images=[len(image) for image in images],
    )
    heading = index.model_dump_json().encode()
    parts = [len(heading).to_bytes(4, "little"), heading]
    parts.append(_planes(np.array([one.to_model[:3].ravel() for one in model.placements]), "<f8"))
    for surface in model.surfaces:
        steps = np.diff(surface.triangles.astype(np.int64), axis=0, prepend=0)
        parts += [_planes(surface.vertices_m, "<f4"), _planes(steps, "<i4")]
        if surface.image != NO_IMAGE and surface.uv is not None:
            parts.append(_planes(surface.uv, "<f4"))
    data = b"".join([*parts, *images])
    text = PREFIX + pybase64.b64encode_as_string(zstandard.compress(data, 6))
    if len(text) > LONGEST_TEXT or len(data) > _MOST_BYTES:
        raise InputError(f"packed, it is larger than the limit of {LONGEST_TEXT // 2**20} MiB")
    return text


@functools.lru_cache(maxsize=16)
def decode_model(text: str) -> Model:
    """The model of a text. Its arrays are shared, and must not be changed."""
    if not text:
        return Model((), ())
    try:
        if not text.startswith(PREFIX) or len(text) > LONGEST_TEXT:
            raise ValueError("name the file in a scenario, which packs it")
        packed = pybase64.b64decode(text[len(PREFIX) :], validate=True)
        if not 0 < zstandard.frame_content_size(packed) <= _MOST_BYTES:
            raise ValueError("it is too large")
        with np.errstate(all="ignore"):
            return _unpacked(io.BytesIO(zstandard.decompress(packed)))
    except (ValidationError, zstandard.ZstdError, OSError, SyntaxError):
        problem = "it is damaged"
    except (ValueError, Image.DecompressionBombError) as error:
        problem = str(error)
    raise InputError(f"is not a packed model: {problem}")


def _read(stream: io.BytesIO, rows: int, columns: int, kind: str) -> Array:
    width = columns * np.dtype(kind).itemsize
    if len(data := stream.read(rows * width)) < rows * width:
        raise ValueError("it is cut short")
    array: Array = np.frombuffer(data, np.uint8).reshape(width, rows).T.copy().view(kind)
    if not np.isfinite(array).all():
        raise ValueError("a number is not finite")
    return array


def _unpacked(stream: io.BytesIO) -> Model:
    length = min(int.from_bytes(stream.read(4), "little"), _LONGEST_INDEX)
    index = _Index.model_validate_json(stream.read(length))
    if not all(0 <= surface < len(index.surfaces) for _, surface in index.placements):
        raise ValueError("a placement has no surface")
    if sum(index.surfaces[surface][1] for _, surface in index.placements) > MOST_TRIANGLES:
        raise ValueError(f"it has more than the limit of {MOST_TRIANGLES} triangles")
    matrices = np.tile(np.eye(4), (len(index.placements), 1, 1))
    matrices[:, :3] = _read(stream, len(matrices), 12, "<f8").reshape(-1, 3, 4)
    surfaces = tuple(_surface(stream, *facts, len(index.images)) for facts in index.surfaces)
    if sum(len(surfaces[one].vertices_m) for _, one in index.placements) > 4 * MOST_TRIANGLES:
        raise ValueError("it has too many vertices")
    placements = tuple(
        Placement(name, surface, matrix)
        for (name, surface), matrix in zip(index.placements, matrices, strict=True)
    )
    for _, surface, matrix in placements:
        points_m = surfaces[surface].vertices_m @ matrix[:3, :3].T + matrix[:3, 3]
        if not np.abs(points_m).max() <= FARTHEST_M:
            raise ValueError(f"it reaches beyond the limit of {FARTHEST_M:.0f} m")
    return Model(surfaces, placements, tuple(_image(stream.read(size)) for size in index.images))


def _surface(
    stream: io.BytesIO, vertices: int, triangles: int, rgb: Any, image: int, images: int
) -> Surface:
    vertices_m = _read(stream, vertices, 3, "<f4")
    corners = np.cumsum(_read(stream, triangles, 3, "<i4"), axis=0, dtype=np.int64)
    if corners.min() < 0 or corners.max() >= vertices or not NO_IMAGE <= image < images:
        raise ValueError("a surface names a vertex or an image that is not there")
    uv = None if image == NO_IMAGE else _read(stream, vertices, 2, "<f4")
    if uv is not None and np.abs(uv).max() > 1e6:
        raise ValueError("an image repeats too often")
    return Surface(vertices_m, corners.astype(np.uint32), rgb, image, uv)


def _image(data: bytes) -> Array:
    with Image.open(io.BytesIO(data), formats=("PNG", "JPEG")) as image:
        width, height = image.size
        if width != height or width > LONGEST_IMAGE_SIDE or math.log2(width) % 1:
            raise ValueError("an image has the wrong size")
        return np.array(image.convert("RGB"))


def check_total_size(texts: Iterable[str]) -> None:
    """Refuse settings whose distinct models are too large together, before any is unpacked."""
    total = 0
    for text in {text for text in texts if text.startswith(PREFIX)}:
        with contextlib.suppress(ValueError, zstandard.ZstdError):  # decoding it says why
            header = pybase64.b64decode(text[len(PREFIX) : len(PREFIX) + 32])
            total += max(0, zstandard.frame_content_size(header))
    if total > MOST_SCENE_BYTES:
        limit = f"the limit of {MOST_SCENE_BYTES // 2**20} MiB"
        raise InputError(f"Unpacked, the scene's models are larger than {limit}.")


def _checked(text: str) -> str:
    decode_model(text)
    return text


ModelText = Annotated[str, AfterValidator(_checked)]  # for a field of a `Params` group
