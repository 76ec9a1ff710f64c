"""The z-buffer, a band of eight rows at a time so that it stays in cache."""

from typing import Any, NamedTuple

import numpy as np

from uavsim.sim.kernels.jit import device
from uavsim.sim.records import Array, Record
from uavsim.sim.render.project import FIRST_FACE, GROUND, SKY
from uavsim.sim.render.simd import (
    LANES,
    counting,
    first_true,
    load,
    spread,
    store,
    to_floats,
    truncate,
    where,
)

BAND_ROWS = LANES
SEVERAL = -1  # in place of a row's only owner


class Band(NamedTuple):
    """Scratch arrays. The first two have a row of `width + 2 * LANES` entries for each row."""

    nearness: Array
    owners: Array
    only_owners: Array  # by row; such a row has no entries in the first two
    # For each facet that reaches into the band: its number, and by row its span and nearest point.
    numbers: Array
    firsts: Array
    ends: Array
    peaks: Array


def make_band(width: int, most_facets: int) -> Band:
    pixels, spans = BAND_ROWS * (width + 2 * LANES), BAND_ROWS * most_facets
    return Band(
        nearness=np.zeros(pixels, np.float32),
        owners=np.zeros(pixels, np.int32),
        only_owners=np.zeros(BAND_ROWS, np.int32),
        numbers=np.zeros(most_facets, np.int32),
        firsts=np.zeros(spans, np.int32),
        ends=np.zeros(spans, np.int32),
        peaks=np.zeros(spans, np.float32),
    )


@device
def on_row(plane: Array, y: int) -> tuple[float, float]:
    """A plane's slope along a row, and its value at the row's first pixel."""
    return plane[0], plane[1] * np.float32(y) + plane[2]


@device
def _at(facet: Record, xs: Any, ys: Any) -> Any:
    """Rounded as a pixel's nearness is, so that those of a span's ends bound the rest exactly."""
    return ys * facet.nearness[1] + facet.nearness[2] + xs * facet.nearness[0]


@device
def _find_spans(facets: Array, count: int, top: int, width: int, band: Band) -> tuple[int, Any]:
    """How many facets reach into the band, and by row a nearness below which all is hidden."""
    ys, found, hidden_below = counting() + top, 0, spread(np.float32(0.0))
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
        first = width - truncate(width - min(left, width))
        end = width - truncate(width - max(right, 0.0))
        at_first, at_last = _at(facet, to_floats(first), ys), _at(facet, to_floats(end - 1), ys)
        is_there = (ys > facet.top - 1) & (ys < facet.bottom) & (first < end)
        band.numbers[found] = number
        store(band.firsts, LANES * found, first)
        store(band.ends, LANES * found, end)
        peak = where(is_there, max(at_first, at_last), spread(np.float32(-1.0)))
        store(band.peaks, LANES * found, peak)
        found += 1
        covers = is_there & (end - first > width - 1)
        hidden_below = where(covers, max(min(at_last, at_first), hidden_below), hidden_below)
    return found, hidden_below


@device
def _drop_hidden(
    ground: Record, top: int, width: int, band: Band, found: int, hidden_below: Any
) -> Any:
    """Empty the spans that cannot be seen. Returns each row's only owner, or `SEVERAL`."""
    seen = last = spread(np.int32(0))
    for entry in range(found):
        is_hidden = load(band.peaks, LANES * entry) < hidden_below
        store(band.ends, LANES * entry, where(is_hidden, 0, load(band.ends, LANES * entry)))
        seen = where(is_hidden, seen, seen + 1)
        last = where(is_hidden, last, spread(band.numbers[entry]))
    ys, zero = counting() + top, spread(np.float32(0.0))
    backdrop = max(max(_at(ground, zero, ys), _at(ground, zero + (width - 1), ys)), 0.0)
    return where((seen < 2) & (backdrop < hidden_below), last, spread(np.int32(SEVERAL)))


@device
def resolve_band(
    facets: Array, count: int, top: int, width: int, band: Band, every_pixel: bool
) -> None:
    """Find the nearest facet of each pixel in the band that starts at row `top`.

    Without `every_pixel`, a row that one facet fills gets only its entry in `only_owners`.
    """
    nearness, owners, stride = band.nearness, band.owners, len(band.nearness) // BAND_ROWS
    found, hidden_below = _find_spans(facets, count, top, width, band)
    only = _drop_hidden(facets[GROUND], top, width, band, found, hidden_below)
    only = spread(np.int32(SEVERAL)) if every_pixel else only
    store(band.only_owners, 0, only)
    if first_true(only < 0) == LANES:
        return
    for row in range(len(band.only_owners)):  # a constant would be unrolled, to no gain
        if band.only_owners[row] != SEVERAL:
            continue
        slope, start = on_row(facets[GROUND].nearness, top + row)
        xs = counting()
        for place in range(row * stride, row * stride + width, LANES):
            ground = xs * slope + start
            store(nearness, place, max(ground, 0.0))
            store(owners, place, where(ground > 0.0, GROUND, spread(np.int32(SKY))))
            xs = xs + LANES
        owners[row * stride + width] = -1  # ends the last run of the row
    for entry in range(found):
        ends = where(only < 0, load(band.ends, LANES * entry), spread(np.int32(0)))
        store(band.ends, LANES * entry, ends)
        number = band.numbers[entry]
        facet = facets[number]
        for row in range(first_true(ends > 0), min(facet.bottom - top, BAND_ROWS)):
            slope, start = on_row(facet.nearness, top + row)
            first, end = band.firsts[LANES * entry + row], band.ends[LANES * entry + row]
            xs = counting() + first
            for place in range(row * stride + first, row * stride + end, LANES):
                own, known = xs * slope + start, load(nearness, place)
                wins = (own > known) & (xs < end)
                store(nearness, place, where(wins, own, known))
                store(owners, place, where(wins, number, load(owners, place)))
                xs = xs + LANES
