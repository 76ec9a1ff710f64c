"""The routes of a garage's bays, its parking fleets and their jobs."""

import asyncio
from collections.abc import Sequence
from typing import Annotated, Any, Self

from fastapi import APIRouter, Response
from pydantic import BeforeValidator, Field

from uavsim.api.json_io import Id
from uavsim.api.operator.common import Addressed, Routes, not_found
from uavsim.api.parking_json import bays_json, fleet_json, job_json
from uavsim.errors import ConflictError, InputError, NoSceneError, UnavailableError, quoted
from uavsim.operator import Operator, parking
from uavsim.operator.backends.own_runtime import OwnRuntime
from uavsim.operator.events import Json
from uavsim.params import folded
from uavsim.parking.jobs import JobStatus
from uavsim.parking.operations import book_bay, cancel_job, look_at_garage
from uavsim.parking.pictures import GaragePicture
from uavsim.scenario.runtime import operations
from uavsim.sim.reports import Status

_MOST_LOOKS, _LOOK_PERIOD_S = 100, 0.05

Count = Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(str)]  # or `true` would pass for 1


class ForGarage(Addressed):
    episode: Count = Field(0, description="Of an earlier reply. Any other gives 409; 0 is any.")

    @classmethod
    def of(cls, *sources: dict[str, Any]) -> Self:
        """To ignore a fleet's name would move another fleet than was meant."""
        for key, value in (pair for source in sources for pair in source.items()):
            if folded(key).startswith("fleet") and value not in (None, ""):
                raise InputError(f"{quoted(key)}: this route serves every fleet. Leave it out.")
        return super().of(*sources)


class NewJob(ForGarage):
    from_bay: Id = Field(alias="from", description="The bay that holds the car.")
    to_bay: Id = Field(alias="to", description="A free bay.")


class Booking(ForGarage):
    bay: Id
    occupied: bool


class ForJob(ForGarage):
    id: Count = Field(description="Ids count from 1 in each episode.")

    def find(self, picture: GaragePicture) -> JobStatus | None:
        return next((job for job in picture.jobs if job.id == self.id), None)


async def _look(operator: Operator, asked: ForGarage) -> tuple[Status, GaragePicture]:
    """A request that was meant for another simulator or episode is refused."""
    async with asked.simulator(operator) as simulator:
        if not isinstance(simulator, OwnRuntime):
            raise InputError("This session is on a remote simulator. Use that server's own API.")
    for _ in range(_MOST_LOOKS):
        status = await operator.link.call(operations.status)
        if not status.episode:
            raise NoSceneError("There is no scene. Load one with a fleet, such as parking-valet.")
        if asked.episode not in (0, status.episode):
            raise ConflictError(f"The scene is in episode {status.episode}, not {asked.episode}.")
        picture = await operator.link.call(look_at_garage)
        if picture.episode in (0, status.episode):
            return status, picture
        await asyncio.sleep(_LOOK_PERIOD_S)  # in the graph, the node follows a reset a little later
    raise UnavailableError("The node fleet_controller has not taken up the new scene.")


def _fleets(status: Status, picture: GaragePicture) -> Json:
    return {
        "episode": status.episode,
        "playing": status.playing,
        "emergencyStop": status.emergency_stop,
        "automationHeld": status.automation_held,
        "fleets": list(map(fleet_json, picture.fleets)),
    }


def _list(status: Status, items: Sequence[object]) -> Json:
    return {"episode": status.episode, "count": len(items), "items": items}


def _job(status: Status, job: JobStatus) -> Json:
    return {**job_json(job), "episode": status.episode}


def router(operator: Operator) -> APIRouter:
    routes, link = Routes(operator, "Parking fleets", "/api/fleet"), operator.link

    @routes.reading("GET", "/status")
    async def fleet_status(asked: ForGarage) -> Json:
        """What each fleet is doing, and why it waits or is out of service."""
        return _fleets(*await _look(operator, asked))

    @routes.reading("GET", "/bays")
    async def list_bays(asked: ForGarage) -> Json:
        """The bays, and which are booked as occupied. A scene without a fleet lists none."""
        status, picture = await _look(operator, asked)
        return _list(status, bays_json(picture))

    @routes.reading("POST", "/bays/book", bay="7", occupied=False)
    async def book(asked: Booking) -> Json:
        """Correct the books, as when a driver has taken a car from a bay. It lists the bays."""
        await _look(operator, asked)
        await link.call(book_bay, asked.bay, asked.occupied)
        status, picture = await _look(operator, asked)
        return _list(status, bays_json(picture))

    @routes.reading("GET", "/jobs")
    async def list_jobs(asked: ForGarage) -> Json:
        """This episode's jobs, oldest first."""
        status, picture = await _look(operator, asked)
        return _list(status, list(map(job_json, picture.jobs)))

    @routes.reading("POST", "/jobs", **{"from": "15", "to": "7"})
    async def submit_job(asked: NewJob) -> Json:
        """Queue the move of a car for the next free fleet. It sets the world playing."""
        status, _ = await _look(operator, asked)
        return _job(status, await parking.submit_job(link, asked.from_bay, asked.to_bay))

    @routes.reading("GET", "/jobs/status")
    async def job_status(asked: ForJob) -> Json | Response:
        """One job."""
        status, picture = await _look(operator, asked)
        job = asked.find(picture)
        return _job(status, job) if job else not_found(f"There is no job {asked.id}.")

    @routes.reading("POST", "/jobs/cancel", id=1)
    async def cancel(asked: ForJob) -> Json | Response:
        """End a job. A fleet that has begun it stops where it is, out of service."""
        status, picture = await _look(operator, asked)
        if not asked.find(picture):
            return not_found(f"There is no job {asked.id}.")
        return _job(status, await link.call(cancel_job, asked.id))

    @routes.reading("POST", "/jobs/resume")
    async def resume(asked: ForGarage) -> Json:
        """Put the fleets back in service after a fault or a stop. It sets the world playing."""
        await _look(operator, asked)
        await parking.resume_jobs(link)
        return _fleets(*await _look(operator, asked))

    return routes
