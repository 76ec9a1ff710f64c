"""Progress round a circuit: the distance along its line to the point nearest the vehicle.

The route is closed, so its last waypoint is its first. Leg `n` ends at waypoint `n`, and a body's
`waypoint` is the leg that it is on. Progress depends on that leg and the position alone, so no
way of driving to and fro earns any.
"""

import math

from uavsim.geometry.pose import Vector
from uavsim.sim.kernels.jit import device
from uavsim.sim.records import Array, Record

LAP = 256  # a bit of a body's `loops`. A field of its own would change every stored state's hash


@device
def _project(route_m: Array, leg: int, at_m: Vector) -> tuple[float, float, float]:
    """How far along the leg its nearest point is, how far away that is, and the leg's length."""
    x_m, y_m = at_m[0] - route_m[leg - 1, 0], at_m[1] - route_m[leg - 1, 1]
    east_m, north_m = route_m[leg, 0] - route_m[leg - 1, 0], route_m[leg, 1] - route_m[leg - 1, 1]
    squared_m2 = east_m * east_m + north_m * north_m
    share = min(max((x_m * east_m + y_m * north_m) / max(squared_m2, 1e-18), 0.0), 1.0)
    x_m, y_m, length_m = x_m - share * east_m, y_m - share * north_m, math.sqrt(squared_m2)
    return share * length_m, math.sqrt(x_m * x_m + y_m * y_m), length_m


@device
def follow_lap(body: Record, route_m: Array, from_m: Vector, to_m: Vector) -> None:
    """Move to the nearest leg that the line leads to without leaving the body's reach.

    So the inside of a sharp corner counts, and a short cut to another part of the circuit does not.
    """
    legs = body.waypoint_count - 1
    if body.waypoint > legs:
        return
    if body.waypoint == 0:  # it was put at the start
        body.waypoint, body.laps = 1, max(body.laps, 0)
    reach_m = body.reach_m + abs(to_m[0] - from_m[0]) + abs(to_m[1] - from_m[1])
    along_m, nearest_m, own_length_m = _project(route_m, body.waypoint, to_m)
    moved = 0
    for way in (1, -1):
        start_m, last_length_m = 0.0, own_length_m  # from the start of the body's own leg
        for count in range(1, legs // 2 + 1):
            leg = (body.waypoint - 1 + way * count) % legs + 1
            on_leg_m, away_m, length_m = _project(route_m, leg, to_m)
            if away_m > reach_m:
                break
            start_m += last_length_m if way > 0 else -length_m
            last_length_m = length_m
            if away_m < nearest_m:
                along_m, nearest_m, moved = start_m + on_leg_m, away_m, way * count
    body.progress_m += along_m - _project(route_m, body.waypoint, from_m)[0]
    crossed, leg = divmod(body.waypoint - 1 + moved, legs)
    if crossed > 0 and body.laps >= 0 and body.loops == LAP:
        body.waypoint = body.waypoint_count
    else:  # backwards over the start, it owes a lap
        body.waypoint, body.laps = leg + 1, body.laps + crossed
