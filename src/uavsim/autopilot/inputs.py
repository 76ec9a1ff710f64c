"""What a model's inputs are, worked out from its signature and metadata."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from uavsim.autopilot.metadata import LARGEST_SIDE, MOST_FRAMES, Metadata
from uavsim.errors import InputError, quoted

USUAL_SIDE = 84
VECTOR_SIZE = 6
LONGEST_VECTOR = 4096
_FLOATS = {"tensor(float)": "float32", "tensor(double)": "float64", "tensor(float16)": "float16"}
_PIXELS = {**_FLOATS, "tensor(uint8)": "uint8"}


class Port(NamedTuple):
    """An input of the graph. A dynamic dimension is None."""

    name: str
    type: str
    shape: tuple[int | None, ...]

    @classmethod
    def of(cls, argument: Any) -> "Port":
        sizes = (size if isinstance(size, int) else None for size in argument.shape or ())
        return cls(argument.name, argument.type, tuple(sizes))

    def __str__(self) -> str:
        sizes = ",".join("?" if size is None else str(size) for size in self.shape[:8])
        return f"{quoted(self.name)} [{sizes}]"


class ImageInput(NamedTuple):
    name: str
    dtype: str
    width: int
    height: int
    frames: int
    grey: bool
    channels_first: bool
    unit_scale: bool  # 0 to 1, not 0 to 255


class RowInput(NamedTuple):
    name: str
    dtype: str
    shape: tuple[int, ...]  # (1, size) or (size,)


class Inputs(NamedTuple):
    image: ImageInput | None = None
    ranges: RowInput | None = None
    vector: RowInput | None = None

    @property
    def frames(self) -> int:
        """How many observations the model looks back over."""
        return max(
            self.image.frames if self.image else 1, self.ranges.shape[-1] if self.ranges else 1
        )


def read_inputs(ports: Sequence[Port], metadata: Metadata, assumptions: list[str]) -> Inputs:
    """Adds to `assumptions` what had to be guessed, and what the signature overruled."""
    if not ports:
        raise InputError("The model has no input.")
    named = {port.name.lower(): port for port in ports}
    picture = named.get("image") or next((port for port in ports if len(port.shape) == 4), None)
    ranges = named.get("ultrasonic")
    others = [port for port in ports if port not in (picture, ranges)]
    if len(ports) == len(others) == 1:
        assumptions.append(f"Input {others[0]} is taken to be the vector of line, range and speed.")
        return Inputs(vector=_row(others[0], VECTOR_SIZE, LONGEST_VECTOR))
    guessed = others.pop() if picture and not ranges and len(others) == 1 else None
    ranges = ranges or guessed
    if others:
        raise _unfed(others[0], "only an image and `ultrasonic`, or one vector, can be given")
    range_count = ranges.shape[-1] if ranges and ranges.shape else None
    sure_count = None if guessed else range_count
    image = _image(picture, sure_count, metadata, assumptions) if picture else None
    frames = image.frames if image else metadata.frame_stack or 1
    if guessed:
        if range_count not in (1, frames):
            raise _unfed(guessed, "beside an image, only `ultrasonic` can be given")
        assumptions.append(f"Input {guessed} is taken to be the ultrasonic range.")
    return Inputs(image, _row(ranges, frames, MOST_FRAMES) if ranges else None)


def _unfed(port: Port, reason: str) -> InputError:
    return InputError(f"The model's input {port} cannot be fed: {reason}.")


def _dtype(port: Port, known: dict[str, str]) -> str:
    if port.type not in known:
        raise _unfed(port, f"it is a {port.type}, not one of {', '.join(known.values())}")
    if len(port.shape) > 1 and port.shape[0] not in (1, None):
        raise _unfed(port, "its batch size should be 1 or dynamic")
    if any(size is not None and size < 1 for size in port.shape):
        raise _unfed(port, "it is empty")
    return known[port.type]


def _row(port: Port, usual_size: int, most: int) -> RowInput:
    if len(port.shape) not in (1, 2):
        raise _unfed(port, "it should have the shape [batch, size]")
    dtype, size = _dtype(port, _FLOATS), port.shape[-1] or usual_size
    if size > most:
        raise _unfed(port, f"the limit is {most} values")
    return RowInput(port.name, dtype, (1, size)[-len(port.shape) :])


def _image(port: Port, range_count: int | None, metadata: Metadata, notes: list[str]) -> ImageInput:
    if len(port.shape) != 4:
        raise _unfed(port, "an image has four dimensions, NHWC or NCHW")
    dtype = _dtype(port, _PIXELS)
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
        raise _unfed(port, f"the limit is {LARGEST_SIDE} pixels a side")

    frames, grey = _stack(port, channels, range_count, metadata, notes)
    unit_scale = metadata.input_scale == "0-1"
    if dtype == "uint8" and unit_scale:
        notes.append("inputScale is ignored: the model takes bytes, from 0 to 255.")
    elif dtype != "uint8" and not metadata.input_scale:
        notes.append("No inputScale is given: pixels are fed from 0 to 255.")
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
        raise _unfed(port, f"its channels should be up to {MOST_FRAMES} frames, RGB or grey")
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
