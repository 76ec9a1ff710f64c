from collections.abc import Sequence

from uavsim.behavior.owners import Owner, VehicleManager
from uavsim.behavior.protocol import CapabilityBindings
from uavsim.behavior.registry import BehaviorServiceRegistry
from uavsim.behavior.services.movement_controller.messages import MovementControllerRequestMessage
from uavsim.behavior.services.movement_controller.types import (
    MOVEMENT_CONTROLLER,
    MovementControllerState,
)
from uavsim.behavior.transport import Message
from uavsim.errors import InputError


@BehaviorServiceRegistry.register
class MovementController:
    service_type = MOVEMENT_CONTROLLER

    _owner: VehicleManager | None

    def __init__(self, priority: int = 100) -> None:
        self.priority = priority
        self.on_detach()

    @property
    def capability_bindings(self) -> CapabilityBindings:
        return {}

    def on_attach(self, owner: Owner) -> None:
        if not isinstance(owner, VehicleManager):
            raise InputError("it belongs on a vehicle")
        self._owner = owner
        self._state = MovementControllerState(self.service_type, owner.id)

    def process(self, messages: Sequence[Message]) -> tuple[Message, ...]:
        assert self._owner
        if request := self._last_request(messages, self._owner.id):
            location, speed_mps, state = (
                request.target_location,
                request.target_speed_mps,
                self._state,
            )
            if (location, speed_mps) != (state.target_position, state.target_speed_mps):
                self._state = MovementControllerState(
                    self.service_type, state.owner_id, location, speed_mps
                )
            self._owner.control(speed_mps, location, request.passage)
        return ()

    def _last_request(
        self, messages: Sequence[Message], owner_id: str
    ) -> MovementControllerRequestMessage | None:
        for message in reversed(messages):
            is_own = message.src_owner_id == owner_id == message.dst_owner_id
            if is_own and isinstance(message.payload, MovementControllerRequestMessage):
                return message.payload
        return None

    def get_state(self) -> MovementControllerState:
        return self._state

    def on_detach(self) -> None:
        self._owner = None
        self._state = MovementControllerState(self.service_type, "")
