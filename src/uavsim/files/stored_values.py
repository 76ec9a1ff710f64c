"""Numbers, bytes, arrays and random generators as simpler values, exact to the bit."""

import base64
import itertools
import random
import re
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

_NUMBERS = re.compile(r"[<>|][biufc]\d{1,2}")
_BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


def save_leaf(value: Any) -> tuple[str, Any] | None:
    """The kind and the content that `load_leaf` takes, or None for any other type."""
    kind = type(value)
    if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in "biufc":
        return _save_array(value)
    if kind is np.random.Generator:
        seeds = value.bit_generator.seed_seq
        spawning = seeds and (seeds.entropy, seeds.spawn_key, seeds.n_children_spawned)
        return "Generator", (value.bit_generator.state, spawning)
    return (kind.__name__, _SAVERS[kind](value)) if kind in _SAVERS else None


def load_leaf(kind: str, content: Any) -> Any:
    return _LOADERS[kind](content)


def _save_array(array: Any) -> tuple[str, Any]:
    if isinstance(array, np.generic):
        return "number", (array.dtype.str, array.tobytes())
    base, layout = array.base, (array.dtype.str, array.shape)
    is_view = type(base) is np.ndarray and base.dtype.kind in "biufc" and base.flags.forc
    if is_view and 0 < array.nbytes <= base.nbytes:  # a write through one shows in the other
        return "view", (*layout, base, array.ctypes.data - base.ctypes.data, array.strides)
    order = "F" if array.flags.fnc else "C"
    return "ndarray", (*layout, array.tobytes(order), order)


def _dtype(text: str) -> np.dtype[Any]:
    if not _NUMBERS.fullmatch(text):
        raise ValueError("an array should hold numbers")
    return np.dtype(text)


def _load_array(dtype: str, shape: tuple[int, ...], data: bytes, order: Any) -> Any:
    return np.frombuffer(data, _dtype(dtype)).reshape(shape, order=order).copy(order)


def _load_view(dtype: str, shape: tuple[int, ...], base: Any, offset: int, strides: Any) -> Any:
    # numpy checks the bounds, but with sums that can overflow, and not at all in an empty buffer.
    if not (0 <= offset < base.nbytes and all(abs(step) <= base.nbytes for step in strides)):
        raise ValueError("a view lies outside its array")
    view: Any = np.ndarray(shape, _dtype(dtype), base.ravel("K"), offset, strides)
    if view.nbytes > base.nbytes:
        raise ValueError("a view is larger than its array")
    return view


def _load_random(state: Any) -> random.Random:
    generator = random.Random(0)
    generator.setstate(state)
    return generator


def _bits(state: dict[str, Any], spawning: Any = None) -> Any:
    # numpy takes these two as indices, unchecked.
    is_inside = 0 <= state["state"].get("pos", 0) <= 624 and state.get("buffer_pos", 0) >= 0
    if state["bit_generator"] not in _BIT_GENERATORS or not is_inside:
        raise ValueError("a generator's state is out of range")
    entropy, key, children = spawning or (0, (), 0)
    if not all(type(one) is int or np.size(one) <= 64 for one in (entropy, key)):
        raise ValueError("a generator's seed is too long")
    seeds = np.random.SeedSequence(entropy, spawn_key=key, n_children_spawned=children)
    bits = getattr(np.random, state["bit_generator"])(seeds)
    bits.state = state
    return bits


def _load_random_state(state: dict[str, Any]) -> np.random.RandomState:
    generator = np.random.RandomState(_bits(state))
    generator.set_state(state)
    return generator


_SAVERS: dict[type, Callable[[Any], Any]] = {
    float: lambda value: struct.pack(">d", value).hex(),  # JSON has no infinity and no NaN
    complex: lambda value: (value.real, value.imag),
    bytes: lambda value: base64.b64encode(value).decode(),
    bytearray: bytes,
    range: lambda value: (value.start, value.stop, value.step),
    itertools.count: lambda value: tuple(map(int, repr(value)[6:-1].split(","))),
    random.Random: random.Random.getstate,
    np.random.RandomState: lambda value: value.get_state(legacy=False),
}
_LOADERS: dict[str, Callable[[Any], Any]] = {
    "float": lambda text: struct.unpack(">d", bytes.fromhex(text))[0],
    "complex": lambda parts: complex(*parts),
    "bytes": lambda text: base64.b64decode(text, validate=True),
    "bytearray": lambda data: bytearray(memoryview(data)),
    "range": lambda parts: range(*parts),
    "count": lambda parts: itertools.count(*parts),
    "Random": _load_random,
    "RandomState": _load_random_state,
    "Generator": lambda parts: np.random.Generator(_bits(*parts)),
    "number": lambda parts: np.frombuffer(parts[1], _dtype(parts[0]))[0],
    "ndarray": lambda parts: _load_array(*parts),
    "view": lambda parts: _load_view(*parts),
    "array": lambda parts: np.array(parts[2], _dtype(parts[0])).reshape(parts[1])[()],  # version 1
}
LEAF_KINDS = _LOADERS.keys()
