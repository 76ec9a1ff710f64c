"""What the world tells the behavior layer and what it answers, in one process and in the graph."""

from typing import NamedTuple

from uavsim.behavior.config import BehaviorConfig
from uavsim.behavior.vehicle_build import Build
from uavsim.geometry.pose import Twist
from uavsim.sim.records import TICK_S
from uavsim.sim.world.junctions import Junction

PERIOD_TICKS = 5
PERIOD_S = PERIOD_TICKS * TICK_S


class Resident(NamedTuple):
    """An agent of the scene that has services."""

    node_id: str
    build: Build
    east_m: tuple[float, ...]  # its start, then its route
    north_m: tuple[float, ...]
    loops: bool


class BehaviorSetup(NamedTuple):
    """All that the behavior layer needs to know of an episode before its first tick."""

    episode: int
    seed: int
    config: BehaviorConfig
    junctions: tuple[Junction, ...]
    residents: tuple[Resident, ...]
    traffic_build: Build | None


class Sighting(NamedTuple):
    """A vehicle on the scene. It is a node for as long as it is sighted with a `node_id`."""

    track: int
    node_id: str
    x_m: float
    y_m: float
    z_m: float
    yaw_rad: float
    speed_mps: float  # forward
    length_m: float
    width_m: float
    junction: int = -1  # the junction and lane that it takes, if any
    lane: int = -1


class BehaviorInput(NamedTuple):
    """The vehicles on the scene at one tick."""

    episode: int
    tick: int
    sightings: tuple[Sighting, ...]


class NodeCommand(NamedTuple):
    node_id: str
    twist: Twist


class BehaviorOutput(NamedTuple):
    """The twists for the vehicles that services drive, at one tick."""

    episode: int
    tick: int
    commands: tuple[NodeCommand, ...]
