"""Finds a car's place and heading by laying its dead-reckoned path over its last fixes.

Points are complex numbers: east + north·j, in metres.
"""

import cmath
import math
from collections import deque
from typing import NamedTuple

import numpy as np

_MOST_FIXES = 40
_OUTLIER_SIGMAS = 4.0


class Fit(NamedTuple):
    """The path fits when it is turned about `pivot_m`, and that is moved to `target_m`."""

    pivot_m: complex
    target_m: complex
    turn_rad: float
    place_sigma_m: float
    turn_sigma_rad: float  # infinite until the car has moved
    fix_count: int

    def moved_m(self, point_m: complex) -> complex:
        return self.target_m + (point_m - self.pivot_m) * cmath.rect(1.0, self.turn_rad)


class Alignment:
    def __init__(self) -> None:
        self._pairs: deque[tuple[complex, complex, float]] = deque(maxlen=_MOST_FIXES)

    def add(self, reckoned_m: complex, fix_m: complex, sigma_m: float) -> None:
        self._pairs.append((reckoned_m, fix_m, sigma_m))

    def fit(self) -> Fit:
        """By weighted least squares, leaving out the worst fix until the others agree."""
        path_m, fixes_m, sigmas_m = map(np.array, zip(*self._pairs, strict=True))
        while True:
            weights = sigmas_m**-2.0
            pivot_m, target_m = (np.average(one, weights=weights) for one in (path_m, fixes_m))
            arms_m, reaches_m = path_m - pivot_m, fixes_m - target_m
            turn_rad = cmath.phase(weights @ (reaches_m * arms_m.conj()))
            misses = abs(reaches_m - arms_m * cmath.rect(1.0, turn_rad)) / sigmas_m
            if misses.max() <= _OUTLIER_SIGMAS:
                leverage = weights @ abs(arms_m) ** 2
                turn_sigma_rad = leverage**-0.5 if leverage > 1e-9 else math.inf
                sigmas = float(weights.sum() ** -0.5), float(turn_sigma_rad)
                return Fit(complex(pivot_m), complex(target_m), turn_rad, *sigmas, len(weights))
            worst = misses.argmax() if len(misses) > 2 else 0  # of two, the newer stays
            path_m, fixes_m, sigmas_m = (np.delete(a, worst) for a in (path_m, fixes_m, sigmas_m))
