"""A level 2-D lidar. It draws each visible side of each box onto the beams that it spans."""

import math

import numpy as np

from uavsim.sim.kernels.jit import device, kernel
from uavsim.sim.kernels.noise import normal
from uavsim.sim.kernels.threads import claim
from uavsim.sim.physics.broad_phase import gather_boxes, gather_peers
from uavsim.sim.records import Array, Record, record
from uavsim.sim.sensor_params import LidarParams
from uavsim.sim.sensors.noise_streams import LIDAR

SCANS_A_JOB = 8
LIDAR_MOUNT = record("ahead_m left_m up_m cos_turn sin_turn")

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
    first_rad, step_rad = angles
    right_rad, left_rad = math.atan2(end[1], end[0]), math.atan2(start[1], start[0])
    behind = left_rad < right_rad
    for part in range(2 if behind else 1):
        low_rad = -math.pi if part else right_rad
        high_rad = math.pi if behind and not part else left_rad
        low = max(math.ceil((low_rad - first_rad) / step_rad), 0)
        high = min(math.floor((high_rad - first_rad) / step_rad) + 1, len(nearness))
        for beam in range(np.uint64(low), np.uint64(max(high, low))):
            own = per_cos * directions[0, beam] + per_sin * directions[1, beam]
            nearness[beam] = own if own > nearness[beam] else nearness[beam]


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
    lidar: _Place, box: Record, angles: tuple[float, float], directions: Array, nearness: Array
) -> None:
    x_m, y_m, cos_yaw, sin_yaw = lidar
    east_m, north_m = box.x_m - x_m, box.y_m - y_m
    x, y = cos_yaw * east_m + sin_yaw * north_m, cos_yaw * north_m - sin_yaw * east_m
    cos = cos_yaw * box.cos_yaw + sin_yaw * box.sin_yaw
    sin = cos_yaw * box.sin_yaw - sin_yaw * box.cos_yaw
    along_x, along_y = cos * box.half_length_m, sin * box.half_length_m
    across_x, across_y = -sin * box.half_width_m, cos * box.half_width_m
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
            for other in range(count):
                if near[other].bottom_m <= body.z_m + mounts[own].up_m <= near[other].top_m:
                    _draw_box(lidar, near[other], angles, directions, nearness)
            for beam in range(len(nearness)):
                range_m = 1.0 / nearness[beam]
                ranges_m[number, beam] = range_m if range_m < max_m else max_m
            for beam in range(len(nearness) if noise_m > 0.0 else 0):
                if nearness[beam] * max_m > 1.0:
                    error_m = noise_m * normal(body.noise_key, LIDAR, world.tick, beam)
                    ranges_m[number, beam] = min(max(ranges_m[number, beam] + error_m, 0.0), max_m)
