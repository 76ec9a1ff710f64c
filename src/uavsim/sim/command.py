"""What a driver tells a vehicle."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from uavsim.geometry.pose import Twist

Values = Mapping[str, float | str]


class Command(NamedTuple):
    """One command for a vehicle.

    Throttle and steer run from -1 to 1 and brake from 0 to 1. Positive steer turns right.
    A `twist` replaces throttle and steer: the vehicle holds that velocity as well as it can.
    `extensions` are the vehicle's own channels, such as `drive.left_pwm_norm`.
    """

    throttle: float = 0.0
    steer: float = 0.0
    brake: float = 0.0
    twist: Twist | None = None
    extensions: Values = MappingProxyType({})


# What a vehicle does when nobody drives it: a car brakes, and an aircraft hovers.
STOP = Command(brake=1.0, twist=Twist())

# Throttle and steer of the five actions that policies choose from, in the order of their outputs.
DISCRETE_ACTIONS = {
    "DirStop": (0.0, 0.0),
    "DirForward": (1.0, 0.0),
    "DirBack": (-1.0, 0.0),
    "DirLeft": (0.5, -1.0),
    "DirRight": (0.5, 1.0),
}


class Order(NamedTuple):
    """A command for an agent: by its id, else by its vehicle's id, else for the primary one."""

    command: Command
    agent_id: str = ""
    vehicle_id: str = ""
