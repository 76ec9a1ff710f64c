"""Checks that a number can be trusted, each naming the value that cannot."""

import math

from uavsim.errors import InputError, quoted


def require_finite(name: str, *values: float) -> None:
    """Raise an `InputError` if a value is NaN or infinite."""
    for value in values:
        if not math.isfinite(value):
            raise InputError(f"{name}: should be finite, not {quoted(value)}", name)


def require_positive(name: str, value: float) -> None:
    """Raise an `InputError` unless the value is finite and above 0."""
    if not 0 < value < math.inf:
        raise InputError(f"{name}: should be finite and above 0, not {quoted(value)}", name)
