"""The hub's methods, and who gets which event."""

import asyncio
import contextlib
import inspect
import time
from collections.abc import Callable

import pybase64

from uavsim.api.operator import hub_protocol as protocol
from uavsim.api.operator.hub_connection import POLL_GAP_S, HubConnection
from uavsim.errors import InputError, UavsimError, UnavailableError, quoted
from uavsim.operator.events import Events, Json, utc_now
from uavsim.operator.replay.session_replay import PROGRESS_EVENT
from uavsim.operator.sessions import Sessions, client_id_of

MOST_CONNECTIONS = 128
_PUSHED = ("status", "sensorStatus", "sensorTelemetry", "incoming")
_FRAME_PERIOD_S = 1 / 12
_WATCH_PERIOD_S = 0.25


class Hub:
    def __init__(
        self, sessions: Sessions, events: Events, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._sessions, self._clock = sessions, clock
        self._connections: dict[str, HubConnection] = {}  # by token
        self._leaving: dict[str, HubConnection] = {}  # closed, but a poll may fetch the reason
        self._closed = False
        self._methods: dict[str, Callable[..., None]] = {
            "BindClient": self._bind_client,
            "SubscribeFrames": self._subscribe_frames,
            "UnsubscribeFrames": self._unsubscribe_frames,
            "SubscribeReplay": self._subscribe_replay,
            "UnsubscribeReplay": self._unsubscribe_replay,
        }
        events.subscribe(self._push)

    def open(self) -> HubConnection:
        if self._closed:
            raise UnavailableError("The server is shutting down.")
        if len(self._connections) >= MOST_CONNECTIONS:
            raise UnavailableError(f"The hub has its limit of {MOST_CONNECTIONS} connections.")
        connection = HubConnection(self._clock, self._call, self._forget)
        self._connections[connection.token] = connection
        self._watch(connection)
        return connection

    def find(self, token: str) -> HubConnection | None:
        return self._connections.get(token) or self._leaving.get(token)

    async def close(self) -> None:
        self._closed = True
        for connection in list(self._connections.values()):
            connection.close("The server is shutting down.", allow_reconnect=True)

    def _watch(self, connection: HubConnection) -> None:
        connection.keep_alive()
        if not connection.closed.is_set():
            asyncio.get_running_loop().call_later(_WATCH_PERIOD_S, self._watch, connection)

    def _forget(self, connection: HubConnection) -> None:
        del self._connections[connection.token]
        loop = asyncio.get_running_loop()
        if len(self._leaving) < MOST_CONNECTIONS:
            self._leaving[connection.token] = connection
            loop.call_later(POLL_GAP_S, self._leaving.pop, connection.token)
        self._unsubscribe_frames(connection)
        if connection.client_id:
            self._sessions.ui_detached(connection.client_id)

    def _push(self, client_id: str, name: str, payload: Json) -> None:
        group = [each for each in self._connections.values() if each.client_id == client_id]
        is_progress = name == PROGRESS_EVENT
        if is_progress or payload.get("source") == "autopilot":
            for connection in group:
                connection.probe_liveness()
        group = [each for each in group if name in _PUSHED or (is_progress and each.wants_replay)]
        if group and client_id:
            record = protocol.event(name, payload)
            for connection in group:
                connection.send(record)

    def _call(self, connection: HubConnection, call: protocol.Call) -> None:
        name = next((name for name in self._methods if name.lower() == call.target.lower()), None)
        if name is None:
            known = ", ".join(self._methods)
            raise InputError(f"The hub has no method {quoted(call.target)}; it has {known}.")
        if call.streams:
            raise InputError(f"{name} is no streaming method.")
        if not all(isinstance(argument, str | None) for argument in call.arguments):
            raise InputError(f"The arguments of {name} should be strings.")
        arguments = [connection, *(argument or "" for argument in call.arguments)]
        try:
            inspect.signature(self._methods[name]).bind(*arguments)
        except TypeError:
            raise InputError(f"{name} does not take {len(call.arguments)} arguments.") from None
        self._methods[name](*arguments)

    def _bind_client(self, connection: HubConnection, client_id: str) -> None:
        before, connection.client_id = connection.client_id, client_id_of(client_id)
        if before != connection.client_id:
            self._unsubscribe_frames(connection)
            self._sessions.ui_attached(connection.client_id)
            if before:
                self._sessions.ui_detached(before)
            for session in self._sessions.matching(connection.client_id):
                whose = {"clientId": session.client_id, "runtimeMode": session.runtime_mode}
                # Sessions publish it only when it changes, which may be never.
                connection.send(protocol.event("sensorStatus", whose | session.sensor_status()))

    def _subscribe_frames(
        self, connection: HubConnection, runtime_mode: str = "", agent_id: str = ""
    ) -> None:
        if not connection.client_id:
            raise InputError("Call BindClient first.")
        self._sessions.resolve(connection.client_id, runtime_mode)  # refuses a wrong mode
        self._unsubscribe_frames(connection)
        connection.frames = asyncio.create_task(self._film(connection, runtime_mode, agent_id))

    def _unsubscribe_frames(self, connection: HubConnection) -> None:
        if connection.frames:
            connection.frames.cancel()
        connection.frames, connection.frame = None, b""

    def _subscribe_replay(self, connection: HubConnection) -> None:
        connection.wants_replay = True

    def _unsubscribe_replay(self, connection: HubConnection) -> None:
        connection.wants_replay = False

    async def _film(self, connection: HubConnection, runtime_mode: str, agent_id: str) -> None:
        """It outlasts reconnections and resets, in which there is no picture for a while."""
        while True:
            due_s = time.monotonic() + _FRAME_PERIOD_S
            if not connection.frame:
                with contextlib.suppress(UavsimError):
                    await self._send_frame(connection, runtime_mode, agent_id)
            await asyncio.sleep(max(due_s - time.monotonic(), _FRAME_PERIOD_S / 4))

    async def _send_frame(
        self, connection: HubConnection, runtime_mode: str, agent_id: str
    ) -> None:
        session = self._sessions.resolve(connection.client_id, runtime_mode)
        agent_id = await session.require_backend().agent(agent_id or session.camera_agent_id)
        if jpeg := await session.jpeg(agent_id):
            frame = {
                "timestamp": utc_now(),
                "clientId": session.client_id,
                "runtimeMode": session.runtime_mode,
                "agentId": agent_id,
                "format": "JPEG",
                "dataBase64": pybase64.b64encode_as_string(jpeg),
            }
            connection.send_frame(protocol.event("frame", frame))
