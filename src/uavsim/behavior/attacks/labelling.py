"""Finding out which messages a stage tampered with, whatever the stage does, and labelling them.

A stage is handed copies. Each copy that it returns unchanged, once and in the same call, stands
for its original. Everything else that it returns is tampered.
"""

import contextlib
import copy
import dataclasses
import io
import itertools
import pickle
from collections.abc import Callable, Iterable, Sequence
from types import FunctionType
from typing import Any

from uavsim.behavior.attacks.taps import MOST_ITEMS, Tap
from uavsim.behavior.framework.message import (
    OUTSIDER,
    Message,
    Tampering,
    TransportMessage,
    check_envelope,
    copied,
    is_immutable,
    tampering_of,
)
from uavsim.behavior.framework.protocol import Capability
from uavsim.behavior.reception import Reception

OUT_OF_REACH = "out_of_reach"  # in a stage's effect: messages that an outsider could not see
WITHIN_A_NODE = (Capability.COMMAND_SUBMIT, Capability.STATE_OBSERVE)
_INCOMING = (Capability.REQUEST_OBSERVE, Capability.RESPONSE_OBSERVE)


class OutOfReachError(Exception):
    """An outsider's stage is on a binding whose items never go on the air."""


class Labeller:
    """Runs stages, and carries their labels to the radio or to the receiver's verdicts."""

    def __init__(self, reception: Reception) -> None:
        self._reception = reception
        self._unsent: dict[int, tuple[Any, Tampering]] = {}  # made while this service runs

    def apply(
        self,
        tamper: Callable[[list[Any], Tap], Iterable[Any]],
        items: list[Any],
        tap: Tap,
        tampering: Tampering,
    ) -> tuple[list[Any], bool]:
        """What the service gets in place of `items`, and whether the stage changed anything."""
        is_outsider = tampering.attacker == OUTSIDER
        passing, items = self._split(items, tap) if is_outsider else ([], items)
        handed = list(map(_for_a_stage, items))
        # By `id`, as a stage may hold on to them. Items that are no messages may be one object.
        waiting: dict[int, list[tuple[int, bytes | None]]] = {}
        for place, item in reversed(list(enumerate(handed))):
            waiting.setdefault(id(item), []).append((place, _fingerprint(item)))
        returned = list(itertools.islice(tamper(list(handed), tap), max(len(items), MOST_ITEMS)))
        if is_outsider or (items and isinstance(items[0], TransportMessage)):
            for item in returned:
                check_envelope(item)
        tap.effect["seen"] += len(items)

        places = []  # of each returned item's original
        for item in returned:
            place, before = alike.pop() if (alike := waiting.get(id(item))) else (None, None)
            places.append(place if before is None or before == _fingerprint(item) else None)
        for place in set(range(len(items))).difference(places):
            self._unsent.pop(id(items[place]), None)
            if tap.capability in _INCOMING:
                self._reception.intercept(tap.node_id, items[place])
        for item, place in zip(returned, places, strict=True):
            passing += self._labelled(item, tap, tampering) if place is None else [items[place]]
        return passing, places != list(range(len(items)))

    def _split(self, items: list[Any], tap: Tap) -> tuple[list[Any], list[Any]]:
        """The messages that stay within the node, and those on the air."""
        within: list[Any] = []
        on_air: list[Any] = []
        for item in items:
            if not isinstance(item, TransportMessage):
                raise OutOfReachError(
                    f"an outsider reaches only whole messages, but {tap.capability} of "
                    f"{tap.service_type} returns a {type(item).__name__}"
                )
            (within if self._is_within(item, tap) else on_air).append(item)
        tap.effect[OUT_OF_REACH] += len(within)
        return within, on_air

    def _is_within(self, message: Message, tap: Tap) -> bool:
        if tap.capability not in _INCOMING:
            return message.dst_owner_id == tap.node_id
        is_own = message.src_owner_id == tap.node_id == message.dst_owner_id
        return is_own and not self._reception.has_arrived(tap.node_id, message)

    def _labelled(self, item: Any, tap: Tap, tampering: Tampering) -> list[Any]:
        """A tampered item as the service gets it, or nothing."""
        is_outsider = tampering.attacker == OUTSIDER
        if not isinstance(item, TransportMessage):
            if tap.capability not in (*_INCOMING, *WITHIN_A_NODE):
                self._unsent[id(item)] = item, tampering
            return [item]
        if tap.capability in _INCOMING:
            item = copied(item)
            if self._is_within(item, tap) and not is_outsider:
                return [item]
            return [item] if self._reception.inject(tap.node_id, item, tampering) else []
        if self._is_within(item, tap):  # readdressed, it would get past the radio and its check
            tap.effect[OUT_OF_REACH] += is_outsider
            return [] if is_outsider else [item]
        item = copied(item, tampering)
        self._unsent[id(item)] = item, tampering
        return [item]

    def trace(self, node_id: str, outputs: Sequence[Message]) -> Sequence[Message]:
        """A service's messages, labelled if it may have built them from tampered items."""
        if not self._unsent:
            return outputs
        unsent, self._unsent = self._unsent, {}
        for message in outputs:
            unsent.pop(id(message), None)
        if not unsent:
            return outputs
        labels = (label for _, label in unsent.values())
        tampering = max(labels, key=lambda label: label.attacker == OUTSIDER)
        return [
            one if one.dst_owner_id == node_id or tampering_of(one) else copied(one, tampering)
            for one in outputs
        ]


def _is_frozen(value: Any) -> bool:
    """All the way down: a frozen dataclass that holds a list or an array has no hash."""
    try:
        return is_immutable(value.__class__) and hash(value) is not None
    except TypeError:
        return False


def _for_a_stage(item: Any) -> Any:
    if not isinstance(item, TransportMessage):
        return item
    if not _is_frozen(item.payload):
        with contextlib.suppress(TypeError):  # a read-only mapping cannot be copied
            return dataclasses.replace(item, payload=copy.deepcopy(item.payload))
    return copied(item)


class _Fingerprinter(pickle.Pickler):
    def persistent_id(self, value: Any) -> int | None:
        """Users' classes cannot all be found by name."""
        return id(value) if isinstance(value, type | FunctionType) else None


def _fingerprint(item: Any) -> bytes | None:
    """Bytes that change if the item is changed in place. They are never loaded."""
    content = item.payload if isinstance(item, TransportMessage) else item
    if _is_frozen(content):
        return None
    try:
        _Fingerprinter(written := io.BytesIO()).dump(content)
    except (TypeError, pickle.PicklingError):
        return None
    return written.getvalue()
