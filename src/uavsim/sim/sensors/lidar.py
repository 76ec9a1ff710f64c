"""A level 2-D lidar. It draws the sides of boxes and the slices of triangles onto its beams."""

import math

import numpy as np

from uavsim.geometry.pose import Vector
from uavsim.sim.kernels.jit import device, kernel, routine
from uavsim.sim.kernels.noise import normal
from uavsim.sim.kernels.threads import claim
from uavsim.sim.physics.broad_phase import Area, gather_boxes, gather_peers
from uavsim.sim.physics.rounded import Point, round_corners
from uavsim.sim.physics.triangle_tree import Models, corners_from, models_of, next_leaf
from uavsim.sim.records import Array, Record, record
from uavsim.sim.sensor_params import LidarParams
from uavsim.sim.sensors.noise_streams import LIDAR

SCANS_A_JOB = 8
LIDAR_MOUNT = record("ahead_m left_m up_m cos_turn sin_turn")
_EDGE_ON_M2 = 1e-10  # a slice that spans less with the lidar has no range that can be trusted

_Place = tuple[float, float, float, float]  # east, north, and the cosine and sine of the yaw


def beam_angles(params: LidarParams) -> tuple[float, float]:
    """The first beam's angle to the left of ahead, and the step. A full circle repeats no beam."""
    fov_rad = math.radians(params.fov_deg)
    return -fov_rad / 2, fov_rad / (params.beams - (params.fov_deg < 360))


def beam_directions(params: LidarParams) -> Array:
    """Two rows: the cosines and the sines."""
    first_rad, step_rad = beam_angles(params)
    angles_rad = [first_rad + step_rad * beam for beam in range(params.beams)]
    return np.array([[turn(angle) for angle in angles_rad] for turn in (math.cos, math.sin)])


@device
def _beams(
    sides_rad: tuple[float, float], part: int, angles: tuple[float, float], count: int
) -> tuple[np.uint64, np.uint64]:
    """The beams between a right and a left angle. They are in two parts if they pass behind."""
    (right_rad, left_rad), (first_rad, step_rad) = sides_rad, angles
    low_rad = -math.pi if part else right_rad
    high_rad = math.pi if left_rad < right_rad and not part else left_rad
    low = max(math.ceil((low_rad - first_rad) / step_rad), 0)
    high = min(math.floor((high_rad - first_rad) / step_rad) + 1, count)
    return np.uint64(low), np.uint64(max(high, low))


@device
def _draw_side(
    start: tuple[float, float],
    end: tuple[float, float],
    angles: tuple[float, float],
    directions: Array,
    nearness: Array,
) -> None:
    """A side in the lidar's frame. It faces the lidar if it runs clockwise around it."""
    area = start[0] * end[1] - start[1] * end[0]
    if area >= 0.0:
        return
    # One over the range is linear in the beam's direction.
    per_cos, per_sin = (end[1] - start[1]) / area, (start[0] - end[0]) / area
    right_rad, left_rad = math.atan2(end[1], end[0]), math.atan2(start[1], start[0])
    for part in range(2 if left_rad < right_rad else 1):
        low, high = _beams((right_rad, left_rad), part, angles, len(nearness))
        for beam in range(low, high):
            own = per_cos * directions[0, beam] + per_sin * directions[1, beam]
            nearness[beam] = own if own > nearness[beam] else nearness[beam]


@routine
def _draw_circle(
    middle: Point, radius_m: float, angles: tuple[float, float], directions: Array, nearness: Array
) -> None:
    x, y = middle
    tangent_m2 = x * x + y * y - radius_m * radius_m
    if tangent_m2 <= 0.0:
        return
    tangent_m = math.sqrt(tangent_m2)
    right_rad = math.atan2(y * tangent_m - x * radius_m, x * tangent_m + y * radius_m)
    left_rad = math.atan2(y * tangent_m + x * radius_m, x * tangent_m - y * radius_m)
    for part in range(2 if left_rad < right_rad else 1):
        low, high = _beams((right_rad, left_rad), part, angles, len(nearness))
        for beam in range(low, high):
            along_m = x * directions[0, beam] + y * directions[1, beam]
            range_m = along_m - math.sqrt(max(along_m * along_m - tangent_m2, 0.0))
            nearness[beam] = max(1.0 / range_m, nearness[beam])


@device
def _crossing(lidar: _Place, one: Vector, other: Vector) -> Point:
    """Where an edge passes the beams' plane. It is the same for both triangles on that edge."""
    low, high = (one, other) if one[2] < other[2] else (other, one)
    share = low[2] / (low[2] - high[2])
    east_m, north_m = low[0] + share * (high[0] - low[0]), low[1] + share * (high[1] - low[1])
    return lidar[2] * east_m + lidar[3] * north_m, lidar[2] * north_m - lidar[3] * east_m


@routine
def _draw_models(
    lidar: _Place,
    z_m: float,
    area: Area,
    models: Models,
    angles: tuple[float, float],
    directions: Array,
    nearness: Array,
) -> None:
    uses, nodes, triangles = models
    bounds_m = ((area[0], area[1], z_m), (area[2], area[3], z_m))
    for model in range(len(uses)):
        after, first, count = next_leaf(uses[model], nodes, bounds_m, 0)
        while after:
            for row in range(first, first + count):
                a, b, c = corners_from(uses[model], triangles[row], (lidar[0], lidar[1], z_m))
                if (a[2] > 0.0) == (b[2] > 0.0):  # make `a` the one that is alone on its side
                    a, c = c, a
                elif (a[2] > 0.0) == (c[2] > 0.0):
                    a, b = b, a
                if (a[2] > 0.0) == (b[2] > 0.0):
                    continue
                start, end = _crossing(lidar, a, b), _crossing(lidar, a, c)
                turn_m2 = start[0] * end[1] - start[1] * end[0]
                if abs(turn_m2) > _EDGE_ON_M2:
                    start, end = (start, end) if turn_m2 < 0.0 else (end, start)
                    _draw_side(start, end, angles, directions, nearness)
            after, first, count = next_leaf(uses[model], nodes, bounds_m, after)


@device
def _place_of(body: Record, mount: Record) -> _Place:
    cos, sin = body.cos_yaw, body.sin_yaw
    return (
        body.x_m + cos * mount.ahead_m - sin * mount.left_m,
        body.y_m + sin * mount.ahead_m + cos * mount.left_m,
        cos * mount.cos_turn - sin * mount.sin_turn,
        sin * mount.cos_turn + cos * mount.sin_turn,
    )


@device
def _draw_box(
    lidar: _Place,
    box: Record,
    corner_m: float,
    angles: tuple[float, float],
    directions: Array,
    nearness: Array,
) -> None:
    x_m, y_m, cos_yaw, sin_yaw = lidar
    east_m, north_m = box.x_m - x_m, box.y_m - y_m
    x, y = cos_yaw * east_m + sin_yaw * north_m, cos_yaw * north_m - sin_yaw * east_m
    cos = cos_yaw * box.cos_yaw + sin_yaw * box.sin_yaw
    sin = cos_yaw * box.sin_yaw - sin_yaw * box.cos_yaw
    long_m, wide_m = box.half_length_m, box.half_width_m
    if corner_m > 0.0:  # a circle at each end, and a box between them
        ahead_m, left_m = long_m - corner_m, wide_m - corner_m
        end_x, end_y = cos * ahead_m - sin * left_m, sin * ahead_m + cos * left_m
        _draw_circle((x + end_x, y + end_y), corner_m, angles, directions, nearness)
        if long_m == wide_m:
            return
        _draw_circle((x - end_x, y - end_y), corner_m, angles, directions, nearness)
        long_m, wide_m = (ahead_m, wide_m) if long_m > wide_m else (long_m, left_m)
    along_x, along_y, across_x, across_y = cos * long_m, sin * long_m, -sin * wide_m, cos * wide_m
    corners = (
        (x - along_x - across_x, y - along_y - across_y),
        (x + along_x - across_x, y + along_y - across_y),
        (x + along_x + across_x, y + along_y + across_y),
        (x - along_x + across_x, y - along_y + across_y),
    )
    for side in range(4):
        _draw_side(corners[side], corners[(side + 1) & 3], angles, directions, nearness)


@kernel
def read_scans(
    readers: Array,
    mounts: Array,
    angles: tuple[float, float],
    directions: Array,
    max_m: float,
    noise_m: float,
    world_of: Array,
    worlds: Array,
    bodies: Array,
    layouts: Array,
    boxes: Array,
    grids: Array,
    tables: Models | None,
    near: Array,
    nearness: Array,
    ranges_m: Array,
    jobs: Array,
) -> None:
    while True:
        first = claim(jobs) * SCANS_A_JOB
        if first >= len(readers):
            return
        for number in range(first, min(first + SCANS_A_JOB, len(readers))):
            own = readers[number]
            body, world = bodies[own], worlds[world_of[own]]
            lidar = _place_of(body, mounts[own])
            area = (lidar[0] - max_m, lidar[1] - max_m, lidar[0] + max_m, lidar[1] + max_m)
            layout = world.layout
            count = gather_boxes(layouts[layout], boxes[layout], grids[layout], area, near)
            if world.peers_visible:
                count = gather_peers(world, bodies, own, area, 0.0, near, count)
            for beam in range(len(nearness)):
                nearness[beam] = 0.0
            z_m = body.z_m + mounts[own].up_m
            if tables is not None:
                round_corners(bodies, near, count)
                models = models_of(tables, layout, layouts[layout].model_count)
                _draw_models(lidar, z_m, area, models, angles, directions, nearness)
            for other in range(count):
                if near[other].bottom_m <= z_m <= near[other].top_m:
                    corner_m = 0.0 if tables is None else near[other].corner_m
                    _draw_box(lidar, near[other], corner_m, angles, directions, nearness)
            for beam in range(len(nearness)):
                range_m = 1.0 / nearness[beam]
                ranges_m[number, beam] = range_m if range_m < max_m else max_m
            for beam in range(len(nearness) if noise_m > 0.0 else 0):
                if nearness[beam] * max_m > 1.0:
                    error_m = noise_m * normal(body.noise_key, LIDAR, world.tick, beam)
                    ranges_m[number, beam] = min(max(ranges_m[number, beam] + error_m, 0.0), max_m)
