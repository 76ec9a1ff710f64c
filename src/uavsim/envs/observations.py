"""A learner's observation space: built-in parts, and the user's own functions."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from uavsim.envs.functions import NamedFunction
from uavsim.envs.state import BatchState
from uavsim.envs.tasks import StateFunction
from uavsim.errors import InputError, quoted
from uavsim.sim.learning.description import (
    DISCRETE,
    OBSERVATION_NAMES,
    ObservationType,
    usual_action_type,
)
from uavsim.sim.learning.observations import TRUTHS, Part, available_parts
from uavsim.sim.records import Array
from uavsim.sim.simulation import Simulation

Observation = Any  # a dictionary of arrays or, for `observations="NAME"`, that one array

_LARGEST = float(np.finfo(np.float32).max)


def _box_of(part: Part) -> spaces.Box:
    return spaces.Box(part.low, part.high, part.type.shape, np.dtype(part.dtype).type)


class Observations:
    """What one agent observes, in each of the `bodies` that are its copies.

    Attributes:
        sensors: A reader for every built-in part that it has.
        boxes: The space of each part that it observes.
        only: The part that is observed as a plain array, if any.
    """

    def __init__(self, names: Sequence[str] | None, simulation: Simulation, bodies: Array) -> None:
        self._bodies, agent = bodies, simulation.agents[bodies[0]]
        self._parts = parts = available_parts(simulation, int(bodies[0]))
        self.only = names if isinstance(names, str) else ""
        if isinstance(names, str):
            names = [names]
        elif names is None:
            names = [name for name in parts if name not in TRUTHS]
            if agent.vehicle.camera and not agent.built.camera:  # its file describes none
                names = [name for name in names if name != "image"]
            # A sensor's single reading shows no speed, nor where in the air to go.
            if agent.vehicle.body.flies or not names:
                names += sorted({"gates", "goal", "motion"} & parts.keys())
            elif usual_action_type(agent) != DISCRETE:
                names.append("motion")
        if not (isinstance(names, list | tuple) and all(map(parts.__contains__, map(str, names)))):
            raise InputError(
                f"observations: should be a list out of {', '.join(sorted(parts))}, not "
                f"{quoted(names)}. `settings` can fit more sensors, and `extra_observations` takes "
                "functions."
            )
        self.sensors = {name: functools.partial(part.read, bodies) for name, part in parts.items()}
        self._built_in = sorted(set(names))
        self.boxes = {name: _box_of(parts[name]) for name in self._built_in}
        self._own: dict[str, NamedFunction] = {}

    def add_own(self, functions: Mapping[str, StateFunction], state: BatchState) -> None:
        """A trial call on `state` shows each function's shape."""
        if functions and self.only:
            raise InputError("observations: should be a list, to go with `extra_observations`")
        for name, function in functions.items():
            if not isinstance(name, str) or name in OBSERVATION_NAMES:
                raise InputError(
                    f"extra_observations: {quoted(name)} should be a name that no built-in one has"
                )
            own = self._own[name] = NamedFunction(f"extra_observations[{name!r}]", function)
            trial = own(state, "biuf", None)
            shape = trial.shape[1:] or (1,)
            self.boxes[name] = (
                spaces.Box(0, 255, shape, np.uint8)
                if trial.dtype == np.uint8
                else spaces.Box(-_LARGEST, _LARGEST, shape)
            )
        if not self.boxes:
            raise InputError("observations: should be a list of at least one name")
        self.boxes = dict(sorted(self.boxes.items()))

    @functools.cached_property
    def space(self) -> spaces.Space[Any]:
        return self.boxes[self.only] if self.only else spaces.Dict(dict(self.boxes))

    @property
    def types(self) -> dict[str, ObservationType]:
        return {
            name: ObservationType(shape=box.shape) if name in self._own else self._parts[name].type
            for name, box in self.boxes.items()
        }

    def read(self, state: BatchState, worlds: Array | None = None) -> dict[str, Array]:
        """Each part by name, with a row for every world or for each of `worlds`."""
        own = {name: self._read_own(name, state) for name in self._own} if self._own else {}
        if worlds is not None:
            bodies = self._bodies[worlds]
            found = {name: self._parts[name].read(bodies) for name in self._built_in}
            own = {name: values[worlds] for name, values in own.items()}
        else:
            known, sensors = state.readings, self.sensors
            found = {n: known.pop(n) if n in known else sensors[n]() for n in self._built_in}
        return dict(sorted((found | own).items())) if own else found

    def given(self, parts: dict[str, Array], world: int | None = None) -> Observation:
        """What `read` returned, in the form of `space`, for every world or for one."""
        if self.only:
            return parts[self.only] if world is None else parts[self.only][world]
        return parts if world is None else {name: part[world] for name, part in parts.items()}

    def _read_own(self, name: str, state: BatchState) -> Array:
        function, box = self._own[name], self.boxes[name]
        values = function(state, "biuf", None)
        if (values.shape[1:] or (1,)) != box.shape:
            raise function.refusal(f"changed its shape from {box.shape} to {values.shape[1:]}")
        with np.errstate(over="ignore"):
            values = values.astype(box.dtype).reshape(len(state), *box.shape)
        if not (is_finite := np.isfinite(values)).all():
            raise function.not_finite(values, int(np.argwhere(~is_finite)[0, 0]))
        return values
