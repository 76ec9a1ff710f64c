"""Where the bumper must be of a car whose tyres show that it sticks out of its bay."""

import math

import numpy as np

from uavsim.control.fleet.body import WHEELBASES_M
from uavsim.control.fleet.params import ValetParams
from uavsim.geometry.boxes import Floats, to_parent
from uavsim.geometry.planar import Pose2D

_HALF_TYRE_M = 0.3
_BEYOND_M = 0.15  # a bumper less far out of a bay's box is within any route's clearance
_BAND_M = 1.1  # to either side of a bay's axis, which leaves out pillars and neighbours


def bumpers_m(bays: Floats, points_m: Floats, params: ValetParams) -> Floats:
    """Points along each such bumper. All is in a frame whose origin is the viewpoint."""
    found = [np.zeros((0, 2))]
    for *place, half_length_m, _ in bays.tolist():
        bay = Pose2D(*place)
        if bay.inverse().x_m < 0:
            bay = bay.compose(Pose2D(yaw_rad=math.pi))  # it faces the viewpoint
        ahead_m, left_m = to_parent(bay.inverse(), points_m).T
        ahead_m = ahead_m[(np.abs(left_m) < _BAND_M) & (ahead_m < half_length_m + _HALF_TYRE_M)]
        near_m = ahead_m.max(initial=-half_length_m)
        # The faces of the near and the far tyres are one wheelbase apart.
        far_m = ahead_m[ahead_m < near_m - WHEELBASES_M[0]].max(initial=-np.inf)
        wheelbase_m = min(near_m - far_m, params.max_wheelbase_m)
        bumper_m = near_m - _HALF_TYRE_M + (params.car_length_m - wheelbase_m) / 2
        if bumper_m > half_length_m + _BEYOND_M:
            across_m = np.linspace(-0.6, 0.6, 7) * params.car_width_m
            found.append(to_parent(bay, np.column_stack([np.full(7, bumper_m), across_m])))
    return np.vstack(found)
