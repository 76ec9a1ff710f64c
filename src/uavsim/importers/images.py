"""Textures, made square and small, and colours that vary over a mesh."""

import io
import math
import warnings
from pathlib import Path

import numpy as np
from PIL import Image

from uavsim.errors import InputError, quoted
from uavsim.files.document import read_capped
from uavsim.importers.notes import Notes
from uavsim.importers.resources import Resources
from uavsim.importers.shapes import Paint, Piece, Shape
from uavsim.sim.records import Array
from uavsim.sim.world.model_text import LONGEST_IMAGE_SIDE
from uavsim.sim.world.surfaces import Colour

LARGEST_IMAGE_BYTES = 64 * 2**20
WHITE: Colour = (1.0, 1.0, 1.0)

_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "GIF", "WEBP", "DDS", "TGA")
_MOST_PIXELS = 8192**2
_MOST_COLOURS = 64  # of one piece


def colour(values: object) -> Colour:
    """The first three of some numbers, each kept within 0 and 1."""
    red, green, blue = np.clip(np.nan_to_num(np.asarray(values, float)[:3]), 0, 1).tolist()
    return red, green, blue


class Textures:
    """Reads each image once. One that is missing or broken is a warning, and None."""

    def __init__(self, resources: Resources, notes: Notes) -> None:
        self._resources, self._notes = resources, notes
        self._read: dict[bytes, Array | None] = {}

    def named(self, name: str, written_in: Path) -> Array | None:
        if (file := self._resources.find_beside(name, written_in)) is None:
            self._notes.warn(f"{written_in}: the texture {quoted(name, 200)} was not found")
            return None
        try:
            data = read_capped(file, LARGEST_IMAGE_BYTES)
        except InputError as error:
            self._notes.warn(str(error))
            return None
        if data not in self._read:  # models often carry copies of one texture
            self._read[data] = self.squared(data, file)
        return self._read[data]

    def squared(self, source: bytes | Image.Image, file: Path) -> Array | None:
        try:
            with warnings.catch_warnings(action="ignore"):  # our limit is lower than Pillow's
                if isinstance(source, bytes):
                    source = Image.open(io.BytesIO(source), formats=_FORMATS)
                return _squared(source)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            self._notes.warn(f"{file}: a texture is broken, too large or of an unknown format")
            return None


def _squared(image: Image.Image) -> Array:
    if image.format not in (None, *_FORMATS) or math.prod(image.size) > _MOST_PIXELS:
        raise ValueError(image.format)
    side = min(2 ** math.ceil(math.log2(max(image.size))), LONGEST_IMAGE_SIDE)
    image.draft("RGB", (side, side))
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.asarray(image.convert("RGB").resize((side, side), Image.Resampling.BOX))


def by_colour(piece: Piece, rgb: Array) -> Shape:
    """A piece for each colour, given each triangle's from 0 to 1. Similar colours become one."""
    levels = np.rint(np.clip(np.nan_to_num(rgb), 0, 1) * 255).astype(np.uint8)
    reduced = Image.fromarray(levels[None]).quantize(_MOST_COLOURS)
    palette, groups = np.reshape(reduced.getpalette() or (), (-1, 3)), np.asarray(reduced)[0]
    pieces = []
    for group in np.unique(groups):
        used, triangles = np.unique(piece.triangles[groups == group], return_inverse=True)
        own = Piece(piece.vertices[used], triangles.reshape(-1, 3))
        paint = Paint(colour(palette[group] / 255))
        pieces.append(own._replace(paint=paint, to_shape=piece.to_shape, names=piece.names))
    return tuple(pieces)
