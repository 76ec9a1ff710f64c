"""How fast a path may be driven, from rest to rest."""

import math

import numpy as np
from numpy.typing import NDArray

from uavsim.control.params import ControlParams

Floats = NDArray[np.float64]

# Steering is singular where the turning centre meets a wheel, but few paths put it just there.
_MOST_LEVER_GAIN = 5.0


def steering_lever_m(curvature_per_m: Floats, reach_m: float, params: ControlParams) -> Floats:
    """The most that any wheel or control point turns per unit of curvature: r / |1 - (κr)²|."""
    closeness = np.abs(1 - (curvature_per_m * reach_m) ** 2)
    levers_m: Floats = reach_m / np.maximum(closeness, 1 / _MOST_LEVER_GAIN)
    return levers_m.clip(min=params.gcp_radius_m)


def plan_speeds_mps(
    arc_lengths_m: Floats,
    curvatures_per_m: Floats,
    top_mps: float,
    reach_m: float,
    params: ControlParams,
) -> Floats:
    """Unsigned speeds within the limits on acceleration, cornering and steering rate."""
    levers_m = steering_lever_m(curvatures_per_m, reach_m, params)
    bending_per_m2 = np.abs(np.diff(curvatures_per_m) / np.diff(arc_lengths_m))
    either_side_per_m2 = np.maximum(np.append(bending_per_m2, 0), np.append(0, bending_per_m2))
    steering_radps = math.radians(params.planned_steering_rate_degps)
    # Limits are kept as seconds per metre, so that a straight line divides by nothing.
    pace_s_per_m = np.maximum(
        levers_m * either_side_per_m2 / steering_radps,
        np.sqrt(np.abs(curvatures_per_m) / params.acceleration_mps2),
    )
    squares = np.maximum(pace_s_per_m, 1 / min(top_mps, params.max_speed_mps)) ** -2.0
    squares[[0, -1]] = 0.0

    # v² changes by at most 2as, forwards and backwards.
    gain = 2 * params.acceleration_mps2 * arc_lengths_m
    rising = np.minimum.accumulate(squares - gain) + gain
    falling = np.minimum.accumulate((squares + gain)[::-1])[::-1] - gain
    speeds_mps: Floats = np.sqrt(np.minimum(squares, np.minimum(rising, falling)))
    return speeds_mps
