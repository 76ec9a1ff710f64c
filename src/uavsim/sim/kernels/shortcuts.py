"""Calling small kernels often. Numba's check of their arguments takes longer than their work."""

from collections.abc import Callable
from typing import Any

import numpy as np

_compiled: dict[object, Callable[..., Any]] = {}  # Numba takes milliseconds to name the types


class Shortcuts(dict[Any, Callable[..., Any]]):
    """`shortcuts[kernel]` is that kernel, checked only at its first call.

    Later calls must pass the same types, and arrays of the same dtype and order, or memory is
    misread. So the owner passes only arrays of its own making.
    """

    def __missing__(self, kernel: Any) -> Callable[..., Any]:
        def first_call(*arguments: object) -> Any:
            result = kernel(*arguments)
            if (key := (kernel, _kind_of(arguments))) not in _compiled:
                _compiled[key] = _machine_code(kernel, arguments)
            self[kernel] = _compiled[key]
            return result

        return first_call


def _kind_of(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous
    return tuple(map(_kind_of, value)) if isinstance(value, tuple) else type(value)


def _machine_code(kernel: Any, arguments: tuple[object, ...]) -> Any:
    import numba  # vehicles are also described where nothing is simulated

    if numba.config.DISABLE_JIT:
        return kernel
    return kernel.get_overload(tuple(map(numba.typeof, arguments)))
