"""The one thread that touches a served runtime, so that nothing it does holds up the server."""

import asyncio
import queue
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

Result = TypeVar("Result")

_QUICK_S = 0.005  # so long a call may hold the loop, which is cheaper than waking it again


class RuntimeThread:
    """A thread that runs calls one at a time, in the order in which they were made."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._last: Future[Any] | None = None
        # A daemon, unlike a pool's thread: a user's controller that hangs must not block the exit.
        threading.Thread(target=_work, args=[self._jobs], name="runtime", daemon=True).start()
        weakref.finalize(self, self._jobs.put, None).atexit = False

    def submit(self, function: Callable[..., Result], *arguments: object) -> Future[Result]:
        future: Future[Result] = Future()

        def job() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(*arguments))
                except BaseException as error:
                    future.set_exception(error)

        self._last = future
        self._jobs.put(job)
        return future

    @property
    def is_idle(self) -> bool:
        return self._last is None or self._last.done()

    async def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        is_idle = self.is_idle
        future = self.submit(function, *arguments)
        try:
            future.exception(_QUICK_S if is_idle else 0)
        except TimeoutError:
            return await asyncio.wrap_future(future)
        return future.result()


def _work(jobs: "queue.SimpleQueue[Callable[[], None] | None]") -> None:
    while job := jobs.get():
        job()
        del job  # or it would keep its link, and with that this thread, alive
