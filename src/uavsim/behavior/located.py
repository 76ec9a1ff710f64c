"""Places as payloads carry them: metres east, north and up, and radians anticlockwise from east."""

import math
from typing import NamedTuple


class Location(NamedTuple):
    """A point in the world: metres east, north and up."""

    x_m: float
    y_m: float
    z_m: float = 0.0


class Rotation(NamedTuple):
    """An attitude. Yaw runs anticlockwise from east."""

    pitch_rad: float = 0.0
    yaw_rad: float = 0.0
    roll_rad: float = 0.0


class Transform(NamedTuple):
    """Where something is, and how it is turned."""

    location: Location
    rotation: Rotation


class Localization(NamedTuple):
    """A node's own place and speed at one moment."""

    transform: Transform
    speed_mps: float
    source: str = "truth"
    frame: int | None = None  # the simulator's tick
    timestamp_s: float | None = None


class Detection(NamedTuple):
    """A vehicle as a node's own sensors see it. `track` lasts for its trip and tells no name."""

    track: int
    position: Location
    yaw_rad: float
    speed_mps: float
    length_m: float
    width_m: float


class RoadPosition(NamedTuple):
    """Where a vehicle is on a road network, and the next signal on its route."""

    edge: str
    lane: int  # from the right
    along_m: float  # of its nose, on that lane
    speed_limit_mps: float
    signal: str = ""  # red, yellow or green; blank if none lies ahead
    to_signal_m: float = math.inf
    signal_lasts_s: float = math.inf
