"""A network that is saved and loaded goes on exactly."""

import functools
import threading
from dataclasses import dataclass

import pytest

from support.resuming import assert_resumes, recorded, stored
from uavsim.behavior import (
    AttackStageRegistry,
    BehaviorServiceRegistry,
    Capability,
    ServiceState,
    TransportMessage,
)
from uavsim.behavior.attacks.files import load_attack, shipped_attacks
from uavsim.behavior.attacks.schema import AttackSpec, read_attacks
from uavsim.behavior.config import BehaviorConfig, RsuConfig, ServiceConfig
from uavsim.behavior.exchange import BehaviorInput, BehaviorSetup
from uavsim.behavior.network import Network
from uavsim.errors import InputError


@functools.cache
def run_of(scenario, seconds):
    calls = recorded(Network, "answer", scenario, seconds, traffic__rate_vph=2400)
    ((network, questions),) = calls.items()
    return network.setup, [question for (question,) in questions]


def ask(network, question):
    if callable(question):
        return question(network).result()
    output = network.answer(question)
    states = [dict(node.behavior_service_states) for node in network.nodes.values()]
    return output, states, network.radio.counts, network.counts, network.reception.figures()


def results(network):
    stages = [run.stage for attack in network.attacks for run in attack.runs]
    captured = [getattr(stage, "captured", None) for stage in stages]
    return [attack.result() for attack in network.attacks], captured, network.failures


def check(setup, questions, breaks, **changes):
    setup = setup._replace(config=setup.config._replace(**changes))
    return assert_resumes(lambda: Network(setup), ask, questions, breaks, compared=results)


@pytest.mark.parametrize("control", ["aim", "signal", "stop"])
def test_traffic_goes_on_over_a_poor_radio(control):
    setup, questions = run_of(f"intersection-{control}", 30)
    radio = {"radio.loss": "0.05", "radio.jitter_s": "0.1"}
    network = check(setup, questions, 4, params={**setup.config.params, **radio})
    assert "car-1" not in network.nodes  # it came and went


@pytest.mark.parametrize("name", shipped_attacks())
def test_a_shipped_attack_goes_on(name):
    setup, questions = run_of("intersection-aim", 30)
    config = load_attack(name)
    sooner = tuple(one._replace(text="3") if one.text == "30" else one for one in config.content)
    network = check(
        setup,
        questions[: 110 if "flood" in name else 160],
        3,
        attacks=(config._replace(content=sooner),),
    )
    assert network.attacks[0].effect["seen"]


@pytest.mark.parametrize("name", ["aim_server_request_replay", "aim_server_response_forgery"])
def test_forgeries_in_flight_stay_forged_and_labelled(name):
    setup, questions = run_of("intersection-aim", 30)
    (spec,) = read_attacks([load_attack(name)])
    steps = [*questions[:20], lambda network: network.start_attack(spec), *questions[20:160]]
    radio = {"radio.attacker": "outsider", "radio.delay_s": "0.2"}
    network = check(setup, steps, 4, params={**setup.config.params, **radio})
    assert network.reception.figures()["signature"]["recall"] == 1


def test_attacks_started_by_hand_keep_their_order_on_one_binding():
    setup, questions = run_of("intersection-aim", 30)
    names = ["aim_server_response_delay", "aim_server_trajectory_spoofing"]
    own, added = read_attacks([load_attack(name) for name in names])
    steps = [
        *questions[:40],
        lambda network: network.start_attack(added),
        *questions[40:60],
        lambda network: network.start_attack(own),
        *questions[60:200],
        lambda network: network.stop_attack(added.name),
        *questions[200:240],
    ]
    check(setup, steps, 8, attacks=(load_attack(names[0]),))


@dataclass(frozen=True)
class Count:
    number: float


@dataclass(frozen=True)
class Heard(ServiceState):
    total: float


class Counting:
    service_type, priority = "counting", 1

    def __init__(self):
        self.capability_bindings = {Capability.REQUEST_SUBMIT: self.speak}
        self.heard = []

    def on_attach(self, owner):
        self.owner, self.random = owner, owner.random("count")
        owner.count("attached")

    def speak(self):
        name, count = self.service_type, Count(self.random.uniform())
        return [TransportMessage(self.owner.id, name, "broadcast", name, count)]

    def process(self, messages):
        self.heard += [message.payload for message in messages]
        if self.owner.id == "c" and self.owner.time_s >= 1:
            raise RuntimeError("broke")
        return self.capability_bindings[Capability.REQUEST_SUBMIT]()

    def get_state(self):
        return Heard(self.service_type, self.owner.id, sum(one.number for one in self.heard))

    def on_detach(self):
        pass


class Locked(Counting):
    service_type = "locked"

    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()


class SavesItself(Locked):
    service_type = "saves_itself"

    def save_state(self):
        return self.heard, self.random

    def load_state(self, state):
        self.heard, self.random = state


class Scaling:
    stage_type, default_capabilities = "scaling", (Capability.REQUEST_SUBMIT,)

    def __init__(self, factor: float):
        self.factor, self.calls = factor, 0

    def tamper(self, items, tap):
        self.calls += 1
        more = self.calls + tap.random.uniform() + tap.time_s
        return [
            TransportMessage(
                *list(vars(one).values())[:4], Count(one.payload.number * self.factor + more)
            )
            for one in items
        ]


@pytest.fixture
def roadside(monkeypatch):
    for registry, kinds in (
        (BehaviorServiceRegistry, (Counting, Locked, SavesItself)),
        (AttackStageRegistry, (Scaling,)),
    ):
        registry.names()
        monkeypatch.setattr(registry, "_classes", dict(registry._classes))
        for kind in kinds:
            registry.register(kind)

    def setup(service_type, episode=1):
        rsus = tuple(RsuConfig(name, (ServiceConfig(service_type),), (0, 0, 0)) for name in "abc")
        return BehaviorSetup(episode, 1, BehaviorConfig(rsus=rsus), (), (), None)

    return setup


def scaling(factor):
    stage = {"id": "one", "type": "scaling", "params": {"factor": factor}}
    spec = {"name": factor, "targets": {"source": {"field": "owner_id"}}, "stages": [stage]}
    return lambda network: network.start_attack(AttackSpec.model_validate(spec))


@pytest.mark.parametrize("service_type", ["counting", "saves_itself"])
def test_own_services_and_stages_join(roadside, service_type):
    steps = [BehaviorInput(1, tick, ()) for tick in range(0, 150, 5)]
    steps[5:5] = [
        scaling("2"),
        lambda network: network.stop_attack("2"),
        scaling("3"),
        scaling("2"),
    ]
    network = check(roadside(service_type), steps, len(steps))
    assert (network.counts, len(network.failures)) == ({"attached": 3}, 1)


def test_a_service_that_cannot_be_saved_is_named_and_goes_on(roadside):
    network = Network(roadside("locked"))
    network.answer(BehaviorInput(1, 0, ()))
    attack = scaling("2")(network)
    with pytest.raises(InputError, match=r"a's service locked\.lock: a lock is not plain data"):
        network.save()
    network.answer(BehaviorInput(1, 5, ()))
    assert attack.effect["seen"] == 3


def test_it_goes_on_under_another_episode(roadside):
    old, new = Network(roadside("counting")), Network(roadside("counting", episode=7))
    old.answer(BehaviorInput(1, 0, ()))
    new.load(stored(old))
    assert [new.answer(BehaviorInput(7, tick, ()))[:2] for tick in (0, 5)] == [(7, 0), (7, 5)]


def test_the_state_of_other_services_is_refused(roadside):
    old = Network(roadside("counting"))
    old.answer(BehaviorInput(1, 0, ()))
    with pytest.raises(InputError, match="does not fit"):
        Network(roadside("saves_itself")).load(stored(old))
