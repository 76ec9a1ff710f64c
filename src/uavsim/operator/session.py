"""One client's connection to a simulator or a robot."""

import asyncio
import contextlib
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from uavsim.errors import InputError, UavsimError, quoted
from uavsim.operator.addresses import place_of
from uavsim.operator.backends.base import (
    CAMERA_COMMANDS,
    COMMANDS,
    EMERGENCY_STOP,
    REAL_ROBOT,
    STOP_COMMAND,
    Backend,
    Health,
    Run,
)
from uavsim.operator.events import CLAIM, Events, Json, utc_now
from uavsim.operator.selection import Selection
from uavsim.operator.sticks import Sticks
from uavsim.sim.config import Settings

_SPELLED = {name.lower(): name for name in COMMANDS}
_NO_SENSORS = {
    **dict.fromkeys(("endpointUrl", "lastTelemetryAt", "lastSuccessAt", "lastError")),
    "enabled": False,
    "pollIntervalMs": 0,
    "hasTelemetry": False,
    "consecutiveFailures": 0,
}
_NO_CAMERA = {
    **dict.fromkeys(("udpListenPort", "lastFrameAt", "source")),
    "udpListenerEnabled": False,
    "hasFrame": False,
    "framesReceived": 0,
    "bytesReceived": 0,
    "httpProbeCandidates": (),
    "httpDiscoveredStreams": (),
}


@dataclass
class ServerContext:
    """The parts of the server that a session uses."""

    events: Events
    is_latched: Callable[[], Awaitable[bool]]  # the emergency stop of our own runtime
    uis: Counter[str] = field(default_factory=Counter)  # by client id
    # The log service sets these: a client's file, if any, and what starts an agent's trace.
    log_file_of: Callable[[str], str | None] = lambda _client_id: None
    before_driving: Callable[["Session", str], Awaitable[None]] = lambda *_: asyncio.sleep(0)


class Session:
    """One client's link to a backend. A blank agent id is the selected or primary agent."""

    def __init__(self, client_id: str, runtime_mode: str, server: ServerContext) -> None:
        self.client_id, self.runtime_mode, self._server = client_id, runtime_mode, server
        self.backend: Backend | None = None
        self.host: str | None = None
        self.port: int | None = None
        self.control_agent_id = self.camera_agent_id = self.camera_mode = ""
        self.selection = Selection()  # of a scene, until it is applied
        self.runs: dict[str, Run] = {}  # they outlast the connection
        self.changing = asyncio.Lock()
        self.joined_s = self.left_s = -math.inf  # on the steady clock
        self._poller: asyncio.Task[None] | None = None
        self._told: object = None

    @property
    def connected(self) -> bool:
        return self.backend is not None and self.backend.connected

    @property
    def place(self) -> tuple[str, int]:
        return place_of(self.host or "", self.port or 0)

    def shares_vehicles_with(self, other: "Session") -> bool:
        return (self.runtime_mode, self.place) == (other.runtime_mode, other.place)

    def require_backend(self) -> Backend:
        if self.backend is None:
            raise InputError("This session is not connected; connect it first.")
        return self.backend

    async def attach(self, backend: Backend) -> None:
        self.backend, self.runs = backend, backend.runs
        self.host, self.port, self.joined_s = backend.host, backend.port, time.monotonic()
        backend.on_command, backend.on_change = self.announce, self.tell_status
        backend.on_message = self._tell_incoming
        await backend.open()
        self._poller = asyncio.create_task(self._poll(backend))
        self.tell_status()

    async def detach(self, reason: str) -> None:
        """Stop what this session set going, and let go of the link."""
        backend, self.backend = self.backend, None
        if self._poller:
            self._poller.cancel()
        if backend:
            self.left_s = time.monotonic()
            try:
                await backend.halt(reason)
            finally:
                await backend.close()
                self.tell_status()
                self._publish("sensorStatus", self.sensor_status())

    async def halt(self, reason: str) -> None:
        if self.backend:
            await self.backend.halt(reason)

    async def agent(self, agent_id: str = "") -> str:
        """The id of the agent that a command would go to."""
        return await self.require_backend().agent(agent_id or self.control_agent_id)

    def note_stop(self, agent_id: str) -> None:
        """A motion or a start for this agent that is still on its way is then refused."""
        if self.backend:
            self.backend.note(STOP_COMMAND, agent_id or self.control_agent_id)

    def watch_for_stop(self, agent_id: str) -> Callable[[], None]:
        """Call the result after waiting. It fails if a stop has come since."""
        return self.require_backend().watch(agent_id or self.control_agent_id)

    async def check_is_own(self, agent_id: str) -> None:
        """Before a motion. A real robot takes a stop under any name, but no more."""
        if self.runtime_mode == REAL_ROBOT and agent_id not in ("", own := await self.agent()):
            raise InputError(f"agentId: the real robot is {own!r}, not {quoted(agent_id)}")

    async def _agent_to_move(self, agent_id: str) -> str:
        check = self.watch_for_stop(agent_id)
        if await self._server.is_latched():
            raise InputError(EMERGENCY_STOP)
        await self.check_is_own(agent_id)
        found = await self.agent(agent_id)
        await self._server.before_driving(self, found)
        check()
        return found

    async def command(self, name: str, agent_id: str = "", source: str = "ui") -> None:
        """Raises a `UavsimError` if it was not sent."""
        if name.strip().lower() not in _SPELLED:
            raise InputError(f"command: should be one of {', '.join(COMMANDS)}, not {quoted(name)}")
        name, backend = _SPELLED[name.strip().lower()], self.require_backend()
        if name == STOP_COMMAND:
            self.note_stop(agent_id)
        sets_off = name != STOP_COMMAND and name not in CAMERA_COMMANDS
        found = await (self._agent_to_move(agent_id) if sets_off else self.agent(agent_id))
        if name not in CAMERA_COMMANDS:
            self._claim(name, source, found)
        await backend.command(name, found)
        self.announce(name, source, found)

    async def steer(self, sticks: Sticks, agent_id: str) -> None:
        """As a `Dir` command, but smooth. The vehicle is the person's until it is handed back."""
        backend, name = self.require_backend(), sticks.nearest_command
        found = await self._agent_to_move(agent_id)
        self._claim(name, "ui", found)
        await backend.steer(sticks, found)
        self.announce(name, "ui", found)

    async def start_autopilot(self, agent_id: str, settings: Settings) -> Run:
        """`settings` are `autopilot.*` keys."""
        backend, agent_id = self.require_backend(), await self._agent_to_move(agent_id)
        self._claim("", "autopilot", agent_id)
        await backend.start_autopilot(agent_id, settings)
        return backend.runs[agent_id]

    async def claim_for(self, source: str, name: str, agent_id: str) -> None:
        """Takes an agent as the command `name` would, but leaves the driving to the caller."""
        self._claim(name, source, await self._agent_to_move(agent_id))

    async def jpeg(self, agent_id: str = "") -> bytes | None:
        """None if there is no frame, as when the session is not connected."""
        if self.backend is None:
            return None
        return await self.backend.jpeg(agent_id or self.camera_agent_id, self.camera_mode)

    async def telemetry(self, agent_id: str = "") -> Json | None:
        if (backend := self.backend) is None:
            return None
        if (reading := await backend.read(agent_id or self.control_agent_id)) is None:
            return None
        return {
            "timestamp": reading.at,
            "sourceUrl": backend.sensor_status()["endpointUrl"],
            "rawJson": reading.raw_json,
            "flat": reading.flat,
        }

    def status(self) -> Json:
        backend, log_file = self.backend, self._server.log_file_of(self.client_id)
        health = backend.health if backend else Health()
        usual_label = "KS0223 robot" if self.runtime_mode == REAL_ROBOT else "Simulator"
        return {
            "clientId": self.client_id,
            "desiredConnection": backend is not None,
            "tcpConnected": health.connected,
            "uiConnectedClients": self._server.uis[self.client_id],
            "targetHost": self.host,
            "targetPort": self.port,
            "latencyMs": health.latency_ms,
            "lastError": health.last_error,
            "lastTcpMessageAt": health.last_message_at,
            "isLogging": log_file is not None,
            "currentLogFile": log_file,
            "hasParsedTelemetry": self.sensor_status()["hasTelemetry"],
            "runtimeMode": self.runtime_mode,
            "runtimeLabel": backend.label if backend else usual_label,
        }

    def sensor_status(self) -> Json:
        return self.backend.sensor_status() if self.backend else dict(_NO_SENSORS)

    def camera_status(self) -> Json:
        return _NO_CAMERA | (self.backend.camera_status() if self.backend else {})

    def tell_status(self) -> None:
        """Publish it, if more than its clocks has changed."""
        status = self.status()
        if (gist := status | {"latencyMs": 0, "lastTcpMessageAt": 0}) != self._told:
            self._told = gist
            self._publish("status", status)

    def announce(self, name: str, source: str, agent_id: str) -> None:
        self._publish("command", {"command": name, "source": source, "agentId": agent_id})

    def _claim(self, name: str, source: str, agent_id: str) -> None:
        """Before anything is sent, so that whoever else drives the agent gives way in time."""
        self._publish(CLAIM, {"command": name, "source": source, "agentId": agent_id})

    def _tell_incoming(self, message: str, parsed: dict[str, str] | None = None) -> None:
        payload = {"timestamp": utc_now(), "message": message, "parsedTelemetry": parsed}
        self._publish("incoming", payload)

    def _publish(self, name: str, payload: Json) -> None:
        whose = {"clientId": self.client_id, "runtimeMode": self.runtime_mode}
        self._server.events.publish(self.client_id, name, whose | payload)

    async def _poll(self, backend: Backend) -> None:
        read_at, sensors = None, None
        while self.backend is backend:
            with contextlib.suppress(UavsimError):  # the statuses tell of it
                telemetry = await self.telemetry()
                if telemetry and telemetry["timestamp"] != read_at:
                    read_at = telemetry["timestamp"]
                    self._publish("sensorTelemetry", telemetry)
                    if self.runtime_mode != REAL_ROBOT:
                        self._tell_incoming(telemetry["rawJson"], telemetry["flat"])
            if self.sensor_status() != sensors:
                self._publish("sensorStatus", sensors := self.sensor_status())
            self.tell_status()
            await asyncio.sleep(backend.poll_interval_s)
