"""Camera frames as a model takes them."""

from typing import Any

import numpy as np
import numpy.typing as npt
from PIL import Image

Pixels = npt.NDArray[Any]  # uint8, by row, column and channel


def squash(rgb: Pixels, width: int, height: int) -> Pixels:
    """The whole frame at another size: bilinear, over all of its pixels, and not cropped."""
    if rgb.shape[:2] == (height, width):
        return rgb
    return np.asarray(Image.fromarray(rgb).resize((width, height), Image.Resampling.BILINEAR))


def luma(rgb: Pixels) -> Pixels:
    """One grey channel, with the weights of ITU-R BT.601."""
    return np.asarray(Image.fromarray(rgb).convert("L"))[..., None]
