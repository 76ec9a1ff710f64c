"""The envelope in which services talk."""

import copy
import functools
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, Generic, TypeVar

Payload = TypeVar("Payload", covariant=True)

BROADCAST_OWNER_ID = "broadcast"
BROADCAST_SERVICE_TYPE = "broadcast"


@dataclass(frozen=True)
class TransportMessage(Generic[Payload]):
    """A payload on its way from one service to another. Nothing verifies the sender's fields."""

    src_owner_id: str
    src_service_type: str
    dst_owner_id: str
    dst_service_type: str
    payload: Payload


Message = TransportMessage[Any]


def check_envelope(message: object) -> None:
    if not isinstance(message, TransportMessage):
        raise TypeError(f"a message should be a TransportMessage, not {type(message).__name__}")
    if not (
        isinstance(message.dst_owner_id, str)
        and isinstance(message.dst_service_type, str)
        and isinstance(message.src_owner_id, str)
        and isinstance(message.src_service_type, str)
    ):
        raise TypeError("a message's owner ids and service types should be strings")


@functools.cache
def is_immutable(kind: Any) -> bool:
    """On the outside: a frozen dataclass may still hold a list."""
    is_frozen = getattr(getattr(kind, "__dataclass_params__", None), "frozen", False)
    plain = (tuple, frozenset, str, bytes, float, int, MappingProxyType, type(None))
    return bool(
        is_frozen or issubclass(kind, plain) or getattr(kind, "model_config", {}).get("frozen")
    )


def unshared(message: Message) -> Message:
    """With a payload that its sender, or another receiver, can no longer change."""
    if is_immutable(message.payload.__class__):
        return message
    return replace(message, payload=copy.deepcopy(message.payload))
