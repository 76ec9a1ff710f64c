"""Command traces between an operator's server and a runtime at an address.

Only uavsim speaks this, so each named tuple travels as a JSON array, and bytes as base64.
"""

import functools
from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from uavsim.errors import InputError

Core = TypeVar("Core")

READ_TRACES_PATH, REPLAY_PATH = "/traces/read", "/traces/replay"
LARGEST_REQUEST_BYTES = 16 * 2**20


@functools.cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", allow_inf_nan=False)
    return TypeAdapter(kind, config=config)


def to_json(value: object) -> bytes:
    return _adapter(type(value)).dump_json(value)  # type: ignore[arg-type]


def from_json(data: bytes, kind: type[Core]) -> Core:
    try:
        value: Core = _adapter(kind).validate_json(data)  # type: ignore[arg-type]
    except ValidationError as error:
        raise InputError(f"This is no {kind.__name__}: {error.errors()[0]['msg']}.") from None
    return value
