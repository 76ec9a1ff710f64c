"""How a model takes the camera's frames: their size, layout, scale and number."""

import math
from typing import NamedTuple

from uavsim.autopilot.metadata import LARGEST_SIDE, MOST_FRAMES, Metadata
from uavsim.autopilot.ports import PIXELS, Port, sample_type, unfed

USUAL_SIDE = 84
DONKEYCAR_IMAGE = "img_in"  # its trainer divides by 255 outside the network


class ImageInput(NamedTuple):
    name: str
    dtype: str
    width: int
    height: int
    frames: int
    grey: bool
    channels_first: bool
    unit_scale: bool  # 0 to 1, not 0 to 255


def read_image(
    port: Port, range_count: int | None, metadata: Metadata, notes: list[str]
) -> ImageInput:
    if len(port.shape) != 4:
        raise unfed(port, "an image has four dimensions, NHWC or NCHW")
    dtype = sample_type(port, PIXELS)
    channels_first = _layout(port, metadata, notes) == "NCHW"
    channels, height, width = (port.shape[i] for i in ((1, 2, 3) if channels_first else (3, 1, 2)))

    said = metadata.image_size
    if not (said or (height and width)):
        notes.append(
            f"The image's size is dynamic and no imageSize is given: {USUAL_SIDE} is used."
        )
    usual_height, usual_width = said or (USUAL_SIDE, USUAL_SIDE)
    height, width = height or usual_height, width or usual_width
    if said and said != (height, width):
        notes.append(f"imageSize is ignored: the model takes {width}×{height} pixels.")
    if max(height, width) > LARGEST_SIDE:
        raise unfed(port, f"the limit is {LARGEST_SIDE} pixels a side")

    frames, grey = _stack(port, channels, range_count, metadata, notes)
    unit_scale = metadata.input_scale == "0-1"
    if dtype == "uint8" and unit_scale:
        notes.append("inputScale is ignored: the model takes bytes, from 0 to 255.")
    elif dtype != "uint8" and not metadata.input_scale:
        unit_scale = port.name == DONKEYCAR_IMAGE
        notes.append(
            f"No inputScale is given: pixels are fed from 0 to {1 if unit_scale else 255}."
        )
    unit_scale &= dtype != "uint8"
    return ImageInput(port.name, dtype, width, height, frames, grey, channels_first, unit_scale)


def _frame_counts(channels: int) -> list[int]:
    """As RGB, then as grey."""
    counts = [channels // depth for depth in (3, 1) if channels % depth == 0]
    return [count for count in counts if count <= MOST_FRAMES]


def _layout(port: Port, metadata: Metadata, notes: list[str]) -> str:
    channels = {"NHWC": port.shape[3], "NCHW": port.shape[1]}
    possible = [name for name, count in channels.items() if count is None or _frame_counts(count)]
    if not possible:
        raise unfed(port, f"its channels should be up to {MOST_FRAMES} frames, RGB or grey")
    if metadata.layout in possible:
        return str(metadata.layout)
    plain = [name for name in possible if channels[name] in (1, 3)]
    possible = plain or sorted(possible, key=lambda name: channels[name] or math.inf)
    layout = possible[0]
    if metadata.layout:
        notes.append(f"layout is ignored: the model's input is {layout}.")
    elif len(possible) > 1:
        notes.append(f"No layout is given: input {port} is taken to be {layout}.")
    return layout


def _stack(
    port: Port, channels: int | None, range_count: int | None, metadata: Metadata, notes: list[str]
) -> tuple[int, bool]:
    """How many frames the channels hold, and whether they are grey."""
    said = metadata.frame_stack
    if channels is None:
        notes.append("The number of channels is dynamic: frames are fed as RGB.")
        channels = 3 * min(range_count or said or 1, MOST_FRAMES)
    fitting = _frame_counts(channels)
    frames = next((count for count in (range_count, said) if count in fitting), fitting[0])
    grey = frames == channels
    held = f"{frames} {'grey' if grey else 'RGB'} frame{'s' * (frames > 1)}"
    if said and said != frames:
        notes.append(f"frameStack is ignored: the model takes {held}.")
    elif not said and frames > 1:
        notes.append(f"No frameStack is given: {held} are fed, oldest first.")
    return frames, grey
