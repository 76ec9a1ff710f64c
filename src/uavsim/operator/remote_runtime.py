"""A session on a runtime at an address. Its world moves while this session steps it."""

import asyncio
import time
from dataclasses import dataclass, field

import pybase64

from uavsim.autopilot.status import PilotStatus
from uavsim.errors import NoSceneError, UavsimError, UnavailableError
from uavsim.operator.backend import (
    DRIVE_LAPSE_S,
    LATCHED,
    LINK_LOST,
    SCENE_RESET,
    STOP_COMMAND,
    TAKEN_OVER,
    Picture,
    Sensed,
)
from uavsim.operator.events import Json
from uavsim.operator.pictures import picture_of, to_jpeg
from uavsim.operator.pilot_loop import Controls, launch, load_pilot
from uavsim.operator.runtime_client import RuntimeClient, pairs, reset_body
from uavsim.operator.simulator import LEVEL_FLIGHT, Simulator, numbers_of
from uavsim.sim.command import Command, Values
from uavsim.sim.config import SceneConfig, Settings
from uavsim.sim.reports import Frame

_STEP_S = 0.03  # a step's usual length at a time scale of 1
_SETTLING_STEPS = 20  # for a vehicle to halt, and for a servo to cross its range
_RETRY_S, _HALT_S, _RESET_S = 0.5, 1.0, 60.0
_BRAKE = Command(brake=1.0, extensions=LEVEL_FLIGHT)


@dataclass
class _Held:
    """An agent's command until it lapses, and then its brake for the steps that are left."""

    command: Command = field(default_factory=Command)
    lapses_at_s: float | None = None
    steps_left: int = _SETTLING_STEPS
    accessories: Values = field(default_factory=dict)
    time_ms: int = 0

    def stop(self) -> None:
        self.command, self.lapses_at_s, self.steps_left = _BRAKE, None, _SETTLING_STEPS


class RemoteRuntime(Simulator):
    label = "Remote simulator"

    def __init__(self, host: str, port: int, token: str = "") -> None:
        self._client = RuntimeClient(host, port, token)
        super().__init__(host, port, self._client.url)
        self._held: dict[str, _Held] = {}
        self._pacer: asyncio.Task[None] | None = None
        self._lookers: dict[str, asyncio.Future[Json]] = {}  # autopilots that wait for a frame

    async def _ask(self, path: str, body: Json | None = None, agent_id: str = "") -> Json:
        query = {"agentId": agent_id} if agent_id else {}
        try:
            with self._reaching():
                return await self._client.ask(path, body, 3.0, **query)
        except UnavailableError as error:
            self._let_go(LINK_LOST, str(error))
            raise

    async def runtime_health(self) -> Json:
        return await self._ask("/health")

    async def contract(self) -> Json:
        return await self._ask("/contract")

    async def state(self, agent_id: str) -> Json:
        await self.runtime_health()  # it answers when there is no scene too
        return await self._ask("/state", agent_id=agent_id)

    async def reset(self, config: SceneConfig) -> Json:
        body = reset_body(config)
        await self.halt(SCENE_RESET)
        result = await self._client.ask("/reset", body, _RESET_S)
        self._held.clear()
        return result

    async def close(self) -> None:
        await super().close()
        if self._pacer:
            self._pacer.cancel()
        await self._client.close()

    def _hold(self, agent_id: str) -> _Held:
        if self._pacer is None or self._pacer.done():
            self._pacer = asyncio.create_task(self._pace())
        return self._held.setdefault(agent_id, _Held())

    async def _drive(self, agent_id: str, command: Command | None) -> None:
        if run := self.runs.get(agent_id):
            run.end(TAKEN_OVER)
        held = self._hold(agent_id)
        held.stop()
        if command:
            held.command, held.lapses_at_s = command, time.monotonic() + DRIVE_LAPSE_S

    async def _set_accessories(self, agent_id: str, extensions: Values) -> None:
        from uavsim.sim.vehicles.led_matrix import asked_words

        asked_words(extensions)  # refused now, a bad frame cannot spoil a step
        held = self._hold(agent_id)
        kept = {key: v for key, v in held.accessories.items() if not key.startswith("led.")}
        has_lamps = any(key.startswith("led.") for key in extensions)
        held.accessories = {**(kept if has_lamps else held.accessories), **extensions}
        held.steps_left = _SETTLING_STEPS

    def _let_go(self, reason: str, error: str = "") -> None:
        self.note(STOP_COMMAND)
        for run in self.runs.values():
            run.end(reason, error)
        for agent_id, held in self._held.items():
            if held.lapses_at_s is not None:
                held.stop()
                self.on_command(STOP_COMMAND, "safety", agent_id)

    def give_way(self, agent_id: str, reason: str) -> None:
        if run := self.runs.get(agent_id):
            run.end(reason)
        if held := self._held.get(agent_id):
            held.stop()
            held.steps_left = 1  # its brake would fight the other's command

    async def halt(self, reason: str) -> None:
        self._addon.stop_scanning()
        self._let_go(reason)
        if self._pacer:
            await asyncio.wait([self._pacer], timeout=_HALT_S)

    async def _pace(self) -> None:
        """Step in real time while anything is held. A world that was playing then plays on."""
        was_playing = None
        while self._held:
            started_s = time.monotonic()
            try:
                if was_playing is None:
                    was_playing = (await self.runtime_health())["playing"]
                await self._step()
                if was_playing and not self._held:
                    await self._ask("/play", {})
            except UnavailableError:  # the brake is sent as soon as it is back
                await asyncio.sleep(_RETRY_S)
            except UavsimError as error:  # its scene no longer has these agents
                self._let_go(SCENE_RESET, str(error))
                self._held.clear()
            await asyncio.sleep(_STEP_S - (time.monotonic() - started_s))

    async def _step(self) -> None:
        commands: list[Json] = []
        self._lookers = {a: f for a, f in self._lookers.items() if a in self._held and not f.done()}
        looker = next(iter(self._lookers), None)  # only the first command gets the driver's view
        for agent_id, held in sorted(self._held.items(), key=lambda item: item[0] != looker):
            if held.lapses_at_s is not None and time.monotonic() >= held.lapses_at_s:
                held.stop()
            throttle, steer, brake, _, extensions = held.command
            channels = {key: str(v) for key, v in {**extensions, **held.accessories}.items()}
            if agent_id == looker:
                channels["camera.model_capture_mode"] = "driver"
            commands.append({
                "targetAgentId": agent_id, "throttle": throttle, "steer": steer, "brake": brake,
                "extensions": pairs(channels),
            })  # fmt: skip
        if not commands:
            return
        result = await self._ask("/step", {"commands": commands})
        is_driving = any(held.lapses_at_s for held in self._held.values()) or self._lookers
        if is_driving and {"key": "control.source", "value": "emergency_stop"} in result["info"]:
            self._let_go(LATCHED)
        if looker and (waiting := self._lookers.pop(looker, None)) and not waiting.done():
            waiting.set_result(result)
        for agent in result["agents"]:
            if (stepped := self._held.get(agent["agentId"])) is None:
                continue
            if agent["state"]["timestamp"] < stepped.time_ms:
                self._let_go(SCENE_RESET)
            stepped.time_ms = agent["state"]["timestamp"]
            stepped.steps_left -= (
                stepped.lapses_at_s is None and agent["agentId"] not in self._lookers
            )
            if stepped.steps_left <= 0:
                del self._held[agent["agentId"]]

    def _frame_of(self, frame: Json) -> Frame | None:
        if not frame["dataBase64"]:
            return None
        self._count_frame(frame["bytesLength"])
        data = pybase64.b64decode(frame["dataBase64"])
        return Frame(0, 0, frame["width"], frame["height"], frame["format"], data)

    async def _frame(self, agent_id: str) -> Frame | None:
        try:
            return self._frame_of((await self._ask("/state", agent_id=agent_id))["frame"])
        except (NoSceneError, UnavailableError):
            return None

    async def sense(self, agent_id: str) -> Sensed:
        return self._sensed(await self._ask("/state", agent_id=agent_id), "frame")

    def _sensed(self, result: Json, view: str) -> Sensed:
        picture = picture_of(self._frame_of(result[view]))
        return Sensed(picture, numbers_of(result["state"]["telemetry"]), done=result["done"])

    async def picture(self, agent_id: str, mode: str) -> Picture | None:
        return picture_of(await self._frame(agent_id))

    async def jpeg(self, agent_id: str, mode: str) -> bytes | None:
        frame = await self._frame(agent_id)
        if frame and frame.format == "JPEG":
            return frame.data
        picture = picture_of(frame)
        return None if picture is None else to_jpeg(picture)

    async def start_autopilot(self, agent_id: str, settings: Settings) -> None:
        check = self.watch(agent_id, motions=True)
        pilot = await load_pilot(settings)
        await self._free_to_move(agent_id)
        await self._addon.look_ahead(agent_id)
        check()

        async def sense() -> Sensed:
            self._hold(agent_id)
            result = self._lookers[agent_id] = asyncio.get_running_loop().create_future()
            return self._sensed(await result, "modelFrame")

        async def steer(status: PilotStatus) -> None:
            held, wanted = self._hold(agent_id), (status.last_throttle, status.last_steer)
            held.command = Command(*wanted, 0, None, LEVEL_FLIGHT) if any(wanted) else _BRAKE
            held.lapses_at_s, held.steps_left = time.monotonic() + DRIVE_LAPSE_S, _SETTLING_STEPS

        async def stop() -> None:
            self._hold(agent_id).stop()

        launch(self, agent_id, pilot, Controls(sense, steer, stop))

    async def stop_autopilot(self, agent_id: str, reason: str) -> None:
        self.note(STOP_COMMAND, agent_id)
        if (run := self.runs.get(agent_id)) and run.status.is_running:
            run.end(reason)
            self._hold(agent_id).stop()
            self.on_command(STOP_COMMAND, "autopilot", agent_id)
