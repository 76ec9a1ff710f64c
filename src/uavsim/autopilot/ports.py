"""An input of an ONNX graph, and the checks that every kind of input gets."""

import math
from typing import Any, NamedTuple

from uavsim.errors import InputError, quoted

LARGEST_INPUT = 2**26  # values
FLOATS = {"tensor(float)": "float32", "tensor(double)": "float64", "tensor(float16)": "float16"}
PIXELS = {**FLOATS, "tensor(uint8)": "uint8"}
NUMBERS = {**PIXELS, "tensor(int32)": "int32", "tensor(int64)": "int64"}


class Port(NamedTuple):
    """An input of the graph. A dynamic dimension is None."""

    name: str
    type: str
    shape: tuple[int | None, ...]

    @classmethod
    def of(cls, argument: Any) -> "Port":
        sizes = (size if isinstance(size, int) else None for size in argument.shape or ())
        return cls(argument.name, argument.type, tuple(sizes))

    def __str__(self) -> str:
        sizes = ",".join("?" if size is None else str(size) for size in self.shape[:8])
        return f"{quoted(self.name)} [{sizes}]"


def unfed(port: Port, reason: str) -> InputError:
    return InputError(f"The model's input {port} cannot be fed: {reason}.")


def type_of(port: Port, known: dict[str, str]) -> str:
    if port.type not in known:
        raise unfed(port, f"it is a {port.type}, not one of {', '.join(known.values())}")
    return known[port.type]


def sample_type(port: Port, known: dict[str, str]) -> str:
    dtype = type_of(port, known)
    if len(port.shape) > 1 and port.shape[0] not in (1, None):
        raise unfed(port, "its batch size should be 1 or dynamic")
    if any(size is not None and size < 1 for size in port.shape):
        raise unfed(port, "it is empty")
    return dtype


def check_size(port: Port) -> None:
    if (
        not 0
        < math.prod(1 if size is None else max(size, 0) for size in port.shape)
        <= LARGEST_INPUT
    ):
        raise unfed(port, f"it should have 1 to {LARGEST_INPUT} values")
