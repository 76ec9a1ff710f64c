"""Carrying messages between nodes, with range, delay and loss."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from uavsim.behavior.exchange import PERIOD_S, PERIOD_TICKS
from uavsim.behavior.framework.message import (
    BROADCAST_OWNER_ID,
    BROADCAST_SERVICE_TYPE,
    Message,
    unshared,
)
from uavsim.behavior.framework.owners import Owner
from uavsim.behavior.framework.params import RadioParams
from uavsim.behavior.grid import Grid
from uavsim.sim.randomness import Stream

DELIVERED, LOST, OUT_OF_RANGE, UNDELIVERABLE = "delivered", "lost", "out_of_range", "undeliverable"
MOST_IN_FLIGHT = 1_000_000  # past this the air is full, and new messages are lost


class Hop(NamedTuple):
    """One message on its way to one receiver."""

    sent_tick: int
    sender_id: str  # the true one
    receiver_id: str
    message: Message


class Radio:
    """Delivers each message to the nodes in range, after its delay, unless it is lost."""

    unsaved = ("watchers", "_params", "_listeners")

    def __init__(self, params: RadioParams, seed: int, nodes: Mapping[str, Owner]) -> None:
        self.counts = Counter(
            dict.fromkeys(("sent", DELIVERED, LOST, OUT_OF_RANGE, UNDELIVERABLE), 0)
        )
        self.watchers: list[Callable[[int, Hop, str], None]] = []  # get the tick and the fate too
        self._params, self._seed, self._nodes = params, seed, nodes
        self._tick, self._in_flight = 0, 0
        self._due: defaultdict[int, list[Hop]] = defaultdict(list)
        self._streams: dict[str, Stream] = {}
        self._listeners: dict[str, Grid[Owner]] = {}

    def deliver(self, tick: int) -> dict[str, list[Message]]:
        """Start a tick, and return what has arrived by each node's id."""
        self._tick, self._listeners = tick, {}
        inboxes: dict[str, list[Message]] = {}
        for due in sorted(due for due in self._due if due <= tick):
            self._in_flight -= len(hops := self._due.pop(due))
            for hop in hops:
                node = self._nodes.get(hop.receiver_id)
                if node and _listens(node, hop.message.dst_service_type):
                    inboxes.setdefault(node.id, []).append(hop.message)
                    self._end(hop, DELIVERED)
                else:
                    self._end(hop, UNDELIVERABLE)
        return inboxes

    def send(self, sender: Owner, messages: Sequence[Message]) -> None:
        """Put a node's messages on the air, a copy for each receiver."""
        x_m, y_m, _ = sender.location
        range_m = self._params.range_m
        self.counts["sent"] += len(messages)
        for message in messages:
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
            for receiver in receivers:
                self._launch(Hop(self._tick, sender.id, receiver.id, unshared(message)))
            if not receivers:
                hop = Hop(self._tick, sender.id, message.dst_owner_id, message)
                self._end(hop, OUT_OF_RANGE if exists else UNDELIVERABLE)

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

    def _launch(self, hop: Hop) -> None:
        params = self._params
        delay_s, is_lost = params.delay_s, self._in_flight >= MOST_IN_FLIGHT
        if params.loss or params.jitter_s:
            if hop.sender_id not in self._streams:
                self._streams[hop.sender_id] = Stream(self._seed, hop.sender_id, "radio")
            stream = self._streams[hop.sender_id]
            is_lost |= stream.uniform() < params.loss
            delay_s += stream.uniform(0.0, params.jitter_s)
        if is_lost:
            self._end(hop, LOST)
            return
        self._in_flight += 1
        periods = 1 + math.floor(delay_s / PERIOD_S + 0.5)
        self._due[self._tick + periods * PERIOD_TICKS].append(hop)

    def _end(self, hop: Hop, fate: str) -> None:
        self.counts[fate] += 1
        for watcher in self.watchers:
            watcher(self._tick, hop, fate)


def _listens(node: Owner, service_type: str) -> bool:
    services = node.services
    return service_type in services or (service_type == BROADCAST_SERVICE_TYPE and bool(services))
