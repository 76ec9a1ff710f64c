"""95% confidence intervals: Student's t for a mean, Wilson's for a rate."""

import functools
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

CONFIDENCE = 0.95
_Z = statistics.NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


class Estimate(NamedTuple):
    n: int
    mean: float
    low: float | None  # one value says nothing of its spread
    high: float | None


def of_mean(values: Sequence[float]) -> Estimate:
    n, mean = len(values), float(statistics.mean(values))
    if n < 2:
        return Estimate(n, mean, None, None)
    half = t_quantile(n - 1) * statistics.stdev(values) / math.sqrt(n)
    return Estimate(n, mean, mean - half, mean + half)


def of_rate(hits: int, n: int) -> Estimate:
    middle = (hits + _Z**2 / 2) / (n + _Z**2)
    half = _Z * math.sqrt(hits * (n - hits) / n + _Z**2 / 4) / (n + _Z**2)
    return Estimate(n, hits / n, middle - half if hits else 0.0, middle + half if hits < n else 1.0)


@functools.cache
def t_quantile(freedom: int) -> float:
    """The t within which CONFIDENCE lies, by bisection on the angle atan(t / sqrt(freedom))."""
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if _within(middle, freedom) < CONFIDENCE else (low, middle)
    return math.sqrt(freedom) * math.tan(high)


def _within(angle_rad: float, freedom: int) -> float:
    """For whole degrees of freedom, the distribution is a finite series in the cosine."""
    sine, cosine = math.sin(angle_rad), math.cos(angle_rad)
    steps = np.arange(2 + freedom % 2, freedom - 1, 2)
    series = 1 + float(np.cumprod((steps - 1) / steps * cosine**2).sum())
    if freedom % 2 == 0:
        return sine * series
    return 2 / math.pi * (angle_rad + (sine * cosine * series if freedom > 1 else 0.0))
