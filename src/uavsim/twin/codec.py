"""The twin's messages to and from JSON."""

import json
from typing import Any, TypeAlias

from pydantic import ValidationError

from uavsim.errors import InputError, quoted
from uavsim.params import did_you_mean, first_problem
from uavsim.twin.messages import Command, DriveData, FrameRecord, InitConfig, Status

LARGEST_MESSAGE_BYTES = 65_000  # what a datagram holds; real messages are under 2000

Message: TypeAlias = InitConfig | Command | DriveData | FrameRecord | Status
_TYPES: dict[str, type[Message]] = {
    "init": InitConfig,
    "command": Command,
    "drive": DriveData,
    "frame": FrameRecord,
    "status": Status,
}


def decode(data: bytes) -> dict[str, Any]:
    """The JSON object in `data`, unchecked."""
    try:
        document = json.loads(data.decode("utf-8-sig").rstrip("\0"))
    except UnicodeDecodeError:
        raise InputError("the message is not UTF-8 text") from None
    except RecursionError:
        raise InputError("the message is nested too deeply") from None
    except ValueError as error:
        raise InputError(f"the message is broken JSON: {error}") from None
    if not isinstance(document, dict):
        raise InputError(f"a message should be a JSON object, not {quoted(document)}")
    return document


def from_json(document: dict[str, Any]) -> Message:
    name = document.get("msgType")
    if not isinstance(name, str) or name.lower() not in _TYPES:
        hint = did_you_mean(name, _TYPES) if isinstance(name, str) else ""
        raise InputError(
            f"msgType: should be one of {', '.join(_TYPES)}, not {quoted(name)}.{hint}"
        )
    try:
        return _TYPES[name.lower()].model_validate(document | {"msgType": name.lower()})
    except ValidationError as error:
        raise InputError(f"{name.lower()}.{first_problem(error)}") from None


def encode(message: Message) -> bytes:
    """One line of ASCII, without its end."""
    return json.dumps(message.to_json(), separators=(",", ":")).encode()
