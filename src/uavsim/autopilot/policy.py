"""An ONNX model, and how observations become its inputs."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import numpy.typing as npt

from uavsim.autopilot.actions import Output, Wish, read_output
from uavsim.autopilot.images import Pixels, luma, squash
from uavsim.autopilot.inputs import VECTOR_SIZE, Inputs, Port, read_inputs
from uavsim.autopilot.metadata import METADATA_KEY, Metadata, json_object
from uavsim.autopilot.onnx_file import open_session, reason_of
from uavsim.errors import InputError, UavsimError
from uavsim.sim.command import Values
from uavsim.sim.descriptors import LINE_KEYS, NO_ECHO_M, RANGE_KEY, RANGE_SCALE_M

SPEED_KEY = "sensor.speedometer.mps"


class PolicyError(UavsimError):
    """The model failed on an observation, or gave values that cannot be driven by."""


class Observation(NamedTuple):
    """One step's share of a model's inputs."""

    image: Pixels | None
    range_m: float
    vector: tuple[float, ...]


def reading(telemetry: Values, key: str) -> float:
    """A sensor's value, or 0 where it is unknown."""
    try:
        value = float(telemetry.get(key, 0.0))
    except (TypeError, ValueError):
        return 0.0
    return value if math.isfinite(value) and value > 0 else 0.0


@dataclass(frozen=True, eq=False)
class Policy:
    """Holds no state, so runs and threads can share it."""

    session: Any
    inputs: Inputs
    output: Output
    metadata: Metadata
    assumptions: tuple[str, ...]

    @classmethod
    def load(cls, path: str | os.PathLike[str], metadata: Mapping[str, Any] | None = None) -> Self:
        """`metadata` overrides the file's own. A model that cannot drive raises InputError."""
        session = open_session(Path(path))
        try:
            own = session.get_modelmeta().custom_metadata_map.get(METADATA_KEY, "")
            ports = [Port.of(port) for port in session.get_inputs()]
            names = [port.name for port in session.get_outputs()]
        except UnicodeDecodeError:
            raise InputError("The model holds names or metadata that are not UTF-8.") from None
        said = Metadata.read(json_object(own, "The model's own metadata"), metadata or {})
        assumptions: list[str] = []
        inputs = read_inputs(ports, said, assumptions)
        trial = _observe(inputs, np.full((1, 1, 3), 128, np.uint8), {})
        try:
            results = session.run(names, _feed(inputs, [trial]))
        except Exception as error:
            raise InputError(f"The model fails on a trial input: {reason_of(error)}") from None
        output = read_output(
            dict(zip(names, results, strict=True)), said.action_schema, assumptions
        )
        return cls(session, inputs, output, said, tuple(assumptions))

    @property
    def image_size(self) -> tuple[int, int] | None:
        """Width and height, or None for a model that needs no camera."""
        return (image.width, image.height) if (image := self.inputs.image) else None

    @property
    def frame_stack(self) -> int:
        return self.inputs.frames

    def observe(self, rgb: Pixels | None, telemetry: Values) -> Observation:
        return _observe(self.inputs, rgb, telemetry)

    def infer(self, history: Sequence[Observation]) -> Wish:
        """`history` is oldest first. If it is short, its first observation is repeated."""
        try:
            (result,) = self.session.run([self.output.name], _feed(self.inputs, history))
        except Exception as error:
            raise PolicyError(f"The model failed: {reason_of(error)}") from None
        if result.size != len(self.output.meanings):
            raise PolicyError(f"The model's output changed its shape, to {list(result.shape)}.")
        if not np.isfinite(result).all():
            raise PolicyError(f"The model's output is not finite: {result.ravel().tolist()}.")
        return Wish(dict(zip(self.output.meanings, result.ravel().tolist(), strict=True)))


def _observe(inputs: Inputs, rgb: Pixels | None, telemetry: Values) -> Observation:
    pixels = None
    if image := inputs.image:
        if rgb is None:
            raise PolicyError("The model needs a camera frame, and there is none.")
        if rgb.dtype != np.uint8 or rgb.shape[2:] != (3,) or not rgb.size:
            raise PolicyError(f"A frame should be RGB bytes, not {rgb.dtype} {list(rgb.shape)}.")
        pixels = squash(rgb, image.width, image.height)
        pixels = luma(pixels) if image.grey else pixels.copy()  # a camera may reuse its buffer
    range_m = reading(telemetry, RANGE_KEY) or NO_ECHO_M
    lines = (reading(telemetry, key) for key in LINE_KEYS[::2])
    vector = (*lines, min(range_m, 1.0), reading(telemetry, SPEED_KEY) / 2, 1.0)
    return Observation(pixels, range_m, vector)


def _latest(history: Sequence[Observation], count: int) -> list[Observation]:
    return [history[max(index, 0)] for index in range(len(history) - count, len(history))]


def _feed(inputs: Inputs, history: Sequence[Observation]) -> dict[str, npt.NDArray[Any]]:
    feed = {}
    if image := inputs.image:
        frames = [step.image for step in _latest(history, image.frames) if step.image is not None]
        stack = np.concatenate(frames, axis=2)
        stack = stack.transpose(2, 0, 1) if image.channels_first else stack
        pixels = np.ascontiguousarray(stack[None], image.dtype)
        feed[image.name] = pixels / pixels.dtype.type(255) if image.unit_scale else pixels
    if row := inputs.ranges:
        ranges_m = [step.range_m for step in _latest(history, row.shape[-1])]
        shares = np.minimum(np.divide(ranges_m, RANGE_SCALE_M), 1.0)
        feed[row.name] = shares.astype(row.dtype).reshape(row.shape)
    if row := inputs.vector:
        values = (history[-1].vector + (0.0,) * (row.shape[-1] - VECTOR_SIZE))[: row.shape[-1]]
        feed[row.name] = np.array(values, row.dtype).reshape(row.shape)
    return feed
