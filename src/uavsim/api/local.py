"""A runtime in the server's own process."""

import asyncio
import logging
import time
from collections.abc import Callable, Sized
from typing import Any, cast

from uavsim.api.runtime_thread import RuntimeThread
from uavsim.scenario.runtime import operations
from uavsim.scenario.runtime.core import PLAY_PERIOD_S, Runtime
from uavsim.scenario.runtime.declaration import Arguments, Operation, Result
from uavsim.scenario.runtime.scheduler import Run, finish

_LIGHT_STEP_S = 0.003

_log = logging.getLogger(__name__)


class LocalLink:
    """The `RuntimeLink` of a runtime in this process. It also keeps a playing world running."""

    def __init__(self, runtime: Runtime, thread: RuntimeThread | None = None) -> None:
        """`thread` is the one that made the runtime, if that may matter to a user's code."""
        self._runtime, self._thread = runtime, thread or RuntimeThread()
        self._player: asyncio.Task[None] | None = None
        self._in_turn = asyncio.Lock()  # what would disturb a step queues for it
        self._light_step: tuple[int, ...] = ()  # the kind of the last one, if that was light

    def close(self) -> None:
        """End the episode, once the call in hand is over."""
        self._thread.submit(self._runtime.close).result()

    async def call(
        self,
        operation: Operation[Arguments, Result],
        /,
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Result:
        def work() -> Any:
            return operation.perform(self._runtime, time.monotonic(), *arguments, **named)

        result: Result
        if operation.prepare:
            await asyncio.to_thread(operation.prepare, *arguments, **named)
        if operation.when == "at_once":
            result = work()
            if operation.changes != "nothing":
                self._thread.submit(self._runtime.heed_stop)
        elif operation is operations.step:
            result = await self._step(work, len(cast(Sized, arguments[0])))
        elif operation.is_run:
            result = await self._run(work)
        elif operation.when == "after_step":
            async with self._in_turn:
                result = await self._thread.call(work)
        else:
            result = await self._thread.call(work)
        if self._runtime.playing and (self._player is None or self._player.done()):
            self._player = asyncio.create_task(self._play())
        return result

    async def _step(self, begin: Callable[[], Run[Result]], order_count: int) -> Result:
        """Light steps run on the loop, since a trip to the thread would slow a trainer."""
        began_s, is_free = time.monotonic(), self._thread.is_idle and not self._in_turn.locked()
        if is_free and self._light_step == self._kind_of_step(order_count):
            report = finish(begin())
        else:
            report = await self._run(begin)
        is_light = time.monotonic() - began_s < _LIGHT_STEP_S
        self._light_step = (self._kind_of_step(order_count) if is_light else None) or ()
        return report

    def _kind_of_step(self, order_count: int) -> tuple[int, int] | None:
        """Steps of one kind take about as long. With a user's code or a model, nobody can tell."""
        scene = self._runtime.scene
        if not scene or scene.schedule.slots:
            return None
        return None if self._runtime.catalog.plugins else (scene.episode, order_count)

    async def _run(self, begin: Callable[[], Run[Result]]) -> Result:
        """Slice by slice, so that other calls get in while a long run goes on."""
        ended: list[Result] = []

        def slices() -> Run[None]:
            ended.append((yield from begin()))

        run = slices()
        async with self._in_turn:
            while await self._thread.call(next, run, None) is not None:
                await asyncio.sleep(0)
        return ended[0]

    async def _play(self) -> None:
        while self._runtime.playing:
            try:
                await self._run(lambda: self._runtime.catch_up(time.monotonic()))
            except Exception:
                _log.exception("a plugin or controller failed, so the world is paused")
                await self.call(operations.pause)
            await asyncio.sleep(PLAY_PERIOD_S)
