"""Handing runs to workers, and replacing the workers that are lost."""

from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from uavsim.errors import UnavailableError
from uavsim.sweep.data_files import DataFiles, Lookup
from uavsim.sweep.outcome import Outcome, Run
from uavsim.sweep.plan import Plan
from uavsim.sweep.workers import WorkerSlot

ATTEMPTS = 3
LONGEST_START_S = 600.0  # a first start compiles the kernels


def outcomes(
    plan: Plan,
    runs: Iterable[Run],
    files: DataFiles,
    new_slot: Callable[[], WorkerSlot],
    jobs: int,
    stall_s: float,
) -> Generator[tuple[Run, Outcome], None, None]:
    """Each run once, in the order in which they end. Closing this ends the workers."""
    queue, attempts = deque(runs), Counter[Run]()
    slots: list[WorkerSlot] = []
    idle: list[WorkerSlot] = []
    calls: dict[Future[Any], tuple[WorkerSlot, Run | None]] = {}  # None while it starts
    failed_starts = 0
    try:
        while (busy := sum(run is not None for _, run in calls.values())) or queue:
            while len(slots) < min(jobs, busy + len(queue)):
                slots.append(slot := new_slot())
                calls[slot.start()] = slot, None
            while idle and queue:
                point, seed = queued = queue.popleft()
                slot, busy = idle.pop(), busy + 1
                calls[slot.run((plan.points[point].scene, seed, stall_s), stall_s)] = slot, queued
            done = wait(calls, None if busy else LONGEST_START_S, FIRST_COMPLETED).done
            if not done:
                raise UnavailableError(f"no worker has started in {LONGEST_START_S:g} s")
            for call in done:
                slot, run = calls.pop(call)
                lost = call.exception()
                if not lost and isinstance(lookup := call.result(), Lookup):
                    calls[slot.run(files.find(lookup), stall_s)] = slot, run
                    continue
                if lost:
                    slots.remove(slot)
                    slot.close()
                else:
                    idle.append(slot)
                if run is None:
                    failed_starts = failed_starts + 1 if lost else 0
                    if failed_starts >= ATTEMPTS * jobs:
                        raise UnavailableError(f"workers do not start: {lost}")
                    if not lost and call.result():
                        raise UnavailableError(f"a worker's installation differs: {call.result()}")
                    continue
                outcome = Outcome({}, "its worker was lost", True) if lost else call.result()
                attempts[run] += 1
                if not outcome.was_killed:
                    yield run, outcome
                elif attempts[run] < ATTEMPTS:
                    queue.appendleft(run)
                else:
                    yield run, Outcome({}, f"killed {ATTEMPTS} times; is it out of memory?")
    finally:
        for slot in slots:
            slot.close()
