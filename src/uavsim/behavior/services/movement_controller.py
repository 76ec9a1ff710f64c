"""Hands the tick's last movement request to the vehicle."""

from collections.abc import Sequence
from dataclasses import dataclass

from uavsim.behavior.driving.passage import Passage
from uavsim.behavior.framework.message import Message, TransportMessage
from uavsim.behavior.framework.owners import Owner, VehicleManager
from uavsim.behavior.framework.protocol import CapabilityBindings, ServiceState
from uavsim.behavior.framework.registry import BehaviorServiceRegistry
from uavsim.behavior.located import Location
from uavsim.errors import InputError

MOVEMENT_CONTROLLER = "movement_controller"


@dataclass(frozen=True)
class MovementControllerState(ServiceState):
    target_position: Location | None = None
    target_speed_mps: float | None = None


@dataclass(frozen=True)
class MovementControllerRequestMessage:
    """How a service wants its vehicle driven. What is None, its own planner decides."""

    target_speed_mps: float | None = None
    target_location: Location | None = None
    passage: Passage | None = None  # sent once; the vehicle keeps it
    headway_s: float | None = None  # the least time behind the vehicle ahead, beyond 2 m


def movement_request(
    owner_id: str,
    service_type: str,
    target_speed_mps: float | None = None,
    target_location: Location | None = None,
    passage: Passage | None = None,
    headway_s: float | None = None,
) -> Message:
    """The message by which a service asks its own vehicle's `movement_controller` to drive.

    `owner_id` and `service_type` are the sender's. What is None, the vehicle's planner decides.
    """
    request = MovementControllerRequestMessage(
        target_speed_mps, target_location, passage, headway_s
    )
    return TransportMessage(owner_id, service_type, owner_id, MOVEMENT_CONTROLLER, request)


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
        owner_id = self._owner.id
        requests = [
            message.payload
            for message in messages
            if isinstance(message.payload, MovementControllerRequestMessage)
            and message.src_owner_id == owner_id == message.dst_owner_id
        ]
        if not requests:
            return ()
        last, state = requests[-1], self._state
        speed_mps, passage = last.target_speed_mps, last.passage
        location = None if last.target_location is None else Location(*last.target_location)
        if passage is None and len(requests) > 1 and (speed_mps is None or speed_mps > 0):
            # A passage is sent only once, and without it the vehicle would wait for ever.
            passage = next((one.passage for one in reversed(requests) if one.passage), None)
        if (location, speed_mps) != (state.target_position, state.target_speed_mps):
            self._state = MovementControllerState(self.service_type, owner_id, location, speed_mps)
        self._owner.control(speed_mps, location, passage, last.headway_s)
        return ()

    def get_state(self) -> MovementControllerState:
        return self._state

    def on_detach(self) -> None:
        self._owner = None
        self._state = MovementControllerState(self.service_type, "")
