"""Where the bodywork must be of a car whose tyres show that it sticks out of its bay."""

import math

import numpy as np

from uavsim.control.fleet.body import WHEELBASES_M
from uavsim.control.fleet.params import ValetParams
from uavsim.geometry.boxes import Floats, to_parent
from uavsim.geometry.planar import Pose2D

_HALF_TYRE_M = 0.3
_BEYOND_M = 0.15  # a bumper less far out of a bay's box is within any route's clearance
_BAND_M = 1.1  # to either side of a bay's axis, which leaves out pillars and neighbours
_SIDE_M = (0.2, 1.5)  # where the tyres of one side may be


def bumpers_m(bays: Floats, points_m: Floats, params: ValetParams) -> Floats:
    """Points on each such bumper or side. All is in a frame whose origin is the viewpoint."""
    found = [np.zeros((0, 2))]
    for *place, half_length_m, half_width_m in bays.tolist():
        bay = Pose2D(*place)
        if bay.inverse().x_m < 0:
            bay = bay.compose(Pose2D(yaw_rad=math.pi))  # it faces the viewpoint
        own_m = to_parent(bay.inverse(), points_m)
        own_m = own_m[(own_m[:, 0] > -half_length_m) & (own_m[:, 0] < half_length_m + _HALF_TYRE_M)]
        ahead_m = own_m[np.abs(own_m[:, 1]) < _BAND_M, 0]
        near_m = ahead_m.max(initial=-half_length_m)
        # The faces of the near and the far tyres are one wheelbase apart.
        far_m = ahead_m[ahead_m < near_m - WHEELBASES_M[0]].max(initial=-np.inf)
        wheelbase_m = min(near_m - far_m, params.max_wheelbase_m)
        bumper_m = near_m - _HALF_TYRE_M + (params.car_length_m - wheelbase_m) / 2
        if bumper_m > half_length_m + _BEYOND_M:
            across_m = np.linspace(-0.6, 0.6, 7) * params.car_width_m
            found.append(to_parent(bay, np.column_stack([np.full(7, bumper_m), across_m])))
        sense = math.copysign(1.0, bay.inverse().y_m)
        along_m = np.linspace(0, -params.car_length_m, 20) + min(bumper_m, half_length_m)
        side_m = _side_m(own_m * (1, sense), near_m - wheelbase_m * 0.6, along_m)
        found.append(to_parent(bay, side_m[side_m[:, 1] > half_width_m] * (1, sense)))
    return np.vstack(found)


def _side_m(points_m: Floats, between_axles_m: float, along_m: Floats) -> Floats:
    """Points on the line through the outermost points of the two tyres at positive y."""
    points_m = points_m[(points_m[:, 1] > _SIDE_M[0]) & (points_m[:, 1] < _SIDE_M[1])]
    tyres = [
        points_m[is_front]
        for is_front in (points_m[:, 0] > between_axles_m, points_m[:, 0] <= between_axles_m)
    ]
    if not all(map(len, tyres)):
        return np.zeros((0, 2))
    (front_x_m, front_y_m), (rear_x_m, rear_y_m) = (tyre[tyre[:, 1].argmax()] for tyre in tyres)
    slope = (front_y_m - rear_y_m) / max(front_x_m - rear_x_m, WHEELBASES_M[0])
    return np.column_stack([along_m, front_y_m + slope * (along_m - front_x_m)])
