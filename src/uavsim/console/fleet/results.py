"""How a mission went, in words."""

import math
from typing import NamedTuple

from uavsim.console.widgets import sentences
from uavsim.control.fleet.formation import fit_fleet_pose
from uavsim.control.fleet.picture import FleetPicture
from uavsim.control.fleet.status import COMPLETED, RUNNING
from uavsim.geometry.planar import Pose2D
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
        x_m, y_m, yaw_rad = fleet.goal_in_world.relative(pose)
        off = f"{1000 * math.hypot(x_m, y_m):.0f} mm and {abs(math.degrees(yaw_rad)):.2f}°"
        end = f"It truly stands {off} from its goal"
    return sentences(end, f"{worst}, at most", collisions)
