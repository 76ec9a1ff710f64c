"""From a rigid motion to the angles and speeds of steered wheels, and back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from uavsim.geometry.planar import Point2D, Twist2D

_ON_THE_CENTRE_MPS = 1e-9  # a wheel this slow has no direction of its own
_SAME_ROOM_RAD = 1e-6


@dataclass(frozen=True)
class ChassisGeometry:
    wheels_in_body: tuple[Point2D, ...]
    steering_stop_rad: float = math.radians(135.0)  # to either side of the body's x axis
    top_wheel_speed_mps: float = 1.2
    control_point_radius_m: float = 0.6

    def __post_init__(self) -> None:
        places_m = [part for wheel in self.wheels_in_body for part in wheel]
        if len(set(self.wheels_in_body)) < 2 or not all(map(math.isfinite, places_m)):
            raise ValueError("wheels_in_body: should be two or more different, finite places")
        for name in ("steering_stop_rad", "top_wheel_speed_mps", "control_point_radius_m"):
            if not 0 < getattr(self, name) < math.inf:
                raise ValueError(f"{name}: should be positive and finite")
        if self.steering_stop_rad > math.pi:
            raise ValueError("steering_stop_rad: should be at most half a turn")

    @cached_property
    def centroid(self) -> Point2D:
        count = len(self.wheels_in_body)
        return Point2D(*(sum(parts) / count for parts in zip(*self.wheels_in_body, strict=True)))

    @cached_property
    def spread_m2(self) -> float:
        """The sum of the wheels' squared distances from their centroid."""
        return sum(math.dist(wheel, self.centroid) ** 2 for wheel in self.wheels_in_body)


class WheelTargets(NamedTuple):
    angles_rad: tuple[float, ...]
    speeds_mps: tuple[float, ...]

    def halted(self) -> "WheelTargets":
        return WheelTargets(self.angles_rad, (0.0,) * len(self.angles_rad))


class GcpMotion(NamedTuple):
    """The centre's signed speed, and the directions of the control points at (±R, 0)."""

    speed_mps: float
    front_rad: float
    rear_rad: float

    @classmethod
    def of(cls, twist: Twist2D, radius_m: float) -> "GcpMotion":
        """Reversing shows in the speed's sign, so the angles stay within ±90°. `vx` is not 0."""
        vx, vy, omega = twist
        return cls(
            math.copysign(twist.speed_mps, vx),
            math.atan((vy + omega * radius_m) / vx),
            math.atan((vy - omega * radius_m) / vx),
        )

    def twist(self, radius_m: float) -> Twist2D:
        front, rear = math.tan(self.front_rad), math.tan(self.rear_rad)
        common = (front + rear) / 2
        vx = self.speed_mps / math.hypot(1.0, common)
        return Twist2D(vx, vx * common, vx * (front - rear) / (2 * radius_m))


class InfeasibleError(ValueError):
    """The wheels cannot make a motion. The message says why."""


def turning_centre(twist: Twist2D) -> Point2D | None:
    """Where the normals of all wheels and control points meet. A straight move has none."""
    vx, vy, omega = twist
    return Point2D(-vy / omega, vx / omega) if omega else None


def wheel_targets(
    geometry: ChassisGeometry,
    twist_in_body: Twist2D,
    from_angles_rad: Sequence[float],
    *,
    most_room: bool = False,
) -> WheelTargets:
    """Each wheel on its tangent about the turning centre, at a speed that goes with its radius.

    Of a wheel's equivalent angles it takes the nearest to `from_angles_rad`, so that none chatters,
    or the one with `most_room` to the stops. If one wheel would be too fast, all slow down alike.
    """
    vx, vy, omega = twist_in_body
    stop_rad = geometry.steering_stop_rad
    angles_rad, speeds_mps = [], []
    for (x_m, y_m), from_rad in zip(geometry.wheels_in_body, from_angles_rad, strict=True):
        ahead_mps, left_mps = vx - omega * y_m, vy + omega * x_m
        speed_mps = math.hypot(ahead_mps, left_mps)
        if speed_mps < _ON_THE_CENTRE_MPS:
            angles_rad.append(from_rad)
            speeds_mps.append(0.0)
            continue
        angle_rad = math.atan2(left_mps, ahead_mps)
        other_rad = angle_rad - math.copysign(math.pi, angle_rad)
        if min(abs(angle_rad), abs(other_rad)) > stop_rad:
            raise InfeasibleError(
                f"wheel {len(angles_rad) + 1} would need {math.degrees(angle_rad):.1f}° or its "
                f"opposite, and the steering stops at ±{math.degrees(stop_rad):.1f}°"
            )
        gained_room_rad = abs(angle_rad) - abs(other_rad)
        if max(abs(angle_rad), abs(other_rad)) > stop_rad or (
            most_room and abs(gained_room_rad) > _SAME_ROOM_RAD
        ):
            reverse = gained_room_rad > 0
        else:
            reverse = abs(other_rad - from_rad) < abs(angle_rad - from_rad)
        angles_rad.append(other_rad if reverse else angle_rad)
        speeds_mps.append(-speed_mps if reverse else speed_mps)
    excess = max(map(abs, speeds_mps)) / geometry.top_wheel_speed_mps
    if excess > 1:
        speeds_mps = [speed_mps / excess for speed_mps in speeds_mps]
    return WheelTargets(tuple(angles_rad), tuple(speeds_mps))


def fit_twist(
    geometry: ChassisGeometry, angles_rad: Sequence[float], speeds_mps: Sequence[float]
) -> Twist2D:
    """Odometry: the body's twist that fits all wheels best, by least squares."""
    centre_x_m, centre_y_m = geometry.centroid
    vx = vy = moment = 0.0
    for (x_m, y_m), angle_rad, speed_mps in zip(
        geometry.wheels_in_body, angles_rad, speeds_mps, strict=True
    ):
        ahead_mps, left_mps = speed_mps * math.cos(angle_rad), speed_mps * math.sin(angle_rad)
        vx += ahead_mps
        vy += left_mps
        moment += (x_m - centre_x_m) * left_mps - (y_m - centre_y_m) * ahead_mps
    count, omega = len(angles_rad), moment / geometry.spread_m2
    return Twist2D(vx / count + omega * centre_y_m, vy / count - omega * centre_x_m, omega)


def largest_gap_rad(angles_rad: Sequence[float], others_rad: Sequence[float]) -> float:
    return max(abs(one - other) for one, other in zip(angles_rad, others_rad, strict=True))


def largest_axis_gap_rad(angles_rad: Sequence[float], others_rad: Sequence[float]) -> float:
    """As `largest_gap_rad`, but a wheel that is turned by half a turn rolls along the same line."""
    pairs = zip(angles_rad, others_rad, strict=True)
    return max(abs(math.remainder(one - other, math.pi)) for one, other in pairs)
