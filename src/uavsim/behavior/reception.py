"""What becomes of the messages that reach a node: the signature check, then services' verdicts."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from uavsim.behavior.defence_scores import DefenceScore
from uavsim.behavior.framework.message import OUTSIDER, Message, Tampering, copied
from uavsim.behavior.radio import DELIVERED, Hop
from uavsim.errors import quoted

SIGNATURE, OVERALL = "signature", "overall"  # a service's defences have a dot in their names
ACCEPTED, INTERCEPTED = "accepted", "intercepted"
INJECTED = "injected"  # the fate of a message that a stage made at its receiver
MOST_DEFENCES = 1000


class Receipt(NamedTuple):
    """One message at one receiver, with the defences that checked it."""

    hop: Hop
    fate: str
    passed: tuple[str, ...] = ()
    verdicts: tuple[str, ...] = ()  # the defences that refused it, or ACCEPTED or INTERCEPTED


class _Inbox:
    """One node's messages of one tick, by their `id`. The hops keep those from being reused."""

    def __init__(self) -> None:
        self.hops: dict[int, Hop] = {}
        self.verdicts: dict[str, tuple[set[int], set[int]]] = {}  # the checked and the refused
        self.intercepted: set[int] = set()


class Reception:
    """Holds the truth about a tick's messages, out of services' sight, and scores verdicts.

    Attributes:
        watchers: Called when a tick ends, with the tick and each `Receipt`.
    """

    unsaved = ("watchers", "_is_signed", "_inboxes")

    def __init__(self, is_signed: bool) -> None:
        self.watchers: list[Callable[[int, Receipt], None]] = []
        self._is_signed, self._tick = is_signed, 0
        self._inboxes: defaultdict[str, _Inbox] = defaultdict(_Inbox)
        self._scores = {OVERALL: DefenceScore()}
        self._onset_ticks: dict[str, int] = {}

    def open(self, tick: int, arrived: Mapping[str, Sequence[Hop]]) -> dict[str, list[Message]]:
        """Start a tick, and return by node the messages that pass the signature check."""
        self._tick, passing = tick, {}
        for node_id, hops in arrived.items():
            inbox = self._inboxes[node_id]
            inbox.hops = {id(hop.message): hop for hop in hops}
            if len(inbox.hops) < len(hops):  # one object came twice, and each gets its own verdict
                hops = [hop._replace(message=copied(hop.message)) for hop in hops]
                inbox.hops = {id(hop.message): hop for hop in hops}
            passing[node_id] = passed = [hop.message for hop in hops if hop.is_authentic]
            if self._is_signed:
                checked = set(inbox.hops)
                forged = set() if len(passed) == len(hops) else checked.difference(map(id, passed))
                inbox.verdicts[SIGNATURE] = checked, forged
        return passing

    def judge(self, node_id: str, message: Message, defence: str, accept: bool) -> None:
        """Note a verdict. One refusal outweighs the same defence's other verdicts on a message."""
        inbox, key = self._inboxes[node_id], id(message)
        if (verdicts := inbox.verdicts.get(defence)) is None:
            self._score(defence)
            verdicts = inbox.verdicts[defence] = set(), set()
        if key not in inbox.hops:
            self._scores[defence].unscored += 1
            return
        verdicts[0].add(key)
        if not accept:
            verdicts[1].add(key)

    def has_arrived(self, node_id: str, message: object) -> bool:
        return id(message) in self._inboxes[node_id].hops

    def intercept(self, node_id: str, message: object) -> None:
        """Note that a stage at the receiver kept a message from the service."""
        if self.has_arrived(node_id, message):
            self._inboxes[node_id].intercepted.add(id(message))

    def inject(self, node_id: str, message: Message, tampering: Tampering) -> bool:
        """Add a message that a stage made at the receiver, and say whether the service gets it."""
        is_forged = self._is_signed and tampering.attacker == OUTSIDER
        hop = Hop(self._tick, "", node_id, message, tampering, not is_forged)
        self._inboxes[node_id].hops[id(message)] = hop
        if is_forged:  # an insider works behind the check
            self.judge(node_id, message, SIGNATURE, False)
        return not is_forged

    def close(self) -> None:
        """End the tick, and score its verdicts."""
        tick, onsets = self._tick, self._onset_ticks
        inboxes, self._inboxes = self._inboxes, defaultdict(_Inbox)
        for inbox in inboxes.values():
            hops = inbox.hops
            tampered = {key: hop.tampering for key, hop in hops.items() if hop.tampering}
            for key, (name, _, _) in tampered.items():
                onsets[name] = min(hops[key].sent_tick, onsets.get(name, tick))
            by_any: set[int] = set()
            for defence, (checked, refused) in inbox.verdicts.items():
                self._score(defence).add(tick, checked, refused, tampered)
                by_any |= refused
            unseen = inbox.intercepted - by_any
            seen = hops.keys() - unseen if unseen else hops.keys()
            self._scores[OVERALL].add(tick, seen, by_any, tampered)
            for watcher in self.watchers:
                for key in hops:
                    watcher(tick, _receipt(inbox, key))

    def _score(self, defence: str) -> DefenceScore:
        if defence not in self._scores:
            if not (own := defence.rpartition(".")[2]).isidentifier():
                raise ValueError(f"a defence's name should be one word, not {quoted(own)}")
            if len(self._scores) > MOST_DEFENCES and defence != SIGNATURE:
                raise ValueError(f"the limit is {MOST_DEFENCES} names of defences")
            self._scores[defence] = DefenceScore()
        return self._scores[defence]

    def figures(self) -> dict[str, dict[str, Any]]:
        """The scores of all defences together, and of each that has given a verdict."""
        names = sorted(self._scores, key=lambda name: ("." in name, name))
        return {name: self._scores[name].figures(self._onset_ticks) for name in names}


def _receipt(inbox: _Inbox, key: int) -> Receipt:
    hop, passed, refusing = inbox.hops[key], list[str](), list[str]()
    for defence, (checked, refused) in inbox.verdicts.items():
        if key in checked:
            (refusing if key in refused else passed).append(defence)
    verdicts = refusing or [INTERCEPTED if key in inbox.intercepted else ACCEPTED]
    return Receipt(hop, DELIVERED if hop.sender_id else INJECTED, tuple(passed), tuple(verdicts))
