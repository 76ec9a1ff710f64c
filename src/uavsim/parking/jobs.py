"""The queue of cars to move."""

from collections.abc import Iterator
from typing import NamedTuple

from uavsim.errors import InputError

QUEUED, RUNNING = "queued", "running"
MOST_OPEN_JOBS = 1000

_MOST_ENDED_JOBS = 1000  # that are remembered
_LOOK_AHEAD = 20  # jobs


class JobStatus(NamedTuple):
    """How one job stands. Ids count from 1 in each episode."""

    id: int = 0
    from_bay: str = ""
    to_bay: str = ""
    phase: str = QUEUED
    reason: str = ""  # what it waits for, or why it failed
    fleet: str = ""  # the one that took it

    @property
    def is_open(self) -> bool:
        return self.phase in (QUEUED, RUNNING)


class JobQueue:
    """Every job by its id, and the order of those that are open."""

    def __init__(self) -> None:
        self.by_id: dict[int, JobStatus] = {}
        self.open_ids: list[int] = []
        self._last_id = self.changes = 0

    def __getitem__(self, job_id: int) -> JobStatus:
        if job_id not in self.by_id:
            raise InputError(f"there is no job {job_id}")
        return self.by_id[job_id]

    @property
    def open(self) -> list[JobStatus]:
        return [self.by_id[job_id] for job_id in self.open_ids]

    def add(self, from_bay: str, to_bay: str) -> int:
        if len(self.open_ids) >= MOST_OPEN_JOBS:
            raise InputError(f"the queue is full: the limit is {MOST_OPEN_JOBS} jobs")
        if len(self.by_id) - len(self.open_ids) > _MOST_ENDED_JOBS:
            del self.by_id[next(one.id for one in self.by_id.values() if not one.is_open)]
        self._last_id += 1
        self.by_id[self._last_id] = JobStatus(self._last_id, from_bay, to_bay)
        self.open_ids.append(self._last_id)
        self.changes += 1
        return self._last_id

    def mark(self, job_id: int, phase: str, reason: str = "", fleet: str | None = None) -> None:
        """A job that opens again keeps its place."""
        job = self.by_id[job_id]
        job = job._replace(phase=phase, reason=reason, fleet=job.fleet if fleet is None else fleet)
        self.by_id[job_id], others = job, set(self.open_ids) - {job_id}
        self.open_ids = sorted(others | {job_id} if job.is_open else others)
        self.changes += 1

    def ready(self, reserved: set[str]) -> Iterator[JobStatus]:
        """The first few queued jobs whose bays are not reserved, and no earlier job needs."""
        needed = reserved.copy()
        for job in map(self.by_id.__getitem__, self.open_ids[:_LOOK_AHEAD]):
            if job.phase == QUEUED and needed.isdisjoint((job.from_bay, job.to_bay)):
                yield job
            needed.update((job.from_bay, job.to_bay))

    def occupied_after(self, occupied: set[str]) -> set[str]:
        """The bays that will hold a car once every open job is done."""
        occupied = occupied.copy()
        for job in self.open:
            occupied.discard(job.from_bay)
            occupied.add(job.to_bay)
        return occupied
