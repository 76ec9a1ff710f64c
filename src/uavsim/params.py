"""Settings that travel as text under dotted keys, each declared once with its type and bounds."""

import difflib
import functools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WithJsonSchema
from pydantic_core import ErrorDetails

from uavsim.errors import InputError, quoted
from uavsim.geometry.pose import Vector
from uavsim.geometry.wire import vector_from_wire

FARTHEST_M = 100_000.0
MOST_POINTS = 4096
_CLOSE, _CLOSE_PART = 0.8, 0.65
DEFAULT_HEIGHT_M = 0.2  # of a point given as x,z


class Params(BaseModel):
    """Base of every group of settings. A field's alias is its key."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, str_strip_whitespace=True, defer_build=True
    )

    @classmethod
    @functools.cache
    def known_keys(cls) -> frozenset[str]:
        """The dotted keys of this group."""
        return frozenset(field.alias or name for name, field in cls.model_fields.items())

    @classmethod
    def parse(cls, values: Mapping[str, str], agent_index: int | None = None) -> Self:
        """Read this group's keys from `values`. A blank value means the default."""
        own = {key: values[key].strip() for key in cls.known_keys() & values.keys()}
        try:
            return cls.model_validate({key: value for key, value in own.items() if value})
        except ValidationError as error:
            problem = error.errors()[0]
            cause = problem.get("ctx", {}).get("error")  # a check of several keys may blame one
            key = str(problem["loc"][0]) if problem["loc"] else getattr(cause, "key", "")
            message = f"{key}: {explain(problem)}" if key else explain(problem)
            raise InputError(message, key, agent_index) from None


def bounded(default: float | None, key: str, least: float, most: float, description: str) -> Any:
    """A number of a `Params` group, with inclusive bounds."""
    return Field(default, alias=key, ge=least, le=most, description=description)


def dotted(path: Sequence[str | int]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(
        "."
    )


def explain(problem: ErrorDetails) -> str:
    """One of pydantic's findings, in a few plain words."""
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    if problem["type"] == "missing":
        return "is required"
    if problem["type"] == "string_pattern_mismatch":
        return "should not hold a NUL character"
    wanted = (
        "should be a mapping of keys to values"
        if problem["type"] == "model_type"
        else problem["msg"]
    )
    return f"{wanted.removeprefix('Input ')}, not {quoted(problem['input'])}"


def first_problem(error: ValidationError) -> str:
    """Pydantic's first finding, as `path.to.field: what is wrong`."""
    problem = error.errors()[0]
    return f"{dotted(problem['loc'])}: {explain(problem)}"


def did_you_mean(key: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing."""
    return f" Did you mean {near!r}?" if (near := closest(key, known)) else ""


def closest(key: str, known: Iterable[str]) -> str | None:
    """The known key that `key` is probably a slip for."""
    key, spelled = key.lower()[:100], {name.lower(): name for name in sorted(known)}
    for match in difflib.get_close_matches(key, spelled, 3, _CLOSE):
        # A long shared ending must not make `telemetry.enabled` a slip for `odometry.enabled`.
        parts = zip(key.split("."), match.split("."), strict=False)
        unlike = any(difflib.SequenceMatcher(None, *pair).ratio() < _CLOSE_PART for pair in parts)
        if key.count(".") != match.count(".") or not unlike:
            return spelled[match]
    return next((name for lower, name in spelled.items() if _is_one_slip(key, lower)), None)


def _is_one_slip(key: str, known: str) -> bool:
    """One wrong letter or two swapped, which in a short word is too much for difflib's ratio."""
    if len(key) != len(known) or len(key) < 3 or key[0] != known[0] or "." in key + known:
        return False
    wrong = [place for place in range(len(key)) if key[place] != known[place]]
    if len(wrong) == 2 and (first := wrong[0]) + 1 == wrong[1]:
        return key[first : first + 2] == known[first : first + 2][::-1]
    return len(wrong) == 1


def folded(key: str) -> str:
    """The same for a key in camelCase, snake_case or kebab-case."""
    return key.replace("_", "").replace("-", "").lower()


def any_case(*choices: str) -> BeforeValidator:
    """Lets a choice be written in any letter case."""
    spelled = {choice.lower(): choice for choice in choices}
    return BeforeValidator(lambda text: spelled.get(str(text).lower(), text))


def split_items(text: str) -> list[str]:
    items = [item.strip() for item in re.split(r"[;|\n]", text) if item.strip()]
    if len(items) > MOST_POINTS:
        raise ValueError(f"has {len(items)} items; the limit is {MOST_POINTS}")
    return items


def parse_numbers(text: str, form: str, *counts: int) -> list[float]:
    """Comma-separated numbers, as many as one of `counts`. `form` describes them in an error."""
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) not in counts:
        raise ValueError(f"{quoted(text)} should be {form}")
    if not all(math.isfinite(number) and abs(number) <= FARTHEST_M for number in numbers):
        raise ValueError(f"{quoted(text)} should hold finite numbers within ±{FARTHEST_M:.0f}")
    return numbers


def parse_point(text: str, *, height_m: float = DEFAULT_HEIGHT_M) -> Vector:
    x, *y, z = parse_numbers(text, "x,z or x,y,z", 2, 3)
    return vector_from_wire((x, y[0] if y else height_m, z))


def _points(text: str) -> list[Vector]:
    return [parse_point(item) for item in split_items(text)]


AS_TEXT: Any = WithJsonSchema({"type": "string"})

# Written in wire axes; held in the world frame.
WirePoint = Annotated[Vector, BeforeValidator(parse_point), AS_TEXT]
WirePoints = Annotated[tuple[Vector, ...], BeforeValidator(_points), AS_TEXT]
