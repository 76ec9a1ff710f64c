from uavsim.behavior.driving.passage import Passage
from uavsim.behavior.framework.transport import Message, TransportMessage
from uavsim.behavior.located import Location
from uavsim.behavior.services.movement_controller.messages import MovementControllerRequestMessage
from uavsim.behavior.services.movement_controller.types import MOVEMENT_CONTROLLER


def movement_request(
    owner_id: str,
    service_type: str,
    target_speed_mps: float | None = None,
    target_location: Location | None = None,
    passage: Passage | None = None,
) -> Message:
    """The message by which a service asks its own vehicle's `movement_controller` to drive.

    `owner_id` and `service_type` are the sender's. What is None, the vehicle's planner decides.
    """
    request = MovementControllerRequestMessage(target_speed_mps, target_location, passage)
    return TransportMessage(owner_id, service_type, owner_id, MOVEMENT_CONTROLLER, request)
