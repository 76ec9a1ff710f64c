"""What a model's author says about it. Keys that we do not know are the author's own."""

import json
from collections import ChainMap
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel

from uavsim.errors import InputError, quoted
from uavsim.params import any_case, first_problem, folded
from uavsim.sim.learning.description import Description

METADATA_KEY = "uavsim"  # in the ONNX file's metadata_props
LARGEST_SIDE = 2048
MOST_FRAMES = 16

Json = dict[str, Any]


def json_object(text: str | bytes, what: str) -> Json:
    """Blank text is an empty object."""
    try:
        text = (text.encode() if isinstance(text, str) else text).decode("utf-8-sig")
        # It takes NaN, which trainers' metrics often hold.
        value = json.loads(text.strip() or "{}", object_pairs_hook=_once_each)
    except InputError as error:
        raise InputError(f"{what} {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{what} is not JSON in UTF-8: {error}") from None
    if not isinstance(value, dict):
        raise InputError(f"{what} should be a JSON object, not {quoted(value)}")
    if isinstance(value.get("version"), float):  # 1.10 is not 1.1
        value["version"] = json.loads(text, parse_float=str, parse_constant=str)["version"]
    return value


def _once_each(pairs: Iterable[tuple[str, Any]]) -> Json:
    fields: Json = {}
    for key, value in pairs:
        if key in fields:
            raise InputError(f"has the key {quoted(key)} twice")
        fields[key] = value
    return fields


def _known(given: Mapping[str, Any], names: Iterable[str]) -> Json:
    """`frame_stack` must not pass for a key of the author's own. Null or blank is absent."""
    spelled = {folded(name): to_camel(name) for name in names}
    return _once_each(
        (spelled[folded(key)], value.strip() if isinstance(value, str) else value)
        for key, value in given.items()
        if folded(key) in spelled and value not in (None, "")
    )


def _size(value: object) -> object:
    if isinstance(value, dict):
        sides = _known(value, ("height", "width"))
        return sides.get("height"), sides.get("width")
    if isinstance(value, list | tuple) and len(value) != 2:
        raise ValueError(f"should be a side or [height, width], not {quoted(value)}")
    return value if isinstance(value, list | tuple) else (value, value)


class _Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        alias_generator=to_camel,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _any_spelling(cls, given: object) -> object:
        return _known(given, cls.model_fields) if isinstance(given, dict) else given


class ActionSchema(_Section):
    type: str = ""
    actions: tuple[str, ...] = ()


_Hints = Annotated[tuple[str, ...], BeforeValidator(lambda x: [x] if isinstance(x, str) else x)]
_Side = Annotated[int, Field(ge=1, le=LARGEST_SIDE)]


class Compatibility(_Section):
    runtime_modes: _Hints = ()
    vehicle_ids: _Hints = ()
    robot_kinds: _Hints = ()

    @model_validator(mode="before")
    @classmethod
    def _any_spelling(cls, given: object) -> object:
        """A singular too: a `runtimeMode` that was passed over would allow every mode."""
        if not isinstance(given, dict):
            return given
        singulars = {f"{key}s": value for key, value in given.items()}
        return _known(singulars, cls.model_fields) | _known(given, cls.model_fields)


def refuse_misplaced(metadata: Mapping[str, Any]) -> None:
    """At the top level these would pass for the author's own, and the model would drive wrongly."""
    given = {folded(key): key for key, value in metadata.items() if value}
    for section, names in (
        ("compatibility", Compatibility.model_fields),
        ("actionSchema", ["actions"]),
    ):
        for name in names:
            if folded(name) in given and folded(section) not in given:
                raise InputError(f"metadata {given[folded(name)]}: belongs under {section}")


class Metadata(_Section):
    name: str = ""
    version: str = ""
    source: str = ""
    image_size: Annotated[tuple[_Side, _Side], BeforeValidator(_size)] | None = None  # rows first
    frame_stack: Annotated[int, Field(ge=1, le=MOST_FRAMES)] | None = None
    input_scale: Literal["0-255", "0-1"] | None = None
    layout: Annotated[Literal["NHWC", "NCHW"], any_case("NHWC", "NCHW")] | None = None
    input_sources: dict[str, _Hints] = {}  # the observations that an input takes, end to end
    state_outputs: dict[str, str] = {}  # the output that an input takes at the next step
    trained_with: Description | None = None
    action_schema: ActionSchema = Field(default_factory=ActionSchema)
    compatibility: Compatibility = Field(default_factory=Compatibility)

    @classmethod
    def read(cls, *layers: Mapping[str, Any]) -> Self:
        """A key of a later layer replaces that of an earlier one."""
        try:
            merged = [_known(layer, cls.model_fields) for layer in reversed(layers)]
            return cls.model_validate(dict(ChainMap(*merged)))
        except InputError as error:
            raise InputError(f"metadata {error}") from None
        except ValidationError as error:
            raise InputError(f"metadata {first_problem(error)}") from None
