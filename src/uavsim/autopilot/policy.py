"""An ONNX model, and how observations become its inputs."""

import functools
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np
import numpy.typing as npt

from uavsim.autopilot.actions import Output, Wish, read_output
from uavsim.autopilot.images import Pixels, luma, squash
from uavsim.autopilot.inputs import (
    VECTOR_SIZE,
    Inputs,
    PartInput,
    metadata_of_version_1,
    read_inputs,
)
from uavsim.autopilot.metadata import METADATA_KEY, Metadata, json_object
from uavsim.autopilot.onnx_file import open_session, reason_of
from uavsim.autopilot.ports import Port
from uavsim.errors import InputError, UavsimError, quoted
from uavsim.sim.command import Values
from uavsim.sim.descriptors import LINE_KEYS, NO_ECHO_M, RANGE_KEY, RANGE_SCALE_M
from uavsim.sim.learning.description import CONTINUOUS, CONTROLS, DISCRETE, ActionType
from uavsim.sim.records import Array

SPEED_KEY = "sensor.speedometer.mps"
FRAME = "frame"  # among a model's needs: the driver's view, whatever mode the camera has
_TRIAL_SIZE = 36  # of a dynamic axis

Arrays = Mapping[str, Array]
NO_ARRAYS: Arrays = MappingProxyType({})


class PolicyError(UavsimError):
    """The model failed on an observation, or gave values that cannot be driven by."""


class Observation(NamedTuple):
    """One step's share of a model's inputs."""

    image: Pixels | None
    range_m: float
    vector: tuple[float, ...]
    parts: dict[str, Array]  # by the name of the input, and ready for it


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
    def load(
        cls,
        path: str | os.PathLike[str],
        metadata: Mapping[str, Any] | None = None,
        is_version_1: bool = False,
    ) -> Self:
        """`metadata` overrides the file's own. A model that cannot drive raises InputError."""
        session = open_session(Path(path))
        try:
            own = session.get_modelmeta().custom_metadata_map.get(METADATA_KEY, "")
            ports = [Port.of(port) for port in session.get_inputs()]
            outputs = [Port.of(port) for port in session.get_outputs()]
        except UnicodeDecodeError:
            raise InputError("The model holds names or metadata that are not UTF-8.") from None
        migrated = metadata_of_version_1(ports) if is_version_1 else {}
        said = Metadata.read(migrated, json_object(own, "The model's own metadata"), metadata or {})
        assumptions: list[str] = []
        inputs = read_inputs(ports, outputs, said, assumptions)
        if not (said.trained_with or said.action_schema.type or said.action_schema.actions):
            assumptions.append("No trainedWith is given: decisions are 0.14 s apart unless set.")
        results = _try_out(session, [port.name for port in outputs], inputs, said)
        return cls(
            session, inputs, read_output(results, said, assumptions), said, tuple(assumptions)
        )

    @property
    def image_size(self) -> tuple[int, int] | None:
        """Width and height, or None for a model that needs no camera."""
        return (image.width, image.height) if (image := self.inputs.image) else None

    @property
    def frame_stack(self) -> int:
        return self.inputs.frames

    @functools.cached_property
    def observation_names(self) -> frozenset[str]:
        """Those that it takes, apart from the vector."""
        image, ranges, _, parts, _ = self.inputs
        names = [name for part in parts for name in part.sources]
        return frozenset(names + ["image"] * bool(image) + ["ultrasonic"] * bool(ranges))

    @property
    def beyond_a_link(self) -> frozenset[str]:
        """Those of `observation_names` that a real robot's link does not give."""
        return self.observation_names - {"image", "ultrasonic"}

    @functools.cached_property
    def needs(self) -> tuple[str, ...]:
        """The observations that a simulation should read for it, besides telemetry."""
        names = {name for part in self.inputs.parts for name in part.sources}
        if self.inputs.image:
            names.add("image" if self.metadata.trained_with else FRAME)
        return tuple(sorted(names))

    @functools.cached_property
    def trained_settings(self) -> dict[str, str]:
        """Those of its actions and of the sensors that it reads, if it has a description."""
        described = self.metadata.trained_with
        types = described.observations if described else {}
        used = (types[name] for name in sorted(self.observation_names & types.keys()))
        sensors = {key: value for one in used for key, value in one.settings.items()}
        return sensors | self.action_type.settings

    @functools.cached_property
    def action_type(self) -> ActionType:
        if described := self.metadata.trained_with:
            return described.actions
        name = DISCRETE if self.output.discrete else CONTINUOUS
        return ActionType(name=name, keys=CONTROLS, middles=(0, 0), scales=(1, 1))

    def observe(
        self, rgb: Pixels | None, telemetry: Values, observations: Arrays = NO_ARRAYS
    ) -> Observation:
        """`observations` are as an environment gives them, for one vehicle."""
        if self.metadata.trained_with:
            rgb = observations.get("image", rgb)
        return _observe(self.inputs, rgb, telemetry, observations)

    def infer(self, history: Sequence[Observation], memory: dict[str, Array] | None = None) -> Wish:
        """`history` is oldest first. If it is short, its first observation is repeated.

        `memory` holds the recurrent state, and is brought up to date. It is empty at first.
        """
        memory, states = {} if memory is None else memory, self.inputs.states
        names = [*self.output.names, *(state.output for state in states)]
        try:
            results = self.session.run(names, _feed(self.inputs, history) | memory)
        except Exception as error:
            raise PolicyError(f"The model failed: {reason_of(error)}") from None
        count = len(self.output.names)
        memory.update(zip((state.name for state in states), results[count:], strict=True))
        try:
            return self.output.wish(results[:count])
        except ValueError as error:
            raise PolicyError(f"The model's output {error}.") from None


def _try_out(session: Any, names: list[str], inputs: Inputs, metadata: Metadata) -> dict[str, Any]:
    """The outputs that are no state, for a grey picture and sensors that read nothing."""
    types = metadata.trained_with.observations if metadata.trained_with else {}
    trial = _observe(inputs._replace(parts=()), np.full((1, 1, 3), 128, np.uint8), {}, NO_ARRAYS)
    for part in inputs.parts:
        known = [types[name].shape for name in part.sources if name in types]
        if len(known) == len(part.sources) and not part.fits(known):
            raise InputError(f"The model's input {part.port} is not as in metadata trainedWith.")
        shape = [size or _TRIAL_SIZE for size in part.port.shape]
        shape[0] = shape[0] if len(shape) == 1 else 1
        trial.parts[part.port.name] = np.zeros(shape, part.dtype)
    try:
        results = dict(zip(names, session.run(names, _feed(inputs, [trial])), strict=True))
    except Exception as error:
        raise InputError(f"The model fails on a trial input: {reason_of(error)}") from None
    for state in inputs.states:
        value = results.pop(state.output, None)
        if not isinstance(value, np.ndarray) or value.dtype != state.dtype:
            problem = f"is not a {state.dtype} tensor of its own"
            raise InputError(f"The model's output {quoted(state.output)}, a state, {problem}.")
    return results


def _observe(
    inputs: Inputs, rgb: Pixels | None, telemetry: Values, observations: Arrays
) -> Observation:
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
    parts = {}
    if inputs.parts:
        over_a_link = {"ultrasonic": np.array([min(range_m / RANGE_SCALE_M, 1.0)]), "image": rgb}
        known: dict[str, Any] = {**over_a_link, **observations}
        parts = {part.port.name: _joined(part, known) for part in inputs.parts}
    return Observation(pixels, range_m, vector, parts)


def _joined(part: PartInput, known: Mapping[str, Array | None]) -> Array:
    found = [values for name in part.sources if (values := known.get(name)) is not None]
    if len(found) < len(part.sources):
        raise PolicyError(f"The model takes {' and '.join(part.sources)}, which is not given here.")
    if not part.fits(shapes := [values.shape for values in found]):
        raise PolicyError(f"The model's input {part.port} does not fit {quoted(shapes)}.")
    flat: Array = np.concatenate([values.ravel() for values in found]).astype(part.dtype)
    return flat.reshape(part.shape_for(shapes))


def _latest(history: Sequence[Observation], count: int) -> list[Observation]:
    return [history[max(index, 0)] for index in range(len(history) - count, len(history))]


def _feed(inputs: Inputs, history: Sequence[Observation]) -> dict[str, npt.NDArray[Any]]:
    feed = {state.name: np.zeros(state.shape, state.dtype) for state in inputs.states}
    feed |= history[-1].parts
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
