"""SignalR's JSON hub protocol, as the server speaks it: bytes in, messages out, and back."""

import enum
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson

from uavsim.errors import InputError, quoted

MOST_MESSAGE_BYTES = 32 * 1024  # ASP.NET's default, so existing clients stay under it
_END = b"\x1e"
_INVOCATION, _COMPLETION, _STREAM_INVOCATION, _PING, _CLOSE = 1, 3, 4, 6, 7
# Version 2 only adds resuming a connection, which negotiation never grants.
_VERSIONS = (1, 2)


class Signal(enum.Enum):
    """A message that carries nothing."""

    HANDSHAKE, PING, CLOSE = range(3)


class Call(NamedTuple):
    invocation_id: str | None  # None if the caller wants no answer
    target: str
    arguments: list[Any]
    streams: bool


Message = Signal | Call


class Parser:
    """One connection's incoming bytes, cut anywhere. After an `InputError` it is of no more use."""

    def __init__(self) -> None:
        self.greeted = False
        self._partial = bytearray()

    def feed(self, data: bytes) -> Iterator[Message]:
        *endings, rest = data.split(_END)
        for ending in endings:
            self._keep(ending)
            fields = _fields(self._partial)
            self._partial.clear()
            message = _message(fields) if self.greeted else _handshake(fields)
            self.greeted = True
            if message is not None:
                yield message
        self._keep(rest)

    def _keep(self, data: bytes) -> None:
        if len(self._partial) + len(data) > MOST_MESSAGE_BYTES:
            raise InputError(f"A message is larger than the limit of {MOST_MESSAGE_BYTES} bytes.")
        self._partial += data


def _fields(text: bytearray) -> dict[str, Any]:
    try:
        fields = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise InputError(f"A message is broken JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise InputError("A message should be a JSON object.")
    return fields


def _handshake(fields: dict[str, Any]) -> Signal:
    protocol, version = fields.get("protocol"), fields.get("version")
    if not isinstance(protocol, str) or type(version) is not int:
        raise InputError('The first message should be {"protocol": "json", "version": 1}.')
    if protocol.lower() != "json":
        raise InputError(f"The protocol {quoted(protocol)} is not supported; use json.")
    if version not in _VERSIONS:
        raise InputError(f"Version {version} of the json protocol is not supported; use 1.")
    return Signal.HANDSHAKE


def _message(fields: dict[str, Any]) -> Message | None:
    """None for a type that means nothing here, which the protocol says to pass over."""
    kind = fields.get("type")
    if type(kind) is not int:
        raise InputError("A message needs a whole number as its type.")
    if kind not in (_INVOCATION, _STREAM_INVOCATION):
        return {_PING: Signal.PING, _CLOSE: Signal.CLOSE}.get(kind)
    invocation_id, target = fields.get("invocationId"), fields.get("target")
    if not (isinstance(target, str) and isinstance(fields.get("arguments"), list)):
        raise InputError("An invocation needs a target and a list of arguments.")
    if not isinstance(invocation_id, str | None):
        raise InputError("An invocationId should be a string.")
    streams = kind == _STREAM_INVOCATION or bool(fields.get("streamIds"))
    return Call(invocation_id or None, target, fields["arguments"], streams)


def _record(**fields: object) -> bytes:
    return orjson.dumps(fields) + _END


HANDSHAKE_ACCEPTED = _record()
PING = _record(type=_PING)
# A ping gets no answer. A call that wants a result does, also from a client that lacks the method.
LIVENESS_PROBE = _record(type=_INVOCATION, invocationId="alive", target="alive", arguments=[])


def handshake_refused(error: str) -> bytes:
    return _record(error=error)


def event(name: str, payload: object) -> bytes:
    return _record(type=_INVOCATION, target=name, arguments=[payload])


def completion(invocation_id: str, error: str = "") -> bytes:
    outcome = {"error": error} if error else {"result": None}
    return _record(type=_COMPLETION, invocationId=invocation_id, **outcome)


def close(error: str, allow_reconnect: bool) -> bytes:
    return _record(type=_CLOSE, error=error, allowReconnect=allow_reconnect)
