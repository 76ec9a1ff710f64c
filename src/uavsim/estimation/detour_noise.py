"""The model of Detour's noise: a white part, and a part that wanders and so cannot be averaged."""

import math

AVERAGED_STEPS = 100
LEAST_SHARE = 0.01  # of the variance, for either part
LARGEST_STEP_SIGMAS = 4.0  # a larger step is a jump or slip, and counts as no more than this
LEAST_PERSISTENCE = 0.5  # frames that are less alike cannot tell the two parts apart


def persistence(interval_s: float, correlation_s: float) -> float:
    """The share of a first-order Gauss-Markov error that is left after an interval."""
    return math.exp(-interval_s / correlation_s) if correlation_s else 0.0


class NoiseSplit:
    """Learns how much of a known noise is white, from its steps between frames.

    Before the first step, either part is taken to be as large as the whole.
    """

    def __init__(self, sigma: float) -> None:
        self.sigma = sigma
        self._white_share = 1.0  # above 1 if Detour is noisier than declared
        self._steps = 1

    @property
    def white_variance(self) -> float:
        return max(self._white_share, LEAST_SHARE) * self.sigma**2

    @property
    def correlated_sigma(self) -> float:
        share = min(1 + 1 / self._steps - self._white_share, 1.0)
        return math.sqrt(max(share, LEAST_SHARE)) * self.sigma

    def add(self, squared_step: float, kept: float) -> None:
        """`squared_step` is for one axis, and `kept` the `persistence` between the two frames."""
        if kept < LEAST_PERSISTENCE:
            return
        usual = 1 - kept + kept * max(self._white_share, LEAST_SHARE)
        seen = min(squared_step / (2 * self.sigma**2), LARGEST_STEP_SIGMAS**2 * usual)
        self._steps = min(self._steps + 1, AVERAGED_STEPS)
        self._white_share += ((seen - 1 + kept) / kept - self._white_share) / self._steps
