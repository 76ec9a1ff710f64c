"""A scene for those who draw it: what stays through an episode, and what moves."""

from typing import NamedTuple

from uavsim.geometry.pose import Vector
from uavsim.sim.command import Values
from uavsim.sim.reports import Scan

POSE_COLUMNS = ("x_m", "y_m", "z_m", "yaw_rad", "pitch_rad", "roll_rad", "speed_mps")
# The cars of the traffic have such ids, and wait out of sight until they are needed.
POOL_PREFIX, DEPOT_NORTH_M = "traffic-", -20_000.0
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
    figures: tuple[Figure, ...]


class WorldState(NamedTuple):
    episode: int  # 0 before the first reset
    tick: int
    playing: bool
    emergency_stop: bool
    time_scale: float
    poses: tuple[float, ...]  # `POSE_COLUMNS` of each agent
    watched: int  # the agent that `info` and `scan` are about, or -1
    info: Values
    scan: Scan | None
