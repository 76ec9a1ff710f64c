"""A scene for those who draw it: what stays through an episode, and what moves."""

from typing import NamedTuple

import numpy as np

from uavsim.geometry.pose import Vector
from uavsim.sim.command import Values
from uavsim.sim.records import Array
from uavsim.sim.reports import Scan

POSE_COLUMNS = ("x_m", "y_m", "z_m", "yaw_rad", "pitch_rad", "roll_rad", "speed_mps")
# A road user is drawn as a shape of the scenery, 1 m each way, stretched to its size.
ROAD_USER_COLUMNS = (
    *POSE_COLUMNS,
    *("number", "shape", "length_m", "width_m", "height_m", "red", "green", "blue"),
)
# The cars of the traffic have such ids, and wait out of sight until they are needed.
POOL_PREFIX, DEPOT_NORTH_M = "traffic-", -20_000.0
ROAD_USER_ID = "vehicle.road_user.v1"  # on a road network, they are of this vehicle
IMPORTED = -1  # as a face's on_ticks: it is a triangle of an imported model, seen from both sides


class Shape(NamedTuple):
    faces: bytes  # float32, 18 a face: four corners, a colour, cycle_ticks, on_tick and on_ticks


class Figure(NamedTuple):
    agent_id: str
    vehicle_id: str
    shape: int  # an index into the scenery's shapes
    size_m: Vector
    rgb: Vector
    route_m: tuple[float, ...]  # x, y and z of each waypoint
    loops: bool


class Scenery(NamedTuple):
    """What stays through an episode: the primary agent's track, and each vehicle's shape."""

    episode: int
    track_id: str
    primary: int
    sky_rgb: Vector
    ground_rgb: Vector
    track: Shape
    boxes: bytes  # float32, 10 a box: x, y, yaw, half length, half width, bottom, top, a colour
    shapes: tuple[Shape, ...]
    figures: tuple[Figure, ...]  # of all agents but a road network's road users


class WorldState(NamedTuple):
    episode: int  # 0 before the first reset
    tick: int
    playing: bool
    emergency_stop: bool
    time_scale: float
    poses: tuple[float, ...]  # `POSE_COLUMNS` of each figure
    road_users: tuple[float, ...]  # `ROAD_USER_COLUMNS` of each that is on the scene
    watched: int  # the row of those two that `info` and `scan` are about, or -1
    info: Values
    scan: Scan | None
    collisions: tuple[int, ...] = ()  # of each figure, since the episode began


def split_poses(world_state: WorldState) -> tuple[Array, Array]:
    """Rows for the scenery's figures, and rows for the road users that are on the scene."""
    figures, road_users = np.array(world_state.poses), np.array(world_state.road_users)
    return figures.reshape(-1, len(POSE_COLUMNS)), road_users.reshape(-1, len(ROAD_USER_COLUMNS))
