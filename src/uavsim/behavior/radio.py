"""Signing messages and carrying them between nodes, with range, delay and loss."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from uavsim.behavior.exchange import PERIOD_S, PERIOD_TICKS
from uavsim.behavior.framework.message import (
    BROADCAST_OWNER_ID,
    BROADCAST_SERVICE_TYPE,
    OUTSIDER,
    Message,
    Tampering,
    copied,
    is_immutable,
    tampering_of,
    unshared,
)
from uavsim.behavior.framework.owners import Owner
from uavsim.behavior.framework.params import RadioParams
from uavsim.behavior.grid import Grid
from uavsim.errors import quoted
from uavsim.sim.randomness import Stream

_log = logging.getLogger(__name__)
DELIVERED, LOST, OUT_OF_RANGE, UNDELIVERABLE = "delivered", "lost", "out_of_range", "undeliverable"
MOST_IN_FLIGHT = 1_000_000  # past this the air is full, and new messages are lost


class Hop(NamedTuple):
    """One message on its way to one receiver."""

    sent_tick: int
    sender_id: str  # the true one
    receiver_id: str
    message: Message
    tampering: Tampering | None = None
    is_authentic: bool = True  # else its signature fails


class Radio:
    """Delivers each message to the nodes in range, after its delay, unless it is lost."""

    unsaved = ("watchers", "_params", "_listeners", "_delay_s", "_has_warned")

    def __init__(self, params: RadioParams, seed: int, nodes: Mapping[str, Owner]) -> None:
        self.counts = Counter(
            dict.fromkeys(("sent", DELIVERED, LOST, OUT_OF_RANGE, UNDELIVERABLE), 0)
        )
        self.watchers: list[Callable[[int, Hop, str], None]] = []  # get the tick and the fate too
        self._params, self._seed, self._nodes = params, seed, nodes
        self._delay_s = params.delay_s + (params.signature_delay_s if params.signed else 0.0)
        self._tick, self._in_flight, self._has_warned = 0, 0, False
        self._due: defaultdict[int, list[Hop]] = defaultdict(list)
        self._streams: dict[str, Stream] = {}
        self._listeners: dict[str, Grid[Owner]] = {}

    @property
    def signature_bytes(self) -> int:
        """Of all the messages that were sent. A forgery has a signature too, though a bad one."""
        return self.counts["sent"] * self._params.signature_bytes if self._params.signed else 0

    def deliver(self, tick: int) -> dict[str, list[Hop]]:
        """Start a tick, and return what has arrived by each node's id."""
        self._tick, self._listeners = tick, {}
        inboxes: dict[str, list[Hop]] = {}
        for due in sorted(due for due in self._due if due <= tick):
            self._in_flight -= len(hops := self._due.pop(due))
            for hop in hops:
                node = self._nodes.get(hop.receiver_id)
                if node and _listens(node, hop.message.dst_service_type):
                    inboxes.setdefault(node.id, []).append(hop)
                    self._end(hop, DELIVERED)
                else:
                    self._end(hop, UNDELIVERABLE)
        return inboxes

    def send(self, sender: Owner, messages: Sequence[Message]) -> None:
        """Put a node's messages on the air, a copy for each receiver."""
        x_m, y_m, _ = sender.location
        tick, own_id, range_m = self._tick, sender.id, self._params.range_m
        self.counts["sent"] += len(messages)
        for message in messages:
            if tampering := tampering_of(message):
                message = copied(message)
            is_authentic = self._is_authentic(own_id, message, tampering)
            if message.dst_owner_id == BROADCAST_OWNER_ID:
                listeners = self._listening_to(message.dst_service_type)
                receivers = [
                    node
                    for node in listeners.near(x_m, y_m, range_m)
                    if node.id != message.src_owner_id
                ]
                is_own = _listens(sender, message.dst_service_type)
                exists = len(listeners) > int(is_own)
            else:
                node = self._nodes.get(message.dst_owner_id)
                in_range = node and math.dist(node.location[:2], (x_m, y_m)) <= range_m
                receivers, exists = [node] if node and in_range else [], node is not None
            hops = [
                Hop(tick, own_id, one.id, message, tampering, is_authentic) for one in receivers
            ]
            if not is_immutable(message.payload.__class__):
                hops = [hop._replace(message=unshared(message)) for hop in hops]
            if hops:
                self._launch(own_id, hops)
            else:
                hop = Hop(tick, own_id, message.dst_owner_id, message, tampering, is_authentic)
                self._end(hop, OUT_OF_RANGE if exists else UNDELIVERABLE)

    def _is_authentic(self, sender_id: str, message: Message, tampering: Tampering | None) -> bool:
        """A node has the key of its own id and no other, and an outsider has none."""
        if not self._params.signed:
            return True
        is_own = message.src_owner_id == sender_id
        if not (is_own or tampering or self._has_warned):
            self._has_warned = True
            _log.warning(
                "%s has no key to send as %s, so such messages are refused; see radio.signed",
                sender_id,
                quoted(message.src_owner_id),
            )
        return is_own and not (tampering and tampering.attacker == OUTSIDER)

    def note_undeliverable(self, owner_id: str, message: Message) -> None:
        """Count a message that never left its node."""
        self._end(Hop(self._tick, owner_id, owner_id, message), UNDELIVERABLE)

    def forget(self, node_id: str) -> None:
        self._streams.pop(node_id, None)

    def _listening_to(self, service_type: str) -> Grid[Owner]:
        if service_type not in self._listeners:
            nodes = (node for node in self._nodes.values() if _listens(node, service_type))
            placed = ((*node.location[:2], node) for node in nodes)
            self._listeners[service_type] = Grid(self._params.range_m, placed)
        return self._listeners[service_type]

    def _launch(self, sender_id: str, hops: list[Hop]) -> None:
        params = self._params
        if not (params.loss or params.jitter_s):  # then all take equally long
            self._schedule(hops, self._delay_s)
            return
        if sender_id not in self._streams:
            self._streams[sender_id] = Stream(self._seed, sender_id, "radio")
        stream = self._streams[sender_id]
        for hop in hops:
            is_lost = stream.uniform() < params.loss
            delay_s = self._delay_s + stream.uniform(0.0, params.jitter_s)
            if is_lost:
                self._end(hop, LOST)
            else:
                self._schedule([hop], delay_s)

    def _schedule(self, hops: list[Hop], delay_s: float) -> None:
        while hops and self._in_flight + len(hops) > MOST_IN_FLIGHT:
            self._end(hops.pop(), LOST)
        self._in_flight += len(hops)
        periods = 1 + math.floor(delay_s / PERIOD_S + 0.5)
        self._due[self._tick + periods * PERIOD_TICKS] += hops

    def _end(self, hop: Hop, fate: str) -> None:
        self.counts[fate] += 1
        for watcher in self.watchers:
            watcher(self._tick, hop, fate)


def _listens(node: Owner, service_type: str) -> bool:
    services = node.services
    return service_type in services or (service_type == BROADCAST_SERVICE_TYPE and bool(services))
