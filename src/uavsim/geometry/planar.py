"""Poses and twists in the plane: x forward, y left, anticlockwise positive.

A name such as `member_in_fleet` says which frame a pose or a twist is expressed in.
"""

import math
from typing import NamedTuple

from uavsim.geometry.pose import wrap_angle


class Point2D(NamedTuple):
    """A position in the plane."""

    x_m: float = 0.0
    y_m: float = 0.0


class Twist2D(NamedTuple):
    """The velocity of one point of a rigid body."""

    vx_mps: float = 0.0
    vy_mps: float = 0.0
    omega_radps: float = 0.0

    @property
    def speed_mps(self) -> float:
        """The length of the linear velocity."""
        return math.hypot(self.vx_mps, self.vy_mps)

    def rotated(self, angle_rad: float) -> "Twist2D":
        """This twist, given in a frame turned by `angle_rad`, in that frame's parent."""
        cos, sin = math.cos(angle_rad), math.sin(angle_rad)
        vx, vy, omega = self
        return Twist2D(cos * vx - sin * vy, sin * vx + cos * vy, omega)

    def at(self, x_m: float, y_m: float) -> "Twist2D":
        """The velocity of another point of the same body, offset in the same frame."""
        vx, vy, omega = self
        return Twist2D(vx - omega * y_m, vy + omega * x_m, omega)


class Pose2D(NamedTuple):
    """The position and heading of a frame in its parent."""

    x_m: float = 0.0
    y_m: float = 0.0
    yaw_rad: float = 0.0

    def compose(self, local: "Pose2D") -> "Pose2D":
        """Convert `local` from this frame to this frame's parent."""
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        return Pose2D(
            self.x_m + cos * local.x_m - sin * local.y_m,
            self.y_m + sin * local.x_m + cos * local.y_m,
            wrap_angle(self.yaw_rad + local.yaw_rad),
        )

    def relative(self, other: "Pose2D") -> "Pose2D":
        """Convert `other` from this frame's parent to this frame."""
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        x_m, y_m = other.x_m - self.x_m, other.y_m - self.y_m
        yaw_rad = wrap_angle(other.yaw_rad - self.yaw_rad)
        return Pose2D(cos * x_m + sin * y_m, cos * y_m - sin * x_m, yaw_rad)

    def inverse(self) -> "Pose2D":
        """The parent's pose in this frame."""
        return self.relative(Pose2D())

    def advanced(self, twist_in_body: Twist2D, duration_s: float) -> "Pose2D":
        """The pose after holding a twist for so long, along the exact arc."""
        half_rad = twist_in_body.omega_radps * duration_s / 2
        chord_s = duration_s * (math.sin(half_rad) / half_rad if half_rad else 1.0)
        vx, vy, _ = twist_in_body.rotated(half_rad)
        return self.compose(Pose2D(vx * chord_s, vy * chord_s, 2 * half_rad))

    def distance_m(self, other: "Pose2D") -> float:
        """The distance between the two positions."""
        return math.hypot(other.x_m - self.x_m, other.y_m - self.y_m)


def wrap_degrees(angle_deg: float) -> float:
    """The same direction in [-180, 180)."""
    wrapped = math.remainder(angle_deg, 360.0)
    return -180.0 if wrapped == 180.0 else wrapped
