"""From the text of a file to the values that a constructor takes."""

import contextlib
import functools
import inspect
import math
import typing
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import ConfigDict, TypeAdapter, ValidationError

from uavsim.errors import InputError, quoted
from uavsim.params import did_you_mean, dotted, explain

_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def guessed(text: Any) -> Any:
    """Numbers and truths where nothing says what the text should be."""
    if isinstance(text, dict):
        return {key: guessed(value) for key, value in text.items()}
    if isinstance(text, list):
        return [guessed(item) for item in text]
    if not isinstance(text, str):
        return text
    for kind in (int, float):
        with contextlib.suppress(ValueError, OverflowError):
            if math.isfinite(number := kind(text)):
                return number
    return _TRUTHS.get(text.lower(), text)


@functools.lru_cache(maxsize=256)
def _adapter(hint: Any) -> TypeAdapter[Any]:
    config = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
    return TypeAdapter(tuple[hint], config=config)  # a model alone would refuse the config


def _is_vague(hint: Any) -> bool:
    """Whether it leaves the type of its values open, as `dict[str, Any] | None` does."""
    parts = [part for part in typing.get_args(hint) if part not in (..., type(None))]
    if typing.get_origin(hint) in (dict, Mapping):
        parts = parts[1:]
    return all(map(_is_vague, parts)) if parts else hint in (Any, dict, list, tuple, object)


def typed(hint: Any, text: Any, name: str) -> Any:
    if typing.get_origin(hint) is Literal:
        text = next((one for one in typing.get_args(hint) if str(one) == text), text)
    readings = [text]
    if isinstance(text, str):  # a list, as a command line gives it
        readings.append([part.strip() for part in text.strip("[] ").split(",")])
    problems = []
    for reading in map(guessed, readings) if _is_vague(hint) else readings:
        try:
            return _adapter(hint).validate_python((reading,))[0]
        except ValidationError as error:
            problems += error.errors()
    where = dotted((name, *problems[0]["loc"][1:]))
    raise InputError(f"{where}: {explain(problems[0])}", name)


def hints_of(function: Any) -> dict[str, Any]:
    """None at all where one names a type that is imported only for a type checker."""
    try:
        return typing.get_type_hints(function, include_extras=True)
    except NameError:
        return {}


def typed_arguments(kind: type, texts: Mapping[str, Any]) -> dict[str, Any]:
    """Each as its annotation says, else as its default is. Errors carry the argument as `key`."""
    parameters = dict(inspect.signature(kind).parameters)
    named = {
        name: one
        for name, one in parameters.items()
        if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)
    }
    takes_any = any(one.kind is one.VAR_KEYWORD for one in parameters.values())
    hints = hints_of(kind.__init__)  # type: ignore[misc]
    arguments = {}
    for name, text in texts.items():
        if name not in named and not takes_any:
            known = f" It takes {', '.join(named) or 'none'}."
            raise InputError(
                f"{quoted(name)} is no argument.{did_you_mean(name, named) or known}", name
            )
        default = named[name].default if name in named else None
        # A default of 5 does not say that 7.5 is wrong.
        usual = type(default) if isinstance(default, bool | float | str) else Any
        arguments[name] = typed(hints.get(name, usual), text, name)
    return arguments
