"""Finding the height on which a world's robots stand."""

from collections.abc import Sequence

import numpy as np

from uavsim.sim.world.models import Model

_REACH_M = 0.25  # of a floor, from the ground plane or else from z = 0
_LEAST_AREA_M2, _LEAST_SHARE = 9.0, 0.4  # a smaller level is a pallet or a step
_LEAST_STANDING_M = 0.3  # something rises this far above a floor


def floor_height_m(model: Model, planes_m: Sequence[float]) -> float:
    """The top of a slab that lies under most of the model, or else the highest ground plane.

    Gazebo's robots drop onto such a slab. Ours stay at z = 0, so the world is moved instead.
    """
    ground_m = max(planes_m, default=0.0)
    heights_m, areas_m2, ends_m = [], [], []
    for placement in model.placements:
        corners_m = model.corners_m(placement)
        z_m = corners_m[..., 2]
        is_level = (np.ptp(z_m, axis=1) < 0.002) & (np.abs(z_m[:, 0] - ground_m) <= _REACH_M)
        a, b, c = corners_m[is_level].transpose(1, 0, 2)
        heights_m.append(a[:, 2])
        areas_m2.append(np.abs(np.cross(b - a, c - a)[:, 2]) / 2)
        if len(standing_m := corners_m[z_m > ground_m + _LEAST_STANDING_M]):
            ends_m += [standing_m.min(axis=0), standing_m.max(axis=0)]
    if not ends_m:
        return ground_m
    levels_m, level = np.unique(np.concatenate(heights_m).round(3), return_inverse=True)
    least_m2 = max(_LEAST_AREA_M2, _LEAST_SHARE * np.ptp(ends_m, axis=0)[:2].prod())
    floors_m = levels_m[np.bincount(level, np.concatenate(areas_m2)) >= least_m2]
    return float(max([*floors_m, *planes_m], default=0.0))
