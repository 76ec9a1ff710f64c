from collections.abc import Sequence

from uavsim.behavior.framework.owners import Owner, VehicleManager
from uavsim.behavior.framework.protocol import CapabilityBindings
from uavsim.behavior.framework.registry import BehaviorServiceRegistry
from uavsim.behavior.framework.transport import Message
from uavsim.behavior.located import Location
from uavsim.behavior.services.movement_controller.messages import MovementControllerRequestMessage
from uavsim.behavior.services.movement_controller.types import (
    MOVEMENT_CONTROLLER,
    MovementControllerState,
)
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
        if not (requests := self._own_requests(messages, self._owner.id)):
            return ()
        last, state = requests[-1], self._state
        speed_mps, passage = last.target_speed_mps, last.passage
        location = None if last.target_location is None else Location(*last.target_location)
        if passage is None and len(requests) > 1 and (speed_mps is None or speed_mps > 0):
            # A passage is sent only once, and without it the vehicle would wait for ever.
            passage = next((one.passage for one in reversed(requests) if one.passage), None)
        if (location, speed_mps) != (state.target_position, state.target_speed_mps):
            self._state = MovementControllerState(
                self.service_type, state.owner_id, location, speed_mps
            )
        self._owner.control(speed_mps, location, passage)
        return ()

    def _own_requests(
        self, messages: Sequence[Message], owner_id: str
    ) -> list[MovementControllerRequestMessage]:
        return [
            message.payload
            for message in messages
            if isinstance(message.payload, MovementControllerRequestMessage)
            and message.src_owner_id == owner_id == message.dst_owner_id
        ]

    def get_state(self) -> MovementControllerState:
        return self._state

    def on_detach(self) -> None:
        self._owner = None
        self._state = MovementControllerState(self.service_type, "")
