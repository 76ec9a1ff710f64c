"""Between frames, arrays and image files."""

import io

import numpy as np
import simplejpeg

from uavsim.errors import UnavailableError
from uavsim.operator.backends.base import Picture
from uavsim.sim.reports import Frame

_JPEG_QUALITY = 85


def picture_of(frame: Frame | None) -> Picture | None:
    if not (frame and frame.data):
        return None
    try:
        if frame.format == "JPEG":
            return from_jpeg(frame.data)
        pixels = np.frombuffer(frame.data, np.uint8).reshape(frame.height, frame.width, -1)
    except ValueError as error:
        raise UnavailableError(f"The runtime's frame cannot be read: {error}") from None
    return np.ascontiguousarray(pixels[..., :3])


def from_jpeg(data: bytes) -> Picture:
    return np.asarray(simplejpeg.decode_jpeg(data), np.uint8)


def jpeg_of(frame: Frame | None) -> bytes | None:
    if frame and frame.format == "JPEG":
        return frame.data
    picture = picture_of(frame)
    return None if picture is None else bytes(simplejpeg.encode_jpeg(picture, _JPEG_QUALITY))


def squashed_png(picture: Picture, width: int, height: int) -> bytes:
    """As a policy's input is made."""
    from PIL import Image

    from uavsim.autopilot.images import squash

    file = io.BytesIO()
    Image.fromarray(squash(picture, width, height)).save(file, "PNG")
    return file.getvalue()
