"""Wrapping a capability's binding, so that a stage sees and changes what it returns."""

import bisect
import contextlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from uavsim.behavior.framework.manager import MOST_MESSAGES_A_TICK
from uavsim.behavior.framework.protocol import BehaviorService, Capability
from uavsim.sim.randomness import Stream

Layer = Callable[[list[Any]], list[Any]]

# To which a stage may swell what one call returns. A service may have two bindings that send.
MOST_ITEMS = MOST_MESSAGES_A_TICK // 2


@dataclass(eq=False)
class Tap:
    """One stage's place on one binding of one service, which `tamper` is handed.

    `random` gives draws that repeat with the seed, and `memory` lasts while the stage is on.
    """

    unsaved = ("clock",)

    node_id: str
    service_type: str
    capability: Capability
    random: Stream
    effect: Counter[str]  # of the whole stage; the results show it
    clock: Callable[[], float]
    memory: dict[str, Any] = field(default_factory=dict)  # the stage's own

    @property
    def time_s(self) -> float:
        """The simulation's time."""
        return self.clock()


class _Wrapper:
    """Stands in for a binding. Layers apply by rank, then in the order in which they came."""

    def __init__(
        self,
        original: Any,
        capability: Capability,
        holders: list[Any],
        kept: MutableMapping[Any, Any] | None,
    ) -> None:
        self.original, self._capability = original, capability
        self._holders, self._kept = holders, kept
        self.layers: list[tuple[int, Layer]] = []

    def put_on(self) -> None:
        for holder in self._holders:
            # The instance's attribute hides the method, also from the service's own calls.
            vars(holder)[self.original.__name__] = self
        if self._kept is not None:
            self._kept[self._capability] = self

    def take_off(self) -> None:
        for holder in self._holders:
            del vars(holder)[self.original.__name__]
        if self._kept is not None:
            self._kept[self._capability] = self.original

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        result = self.original(*arguments, **keywords)
        is_many = type(result) in (tuple, list) or hasattr(result, "__next__")
        items = list(result) if is_many else [] if result is None else [result]
        for _, layer in tuple(self.layers):
            items = layer(items)
        if is_many:
            return items if type(result) is list else tuple(items)
        return items[0] if items else None


def can_wrap(service: BehaviorService, capability: Capability) -> bool:
    binding = service.capability_bindings.get(capability)
    return isinstance(binding, _Wrapper) or (binding is not None and any(_places(service, binding)))


def _places(
    service: BehaviorService, binding: Any
) -> tuple[list[Any], MutableMapping[Any, Any] | None]:
    """What a service can reach a binding through: the object of a method, and a map it keeps."""
    holder, bindings = getattr(binding, "__self__", None), service.capability_bindings
    is_open = isinstance(getattr(holder, "__dict__", None), dict)  # neither a class nor slotted
    is_method = is_open and getattr(holder, binding.__name__, None) == binding
    kept = bindings if isinstance(bindings, MutableMapping) else None
    return [holder] if is_method else [], kept if kept is service.capability_bindings else None


class Wrapping(NamedTuple):
    """One layer on one binding. Calling it takes the layer off."""

    wrapper: _Wrapper
    layer: tuple[int, Layer]  # with its rank

    @property
    def position(self) -> int:
        return self.wrapper.layers.index(self.layer)

    def __call__(self) -> None:
        self.wrapper.layers.remove(self.layer)
        if not self.wrapper.layers:
            self.wrapper.take_off()


def wrap(service: BehaviorService, capability: Capability, layer: Layer, rank: int = 0) -> Wrapping:
    """Put `layer` over those up to its rank. With the last one gone, the service is as it was."""
    wrapper = service.capability_bindings[capability]
    if not isinstance(wrapper, _Wrapper):
        wrapper = _Wrapper(wrapper, capability, *_places(service, wrapper))
        wrapper.put_on()
    bisect.insort(wrapper.layers, (rank, layer), key=lambda one: one[0])
    return Wrapping(wrapper, (rank, layer))


@contextlib.contextmanager
def lifted(wrappings: Iterable[Wrapping]) -> Iterator[None]:
    """In the block, the services hold their own bindings, so that they can be saved."""
    with contextlib.ExitStack() as stack:
        for wrapper in dict.fromkeys(one.wrapper for one in wrappings):
            wrapper.take_off()
            stack.callback(wrapper.put_on)
        yield
