"""The ultrasonic ray and the row of line sensors."""

import math

from uavsim.sim.kernels.jit import device, kernel
from uavsim.sim.kernels.noise import normal
from uavsim.sim.kernels.vectors import add, clamp, scale, subtract
from uavsim.sim.physics.broad_phase import gather_boxes, gather_peers
from uavsim.sim.physics.model_contact import ray_share_in_models
from uavsim.sim.physics.prisms import point_at, ray_share
from uavsim.sim.physics.rounded import round_corners, sweep_any
from uavsim.sim.physics.triangle_tree import Models, models_of
from uavsim.sim.records import Array, record
from uavsim.sim.sensors.noise_streams import ULTRASONIC

RANGE_MOUNT = record("ahead_m up_m max_m")
LINE_MOUNT = record("ahead_m half_span_m fade_m")
LINE_SENSORS = 5
_STRETCHES = 4
LEAST_RANGE_M = 0.02  # clients take 0 to mean "unknown"


def range_offset_m(ahead_m: float, half_width_m: float, pan_rad: float) -> float:
    """Where distances count from: `ahead_m` straight ahead, and the body's side when turned 90°."""
    return half_width_m + (ahead_m - half_width_m) * math.cos(pan_rad) ** 2


_offset_m = device(range_offset_m)


@kernel
def read_ranges(
    readers: Array,
    mounts: Array,
    noise_m: float,
    world_of: Array,
    worlds: Array,
    bodies: Array,
    layouts: Array,
    boxes: Array,
    grids: Array,
    tables: Models | None,
    near: Array,
    ranges_m: Array,
) -> None:
    """Cast from the middle of the body: a sensor ahead of the nose must not see through a wall."""
    for number in range(len(readers)):
        own = readers[number]
        body, mount, world = bodies[own], mounts[own], worlds[world_of[own]]
        offset_m = _offset_m(mount.ahead_m, body.half_width_m, body.range_pan_rad)
        length_m, heading_rad = offset_m + mount.max_m, body.yaw_rad + body.range_pan_rad
        start_m = (body.x_m, body.y_m, body.z_m + mount.up_m)
        ray_m = (length_m * math.cos(heading_rad), length_m * math.sin(heading_rad), 0.0)
        # A stretch at a time, so that the search ends at the first echo however large the world.
        layout, share = world.layout, math.inf
        is_small = world.body_count == 1 and layouts[layout].columns * layouts[layout].rows == 1
        stretches = 1 if is_small and tables is None else _STRETCHES
        for stretch in range(stretches):
            from_m = add(start_m, scale(ray_m, stretch / stretches))
            to_m = add(start_m, scale(ray_m, (stretch + 1) / stretches))
            west_m, east_m = min(from_m[0], to_m[0]), max(from_m[0], to_m[0])
            area = (west_m, min(from_m[1], to_m[1]), east_m, max(from_m[1], to_m[1]))
            count = gather_boxes(layouts[layout], boxes[layout], grids[layout], area, near)
            if world.peers_visible:
                count = gather_peers(world, bodies, own, area, 0.0, near, count)
            if tables is None:
                for other in range(count):
                    share = min(share, ray_share(start_m, ray_m, near[other]))
            else:
                round_corners(bodies, near, count)
                for other in range(count):
                    share = min(share, sweep_any(point_at(start_m), 0.0, ray_m, near[other])[0])
                models = models_of(tables, layout, layouts[layout].model_count)
                part = ray_share_in_models(from_m, subtract(to_m, from_m), models)
                share = min(share, (stretch + part) / stretches)
            if share * stretches <= stretch + 1:
                break
        range_m = share * length_m - offset_m
        if noise_m > 0.0:
            range_m += noise_m * normal(body.noise_key, ULTRASONIC, world.tick, 0)
        ranges_m[number] = clamp(range_m, LEAST_RANGE_M, mount.max_m)


@device
def _squared_distance(x_m: float, y_m: float, line_m: Array) -> float:
    east_m, north_m = line_m[2] - line_m[0], line_m[3] - line_m[1]
    x_m, y_m = x_m - line_m[0], y_m - line_m[1]
    share = clamp((x_m * east_m + y_m * north_m) / max(east_m**2 + north_m**2, 1e-18), 0.0, 1.0)
    return float((x_m - share * east_m) ** 2 + (y_m - share * north_m) ** 2)


@kernel
def read_lines(
    readers: Array,
    mounts: Array,
    world_of: Array,
    worlds: Array,
    bodies: Array,
    layouts: Array,
    centre_lines_m: Array,
    readings: Array,
) -> None:
    """Five readings for each reader, from left to right."""
    for number in range(len(readers)):
        own = readers[number]
        body, mount, layout = bodies[own], mounts[own], worlds[world_of[own]].layout
        for sensor in range(LINE_SENSORS):
            left_m = mount.half_span_m * (1.0 - 2.0 * sensor / (LINE_SENSORS - 1))
            x_m = body.x_m + body.cos_yaw * mount.ahead_m - body.sin_yaw * left_m
            y_m = body.y_m + body.sin_yaw * mount.ahead_m + body.cos_yaw * left_m
            nearest = math.inf
            for line in range(layouts[layout].line_count):
                nearest = min(nearest, _squared_distance(x_m, y_m, centre_lines_m[layout, line]))
            readings[number, sensor] = max(0.0, 1.0 - math.sqrt(nearest) / mount.fade_m)
