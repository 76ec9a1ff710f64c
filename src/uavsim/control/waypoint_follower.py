"""A plain driver that chases a point sliding along the line to the next waypoint."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from uavsim.geometry.pose import Pose, Twist, Vector, wrap_angle

_LOOKAHEAD_S = 0.6
_TURN_GAIN_PER_S = 3.5
_CLIMB_GAIN_PER_S = 1.5
_CORNERING_MPS2 = 2.5
_EASY_BRAKING_MPS2, _HARD_BRAKING_MPS2 = 1.5, 3.0
_LINED_UP_SHARE = 0.4  # of the room in a gate; any farther off its axis, it aims short of the gate
_STOP_SHORT_M = 0.6  # between the nose and a stop line


def usual_speed_mps(top_speed_mps: float) -> float:
    """The cruising speed of a driver who was given none."""
    return min(0.6 * top_speed_mps, 8.0)


def slowing_mps(distance_m: float, final_mps: float) -> float:
    """The speed from which easy braking reaches `final_mps` in `distance_m`."""
    return math.sqrt(final_mps**2 + 2 * _EASY_BRAKING_MPS2 * distance_m)


def _bearing_rad(start: Sequence[float], end: Sequence[float]) -> float:
    return math.atan2(end[1] - start[1], end[0] - start[0])


class WaypointFollower(NamedTuple):
    cruise_mps: float
    turning_radius_m: float  # 0 for a vehicle that turns on the spot
    length_m: float

    def bend_speeds_mps(self, waypoints_m: Sequence[Vector], loops: bool) -> list[float]:
        """How fast a steered vehicle may pass each waypoint and still make the bends after it."""
        count = len(waypoints_m)
        speeds_mps = [math.inf] * count
        # Backwards, so that a bend slows the waypoints before it; twice round a loop.
        order = range(2 * count - 1, -1, -1) if loops else range(count - 2, 0, -1)
        for number in order if self.turning_radius_m else ():
            before, here, after = (waypoints_m[(number + n) % count][:2] for n in (-1, 0, 1))
            came_m, goes_m = math.dist(before, here), math.dist(here, after)
            turn_rad = abs(wrap_angle(_bearing_rad(here, after) - _bearing_rad(before, here)))
            radius_m = min(came_m, goes_m, 2 * self.turning_radius_m) / max(turn_rad, 1e-9)
            speeds_mps[number % count] = min(
                math.sqrt(_CORNERING_MPS2 * max(radius_m, self.turning_radius_m)),
                slowing_mps(goes_m, speeds_mps[(number + 1) % count]),
            )
        return speeds_mps

    def signal_speed_mps(self, state: str, line_m: float, speed_mps: float) -> float:
        """How fast to go with a light's stop line `line_m` ahead of the vehicle's middle."""
        nose_m = line_m - self.length_m / 2
        too_late = state == "yellow" and speed_mps**2 > 2 * _HARD_BRAKING_MPS2 * nose_m
        if state == "green" or nose_m < 0 or too_late:
            return math.inf
        room_m = max(nose_m - _STOP_SHORT_M, 0.0)
        return min(slowing_mps(room_m, 0.0), room_m / _LOOKAHEAD_S)

    def pass_gate(self, pose: Pose, gate: Pose, room_m: float, flies: bool) -> Twist:
        """The twist towards a point on a gate's axis: beyond it once lined up, else before it.

        `room_m` is from the middle of its opening to the nearest edge.
        """
        ahead_m, left_m, up_m = gate.to_body(
            (pose.x_m - gate.x_m, pose.y_m - gate.y_m, pose.z_m - gate.z_m)
        )
        lead_m = max(room_m, self.length_m, 2 * self.turning_radius_m) + self.length_m
        off_m = math.hypot(left_m, up_m * flies)
        if ahead_m > 0:  # it is on the wrong side
            off_m = math.inf
        aim_m = gate.shifted(lead_m * max(1 - off_m / room_m / _LINED_UP_SHARE, -1.5), 0.0)[:3]
        # An aircraft drifts on through a turn, so the tighter the gate, the slower.
        limit_mps = (room_m + math.dist(pose[:2], aim_m[:2]) / 4) / (2 * _LOOKAHEAD_S)
        return self.steer(pose, aim_m, aim_m, limit_mps)

    def steer(self, pose: Pose, from_m: Vector, to_m: Vector, limit_mps: float = math.inf) -> Twist:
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
            return Twist(min(speed_mps, limit_mps), 0.0, up_mps, _TURN_GAIN_PER_S * error_rad)
        # Pure pursuit; with the point behind, the tightest turn.
        across = math.sin(error_rad) if ahead else math.copysign(1.0, error_rad)
        speed_mps = min(self.cruise_mps * max(ahead**6, 0.35), limit_mps)
        curvature_per_m = 2 * across / min(max(away_m, self.turning_radius_m), lookahead_m)
        return Twist(speed_mps, 0.0, up_mps, speed_mps * curvature_per_m)
