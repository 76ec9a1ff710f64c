"""Gaussian errors of detections. Each is a function of the seed, the node, the track and tick."""

import math
from collections.abc import Sequence

import numpy as np

from uavsim.behavior.framework.params import PerceptionParams
from uavsim.sim.kernels.jit import kernel
from uavsim.sim.kernels.noise import normal
from uavsim.sim.randomness import Stream
from uavsim.sim.records import Array
from uavsim.sim.sensors.noise_streams import DETECTION


@kernel
def _draw(key: int, tick: int, tracks: Array, deviations: Array, errors: Array) -> None:
    for row in range(len(tracks)):
        first = len(deviations) * (tracks[row] % 2**48)  # a track may be negative
        for column in range(len(deviations)):
            errors[row, column] = deviations[column] * normal(key, DETECTION, tick, first + column)


class DetectionNoise:
    def __init__(self, params: PerceptionParams, seed: int) -> None:
        place_m, yaw_rad = params.position_noise_m, math.radians(params.yaw_noise_deg)
        self._deviations = np.array([place_m, place_m, yaw_rad, params.speed_noise_mps])
        self._seed = seed
        self.errors("", 0, ())  # loads the kernel before the clock runs

    def errors(self, node_id: str, tick: int, tracks: Sequence[int]) -> list[list[float]]:
        """For each track: metres east and north, radians of yaw, and m/s."""
        key = Stream(self._seed, node_id, "perception").below(2**53)
        errors = np.empty((len(tracks), len(self._deviations)))
        _draw(key, tick, np.array(tracks, np.int64), self._deviations, errors)
        rows: list[list[float]] = errors.tolist()
        return rows
