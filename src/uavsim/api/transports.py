"""Lets a route reach its connection, which ASGI hides."""

import asyncio
import contextlib
import socket
from typing import Any

from starlette.types import Scope
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_KEY, _KEPT = "uavsim.transport", "uavsim.kept"
_NOTSENT_LOWAT = getattr(socket, "TCP_NOTSENT_LOWAT", 25)  # Linux's; conda's Python lacks the name


class HttpProtocol(HttpToolsProtocol):
    """uvicorn's own, with the transport in each request's `state`."""

    def __init__(self, *, app_state: dict[str, Any], **others: Any) -> None:
        self._own_state = {**app_state, _KEPT: {}}
        super().__init__(app_state=self._own_state, **others)

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._own_state[_KEY] = transport
        super().connection_made(transport)


def kept_with_connection(scope: Scope) -> dict[str, Any]:
    """What the requests of one connection share. It ends with the connection."""
    kept: dict[str, Any] = scope.get("state", {}).get(_KEPT, {})
    return kept


def queue_nothing(scope: Scope) -> None:
    """From here on, a send waits until all that was sent before has left this machine.

    Otherwise the kernel takes megabytes for a reader that has stalled.
    """
    transport = scope.get("state", {}).get(_KEY)
    if transport is None or transport.is_closing():
        return
    transport.set_write_buffer_limits(0)
    with contextlib.suppress(AttributeError, OSError):  # not every system has the option
        line = transport.get_extra_info("socket")
        line.setsockopt(socket.IPPROTO_TCP, _NOTSENT_LOWAT, 1)
