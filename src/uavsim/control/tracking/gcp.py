"""Commands for two virtual control points, at (±R, 0) in the motion frame."""

from typing import NamedTuple

from uavsim.control.wheel_kinematics import GcpMotion
from uavsim.geometry.planar import Twist2D


class LateralControlCommand(NamedTuple):
    """The common angle moves the body sideways; the differential one turns it."""

    common_angle_rad: float
    differential_angle_rad: float

    @property
    def front_angle_rad(self) -> float:
        return self.common_angle_rad + self.differential_angle_rad

    @property
    def rear_angle_rad(self) -> float:
        return self.common_angle_rad - self.differential_angle_rad


class GcpMotionCommand(NamedTuple):
    """The speed is the size of the centre's velocity, negative in reverse."""

    speed_mps: float = 0.0
    front_angle_rad: float = 0.0
    rear_angle_rad: float = 0.0

    def twist_in_body(self, radius_m: float, beta_rad: float) -> Twist2D:
        """Solves V_front = (Vx, Vy + ωR) and V_rear = (Vx, Vy - ωR)."""
        return GcpMotion(*self).twist(radius_m).rotated(beta_rad)
