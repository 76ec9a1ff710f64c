"""Progress along a route whose waypoints are gates."""

import math

from uavsim.geometry.pose import Vector
from uavsim.sim.kernels.jit import device
from uavsim.sim.kernels.vectors import add, scale, subtract
from uavsim.sim.records import Array, Record, record

# The opening round a waypoint, and the way through it. A plain waypoint's is all zeros.
OPENING = record("cos_yaw sin_yaw half_width_m half_height_m")


@device
def _in_gate_frame(at_m: Vector, middle_m: Array, opening: Record) -> Vector:
    east_m, north_m = at_m[0] - middle_m[0], at_m[1] - middle_m[1]
    cos, sin = opening.cos_yaw, opening.sin_yaw
    return cos * east_m + sin * north_m, cos * north_m - sin * east_m, at_m[2] - middle_m[2]


@device
def _away_m(body: Record, offset_m: Vector) -> float:
    return math.sqrt(offset_m[0] ** 2 + offset_m[1] ** 2 + body.flies * offset_m[2] ** 2)


@device
def pass_gates(body: Record, route_m: Array, openings: Array, from_m: Vector, to_m: Vector) -> None:
    """Count each next gate whose opening the move crosses forwards, however long the move is.

    Progress is how much nearer each stretch of the move came to the gate that was then next.
    """
    while body.waypoint < body.waypoint_count:
        middle_m, opening = route_m[body.waypoint], openings[body.waypoint]
        before_m = _in_gate_frame(from_m, middle_m, opening)
        after_m = _in_gate_frame(to_m, middle_m, opening)
        passes, share = False, 1.0
        if before_m[0] < 0.0 <= after_m[0]:
            share = before_m[0] / (before_m[0] - after_m[0])
            on_m = add(before_m, scale(subtract(after_m, before_m), share))
            passes = abs(on_m[1]) <= opening.half_width_m and abs(on_m[2]) <= opening.half_height_m
            if passes:
                after_m = on_m
        body.progress_m += _away_m(body, before_m) - _away_m(body, after_m)
        if not passes:
            return
        from_m = add(from_m, scale(subtract(to_m, from_m), share))
        body.waypoint += 1
        if body.waypoint == body.waypoint_count and body.loops:
            body.waypoint = 0
            body.laps += 1
            return
