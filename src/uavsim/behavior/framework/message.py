"""The envelope in which services talk."""

import copy
import functools
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, Generic, Literal, NamedTuple, TypeVar

Payload = TypeVar("Payload", covariant=True)

BROADCAST_OWNER_ID = "broadcast"
BROADCAST_SERVICE_TYPE = "broadcast"

Attacker = Literal["insider", "outsider"]
INSIDER: Attacker = "insider"  # in a node, with its key
OUTSIDER: Attacker = "outsider"  # on the air, with no key
_LABEL = "_tampering"  # no field, so that no receiver, comparison or table meets it


@dataclass(frozen=True)
class TransportMessage(Generic[Payload]):
    """A payload on its way from one service to another. The radio signs it as `src_owner_id`."""

    src_owner_id: str
    src_service_type: str
    dst_owner_id: str
    dst_service_type: str
    payload: Payload


Message = TransportMessage[Any]


class Tampering(NamedTuple):
    """The stage that last altered, made, repeated or held back a message."""

    attack_name: str
    stage_name: str
    attacker: Attacker


def tampering_of(message: Message) -> Tampering | None:
    """The label that a message carries from a stage to the radio, which takes it off."""
    return getattr(message, _LABEL, None)


def copied(message: Message, tampering: Tampering | None = None) -> Message:
    """A new envelope around the same payload, with that label or none."""
    if type(message) is TransportMessage:  # five times as fast, for a flood's sake
        vars(new := object.__new__(TransportMessage)).update(vars(message))
    else:
        new = copy.copy(message)
    if tampering:
        vars(new)[_LABEL] = tampering
    else:
        vars(new).pop(_LABEL, None)
    return new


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
    return copied(replace(message, payload=copy.deepcopy(message.payload)), tampering_of(message))
