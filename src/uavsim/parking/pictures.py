"""A garage with its fleets and jobs, as plain data for whoever looks on."""

from typing import TYPE_CHECKING, NamedTuple

from uavsim.control.fleet.picture import FleetPicture, fleet_picture
from uavsim.control.planning.garage import Garage
from uavsim.parking.jobs import JobStatus

if TYPE_CHECKING:
    from uavsim.parking.mission_keeper import MissionKeeper

MOST_ENDED_SHOWN = 100  # jobs; each costs the control loop some time whenever anyone looks


class GaragePicture(NamedTuple):
    """Without a fleet it is empty."""

    episode: int = 0
    garage: Garage = Garage()
    fleets: tuple[FleetPicture, ...] = ()
    jobs: tuple[JobStatus, ...] = ()


def garage_picture(keeper: "MissionKeeper", episode: int, has_drives: bool) -> GaragePicture:
    pairs = zip(keeper.coordinators, keeper.config.fleets, strict=True)
    fleets = tuple(
        fleet_picture(
            one, episode, bool(fleet.mission), has_drives, keeper.jobs.out_of_service(one.name)
        )
        for one, fleet in pairs
    )
    garage = keeper.site.garage._replace(bays=keeper.site.bays.booked())
    jobs = keeper.jobs.statuses
    old = {job.id for job in [job for job in jobs if not job.is_open][:-MOST_ENDED_SHOWN]}
    return GaragePicture(episode, garage, fleets, tuple(job for job in jobs if job.id not in old))
