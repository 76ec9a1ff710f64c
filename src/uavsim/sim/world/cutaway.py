"""Imported models for viewers that draw plain faces: without roofs, and with few triangles."""

import functools

import numpy as np

from uavsim.sim.records import FACE, Array
from uavsim.sim.world.layout import Layout, joined
from uavsim.sim.world.models import STEP_M, Model
from uavsim.sim.world.surfaces import Label

MOST_FACES = 40_000  # of one layout

_HEADROOM_M = 2.0
_ROOFED_SHARE = 0.5  # of a model's footprint
_FINEST_GRID_M = 0.01


def cutaway_faces(layout: Layout, for_aircraft: bool) -> Array:
    """`FACE` records of triangles that are to be drawn from both sides.

    A model that is mostly under a roof is cut off at head height, or for aircraft under the roof.
    """
    total = sum(one.model.triangle_count for one in layout.models)
    tables = []
    for one in layout.models:
        most = max(MOST_FACES * one.model.triangle_count // max(total, MOST_FACES), 12)
        corners_m, rgb = _cutaway(one.model, for_aircraft, most)
        faces = np.zeros(len(rgb), FACE)
        faces["corners_m"] = corners_m[:, [0, 1, 2, 2]] + (one.east_m, one.north_m, 0.0)
        faces["rgb"], faces["label"], faces["lamp"] = rgb, Label.OBSTACLE, -1
        tables.append(faces)
    return joined(FACE, tables)


@functools.lru_cache(maxsize=16)
def _cutaway(model: Model, for_aircraft: bool, most: int) -> tuple[Array, Array]:
    colours = [model.colours(surface) for surface in model.surfaces]
    corners_m = np.vstack([model.corners_m(one).astype(np.float32) for one in model.placements])
    rgb = np.vstack([colours[one.surface] for one in model.placements])
    cut_m, z_m = _cut_m(model, corners_m, for_aircraft), corners_m[..., 2]
    kept = (z_m.min(axis=1) < cut_m) & (z_m.max(axis=1) >= -STEP_M)
    corners_m, rgb = _simplified(corners_m[kept], rgb[kept], most)
    z_m = corners_m[..., 2].clip(-STEP_M, cut_m)
    # Floors lie just over the viewer's ground, in their own order.
    corners_m[..., 2] = np.where(z_m <= STEP_M, (z_m + STEP_M) / 8, z_m)
    return corners_m, rgb


def _cut_m(model: Model, corners_m: Array, for_aircraft: bool) -> float:
    overhead_m = corners_m[corners_m[..., 2].min(axis=1) > _HEADROOM_M]
    a, b, c = overhead_m[overhead_m[:, 0, 2].argsort()].transpose(1, 0, 2)
    covered_m2 = np.abs(np.cross(b - a, c - a)[:, 2]).cumsum() / 2
    if not len(a) or covered_m2[-1] <= _ROOFED_SHARE * np.ptp(model.outermost_m, axis=0).prod():
        return np.inf
    roof_m = float(a[np.searchsorted(covered_m2, covered_m2[-1] / 2), 2])
    return max(0.8 * roof_m * for_aircraft, _HEADROOM_M)


def _simplified(corners_m: Array, rgb: Array, most: int) -> tuple[Array, Array]:
    """Corners are moved onto an ever coarser grid, until enough triangles have collapsed."""
    grid_m, moved_m = _FINEST_GRID_M, corners_m
    while len(rgb) > most:
        cells = np.rint(corners_m / grid_m).astype(np.int64)
        keys = np.sort(cells @ np.array([1, 2**21, 2**42]), axis=1)
        kept = np.flatnonzero((keys[:, 0] != keys[:, 1]) & (keys[:, 1] != keys[:, 2]))
        if len(kept) < 4 * most:  # only now is it worth looking for doubles
            kept = kept[np.unique(keys[kept], axis=0, return_index=True)[1]]
        corners_m, rgb, moved_m = corners_m[kept], rgb[kept], cells[kept] * grid_m
        grid_m *= 1.5
    return moved_m, rgb
