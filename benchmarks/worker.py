"""Running a workload in a child process, and timing several of them in turn."""

import contextlib
import multiprocessing
import os
import pkgutil
import signal
import statistics
import time
from collections.abc import Callable

from benchmarks.brief import IS_BRIEF
from benchmarks.errors import BenchmarkError

# One whole episode, reset included, so that no round can fall between two resets.
# It returns the number of steps that it took.
Lap = Callable[[], int]

ROUNDS = 5
ROUND_S = 1.0
_PATIENCE_S = 600


class Worker:
    """Calls `function`, given as `module:name`, in a fresh interpreter.

    With `cores`, it is pinned to so many before it imports anything that counts them.
    """

    def __init__(self, function: str, *arguments: object, cores: int | None = None) -> None:
        context = multiprocessing.get_context("spawn")
        self._function = function
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(theirs, cores), daemon=True)
        self._process.start()
        theirs.close()
        self._pipe.send((f"benchmarks.{function}", arguments))

    def answer(self):
        """What the function returned, or None if that was a `Lap`, which is now warm."""
        try:
            if self._pipe.poll(_PATIENCE_S):
                return self._pipe.recv()
        except (EOFError, ConnectionError):
            raise BenchmarkError(f"{self._function} failed; its message is above") from None
        raise BenchmarkError(f"{self._function} gave no answer in {_PATIENCE_S} s")

    def steps_per_s(self, least_s: float) -> float:
        self._pipe.send(least_s)
        return self.answer()

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _work(pipe, cores: int | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
    if cores:
        # Interrupts tend to land on the first core.
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-cores:])
    function, arguments = pipe.recv()
    result = pkgutil.resolve_name(function)(*arguments)
    if not callable(result):
        pipe.send(result)
        return
    result()
    pipe.send(None)
    while True:
        pipe.send(_time_laps(result, pipe.recv()))


def _time_laps(lap: Lap, least_s: float) -> float:
    steps, elapsed_s, start_s = 0, 0.0, time.perf_counter()
    while elapsed_s < least_s:
        steps += lap()
        elapsed_s = time.perf_counter() - start_s
    return steps / elapsed_s


def call(function: str, *arguments: object, cores: int | None = None):
    if IS_BRIEF:
        return pkgutil.resolve_name(f"benchmarks.{function}")(*arguments)
    with contextlib.closing(Worker(function, *arguments, cores=cores)) as worker:
        return worker.answer()


def race(*entries: tuple, cores: int | None = None) -> list[float]:
    """The median steps a second of each `(function, *arguments)`.

    They take turns, so a change in the machine's speed meets them all.
    """
    if IS_BRIEF:
        return [_time_laps(call(*entry), 1e-9) for entry in entries]
    with contextlib.ExitStack() as stack:
        workers = [
            stack.enter_context(contextlib.closing(Worker(*entry, cores=cores)))
            for entry in entries
        ]
        for worker in workers:
            worker.answer()
        rounds = [[worker.steps_per_s(ROUND_S) for worker in workers] for _ in range(ROUNDS)]
    by_worker = list(zip(*rounds, strict=True))
    for (function, *_), rates in zip(entries, by_worker, strict=True):
        print(f"    {function}: {min(rates):,.0f} to {max(rates):,.0f} a second")
    return [statistics.median(rates) for rates in by_worker]
