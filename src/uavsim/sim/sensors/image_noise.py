"""Noise on pictures."""

import math

from uavsim.sim.kernels.jit import kernel
from uavsim.sim.kernels.noise import normal, uniform
from uavsim.sim.records import Array
from uavsim.sim.sensors.noise_streams import COLOUR, DEPTH, LABELS
from uavsim.sim.world.surfaces import Label

_CLASSES = len(Label)


@kernel
def add_colour_grain(levels: Array, spread: float, key: int, tick: int) -> None:
    """Uniform noise of the given standard deviation, a fifth the cost of normal noise."""
    for place in range(len(levels)):
        error = spread * math.sqrt(12.0) * (uniform(key, COLOUR, tick, place) - 0.5)
        levels[place] = int(min(max(levels[place] + error + 0.5, 0.0), 255.0))


@kernel
def add_depth_grain(depths_m: Array, share: float, key: int, tick: int) -> None:
    for place in range(len(depths_m)):
        depths_m[place] *= max(1.0 + share * normal(key, DEPTH, tick, place), 0.01)


@kernel
def add_label_grain(labels: Array, share: float, key: int, tick: int) -> None:
    for place in range(len(labels)):
        draw = uniform(key, LABELS, tick, place)
        if draw < share:
            labels[place] = int(draw / share * _CLASSES)
