"""How a mission went, in words."""

import math
from typing import NamedTuple

from uavsim.console.widgets import sentences
from uavsim.control.fleet.formation import fit_fleet_pose
from uavsim.control.fleet.picture import FleetPicture
from uavsim.control.fleet.status import COMPLETED, RUNNING
from uavsim.geometry.planar import Pose2D
from uavsim.parking.pictures import GaragePicture
from uavsim.sim.scenery import POSE_COLUMNS, Scenery, WorldState, split_poses

_CAR_ID = "vehicle.passive_car.v1"
_HEADING_ARM_M = 1e-3  # headings matter only for a lone robot, whose position gives none
_POSE = [POSE_COLUMNS.index(name) for name in Pose2D._fields]


class Truth(NamedTuple):
    """The simulator's, by agent id."""

    poses: dict[str, Pose2D]
    collisions: dict[str, int]
    car_ids: list[str]

    @classmethod
    def of(cls, scenery: Scenery, seen: WorldState) -> "Truth":
        ids, rows = [one.agent_id for one in scenery.figures], split_poses(seen)[0][:, _POSE]
        return cls(
            {name: Pose2D(*row) for name, row in zip(ids, rows.tolist(), strict=True)},
            dict(zip(ids, seen.collisions, strict=True)),
            [one.agent_id for one in scenery.figures if one.vehicle_id == _CAR_ID],
        )


def _offset(error: Pose2D) -> str:
    return f"{1000 * math.hypot(*error[:2]):.0f} mm and {abs(math.degrees(error.yaw_rad)):.2f}°"


def parked_cars(picture: GaragePicture, truth: Truth) -> dict[int, str]:
    """By job, for each completed one whose bay no later job has begun to use."""
    bays, last = {bay.id: bay.pose_in_world for bay in picture.garage.bays}, {}
    for job in picture.jobs:
        if job.fleet:
            last[job.from_bay] = last[job.to_bay] = job
    cars, found = [truth.poses[name] for name in truth.car_ids], {}
    for bay_id, job in last.items():
        if cars and job.phase == COMPLETED and job.to_bay == bay_id:
            error = bays[bay_id].relative(min(cars, key=bays[bay_id].distance_m))
            either_way = error._replace(yaw_rad=math.remainder(error.yaw_rad, math.pi))
            found[job.id] = f"The car truly stands {_offset(either_way)} from the bay's middle"
    return found


def result_of(fleet: FleetPicture, truth: Truth) -> str:
    """Collisions show at once, and the errors when the mission has ended."""
    names = [member.agent_id for member in fleet.members]
    hit = [f"{one} {n}" for one in (*names, *truth.car_ids) if (n := truth.collisions.get(one))]
    collisions = f"Collisions since the scene began: {', '.join(hit) or 'none'}"
    if fleet.status.phase in RUNNING or not fleet.steps:
        return sentences(collisions if hit else "")
    worst = f"By its estimates it strayed {1000 * fleet.worst_lateral_error_m:.0f} mm from its path"
    worst += f" and {1000 * fleet.worst_formation_error_m:.0f} mm from formation" * (len(names) > 1)
    end = ""
    if fleet.status.phase == COMPLETED:
        places = [member.pose_in_fleet for member in fleet.members]
        pose = fit_fleet_pose(places, [truth.poses[name] for name in names], _HEADING_ARM_M)
        end = f"It truly stands {_offset(fleet.goal_in_world.relative(pose))} from its goal"
    return sentences(end, f"{worst}, at most", collisions)
