"""Which fleet takes which job, and what a stop does to those that wait."""

from collections.abc import Sequence

from uavsim.control.fleet.coordinator import Coordinator
from uavsim.control.fleet.mission import Job
from uavsim.control.fleet.status import CANCELLED, COMPLETED, FAILED
from uavsim.errors import InputError
from uavsim.geometry.planar import Pose2D
from uavsim.parking.duty import Duty
from uavsim.parking.jobs import MOST_OPEN_JOBS, QUEUED, RUNNING, JobQueue, JobStatus

_START_CYCLES = 200


class Dispatcher:
    """Jobs go in order, each to the nearest free fleet, once no earlier job needs its bays.

    `own` are the scenario's, which may repeat and go on after an outage.
    """

    unsaved = ("_own", "_site")

    def __init__(self, fleets: Sequence[Coordinator], own: Sequence[Job]) -> None:
        self._own, self._site, self._queue = own, fleets[0].site, JobQueue()
        self._duties = {fleet.name: Duty(fleet) for fleet in fleets}
        self._own_ids: list[int] = []
        self._refusals: dict[int, list[str]] = {}  # the fleets that could not begin a job
        self._repeats, self.rounds = fleets[0].planner.fleet.repeats, 0
        self._emergency_stop = self._automation_held = False
        self._start_cycles = _START_CYCLES
        if len(own) > MOST_OPEN_JOBS:
            raise InputError(f"jobs: the limit is {MOST_OPEN_JOBS}", f"jobs[{MOST_OPEN_JOBS}]")
        occupied, starts = self._site.bays.occupied, [fleet.planned_from for fleet in fleets]
        if own and len(fleets) == 1:  # its own mission comes first
            occupied = fleets[0].valet.routing.survey_mission(fleets[0].plan, fleets[0].planner)
        for index, job in enumerate(own):
            try:
                self._own_ids.append(self._add(job, starts, occupied))
            except InputError as error:
                raise InputError(f"jobs[{index}]: {error}", f"jobs[{index}]") from None
        if self._repeats and self._queue.occupied_after(occupied) != occupied:
            raise InputError("fleet.repeat: the jobs leave the cars in other bays", "fleet.repeat")

    @property
    def statuses(self) -> tuple[JobStatus, ...]:
        hindrance = self._hindrance()
        return tuple(self._explained(job, hindrance) for job in self._queue.by_id.values())

    @property
    def has_any(self) -> bool:
        return bool(self._queue.by_id)

    @property
    def has_own(self) -> bool:
        return bool(self._own)

    @property
    def milestone(self) -> tuple[object, ...]:
        """It changes with any job's phase, any booking and any fleet's duty."""
        duties = ((one.is_dispatched, one.out_of_service) for one in self._duties.values())
        return (self._queue.changes, self._site.bays.changes, *duties)

    @property
    def is_busy(self) -> bool:
        """Whether anything more will happen by itself."""
        duties = self._duties.values()
        able = [one for one in duties if not (one.out_of_service or one.fleet.body.is_loaded)]
        if any(one.is_dispatched for one in duties) or any(one.is_away for one in able):
            return True
        return any(self._takers(job, able) for job in self._queue.ready(self._reserved()))

    def out_of_service(self, fleet: str) -> str:
        return self._duties[fleet].out_of_service

    def job_of(self, fleet: str) -> int:
        """The id of the job that a fleet is doing, or 0."""
        return self._duties[fleet].job

    def has_used(self, fleet: str) -> bool:
        """Whether the fleet's mission in hand, or else its last, came from the queue."""
        return not self._duties[fleet].has_own_mission

    def status_of(self, job_id: int) -> JobStatus:
        return self._explained(self._queue[job_id], self._hindrance())

    def _hindrance(self) -> str:
        """Why no fleet takes jobs, if so."""
        hindrances = {name: duty.hindrance() for name, duty in self._duties.items()}
        if all(duty.out_of_service for duty in self._duties.values()):
            return "every fleet is out of service"
        reasons = (f"{name} {why}" for name, why in hindrances.items())
        return "; ".join(reasons) if all(hindrances.values()) else ""

    def _explained(self, job: JobStatus, hindrance: str) -> JobStatus:
        if job.phase == RUNNING:
            return job._replace(reason=self._duties[job.fleet].fleet.status.reason)
        return job._replace(reason=hindrance or job.reason) if job.phase == QUEUED else job

    def submit(self, job: Job) -> JobStatus:
        """Queue a job. An unknown, occupied or unreachable bay raises, and nothing changes."""
        self._refuse_if_latched()
        duties = self._duties.values()
        is_halted = not self._queue.open_ids and all(duty.out_of_service for duty in duties)
        statuses = (duty.fleet.status for duty in duties)
        starts = [one.fleet_in_world if one.state_valid else None for one in statuses]
        job_id = self._add(job, starts, self._site.bays.occupied | self._reserved())
        for duty in (
            duties if is_halted else ()
        ):  # nothing was waiting, so this job alone moves them
            if not duty.fleet.body.is_loaded:
                duty.out_of_service = ""
        return self.status_of(job_id)

    def cancel(self, job_id: int, failure: str = "") -> JobStatus:
        """A fleet that has begun the job stops, out of service. With a `failure`, the job fails."""
        if not (job := self._queue[job_id]).is_open:
            been = "been " * (job.phase == CANCELLED)
            raise InputError(f"job {job_id} has already {been}{job.phase}")
        if job.phase == RUNNING:
            self._duties[job.fleet].fleet.cancel(failure)
            self._note_end(self._duties[job.fleet])
        else:
            self._queue.mark(job_id, FAILED if failure else CANCELLED, failure)
        return self.status_of(job_id)

    def resume(self) -> None:
        """Put the fleets back in service. One that holds a car delivers it, or takes it back."""
        self._refuse_if_latched()
        halted = [
            one for one in self._duties.values() if one.out_of_service and not one.fleet.running
        ]
        if not halted:
            raise InputError("no fleet is out of service")
        for duty in halted:
            if duty.fleet.body.is_loaded and duty.held_job not in self._queue.by_id:
                cure = "Give it a mission that ends with a release"
                raise InputError(
                    f"{duty.fleet.name} carries a car, or its arms are not open. {cure}"
                )
        for duty in halted:
            if duty.fleet.body.is_loaded:
                job = self._queue[duty.held_job]
                goes_on = job.phase == FAILED and job.to_bay not in self._site.bays.occupied
                try:
                    duty.deliver(job.id * goes_on, job.to_bay if goes_on else job.from_bay)
                except InputError as error:
                    problem = str(error).removeprefix(f"{error.key}: ")
                    raise InputError(f"{duty.fleet.name} cannot park its car: {problem}") from None
                if goes_on:
                    self._own_ids = [one for one in self._own_ids if one != job.id]
                    self._queue.mark(job.id, RUNNING, fleet=duty.fleet.name)
            duty.out_of_service = ""

    def halt(self, reason: str) -> None:
        """After every fleet was stopped: those that stood idle take no job either."""
        self._note_ends()
        for duty in self._duties.values():
            duty.out_of_service = duty.out_of_service or reason

    def give_up(self, reason: str, *, own_too: bool) -> None:
        """Fail the jobs that wait, so that none begins long after anyone expects it."""
        for job in self._queue.open:
            if job.phase == QUEUED and (own_too or job.id not in self._own_ids):
                self._queue.mark(job.id, FAILED, reason)
        for duty in self._duties.values():
            duty.is_away &= duty.is_own and not own_too
        self._repeats &= not own_too

    def note_stop(self, emergency_stop: bool, automation_held: bool) -> None:
        """Clearing a stop starts nothing. The scenario's jobs wait for Play, like its mission."""
        # A stop that was cleared before any cycle saw it shows only in the hold that it left.
        was_stopped = emergency_stop or (automation_held and not self._automation_held)
        self._emergency_stop, self._automation_held = emergency_stop, automation_held
        for duty in self._duties.values() if was_stopped else ():
            others_wait = not set(self._own_ids).issuperset(self._queue.open_ids)
            if others_wait or (duty.is_away and not duty.is_own):
                duty.out_of_service = duty.out_of_service or "the emergency stop was latched"

    def update(self) -> None:
        """Once a cycle, after the coordinators."""
        self._note_ends()
        if self._own_ids and not any(one in self._own_ids for one in self._queue.open_ids[:1]):
            self._repeat()
        free = [one for one in self._duties.values() if not (one.fleet.running or one.hindrance())]
        # At the start, the nearest fleet may be a moment slower to know where it is.
        self._start_cycles -= self._start_cycles > 0
        if all(duty.fleet.status.state_valid for duty in self._duties.values()):
            self._start_cycles = 0
        if free and not (self._emergency_stop or self._start_cycles):
            self._dispatch(free)

    def _refuse_if_latched(self) -> None:
        if self._emergency_stop:
            raise InputError("The emergency stop is latched. Clear it first.")

    def _reserved(self) -> set[str]:
        """Both bays of each job that has ended with its car in the arms. It will go to one."""
        held = (self._queue.by_id.get(duty.held_job) for duty in self._duties.values())
        return {
            bay for job in held if job and not job.is_open for bay in (job.from_bay, job.to_bay)
        }

    def _add(self, job: Job, starts: Sequence[Pose2D | None], occupied: set[str]) -> int:
        """Some fleet must be able to do it, after the jobs before it."""
        book, problems, occupied = self._site.bays, [], self._queue.occupied_after(occupied)
        for duty, start in zip(self._duties.values(), starts, strict=True):
            step, fleet = duty.step("move", job.to_bay, job.from_bay), duty.fleet
            try:
                fleet.planner.plan_step(Pose2D(), step)
                fleet.valet.routing.check_move(
                    step, start, set(occupied), fleet.planner.quarter_arc(step)
                )
            except InputError as error:
                problems.append(str(error))
            else:
                return self._queue.add(*(book.find(bay).id for bay in job))
        raise InputError(problems[0])

    def _repeat(self) -> None:
        jobs = [self._queue.by_id[one] for one in self._own_ids if one in self._queue.by_id]
        if any(job.is_open for job in jobs):
            return
        self._own_ids = []
        if self._repeats and all(job.phase == COMPLETED for job in jobs):
            self.rounds += 1
            try:
                self._own_ids += (self._queue.add(job.from_bay, job.to_bay) for job in jobs)
            except InputError:  # others have filled the queue
                self._repeats = False

    def _note_ends(self) -> None:
        for duty in self._duties.values():
            if duty.was_running and not duty.fleet.running:
                self._note_end(duty)
            duty.was_running = duty.fleet.running

    def _note_end(self, duty: Duty) -> None:
        fleet, job_id, (phase, reason) = duty.fleet, duty.job, duty.fleet.status[:2]
        if job_id:
            refusals = self._refusals.setdefault(job_id, [])
            is_refusal = phase == FAILED and fleet.is_sound and not duty.has_moved
            refusals += [fleet.name] * is_refusal
            others = [one for one in self._duties.values() if not one.out_of_service]
            if is_refusal and self._takers(self._queue[job_id], others):
                self._queue.mark(job_id, QUEUED, f"{fleet.name} cannot do it: {reason}", "")
            else:
                self._queue.mark(job_id, phase, reason)
                del self._refusals[job_id]
        duty.note_end()

    def _takers(self, job: JobStatus, duties: Sequence[Duty]) -> list[Duty]:
        refusals = self._refusals.get(job.id, ())
        return [
            one for one in duties if one.fleet.body.can_carry and one.fleet.name not in refusals
        ]

    def _dispatch(self, free: list[Duty]) -> None:
        for job in list(self._queue.ready(self._reserved())):
            source = self._site.bays.find(job.from_bay).pose_in_world
            if takers := self._takers(job, free):
                duty = min(
                    takers, key=lambda one: source.distance_m(one.fleet.status.fleet_in_world)
                )
                duty.take(job.id, job.from_bay, job.to_bay, job.id in self._own_ids)
                self._queue.mark(job.id, RUNNING, fleet=duty.fleet.name)
                free.remove(duty)
        duties = self._duties.values()
        none_waits = len(self._queue.open_ids) == sum(bool(one.job) for one in duties)
        for duty in free:
            duty.stand_by(none_waits, any(one.fleet.running and one.fleet.is_own for one in duties))
