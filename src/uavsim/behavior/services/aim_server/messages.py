from dataclasses import dataclass

from uavsim.behavior.located import Location, Transform
from uavsim.behavior.vehicle_build import Build


@dataclass(frozen=True)
class AIMServerRequest:
    """A vehicle's report of itself, which asks for a reservation across the junction."""

    vehicle_id: str
    position: Location
    speed_mps: float
    yaw_rad: float
    waypoints: tuple[Transform, ...]  # its way across, from the stop line to the exit
    time_s: float
    build: Build
    reservation: int = 0  # the number of the one that it follows


@dataclass(frozen=True)
class AIMServerResponse:
    """A reservation: be at `trajectory[n]` at `start_s` + n × `step_s`."""

    vehicle_id: str
    reservation: int
    trajectory: tuple[Location, ...]
    start_s: float
    step_s: float
    accept_by_s: float
