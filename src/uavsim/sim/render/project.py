"""From a world to the facets that one camera sees.

A point becomes (x·depth, y·depth, depth), where x and y are its pixel. In those coordinates a flat
face's edges, inverse depth and texture position are all linear in the pixel, even where the face
passes behind the camera, so nothing has to be clipped.
"""

import math
from typing import NamedTuple

import numpy as np

from uavsim.geometry.pose import Vector
from uavsim.sim.kernels.jit import device
from uavsim.sim.kernels.vectors import (
    Axes,
    add,
    axes_of,
    clamp,
    cross,
    dot,
    scale,
    subtract,
    to_local,
    to_parent,
)
from uavsim.sim.records import Array, Record, record
from uavsim.sim.world.instances import NO_INSTANCE
from uavsim.sim.world.surfaces import Label
from uavsim.sim.world.textures import SIZE

# How a camera is fixed to its vehicle. An `onboard` one tilts with the body, follows the pan and
# tilt servos and does not see its own vehicle; any other only turns with the heading.
MOUNT = record(
    floats="ahead_m left_m up_m yaw_rad pitch_rad roll_rad vertical_fov_rad", integers="onboard"
)

# The faces of a vehicle's shape are `first` to `first + count`. The first five are a plain box,
# which stands in for it in the distance. One that `has_cockpit` is seen by its onboard camera too.
# One with a size is stretched from that to its body's.
MESH = record(
    floats="radius_m length_m width_m height_m", integers="first count has_cockpit instance"
)
STAND_IN_FACES = 5

# A face on the screen. Each triple (a, b, c) is the plane a·x + b·y + c. On a row, the face runs
# from the greatest of its `left` lines (slope, offset) to the least of its `right` lines.
FACET = np.dtype(
    [
        *((name, "<f4", (3,)) for name in ("nearness", "u", "v")),
        ("tint", "u1", (4,)),
        *((name, "<f4", (4, 2)) for name in ("left", "right")),
        *((name, "<i4") for name in ("top", "bottom", "texture", "detail", "instance")),
        *((name, "<i2") for name in ("label", "glows")),  # short, to keep a facet at 128 bytes
    ]
)
SKY, GROUND, FIRST_FACE = 0, 1, 2  # places in the list of facets

_FAR = 1e9
_STAND_IN_PIXELS = 3.0  # a vehicle with a smaller radius on the screen is drawn as its box
_UNSEEN_PIXELS = 0.25
BLUR_LEVELS = 0.45  # trades shimmer on slanted surfaces against sharpness

Quad = tuple[Vector, Vector, Vector, Vector]
Tiles = tuple[float, float, float, float, float, float]  # u, v at corner 0; along 0→1; along 0→3


class Lens(NamedTuple):
    eye_m: Vector
    rows: Axes  # multiply an offset from the eye by these to get (x·depth, y·depth, depth)
    axes: Axes
    focal_px: float
    width: int
    height: int


class Paint(NamedTuple):
    rgb: Vector
    texture: int
    label: int
    glows: int
    instance: int


@device
def aim(body: Record, mount: Record, width: int, height: int) -> Lens:
    """The camera of `body`. Pixel centres are whole numbers, as in OpenCV and ROS."""
    tilts = 1.0 if mount.onboard else 0.0
    frame = axes_of(body.yaw_rad, body.pitch_rad * tilts, body.roll_rad * tilts)
    own = axes_of(
        mount.yaw_rad + body.camera_pan_rad * tilts,
        mount.pitch_rad + body.camera_tilt_rad * tilts,
        mount.roll_rad,
    )
    forward, left, up = to_parent(frame, own[0]), to_parent(frame, own[1]), to_parent(frame, own[2])
    offset_m = to_parent(frame, (mount.ahead_m, mount.left_m, mount.up_m))
    focal_px = height / 2 / math.tan(mount.vertical_fov_rad / 2)
    rows = (
        subtract(scale(forward, (width - 1) / 2), scale(left, focal_px)),
        subtract(scale(forward, (height - 1) / 2), scale(up, focal_px)),
        forward,
    )
    eye_m = add((body.x_m, body.y_m, body.z_m), offset_m)
    return Lens(eye_m, rows, (forward, left, up), focal_px, width, height)


@device
def _in_view(lens: Lens, centre_m: Vector, radius_m: float) -> bool:
    ahead_m, left_m, up_m = to_local(lens.axes, subtract(centre_m, lens.eye_m))
    wide, tall = lens.width / 2 / lens.focal_px, lens.height / 2 / lens.focal_px
    return (
        ahead_m > -radius_m
        and abs(left_m) - wide * ahead_m < radius_m * (1.0 + wide)
        and abs(up_m) - tall * ahead_m < radius_m * (1.0 + tall)
    )


@device
def _put(triple: Array, values: Vector) -> None:
    triple[0], triple[1], triple[2] = values


@device
def byte_of(share: float) -> int:
    return int(clamp(share, 0.0, 1.0) * 255.0 + 0.5)


@device
def _set_tint(facet: Record, rgb: Vector) -> None:
    for channel in range(3):
        facet.tint[channel] = byte_of(rgb[channel])


@device
def _set_surface(
    facet: Record, origin: Vector, side: Vector, rise: Vector, tiles: Tiles, paint: Paint
) -> None:
    """Fill in the planes of the surface through `origin` that `side` and `rise` span."""
    normal = cross(side, rise)
    per_volume = 1.0 / dot(normal, origin)
    nearness = scale(normal, per_volume)
    _put(facet.nearness, nearness)
    _set_tint(facet, paint.rgb)
    facet.texture, facet.label, facet.glows = paint.texture, paint.label, paint.glows
    facet.instance = paint.instance
    if paint.texture:
        planes = (
            nearness,
            scale(cross(rise, origin), per_volume),
            scale(cross(origin, side), per_volume),
        )
        _put(facet.u, scale(to_parent(planes, (tiles[0], tiles[2], tiles[4])), SIZE))
        _put(facet.v, scale(to_parent(planes, (tiles[1], tiles[3], tiles[5])), SIZE))
        # A pixel covers this many texels, times depth cubed.
        texels = abs((tiles[2] * tiles[5] - tiles[3] * tiles[4]) * per_volume) * SIZE * SIZE
        level = clamp(0.5 * math.log2(texels + 1e-30) + BLUR_LEVELS, -60.0, 60.0)
        facet.detail = int((level + 1.5 * 127) * 2**22)


@device
def lit(look: Record, rgb: Vector, normal: Vector) -> Vector:
    facing = dot(normal, (look.sun_x, look.sun_y, look.sun_z)) / math.sqrt(dot(normal, normal))
    # Light wraps round a little, so that two faces in the shade still differ.
    return scale(rgb, look.ambient + look.sunlight * (max(facing, 0.0) + 0.25 * min(facing, 0.0)))


@device
def _set_edge(facet: Record, number: int, start: Vector, end: Vector) -> None:
    a, b, c = cross(start, end)
    facet.left[number, 0], facet.left[number, 1] = 0.0, -_FAR
    facet.right[number, 0], facet.right[number, 1] = 0.0, _FAR
    if abs(a) < 1e-9 * abs(b):
        a = 1e-9 * b  # a level edge, tilted a hair the same way for both faces that share it
    if a > 0.0:
        facet.right[number, 0], facet.right[number, 1] = -b / a, -c / a
    elif a < 0.0:
        facet.left[number, 0], facet.left[number, 1] = -b / a, -c / a


@device
def _outside(lens: Lens, point: Vector) -> int:
    """One bit for each side of the view that a projected point lies beyond."""
    x, y, depth = point
    return (
        (x < -depth)
        | (x > lens.width * depth) << 1
        | (y < -depth) << 2
        | (y > lens.height * depth) << 3
        | (depth <= 0.0) << 4
    )


@device
def _add_face(
    lens: Lens, look: Record, quad_m: Quad, tiles: Tiles, paint: Paint, facet: Record
) -> int:
    """Project a face into `facet`. Returns 1, or 0 if it cannot be seen."""
    normal = cross(subtract(quad_m[1], quad_m[0]), subtract(quad_m[3], quad_m[0]))
    if not dot(normal, subtract(quad_m[0], lens.eye_m)) < -1e-14:
        return 0
    corners = (
        to_local(lens.rows, subtract(quad_m[0], lens.eye_m)),
        to_local(lens.rows, subtract(quad_m[1], lens.eye_m)),
        to_local(lens.rows, subtract(quad_m[2], lens.eye_m)),
        to_local(lens.rows, subtract(quad_m[3], lens.eye_m)),
    )
    beyond, top, bottom = 31, _FAR, -_FAR
    for corner in corners:
        beyond &= _outside(lens, corner)
        if corner[2] > 1e-9:
            top, bottom = min(top, corner[1] / corner[2]), max(bottom, corner[1] / corner[2])
        else:
            top, bottom = -_FAR, _FAR
    facet.top = math.ceil(clamp(top, 0.0, lens.height))
    facet.bottom = math.floor(clamp(bottom + 1.0, 0.0, lens.height))
    if beyond or facet.top >= facet.bottom:
        return 0
    for number in range(4):
        _set_edge(facet, number, corners[number], corners[(number + 1) & 3])
    if not paint.glows:
        paint = Paint(lit(look, paint.rgb, normal), paint.texture, paint.label, 0, paint.instance)
    side, rise = subtract(corners[1], corners[0]), subtract(corners[3], corners[0])
    _set_surface(facet, corners[0], side, rise, tiles, paint)
    return 1


@device
def add_backdrop(lens: Lens, look: Record, facets: Array) -> None:
    """The sky, whose `nearness` is how steeply a pixel looks up, and the endless ground."""
    forward, left, up = lens.axes
    per_x, per_y = -left[2] / lens.focal_px, -up[2] / lens.focal_px
    centre = forward[2] - per_x * (lens.width - 1) / 2 - per_y * (lens.height - 1) / 2
    _put(facets[SKY].nearness, (per_x, per_y, centre))
    _set_tint(facets[SKY], (look.sky_red, look.sky_green, look.sky_blue))
    facets[SKY].label, facets[SKY].instance = Label.SKY.value, NO_INSTANCE
    per_m = 1.0 / look.ground_tile_m
    tiles = (
        lens.eye_m[0] * per_m % 1.0 + 64,
        lens.eye_m[1] * per_m % 1.0 + 64,
        per_m,
        0.0,
        0.0,
        per_m,
    )
    rgb = lit(look, (look.ground_red, look.ground_green, look.ground_blue), (0.0, 0.0, 1.0))
    _set_surface(
        facets[GROUND],
        to_local(lens.rows, (0.0, 0.0, -max(lens.eye_m[2], 1e-4))),
        to_local(lens.rows, (1.0, 0.0, 0.0)),
        to_local(lens.rows, (0.0, 1.0, 0.0)),
        tiles,
        Paint(rgb, look.ground_texture, Label.GROUND.value, 0, NO_INSTANCE),
    )


@device
def add_box(lens: Lens, look: Record, box: Record, facets: Array, count: int) -> int:
    """Add the sides of a box that face the camera: at most three."""
    height_m = box.top_m - box.bottom_m
    centre_m = (box.x_m, box.y_m, box.bottom_m + height_m / 2)
    if not _in_view(lens, centre_m, box.half_length_m + box.half_width_m + height_m / 2):
        return count
    along = scale((box.cos_yaw, box.sin_yaw, 0.0), box.half_length_m)
    across = scale((-box.sin_yaw, box.cos_yaw, 0.0), box.half_width_m)
    foot_m, up = (box.x_m, box.y_m, box.bottom_m), (0.0, 0.0, height_m)
    back_m, front_m = subtract(foot_m, along), add(foot_m, along)
    low = (
        subtract(back_m, across),
        subtract(front_m, across),
        add(front_m, across),
        add(back_m, across),
    )
    high = (add(low[0], up), add(low[1], up), add(low[2], up), add(low[3], up))
    length, width = (
        2 * box.half_length_m / box.tile_width_m,
        2 * box.half_width_m / box.tile_width_m,
    )
    for side in range(6):
        texture, tiles = box.texture, (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
        if side < 4:
            after = (side + 1) & 3
            quad_m = (low[side], low[after], high[after], high[side])
            tiles = (
                0.0,
                0.0,
                width if side & 1 else length,
                0.0,
                0.0,
                height_m / box.tile_height_m,
            )
        else:
            texture = 0  # a wall's texture is drawn for its sides
            quad_m = high if side == 4 else (low[3], low[2], low[1], low[0])
        paint = Paint((box.red, box.green, box.blue), texture, box.label, 0, box.instance)
        count += _add_face(lens, look, quad_m, tiles, paint, facets[count])
    return count


@device
def _placed(face: Record, number: int, origin_m: Vector, axes: Axes) -> Vector:
    corner = face.corners_m[number]
    return add(origin_m, to_parent(axes, (corner[0], corner[1], corner[2])))


@device
def add_mesh_face(
    lens: Lens,
    look: Record,
    face: Record,
    instance: int,
    origin_m: Vector,
    axes: Axes,
    facet: Record,
) -> int:
    """Project a face given in the frame at `origin_m`. Returns 1, or 0 if it cannot be seen."""
    quad_m = (
        _placed(face, 0, origin_m, axes),
        _placed(face, 1, origin_m, axes),
        _placed(face, 2, origin_m, axes),
        _placed(face, 3, origin_m, axes),
    )
    uv = face.uv
    u, v = uv[0, 0] + 0.0, uv[0, 1] + 0.0  # adding widens to the types that boxes use
    tiles = (u, v, uv[1, 0] - u, uv[1, 1] - v, uv[2, 0] - u, uv[2, 1] - v)
    rgb = (face.rgb[0] + 0.0, face.rgb[1] + 0.0, face.rgb[2] + 0.0)
    paint = Paint(rgb, face.texture + 0, face.label + 0, face.glows + 0, instance)
    return _add_face(lens, look, quad_m, tiles, paint, facet)


@device
def add_vehicle(
    lens: Lens, look: Record, body: Record, mesh: Record, faces: Array, facets: Array, count: int
) -> int:
    origin_m = (body.x_m, body.y_m, body.z_m)
    stretch = (1.0, 1.0, 1.0)
    if mesh.length_m > 0.0:
        long, wide = 2 * body.half_length_m / mesh.length_m, 2 * body.half_width_m / mesh.width_m
        stretch = (long, wide, body.height_m / mesh.height_m)
    radius_m = mesh.radius_m * max(stretch[0], stretch[1], stretch[2])
    if not _in_view(lens, origin_m, radius_m):
        return count
    depth_m = max(dot(lens.axes[0], subtract(origin_m, lens.eye_m)), 1e-6)
    radius_px = radius_m * lens.focal_px / depth_m
    if radius_px < _UNSEEN_PIXELS:
        return count
    first, last = mesh.first + STAND_IN_FACES, mesh.first + mesh.count
    if radius_px < _STAND_IN_PIXELS or first == last:
        first, last = mesh.first, mesh.first + STAND_IN_FACES
    ahead, left, up = axes_of(body.yaw_rad, body.pitch_rad, body.roll_rad)
    axes = (scale(ahead, stretch[0]), scale(left, stretch[1]), scale(up, stretch[2]))
    for number in range(first, last):
        face = faces[number]
        lamps = body.lamps_low if face.lamp < 64 else body.lamps_high
        if face.lamp < 0 or (lamps >> (face.lamp & 63)) & 1:
            count += add_mesh_face(lens, look, face, mesh.instance, origin_m, axes, facets[count])
    return count
