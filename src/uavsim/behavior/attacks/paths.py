"""Paths into a message, such as `payload.trajectory[1].x_m`: checking them and editing a copy."""

import dataclasses
import functools
import re
import types
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from uavsim.behavior.framework.flat import fields_of
from uavsim.behavior.framework.message import TransportMessage
from uavsim.errors import quoted
from uavsim.params import did_you_mean

Steps = tuple[str | int, ...]

_PATH = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*|\[-?\d{1,6}\]){0,15}")


def parse_path(text: str) -> Steps:
    if not _PATH.fullmatch(text):
        raise ValueError(f"{quoted(text)} should be a path such as payload.trajectory[1].x_m")
    steps = re.findall(r"\[(-?\d+)\]|(\w+)", text)
    return tuple(name or int(index) for index, name in steps)


def _spelled(step: str, names: Iterable[str]) -> str:
    """A length may leave out its unit. No other may, since a guess at the unit could be wrong."""
    return step if step in names else f"{step}_m"


def edited(value: Any, steps: Steps, change: Callable[[Any], Any]) -> Any:
    """A copy, or `value` if nothing changes. Raises LookupError where the path leads nowhere."""
    if not steps:
        return change(value)
    step, fields = steps[0], fields_of(value)
    if isinstance(step, int):
        if fields is not None or not isinstance(value, tuple | list):
            raise LookupError(step)
        items = list(value)
        items[step] = edited(items[step], steps[1:], change)
        return value if items[step] is value[step] else type(value)(items)
    if fields is None:
        raise LookupError(step)
    name = _spelled(step, fields)
    changed = {name: edited(fields[name], steps[1:], change)}
    if changed[name] is fields[name]:
        return value
    if isinstance(value, Mapping):
        return {**value, **changed}
    if isinstance(value, BaseModel):
        return value.model_copy(update=changed)
    if hasattr(value, "_replace"):
        return value._replace(**changed)
    return dataclasses.replace(value, **changed)


def type_at(steps: Steps, payload_types: Sequence[type]) -> Any:
    """What the path leads to in one of these payloads; `Any` where that cannot be known."""
    problems = []
    for payload_type in payload_types or [Any]:
        try:
            return _follow(steps, payload_type)
        except ValueError as problem:
            problems.append(problem)
    raise max(problems, key=lambda problem: "Did you mean" in str(problem))


@functools.lru_cache(maxsize=1024)
def _follow(steps: Steps, payload_type: Any) -> Any:
    kind: Any = TransportMessage
    for step in steps:
        if typing.get_origin(kind) in (typing.Union, types.UnionType):
            kind = typing.get_args(kind)[0]
        if kind is Any or kind in (dict, list, tuple) or typing.get_origin(kind) in (dict, Mapping):
            return Any
        if typing.get_origin(kind) in (tuple, list, Sequence):
            if isinstance(step, str):
                raise ValueError(f"a list needs an index such as [0] before {quoted(step)}")
            members = set(typing.get_args(kind)) - {...}
            kind = members.pop() if len(members) == 1 else Any
            continue
        try:
            hints = typing.get_type_hints(kind)
        except (NameError, TypeError):
            return Any
        if kind is TransportMessage:
            hints["payload"] = payload_type
        if (name := _spelled(str(step), hints)) not in hints:
            with_unit = (f" Did you mean {one!r}?" for one in hints if one.startswith(f"{step}_"))
            hint = next(with_unit, did_you_mean(str(step), hints))
            raise ValueError(
                f"{getattr(kind, '__name__', kind)} has no field {quoted(step)}.{hint}"
            )
        kind = hints[name]
    return kind
