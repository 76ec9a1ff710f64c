"""What the vehicle models share: sensors and the spread between machines."""

from uavsim.sim.descriptors import Setup
from uavsim.sim.listing import SensorDescriptor

# How far `randomisation.motors` moves each figure at `heavy`, as a share of it.
GAIN_SPREAD, MASS_SPREAD, DAMPING_SPREAD = 0.1, 0.2, 0.2

SPEEDOMETER = SensorDescriptor("speedometer", "sensor.speedometer", "m/s", (1,), 20)
POWERTRAIN = SensorDescriptor("powertrain.estimate", "sensor.powertrain", "mixed", (3,), 20)


def motor_factors(setup: Setup, *spreads: float) -> list[float]:
    """This episode's factor around 1 for each spread."""
    stream = setup.stream("motors")
    return [1 + setup.randomisation.motors * stream.within(spread) for spread in spreads]
