"""A learner's action space, and how its actions become rows of commands."""

import math

import numpy as np
from gymnasium import spaces

from uavsim.errors import InputError, quoted
from uavsim.geometry.pose import Twist
from uavsim.sim.command import DISCRETE_ACTIONS
from uavsim.sim.kernels.jit import kernel
from uavsim.sim.learning.description import CONTROLS, DISCRETE, action_types, usual_action_type
from uavsim.sim.records import BRAKE, STEER, THROTTLE, Array
from uavsim.sim.specs import Agent

_DISCRETE = np.array(list(DISCRETE_ACTIONS.values()))
_CHOICES = frozenset(range(len(_DISCRETE)))


@kernel
def _write(values: Array, form: Array, learners: Array, commands: Array, history: Array) -> None:
    """The rows of `form` are each value's column, middle and scale."""
    for number in range(len(learners)):
        row = commands[learners[number]]
        for column in range(len(row)):
            row[column] = 0.0 if column in (THROTTLE, STEER, BRAKE) else math.nan
        for part in range(values.shape[1]):
            value = min(max(values[number, part], -1.0), 1.0)
            history[1, number, part], history[0, number, part] = history[0, number, part], value
            row[int(form[0, part])] = form[1, part] + value * form[2, part]


@kernel
def _are_finite(values: Array) -> bool:
    for value in values.flat:
        if not math.isfinite(value):
            return False
    return True


class Actions:
    """The actions of one agent, in each of the `bodies` that are its copies.

    Attributes:
        history: Each copy's last action and the one before, as values from -1 to 1.
    """

    def __init__(self, name: str | None, agent: Agent, bodies: Array) -> None:
        types = action_types(agent)
        name = usual_action_type(agent) if name is None else name
        if not (isinstance(name, str) and name in types):
            raise InputError(
                f"actions: should be one of {', '.join(types)} for a {agent.vehicle.id}, "
                f"not {quoted(name)}"
            )
        self.type, self._bodies = types[name], bodies
        channels = (channel.id for channel in agent.vehicle.channels)
        columns = [*CONTROLS, "brake", *Twist._fields, *channels]
        keys, middles, scales = self.type.keys, self.type.middles, self.type.scales
        self._form = np.array([[*map(columns.index, keys)], middles, scales], np.float64)
        self._shape, self._is_discrete = (len(bodies), len(keys)), name == DISCRETE
        self.history = np.zeros((2, *self._shape))
        self.space: spaces.Space[object] = (
            spaces.Discrete(len(_DISCRETE))
            if self._is_discrete
            else spaces.Box(-1, 1, (len(keys),))
        )

    def checked(self, actions: object) -> Array:
        """The values of one action for each copy. Anything else is refused."""
        given, count = np.asarray(actions), len(self._bodies)
        if self._is_discrete:
            whole = given.dtype.kind in "iu" and given.shape == (count,)
            if not (whole and _CHOICES.issuperset(given.tolist())):
                raise InputError(f"each of {count} actions should be 0 to 4, not {quoted(actions)}")
            return _DISCRETE.take(given, 0)
        if given.dtype.kind not in "biuf":
            raise InputError(f"actions should be numbers, not {quoted(actions)}")
        if given.shape != self._shape:
            first = int(count == 1 and given.shape[:1] == (1,))  # one world's has no batch axis
            raise InputError(
                f"{self.type.name} actions should have the shape {self._shape[first:]}, "
                f"not {given.shape[first:]}"
            )
        if not _are_finite(values := np.array(given, np.float64, order="C")):
            raise InputError(f"actions should be finite, not {quoted(actions)}")
        return values

    def note_stop(self) -> None:
        """This step has no action."""
        self.history[1], self.history[0] = self.history[0], 0.0

    def apply(self, values: Array, commands: Array) -> None:
        """Write what `checked` returned into the simulation's `commands`."""
        _write(values, self._form, self._bodies, commands, self.history)
