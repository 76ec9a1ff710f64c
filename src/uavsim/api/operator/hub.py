"""`/hub/telemetry`: SignalR's negotiation and its three transports."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response, WebSocket, WebSocketDisconnect
from starlette.types import Receive, Scope, Send

from uavsim.api.json_io import read_body, reply
from uavsim.api.operator.hub_connection import (
    EVENT_STREAM,
    LONG_POLLING,
    POLL_S,
    WEB_SOCKETS,
    HubConnection,
)
from uavsim.api.operator.hub_groups import Hub
from uavsim.errors import InputError, UnavailableError, quoted
from uavsim.operator import Operator

_PATH = "/hub/telemetry"
_TRANSPORTS = [
    {"transport": name, "transferFormats": ["Text"]}
    for name in (WEB_SOCKETS, EVENT_STREAM, LONG_POLLING)
]
_UNCACHED = {"cache-control": "no-cache, no-store", "x-accel-buffering": "no"}
_FAREWELL_S = 0.5  # how long a closed connection may take to accept its last message


def router(operator: Operator) -> APIRouter:
    routes = APIRouter(include_in_schema=False)
    hub = Hub(operator.sessions, operator.events)
    operator.on_close(hub.close)

    def found(token: str | None) -> HubConnection:
        if not token:
            raise InputError(f"id: is needed; POST {_PATH}/negotiate gives one")
        if connection := hub.find(token):
            return connection
        raise HTTPException(404, "No connection has that id.")

    @routes.post(f"{_PATH}/negotiate")
    async def negotiate(request: Request) -> Response:
        asked = request.query_params.get("negotiateVersion", "0")
        if not (asked.isascii() and asked.isdigit()):
            raise InputError(f"negotiateVersion: should be 0 or 1, not {quoted(asked)}")
        connection = hub.open()
        names: dict[str, object] = {"negotiateVersion": 0, "connectionId": connection.token}
        if asked.strip("0"):
            names = {"negotiateVersion": 1, "connectionId": connection.id}
            names["connectionToken"] = connection.token
        return reply(names | {"availableTransports": _TRANSPORTS})

    @routes.websocket(_PATH)
    async def web_socket(socket: WebSocket) -> None:
        token = socket.query_params.get("id")
        try:
            connection = found(token) if token else hub.open()  # a client may skip negotiation
            _claim(connection, WEB_SOCKETS)
        except (HTTPException, UnavailableError):
            await socket.close()
            return
        await _serve_socket(connection, socket)

    @routes.get(_PATH)
    async def listen(request: Request) -> Response:
        connection = found(request.query_params.get("id"))
        if "text/event-stream" in request.headers.get("accept", ""):
            _claim(connection, EVENT_STREAM)
            return _EventStream(connection)
        if connection.transport == LONG_POLLING:
            return await _poll(connection, request.receive)
        _claim(connection, LONG_POLLING)
        connection.count_poll(0)
        return Response(headers=_UNCACHED)  # the client waits for this before it sends anything

    @routes.post(_PATH)
    async def send(request: Request) -> Response:
        connection = found(request.query_params.get("id"))
        if connection.transport == WEB_SOCKETS:
            raise HTTPException(409, "This connection sends over its WebSocket.")
        connection.receive(await read_body(request))
        return Response()

    @routes.delete(_PATH)
    async def leave(request: Request) -> Response:
        found(request.query_params.get("id")).close()
        return Response(status_code=202)

    return routes


def _claim(connection: HubConnection, transport: str) -> None:
    if connection.transport:
        raise HTTPException(409, f"This connection uses {connection.transport} already.")
    connection.transport = transport


async def _race(*jobs: Coroutine[Any, Any, object], timeout_s: float | None = None) -> None:
    """Runs them until one ends."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, timeout=timeout_s, return_when="FIRST_COMPLETED")
    finally:
        for task in tasks:
            task.cancel()
    for task in done:
        task.result()


async def _hung_up(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


async def _pump(
    connection: HubConnection,
    write: Callable[[bytes], Awaitable[None]],
    read: Coroutine[Any, Any, None],
) -> None:
    """Until either side ends the connection, even if a write hangs."""

    async def write_all() -> None:
        while data := await connection.take():
            await write(data)

    async def given_up() -> None:
        await connection.closed.wait()
        await asyncio.sleep(_FAREWELL_S)

    try:
        await _race(write_all(), read, given_up())
    finally:
        connection.close()


async def _serve_socket(connection: HubConnection, socket: WebSocket) -> None:
    async def read() -> None:
        while (message := await socket.receive())["type"] == "websocket.receive":
            connection.receive(message.get("bytes") or (message.get("text") or "").encode())

    # Starlette and uvicorn raise RuntimeError for a write after the client has left.
    with contextlib.suppress(WebSocketDisconnect, RuntimeError, TimeoutError):
        await socket.accept()
        await _pump(connection, lambda data: socket.send_text(data.decode()), read())
        await asyncio.wait_for(socket.close(), _FAREWELL_S)


class _EventStream(Response):
    def __init__(self, connection: HubConnection) -> None:
        super().__init__(media_type="text/event-stream", headers=_UNCACHED)
        del self.headers["content-length"]
        self._connection = connection

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(data: bytes) -> None:
            await send({"type": "http.response.body", "body": data, "more_body": bool(data)})

        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        await write(b":\r\n")  # Firefox reports the stream open only after its first bytes
        await _pump(
            self._connection, lambda data: write(b"data: %b\r\n\r\n" % data), _hung_up(receive)
        )
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(write(b""), _FAREWELL_S)


async def _poll(connection: HubConnection, receive: Receive) -> Response:
    if connection.is_polled:
        raise HTTPException(409, "This connection has a poll open already.")
    data = b""

    async def take() -> None:
        nonlocal data
        data = await connection.take()

    async def hung_up() -> None:
        await _hung_up(receive)
        connection.close()  # a client that lives never drops so short a poll

    connection.count_poll(1)
    try:
        await _race(take(), hung_up(), timeout_s=POLL_S)
    finally:
        connection.count_poll(-1)
    if connection.closed.is_set() and not data:
        return Response(status_code=204)
    return Response(data, media_type="text/plain", headers=_UNCACHED)
