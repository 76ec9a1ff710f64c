"""Calling a task's functions, so that whatever is wrong with one is told under its name."""

import numpy as np

from uavsim.envs.state import BatchState
from uavsim.envs.tasks import StateFunction
from uavsim.errors import InputError, quoted
from uavsim.sim.records import Array


class NamedFunction:
    """A function of the batch state, and the argument that it was given as."""

    def __init__(self, argument: str, function: StateFunction) -> None:
        if not callable(function):
            raise InputError(
                f"{argument}: should be a function of the batch state, not {quoted(function)}"
            )
        self._argument, self.function = argument, function

    def __call__(self, state: BatchState, kinds: str, shape: tuple[int, ...] | None) -> Array:
        """Its result, which has one of these NumPy `kinds`, and the shape if one is given."""
        try:
            result = self.function(state)
            values = np.asarray(result)
        except Exception as error:
            raise self.refusal(f"raised {type(error).__name__}: {error}") from error
        if values.dtype.kind not in kinds:
            wanted = "booleans" if kinds == "b" else "numbers"
            raise self.refusal(f"should return {wanted}, not {quoted(result)}")
        if values.shape != shape and (shape or values.shape[:1] != (len(state),)):
            raise self.refusal(
                f"should return a value for each world, of shape {shape or f'({len(state)}, …)'}, "
                f"not {values.shape}"
            )
        return values

    def not_finite(self, values: Array, world: int) -> InputError:
        return self.refusal(f"returned {quoted(values[world].tolist())} for world {world}")

    def refusal(self, problem: str) -> InputError:
        function = getattr(self.function, "func", self.function)  # of a functools.partial
        name = getattr(function, "__name__", type(function).__name__)
        return InputError(f"{self._argument}: the function {name} {problem}")
