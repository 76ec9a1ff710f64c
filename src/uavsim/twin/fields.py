"""What the twin's messages are made of: kinds of value, and the two bases of their parts."""

import math
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    model_validator,
)
from pydantic.alias_generators import to_camel

from uavsim.errors import quoted
from uavsim.params import any_case

LARGEST_VIDEO = (3840, 2160)


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {str(value).lower()}")
    return value


def _rounded(value: Any) -> Any:
    return round(value) if isinstance(value, float) and math.isfinite(value) else value


def _label(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _color(text: str) -> str:
    digits = text.strip().removeprefix("#").upper() or "FFFFFF"
    if len(digits) not in (3, 6, 8) or set(digits) - set("0123456789ABCDEF"):
        raise ValueError(f"should be a colour such as #FFFFFF, not {quoted(text)}")
    return "#" + ("".join(2 * digit for digit in digits) if len(digits) == 3 else digits[:6])


def _resolution(text: str) -> str:
    sides = [
        side.strip() for side in text.lower().replace("\u00d7", "x").replace("*", "x").split("x")
    ]
    if len(sides) != 2 or not all(side.isdecimal() for side in sides):
        raise ValueError(f"should be a size such as 1280x720, not {quoted(text)}")
    width, height = map(int, sides)
    if not (16 <= width <= LARGEST_VIDEO[0] and 16 <= height <= LARGEST_VIDEO[1]):
        raise ValueError("should be from 16x16 to {}x{}, not {}".format(*LARGEST_VIDEO, text))
    if width % 2 or height % 2:
        raise ValueError(f"should have even sides, which H.264 needs, not {text}")
    return f"{width}x{height}"


NUMBER = BeforeValidator(_not_a_flag)
Text = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$"), BeforeValidator(_label)]
Count = Annotated[int, Field(ge=0, lt=2**63), NUMBER]
Reading = Annotated[float, Field(ge=-1e6, le=1e6), NUMBER]
# Whole milliseconds go out as integers, which is what a typed controller reads.
Milliseconds = Annotated[
    float,
    Field(ge=0, le=4e12),
    NUMBER,
    PlainSerializer(lambda value: int(value) if value == int(value) else value),
]
Color = Annotated[Text, AfterValidator(_color)]
Resolution = Annotated[Text, AfterValidator(_resolution)]
Rounded = Annotated[int, BeforeValidator(_rounded)]


def choice(choices: Any) -> BeforeValidator:
    return any_case(*choices.__args__)


class Part(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, frozen=True, allow_inf_nan=False
    )

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_none=True)


class Received(Part):
    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None}
        return data
