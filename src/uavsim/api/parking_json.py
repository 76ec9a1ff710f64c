"""Bays, fleets and jobs as JSON, the same on the runtime API and the operator API."""

from collections.abc import Callable
from typing import Any

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from uavsim.control.fleet.picture import FleetPicture
from uavsim.geometry.planar import Pose2D
from uavsim.geometry.wire import yaw_to_wire
from uavsim.parking.jobs import JobStatus
from uavsim.parking.pictures import GaragePicture

ARGUMENT_NAMES = {"from_bay": "from", "to_bay": "to"}  # as in a scenario file


class PlanarPose(TypedDict):
    """`yawDeg` runs clockwise from north."""

    eastM: float
    northM: float
    yawDeg: float


class Bay(TypedDict):
    """`occupied` is what the fleets have booked. No sensor checks it."""

    id: str
    pose: PlanarPose
    occupied: bool


class Fleet(TypedDict):
    """`pose` is its estimate, if it has one. `outOfService` says why it takes no jobs."""

    name: str
    agentIds: list[str]
    phase: str
    reason: str | None
    pose: PlanarPose | None
    loaded: bool
    outOfService: str | None


Job = TypedDict(
    "Job",
    {"id": int, "from": str, "to": str, "phase": str, "reason": str | None, "fleet": str | None},
)


class Garage(TypedDict):
    """Without a fleet the lists are empty."""

    episode: int
    bays: list[Bay]
    fleets: list[Fleet]
    jobs: list[Job]


def _pose_json(pose: Pose2D) -> PlanarPose:
    return {
        "eastM": round(float(pose.x_m), 6),
        "northM": round(float(pose.y_m), 6),
        "yawDeg": round(yaw_to_wire(pose.yaw_rad) % 360, 6) % 360,
    }


def bays_json(picture: GaragePicture) -> list[Bay]:
    return [
        {"id": bay.id, "pose": _pose_json(bay.pose_in_world), "occupied": bay.occupied}
        for bay in picture.garage.bays
    ]


def fleet_json(fleet: FleetPicture) -> Fleet:
    status = fleet.status
    return {
        "name": fleet.name,
        "agentIds": [member.agent_id for member in fleet.members],
        "phase": status.phase,
        "reason": status.reason or None,
        "pose": _pose_json(status.fleet_in_world) if status.state_valid else None,
        "loaded": fleet.loaded,
        "outOfService": fleet.out_of_service or None,
    }


def job_json(job: JobStatus) -> Job:
    return {
        "id": job.id,
        "from": job.from_bay,
        "to": job.to_bay,
        "phase": job.phase,
        "reason": job.reason or None,
        "fleet": job.fleet or None,
    }


def garage_json(picture: GaragePicture) -> Garage:
    """The walls are left out: a map may have thousands, and they never change."""
    return {
        "episode": picture.episode,
        "bays": bays_json(picture),
        "fleets": list(map(fleet_json, picture.fleets)),
        "jobs": list(map(job_json, picture.jobs)),
    }


# For the results of operations, by their class.
WRITERS: dict[type, Callable[[Any], object]] = {GaragePicture: garage_json, JobStatus: job_json}
