"""The z-buffer, a band of eight rows at a time so that it stays in cache."""

import numpy as np

from uavsim.sim.kernels.jit import device
from uavsim.sim.records import Array
from uavsim.sim.render.project import FIRST_FACE, GROUND, SKY
from uavsim.sim.render.simd import (
    LANES,
    counting,
    first_true,
    load,
    spread,
    store,
    truncate,
    where,
)

BAND_ROWS = LANES


def band_stride(width: int) -> int:
    """Entries in a row of the band buffers: room for lanes that overshoot the last pixel."""
    return width + 2 * LANES


@device
def on_row(plane: Array, y: int) -> tuple[float, float]:
    """A plane's slope along a row, and its value at the row's first pixel."""
    return plane[0], plane[1] * np.float32(y) + plane[2]


@device
def resolve_band(
    facets: Array, count: int, top: int, width: int, nearness: Array, owners: Array, spans: Array
) -> None:
    """Find the nearest facet of each pixel in the band that starts at row `top`."""
    stride = len(nearness) // BAND_ROWS
    for row in range(BAND_ROWS):
        slope, start = on_row(facets[GROUND].nearness, top + row)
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
            slope, start = on_row(facet.nearness, top + row)
            first, end = spans[row], spans[LANES + row]
            xs = counting() + first
            for place in range(row * stride + first, row * stride + end, LANES):
                own, known = xs * slope + start, load(nearness, place)
                wins = (own > known) & (xs < end)
                store(nearness, place, where(wins, own, known))
                store(owners, place, where(wins, number, load(owners, place)))
                xs = xs + LANES
