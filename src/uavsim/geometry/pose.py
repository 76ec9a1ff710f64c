"""Poses and twists. The world is east-north-up; a body is x forward, y left, z up."""

import math
from typing import NamedTuple

Vector = tuple[float, float, float]


class Quaternion(NamedTuple):
    """A rotation, with its parts in ROS's order."""

    x: float
    y: float
    z: float
    w: float


class Pose(NamedTuple):
    """A frame in its parent. The angles apply as yaw, then pitch (nose down), then roll."""

    x_m: float = 0.0
    y_m: float = 0.0
    z_m: float = 0.0
    yaw_rad: float = 0.0
    pitch_rad: float = 0.0
    roll_rad: float = 0.0

    def quaternion(self) -> Quaternion:
        """The orientation as a unit quaternion."""
        cy, sy = math.cos(self.yaw_rad / 2), math.sin(self.yaw_rad / 2)
        cp, sp = math.cos(self.pitch_rad / 2), math.sin(self.pitch_rad / 2)
        cr, sr = math.cos(self.roll_rad / 2), math.sin(self.roll_rad / 2)
        return Quaternion(
            cy * cp * sr - sy * sp * cr,
            cy * sp * cr + sy * cp * sr,
            sy * cp * cr - cy * sp * sr,
            cy * cp * cr + sy * sp * sr,
        )

    def axes(self) -> tuple[Vector, Vector, Vector]:
        """This frame's forward, left and up directions in its parent."""
        return euler_axes(self.yaw_rad, self.pitch_rad, self.roll_rad)

    def to_body(self, vector: Vector) -> Vector:
        """A direction of the parent frame, seen from this one."""
        x, y, z = (a[0] * vector[0] + a[1] * vector[1] + a[2] * vector[2] for a in self.axes())
        return x, y, z

    def to_parent(self, vector: Vector) -> Vector:
        """A direction of this frame, seen from its parent."""
        x, y, z = (
            forward * vector[0] + left * vector[1] + up * vector[2]
            for forward, left, up in zip(*self.axes(), strict=True)
        )
        return x, y, z

    def moved(self, east_m: float, north_m: float) -> "Pose":
        """This pose moved over the ground, along its parent's axes."""
        return self._replace(x_m=self.x_m + east_m, y_m=self.y_m + north_m)

    def shifted(self, ahead_m: float, left_m: float) -> "Pose":
        """This pose moved over the ground, relative to its heading."""
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        return self._replace(
            x_m=self.x_m + cos * ahead_m - sin * left_m,
            y_m=self.y_m + sin * ahead_m + cos * left_m,
        )


class Twist(NamedTuple):
    """A velocity in the level frame that turns with the body. Positive yaw is to the left."""

    forward_mps: float = 0.0
    left_mps: float = 0.0
    up_mps: float = 0.0
    yaw_rate_radps: float = 0.0


def euler_axes(yaw_rad: float, pitch_rad: float, roll_rad: float) -> tuple[Vector, Vector, Vector]:
    """Forward, left and up of a turned frame. Plain arithmetic, so kernels compile it too."""
    cy, sy = math.cos(yaw_rad), math.sin(yaw_rad)
    cp, sp = math.cos(pitch_rad), math.sin(pitch_rad)
    cr, sr = math.cos(roll_rad), math.sin(roll_rad)
    return (
        (cy * cp, sy * cp, -sp),
        (cy * sp * sr - sy * cr, sy * sp * sr + cy * cr, cp * sr),
        (cy * sp * cr + sy * sr, sy * sp * cr - cy * sr, cp * cr),
    )


def wrap_angle(angle_rad: float) -> float:
    """The same direction in [-π, π). An angle already there is returned untouched."""
    if -math.pi <= angle_rad < math.pi:
        return angle_rad
    wrapped_rad = (angle_rad + math.pi) % math.tau - math.pi
    return -math.pi if wrapped_rad >= math.pi else wrapped_rad
