"""A session on the runtime that this server fronts."""

import asyncio
import contextlib
from typing import NamedTuple

from uavsim.autopilot.actions import ACTION_NAMES
from uavsim.autopilot.operations import autopilot_status, start_autopilot, stop_autopilot
from uavsim.contract.catalog import contract
from uavsim.contract.results import health, step_result
from uavsim.errors import NoSceneError, UavsimError, UnavailableError
from uavsim.operator.backends.base import (
    DRIVE_LAPSE_S,
    LINK_LOST,
    REPLACED,
    SCENE_RESET,
    STOP_COMMAND,
    STOPPED,
    TAKEN_OVER,
    PolicyInputs,
    Run,
)
from uavsim.operator.backends.pictures import jpeg_of, picture_of
from uavsim.operator.backends.simulator import Simulator
from uavsim.operator.events import Json, utc_now
from uavsim.scenario.runtime import operations
from uavsim.scenario.runtime.link import RuntimeLink
from uavsim.sim.command import STOP, Command, Order, Values
from uavsim.sim.config import SceneConfig, Settings
from uavsim.sim.traces import ReplayRequest, ReplayStatus, TraceReport, TraceRequest

VIEW_SIZE = (480, 360)
_FOLLOW_S = 0.07  # half of the autopilot's usual interval


class Hold(NamedTuple):
    """The session that last set an agent going, and the task that sees it to its end."""

    holder: "OwnRuntime"
    task: asyncio.Task[None]
    lapses: bool = False


class OwnRuntime(Simulator):
    label = "Simulator"

    def __init__(self, link: RuntimeLink, address: tuple[str, int], holds: dict[str, Hold]) -> None:
        """All sessions share `holds`, so that none stops what another has since taken over."""
        super().__init__(*address)
        self._link, self._holds = link, holds

    async def runtime_health(self) -> Json:
        with self._reaching():
            return dict(health(await self._link.call(operations.status)))

    async def contract(self) -> Json:
        return dict(contract(await self._link.call(operations.listing)))

    async def state(self, agent_id: str) -> Json:
        await self.runtime_health()
        return dict(step_result(await self._link.call(operations.observe, agent_id)))

    async def reset(self, config: SceneConfig) -> Json:
        result = dict(step_result(await self._link.call(operations.reset, config)))
        for agent_id in list(self._holds):
            self._release(agent_id, SCENE_RESET)
        return result

    async def take_over(self, agent_id: str) -> None:
        await self._link.call(operations.take_over, agent_id)

    async def hand_back(self, agent_id: str) -> None:
        await self._link.call(operations.hand_back, agent_id)

    async def read_traces(self, request: TraceRequest) -> TraceReport:
        return await self._link.call(operations.read_traces, request)

    async def _replay(self, request: ReplayRequest) -> ReplayStatus:
        for agent_id in {trace.agent_id for trace in request.traces}:
            if agent_id in self._holds:
                await self._drive(agent_id, None)  # also if the replay is then refused
        status = await self._link.call(operations.replay, request)
        if request.traces:
            await self._link.call(operations.unpause)
        return status

    def _release(self, agent_id: str, reason: str) -> None:
        if hold := self._holds.pop(agent_id, None):
            hold.task.cancel()
            if run := hold.holder.runs.get(agent_id):
                run.end(reason)

    async def _drive(self, agent_id: str, command: Command | None, unpauses: bool = True) -> None:
        self._release(agent_id, TAKEN_OVER)
        if command is None:
            await self._link.call(operations.drive, Order(STOP, agent_id))
            return
        self._holds[agent_id] = Hold(self, asyncio.create_task(self._lapse(agent_id)), lapses=True)
        await self._link.call(operations.drive, Order(command, agent_id))
        if unpauses:
            await self._link.call(operations.unpause)

    async def _lapse(self, agent_id: str) -> None:
        await asyncio.sleep(DRIVE_LAPSE_S)
        del self._holds[agent_id]
        with contextlib.suppress(UavsimError):  # the runtime's own lapse follows
            await self._link.call(operations.drive, Order(STOP, agent_id))

    async def _set_accessories(self, agent_id: str, extensions: Values) -> None:
        order = Order(Command(extensions=extensions), agent_id)
        await self._link.call(operations.set_accessories, order)

    async def halt(self, reason: str) -> None:
        self.note(STOP_COMMAND)
        self._addon.stop_scanning()
        held = [agent_id for agent_id, hold in self._holds.items() if hold.holder is self]
        for agent_id in held:
            self._release(agent_id, reason)
        for agent_id in held:
            with contextlib.suppress(UavsimError):  # the agent or the runtime is gone
                await self._link.call(stop_autopilot, agent_id, reason)
                await self._link.call(operations.drive, Order(STOP, agent_id))
                self.on_command(STOP_COMMAND, "safety", agent_id)
        await self._stop_replays(reason)

    async def sense(self, agent_id: str) -> PolicyInputs:
        report = await self._link.call(operations.observe, agent_id)
        agent = report.agents[report.active]
        frame = agent.percepts.frame if agent.percepts else None
        if frame:  # its own frames may show it from outside
            frame = await self._link.call(
                operations.look, agent_id, "driver", frame.width, frame.height
            )
        return PolicyInputs(picture_of(frame), agent.state.telemetry)

    async def jpeg(self, agent_id: str, mode: str) -> bytes | None:
        try:
            frame = await self._link.call(operations.look, agent_id, mode, *VIEW_SIZE)
        except (NoSceneError, UnavailableError):
            return None
        self._count_frame(len(frame.data))
        return jpeg_of(frame)

    async def start_autopilot(self, agent_id: str, settings: Settings) -> None:
        check = self.watch(agent_id, motions=True)
        await self._free_to_move(agent_id)
        await self._addon.look_ahead(agent_id)
        check()
        if (hold := self._holds.get(agent_id)) and hold.lapses:
            self._release(agent_id, REPLACED)  # its stop would end the new run
        run = Run(agent_id, await self._link.call(start_autopilot, agent_id, settings))
        try:
            check()
        except UavsimError:
            await self._link.call(stop_autopilot, agent_id, STOPPED)
            raise
        self._release(agent_id, REPLACED)
        self.runs[agent_id] = run
        run.task = asyncio.create_task(self._follow(run))
        self._holds[agent_id] = Hold(self, run.task)
        await self._link.call(operations.unpause)

    async def _follow(self, run: Run) -> None:
        """The run is the runtime's. This reports on it, and tells when it is over."""
        while run.status.is_running:
            await asyncio.sleep(_FOLLOW_S)
            try:
                await self._refresh(run)
            except UnavailableError as error:
                run.end(LINK_LOST, str(error))
            except UavsimError:
                run.end(SCENE_RESET)
        self._holds.pop(run.agent_id, None)

    async def _refresh(self, run: Run) -> None:
        status = await self._link.call(autopilot_status, run.agent_id)
        if not run.status.is_running or (
            status.is_running and status.steps_total < run.status.steps_total
        ):
            return  # a later answer has overtaken this one
        if not (status.is_running or status.stop_reason):  # a new episode knows of no run
            status = run.status._replace(is_running=False, stop_reason=SCENE_RESET)
        before, run.status = run.status, status
        if status.steps_total != before.steps_total:
            run.last_step_at = utc_now()
        if status.commands_sent != before.commands_sent and status.last_command in ACTION_NAMES:
            self.on_command(status.last_command, "autopilot", run.agent_id)

    async def stop_autopilot(self, agent_id: str, reason: str) -> None:
        self.note(STOP_COMMAND, agent_id)
        await self._link.call(stop_autopilot, agent_id, reason)
        if (run := self.runs.get(agent_id)) and run.status.is_running:
            await self._refresh(run)
            self._release(agent_id, reason)

    async def autopilot_run(self, agent_id: str) -> Run | None:
        """Also one that a scenario, a ROS service or another client started."""
        run = self.runs.get(agent_id)
        with contextlib.suppress(UavsimError):
            if run and run.status.is_running:
                await self._refresh(run)
            elif (status := await self._link.call(autopilot_status, agent_id)).is_running:
                return Run(agent_id, status, started_at=None)
        return run
