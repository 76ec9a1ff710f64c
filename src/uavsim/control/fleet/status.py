"""How a fleet's mission stands."""

from typing import NamedTuple

from uavsim.control.fleet.motions import Tracking
from uavsim.geometry.planar import Pose2D, Twist2D

IDLE, WAITING, ALIGNING, MOVING, CLAMPING = "idle", "waiting", "aligning", "moving", "clamping"
COMPLETED, FAILED, CANCELLED = "completed", "failed", "cancelled"
RUNNING = (WAITING, ALIGNING, MOVING, CLAMPING)


class FleetStatus(NamedTuple):
    """How a mission stands, and where the fleet is."""

    phase: str = IDLE
    reason: str = ""  # what it waits for, or why it failed
    step: int = 0
    step_count: int = 0
    state_valid: bool = False
    fleet_in_world: Pose2D = Pose2D()
    twist_in_fleet: Twist2D = Twist2D()
    formation_error_m: float = 0.0
    tracking: Tracking = Tracking()
