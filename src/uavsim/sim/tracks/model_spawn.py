"""Where a vehicle starts among imported models."""

import numpy as np

from uavsim.geometry.pose import Pose
from uavsim.sim.records import Array
from uavsim.sim.tracks import occupancy
from uavsim.sim.world.floor_plan import floor_plan
from uavsim.sim.world.layout import Layout
from uavsim.sim.world.models import STEP_M, Model

_ROOM_M, _HEADROOM_M = 0.7, 0.6  # enough for the common indoor robots
_REACH_M = 20.0
_MOST_TRIES = 16


def clear_spawn(layout: Layout) -> Pose:
    """The origin, facing east as in Gazebo, or else the nearest place with room."""
    bounds_m = (-_REACH_M, -_REACH_M, _REACH_M, _REACH_M)
    plan = floor_plan(layout.boxes, bounds_m, layout.models, (STEP_M, _HEADROOM_M))
    corner_m, free = np.array(plan[:2]), ~plan.occupied
    near = (-plan.west_m / plan.cell_m, -plan.south_m / plan.cell_m)
    for _ in range(_MOST_TRIES):
        place = occupancy.clear_place(free, near, round(_ROOM_M / plan.cell_m))
        place_m = (np.subtract(place, near) * plan.cell_m).round(6)
        solids_m = [_solid_round(one.model, place_m) for one in layout.models]
        if (solid_m := next((one for one in solids_m if one is not None), None)) is None:
            return Pose(*place_m.tolist())
        (west, south), (east, north) = ((solid_m - corner_m) / plan.cell_m).clip(0).astype(int)
        free[south : north + 1, west : east + 1] = False
    return Pose()


def _solid_round(model: Model, place_m: Array) -> Array | None:
    """The corners of a closed shape that has this place inside it. A floor plan shows it hollow.

    From inside, the first triangle overhead faces up, and another lies underfoot.
    """
    for placement in model.placements:
        corners_m = model.corners_m(placement)
        x_m, y_m = (corners_m[..., :2] - place_m - (1e-4, 2e-4)).T  # off any edge
        areas = np.roll(x_m, -1, 0) * np.roll(y_m, -2, 0) - np.roll(x_m, -2, 0) * np.roll(
            y_m, -1, 0
        )
        is_over = (areas > 0).all(0) | (areas < 0).all(0)
        areas, faces_up = areas[:, is_over], areas[0, is_over] > 0
        z_m = (areas * corners_m[is_over, :, 2].T).sum(0) / areas.sum(0)
        is_above = z_m > _HEADROOM_M / 2
        if is_above.any() and not is_above.all() and faces_up[is_above][z_m[is_above].argmin()]:
            points_m = corners_m[..., :2].reshape(-1, 2)
            return np.array([points_m.min(0), points_m.max(0)])
    return None
