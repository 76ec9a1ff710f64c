"""The forms that an action can take, and how each becomes a row of commands."""

import math

import numpy as np
from gymnasium import spaces

from uavsim.errors import InputError, quoted
from uavsim.sim.command import DISCRETE_ACTIONS
from uavsim.sim.descriptors import Agility
from uavsim.sim.kernels.jit import kernel
from uavsim.sim.records import BRAKE, FORWARD_MPS, STEER, THROTTLE, Array

MODES = ("discrete", "continuous", "twist")
_DISCRETE = np.array(list(DISCRETE_ACTIONS.values()))


@kernel
def _write(values: Array, first: int, scales: Array, learners: Array, commands: Array) -> bool:
    """Fill columns from `first` on, clamped. Nothing is written unless all values are finite."""
    for value in values.flat:
        if not math.isfinite(value):
            return False
    for number in range(len(learners)):
        row = commands[learners[number]]
        for column in range(len(row)):
            row[column] = 0.0 if column in (THROTTLE, STEER, BRAKE) else math.nan
        for column in range(len(scales)):
            row[first + column] = min(max(values[number, column], -1.0), 1.0) * scales[column] + 0.0
    return True


class Actions:
    """The action space of learners that have the same vehicle, and its translation to commands."""

    def __init__(self, mode: str, agility: Agility) -> None:
        if mode not in MODES:
            raise InputError(f"actions: should be one of {', '.join(MODES)}, not {quoted(mode)}")
        speed_mps, yaw_rate_radps = agility[:2]
        up_mps = max(speed_mps, agility.top_climb_mps)  # one scale for all axes, if it reaches
        twist = mode == "twist"
        self._first = FORWARD_MPS if twist else THROTTLE
        self._scales = (
            np.array([speed_mps, speed_mps, up_mps, yaw_rate_radps]) if twist else np.ones(2)
        )
        self._discrete = mode == "discrete"
        self.space: spaces.Space[object] = (
            spaces.Discrete(len(_DISCRETE))
            if self._discrete
            else spaces.Box(-1, 1, self._scales.shape)
        )

    def apply(self, actions: object, learners: Array, commands: Array) -> None:
        """Write one action for each of `learners` into `commands`, or refuse them all."""
        given = np.asarray(actions)
        if self._discrete:
            whole = given.dtype.kind in "iu" and given.shape == learners.shape
            if not (whole and _CHOICES.issuperset(given.tolist())):
                raise InputError(
                    f"each of {len(learners)} actions should be 0 to 4, not {quoted(actions)}"
                )
            values = _DISCRETE.take(given, 0)
        elif given.shape == (shape := (len(learners), len(self._scales))):
            values = np.array(given, np.float64, order="C")
        else:
            raise InputError(f"actions should have the shape {shape}, not {given.shape}")
        if not _write(values, self._first, self._scales, learners, commands):
            raise InputError(f"actions should be finite, not {quoted(actions)}")


_CHOICES = frozenset(range(len(_DISCRETE)))
