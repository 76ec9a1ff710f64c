"""The kernel that draws models into frames which hold all the rest already."""

import math

import numpy as np

from uavsim.geometry.pose import Vector
from uavsim.sim.kernels.jit import device, kernel
from uavsim.sim.kernels.threads import claim
from uavsim.sim.kernels.vectors import add, clamp, cross, dot, scale, subtract, to_parent
from uavsim.sim.physics.triangle_tree import Corners, Models, corners_from, models_of
from uavsim.sim.records import Array, Record
from uavsim.sim.render.draw import add_rain
from uavsim.sim.render.model_raster import NO_OWNER, ROW_BITS, Strip, projected, resolve_models
from uavsim.sim.render.project import BLUR_LEVELS, Lens, aim, lit
from uavsim.sim.render.shade import CLEAR_AIR_M
from uavsim.sim.render.simd import float_bits
from uavsim.sim.world.layout import DECAL_LIFT_M
from uavsim.sim.world.models import STEP_M
from uavsim.sim.world.surfaces import Label

_BLUR = 4.0**BLUR_LEVELS
_MOST_TILES = 1e9  # keeps a texel's place a valid integer

_Frame = tuple[Array, Array, Array, Array, int]  # colours, depths, labels, instances; and which
_Paints = tuple[Array, Array, Array]  # as `model_paints.Paints`
# Planes a·x + b·y + c that give u and v over the depth, and a pixel's texels over the depth cubed.
_Mapping = tuple[Vector, Vector, float]


@device
def _start_from(lens: Lens, depths_m: Array, strip: Strip) -> None:
    """Take over the frame's depths. The endless ground sinks, so that a floor under it shows."""
    forward, left, up = lens.axes
    per_x, per_y = -left[2] / lens.focal_px, -up[2] / lens.focal_px
    centre = forward[2] - per_x * (lens.width - 1) / 2 - per_y * (lens.height - 1) / 2
    eye_m = max(lens.eye_m[2], 1e-4)
    per_drop = -1.0 / (eye_m + STEP_M + 1e-4)
    for y in range(np.uint64(strip.top), np.uint64(strip.bottom)):
        for x in range(np.uint64(lens.width)):
            near, climb = 1.0 / depths_m[y, x], per_x * x + per_y * y + centre
            is_ground = abs(eye_m * near + climb) < near * (DECAL_LIFT_M / 2)
            strip.nearness[y, x] = climb * per_drop if is_ground else near
            strip.owners[y, x] = NO_OWNER


@device
def _mapping(corners: Corners, uv: Array, side_bits: int) -> _Mapping:
    a, side, rise = corners[0], subtract(corners[1], corners[0]), subtract(corners[2], corners[0])
    planes = (cross(side, rise), cross(rise, a), cross(a, side))
    per_volume = 1.0 / dot(planes[0], a)
    u, v = uv[0, 0] + 0.0, uv[0, 1] + 0.0
    us, vs = (u, uv[1, 0] - u, uv[2, 0] - u), (v, uv[1, 1] - v, uv[2, 1] - v)
    texels = abs((us[1] * vs[2] - us[2] * vs[1]) * per_volume) * (_BLUR * (1 << 2 * side_bits))
    return (
        scale(to_parent(planes, us), per_volume),
        scale(to_parent(planes, vs), per_volume),
        texels,
    )


@device
def _texel(mapping: _Mapping, side_bits: int, pixel: Vector, depth_m: float) -> int:
    """Its place in its image, in the copy whose texels are about as large as a pixel."""
    covered = np.float32(mapping[2] * depth_m * depth_m * depth_m)
    bits = side_bits - min(max(((float_bits(covered) >> 23) - 127) >> 1, 0), side_bits)
    side = 1 << bits
    u = math.floor(clamp(dot(mapping[0], pixel) * depth_m, -_MOST_TILES, _MOST_TILES) * side)
    v = math.floor(clamp(dot(mapping[1], pixel) * depth_m, -_MOST_TILES, _MOST_TILES) * side)
    smaller_copies = side * side - 1 & 0x55555555  # 1 + 4 + 16 + …
    place: int = smaller_copies + ((v & side - 1) << bits) + (u & side - 1)
    return place


@device
def _tint(look: Record, use: Record, paint: Record, corners_m: Corners, is_floor: bool) -> Vector:
    """Of the side that faces the eye, from which `corners_m` are measured."""
    a, b, c = corners_m
    normal = cross(subtract(b, a), subtract(c, a))
    gain = (use.solid_red, use.solid_green, use.solid_blue)
    if is_floor:
        gain = (use.floor_red, use.floor_green, use.floor_blue)
    rgb = (paint.red * gain[0], paint.green * gain[1], paint.blue * gain[2])
    return lit(look, rgb, scale(normal, -math.copysign(1.0, dot(normal, a))))


@device
def _level(value: float) -> int:
    return int(clamp(value + 0.5, 0.0, 255.0))


@device
def _hand_back_depths(lens: Lens, strip: Strip, depths_m: Array) -> None:
    for y in range(np.uint64(strip.top), np.uint64(strip.bottom)):
        for x in range(np.uint64(lens.width)):
            own_m = np.float32(1.0 / strip.nearness[y, x])
            depths_m[y, x] = depths_m[y, x] if strip.owners[y, x] == NO_OWNER else own_m


@device
def _paint_run(
    lens: Lens,
    look: Record,
    strip: Strip,
    run: tuple[int, int, int],
    models: Models,
    paints: _Paints,
    frame: _Frame,
) -> None:
    """Write the pixels of a row, from a first to an end column, that see one triangle.

    Their owners are overwritten.
    """
    (uses, _, triangles), (placements, uvs, texels) = models, paints
    rgb, depths_m, labels, instances, frame_number = frame
    # Unsigned indices need no test for counting from the end.
    number, y = np.uint64(frame_number), np.uint64(run[0])
    first, end = np.uint64(run[1]), np.uint64(run[2])
    owner = strip.owners[y, first]
    use, row = uses[owner >> ROW_BITS], owner & (1 << ROW_BITS) - 1
    triangle = triangles[row]
    paint, at_m = placements[use.first_placement + triangle.placement], triangle.corners_m
    is_floor = max(at_m[0, 2], at_m[1, 2], at_m[2, 2]) <= STEP_M
    for x in range(first, end if len(labels) else first):
        labels[number, y, x] = Label.GROUND.value if is_floor else Label.OBSTACLE.value
    for x in range(first, end if len(instances) else first):
        instances[number, y, x] = use.first_instance + paint.thing
    if not len(rgb):
        return
    corners_m = corners_from(use, triangle, lens.eye_m)
    tint = _tint(look, use, paint, corners_m, is_floor)
    # Read here, since a write of a byte might change any record, for all the compiler knows.
    side_bits, first_texel, visibility_m = paint.side_bits, paint.first_texel, look.visibility_m
    if side_bits >= 0:  # in a loop of its own, so that many texels are then fetched at once
        mapping = _mapping(projected(lens, corners_m), uvs[row], side_bits)
        for x in range(first, end):
            pixel, depth_m = (float(x), float(y), 1.0), depths_m[number, y, x] + 0.0
            strip.owners[y, x] = first_texel + _texel(mapping, side_bits, pixel, depth_m)
    horizon = scale((look.horizon_red, look.horizon_green, look.horizon_blue), 255.0)
    for x in range(first, end):
        colour = scale(tint, 255.0)
        if side_bits >= 0:
            texel = texels[np.uint64(strip.owners[y, x])]
            colour = (tint[0] * texel[0], tint[1] * texel[1], tint[2] * texel[2])
        if visibility_m < CLEAR_AIR_M:
            haze = 1.0 / (1.0 + (strip.nearness[y, x] * visibility_m / 3) ** 2)
            colour = add(scale(colour, 1.0 - haze), scale(horizon, haze))
        rgb[number, y, x, 0] = _level(colour[0])
        rgb[number, y, x, 1] = _level(colour[1])
        rgb[number, y, x, 2] = _level(colour[2])


@kernel
def draw_models(
    viewers: Array,
    mounts: Array,
    world_of: Array,
    worlds: Array,
    bodies: Array,
    layouts: Array,
    looks: Array,
    tables: Models,
    placements: Array,
    uvs: Array,
    texels: Array,
    rgb: Array,
    depth_m: Array,
    labels: Array,
    instances: Array,
    strips: int,
    nearness: Array,
    owners: Array,
    stack: Array,
    jobs: Array,
) -> None:
    """Go on from `draw_frames`, which must have drawn the depths. The rain is drawn here."""
    height, width = depth_m.shape[1], depth_m.shape[2]
    while True:
        number, part = divmod(claim(jobs), strips)
        if number >= len(viewers):
            return
        body, world = bodies[viewers[number]], worlds[world_of[viewers[number]]]
        models = models_of(tables, world.layout, layouts[world.layout].model_count)
        if not len(models[0]):
            continue
        lens, look = aim(body, mounts[viewers[number]], width, height), looks[world.layout]
        strip = Strip(part * height // strips, (part + 1) * height // strips, nearness, owners)
        _start_from(lens, depth_m[number], strip)
        resolve_models(lens, strip, models, stack)
        _hand_back_depths(lens, strip, depth_m[number])
        paints, frame = (placements, uvs, texels), (rgb, depth_m, labels, instances, number)
        for y in range(strip.top, strip.bottom):
            first, in_row = 0, owners[y]
            while first < width:
                end, owner = first + 1, in_row[np.uint64(first)]
                while end < width and in_row[np.uint64(end)] == owner:
                    end += 1
                if owner != NO_OWNER:
                    _paint_run(lens, look, strip, (y, first, end), models, paints, frame)
                first = end
        if look.rain > 0.0 and len(rgb):
            add_rain(body.noise_key, world.tick, look.rain, rgb[number], strip.top, strip.bottom)
