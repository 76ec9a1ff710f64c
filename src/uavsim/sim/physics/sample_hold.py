"""Sensor rates. Only the state is kept at each sample; a reading is made from it when asked for."""

from typing import NamedTuple

from uavsim.sim.kernels.jit import device, kernel
from uavsim.sim.records import TICKS_PER_S, Array


class SensorSample(NamedTuple):
    """The changing arrays: as they are now, or as each world had them at its last sample."""

    worlds: Array
    bodies: Array
    sensed: Array


def sample_number(tick: int, rate_hz: float) -> int:
    return int(tick * rate_hz / TICKS_PER_S + 1e-9)


_sample_number = device(sample_number)


@kernel
def hold_samples(chosen: Array, rate_hz: float, now: SensorSample, held: SensorSample) -> None:
    """Copy each world that has just started, or just entered a new period of `rate_hz`."""
    for number in range(len(chosen)):
        world = now.worlds[chosen[number]]
        tick = world.tick
        if tick == 0 or _sample_number(tick, rate_hz) != _sample_number(tick - 1, rate_hz):
            held.worlds[chosen[number]] = world
            for index in range(world.first_body, world.first_body + world.body_count):
                held.bodies[index], held.sensed[index] = now.bodies[index], now.sensed[index]
