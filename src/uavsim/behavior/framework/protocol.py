"""What makes an object a behavior service."""

import enum
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from uavsim.behavior.framework.transport import Message


class Capability(enum.StrEnum):
    """The stages of a service that others may watch and that attacks may wrap."""

    REQUEST_OBSERVE = "request.observe"
    REQUEST_SUBMIT = "request.submit"
    RESPONSE_OBSERVE = "response.observe"
    RESPONSE_SUBMIT = "response.submit"
    COMMAND_SUBMIT = "command.submit"
    STATE_OBSERVE = "state.observe"


CapabilityBindings = Mapping[Capability, Callable[..., Any]]


@dataclass(frozen=True)
class ServiceState:
    """A base for states. Any frozen dataclass or named tuple will do."""

    service_type: str
    owner_id: str


@runtime_checkable
class BehaviorService(Protocol):
    service_type: str
    priority: int  # lower runs earlier

    @property
    def capability_bindings(self) -> CapabilityBindings: ...

    def on_attach(self, owner: Any) -> None: ...

    def process(self, messages: Sequence[Message]) -> Iterable[Message] | None: ...

    def get_state(self) -> Any: ...

    def on_detach(self) -> None: ...
