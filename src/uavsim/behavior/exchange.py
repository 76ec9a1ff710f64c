"""What the world tells the behavior layer and what it answers, in one process and in the graph."""

import math
from typing import NamedTuple

from uavsim.behavior.config import BehaviorConfig
from uavsim.behavior.located import RoadPosition
from uavsim.behavior.vehicle_build import Build
from uavsim.geometry.pose import Twist, Vector
from uavsim.sim.records import TICK_S
from uavsim.sim.world.junctions import Junction

PERIOD_TICKS = 5
PERIOD_S = PERIOD_TICKS * TICK_S


class Leg(NamedTuple):
    """A part of an agent's route: a line of its own, or a junction's lane between two points."""

    east_m: tuple[float, ...]
    north_m: tuple[float, ...]
    junction: int = -1
    lane: int = -1
    until_m: float = math.inf  # along its path, to where the next leg begins
    stop_m: float = math.inf  # along its path, to where the vehicle must be able to stop


class Resident(NamedTuple):
    """An agent of the scene that has services."""

    node_id: str
    build: Build
    legs: tuple[Leg, ...]
    loops: bool


class BehaviorSetup(NamedTuple):
    """All that the behavior layer needs to know of an episode before its first tick."""

    episode: int
    seed: int
    config: BehaviorConfig
    junctions: tuple[Junction, ...]
    residents: tuple[Resident, ...]
    traffic_build: Build | None  # on a road network, the largest of each figure
    solids_m: tuple[float, ...] = ()  # what blocks the view, as the numbers of upright boxes


class Sighting(NamedTuple):
    """A vehicle on the scene. It has a planner for as long as it is sighted with a `node_id`."""

    track: int
    node_id: str
    x_m: float
    y_m: float
    z_m: float
    yaw_rad: float
    speed_mps: float  # forward
    length_m: float
    width_m: float
    height_m: float = 0.0
    junction: int = -1  # the junction and lane that it takes, if any
    lane: int = -1
    leg: int = 0  # of an agent's route
    is_connected: bool = True  # else it has no services and no radio
    clear_m: float = math.inf  # from its nose to the first solid thing in its way
    give_way_m: float = math.inf  # from its nose to where a road network has it wait
    build: Build | None = None  # of a vehicle that SUMO moves
    road: RoadPosition | None = None  # of such a vehicle, if it is connected


class BehaviorInput(NamedTuple):
    """The vehicles on the scene at one tick."""

    episode: int
    tick: int
    sightings: tuple[Sighting, ...]


class NodeCommand(NamedTuple):
    """How one vehicle is to move. SUMO takes only the forward speed, and for NaN picks its own."""

    node_id: str
    twist: Twist
    headway_s: float = math.nan  # if not the usual one
    may_cross: bool = False  # the line of the junction that it is at
    target_m: Vector | None = None  # if it has left its path to steer there
    waits_for: str = ""  # while it stands


class BehaviorOutput(NamedTuple):
    """The twists for the vehicles that services drive, at one tick."""

    episode: int
    tick: int
    commands: tuple[NodeCommand, ...]
