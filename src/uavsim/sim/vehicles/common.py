"""What the vehicle models share: time parameters, sensors, and the spread between machines."""

from typing import Any

from pydantic import Field

from uavsim.sim.listing import SensorDescriptor
from uavsim.sim.model import Setup
from uavsim.sim.records import NEVER, TICK_S, TICKS_PER_S

LONGEST_S = 1e6

# How far `randomisation.motors` moves each figure at `heavy`, as a share of it.
GAIN_SPREAD, MASS_SPREAD, DAMPING_SPREAD = 0.1, 0.2, 0.2

SPEEDOMETER = SensorDescriptor("speedometer", "sensor.speedometer", "m/s", (1,), 20)
POWERTRAIN = SensorDescriptor("powertrain.estimate", "sensor.powertrain", "mixed", (3,), 20)


def moment(key: str, description: str) -> Any:
    """An episode time of a `Params` group. By default it never comes."""
    return Field(None, alias=key, ge=0, le=LONGEST_S, multiple_of=TICK_S, description=description)


def duration(default_s: float, key: str, least_s: float, most_s: float, description: str) -> Any:
    """A time of a `Params` group that is counted in ticks."""
    return Field(
        default_s, alias=key, ge=least_s, le=most_s, multiple_of=TICK_S, description=description
    )


def ticks_of(time_s: float | None) -> int:
    return -NEVER if time_s is None else round(time_s * TICKS_PER_S)


def motor_factors(setup: Setup, *spreads: float) -> list[float]:
    """This episode's factor around 1 for each spread."""
    stream = setup.stream("motors")
    return [1 + setup.randomisation.motors * stream.within(spread) for spread in spreads]
