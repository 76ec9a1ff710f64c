"""A robot's link on a thread of its own, so that it stops the robot while its user is held up."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from uavsim.robot.link import RobotLink

Result = TypeVar("Result")


class LinkThread:
    """Runs a link's event loop. Jobs begin in the order in which they are submitted."""

    def __init__(self, link: RobotLink) -> None:
        self._link, self._loop = link, asyncio.new_event_loop()
        self._thread = threading.Thread(
            target=self._loop.run_forever, name="robot link", daemon=True
        )
        self._thread.start()
        self.opened = self.submit(link.open())

    def submit(self, job: Coroutine[Any, Any, Result]) -> Future[Result]:
        return asyncio.run_coroutine_threadsafe(job, self._loop)

    def poll_fast(self, wanted: bool) -> None:
        self._loop.call_soon_threadsafe(self._link.poll_fast, wanted)

    def close(self) -> None:
        """Returns once the robot has been told to stop, and every job has ended."""
        self.submit(self._finish()).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _finish(self) -> None:
        await self._link.close()
        if jobs := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(jobs)
