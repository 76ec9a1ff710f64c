"""Which responders have joined an episode, and which are silent, lost or restarted."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rclpy.node import Node

from uavsim.nodes.simulator.channel import Hop

SILENT_S = 2.0  # from then on a controller is named
_LOOK_S = 0.5
_UNNAMED = "_NODE_NAME_UNKNOWN_"  # DDS finds an endpoint before ROS says whose it is


@dataclass
class _Hop:
    """What the graph shows of a `Hop`."""

    spec: Hop
    readers: set[bytes] = field(default_factory=set)  # a restarted node's has a new id
    is_gone: bool = False
    node: str = ""  # as the graph last named it
    probe: Any = None  # a subscription to what it gives, only during a silence
    speaks: bool = False

    def hear(self, _message: Any) -> None:
        self.speaks = True

    def __str__(self) -> str:
        title = self.spec.title
        return f"{title} (node {self.node})" if self.spec.is_a_users and self.node else title


@dataclass
class _Presence:
    hops: list[_Hop]
    has_joined: bool = False
    named_as: str = ""  # in the log, during this silence
    silent_since_s: float = math.inf


class Absences(NamedTuple):
    silent: list[str]
    lost: list[str]


class Liveness:
    """Responders go by their participants' names, and times are on the steady clock."""

    def __init__(self, node: Node, hops: Callable[[str], list[Hop]]) -> None:
        self._node, self._log, self._hops = node, node.get_logger(), hops
        self._presences: dict[str, _Presence] = {}
        self._looked_at_s = 0.0
        self.lost: set[str] = set()

    def begin_episode(self) -> None:
        for presence in self._presences.values():
            self._probe(presence, False)
        self._presences.clear()
        self.lost.clear()

    def asked(self, name: str, now_s: float) -> None:
        if name not in self._presences:
            self._presences[name] = _Presence([_Hop(hop) for hop in self._hops(name)])
        presence = self._presences[name]
        presence.silent_since_s = min(presence.silent_since_s, now_s)

    def heard(self, name: str) -> None:
        if not (presence := self._presences.get(name)):
            return
        if name in self.lost or not presence.has_joined:
            self._find(presence)
        if name in self.lost:
            self._log.info(f"{self.title(name)} is back, and lockstep waits for it again")
            self.lost.remove(name)
        elif presence.named_as:
            self._log.info(f"{presence.named_as} answers")
        presence.has_joined, presence.silent_since_s, presence.named_as = True, math.inf, ""

    def excuse(self, names: Iterable[str] | None = None) -> None:
        """Nobody waits for these any more, or for any."""
        for name in self._presences if names is None else self._presences.keys() & names:
            self._presences[name].silent_since_s = math.inf

    def dismiss_unless(self, is_needed: Callable[[str], bool], now_s: float) -> None:
        """Stop missing a controller that has no vehicle any more."""
        for name in {*self.lost, *self._silent(now_s)}:
            if not is_needed(name):
                self.lost.discard(name)
                self._presences[name].silent_since_s, self._presences[name].named_as = math.inf, ""

    def title(self, name: str) -> str:
        """The node that holds the answer up."""
        hops = self._presences[name].hops
        gone = [hop for hop in hops if hop.is_gone]
        return str(gone[0] if gone else next(hop for hop in hops if not hop.speaks))

    def has_joined(self, name: str) -> bool:
        return self._presences[name].has_joined

    def has_left(self, name: str) -> bool:
        return any(hop.is_gone for hop in self._presences[name].hops)

    def absences(self, now_s: float) -> Absences:
        silent = [self.title(name) for name in self._silent(now_s) if name not in self.lost]
        return Absences(silent, sorted(map(self.title, self.lost)))

    def _silent(self, now_s: float, for_s: float = SILENT_S) -> list[str]:
        return [
            name
            for name, presence in self._presences.items()
            if now_s - presence.silent_since_s > for_s
        ]

    def newly_silent(self, now_s: float, *, only_joined: bool) -> list[str]:
        """Each is given once for each silence, and again if the blame moves."""
        names = [
            name
            for name in self._silent(now_s)
            if name not in self.lost
            and self._presences[name].named_as != self.title(name)
            and (self.has_joined(name) or not only_joined)
        ]
        for name in names:
            self._presences[name].named_as = self.title(name)
        return names

    def look(self, now_s: float, *, at_once: bool = False) -> list[str]:
        """Look at the graph now and then. Returns the titles of nodes that are new to their job."""
        if now_s - self._looked_at_s < _LOOK_S and not at_once:
            return []
        self._looked_at_s = now_s
        silent = self._silent(now_s, _LOOK_S / 2)
        for name, presence in self._presences.items():
            self._probe(presence, name in silent)
        return [
            new
            for presence in self._presences.values()
            if presence.has_joined
            for new in self._find(presence)
        ]

    def _find(self, presence: _Presence) -> list[str]:
        new = []
        for hop in presence.hops:
            readers = answering_nodes(self._node, hop.spec)
            if hop.readers and readers.keys() - hop.readers:
                new.append(str(hop))
            hop.is_gone = bool(hop.readers) and not readers
            hop.readers.update(readers)
            hop.node = next(iter(readers.values()), hop.node)
        return new

    def _probe(self, presence: _Presence, is_silent: bool) -> None:
        """Listen between the hops of a silent responder, to learn which of them is to blame."""
        for hop in presence.hops[:-1]:
            if is_silent and hop.probe is None:
                kind, topic = hop.spec.given_type, hop.spec.gives
                hop.probe = self._node.create_subscription(kind, topic, hop.hear, 1)
            elif not is_silent and hop.probe is not None:
                self._node.destroy_subscription(hop.probe)
                hop.probe, hop.speaks = None, False


def answering_nodes(node: Node, hop: Hop) -> dict[bytes, str]:
    """Their names, by the id of their subscription. One that only listens is left out."""
    writers = {_owner(end) for end in node.get_publishers_info_by_topic(hop.gives)}
    return {
        bytes(end.endpoint_gid): end.node_name
        for end in node.get_subscriptions_info_by_topic(hop.takes)
        if _owner(end) in writers and end.node_name != _UNNAMED
    }


def _owner(end: Any) -> tuple[str, str]:
    return end.node_namespace, end.node_name
