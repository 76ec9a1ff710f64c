"""What a model's author says about it. Keys that we do not know are the author's own."""

import json
from collections.abc import Mapping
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
from uavsim.params import any_case, dotted, explain

METADATA_KEY = "uavsim"  # in the ONNX file's metadata_props
LARGEST_SIDE = 2048
MOST_FRAMES = 16

Json = dict[str, Any]


def json_object(text: str | bytes, what: str) -> Json:
    """Blank text is an empty object."""
    try:
        text = (text.encode() if isinstance(text, str) else text).decode("utf-8-sig")
        value = json.loads(text.strip() or "{}")  # takes NaN, which trainers' metrics often hold
    except (ValueError, RecursionError) as error:
        raise InputError(f"{what} is not JSON in UTF-8: {error}") from None
    if not isinstance(value, dict):
        raise InputError(f"{what} should be a JSON object, not {quoted(value)}")
    return value


def _folded(key: str) -> str:
    return key.replace("_", "").lower()


def _size(value: object) -> object:
    if isinstance(value, dict):
        return value.get("height"), value.get("width")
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
        """`frame_stack` must not pass for a key of the author's own. Null or blank is absent."""
        if not isinstance(given, dict):
            return given
        spelled = {_folded(name): to_camel(name) for name in cls.model_fields}
        return {
            spelled[_folded(key)]: value.strip() if isinstance(value, str) else value
            for key, value in given.items()
            if _folded(key) in spelled and value not in (None, "")
        }


class ActionSchema(_Section):
    type: str = ""
    actions: tuple[str, ...] = ()


_Hints = Annotated[tuple[str, ...], BeforeValidator(lambda x: [x] if isinstance(x, str) else x)]
_Side = Annotated[int, Field(ge=1, le=LARGEST_SIDE)]


class Compatibility(_Section):
    runtime_modes: _Hints = ()
    vehicle_ids: _Hints = ()
    robot_kinds: _Hints = ()


class Metadata(_Section):
    name: str = ""
    version: str = ""
    source: str = ""
    image_size: Annotated[tuple[_Side, _Side], BeforeValidator(_size)] | None = None  # rows first
    frame_stack: Annotated[int, Field(ge=1, le=MOST_FRAMES)] | None = None
    input_scale: Literal["0-255", "0-1"] | None = None
    layout: Annotated[Literal["NHWC", "NCHW"], any_case("NHWC", "NCHW")] | None = None
    action_schema: ActionSchema = Field(default_factory=ActionSchema)
    compatibility: Compatibility = Field(default_factory=Compatibility)

    @classmethod
    def read(cls, *layers: Mapping[str, Any]) -> Self:
        """A key of a later layer replaces that of an earlier one."""
        merged = {
            _folded(key): value
            for layer in layers
            for key, value in layer.items()
            if value not in (None, "")
        }
        try:
            return cls.model_validate(merged)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"metadata {dotted(problem['loc'])}: {explain(problem)}") from None
