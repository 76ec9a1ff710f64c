"""A first-order lag for twists that arrive at uneven intervals."""

import math

from uavsim.geometry.planar import Twist2D


def low_pass(
    held: Twist2D, sample: Twist2D, interval_s: float, linear_s: float, angular_s: float
) -> Twist2D:
    """`linear_s` and `angular_s` are time constants; 0 passes the sample through."""
    linear = -math.expm1(-interval_s / linear_s) if linear_s else 1.0
    angular = -math.expm1(-interval_s / angular_s) if angular_s else 1.0
    vx, vy, omega = held
    return Twist2D(
        vx + linear * (sample.vx_mps - vx),
        vy + linear * (sample.vy_mps - vy),
        omega + angular * (sample.omega_radps - omega),
    )
