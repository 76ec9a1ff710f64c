"""The results of a run with fleets: of their missions, and of their jobs."""

from collections.abc import Iterator, Sequence
from typing import Any

from uavsim.control.fleet.coordinator import Coordinator
from uavsim.control.fleet.status import CANCELLED, COMPLETED, FAILED, RUNNING
from uavsim.parking.mission_keeper import MissionKeeper
from uavsim.parking.score import FleetScore, errors_of


def _outcome(phase: str, reason: str) -> str:
    return f"{phase}: {reason}" if reason else phase


def _is_completed(fleet: Coordinator) -> bool:
    phase = fleet.status.phase
    return phase == COMPLETED or (fleet.rounds > 0 and phase in RUNNING)


def _mission(fleet: Coordinator, score: FleetScore) -> dict[str, Any]:
    pairs = zip(score.plan, score.steps, strict=True)
    return {
        **({"rounds": fleet.rounds} if fleet.repeats else {}),
        "mission": _outcome(*(score.ended or fleet.status)[:2]),
        "steps": [{"kind": planned.step.kind, **errors_of([one])} for planned, one in pairs],
    }


def with_missions(keeper: MissionKeeper) -> list[Coordinator]:
    """The fleets whose last mission was no business of the queue's."""
    return [one for one in keeper.coordinators if one.plan and not keeper.jobs.has_used(one.name)]


def metrics_of(keeper: MissionKeeper, scores: Sequence[FleetScore]) -> dict[str, Any]:
    jobs, pairs = keeper.jobs.statuses, list(zip(keeper.coordinators, scores, strict=True))
    if keeper.jobs.rounds:
        jobs = tuple(job for job in jobs if not job.is_open)
    by_job = {job_id: one for score in scores for job_id, one in score.jobs.items()}
    outcomes = list(map(_is_completed, with_missions(keeper)))
    outcomes += [score.ended[0] == COMPLETED for score in scores if score.ended]
    outcomes += [job.phase == COMPLETED for job in jobs]
    metrics: dict[str, Any] = {
        "completed": bool(outcomes) and all(outcomes),
        **errors_of([*(one for score in scores for one in score.steps), *by_job.values()]),
        "formation_error_max_m": round(max(score.formation_max_m for score in scores), 6),
    }
    if len(pairs) == 1 and (scores[0].plan or not jobs):
        metrics |= _mission(*pairs[0])
    elif missions := [
        {"name": fleet.name, **_mission(fleet, one)} for fleet, one in pairs if one.plan
    ]:
        metrics["fleets"] = missions
    if keeper.jobs.rounds:
        metrics["rounds"] = keeper.jobs.rounds
    if jobs:
        metrics["jobs"] = [
            {
                "from": job.from_bay,
                "to": job.to_bay,
                "fleet": job.fleet,
                "outcome": _outcome(job.phase, job.reason),
                **(errors_of([by_job[job.id]]) if job.id in by_job else {}),
            }
            for job in jobs
        ]
    return metrics


def failures_of(keeper: MissionKeeper, scores: Sequence[FleetScore]) -> Iterator[str]:
    ends = [(one.name, *one.status[:3]) for one in with_missions(keeper)]
    ends += [(score.coordinator.name, *score.ended) for score in scores if score.ended]
    for name, phase, reason, step in ends:
        if phase in (FAILED, CANCELLED):
            whose = f"fleet {name}: " * (len(keeper.coordinators) > 1)
            yield f"{whose}mission[{step}]: {reason or phase}"
    for job in keeper.jobs.statuses:
        if job.phase in (FAILED, CANCELLED) or (job.is_open and not keeper.jobs.is_busy):
            yield f"job {job.id}, bay {job.from_bay} to bay {job.to_bay}: {job.reason or job.phase}"
