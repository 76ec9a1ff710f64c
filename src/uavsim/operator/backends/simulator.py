"""What a session does with any simulator, whether it is our own runtime or one at an address."""

import abc
import contextlib
import math
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson

from uavsim.errors import InputError, NoSceneError, UavsimError, UnavailableError, quoted
from uavsim.operator.addresses import base_url
from uavsim.operator.backends.base import (
    CAMERA_COMMANDS,
    EMERGENCY_STOP,
    STOP_COMMAND,
    Backend,
    Health,
    Reading,
)
from uavsim.operator.backends.simulated_addon import SimulatedAddon
from uavsim.operator.events import Json, utc_now
from uavsim.operator.sticks import Sticks
from uavsim.sim.command import DISCRETE_ACTIONS, Command, Values
from uavsim.sim.config import SceneConfig
from uavsim.sim.traces import ReplayRequest, ReplayStatus, TraceReport, TraceRequest

NO_SCENE = "The runtime has no scene yet; load a scenario first."
_CLIMB, _STRAFE = "drone.thrust_norm", "drone.roll_norm"
LEVEL_FLIGHT = {_CLIMB: 0.0}  # else an aircraft may read the brake as its climb
_PASSIVE = "ground_vehicle_passive"
_STEERED_BY_WHEELS = ("ground_vehicle_ackermann", _PASSIVE)


class Handling(NamedTuple):
    """What a kind of vehicle makes of the sticks."""

    is_passive: bool = False  # something else moves it
    rolls: bool = False  # it turns only while it moves, as a car does
    climbs: bool = False
    strafes: bool = False


def numbers_of(pairs: list[Json]) -> dict[str, float | str]:
    """The telemetry of a reply, as the simulator had it."""
    values: dict[str, float | str] = {}
    for pair in pairs:
        values[pair["key"]] = pair["value"]
        with contextlib.suppress(ValueError):
            if math.isfinite(number := float(pair["value"])) and pair["key"] != "led.frame_hex":
                values[pair["key"]] = number
    return values


def at_power(command: Command, share: float) -> Command:
    return command._replace(throttle=command.throttle * share, steer=command.steer * share)


class Simulator(Backend):
    """The base of simulated backends. It reads its runtime in the runtime API's JSON."""

    health = Health()
    poll_interval_s = 0.25

    def __init__(self, host: str, port: int) -> None:
        super().__init__(host, port)
        self.url = base_url(host, port)
        self._failures = 0
        self._read_at: str | None = None
        self._frame_at: str | None = None
        self._frames = self._frame_bytes = 0
        self._devices: dict[str, Json] = {}
        self._replay_ids: set[str] = set()  # of those that may be running
        self._addon = SimulatedAddon(self._telemetry, self._set_accessories)

    @abc.abstractmethod
    async def runtime_health(self) -> Json: ...

    @abc.abstractmethod
    async def contract(self) -> Json: ...

    @abc.abstractmethod
    async def state(self, agent_id: str) -> Json: ...

    @abc.abstractmethod
    async def reset(self, config: SceneConfig) -> Json: ...

    @abc.abstractmethod
    async def take_over(self, agent_id: str) -> None: ...

    @abc.abstractmethod
    async def hand_back(self, agent_id: str) -> None: ...

    @abc.abstractmethod
    async def read_traces(self, request: TraceRequest) -> TraceReport: ...

    @abc.abstractmethod
    async def _replay(self, request: ReplayRequest) -> ReplayStatus:
        """A start takes its agents from whoever drove them, and lets the world run."""

    @abc.abstractmethod
    async def _drive(self, agent_id: str, command: Command | None, unpauses: bool = True) -> None:
        """A person's command, which ends the autopilot and lapses. None is a stop."""

    @abc.abstractmethod
    async def _set_accessories(self, agent_id: str, extensions: Values) -> None: ...

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        """Keeps `health`. A refusal is an answer too."""
        started_s = time.monotonic()
        try:
            yield
        except UnavailableError as error:
            self._failures += 1
            self.health = self.health._replace(connected=False, last_error=str(error))
            raise
        self._failures = 0
        self.health = Health(True, round((time.monotonic() - started_s) * 1e3, 1), None, utc_now())

    def _count_frame(self, size_bytes: int) -> None:
        self._frames, self._frame_bytes = self._frames + 1, self._frame_bytes + size_bytes
        self._frame_at = utc_now()

    def sensor_status(self) -> Json:
        return {
            "enabled": True,
            "endpointUrl": f"{self.url}/state",
            "pollIntervalMs": round(self.poll_interval_s * 1000),
            "hasTelemetry": self._read_at is not None,
            "lastTelemetryAt": self._read_at,
            "lastSuccessAt": self.health.last_message_at,
            "lastError": self.health.last_error,
            "consecutiveFailures": self._failures,
        }

    def camera_status(self) -> Json:
        return {
            "hasFrame": self.health.connected and self._frame_at is not None,
            "lastFrameAt": self._frame_at,
            "source": self.url,
            "framesReceived": self._frames,
            "bytesReceived": self._frame_bytes,
        }

    async def open(self) -> None:
        with contextlib.suppress(UnavailableError):
            await self.runtime_health()

    async def close(self) -> None:
        self._addon.stop_scanning()

    async def agent(self, agent_id: str) -> str:
        return _chosen(await self.runtime_health(), agent_id)

    async def command(self, name: str, agent_id: str) -> None:
        if name in CAMERA_COMMANDS:
            await self._addon.turn_camera(name, agent_id)
            return
        self.note(name, agent_id)
        if name == STOP_COMMAND:
            await self._drive(agent_id, None)
            return
        check = self.watch(agent_id)
        command = (await self.motions(await self._free_to_move(agent_id)))[name]
        check()
        await self._drive(agent_id, at_power(command, self.drive_share))

    async def steer(self, sticks: Sticks, agent_id: str) -> None:
        self.note("steer", agent_id)
        check = self.watch(agent_id)
        handling = await self.handling_of(await self._free_to_move(agent_id))
        if handling.is_passive:
            raise InputError(f"{quoted(agent_id)} has no controls: something else moves it.")
        if sticks.is_by_hand:
            await self.take_over(agent_id)
        check()
        throttle, steer, strafe, climb = (self.drive_share * part for part in sticks[:4])
        steer = sticks.steer if handling.rolls else steer  # less power leaves a car its full lock
        channels = {_CLIMB: climb} | ({_STRAFE: strafe} if handling.strafes else {})
        await self._drive(agent_id, Command(throttle, steer, 0, None, channels), sticks.is_by_hand)

    async def handling_of(self, vehicle_id: str) -> Handling:
        if vehicle_id not in self._devices:
            listed = (await self.contract())["availableVehicles"]
            self._devices = {entry["deviceId"]: entry for entry in listed}
        device = self._devices.get(vehicle_id, {})
        channels = {actuator["id"] for actuator in device.get("actuators", ())}
        kind = device.get("deviceType")
        return Handling(
            kind == _PASSIVE, kind in _STEERED_BY_WHEELS, _CLIMB in channels, _STRAFE in channels
        )

    @property
    def drive_share(self) -> float:
        return self._addon.drive_share

    async def motions(self, vehicle_id: str) -> dict[str, Command]:
        """What each `Dir` command but the stop means to this vehicle, at full power."""
        rolls = (await self.handling_of(vehicle_id)).rolls
        return {
            name: Command(throttle if rolls or not steer else 0.0, steer, 0, None, LEVEL_FLIGHT)
            for name, (throttle, steer) in DISCRETE_ACTIONS.items()
            if name != STOP_COMMAND
        }

    async def replay(self, request: ReplayRequest) -> ReplayStatus:
        if request.traces:
            self._replay_ids.add(request.replay_id)
        status = await self._replay(request)
        if not status.is_running:
            self._replay_ids.discard(request.replay_id)
        return status

    async def _stop_replays(self, reason: str) -> None:
        while self._replay_ids:
            with contextlib.suppress(UavsimError):  # then it lapses
                await self._replay(ReplayRequest(self._replay_ids.pop(), stop_reason=reason))

    async def _free_to_move(self, agent_id: str) -> str:
        """Returns the agent's vehicle id."""
        health = await self.runtime_health()
        if health.get("emergencyStop"):
            raise InputError(EMERGENCY_STOP)
        index = health["activeAgentIds"].index(_chosen(health, agent_id))
        return str(health["activeVehicleIds"][index])

    async def addon(self, path: str, fields: Json, agent_id: str) -> tuple[int, Json]:
        reply = await self._addon.handle(path, fields, agent_id)
        if "sample_interval_ms" in fields:
            self.poll_interval_s = max(0.05, fields["sample_interval_ms"] / 1000)
        return 200, reply

    async def _telemetry(self, agent_id: str) -> Values:
        return numbers_of((await self.state(agent_id))["state"]["telemetry"])

    async def read(self, agent_id: str) -> Reading | None:
        try:
            result = await self.state(agent_id)
        except (NoSceneError, InputError):
            self._read_at = None
            return None
        state, agent_id = result["state"], result["activeAgentId"]
        flat = {pair["key"]: pair["value"] for pair in (*result["info"], *state["telemetry"])}
        flat |= self._addon.readings(agent_id, numbers_of(state["telemetry"]))
        raw: dict[str, Any] = {"agentId": agent_id, "done": result["done"], **state}
        if size_bytes := result["frame"]["bytesLength"]:
            self._count_frame(size_bytes)
        self._read_at = utc_now()
        return Reading(self._read_at, orjson.dumps(raw).decode(), flat)


def _chosen(health: Json, agent_id: str) -> str:
    if not health["activeAgentIds"]:
        raise NoSceneError(NO_SCENE)
    if agent_id and agent_id not in health["activeAgentIds"]:
        raise InputError(f"Unknown agent id: {quoted(agent_id)}.")
    return agent_id or str(health["activeAgentId"])
