"""An operator's orders to the parking fleets. Like driving, each sets the world playing."""

from collections.abc import Sequence

from uavsim.control.fleet.mission import MissionStep
from uavsim.errors import InputError
from uavsim.parking import operations as parking
from uavsim.parking.jobs import JobStatus
from uavsim.scenario.runtime import operations
from uavsim.scenario.runtime.link import RuntimeLink


async def _require_no_stop(link: RuntimeLink) -> None:
    """Or clearing the stop would set a fleet off."""
    if (await link.call(operations.status)).emergency_stop:
        raise InputError("The emergency stop is latched. Clear it first.")


async def run_mission(link: RuntimeLink, steps: Sequence[MissionStep], fleet: str) -> None:
    await _require_no_stop(link)
    await link.call(parking.run_mission, steps, fleet)
    await link.call(operations.unpause)


async def submit_job(link: RuntimeLink, from_bay: str, to_bay: str) -> JobStatus:
    await _require_no_stop(link)
    job = await link.call(parking.submit_job, from_bay, to_bay)
    await link.call(operations.unpause)
    return job


async def resume_jobs(link: RuntimeLink) -> None:
    await _require_no_stop(link)
    await link.call(parking.resume_jobs)
    await link.call(operations.unpause)
