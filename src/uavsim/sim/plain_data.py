"""Python values as JSON and back, for the attributes of plain-Python vehicles. Nothing is run."""

import random
from typing import Any

import numpy as np

from uavsim.geometry.pose import Pose, Twist
from uavsim.sim.command import Command

_TUPLES: dict[str, Any] = {kind.__name__: kind for kind in (Command, Pose, Twist)}


def to_plain(value: Any) -> Any:
    """Raises `TypeError` for a kind that it cannot bring back as it was."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
        return ["array", [value.dtype.str, value.shape, value.ravel().tolist()]]
    if type(value) is random.Random:
        return ["Random", to_plain(value.getstate())]
    if type(value) in (dict, type(Command().extensions)):
        return ["dict", [[to_plain(key), to_plain(item)] for key, item in value.items()]]
    if type(value) in (list, tuple, *_TUPLES.values()):
        return [type(value).__name__, [to_plain(item) for item in value]]
    raise TypeError(type(value).__name__)


def from_plain(plain: Any) -> Any:
    if not isinstance(plain, list):
        return plain
    kind, content = plain
    if kind == "array":
        return np.array(content[2], content[0]).reshape(content[1])[()]
    if kind == "Random":
        generator = random.Random()
        generator.setstate(from_plain(content))
        return generator
    if kind == "dict":
        return {from_plain(key): from_plain(item) for key, item in content}
    items = [from_plain(item) for item in content]
    return items if kind == "list" else tuple(items) if kind == "tuple" else _TUPLES[kind](*items)
