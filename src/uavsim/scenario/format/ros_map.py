"""Reading a map as ROS's map_server defines it: a YAML file that names an image."""

import warnings
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from PIL import Image, UnidentifiedImageError
from pydantic import BaseModel, ConfigDict, Field

from uavsim.errors import quoted
from uavsim.files.document import Node, named_file, read_document, validated
from uavsim.params import FARTHEST_M, any_case
from uavsim.sim.records import Array
from uavsim.sim.tracks import occupancy

_FORMATS = ("PPM", "PNG", "BMP")  # Pillow's PPM reads PGM

Share = Annotated[float, Field(ge=0, le=1)]


class MapFile(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, str_strip_whitespace=True, extra="allow")

    image: str
    resolution: float = Field(ge=0.001, le=100)
    origin: list[Annotated[float, Field(ge=-FARTHEST_M, le=FARTHEST_M)]]
    negate: bool
    occupied_thresh: Share
    free_thresh: Share
    mode: Annotated[Literal["trinary", "scale", "raw"], any_case("trinary", "scale", "raw")] = (
        "trinary"
    )


def map_settings(file: Path) -> dict[str, str]:
    """The track parameters that carry the map, so that no reset has to read a file."""
    root = read_document(file)
    if not isinstance(root.value, dict):
        raise root.error("a map should be a mapping, with keys such as `image:`")
    facts = validated(MapFile, root)
    for key in facts.model_extra or ():
        if key.lower() == "mode":  # the one optional key, where a slip would pass unnoticed
            raise root.at([key]).error(f"{key}: unknown key. Did you mean 'mode'?")
    if len(facts.origin) != 3:
        raise root.at(["origin"]).error("origin: should be [x, y, yaw], with decimal points")
    if facts.free_thresh > facts.occupied_thresh:
        raise root.at(["free_thresh"]).error("free_thresh: should not exceed occupied_thresh")
    return {
        "map.cells": _packed_image(root.at(["image"]), facts),
        "map.resolution_m": str(facts.resolution),
        "map.origin": ",".join(map(str, facts.origin)),
    }


def _packed_image(node: Node, facts: MapFile) -> str:
    path = named_file(node, "image")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter(
                "ignore", Image.DecompressionBombWarning
            )  # ours is the lower limit
            image = Image.open(path, formats=_FORMATS)
        with image:
            occupancy.check_size(*image.size)
            try:
                levels, white, opaque = _levels(image)
            except (ValueError, SyntaxError) as error:
                raise OSError(error) from None
        grid = _kinds(np.arange(white + 1) / white, facts)[levels]
        grid[~opaque] = occupancy.UNKNOWN
        return occupancy.encode_grid(grid[::-1])  # an image starts at its top
    except UnidentifiedImageError:
        problem = "is not a PGM, PNG or BMP image"
    except Image.DecompressionBombError:
        problem = f"has a side of more than {occupancy.LONGEST_SIDE_CELLS} cells"
    except OSError as error:
        problem = f"cannot be read: {error.strerror or error}"
    except ValueError as error:
        problem = str(error)
    raise node.error(f"image: {quoted(facts.image)} {problem}")


def _levels(image: Image.Image) -> tuple[Array, int, Array]:
    """Each pixel's brightness, the brightness of white, and which pixels are opaque."""
    if image.mode.startswith("I"):
        levels = np.asarray(image)
        return levels, 2**16 - 1, levels != image.info.get("transparency", -1)
    pixels = np.asarray(image.convert("RGBA"))
    levels = pixels[..., 0].astype(np.uint16) + pixels[..., 1] + pixels[..., 2]
    return levels, 3 * 255, pixels[..., 3] == 255


def _kinds(shades: Array, facts: MapFile) -> Array:
    """What a cell of each shade is. Between the thresholds it is unknown in every mode."""
    if facts.mode == "raw":
        percent = np.rint(shades * 255)
        shares = np.where(percent <= 100, percent / 100, np.nan)
    else:
        shares = shades if facts.negate else 1 - shades
    tests = [shares <= facts.free_thresh, shares >= facts.occupied_thresh]
    return np.select(tests, [occupancy.FREE, occupancy.OCCUPIED], occupancy.UNKNOWN).astype(
        np.uint8
    )
