"""A plain driver that chases a point sliding along the line to the next waypoint."""

import math
from typing import NamedTuple

from uavsim.geometry.pose import Pose, Twist, Vector, wrap_angle

_LOOKAHEAD_S = 0.6
_TURN_GAIN_PER_S = 3.5
_CLIMB_GAIN_PER_S = 1.5


class WaypointFollower(NamedTuple):
    cruise_mps: float
    turning_radius_m: float  # 0 for a vehicle that turns on the spot
    length_m: float

    def steer(self, pose: Pose, from_m: Vector, to_m: Vector) -> Twist:
        """The twist that takes a vehicle along the leg from `from_m` to `to_m`."""
        east_m, north_m = to_m[0] - from_m[0], to_m[1] - from_m[1]
        leg_m = math.hypot(east_m, north_m)
        lookahead_m = max(self.cruise_mps * _LOOKAHEAD_S, self.length_m, self.turning_radius_m)
        share = 1.0
        if leg_m > 0.0:
            done_m = ((pose.x_m - from_m[0]) * east_m + (pose.y_m - from_m[1]) * north_m) / leg_m
            share = min(max((done_m + lookahead_m) / leg_m, 0.0), 1.0)
        x_m, y_m = from_m[0] + share * east_m - pose.x_m, from_m[1] + share * north_m - pose.y_m
        away_m = math.hypot(x_m, y_m)
        error_rad = wrap_angle(math.atan2(y_m, x_m) - pose.yaw_rad)
        up_mps = _CLIMB_GAIN_PER_S * (to_m[2] - pose.z_m)
        ahead = max(math.cos(error_rad), 0.0)
        if self.turning_radius_m == 0.0:
            speed_mps = min(self.cruise_mps, 2 * away_m / _LOOKAHEAD_S) * ahead**4
            return Twist(speed_mps, 0.0, up_mps, _TURN_GAIN_PER_S * error_rad)
        # Pure pursuit; with the point behind, the tightest turn.
        across = math.sin(error_rad) if ahead else math.copysign(1.0, error_rad)
        speed_mps = self.cruise_mps * max(ahead**6, 0.35)
        curvature_per_m = 2 * across / min(max(away_m, self.turning_radius_m), lookahead_m)
        return Twist(speed_mps, 0.0, up_mps, speed_mps * curvature_per_m)
