"""The envelope in which services talk."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

Payload = TypeVar("Payload", covariant=True)

BROADCAST_OWNER_ID = "broadcast"
BROADCAST_SERVICE_TYPE = "broadcast"


@dataclass(frozen=True)
class TransportMessage(Generic[Payload]):
    """Nothing verifies the sender's two fields."""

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
