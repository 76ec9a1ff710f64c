"""Hands the tick's last movement request to the vehicle."""

from uavsim.behavior.services.movement_controller.messages import MovementControllerRequestMessage
from uavsim.behavior.services.movement_controller.service import MovementController
from uavsim.behavior.services.movement_controller.types import MovementControllerState
from uavsim.behavior.services.movement_controller.utils import movement_request

__all__ = [
    "MovementController",
    "MovementControllerRequestMessage",
    "MovementControllerState",
    "movement_request",
]
