"""The steering laws that `tracking.lateral_controller` can name."""

from collections.abc import Callable

from uavsim.control.params import ControlParams
from uavsim.control.tracking.context import LateralController
from uavsim.control.tracking.stanley import StanleyLateralController
from uavsim.errors import InputError, quoted

LateralFactory = Callable[[ControlParams], LateralController]

_FACTORIES: dict[str, LateralFactory] = {"stanley": StanleyLateralController}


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
    return _FACTORIES[params.lateral_controller.casefold()](params)
