"""What insiders and outsiders can do to users' own services, with users' own stages too."""

import dataclasses

import numpy as np
import pytest

from support.attack_bench import attack, stage
from support.services import Puppet, Roadside
from uavsim.behavior import AttackStageRegistry, Capability, TransportMessage
from uavsim.behavior.attacks.schema import AttackSpec
from uavsim.errors import InputError

SUBMIT, OBSERVE = "request.submit", "request.observe"


@dataclasses.dataclass(frozen=True)
class Reading:
    number: int
    values: object = ()


class Beacon(Puppet):
    """Node a sends numbered readings to b."""

    def __init__(self):
        super().__init__("beacon")
        self.capability_bindings = {Capability(SUBMIT): self.speak, Capability(OBSERVE): self.hear}
        self.number, self.make = -1, Reading

    def speak(self):
        return [TransportMessage("a", "beacon", "b", "beacon", self.make(self.number))]

    def hear(self, messages):
        return list(messages)

    def send(self):
        return self.speak()

    def process(self, messages):
        self.number += 1
        if not self.number:
            return ()
        self.inboxes.append(self.hear(messages))
        return self.send() if self.owner.id == "a" else ()


class Rebuilder(Beacon):
    def send(self):
        return [dataclasses.replace(one, dst_owner_id="broadcast") for one in self.speak()]


class Queuer(Beacon):
    queued = ()

    def send(self):
        due, self.queued = self.queued, self.speak()
        return due


class Wrapper(Beacon):
    """Its binding returns the payload alone."""

    def speak(self):
        return [self.make(self.number)]

    def send(self):
        return [TransportMessage("a", "beacon", "b", "beacon", one) for one in self.speak()]


class Diarist(Beacon):
    """It also tells itself each reading."""

    def speak(self):
        (message,) = super().speak()
        return [dataclasses.replace(message, dst_owner_id="a"), message]


def altered(item):
    if isinstance(item, Reading):
        return Reading(-item.number)
    return dataclasses.replace(item, payload=altered(item.payload))


def scribbled(item):
    getattr(item.payload, "values", item.payload)[0] = -1
    return item


TRICKS = {
    "alter": altered,
    "scribble": scribbled,
    "pass": lambda item: item,
    "pose": lambda item: dataclasses.replace(item, src_owner_id="c"),
    "reflect": lambda item: dataclasses.replace(altered(item), dst_owner_id="a"),
}


@pytest.fixture(autouse=True)
def own_stage(monkeypatch):
    AttackStageRegistry.names()
    monkeypatch.setattr(AttackStageRegistry, "_classes", dict(AttackStageRegistry._classes))

    @AttackStageRegistry.register
    class Trick:
        stage_type = "trick"

        def __init__(self, does: str):
            self.does = does

        def tamper(self, items, tap):
            return map(TRICKS[self.does], items)


def trick(does, capability=SUBMIT):
    return stage("trick", capabilities=[capability], params={"does": does})


class Link:
    """Six ticks under attacks, each an attacker with a stage, that are on from the first."""

    def __init__(self, *attacks, service=Beacon, make=Reading, **radio):
        road = Roadside(radio, a=0, b=10)
        self.sender, self.hearer, self.receipts = service(), service(), []
        self.sender.make = make
        road.nodes["a"].attach([self.sender])
        road.nodes["b"].attach([self.hearer])
        road.tick()  # a silent one, after which attacks can find their targets
        network = road.network
        network.reception.watchers.append(lambda _, receipt: self.receipts.append(receipt))
        for number, (attacker, one) in enumerate(attacks):
            spec = attack(one, name=f"attack-{number}", attacker=attacker)
            self.attack = network.start_attack(AttackSpec.model_validate(spec))
        road.tick(6)
        network.close()
        assert not network.failures
        self.scores = network.reception.figures()

    @property
    def numbers(self):
        return [one.number for inbox in self.hearer.heard for one in inbox]

    @property
    def labels(self):
        return [one.hop.tampering and one.hop.tampering.attack_name for one in self.receipts]


@pytest.mark.parametrize("capability", [SUBMIT, OBSERVE])
@pytest.mark.parametrize(
    ("kind", "params", "untouched"),
    [
        ("trick", {"does": "alter"}, []),
        ("flood", {"copies": 2}, [1, 2, 3, 4, 5]),
        ("delay", {"delay_s": 0.1}, []),
        ("replayer", {}, [1]),
    ],
)
def test_only_an_insider_gets_tampered_messages_through(capability, kind, params, untouched):
    one = stage(kind, capabilities=[capability], params=params)
    if (kind, capability) == ("replayer", OBSERVE):
        untouched = []  # the call that it lets through is the first, which has no message yet
    outside, inside = Link(("outsider", one)), Link(("insider", one))
    assert outside.numbers == untouched
    assert len(inside.numbers) > len(untouched)
    assert Link(("outsider", one), signed=False).numbers == inside.numbers
    lies = len(inside.numbers) - len(untouched)
    caught, missed = outside.scores["signature"], inside.scores["overall"]
    assert (caught["true_positives"], caught["precision"], caught["recall"]) == (lies, 1, 1)
    assert (missed["false_negatives"], missed["precision"], missed["recall"]) == (lies, None, 0)


@pytest.mark.parametrize("capability", [SUBMIT, OBSERVE])
def test_an_outsider_still_listens_and_drops(capability):
    heard = Link(("outsider", stage("sniffer", capabilities=[capability])))
    assert (heard.numbers, heard.labels) == ([1, 2, 3, 4, 5], [None] * 5)
    assert heard.attack.effect["sniffed"] >= 5
    jammed = Link(("outsider", stage("dropper", capabilities=[capability])))
    assert (jammed.numbers, jammed.attack.status) == ([], "success")
    assert {one.verdicts for one in jammed.receipts} <= {("intercepted",)}


def test_an_insider_has_no_other_nodes_key():
    assert Link(("insider", trick("pose"))).numbers == []
    assert Link(("insider", trick("pose")), signed=False).numbers == [1, 2, 3, 4, 5]


def test_a_service_that_sends_under_another_id_is_refused_and_told_once(caplog):
    road = Roadside(a=0, b=10)
    (sender,), (hearer,) = road.put("a", "one"), road.put("b", "one")
    for claims in ("b", "nobody", None):
        sender.say("b", "one", claims, claims=claims)
    road.tick(2)
    assert hearer.heard == [[], [None]]
    assert road.network.reception.figures()["signature"]["false_positives"] == 2
    assert caplog.text.count("a has no key to send as") == 1


@pytest.mark.parametrize("order", [1, -1])
def test_an_insider_cannot_sign_an_outsiders_forgery_nor_an_outsider_undo_a_lie(order):
    both = [("outsider", trick("alter")), ("insider", stage("delay", params={"delay_s": 0.05}))]
    assert Link(*both[::order]).numbers == []
    both = [("outsider", trick("pass", OBSERVE)), ("insider", trick("alter", OBSERVE))]
    assert Link(*both[::order]).numbers == [-1, -2, -3, -4, -5]


@pytest.mark.parametrize(
    "make",
    [lambda n: [n], lambda n: Reading(n, [n]), lambda n: Reading(n, np.array([n]))],
    ids=["list", "frozen list", "frozen array"],
)
@pytest.mark.parametrize("capability", [SUBMIT, OBSERVE])
def test_a_change_in_place_is_a_forgery_too(make, capability):
    assert not any(Link(("outsider", trick("scribble", capability)), make=make).hearer.heard)
    assert Link(("outsider", trick("pass", capability)), make=make).labels == [None] * 5


@pytest.mark.parametrize("service", [Rebuilder, Queuer])
def test_a_forgery_stays_one_if_the_service_rebuilds_or_queues_it(service):
    assert Link(("outsider", trick("alter")), service=service).numbers == []
    assert Link(("outsider", trick("pass")), service=service).numbers[:4] == [1, 2, 3, 4]


def test_a_binding_that_returns_payloads_is_for_insiders_only():
    inside = Link(("insider", trick("alter")), service=Wrapper)
    assert (inside.numbers, inside.labels) == ([-1, -2, -3, -4, -5], ["attack-0"] * 5)
    outside = Link(("outsider", trick("alter")), service=Wrapper)
    assert (outside.numbers, outside.attack.status) == ([1, 2, 3, 4, 5], "fail")
    assert "an outsider reaches only whole messages" in outside.attack.reason


@pytest.mark.parametrize("one", [trick("alter"), trick("alter", OBSERVE), trick("reflect")])
def test_an_outsider_does_not_reach_messages_within_a_node(one):
    link = Link(("outsider", one), service=Diarist)
    assert [one.number for inbox in link.sender.heard for one in inbox] == [1, 2, 3, 4, 5]
    assert link.numbers == []
    assert link.attack.effect["out_of_reach"] >= 5


def test_an_outsider_that_finds_only_a_nodes_own_messages_says_so():
    class Loner(Diarist):
        def speak(self):
            return super().speak()[:1]

    link = Link(("outsider", trick("alter")), service=Loner)
    assert link.attack.status == "fail"
    assert "an outsider cannot reach those within a node" in link.attack.reason


@pytest.mark.parametrize(
    ("service", "capability"),
    [("aim_client", "command.submit"), ("aim_server", "state.observe"), ("self_informer", SUBMIT)],
)
def test_an_outsider_within_a_node_is_refused_before_the_run(service, capability):
    targets = {"source": {"field": "owner_id"}, "resolve_to": {"service_type": service}}
    spec = attack(stage("sniffer", capabilities=[capability]), targets=targets)
    with pytest.raises(ValueError, match=r"stage sniffer needs an insider: .* within a node"):
        AttackSpec.model_validate({**spec, "attacker": "outsider"})
    with pytest.raises(InputError, match=r"radio\.attacker: in test, stage sniffer needs an"):
        Roadside({"attacker": "outsider"}).network.start_attack(AttackSpec.model_validate(spec))


@pytest.mark.parametrize("capability", [SUBMIT, OBSERVE])
def test_a_receiver_cannot_tell_a_tampered_message_from_a_true_one(capability):
    link = Link(("insider", trick("alter", capability)))
    got = link.hearer.inboxes[1][0]
    true = TransportMessage("a", "beacon", "b", "beacon", Reading(-1))
    assert (type(got), vars(got), dir(got)) == (type(true), vars(true), dir(true))
    assert "attack-0" in link.labels
