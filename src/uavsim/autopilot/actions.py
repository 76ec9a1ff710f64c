"""What a model's output means, and the command that it comes to."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from uavsim.autopilot.metadata import ActionSchema
from uavsim.errors import InputError, quoted
from uavsim.sim.command import DISCRETE_ACTIONS

ACTION_NAMES = tuple(DISCRETE_ACTIONS)
STOP, FORWARD, BACK, LEFT, RIGHT = ACTION_NAMES
_CONTROLS = ("throttle", "steer")
_LOGITS = "action_logits"
_SPELLINGS = {
    spelling.lower(): name
    for name in ACTION_NAMES + _CONTROLS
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
    name: str
    meanings: tuple[str, ...]  # of its values: actions, or throttle and steer

    @property
    def discrete(self) -> bool:
        return self.meanings[0] in ACTION_NAMES


class Wish(NamedTuple):
    """What a model asks for, before the safety filter."""

    values: Mapping[str, float]  # logits by action, or throttle and steer

    @property
    def logits(self) -> tuple[float, ...]:
        """In the order of DISCRETE_ACTIONS, with -inf for an action that the model lacks."""
        if "steer" in self.values:
            return ()
        return tuple(self.values.get(name, -np.inf) for name in ACTION_NAMES)

    @property
    def probabilities(self) -> tuple[float, ...]:
        if not (logits := self.logits):
            return ()
        weights = np.exp(np.subtract(logits, max(logits)))
        return tuple((weights / weights.sum()).tolist())

    def decision(self, may_reverse: bool = True) -> Decision:
        if "steer" in self.values:
            throttle = self.values["throttle"]
            return Decision.continuous(
                throttle if may_reverse else max(throttle, 0.0), self.values["steer"]
            )
        allowed = [name for name in self.values if may_reverse or name != BACK]
        return Decision.named(max(allowed, key=self.values.__getitem__))


def read_output(results: Mapping[str, Any], schema: ActionSchema, assumptions: list[str]) -> Output:
    """Find the actions among the results of a trial run, since declared shapes may be dynamic."""
    arrays: dict[str, npt.NDArray[Any]] = {
        name: value
        for name, value in results.items()
        if isinstance(value, np.ndarray) and value.dtype.kind == "f"
    }
    kind, listed = schema.type.lower(), _meanings(schema)
    if listed:
        choices = [listed]
    elif _LOGITS in arrays or kind.startswith("discrete"):
        choices = [ACTION_NAMES]
    else:
        choices = [_CONTROLS] if kind.startswith("continuous") else [_CONTROLS, ACTION_NAMES]
    if _LOGITS in arrays:
        arrays = {_LOGITS: arrays[_LOGITS]}
    fitting = [
        Output(name, meanings)
        for name, array in arrays.items()
        for meanings in choices
        if array.size == len(meanings)
    ]
    if not fitting:
        wanted = " or ".join(f"[1,{len(each)}] ({', '.join(each)})" for each in choices)
        found = ", ".join(
            f"{quoted(name)} {value.dtype} {list(value.shape)}"
            if isinstance(value, np.ndarray)
            else f"{quoted(name)}, which is no tensor"
            for name, value in list(results.items())[:8]
        )
        raise InputError(f"The model's output should be floats of shape {wanted}. It has {found}.")
    output = fitting[0]
    if not listed or len(fitting) > 1:
        meanings = ", ".join(output.meanings)
        assumptions.append(f"Output {quoted(output.name)} is taken to be {meanings}.")
    return output


def _meanings(schema: ActionSchema) -> tuple[str, ...]:
    meanings = tuple(_SPELLINGS.get(action.lower(), "") for action in schema.actions)
    distinct = set(meanings)
    discrete = distinct <= set(ACTION_NAMES) and not schema.type.lower().startswith("continuous")
    controls = distinct == set(_CONTROLS) and not schema.type.lower().startswith("discrete")
    if meanings and not (len(distinct) == len(meanings) > 1 and (discrete or controls)):
        raise InputError(
            f"metadata actionSchema.actions: should list, once each, two or more of "
            f"{', '.join(ACTION_NAMES)} for a discrete model, or throttle and steer for a "
            f"continuous one, not {quoted(list(schema.actions))}"
        )
    return meanings
