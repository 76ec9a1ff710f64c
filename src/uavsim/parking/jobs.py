"""The queue of cars to move, and which fleet takes which."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from uavsim.control.fleet.coordinator import Coordinator
from uavsim.control.fleet.legs import ValetError
from uavsim.control.fleet.mission import Job, MissionStep
from uavsim.control.fleet.status import CANCELLED, COMPLETED, FAILED
from uavsim.errors import InputError
from uavsim.geometry.planar import Pose2D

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


@dataclass
class _Duty:
    """One fleet's part in the queue."""

    job: int = 0  # the one in hand or, while it is out of service, the one that ended badly
    home: Pose2D | None = None  # where it stood when it took its first job
    is_away: bool = False
    is_own: bool = False  # its last job was the scenario's
    is_dispatched: bool = False  # its mission is a job, the way home or the way aside
    was_dispatched: bool = False  # that was so of its last mission
    tried_refuges: tuple[str, ...] = ()  # in vain, since its last completed mission
    out_of_service: str = ""


class JobQueue:
    """Jobs are taken in order, each by the nearest free fleet, once no earlier job needs its bays.

    A fleet whose mission ends in a fault or a stop takes no more until it is told to `resume`.

    Attributes:
        changes: It counts every change of a job's phase or of a fleet's duty.
    """

    unsaved = ("_fleets", "_own")

    def __init__(self, fleets: Sequence[Coordinator], own: Sequence[Job]) -> None:
        self._fleets, self._own = fleets, own
        self._jobs: dict[int, JobStatus] = {}
        self._open: list[int] = []
        self._own_ids: set[int] = set()
        self._duties = {fleet.name: _Duty() for fleet in fleets}
        self._was_running = {fleet.name: fleet.running for fleet in fleets}
        self._last_id = self.changes = self.rounds = 0
        self._repeats, self._emergency_stop = fleets[0].planner.fleet.repeats, False
        occupied = fleets[0].site.bays.occupied.copy()
        for index, job in enumerate(own):
            try:
                self._check(job, occupied, [fleet.planned_from for fleet in fleets])
            except InputError as error:
                raise InputError(f"jobs[{index}]: {error}", f"jobs[{index}]") from None
        if own and self._repeats and occupied != fleets[0].site.bays.occupied:
            raise InputError("fleet.repeat: the jobs leave the cars in other bays", "fleet.repeat")
        self._queue_own()

    @property
    def statuses(self) -> tuple[JobStatus, ...]:
        return tuple(map(self.status_of, self._jobs))

    @property
    def has_own(self) -> bool:
        return bool(self._own)

    @property
    def is_busy(self) -> bool:
        """Whether anything more will happen by itself."""
        duties = self._duties.values()
        can_go_on = self._open or any(duty.is_away and not duty.out_of_service for duty in duties)
        return any(duty.is_dispatched for duty in duties) or bool(
            can_go_on and not all(duty.out_of_service for duty in duties)
        )

    @property
    def _running_count(self) -> int:
        return sum(bool(self.job_of(name)) for name in self._duties)

    def out_of_service(self, fleet: str) -> str:
        return self._duties[fleet].out_of_service

    def job_of(self, fleet: str) -> int:
        """The id of the job that a fleet is doing, or 0."""
        return self._duties[fleet].job * self._duties[fleet].is_dispatched

    def has_used(self, fleet: str) -> bool:
        """Whether the fleet's mission in hand, or else its last, came from the queue."""
        duty = self._duties[fleet]
        return duty.is_dispatched or (duty.was_dispatched and not self._fleet(fleet).running)

    def status_of(self, job_id: int) -> JobStatus:
        if (job := self._jobs.get(job_id)) is None:
            raise InputError(f"there is no job {job_id}")
        if job.phase == RUNNING:
            return job._replace(reason=self._fleet(job.fleet).status.reason)
        if job.phase == QUEUED and all(duty.out_of_service for duty in self._duties.values()):
            return job._replace(reason="every fleet is out of service")
        return job

    def submit(self, job: Job) -> JobStatus:
        """Queue a job. An unknown, occupied or unreachable bay raises, and nothing changes."""
        if self._emergency_stop:
            raise InputError("The emergency stop is latched. Clear it first.")
        occupied = self._fleets[0].site.bays.occupied.copy()
        for earlier in map(self._jobs.__getitem__, self._open):
            occupied = occupied - {earlier.from_bay} | {earlier.to_bay}
        starts = [
            one.status.fleet_in_world if one.status.state_valid else None for one in self._fleets
        ]
        try:
            self._check(job, occupied, starts)
        except ValetError as error:
            raise InputError(str(error)) from None
        if not self._open and all(duty.out_of_service for duty in self._duties.values()):
            for fleet in self._fleets:  # nothing was waiting, so this job alone moves them
                if not fleet.body.is_loaded:
                    self._duties[fleet.name].out_of_service = ""
        return self.status_of(self._add(job))

    def cancel(self, job_id: int, failure: str = "") -> JobStatus:
        """A fleet that has begun the job stops, out of service. With a `failure`, the job fails."""
        if not (job := self.status_of(job_id)).is_open:
            raise InputError(
                f"job {job_id} has already {'been ' * (job.phase == CANCELLED)}{job.phase}"
            )
        if job.phase == RUNNING:
            self._fleet(job.fleet).cancel(failure)
            self._note_end(self._fleet(job.fleet))
        else:
            self._end(job_id, FAILED if failure else CANCELLED, failure)
        return self.status_of(job_id)

    def resume(self) -> None:
        """Put the fleets back in service. One that holds the car of a failed job delivers it."""
        halted = [
            one for one in self._fleets if self._duties[one.name].out_of_service and not one.running
        ]
        if self._emergency_stop:
            raise InputError("The emergency stop is latched. Clear it first.")
        if not halted:
            raise InputError("no fleet is out of service")
        for fleet in halted:
            job = self._jobs.get(self._duties[fleet.name].job)
            if fleet.body.is_loaded and not (job and job.phase == FAILED):
                raise InputError(
                    f"{fleet.name} carries a car. Give it a mission that puts the car down"
                )
        for fleet in halted:
            duty = self._duties[fleet.name]
            if fleet.body.is_loaded:
                job = self._jobs[duty.job]
                fleet.start([self._step(fleet, "goto", job.to_bay), MissionStep("release")])
                self._open.append(job.id)
                self._own_ids.discard(job.id)
                self._begin(fleet, job.id)
            duty.out_of_service = ""
        self.changes += 1

    def halt(self, reason: str) -> None:
        """After every fleet was stopped: those that stood idle take no job either."""
        for fleet in self._fleets:
            if self._was_running[fleet.name]:
                self._note_end(fleet)
            duty = self._duties[fleet.name]
            duty.out_of_service = duty.out_of_service or reason

    def give_up(self, reason: str, *, own_too: bool) -> None:
        """Fail the jobs that wait, so that none begins long after anyone expects it."""
        for job_id in list(self._open):
            if self._jobs[job_id].phase == QUEUED and (own_too or job_id not in self._own_ids):
                self._end(job_id, FAILED, reason)
        for duty in self._duties.values():
            duty.is_away &= duty.is_own and not own_too
        self._repeats &= not own_too

    def note_stop(self, emergency_stop: bool) -> None:
        """Clearing a stop starts nothing. The scenario's jobs wait for Play, like its mission."""
        self._emergency_stop = emergency_stop
        for fleet in self._fleets if emergency_stop else ():
            duty = self._duties[fleet.name]
            others_wait = not self._own_ids.issuperset(self._open) or (
                duty.is_away and not duty.is_own
            )
            if others_wait and not duty.out_of_service:
                duty.out_of_service, self.changes = (
                    "the emergency stop was latched",
                    self.changes + 1,
                )

    def update(self) -> None:
        """Once a cycle, after the coordinators."""
        for fleet in self._fleets:
            if self._was_running[fleet.name] and not fleet.running:
                self._note_end(fleet)
            self._was_running[fleet.name] = fleet.running
        if self._own and not self._own_ids.intersection(self._open) and self._own_ids:
            is_done = all(
                self._jobs[one].phase == COMPLETED for one in self._own_ids if one in self._jobs
            )
            self._own_ids = set()
            if self._repeats and is_done:
                self.rounds += 1
                self._queue_own()
        free = [fleet for fleet in self._fleets if self._is_free(fleet)]
        if free and not self._emergency_stop:
            self._dispatch(free)

    def _fleet(self, name: str) -> Coordinator:
        return next(fleet for fleet in self._fleets if fleet.name == name)

    def _step(self, fleet: Coordinator, kind: str, to_bay: str, from_bay: str = "") -> MissionStep:
        speed_mps = fleet.planner.control.max_speed_mps
        return MissionStep(kind, speed_mps=speed_mps, from_bay=from_bay, to_bay=to_bay)

    def _check(self, job: Job, occupied: set[str], starts: Sequence[Pose2D | None]) -> None:
        """Some fleet must be able to do it. It is then booked in `occupied`."""
        if len(self._open) >= MOST_OPEN_JOBS or len(self._own) > MOST_OPEN_JOBS:
            raise InputError(f"the queue is full: the limit is {MOST_OPEN_JOBS} jobs")
        errors = []
        for fleet, start in zip(self._fleets, starts, strict=True):
            step, routing = self._step(fleet, "move", job.to_bay, job.from_bay), fleet.valet.routing
            try:
                fleet.planner.plan_step(Pose2D(), step)
                routing.require_able(step, False)
                arc, after = fleet.planner.quarter_arc(step), occupied.copy()
                routing.settle(routing.survey(step, start, after, arc), arc)
            except InputError as error:
                errors.append(error)
            else:
                occupied.clear()
                occupied.update(after)
                return
        raise errors[0]

    def _queue_own(self) -> None:
        self._own_ids = {self._add(job) for job in self._own}

    def _add(self, job: Job) -> int:
        self._last_id += 1
        bays = (self._fleets[0].site.bays.find(one).id for one in job)
        self._jobs[self._last_id] = JobStatus(self._last_id, *bays)
        self._open.append(self._last_id)
        self.changes += 1
        if len(self._jobs) - len(self._open) > _MOST_ENDED_JOBS:
            del self._jobs[next(one.id for one in self._jobs.values() if not one.is_open)]
        return self._last_id

    def _end(self, job_id: int, phase: str, reason: str = "") -> None:
        self._jobs[job_id] = self._jobs[job_id]._replace(phase=phase, reason=reason)
        self._open.remove(job_id)
        self.changes += 1

    def _begin(self, fleet: Coordinator, job_id: int) -> None:
        duty = self._duties[fleet.name]
        duty.job, duty.is_dispatched, duty.is_away = job_id, True, True
        duty.home, duty.is_own = duty.home or fleet.status.fleet_in_world, job_id in self._own_ids
        self._jobs[job_id] = self._jobs[job_id]._replace(phase=RUNNING, reason="", fleet=fleet.name)
        self._was_running[fleet.name] = True
        self.changes += 1

    def _note_end(self, fleet: Coordinator) -> None:
        duty, (phase, reason) = self._duties[fleet.name], fleet.status[:2]
        if duty.is_dispatched and duty.job in self._open:
            self._end(duty.job, phase, reason)
        if not fleet.is_sound:
            duty.out_of_service = reason or f"its mission was {phase}"
        elif not duty.out_of_service:
            duty.job = 0
        duty.is_away &= duty.is_dispatched and fleet.is_sound
        duty.tried_refuges *= phase != COMPLETED
        duty.was_dispatched = duty.is_dispatched
        duty.is_dispatched = self._was_running[fleet.name] = False
        self.changes += 1

    def _is_free(self, fleet: Coordinator) -> bool:
        if fleet.running or self._duties[fleet.name].out_of_service or not fleet.status.state_valid:
            return False
        is_disabled = any(state.chassis.disabled for state in fleet.last_heard.values())
        return not (is_disabled or fleet.body.is_loaded)

    def _ready(self) -> Iterator[JobStatus]:
        needed: set[str] = set()
        for job in map(self._jobs.__getitem__, self._open[:_LOOK_AHEAD]):
            if job.phase == QUEUED and needed.isdisjoint(job[1:3]):
                yield job
            needed.update(job[1:3])

    def _dispatch(self, free: list[Coordinator]) -> None:
        book = free[0].site.bays
        for job in list(self._ready()):
            source = book.find(job.from_bay).pose_in_world
            if able := [fleet for fleet in free if fleet.body.can_carry]:
                fleet = min(able, key=lambda one: source.distance_m(one.status.fleet_in_world))
                step = self._step(fleet, "move", job.to_bay, job.from_bay)
                fleet.start([step], is_own=job.id in self._own_ids, is_job=True)
                self._begin(fleet, job.id)
                free.remove(fleet)
        for fleet in free:
            self._stand_by(fleet)

    def _stand_by(self, fleet: Coordinator) -> None:
        """A fleet with nothing to do leaves the last car, and gets out of the others' way."""
        duty = self._duties[fleet.name]
        if bay := fleet.valet.refuge(fleet.status.fleet_in_world, duty.tried_refuges):
            duty.tried_refuges += (bay.id,)
            step = self._step(fleet, "goto", bay.id)
            duty.is_own = any(other.running and other.is_own for other in self._fleets)
        elif duty.is_away and duty.home and len(self._open) == self._running_count:
            step = self._step(fleet, "goto", "")._replace(to_pose=duty.home)
        else:
            return
        fleet.start([step], is_own=duty.is_own, is_job=True)
        duty.job, duty.is_away, duty.is_dispatched = 0, False, True
        self._was_running[fleet.name] = True
        self.changes += 1
