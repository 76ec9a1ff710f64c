"""A vehicle's size and limits, and how much of them a driver uses."""

import math
from typing import NamedTuple

HEADWAY_S = 1.0
HEADROOM_M = 3.0  # an aircraft above this is in nobody's way
STANDING_MPS = 0.1
AT_LINE_M = 1.5  # a nose this near its stop line is at it
# What a car may be waiting for, as its results say it.
FOR_A_SOLID, FOR_A_VEHICLE = "something solid is in its way", "a vehicle is in its way"
FOR_ITS_TURN = "it waits for its turn at a junction"
_REAR_SHARE = 0.315  # of a steered car's length lies between its middle and its rear axle


class Build(NamedTuple):
    """A vehicle's size and the limits of its motion."""

    length_m: float
    width_m: float
    top_speed_mps: float
    accel_mps2: float
    brake_mps2: float
    turning_radius_m: float = 0.0
    speed_lag_s: float = 0.0

    @property
    def easy_accel_mps2(self) -> float:
        return min(2.3, 0.65 * self.accel_mps2)

    @property
    def easy_brake_mps2(self) -> float:
        return min(2.5, 0.32 * self.brake_mps2)

    @property
    def firm_brake_mps2(self) -> float:
        return min(4.0, 0.5 * self.brake_mps2)

    @property
    def hard_brake_mps2(self) -> float:
        return 0.75 * self.brake_mps2

    @property
    def sideways_mps2(self) -> float:
        return min(3.0, 0.375 * self.brake_mps2)

    @property
    def standing_gap_m(self) -> float:
        return min(2.0, 0.6 * self.length_m)

    @property
    def rear_axle_m(self) -> float:
        return _REAR_SHARE * self.length_m if self.turning_radius_m else 0.0


USUAL_CAR = Build(4.6, 1.8, 40.0, 3.5, 8.0, 4.0)


def safe_speed_mps(room_m: float, brake_mps2: float, headway_s: float = HEADWAY_S) -> float:
    """The speed from which a car stops within `room_m`, if it brakes only after `headway_s`."""
    slack_mps = brake_mps2 * headway_s
    return math.sqrt(slack_mps * slack_mps + 2 * brake_mps2 * max(room_m, 0.0)) - slack_mps
