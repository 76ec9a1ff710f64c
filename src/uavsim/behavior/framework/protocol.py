"""What makes an object a behavior service."""

import enum
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from uavsim.behavior.framework.message import Message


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
    """A base for what `get_state` returns. Any frozen dataclass or named tuple will do."""

    service_type: str
    owner_id: str


@runtime_checkable
class BehaviorService(Protocol):
    """A piece of a vehicle's or a roadside unit's behavior, which talks by messages.

    A snapshot holds its attributes, but for those that its class lists in `unsaved`. If they are
    not plain data, define `save_state()` and `load_state(state)`.
    """

    service_type: str
    priority: int  # lower runs earlier

    @property
    def capability_bindings(self) -> CapabilityBindings:
        """The methods that attacks may wrap, by the capability that each one serves."""

    def on_attach(self, owner: Any) -> None:
        """Called once, before the first `process`, with the node that it runs on."""

    def process(self, messages: Sequence[Message]) -> Iterable[Message] | None:
        """Take one tick's messages, and return those to send."""

    def get_state(self) -> Any:
        """What others may see of it, as a frozen dataclass or a named tuple."""

    def on_detach(self) -> None:
        """Called once, when its node leaves or the episode ends."""
