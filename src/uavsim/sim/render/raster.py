"""From facets to pixels, a band of eight rows at a time so that the buffers stay in cache.

First every facet competes for pixels in a z-buffer; then each pixel is shaded once.
"""

from typing import Any

import numpy as np

from uavsim.sim.jit import device
from uavsim.sim.records import Array, Record
from uavsim.sim.render.lanes import (
    LANES,
    counting,
    first_true,
    float_bits,
    gather_bytes,
    load,
    narrow,
    spread,
    store,
    store_rgb,
    truncate,
    where,
)
from uavsim.sim.render.project import FIRST_FACE, GROUND, SKY
from uavsim.sim.render.textures import NEUTRAL, SIZE, SIZE_BITS, SLOT_BYTES

BAND_ROWS = LANES
_FARTHEST_M = 1e5
_SKY_STEEPNESS = 2.5  # the horizon's colour is gone where the ray climbs 1 in 2.5

Lanes = Any


def band_stride(width: int) -> int:
    """Entries in a row of the band buffers: room for lanes that overshoot the last pixel."""
    return width + 2 * LANES


@device
def _on_row(plane: Array, y: int) -> tuple[float, float]:
    """A plane's slope along a row, and its value at the row's first pixel."""
    return plane[0], plane[1] * np.float32(y) + plane[2]


@device
def resolve_band(
    facets: Array, count: int, top: int, width: int, nearness: Array, owners: Array, spans: Array
) -> None:
    """Find the nearest facet of each pixel in the band that starts at row `top`."""
    stride = len(nearness) // BAND_ROWS
    for row in range(BAND_ROWS):
        slope, start = _on_row(facets[GROUND].nearness, top + row)
        xs = counting()
        for place in range(row * stride, row * stride + width, LANES):
            ground = xs * slope + start
            store(nearness, place, max(ground, 0.0))
            store(owners, place, where(ground > 0.0, GROUND, spread(np.int32(SKY))))
            xs = xs + LANES
        owners[row * stride + width] = -1  # ends the last run of the row
    ys = counting() + top
    for number in range(FIRST_FACE, count):
        facet = facets[number]
        if facet.top >= top + BAND_ROWS or facet.bottom <= top:
            continue
        left, right = spread(np.float32(0.0)), spread(np.float32(width))
        for edge in range(4):
            left = max(ys * facet.left[edge, 0] + facet.left[edge, 1], left)
            right = min(ys * facet.right[edge, 0] + facet.right[edge, 1], right)
        if first_true(left < right) == LANES:
            continue
        # Both ends round up, so faces that share an edge leave no gap and do not overlap.
        store(spans, 0, width - truncate(width - min(left, width)))
        store(spans, LANES, width - truncate(width - max(right, 0.0)))
        for row in range(max(facet.top - top, 0), min(facet.bottom - top, BAND_ROWS)):
            slope, start = _on_row(facet.nearness, top + row)
            first, end = spans[row], spans[LANES + row]
            xs = counting() + first
            for place in range(row * stride + first, row * stride + end, LANES):
                own, known = xs * slope + start, load(nearness, place)
                wins = (own > known) & (xs < end)
                store(nearness, place, where(wins, own, known))
                store(owners, place, where(wins, number, load(owners, place)))
                xs = xs + LANES


@device
def _byte(share: float) -> int:
    return int(min(max(share, 0.0), 1.0) * 255.0 + 0.5)


@device
def _mix(near: Lanes, far: int, share: Lanes) -> Lanes:
    """Blend towards `far` by a share out of 256."""
    return (near * (256 - share) + share * far) >> 8


@device
def _texels(atlas: Array, texture: int, detail: int, u: Lanes, v: Lanes, near: Lanes) -> Lanes:
    """The nearest texel in the copy of the texture whose texels are about a pixel large."""
    level = min(max((detail - (float_bits(near) >> 2) * 3) >> 22, 0), SIZE_BITS)
    row = ((truncate(v) & (SIZE - 1)) | SIZE) >> level
    column = (truncate(u) & (SIZE - 1)) >> level
    return gather_bytes(atlas, texture * SLOT_BYTES, (row << (SIZE_BITS - level)) | column)


@device
def shade_row(
    facets: Array,
    look: Record,
    atlas: Array,
    y: int,
    width: int,
    owners: Array,
    first_owner: int,
    pixels: Array,
    first_byte: int,
) -> None:
    """Colour one row, a run of one facet at a time. Each run paints over the last one's excess."""
    haze = (_byte(look.horizon_red), _byte(look.horizon_green), _byte(look.horizon_blue))
    clear = look.visibility_m >= _FARTHEST_M
    x = 0
    while x < width:
        owner = owners[first_owner + x]
        facet = facets[owner]
        slope, start = _on_row(facet.nearness, y)
        u_slope, u_start = _on_row(facet.u, y)
        v_slope, v_start = _on_row(facet.v, y)
        texture, detail = facet.texture, facet.detail
        tint = (_byte(facet.rgb[0]), _byte(facet.rgb[1]), _byte(facet.rgb[2]))
        # Haze hides half of a surface at a third of the visibility. Lamps carry much further.
        half_haze_m = np.float32(look.visibility_m * (3.0 if facet.glows else 1 / 3))
        xs = counting() + x
        while True:
            near = xs * slope + start
            red, green, blue = (
                spread(np.uint16(tint[0])),
                spread(np.uint16(tint[1])),
                spread(np.uint16(tint[2])),
            )
            if owner == SKY:
                hazy = narrow(min(max(truncate(256.0 - near * (256 * _SKY_STEEPNESS)), 0), 256))
                red, green, blue = (
                    _mix(red, haze[0], hazy),
                    _mix(green, haze[1], hazy),
                    _mix(blue, haze[2], hazy),
                )
            else:
                if texture:
                    depth_m = 1.0 / near
                    u, v = (xs * u_slope + u_start) * depth_m, (xs * v_slope + v_start) * depth_m
                    texel = _texels(atlas, texture, detail, u, v, near)
                    red = min((red * texel) >> _NEUTRAL_BITS, 255)
                    green = min((green * texel) >> _NEUTRAL_BITS, 255)
                    blue = min((blue * texel) >> _NEUTRAL_BITS, 255)
                if not clear:
                    ratio = near * half_haze_m
                    hazy = narrow(truncate(256.0 / (1.0 + ratio * ratio)))
                    red, green, blue = (
                        _mix(red, haze[0], hazy),
                        _mix(green, haze[1], hazy),
                        _mix(blue, haze[2], hazy),
                    )
            store_rgb(pixels, first_byte + 3 * x, red, green, blue)
            same = first_true(load(owners, first_owner + x) != owner)
            if same < LANES:
                x += same
                break
            x += LANES
            if owners[first_owner + x] != owner:
                break
            xs = xs + LANES


_NEUTRAL_BITS = NEUTRAL.bit_length() - 1
