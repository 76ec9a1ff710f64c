"""Asks, on every tick, that the vehicle's own planner drive."""

from collections.abc import Sequence
from dataclasses import dataclass

from uavsim.behavior.framework.message import Message
from uavsim.behavior.framework.owners import Owner
from uavsim.behavior.framework.protocol import CapabilityBindings, ServiceState
from uavsim.behavior.framework.registry import BehaviorServiceRegistry
from uavsim.behavior.services.movement_controller import movement_request


@dataclass(frozen=True)
class DefaultMovementRequestState(ServiceState):
    """It has nothing to show beyond its type and its owner."""


@BehaviorServiceRegistry.register
class DefaultMovementRequest:
    """It runs early, so that any later service's request wins."""

    service_type = "default_movement_request"

    _requests: tuple[Message, ...]

    def __init__(self, priority: int = 3) -> None:
        self.priority = priority
        self.on_detach()

    @property
    def capability_bindings(self) -> CapabilityBindings:
        return {}

    def on_attach(self, owner: Owner) -> None:
        self._requests = (movement_request(owner.id, self.service_type),)
        self._state = DefaultMovementRequestState(self.service_type, owner.id)

    def process(self, messages: Sequence[Message]) -> tuple[Message, ...]:
        return self._requests

    def get_state(self) -> DefaultMovementRequestState:
        return self._state

    def on_detach(self) -> None:
        self._requests = ()
        self._state = DefaultMovementRequestState(self.service_type, "")
