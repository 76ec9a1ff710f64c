from dataclasses import dataclass

from uavsim.behavior.located import Location
from uavsim.behavior.protocol import ServiceState

MOVEMENT_CONTROLLER = "movement_controller"


@dataclass(frozen=True)
class MovementControllerState(ServiceState):
    target_position: Location | None = None
    target_speed_mps: float | None = None
