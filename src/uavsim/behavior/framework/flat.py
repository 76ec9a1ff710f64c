"""Any payload or state as named numbers and texts, for a topic or a table."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

MOST_VALUES = 2000
_DEEPEST = 8


def fields_of(value: Any) -> Mapping[Any, Any] | None:
    """Those of a dataclass, a named tuple, a pydantic model or a mapping."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return value._asdict()  # type: ignore[no-any-return]
    if isinstance(value, BaseModel):
        return dict(value)
    return value if isinstance(value, Mapping) else None


def flattened(value: Any) -> dict[str, float | str]:
    """Keys are paths such as `trajectory[1].x_m`. What is None is left out."""
    return dict(itertools.islice(_leaves(value, "", 0), MOST_VALUES))


def _leaves(value: Any, path: str, depth: int) -> Iterator[tuple[str, float | str]]:
    if isinstance(value, bool):
        yield path or "value", str(value).lower()
    elif isinstance(value, float | str) or (isinstance(value, int) and abs(value) <= 2**53):
        yield path or "value", value
    elif depth >= _DEEPEST:
        yield path, "…"
    elif (fields := fields_of(value)) is not None:
        for name, part in fields.items():
            yield from _leaves(part, f"{path}.{name}" if path else str(name), depth + 1)
    elif isinstance(value, tuple | list):
        for index, part in enumerate(value):
            yield from _leaves(part, f"{path}[{index}]", depth + 1)
    elif hasattr(value, "tolist"):
        yield from _leaves(value.tolist(), path, depth + 1)
    elif isinstance(value, set | frozenset):
        yield from _leaves(sorted(value, key=str), path, depth + 1)
    elif value is not None:
        yield path or "value", repr(value)[:200]
