"""What a model's output means, and the command that it comes to."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from uavsim.autopilot.metadata import ActionSchema, Metadata
from uavsim.errors import InputError, quoted
from uavsim.sim.command import DISCRETE_ACTIONS
from uavsim.sim.learning.description import CONTROLS, DISCRETE

ACTION_NAMES = tuple(DISCRETE_ACTIONS)
STOP, FORWARD, BACK, LEFT, RIGHT = ACTION_NAMES
_LOGITS, _ACTIONS = "action_logits", ("action", "actions")
_DONKEYCAR = {"n_outputs0": "steer", "n_outputs1": "throttle"}
_SPELLINGS = {
    spelling.lower(): name
    for name in ACTION_NAMES + CONTROLS
    for spelling in (name, name.removeprefix("Dir"))
}


class Decision(NamedTuple):
    """`name` is for a real robot; throttle and steer are for the simulator. Positive is right."""

    name: str = STOP
    throttle: float = 0.0
    steer: float = 0.0

    @classmethod
    def named(cls, name: str) -> "Decision":
        return cls(name, *DISCRETE_ACTIONS[name])

    @classmethod
    def continuous(cls, throttle: float, steer: float) -> "Decision":
        throttle, steer = (min(max(value, -1.0), 1.0) for value in (throttle, steer))
        idle = abs(throttle) < 0.15
        if throttle < -0.25:
            name = BACK
        elif abs(steer) > (0.55 if idle else 0.45):
            name = RIGHT if steer > 0 else LEFT
        else:
            name = FORWARD if throttle >= 0.15 else STOP  # a slight reverse must not drive ahead
        return cls(name, throttle, steer)


class Output(NamedTuple):
    """Where a model's action is: in the values of these outputs, end to end."""

    names: tuple[str, ...]
    meanings: tuple[str, ...]  # of its values: the five commands, or the keys of an action type
    is_index: bool = False  # it has one value, which chooses among the meanings

    @property
    def discrete(self) -> bool:
        return self.meanings[0] in ACTION_NAMES

    def wish(self, results: Sequence[npt.NDArray[Any]]) -> "Wish":
        """Raises ValueError for values that cannot be driven by."""
        values = [value for result in results for value in result.ravel().tolist()]
        if len(values) != (1 if self.is_index else len(self.meanings)):
            raise ValueError(f"changed its shape, to {list(results[0].shape)}")
        if not all(map(math.isfinite, values)):
            raise ValueError(f"is not finite: {values}")
        if self.is_index:
            if values[0] not in range(count := len(self.meanings)):
                raise ValueError(f"should be an action from 0 to {count - 1}, not {values[0]}")
            values = [0.0 if number == values[0] else -math.inf for number in range(count)]
        return Wish(dict(zip(self.meanings, values, strict=True)))


class Wish(NamedTuple):
    """What a model asks for, before the safety filter."""

    values: Mapping[str, float]  # logits by command, or the values of an action by key

    @property
    def logits(self) -> tuple[float, ...]:
        """In the order of DISCRETE_ACTIONS, with -inf for an action that the model lacks."""
        if self.values.keys().isdisjoint(ACTION_NAMES):
            return ()
        return tuple(self.values.get(name, -np.inf) for name in ACTION_NAMES)

    @property
    def probabilities(self) -> tuple[float, ...]:
        if not (logits := self.logits):
            return ()
        weights = np.exp(np.subtract(logits, max(logits)))
        return tuple((weights / weights.sum()).tolist())

    def decision(self, may_reverse: bool = True) -> Decision:
        """Only for the five commands, and for throttle and steer."""
        if "steer" in self.values:
            throttle = self.values["throttle"]
            return Decision.continuous(
                throttle if may_reverse else max(throttle, 0.0), self.values["steer"]
            )
        allowed = [name for name in self.values if may_reverse or name != BACK]
        return Decision.named(max(allowed, key=self.values.__getitem__))


def read_output(results: Mapping[str, Any], metadata: Metadata, assumptions: list[str]) -> Output:
    """Find the actions among the results of a trial run, since declared shapes may be dynamic."""
    tensors = {name: value for name, value in results.items() if isinstance(value, np.ndarray)}
    arrays = {name: value for name, value in tensors.items() if value.dtype.kind == "f"}
    kind, listed = metadata.action_schema.type.lower(), _meanings(metadata.action_schema)
    if described := metadata.trained_with:
        listed = ACTION_NAMES if described.actions.name == DISCRETE else described.actions.keys
    elif not listed and all(name in arrays and arrays[name].size == 1 for name in _DONKEYCAR):
        assumptions.append("The outputs are taken to be Donkeycar's steering and throttle.")
        return Output(tuple(_DONKEYCAR), tuple(_DONKEYCAR.values()))
    if listed:
        choices = [listed]
    elif _LOGITS in arrays or kind.startswith("discrete"):
        choices = [ACTION_NAMES]
    else:
        choices = [CONTROLS] if kind.startswith("continuous") else [CONTROLS, ACTION_NAMES]
    if _LOGITS in arrays:
        tensors = arrays = {_LOGITS: arrays[_LOGITS]}
    fitting = [
        Output((name,), meanings)
        for name, array in arrays.items()
        for meanings in choices
        if array.size == len(meanings)
    ]
    fitting += [
        Output((name,), choices[-1], is_index=True)
        for name, value in tensors.items()
        if value.dtype.kind in "iu" and value.size == 1 and choices[-1][0] in ACTION_NAMES
    ]
    fitting = [one for one in fitting if one.names[0] in _ACTIONS] or fitting
    if not fitting:
        wanted = " or ".join(f"[1,{len(each)}] ({', '.join(each)})" for each in choices)
        found = ", ".join(
            f"{quoted(name)} {value.dtype} {list(value.shape)}"
            if isinstance(value, np.ndarray)
            else f"{quoted(name)}, which is no tensor"
            for name, value in list(results.items())[:8]
        )
        index = ", or an integer that chooses one" * (choices[-1][0] in ACTION_NAMES)
        raise InputError(
            f"The model's output should be floats of shape {wanted}{index}. It has {found}."
            + " Any other type of action needs the metadata trainedWith." * (not listed)
        )
    output = fitting[0]
    if not listed or len(fitting) > 1:
        meanings = ", ".join(output.meanings)
        what = "the index of one of " * output.is_index + meanings
        assumptions.append(f"Output {quoted(output.names[0])} is taken to be {what}.")
    return output


def _meanings(schema: ActionSchema) -> tuple[str, ...]:
    meanings = tuple(_SPELLINGS.get(action.lower(), "") for action in schema.actions)
    distinct = set(meanings)
    discrete = distinct <= set(ACTION_NAMES) and not schema.type.lower().startswith("continuous")
    controls = distinct == set(CONTROLS) and not schema.type.lower().startswith("discrete")
    if meanings and not (len(distinct) == len(meanings) > 1 and (discrete or controls)):
        raise InputError(
            f"metadata actionSchema.actions: should list, once each, two or more of "
            f"{', '.join(ACTION_NAMES)} for a discrete model, or throttle and steer for a "
            f"continuous one, not {quoted(list(schema.actions))}"
        )
    return meanings
