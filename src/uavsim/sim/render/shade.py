"""Colouring a band whose pixels know their facets.

It takes two short passes, which a processor overlaps far better than one long one: find the runs
of one facet and each pixel's texel, then fetch the texels and tint them.
"""

from typing import Any, NamedTuple

import numpy as np

from uavsim.sim.kernels.jit import device
from uavsim.sim.records import Array, Record, record
from uavsim.sim.render.project import SKY, byte_of
from uavsim.sim.render.raster import BAND_ROWS, SEVERAL, Band, on_row
from uavsim.sim.render.simd import (
    LANES,
    counting,
    first_true,
    float_bits,
    load,
    look_up,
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
_RUN = record(integers="owner row first end")

Lanes = Any


class ShadingPlan(NamedTuple):
    """Of one band."""

    runs: Array  # of pixels in a row that have the same facet
    places: Array  # of each pixel's texel in the atlas, row after row, with room to overshoot
    tail: Array


def make_plan(width: int) -> ShadingPlan:
    pixels = BAND_ROWS * width
    places, tail = np.zeros(pixels + LANES, np.uint32), np.zeros(3 * LANES, np.uint8)
    return ShadingPlan(np.zeros(pixels, _RUN), places, tail)


@device
def _run_end(owners: Array, row: int, x: int, owner: int) -> int:
    while True:
        same: int = first_true(load(owners, row + x + 1) != owner)
        if same < LANES:
            return x + same + 1
        x += LANES


@device
def _level(detail: int, near: Any) -> int:
    """Which copy of a texture has texels about as large as a pixel. 0 is the full size."""
    level: int = (detail - (float_bits(near) >> 2) * 3) >> 22
    return min(max(level, 0), SIZE_BITS)


@device
def _plan_texels(facet: Record, y: int, x: int, end: int, places: Array, first: int) -> int:
    """Plan from `x` to `end`, or for as long as the copy of the texture stays. Says to where."""
    detail, stride = facet.detail, np.float32(LANES)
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
        store(places, first + x, within + copy)
        x += LANES
        middle_near += slope * stride
        if x >= end or _level(detail, middle_near) != level:
            return x
        near, u, v = near + near_step, u + u_slope * stride, v + v_slope * stride


@device
def plan_band(facets: Array, band: Band, top: int, rows: int, width: int, plan: ShadingPlan) -> int:
    """Returns the number of runs. Each run writes over the last one's excess."""
    count, stride = 0, len(band.owners) // BAND_ROWS
    for row in range(rows):
        x, only_owner = 0, band.only_owners[row]
        while x < width:
            owner, end = only_owner, width
            if only_owner == SEVERAL:
                owner = band.owners[np.uint64(row * stride + x)]
                end = _run_end(band.owners, row * stride, x, owner)
            run, facet = plan.runs[np.uint64(count)], facets[np.uint64(owner)]
            run.owner, run.row, run.first, run.end = owner, row, x, end
            while facet.texture and x < end:
                x = _plan_texels(facet, top + row, x, end, plan.places, row * width)
            x, count = end, count + 1
    return count


@device
def _haze(near: Lanes, is_sky: bool, half_haze_m: float) -> Lanes:
    """The horizon colour's share, out of 256."""
    if is_sky:
        share = min(max(1.0 - near * _SKY_STEEPNESS, 0.0), 1.0) * 255.9
    else:
        share = 255.9 / (1.0 + near * near * (half_haze_m * half_haze_m))
    return widen(to_bytes(truncate(share)))


@device
def _tinted(tints: tuple[Lanes, Lanes, Lanes], texel: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    return (
        min((widen(tints[0]) * widen(texel)) >> _NEUTRAL_BITS, 255),
        min((widen(tints[1]) * widen(texel)) >> _NEUTRAL_BITS, 255),
        min((widen(tints[2]) * widen(texel)) >> _NEUTRAL_BITS, 255),
    )


@device
def _faded(colour: Lanes, haze: Lanes, horizon: int) -> Lanes:
    return (colour * (256 - haze) + haze * horizon + 128) >> 8


@device
def paint_band(
    facets: Array,
    look: Record,
    plan: ShadingPlan,
    runs: int,
    top: int,
    rows: int,
    atlas: Array,
    rgb: Array,
    frame: int,
) -> None:
    """Write the planned runs to a frame of `rgb`."""
    width = rgb.shape[2]
    pixels, first_byte = rows * width, 3 * width * (frame * rgb.shape[1] + top)
    sky = (look.sky_red, look.sky_green, look.sky_blue)
    horizon = (look.horizon_red, look.horizon_green, look.horizon_blue)
    horizon_bytes = (byte_of(horizon[0]), byte_of(horizon[1]), byte_of(horizon[2]))
    is_hazy, sky_fades = look.visibility_m < CLEAR_AIR_M, sky != horizon
    for number in range(runs):
        run = plan.runs[number]
        facet, is_sky, row, x = facets[np.uint64(run.owner)], run.owner == SKY, run.row, run.first
        tints = (spread(facet.tint[0]), spread(facet.tint[1]), spread(facet.tint[2]))
        pixel, end = row * width + x, row * width + run.end
        is_plain, fades = facet.texture == 0, is_hazy or (is_sky and sky_fades)
        if not (is_plain or fades):  # most pixels, in a loop that holds nothing else
            while pixel < min(end, pixels - LANES + 1):
                red, green, blue = _tinted(tints, look_up(atlas, plan.places, pixel))
                store_rgb(rgb, first_byte + 3 * pixel, red, green, blue)
                pixel += LANES
        slope, start = on_row(facet.nearness, top + row)
        xs = counting() + x
        # Haze hides half of a surface at a third of the visibility. Lamps carry much further.
        half_haze_m = look.visibility_m * (3.0 if facet.glows else 1 / 3)
        while pixel < end:
            texel = spread(np.uint8(NEUTRAL)) if is_plain else look_up(atlas, plan.places, pixel)
            red, green, blue = _tinted(tints, texel)
            if fades:
                haze, xs = _haze(xs * slope + start, is_sky, half_haze_m), xs + LANES
                red = _faded(red, haze, horizon_bytes[0])
                green = _faded(green, haze, horizon_bytes[1])
                blue = _faded(blue, haze, horizon_bytes[2])
            if pixel + LANES <= pixels:
                store_rgb(rgb, first_byte + 3 * pixel, red, green, blue)
            else:  # what follows the last pixel is another thread's, or nobody's
                store_rgb(plan.tail, 0, red, green, blue)
                for byte in range(3 * (pixels - pixel)):
                    rgb.flat[first_byte + 3 * pixel + byte] = plan.tail[byte]
            pixel += LANES
