"""How a car's sensors relate to its motion."""

import math
from typing import NamedTuple, Self

from uavsim.twin.messages import VehicleParams

FULL_LOCK_DEG = 80.0  # the curvature has a pole at 90
_GRAVITY_MPS2 = 9.80665


class Calibration(NamedTuple):
    """What `GnssFilter` learns."""

    speed_scale: float  # the true speed over the reported one
    steer_offset_deg: float  # what the steering wheel reads on a straight road
    steering_ratio: float
    understeer_deg_per_g: float
    gyro_bias_radps: float  # to the left
    rear_slip_deg_per_g: float  # by which the rear axle slides out of a bend
    gps_delay_s: float

    @classmethod
    def of(cls, vehicle: VehicleParams) -> Self:
        return cls(
            vehicle.speed_scale,
            vehicle.steer_offset,
            vehicle.steering_ratio,
            vehicle.understeer,
            0.0,
            0.0,
            vehicle.gps_delay or 0.0,
        )

    def wheels_deg(self, steering_wheel_deg: float) -> float:
        """The front wheels' angle, to the right."""
        angle_deg = (steering_wheel_deg - self.steer_offset_deg) / self.steering_ratio
        return max(-FULL_LOCK_DEG, min(FULL_LOCK_DEG, angle_deg))

    def effective_wheelbase_m(self, wheelbase_m: float, speed_mps: float) -> float:
        """An understeering car turns like a longer one. A learned oversteer must not make it 0."""
        stretch_m = self.understeer_deg_per_g * stretch_m_per_deg(speed_mps)
        return max(wheelbase_m + stretch_m, wheelbase_m / 4)


def stretch_m_per_deg(speed_mps: float) -> float:
    """What one degree per g of understeer adds to the wheelbase."""
    return math.radians(speed_mps**2 / _GRAVITY_MPS2)
