"""Whether a run of frames is better explained by wheel slip or by one jump of Detour.

The residual is Detour's motion less the wheels'. A jump is a step in it, at one frame. Slip is a
ramp: from some point on, it grows with the wheels' travel. Both are fitted by least squares.
"""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

Floats = npt.NDArray[np.float64]

_ONSET_SHARES = np.arange(4) / 4  # where between two frames slip may have begun


class SlipFit(NamedTuple):
    onset: int  # the last frame before the slip
    travel_m: float  # of the wheels since it began
    rate: Floats  # of the residual, for each metre of that travel
    slip_misfit_m2: float  # sums of squares
    jump_misfit_m2: float


def fit_slip(travels_m: Floats, residuals_m: Floats) -> SlipFit:
    """Takes a row for each of three or more frames, over which the wheels have moved."""
    onsets_m = (travels_m[:-1, None] + np.diff(travels_m)[:, None] * _ONSET_SHARES).ravel()
    ramps_m = np.maximum(travels_m - onsets_m[:, None], 0.0)
    best, rate, slip_misfit_m2 = _best_shape(ramps_m, residuals_m)
    steps = np.triu(np.ones((len(travels_m) - 1, len(travels_m))), 1)
    _, _, jump_misfit_m2 = _best_shape(steps, residuals_m)
    onset = best // len(_ONSET_SHARES)
    return SlipFit(onset, float(ramps_m[best, -1]), rate, slip_misfit_m2, jump_misfit_m2)


def _best_shape(shapes: Floats, residuals_m: Floats) -> tuple[int, Floats, float]:
    """The row of `shapes` that fits best as offset + factor × shape, its factor and its misfit."""
    shapes = shapes - shapes.mean(axis=1, keepdims=True)
    residuals_m = residuals_m - residuals_m.mean(axis=0)
    # A matrix product would wake OpenBLAS's threads, which can cost milliseconds.
    products = np.einsum("sf,fa->sa", shapes, residuals_m)
    factors = products / np.maximum(np.square(shapes).sum(axis=1, keepdims=True), 1e-12)
    explained_m2 = (factors * products).sum(axis=1)
    best = int(explained_m2.argmax())
    return best, factors[best], float(np.square(residuals_m).sum() - explained_m2[best])
