"""Tells the other services of a node where it is."""

from collections.abc import Sequence
from dataclasses import dataclass

from uavsim.behavior.framework.message import BROADCAST_SERVICE_TYPE, Message, TransportMessage
from uavsim.behavior.framework.owners import Owner
from uavsim.behavior.framework.protocol import Capability, CapabilityBindings, ServiceState
from uavsim.behavior.framework.registry import BehaviorServiceRegistry
from uavsim.behavior.located import Localization


@dataclass(frozen=True)
class SelfInformerResponse:
    """Where the sending node is."""

    localization: Localization


@dataclass(frozen=True)
class SelfInformerState(ServiceState):
    localization: Localization | None


def own_localization(messages: Sequence[Message], owner_id: str) -> Localization | None:
    """What this node's `self_informer` said last among `messages`."""
    for message in reversed(messages):
        if type(message.payload) is SelfInformerResponse and message.src_owner_id == owner_id:
            return message.payload.localization
    return None


@BehaviorServiceRegistry.register
class SelfInformer:
    service_type = "self_informer"
    payload_types = (SelfInformerResponse,)

    _owner: Owner | None
    _localization: Localization | None

    def __init__(self, priority: int = 1) -> None:
        self.priority = priority
        self.on_detach()

    @property
    def capability_bindings(self) -> CapabilityBindings:
        return {Capability.REQUEST_SUBMIT: self._build_reports}

    def on_attach(self, owner: Owner) -> None:
        self._owner, self._owner_id = owner, owner.id

    def process(self, messages: Sequence[Message]) -> tuple[Message, ...]:
        assert self._owner
        self._localization = self._owner.localization
        return self._build_reports(self._localization)

    def _build_reports(self, localization: Localization) -> tuple[Message, ...]:
        own, report = self._owner_id, SelfInformerResponse(localization)
        return (TransportMessage(own, self.service_type, own, BROADCAST_SERVICE_TYPE, report),)

    def get_state(self) -> SelfInformerState:
        return SelfInformerState(self.service_type, self._owner_id, self._localization)

    def on_detach(self) -> None:
        self._owner = None
        self._owner_id = ""
        self._localization = None
