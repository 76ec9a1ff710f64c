"""A `ChassisCommand` as a simulated parking robot takes it: a twist and numeric extensions."""

import math
from collections.abc import Sequence

from uavsim.control.messages import MOVE, STOP, ChassisCommand
from uavsim.geometry.planar import Twist2D
from uavsim.geometry.pose import Twist, wrap_angle
from uavsim.sim.command import Command
from uavsim.sim.listing import ActuatorDescriptor
from uavsim.sim.records import FIRST_CHANNEL, FORWARD_MPS, LEFT_MPS, YAW_RATE_RADPS

CHANNELS = (
    ActuatorDescriptor("chassis.mode", "chassis.mode", STOP, MOVE, "enum"),
    ActuatorDescriptor("chassis.beta_rad", "chassis.frame", -math.pi, math.pi, "rad"),
    ActuatorDescriptor("chassis.motion_number", "chassis.motion", 0.0, 2.0**32, "count"),
    ActuatorDescriptor("chassis.wheels_only", "chassis.motion", 0.0, 1.0, "bool"),
    ActuatorDescriptor("clamp.close", "clamp.arms", 0.0, 1.0, "bool"),
)
MODE, BETA_RAD, NUMBER, WHEELS_ONLY, CLAMP, COLUMNS = range(FIRST_CHANNEL, FIRST_CHANNEL + 6)
NOT_GIVEN = -1e9  # stands for NaN in a row that is kept, which must equal itself

_KEYS = tuple(channel.id for channel in CHANNELS)


def to_command(command: ChassisCommand) -> Command:
    vx_mps, vy_mps, omega_radps = command.twist_in_body
    values = [command.mode, wrap_angle(command.beta_rad), command.number, command.wheels_only]
    if command.clamp is not None:
        values.append(command.clamp)
    extensions = dict(zip(_KEYS, map(float, values), strict=False))
    return Command(twist=Twist(vx_mps, vy_mps, 0.0, omega_radps), extensions=extensions)


def from_row(row: Sequence[float]) -> ChassisCommand:
    """Of a kept row that has a mode. The arms are left out: they need no adapter."""
    given = [0.0 if value == NOT_GIVEN else value for value in row]
    return ChassisCommand(
        round(given[MODE]),
        given[BETA_RAD],
        Twist2D(given[FORWARD_MPS], given[LEFT_MPS], given[YAW_RATE_RADPS]),
        None,
        round(given[NUMBER]),
        given[WHEELS_ONLY] >= 0.5,
    )
