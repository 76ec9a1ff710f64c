"""Where upright bodies and level rays meet the triangles of models.

A body moves either level or straight up or down. So a triangle is cut to the heights that matter,
and what is left of it is an outline seen from above.
"""

import math

from uavsim.geometry.pose import Vector
from uavsim.sim.kernels.jit import device, routine
from uavsim.sim.kernels.vectors import clamp, cross, dot, subtract
from uavsim.sim.physics.prisms import Prism, point_at
from uavsim.sim.physics.rounded import Outline, Point, gap_to, sweep_outline
from uavsim.sim.physics.triangle_tree import Bounds, Corners, Models, corners_from, next_leaf
from uavsim.sim.world.models import STEP_M

# The triangles of a flat wall are not quite in one plane. A sharp corner would catch on their
# seams, and so would a body that slides over a table, or down a wall, without some play.
_LEAST_CORNER_M = 0.002
_PLAY_M = 0.0002
_HALVINGS = 18

# The share of a move, the surface's normal, and the numbers of the model and of its placement.
Hit = tuple[float, Vector, int, int]


@device
def _cut_edge(start: Vector, end: Vector, heights_m: Point) -> tuple[Point, Point]:
    east_m, north_m, rise_m = subtract(end, start)
    enter, leave = 0.0, 1.0
    if rise_m != 0.0:
        enter = (clamp(start[2], heights_m[0], heights_m[1]) - start[2]) / rise_m
        leave = (clamp(end[2], heights_m[0], heights_m[1]) - start[2]) / rise_m
    return (
        (start[0] + enter * east_m, start[1] + enter * north_m),
        (start[0] + leave * east_m, start[1] + leave * north_m),
    )


@device
def _misses(start: Vector, end: Vector, heights_m: Point) -> bool:
    return max(start[2], end[2]) < heights_m[0] or min(start[2], end[2]) > heights_m[1]


@routine
def _cut(corners: Corners, heights_m: Point) -> tuple[bool, Outline]:
    """Whether any of a triangle lies between two heights, and the outline of that part."""
    a, b, c = corners
    if _misses(a, b, heights_m):  # at most one edge misses, so make that the last
        a, b, c = b, c, a
    elif _misses(b, c, heights_m):
        a, b, c = c, a, b
    first, second = _cut_edge(a, b, heights_m), _cut_edge(b, c, heights_m)
    third = (second[1], second[1]) if _misses(c, a, heights_m) else _cut_edge(c, a, heights_m)
    is_there = heights_m[0] <= heights_m[1] and not _misses(a, b, heights_m)
    return is_there, (first[0], first[1], second[0], second[1], third[0], third[1])


@device
def _swept(mover: Prism, move_m: Vector, heights_m: Point) -> Bounds:
    cos, sin = abs(mover.cos_yaw), abs(mover.sin_yaw)
    east_m = cos * mover.half_length_m + sin * mover.half_width_m + _PLAY_M
    north_m = sin * mover.half_length_m + cos * mover.half_width_m + _PLAY_M
    x, y = mover.x_m, mover.y_m
    return (
        (x - east_m + min(move_m[0], 0.0), y - north_m + min(move_m[1], 0.0), heights_m[0]),
        (x + east_m + max(move_m[0], 0.0), y + north_m + max(move_m[1], 0.0), heights_m[1]),
    )


@device
def _solid_heights_m(mover: Prism) -> Point:
    return max(mover.bottom_m + _PLAY_M, STEP_M), mover.top_m - _PLAY_M


@device
def _blunted(mover: Prism, corner_m: float) -> float:
    return max(corner_m, min(_LEAST_CORNER_M, mover.half_length_m, mover.half_width_m))


@routine
def _sweep_level(
    mover: Prism, corner_m: float, heights_m: Point, move_m: Vector, models: Models
) -> Hit:
    uses, nodes, triangles = models
    bounds_m, hit = _swept(mover, move_m, heights_m), (math.inf, (0.0, 0.0, 0.0), -1, -1)
    for model in range(len(uses)):
        after, first, count = next_leaf(uses[model], nodes, bounds_m, 0)
        while after:
            for row in range(first, first + count):
                corners = corners_from(uses[model], triangles[row], (mover.x_m, mover.y_m, 0.0))
                is_there, outline = _cut(corners, heights_m)
                if is_there:
                    share, normal = sweep_outline(
                        mover, corner_m, move_m, outline, 0.0, (-math.inf, math.inf)
                    )
                    # Of several that it touches already, the one most in its way turns it.
                    if (share, dot(move_m, normal)) < (hit[0], dot(move_m, hit[1])):
                        hit = (share, normal, model, triangles[row].placement + 0)
            after, first, count = next_leaf(uses[model], nodes, bounds_m, after)
    return hit


@device
def _passed_heights_m(mover: Prism, rise_m: float, share: float) -> Point:
    """Those that the leading face of a vertical move has passed."""
    if rise_m < 0.0:
        return max(mover.bottom_m + share * rise_m, STEP_M), mover.bottom_m + 2 * _PLAY_M
    return max(mover.top_m - 2 * _PLAY_M, STEP_M), mover.top_m + share * rise_m


@device
def _stops(mover: Prism, corner_m: float, corners: Corners, heights_m: Point) -> bool:
    is_there, outline = _cut(corners, heights_m)
    return is_there and gap_to(mover, corner_m, outline, (0.0, 0.0))[0] < -_PLAY_M


@routine
def _sweep_vertically(mover: Prism, corner_m: float, rise_m: float, models: Models) -> Hit:
    uses, nodes, triangles = models
    bounds_m = _swept(mover, (0.0, 0.0, 0.0), _passed_heights_m(mover, rise_m, 1.0))
    normal = (0.0, 0.0, -math.copysign(1.0, rise_m))
    hit = (math.inf, normal, -1, -1)
    for model in range(len(uses)):
        after, first, count = next_leaf(uses[model], nodes, bounds_m, 0)
        while after:
            for row in range(first, first + count):
                corners = corners_from(uses[model], triangles[row], (mover.x_m, mover.y_m, 0.0))
                free, stopped = 0.0, min(hit[0], 1.0)
                if _stops(mover, corner_m, corners, _passed_heights_m(mover, rise_m, stopped)):
                    for _ in range(_HALVINGS):
                        half = (free + stopped) / 2
                        if _stops(mover, corner_m, corners, _passed_heights_m(mover, rise_m, half)):
                            stopped = half
                        else:
                            free = half
                    hit = (free, normal, model, triangles[row].placement + 0)
            after, first, count = next_leaf(uses[model], nodes, bounds_m, after)
    return hit


@device
def sweep_models(mover: Prism, corner_m: float, move_m: Vector, models: Models) -> Hit:
    """As `prisms.sweep`, for a move that is level or else vertical. Floors stop nothing."""
    if move_m[2] != 0.0:
        return _sweep_vertically(mover, _blunted(mover, corner_m), move_m[2], models)
    return _sweep_level(mover, _blunted(mover, corner_m), _solid_heights_m(mover), move_m, models)


@device
def ray_share_in_models(start_m: Vector, ray_m: Vector, models: Models) -> float:
    """The share of a level ray that lies before any triangle; infinite for a miss."""
    return _sweep_level(point_at(start_m), 0.0, (start_m[2], start_m[2]), ray_m, models)[0]


@routine
def overlap_models(mover: Prism, corner_m: float, models: Models) -> tuple[float, Vector]:
    """As `prisms.overlap`, with the triangle that `mover` is deepest in."""
    uses, nodes, triangles = models
    corner_m, heights_m = _blunted(mover, corner_m), _solid_heights_m(mover)
    bounds_m, deepest_m, way_out = _swept(mover, (0.0, 0.0, 0.0), heights_m), 0.0, (0.0, 0.0, 0.0)
    for model in range(len(uses)):
        after, first, count = next_leaf(uses[model], nodes, bounds_m, 0)
        while after:
            for row in range(first, first + count):
                corners = corners_from(uses[model], triangles[row], (mover.x_m, mover.y_m, 0.0))
                is_there, outline = _cut(corners, heights_m)
                if is_there:
                    gap_m, away = gap_to(mover, corner_m, outline, (0.0, 0.0))
                    if -gap_m > deepest_m:
                        deepest_m, way_out = -gap_m, away
            after, first, count = next_leaf(uses[model], nodes, bounds_m, after)
    return deepest_m, way_out


@routine
def may_touch(bounds_m: Bounds, models: Models) -> bool:
    """False if nothing solid lies within the bounds."""
    uses, nodes, _ = models
    (west_m, south_m, low_m), most_m = bounds_m
    for model in range(len(uses)):
        if next_leaf(uses[model], nodes, ((west_m, south_m, max(low_m, STEP_M)), most_m), 0)[0]:
            return True
    return False


@device
def _pierced_at_m(corners: Corners, way: Vector) -> tuple[float, bool]:
    """How far along a ray from the origin a triangle is, and whether the ray meets its back."""
    a, b, c = corners
    sides = (dot(way, cross(a, b)), dot(way, cross(b, c)), dot(way, cross(c, a)))
    facing = sides[0] + sides[1] + sides[2]
    if facing == 0.0 or min(sides) < 0.0 < max(sides):
        return math.inf, False
    distance_m = dot(a, cross(b, c)) / facing
    return (distance_m if distance_m >= 0.0 else math.inf), facing > 0.0


@device
def is_enclosed(point_m: Vector, models: Models) -> bool:
    """Whether a point sees the backs of triangles above it and on four sides, as inside a solid."""
    uses, nodes, triangles = models
    x, y, z = point_m
    for way in (
        (0.0, 0.0, 1.0),
        (1.0, 0.0, 0.0),
        (-1.0, 0.0, 0.0),
        (0.0, 1.0, 0.0),
        (0.0, -1.0, 0.0),
    ):
        end_m = (x + 1e9 * way[0], y + 1e9 * way[1], z + 1e9 * way[2])
        bounds_m = (
            (min(x, end_m[0]), min(y, end_m[1]), z),
            (max(x, end_m[0]), max(y, end_m[1]), end_m[2]),
        )
        back_m, front_m = math.inf, math.inf
        for model in range(len(uses)):
            after, first, count = next_leaf(uses[model], nodes, bounds_m, 0)
            while after:
                for row in range(first, first + count):
                    corners = corners_from(uses[model], triangles[row], point_m)
                    distance_m, is_back = _pierced_at_m(corners, way)
                    if is_back:
                        back_m = min(back_m, distance_m)
                    else:
                        front_m = min(front_m, distance_m)
                after, first, count = next_leaf(uses[model], nodes, bounds_m, after)
        if not back_m + _PLAY_M < front_m:  # some files hold each sheet twice, back to back
            return False
    return True
