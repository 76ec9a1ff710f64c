"""A fleet as its coordinator sees it, as plain data for whoever looks on."""

from typing import NamedTuple

import numpy as np

from uavsim.control.fleet.coordinator import Coordinator
from uavsim.control.fleet.mission import MissionStep
from uavsim.control.fleet.status import FleetStatus
from uavsim.control.messages import MemberState
from uavsim.geometry.boxes import Floats
from uavsim.geometry.planar import Pose2D

_PATH_POINTS, _FIELD_BOXES = 300, 12


class MemberPicture(NamedTuple):
    agent_id: str
    pose_in_fleet: Pose2D
    state: MemberState | None  # the last that was heard


class FleetPicture(NamedTuple):
    """Without a fleet there are no members."""

    episode: int = 0
    status: FleetStatus = FleetStatus()
    members: tuple[MemberPicture, ...] = ()
    steps: tuple[MissionStep, ...] = ()  # without their points
    east_m: tuple[float, ...] = ()  # the planned path, thinned
    north_m: tuple[float, ...] = ()
    gcp_radius_m: float = 0.0
    has_own_mission: bool = False
    has_drives: bool = False
    name: str = ""
    loaded: bool = False
    half_length_m: float = 0.0  # of a box about the fleet's centre that holds it and any load
    half_width_m: float = 0.0
    out_of_service: str = ""  # why it takes no jobs, if so
    goal_in_world: Pose2D = Pose2D()  # where the last finished step was to leave it
    worst_lateral_error_m: float = 0.0  # of the mission in hand or the last one, by the estimates
    worst_formation_error_m: float = 0.0
    formation_limit_m: float = 0.0
    stop_field: tuple[float, ...] = ()  # five numbers a box, as in `geometry.boxes`
    slow_field: tuple[float, ...] = ()


def _thinned(boxes: Floats) -> tuple[float, ...]:
    """The first and the last stay."""
    kept = np.linspace(0, len(boxes) - 1, min(len(boxes), _FIELD_BOXES)).round().astype(int)
    return tuple(boxes[kept].ravel().tolist())


def fleet_picture(
    coordinator: Coordinator,
    episode: int,
    has_own_mission: bool,
    has_drives: bool,
    out_of_service: str,
) -> FleetPicture:
    ways = [planned.trajectory.points for planned in coordinator.plan if planned.trajectory]
    stride = 1 + sum(map(len, ways)) // _PATH_POINTS
    path = [point.pose_in_world[:2] for way in ways for point in (*way[:-1:stride], way[-1])]
    if coordinator.valet.has_trip:
        path = coordinator.site.reservations.of[coordinator.name].ahead[:, :2].tolist()
    ahead_m, left_m, _, half_length_m, half_width_m = coordinator.body.outline_box().tolist()
    return FleetPicture(
        episode,
        coordinator.status,
        tuple(
            MemberPicture(
                one.vehicle_id, one.pose_in_fleet, coordinator.last_heard.get(one.vehicle_id)
            )
            for one in coordinator.body.layout.members
        ),
        tuple(planned.step._replace(points=()) for planned in coordinator.plan),
        tuple(x_m for x_m, _ in path),
        tuple(y_m for _, y_m in path),
        coordinator.planner.control.gcp_radius_m,
        has_own_mission,
        has_drives,
        coordinator.name,
        coordinator.body.is_loaded,
        abs(ahead_m) + half_length_m,
        abs(left_m) + half_width_m,
        out_of_service,
        coordinator.valet.at,
        coordinator.worst_lateral_error_m,
        coordinator.worst_formation_error_m,
        coordinator.planner.fleet.formation_limit_m,
        *map(_thinned, coordinator.protective_fields()),
    )
