"""What a model's inputs are, worked out from its signature and metadata."""

import json
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from uavsim.autopilot.image_input import DONKEYCAR_IMAGE, ImageInput, read_image
from uavsim.autopilot.metadata import MOST_FRAMES, Metadata
from uavsim.autopilot.ports import FLOATS, NUMBERS, Port, check_size, sample_type, type_of, unfed
from uavsim.errors import InputError, quoted
from uavsim.sim.learning.description import OBSERVATION_NAMES

VECTOR_SIZE = 6
LONGEST_VECTOR = 4096
VECTOR = "obs"
_LONGEST_PLAIN_VECTOR = 8  # a longer `obs` is more likely a flattened observation of its own
_PREFIX = re.compile(r"^obs(ervations?)?[_./]")  # as exporters name the keys of a dictionary


class RowInput(NamedTuple):
    name: str
    dtype: str
    shape: tuple[int, ...]  # (1, size) or (size,)


class PartInput(NamedTuple):
    """Takes observations as an environment gives them: one, or several flattened end to end."""

    port: Port
    dtype: str
    sources: tuple[str, ...]

    def fits(self, shapes: Sequence[tuple[int, ...]]) -> bool:
        """Axes of length 1 do not count, and a dynamic one fits any length."""
        wanted = [size for size in self._sample_shape if size != 1]
        given = [size for size in shapes[0] if size != 1]
        if len(shapes) > 1 or len(wanted) == 1:
            given = [sum(map(math.prod, shapes))]
        if wanted == [None] or given == [1]:
            return wanted in ([None], [])
        return len(wanted) == len(given) and all(
            size in (None, own) for size, own in zip(wanted, given, strict=True)
        )

    def shape_for(self, shapes: Sequence[tuple[int, ...]]) -> tuple[int, ...]:
        """With its dynamic axes filled in from observations that fit."""
        known = [size for size in self._sample_shape if size != 1]
        sizes = iter(shapes[0] if len(known) > 1 else [-1])
        sample = tuple(1 if size == 1 else next(sizes) for size in self._sample_shape)
        return (1,) * (len(self.port.shape) > 1) + sample

    @property
    def _sample_shape(self) -> tuple[int | None, ...]:
        return self.port.shape[1:] or self.port.shape


class StateInput(NamedTuple):
    """A recurrent state: zeros at first, and then the last step's `output`."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    output: str


class Inputs(NamedTuple):
    image: ImageInput | None = None
    ranges: RowInput | None = None
    vector: RowInput | None = None
    parts: tuple[PartInput, ...] = ()
    states: tuple[StateInput, ...] = ()

    @property
    def frames(self) -> int:
        """How many observations the model looks back over."""
        return max(
            self.image.frames if self.image else 1, self.ranges.shape[-1] if self.ranges else 1
        )


def read_inputs(
    ports: Sequence[Port], outputs: Sequence[Port], metadata: Metadata, assumptions: list[str]
) -> Inputs:
    """Adds to `assumptions` what had to be guessed, and what the signature overruled."""
    if not ports:
        raise InputError("The model has no input.")
    _check_mappings(ports, [output.name for output in outputs], metadata)
    states = [state for port in ports if (state := _state(port, outputs, metadata))]
    remembered = {state.name for state in states}
    sources = {port: _sources(port, metadata) for port in ports if port.name not in remembered}
    trained = metadata.trained_with.observations.keys() if metadata.trained_with else None
    if trained and len(trained) == len(sources) == 1 and not any(sources.values()):
        sources = dict.fromkeys(sources, tuple(trained & set(OBSERVATION_NAMES)))
    if ("image",) not in sources.values() and (trained is None or "image" in trained):
        for port in (port for port, names in sources.items() if not names and len(port.shape) == 4):
            sources[port] = ("image",)
            break
    special: dict[str, Port] = {}
    # The stacked range is a convention of models without a description.
    kinds = ("image", VECTOR) if metadata.trained_with else ("image", VECTOR, "ultrasonic")
    parts = []
    for port, names in sources.items():
        if not names:
            raise _unknown(port, metadata)
        for name in sorted(set(names) - trained) if trained is not None else ():
            raise unfed(port, f"metadata trainedWith does not list `{name}`")
        if len(names) > 1 and "image" in names and metadata.input_scale == "0-1":
            raise unfed(port, "a picture among other observations is 0 to 255, not as inputScale")
        if len(names) == 1 and names[0] in kinds and names[0] not in special:
            special[names[0]] = port
        elif VECTOR in names:
            raise unfed(port, f"`{VECTOR}` can be given only alone, and once")
        else:
            parts.append(_part(port, names))
    picture, ranges, vector = map(special.get, ("image", "ultrasonic", VECTOR))
    range_count = ranges.shape[-1] if ranges and ranges.shape else None
    image = read_image(picture, range_count, metadata, assumptions) if picture else None
    frames = image.frames if image else metadata.frame_stack or 1
    if vector:
        assumptions.append(f"Input {vector} is taken to be the vector of line, range and speed.")
    return Inputs(
        image,
        _row(ranges, frames, MOST_FRAMES) if ranges else None,
        _row(vector, VECTOR_SIZE, LONGEST_VECTOR) if vector else None,
        tuple(parts),
        tuple(states),
    )


def metadata_of_version_1(ports: Sequence[Port]) -> dict[str, object]:
    """What a model in version 1 of the registry was accepted with, where that differs today."""
    said: dict[str, object] = {}
    if any(port.name == DONKEYCAR_IMAGE for port in ports):
        said["inputScale"] = "0-255"
    named = {port.name.lower(): port for port in ports}
    picture = named.get("image") or next((port for port in ports if len(port.shape) == 4), None)
    sources = {port.name: VECTOR if len(ports) == 1 else "ultrasonic" for port in ports}
    sources |= {picture.name: "image"} if picture else {}
    # An input that is named for an observation was meant to get it.
    known = {port.name for name, port in named.items() if name in OBSERVATION_NAMES}
    return said | {"inputSources": {key: one for key, one in sources.items() if key not in known}}


def _check_mappings(ports: Sequence[Port], outputs: Sequence[str], metadata: Metadata) -> None:
    names, known = [port.name for port in ports], (*OBSERVATION_NAMES, VECTOR)
    sources = [name for names in metadata.input_sources.values() for name in names]
    for key, used, allowed in (
        ("inputSources", metadata.input_sources, names),
        ("inputSources", sources, known),
        ("stateOutputs", metadata.state_outputs, names),
        ("stateOutputs", metadata.state_outputs.values(), outputs),
    ):
        for name in used:
            if name not in allowed:
                raise InputError(
                    f"metadata {key}: {quoted(name)} is not one of {quoted(list(allowed), 200)}"
                )


def _sources(port: Port, metadata: Metadata) -> tuple[str, ...]:
    """The observations that a port is named for."""
    if port.name in metadata.input_sources:
        return metadata.input_sources[port.name]
    described = metadata.trained_with
    name = _PREFIX.sub("", port.name.lower())
    if name in OBSERVATION_NAMES:
        return (name,)
    is_short = len(port.shape) in (1, 2) and (port.shape[-1] or 0) <= _LONGEST_PLAIN_VECTOR
    return (VECTOR,) if name == VECTOR and is_short and not described else ()


def _unknown(port: Port, metadata: Metadata) -> InputError:
    if metadata.trained_with and port.name in metadata.trained_with.observations:
        return unfed(port, "it is one of `extra_observations`, and no function travels in a model")
    example = f'{{"inputSources": {{{json.dumps(port.name[:64])}: "lidar"}}}}'
    return unfed(
        port,
        f"no observation has that name. They are {', '.join(OBSERVATION_NAMES)} and the short "
        f"vector {VECTOR}. Rename it, or say which it takes in metadata such as {example}",
    )


def _state(port: Port, outputs: Sequence[Port], metadata: Metadata) -> StateInput | None:
    name, stem = port.name, re.sub(r"_?(in|0)$", "", port.name)
    if name in metadata.input_sources or name.lower() in (*OBSERVATION_NAMES, VECTOR):
        return None
    spellings = (
        metadata.state_outputs.get(name),
        *(f"{stem}{end}" for end in ("_out", "n", "_n", "_next", "_new")),
        *(f"{start}_{stem}" for start in ("next", "new", "out")),
        re.sub(r"(?<![a-z])in(?![a-z])", "out", name),
    )
    # Names such as `in0` and `out0` prove nothing, so the shape has to agree too.
    alike = {one.name for one in outputs if len(outputs) > 1 and _may_be_alike(one, port)}
    if not (output := next((one for one in spellings if one in alike), None)):
        return None
    check_size(port)
    shape = tuple(1 if size is None else size for size in port.shape)
    return StateInput(name, type_of(port, NUMBERS), shape, output)


def _may_be_alike(output: Port, port: Port) -> bool:
    sizes = zip(output.shape, port.shape, strict=False)
    is_alike = len(output.shape) == len(port.shape) and all(
        None in one or len({*one}) == 1 for one in sizes
    )
    return is_alike or not output.shape  # an exporter may leave a shape out


def _part(port: Port, sources: tuple[str, ...]) -> PartInput:
    check_size(port)
    if not port.shape:
        raise unfed(port, "it should have the shape [batch, …]")
    is_whole = set(sources) <= {"image", "segmentation", "instances"}
    return PartInput(port, sample_type(port, NUMBERS if is_whole else FLOATS), sources)


def _row(port: Port, usual_size: int, most: int) -> RowInput:
    if len(port.shape) not in (1, 2):
        raise unfed(port, "it should have the shape [batch, size]")
    dtype, size = sample_type(port, FLOATS), port.shape[-1] or usual_size
    if size > most:
        raise unfed(port, f"the limit is {most} values")
    return RowInput(port.name, dtype, (1, size)[-len(port.shape) :])
