"""Wrapping a capability's binding, so that a stage sees and changes what it returns."""

import functools
from collections import Counter
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass, field
from typing import Any

from uavsim.behavior.framework.manager import MOST_MESSAGES_A_TICK
from uavsim.behavior.framework.protocol import BehaviorService, Capability
from uavsim.sim.randomness import Stream

Layer = Callable[[list[Any]], list[Any]]

# To which a stage may swell what one call returns. A service may have two bindings that send.
MOST_ITEMS = MOST_MESSAGES_A_TICK // 2


@dataclass(eq=False)
class Tap:
    """One stage's place on one binding of one service."""

    node_id: str
    service_type: str
    capability: Capability
    random: Stream
    effect: Counter[str]  # of the whole stage; the results show it
    clock: Callable[[], float]
    memory: dict[str, Any] = field(default_factory=dict)  # the stage's own

    @property
    def time_s(self) -> float:
        return self.clock()


class _Wrapper:
    """Stands in for a binding. Layers apply in the order in which they were put on."""

    def __init__(self, original: Callable[..., Any]) -> None:
        self.original = original
        self.layers: list[Layer] = []
        self.undo: list[Callable[[], object]] = []

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        result = self.original(*arguments, **keywords)
        is_many = type(result) in (tuple, list) or hasattr(result, "__next__")
        items = list(result) if is_many else [] if result is None else [result]
        for layer in tuple(self.layers):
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


def wrap(service: BehaviorService, capability: Capability, layer: Layer) -> Callable[[], None]:
    """Returns what takes `layer` off again. With the last one gone, the service is as it was."""
    binding = service.capability_bindings[capability]
    wrapper = binding if isinstance(binding, _Wrapper) else _install(service, capability, binding)
    wrapper.layers.append(layer)

    def unwrap() -> None:
        wrapper.layers.remove(layer)
        while not wrapper.layers and wrapper.undo:
            wrapper.undo.pop()()

    return unwrap


def _install(service: BehaviorService, capability: Capability, binding: Any) -> _Wrapper:
    holders, kept = _places(service, binding)
    wrapper = _Wrapper(binding)
    for holder in holders:
        # The instance's attribute hides the method, also from the service's own calls.
        vars(holder)[binding.__name__] = wrapper
        wrapper.undo.append(functools.partial(vars(holder).pop, binding.__name__))
    if kept is not None:
        kept[capability] = wrapper
        wrapper.undo.append(lambda: kept.update({capability: binding}))
    return wrapper
