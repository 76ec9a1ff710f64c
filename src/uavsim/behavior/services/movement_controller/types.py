from dataclasses import dataclass

from uavsim.behavior.framework.protocol import ServiceState
from uavsim.behavior.located import Location

MOVEMENT_CONTROLLER = "movement_controller"


@dataclass(frozen=True)
class MovementControllerState(ServiceState):
    target_position: Location | None = None
    target_speed_mps: float | None = None
