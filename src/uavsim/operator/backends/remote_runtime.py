"""A session on a runtime at an address. Its world moves while a session steps it."""

import asyncio

import pybase64

from uavsim.autopilot.host import new_pilot
from uavsim.autopilot.status import PilotStatus
from uavsim.contract.traces import READ_TRACES_PATH, REPLAY_PATH
from uavsim.errors import NoSceneError, UnavailableError
from uavsim.operator.backends.base import (
    LINK_LOST,
    SCENE_RESET,
    STOP_COMMAND,
    TAKEN_OVER,
    PolicyInputs,
)
from uavsim.operator.backends.pictures import jpeg_of, picture_of
from uavsim.operator.backends.pilot_loop import Controls, launch
from uavsim.operator.backends.remote_stepper import BRAKE, RemoteStepper
from uavsim.operator.backends.runtime_client import RuntimeClient, reset_body
from uavsim.operator.backends.simulator import LEVEL_FLIGHT, Simulator, numbers_of
from uavsim.operator.events import Json
from uavsim.sim.command import Command, Values
from uavsim.sim.config import SceneConfig, Settings
from uavsim.sim.reports import Frame
from uavsim.sim.traces import ReplayRequest, ReplayStatus, TraceReport, TraceRequest

_RESET_S = 60.0


class RemoteRuntime(Simulator):
    label = "Remote simulator"

    def __init__(self, host: str, port: int, token: str, stepper: RemoteStepper) -> None:
        """All sessions on one runtime share `stepper`."""
        self._client, self._stepper = RuntimeClient(host, port, token), stepper
        super().__init__(host, port)

    async def ask(self, path: str, body: Json | None = None, agent_id: str = "") -> Json:
        query = {"agentId": agent_id} if agent_id else {}
        try:
            with self._reaching():
                return await self._client.ask(path, body, 3.0, **query)
        except UnavailableError as error:
            self.let_go(LINK_LOST, str(error))
            raise

    async def runtime_health(self) -> Json:
        return await self.ask("/health")

    async def contract(self) -> Json:
        return await self.ask("/contract")

    async def state(self, agent_id: str) -> Json:
        await self.runtime_health()  # it answers when there is no scene too
        return await self.ask("/state", agent_id=agent_id)

    async def reset(self, config: SceneConfig) -> Json:
        body = reset_body(config)
        await self.halt(SCENE_RESET)
        result = await self._client.ask("/reset", body, _RESET_S)
        self._stepper.clear(SCENE_RESET)
        return result

    async def take_over(self, agent_id: str) -> None:
        if "takenAgentIds" in await self.runtime_health():  # a released runtime cannot
            await self.ask("/take-over", {"agentId": agent_id})

    async def hand_back(self, agent_id: str) -> None:
        await self.ask("/hand-back", {"agentId": agent_id})

    async def read_traces(self, request: TraceRequest) -> TraceReport:
        report = await self._client.exchange(READ_TRACES_PATH, request, TraceReport)
        return report._replace(coasting=report.coasting or self._stepper.is_settling())

    async def _replay(self, request: ReplayRequest) -> ReplayStatus:
        for agent_id in {trace.agent_id for trace in request.traces}:
            self.give_way(agent_id, TAKEN_OVER)
        if request.traces:
            self._stepper.play_afterwards()
        return await self._client.exchange(REPLAY_PATH, request, ReplayStatus)

    async def close(self) -> None:
        await super().close()
        self._stepper.forget(self)
        await self._client.close()

    async def _drive(self, agent_id: str, command: Command | None, unpauses: bool = True) -> None:
        self.give_way(agent_id, TAKEN_OVER)
        held = self._stepper.hold(agent_id, self)
        if command:
            held.drive(command)
        else:
            held.stop()

    async def _set_accessories(self, agent_id: str, extensions: Values) -> None:
        from uavsim.sim.vehicles.led_matrix import asked_words

        asked_words(extensions)  # refused now, a bad frame cannot spoil a step
        self._stepper.hold(agent_id, self, takes_over=False).fit(extensions)

    def let_go(self, reason: str, error: str = "") -> None:
        self.note(STOP_COMMAND)
        for run in self.runs.values():
            run.end(reason, error)
        for agent_id, held in self._stepper.held_by(self).items():
            if held.lapses_at_s is not None:
                held.stop()
                self.on_command(STOP_COMMAND, "safety", agent_id)

    def give_way(self, agent_id: str, reason: str) -> None:
        if run := self.runs.get(agent_id):
            run.end(reason)
        if held := self._stepper.held_by(self).get(agent_id):
            held.stop()

    async def halt(self, reason: str) -> None:
        self._addon.stop_scanning()
        self.let_go(reason)
        await self._stop_replays(reason)
        await self._stepper.settle(self)

    def _frame_of(self, frame: Json) -> Frame | None:
        if not frame["dataBase64"]:
            return None
        self._count_frame(frame["bytesLength"])
        data = pybase64.b64decode(frame["dataBase64"])
        return Frame(0, 0, frame["width"], frame["height"], frame["format"], data)

    async def jpeg(self, agent_id: str, mode: str) -> bytes | None:
        try:
            frame = self._frame_of((await self.ask("/state", agent_id=agent_id))["frame"])
        except (NoSceneError, UnavailableError):
            return None
        return jpeg_of(frame)

    async def sense(self, agent_id: str) -> PolicyInputs:
        return self._sensed(await self.ask("/state", agent_id=agent_id), "frame")

    def _sensed(self, result: Json, view: str) -> PolicyInputs:
        picture = picture_of(self._frame_of(result[view]))
        return PolicyInputs(picture, numbers_of(result["state"]["telemetry"]), done=result["done"])

    async def start_autopilot(self, agent_id: str, settings: Settings) -> None:
        check = self.watch(agent_id, motions=True)
        pilot = await asyncio.to_thread(new_pilot, settings)
        await self._free_to_move(agent_id)
        await self._addon.look_ahead(agent_id)
        if agent_id in (await self.runtime_health()).get("takenAgentIds", ()):
            await self.hand_back(agent_id)
        check()

        async def sense() -> PolicyInputs:
            return self._sensed(await self._stepper.look(agent_id, self), "modelFrame")

        async def steer(status: PilotStatus) -> None:
            wanted = status.last_throttle, status.last_steer
            command = Command(*wanted, 0, None, LEVEL_FLIGHT) if any(wanted) else BRAKE
            self._stepper.hold(agent_id, self).drive(command)

        async def stop() -> None:
            self._stepper.hold(agent_id, self).stop()

        launch(self, agent_id, pilot, Controls(sense, steer, stop))

    async def stop_autopilot(self, agent_id: str, reason: str) -> None:
        self.note(STOP_COMMAND, agent_id)
        if (run := self.runs.get(agent_id)) and run.status.is_running:
            run.end(reason)
            self._stepper.hold(agent_id, self).stop()
            self.on_command(STOP_COMMAND, "autopilot", agent_id)
