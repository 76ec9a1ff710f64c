"""The arrays that hold a simulation, as record types that both NumPy and kernels read."""

from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Record = Any  # one element of a record array; kernels read its fields as attributes

TICK_S = 0.01
TICKS_PER_S = 100
GRAVITY_MPS2 = 9.81
NEVER = -(2**40)  # a tick long before any episode


def record(floats: str = "", integers: str = "") -> np.dtype[np.void]:
    """A record of named 64-bit fields. It has no padding, so its bytes can be hashed and stored."""
    return np.dtype(
        [(name, "<f8") for name in floats.split()] + [(name, "<i8") for name in integers.split()]
    )


def indexes(numbers: Array) -> Array:
    """In the one form that kernels are compiled for."""
    return np.ascontiguousarray(numbers, np.int64)


# One vehicle, whatever its model. Position is the middle of its underside, in the world frame.
BODY = record(
    floats="""
        x_m y_m z_m yaw_rad pitch_rad roll_rad cos_yaw sin_yaw
        east_mps north_mps up_mps spin_x_radps spin_y_radps spin_z_radps
        move_x_m move_y_m move_z_m move_yaw_rad
        half_length_m half_width_m height_m radius_m clearance_m half_wheelbase_m
        camera_pan_rad camera_tilt_rad range_pan_rad
        distance_m progress_m reach_m
    """,
    integers="""
        flies collisions contact_tick latency_ticks lamps_low lamps_high noise_key arms
        waypoint waypoint_count laps loops
        cell_x cell_y bucket_first bucket_next
    """,
)

# The `arms` of a body. They are just closed for one tick, in which they grip what is above them.
ARMS_OPEN, ARMS_JUST_CLOSED, ARMS_CLOSED = range(3)

# A body with a clearance stands on four tyres of this size, flush with its sides.
TYRES, TYRE_HALF_LENGTH_M, TYRE_HALF_WIDTH_M = 4, 0.3, 0.12

# One world: a layout, and the vehicles `first_body` to `first_body + body_count` in it.
WORLD = record(
    floats="largest_radius_m",
    integers="tick layout first_body body_count peers_collide peers_visible bucket_stride",
)

# What a layout holds besides its rows of boxes, faces, grid cells, centre lines and models.
LAYOUT = record(
    floats="grid_x_m grid_y_m cell_m",
    integers="box_count face_count line_count model_count columns rows",
)

# An upright box as collisions and rays see it. `body` is the vehicle's index, or -1. `corner_m` is
# the radius of its corners, seen from above, once `round_corners` has set it.
_PRISM = "x_m y_m cos_yaw sin_yaw half_length_m half_width_m bottom_m top_m"
OBSTACLE = record(floats=_PRISM + " corner_m", integers="body")

# A solid part of a track. Its texture repeats every `tile_width_m` and `tile_height_m`.
BOX = record(
    floats=_PRISM + " red green blue tile_width_m tile_height_m",
    integers="texture label instance",
)

# A flat convex quadrilateral that is only seen, from the side where its corners run anticlockwise.
# A triangle repeats its last corner. `uv` is the texture position of corners 0, 1 and 3, in tiles.
# A face with `lamp` >= 0 shows while that bit of its vehicle's lamps is set. A face with
# `cycle_ticks` > 0 shows for `on_ticks` of each cycle, from `on_tick`.
FACE = np.dtype(
    [
        ("corners_m", "<f8", (4, 3)),
        ("uv", "<f4", (3, 2)),
        ("rgb", "<f4", (3,)),
        *((name, "<i4") for name in ("texture", "label", "glows", "lamp")),
        *((name, "<i4") for name in ("cycle_ticks", "on_tick", "on_ticks")),
        ("instance", "<i8"),
    ]
)

# The light and air of a layout, and the endless ground under it.
LOOK = record(
    floats="""
        sky_red sky_green sky_blue horizon_red horizon_green horizon_blue
        ground_red ground_green ground_blue ground_tile_m
        sun_x sun_y sun_z sunlight ambient visibility_m rain
    """,
    integers="ground_texture",
)

# Columns of a row of commands. NaN means "not given". A model's own channels follow these.
THROTTLE, STEER, BRAKE, FORWARD_MPS, LEFT_MPS, UP_MPS, YAW_RATE_RADPS, FIRST_CHANNEL = range(8)


def widened(rows: Array, width: int) -> Array:
    """A table with room for at least `width` entries a row. It doubles, so growth is rare."""
    if rows.shape[1] >= width:
        return rows
    wider = np.zeros((len(rows), max(width, 2 * rows.shape[1]), *rows.shape[2:]), rows.dtype)
    wider[:, : rows.shape[1]] = rows
    return wider
