"""Random numbers for kernels. Each is a pure function of whose it is, what for, and when."""

import math

import numpy as np

from uavsim.sim.kernels.jit import device


@device
def _scramble(bits: np.uint64) -> np.uint64:
    """The SplitMix64 step."""
    bits += np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@device
def uniform(key: int, purpose: int, tick: int, number: int) -> float:
    """Draw `number` of a tick, in [0, 1). `key` stands for the seed and the agent."""
    bits = _scramble(_scramble(np.uint64(key) + np.uint64(purpose)) ^ np.uint64(tick))
    return float(_scramble(bits ^ np.uint64(number)) >> np.uint64(11)) / 2.0**53


@device
def normal(key: int, purpose: int, tick: int, number: int) -> float:
    """The same, from a standard normal distribution."""
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(key, purpose, tick, 2 * number)))
    return radius * math.cos(math.tau * uniform(key, purpose, tick, 2 * number + 1))
