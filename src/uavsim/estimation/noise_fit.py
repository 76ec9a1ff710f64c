"""Measures the size and the correlation time of a recorded noise."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

LEAST_FRAMES = 30
WHITE_SHARE = 0.8  # of the variance; noise that changes this much from frame to frame is white
_LAGS, _CANDIDATES = 24, 120


class NoiseFit(NamedTuple):
    position_m: float  # 1 sigma, on each axis
    heading_rad: float
    correlation_s: float  # 0 for white noise; at most a quarter of the record


def fit_noise(times_s: Sequence[float], errors: Sequence[Sequence[float]]) -> NoiseFit | None:
    """Fit white plus first-order Gauss-Markov noise to frames' errors in x, y and yaw.

    It fits the variogram, which needs no mean. A record of a few correlation times has too small
    a spread about its own mean, and too short an autocorrelation.
    """
    if len(errors) < LEAST_FRAMES:
        return None
    series = np.array(errors) - errors[0]
    x_m2, y_m2, yaw_rad2 = series.var(axis=0)
    sigmas = np.sqrt([(x_m2 + y_m2) / 2] * 2 + [yaw_rad2])
    if not sigmas.any():
        return NoiseFit(0.0, 0.0, 0.0)
    series = series[:, sigmas > 0] / sigmas[sigmas > 0]
    lags = np.unique(np.geomspace(1, len(series) // 4, _LAGS).round().astype(int))
    variogram = np.array([np.square(series[lag:] - series[:-lag]).mean() / 2 for lag in lags])
    sill, frames = 1.0, 0.0
    if variogram[0] < WHITE_SHARE:
        sill, frames = _best_curve(lags.tolist(), np.maximum(variogram, 1e-12).tolist())
    position_m, _, heading_rad = (sigmas * np.sqrt(sill)).tolist()
    return NoiseFit(position_m, heading_rad, frames * float(np.median(np.diff(times_s))))


def _best_curve(lags: list[int], variogram: list[float]) -> tuple[float, float]:
    """The whole variance, and the correlation time in frames."""
    weights = 1 / (np.sqrt(lags) * variogram)  # a longer lag has fewer independent samples
    fits = []
    for frames in np.geomspace(1, lags[-1], _CANDIDATES).tolist():
        rise = -np.expm1(np.divide(lags, -frames))
        correlated, white = np.polyfit(rise, variogram, 1, w=weights)
        misfit = np.square(weights * (white + correlated * rise - variogram)).sum()
        fits.append((misfit, max(float(white + correlated), 1.0), frames))
    return min(fits)[1:]
