"""Colouring a band whose pixels know their facets.

It takes three short passes, which a processor overlaps far better than one long one: plan each
pixel's tint and texel, fetch the texels, and multiply.
"""

from typing import Any, NamedTuple

import numpy as np

from uavsim.sim.kernels.jit import device
from uavsim.sim.records import Array, Record
from uavsim.sim.render.project import SKY, byte_of
from uavsim.sim.render.raster import on_row
from uavsim.sim.render.simd import (
    LANES,
    counting,
    first_true,
    float_bits,
    load,
    spread,
    store,
    store_rgb,
    to_bytes,
    truncate,
    widen,
)
from uavsim.sim.world.textures import NEUTRAL, SIZE_BITS, SLOT_BYTES

CLEAR_AIR_M = 1e5  # a visibility from here on has no haze
_SKY_STEEPNESS = 2.5  # the horizon's colour is gone where the ray climbs 1 in 2.5
_NEUTRAL_BITS = NEUTRAL.bit_length() - 1

Lanes = Any


class ShadingPlan(NamedTuple):
    """One entry for each pixel of a band, row after row, and room to overshoot."""

    red: Array
    green: Array
    blue: Array
    haze: Array  # the horizon colour's share, out of 256
    place: Array  # of the texel in the atlas
    texel: Array
    tail: Array


def make_plan(pixels: int) -> ShadingPlan:
    kinds = (np.uint8, np.uint8, np.uint8, np.uint8, np.uint32, np.uint8, np.uint8)
    return ShadingPlan._make(np.zeros(pixels + 3 * LANES, kind) for kind in kinds)


@device
def _is_hazy(look: Record) -> bool:
    return bool(look.visibility_m < CLEAR_AIR_M)


@device
def _run_length(owners: Array, place: int, owner: int) -> int:
    """How many pixels from `place` on have its owner: 1 to 8, or 9 for more."""
    same: int = first_true(load(owners, place + 1) != owner)
    return same + 1


@device
def _put_tints(plan: ShadingPlan, pixel: int, red: Lanes, green: Lanes, blue: Lanes) -> None:
    store(plan.red, pixel, red)
    store(plan.green, pixel, green)
    store(plan.blue, pixel, blue)


@device
def _level(detail: int, near: Any) -> int:
    """Which copy of a texture has texels about as large as a pixel. 0 is the full size."""
    level: int = (detail - (float_bits(near) >> 2) * 3) >> 22
    return min(max(level, 0), SIZE_BITS)


@device
def _plan_surface(
    facet: Record, y: int, x: int, owners: Array, row: int, plan: ShadingPlan, first: int
) -> int:
    """Plan from `x` for as long as the facet and the copy of its texture stay, and say to where."""
    owner, detail, stride = owners[np.uint64(row + x)], facet.detail, np.float32(LANES)
    red, green, blue = spread(facet.tint[0]), spread(facet.tint[1]), spread(facet.tint[2])
    if facet.texture == 0:
        while True:
            store(plan.place, first + x, spread(np.int32(0)))
            _put_tints(plan, first + x, red, green, blue)
            length = _run_length(owners, row + x, owner)
            if length <= LANES:
                return x + length
            x += LANES
    slope, start = on_row(facet.nearness, y)
    u_slope, u_start = on_row(facet.u, y)
    v_slope, v_start = on_row(facet.v, y)
    xs, middle_near = counting() + x, slope * np.float32(x + 2) + start
    level = _level(detail, middle_near)
    # Scaling the divisor scales both texture coordinates to this copy.
    growth, side_bits = np.float32(1 << level), SIZE_BITS - level
    near, near_step = (xs * slope + start) * growth, slope * stride * growth
    u, v = xs * u_slope + u_start, xs * v_slope + v_start
    last, copy = (1 << side_bits) - 1, facet.texture * SLOT_BYTES + (1 << 2 * side_bits)
    while True:
        depth = 1.0 / near
        within = ((truncate(v * depth) & last) << side_bits) | (truncate(u * depth) & last)
        store(plan.place, first + x, within + copy)
        _put_tints(plan, first + x, red, green, blue)
        length = _run_length(owners, row + x, owner)
        if length <= LANES:
            return x + length
        x += LANES
        middle_near += slope * stride
        if _level(detail, middle_near) != level:
            return x
        near, u, v = near + near_step, u + u_slope * stride, v + v_slope * stride


@device
def _plan_haze(
    facet: Record, look: Record, y: int, x: int, end: int, is_sky: bool, haze: Array, first: int
) -> None:
    slope, start = on_row(facet.nearness, y)
    # Haze hides half of a surface at a third of the visibility. Lamps carry much further.
    half_haze_m = look.visibility_m * (3.0 if facet.glows else 1 / 3)
    for place in range(x, end, LANES):
        near = (counting() + place) * slope + start
        if is_sky:
            share = min(max(1.0 - near * _SKY_STEEPNESS, 0.0), 1.0) * 255.9
        else:
            share = 255.9 / (1.0 + near * near * (half_haze_m * half_haze_m))
        store(haze, first + place, to_bytes(truncate(share)))


@device
def is_blended(look: Record) -> bool:
    """Whether anything fades into the horizon's colour: the sky itself, or surfaces in haze."""
    sky = (look.sky_red, look.sky_green, look.sky_blue)
    return _is_hazy(look) or sky != (look.horizon_red, look.horizon_green, look.horizon_blue)


@device
def plan_row(
    facets: Array,
    look: Record,
    blended: bool,
    y: int,
    width: int,
    owners: Array,
    row: int,
    plan: ShadingPlan,
    first: int,
) -> None:
    """A run of one facet at a time. Each run writes over the last one's excess."""
    x = 0
    while x < width:
        owner = owners[np.uint64(row + x)]
        end = _plan_surface(facets[np.uint64(owner)], y, x, owners, row, plan, first)
        if blended and (owner == SKY or _is_hazy(look)):
            _plan_haze(facets[owner], look, y, x, end, owner == SKY, plan.haze, first)
        elif blended:
            for place in range(x, end, LANES):
                store(plan.haze, first + place, spread(np.uint8(0)))
        x = end


@device
def _channel(
    tints: Array, pixel: int, texel: Lanes, hazy: bool, haze: Lanes, horizon: int
) -> Lanes:
    colour = min((widen(load(tints, pixel)) * texel) >> _NEUTRAL_BITS, 255)
    return (colour * (256 - haze) + haze * horizon + 128) >> 8 if hazy else colour


@device
def _paint_lanes(
    plan: ShadingPlan, pixel: int, hazy: bool, horizon: tuple[int, int, int], rgb: Array, byte: int
) -> None:
    texel, haze = widen(load(plan.texel, pixel)), widen(load(plan.haze, pixel))
    red = _channel(plan.red, pixel, texel, hazy, haze, horizon[0])
    green = _channel(plan.green, pixel, texel, hazy, haze, horizon[1])
    blue = _channel(plan.blue, pixel, texel, hazy, haze, horizon[2])
    store_rgb(rgb, byte, red, green, blue)


@device
def paint(
    plan: ShadingPlan, count: int, look: Record, atlas: Array, rgb: Array, first: int
) -> None:
    """Write `count` planned pixels to `rgb`, from its pixel `first` on."""
    for pixel in range(0, count, LANES):
        for lane in range(LANES):
            plan.texel[np.uint64(pixel + lane)] = atlas[plan.place[np.uint64(pixel + lane)]]
    hazy = is_blended(look)
    horizon = (byte_of(look.horizon_red), byte_of(look.horizon_green), byte_of(look.horizon_blue))
    whole = count - count % LANES
    for pixel in range(0, whole, LANES):
        _paint_lanes(plan, pixel, hazy, horizon, rgb, 3 * (first + pixel))
    if whole < count:
        # What follows the last pixel is another thread's, or nobody's.
        _paint_lanes(plan, whole, hazy, horizon, plan.tail, 0)
        for byte in range(3 * (count - whole)):
            rgb.flat[3 * (first + whole) + byte] = plan.tail[byte]
