"""The steering laws that `tracking.lateral_controller` can name."""

from collections.abc import Callable
from typing import TypeVar

from uavsim.control.params import ControlParams
from uavsim.control.tracking.context import LateralController, PathTrackingContext
from uavsim.control.tracking.gcp import LateralControlCommand
from uavsim.control.tracking.stanley import StanleyLateralController
from uavsim.errors import InputError, UavsimError, quoted

Result = TypeVar("Result")
LateralFactory = Callable[[ControlParams], LateralController]

_FACTORIES: dict[str, LateralFactory] = {"stanley": StanleyLateralController}


class LateralError(UavsimError):
    """A user's steering law has raised an exception."""


class _Guarded:
    """Tells a user's errors from ours, so that they fail a mission and not the node."""

    def __init__(self, name: str, params: ControlParams) -> None:
        self._name = name
        self._law: LateralController = self._call(lambda: _FACTORIES[name](params))

    def compute(self, context: PathTrackingContext) -> LateralControlCommand:
        return self._call(lambda: LateralControlCommand(*map(float, self._law.compute(context))))

    def reset(self) -> None:
        self._call(lambda: self._law.reset())

    def _call(self, work: Callable[[], Result]) -> Result:
        try:
            return work()
        except Exception as error:
            problem = f"{type(error).__name__}: {error}"[:200]
            raise LateralError(f"the steering law {self._name} failed: {problem}") from error


def register_lateral_controller(name: str, factory: LateralFactory) -> None:
    """Make a steering law known by a name, in any letter case. One is made for each motion."""
    if name.casefold() == "stanley":
        raise InputError("the name stanley is taken")
    _FACTORIES[name.casefold()] = factory


def registered_classes() -> list[type]:
    """Those whose objects a snapshot may hold."""
    return [one for one in _FACTORIES.values() if isinstance(one, type)]


def check_lateral_controller(params: ControlParams) -> None:
    if params.lateral_controller.casefold() not in _FACTORIES:
        problem = f"{quoted(params.lateral_controller)} is none of {', '.join(_FACTORIES)}"
        raise InputError(f"tracking.lateral_controller: {problem}", "tracking.lateral_controller")


def make_lateral_controller(params: ControlParams) -> LateralController:
    check_lateral_controller(params)
    name = params.lateral_controller.casefold()
    return StanleyLateralController(params) if name == "stanley" else _Guarded(name, params)
