"""Where a fleet is, given where its members are, and how each gets back to its place."""

import math
from collections.abc import Sequence

from uavsim.geometry.planar import Pose2D, Twist2D

MEMBER_REACH_M = 0.7  # from a robot's middle to its farthest wheel

# A correction is a share of the member's own speed, so it turns a wheel by a few degrees at most.
_MOST_CORRECTION_SHARE = 0.06


def fit_fleet_pose(
    poses_in_fleet: Sequence[Pose2D], poses_in_world: Sequence[Pose2D], heading_arm_m: float
) -> Pose2D:
    """The least-squares placement of a layout. A heading counts as a point `heading_arm_m` out."""
    count = len(poses_in_fleet)
    own_x, own_y, _ = (sum(column) / count for column in zip(*poses_in_fleet, strict=True))
    seen_x, seen_y, _ = (sum(column) / count for column in zip(*poses_in_world, strict=True))
    cos = sin = 0.0
    for own, seen in zip(poses_in_fleet, poses_in_world, strict=True):
        ax, ay, bx, by = own.x_m - own_x, own.y_m - own_y, seen.x_m - seen_x, seen.y_m - seen_y
        turn_rad = seen.yaw_rad - own.yaw_rad
        cos += ax * bx + ay * by + heading_arm_m**2 * math.cos(turn_rad)
        sin += ax * by - ay * bx + heading_arm_m**2 * math.sin(turn_rad)
    return Pose2D(seen_x, seen_y, math.atan2(sin, cos)).compose(Pose2D(-own_x, -own_y))


def formation_errors(
    fleet_in_world: Pose2D, poses_in_fleet: Sequence[Pose2D], poses_in_world: Sequence[Pose2D]
) -> list[Pose2D]:
    """Each member's place, seen from that member."""
    pairs = zip(poses_in_fleet, poses_in_world, strict=True)
    return [seen.relative(fleet_in_world.compose(own)) for own, seen in pairs]


def corrected(twist_in_body: Twist2D, place_in_body: Pose2D, gain_per_s: float) -> Twist2D:
    """A member's share of the fleet's motion, bent towards its place."""
    x_m, y_m, yaw_rad = place_in_body
    wanted_mps = gain_per_s * math.hypot(x_m, y_m, yaw_rad * MEMBER_REACH_M)
    allowed_mps = _MOST_CORRECTION_SHARE * twist_in_body.speed_mps
    if wanted_mps > allowed_mps:
        gain_per_s *= allowed_mps / wanted_mps
    vx, vy, omega = twist_in_body
    return Twist2D(vx + gain_per_s * x_m, vy + gain_per_s * y_m, omega + gain_per_s * yaw_rad)
