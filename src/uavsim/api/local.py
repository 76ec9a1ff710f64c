"""A runtime in the server's own process, on its event loop."""

import asyncio
import logging
import time
from collections.abc import Generator, Sequence
from typing import TypeVar

from uavsim.autopilot.models import open_policy
from uavsim.autopilot.status import PilotStatus
from uavsim.scenario.drivers import Questions
from uavsim.scenario.local_fleet_link import LocalFleetLink
from uavsim.scenario.local_v2x_link import LocalV2xLink
from uavsim.scenario.runtime import PLAY_PERIOD_S, Runtime
from uavsim.sim.autopilot_params import AutopilotParams
from uavsim.sim.command import Order
from uavsim.sim.config import SceneConfig, Settings
from uavsim.sim.listing import Listing
from uavsim.sim.mirror import Mirror
from uavsim.sim.reports import Frame, Status, StepReport
from uavsim.sim.scenery import Glance, Scenery

Result = TypeVar("Result")

_log = logging.getLogger(__name__)


async def _in_turns(run: Generator[Questions, None, Result]) -> Result:
    """Lets other requests in while a long run goes on."""
    while True:
        try:
            next(run)
        except StopIteration as end:
            result: Result = end.value
            return result
        await asyncio.sleep(0)


class LocalLink:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.fleet, self.v2x = LocalFleetLink(runtime), LocalV2xLink(runtime)
        self._player: asyncio.Task[None] | None = None
        self._in_turn = asyncio.Lock()  # what would disturb a step queues; a stop does not

    async def status(self) -> Status:
        return self._runtime.status()

    async def listing(self) -> Listing:
        return self._runtime.catalog.listing()

    async def reset(self, config: SceneConfig) -> StepReport:
        async with self._in_turn:
            return self._runtime.reset(config)

    async def step(self, orders: Sequence[Order]) -> StepReport:
        async with self._in_turn:
            return await _in_turns(self._runtime.step(orders, time.monotonic()))

    async def observe(self, agent_id: str) -> StepReport:
        return self._runtime.observe(agent_id)

    async def scenery(self) -> Scenery:
        return self._runtime.scenery()

    async def glance(self, agent_id: str) -> Glance:
        return self._runtime.glance(agent_id)

    async def restart(self) -> StepReport:
        async with self._in_turn:
            return self._runtime.restart()

    async def set_time_scale(self, time_scale: float) -> None:
        self._runtime.set_time_scale(time_scale)

    async def snapshot(self) -> bytes:
        async with self._in_turn:
            return self._runtime.snapshot()

    async def restore(self, snapshot: bytes) -> StepReport:
        async with self._in_turn:
            return self._runtime.restore(snapshot)

    async def set_playing(self, playing: bool) -> None:
        if not playing:
            self._runtime.pause()
            return
        async with self._in_turn:
            self._runtime.play(time.monotonic())
        if self._player is None or self._player.done():
            self._player = asyncio.create_task(self._play())

    async def set_emergency_stop(self, engaged: bool) -> None:
        self._runtime.latch(engaged)

    async def drive(self, order: Order) -> None:
        self._runtime.operate(order, time.monotonic())

    async def set_accessories(self, order: Order) -> None:
        self._runtime.set_accessories(order)

    async def mirror(self, agent_id: str, mirror: Mirror) -> None:
        self._runtime.mirror(agent_id, mirror)

    async def look(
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
        self._runtime.start_autopilot(agent_id, settings)

    async def stop_autopilot(self, agent_id: str, reason: str) -> None:
        self._runtime.stop_autopilot(agent_id, reason)

    async def autopilot_status(self, agent_id: str) -> PilotStatus:
        return self._runtime.autopilot_status(agent_id)

    async def _play(self) -> None:
        while self._runtime.playing:
            try:
                async with self._in_turn:
                    await _in_turns(self._runtime.catch_up(time.monotonic()))
            except Exception:
                _log.exception("a plugin or controller failed, so the world is paused")
                self._runtime.pause()
            await asyncio.sleep(PLAY_PERIOD_S)
