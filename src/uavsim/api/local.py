"""A runtime in the server's own process."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from uavsim.api.local_fleet import LocalFleetLink
from uavsim.api.local_v2x import LocalV2xLink
from uavsim.api.runtime_thread import RuntimeThread, on_runtime_thread
from uavsim.autopilot.models import open_policy
from uavsim.autopilot.operations import autopilot_status, start_autopilot, stop_autopilot
from uavsim.autopilot.params import AutopilotParams
from uavsim.autopilot.status import PilotStatus
from uavsim.scenario.runtime.core import PLAY_PERIOD_S, Runtime
from uavsim.scenario.runtime.scheduler import Run, finish
from uavsim.sim.command import Order
from uavsim.sim.config import SceneConfig, Settings
from uavsim.sim.listing import Listing
from uavsim.sim.mirror import Mirror
from uavsim.sim.reports import Frame, Status, StepReport
from uavsim.sim.scenery import Scenery, WorldState
from uavsim.sim.traces import ReplayRequest, ReplayStatus, TraceReport, TraceRequest

Result = TypeVar("Result")

_LIGHT_STEP_S = 0.003

_log = logging.getLogger(__name__)


class LocalLink:
    def __init__(self, runtime: Runtime, thread: RuntimeThread | None = None) -> None:
        """`thread` is the one that made the runtime, if that may matter to a user's code."""
        self._runtime, self.thread = runtime, thread or RuntimeThread()
        self.fleet = LocalFleetLink(runtime, self.thread)
        self.v2x = LocalV2xLink(runtime, self.thread)
        self._player: asyncio.Task[None] | None = None
        self._in_turn = asyncio.Lock()  # what would disturb a step queues for it
        self._light_step: tuple[int, ...] = ()  # the kind of the last one, if that was light

    def close(self) -> None:
        """End the episode, once the call in hand is over."""
        self.thread.submit(self._runtime.close).result()

    async def status(self) -> Status:
        return self._runtime.status()

    async def set_emergency_stop(self, engaged: bool) -> None:
        self._runtime.signal_stop(engaged)
        self.thread.submit(self._runtime.heed_stop)

    async def listing(self) -> Listing:
        return await self.thread.call(self._runtime.catalog.listing)

    async def reset(self, config: SceneConfig) -> StepReport:
        return await self._call_in_turn(self._runtime.reset, config)

    async def step(self, orders: Sequence[Order], episode: int = 0) -> StepReport:
        """Light steps run on the loop, since a trip to the thread would slow a trainer."""
        runtime, began_s = self._runtime, time.monotonic()
        is_free = self.thread.is_idle and not self._in_turn.locked()
        if is_free and self._light_step == self._kind_of_step(orders):
            report = finish(runtime.step(orders, began_s, episode))
        else:
            report = await self._run(lambda: runtime.step(orders, time.monotonic(), episode))
        is_light = time.monotonic() - began_s < _LIGHT_STEP_S
        self._light_step = (self._kind_of_step(orders) if is_light else None) or ()
        return report

    def _kind_of_step(self, orders: Sequence[Order]) -> tuple[int, int] | None:
        """Steps of one kind take about as long. With a user's code or a model, nobody can tell."""
        scene = self._runtime.scene
        if not scene or scene.schedule.slots:
            return None
        return None if self._runtime.catalog.plugins else (scene.episode, len(orders))

    async def observe(self, agent_id: str) -> StepReport:
        return await self.thread.call(self._runtime.observe, agent_id)

    async def scenery(self) -> Scenery:
        return await self.thread.call(self._runtime.scenery)

    async def world_state(self, agent_id: str) -> WorldState:
        return await self.thread.call(self._runtime.world_state, agent_id)

    async def restart(self) -> StepReport:
        return await self._call_in_turn(self._runtime.restart)

    async def set_time_scale(self, time_scale: float) -> None:
        await self.thread.call(self._runtime.set_time_scale, time_scale)

    async def snapshot(self) -> bytes:
        return await self._call_in_turn(self._runtime.snapshot)

    async def restore(self, snapshot: bytes) -> StepReport:
        return await self._call_in_turn(self._runtime.restore, snapshot)

    async def set_playing(self, playing: bool) -> None:
        await (
            self._start(self._runtime.play) if playing else self.thread.call(self._runtime.pause)
        )

    async def unpause(self) -> None:
        await self._start(self._runtime.unpause)

    @on_runtime_thread
    def drive(self, order: Order) -> None:
        self._runtime.operate(order, time.monotonic())

    async def set_accessories(self, order: Order) -> None:
        await self.thread.call(self._runtime.set_accessories, order)

    async def mirror(self, agent_id: str, mirror: Mirror) -> None:
        await self.thread.call(self._runtime.mirror, agent_id, mirror)

    @on_runtime_thread
    def look(
        self,
        agent_id: str,
        mode: str,
        width: int,
        height: int,
        vertical_fov_deg: float | None = None,
    ) -> Frame:
        return self._runtime.look(agent_id, mode, width, height, vertical_fov_deg)

    async def start_autopilot(self, agent_id: str, settings: Settings) -> None:
        # Loading a model takes a while, and it stays loaded.
        await asyncio.to_thread(open_policy, AutopilotParams.parse(settings).model)
        await self.thread.call(start_autopilot, self._runtime, agent_id, settings)

    async def stop_autopilot(self, agent_id: str, reason: str) -> None:
        await self.thread.call(stop_autopilot, self._runtime, agent_id, reason)

    async def read_traces(self, request: TraceRequest) -> TraceReport:
        return await self.thread.call(self._runtime.recorders.read, request)

    @on_runtime_thread
    def replay(self, request: ReplayRequest) -> ReplayStatus:
        return self._runtime.player.answer(request, time.monotonic())

    async def autopilot_status(self, agent_id: str) -> PilotStatus:
        return await self.thread.call(autopilot_status, self._runtime, agent_id)

    async def _call_in_turn(self, function: Callable[..., Result], *arguments: object) -> Result:
        async with self._in_turn:
            return await self.thread.call(function, *arguments)

    async def _run(self, begin: Callable[[], Run[Result]]) -> Result:
        """Slice by slice, so that other calls get in while a long run goes on."""
        ended: list[Result] = []

        def slices() -> Run[None]:
            ended.append((yield from begin()))

        run = slices()
        async with self._in_turn:
            while await self.thread.call(next, run, None) is not None:
                await asyncio.sleep(0)
        return ended[0]

    async def _start(self, play: Callable[[float], None]) -> None:
        await self._call_in_turn(lambda: play(time.monotonic()))
        if self._player is None or self._player.done():
            self._player = asyncio.create_task(self._play())

    async def _play(self) -> None:
        while self._runtime.playing:
            try:
                await self._run(lambda: self._runtime.catch_up(time.monotonic()))
            except Exception:
                _log.exception("a plugin or controller failed, so the world is paused")
                await self.set_playing(False)
            await asyncio.sleep(PLAY_PERIOD_S)
