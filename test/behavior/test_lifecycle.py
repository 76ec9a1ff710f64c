import itertools
import json

import numpy as np
import pytest

from support.services import Puppet, Roadside, network_of, own_registry
from support.traffic import junction, run_for
from uavsim.behavior import (
    BehaviorService,
    BehaviorServiceRegistry,
    Capability,
    TransportMessage,
    create_service,
)
from uavsim.errors import InputError

BUILT_IN = {
    "self_informer": (1, {"request.submit"}),
    "default_movement_request": (3, set()),
    "aim_client": (20, {"response.observe", "command.submit", "request.submit"}),
    "aim_server": (20, {"request.observe", "response.submit", "state.observe"}),
    "movement_controller": (100, set()),
}


@pytest.fixture
def road():
    return Roadside(a=0)


def order(calls, hook):
    return "".join(name for called, name in calls if called == hook)


def test_services_run_by_priority_then_as_listed_and_detach_in_reverse(road):
    calls = []
    road.nodes["a"].attach(Puppet(*one, calls) for one in zip("wzxy", (9, 5, 5, -1), strict=True))
    road.tick()
    road.network.close()
    road.network.close()
    assert [order(calls, hook) for hook in ("attach", "process", "detach")] == [
        "yzxw",
        "yzxw",
        "wxzy",
    ]


def test_counts_are_plain_finite_numbers_under_few_names(road):
    node = road.nodes["a"]
    for name, amount in (("lies", np.True_), ("lies", np.int64(2)), (7, np.float32(0.5))):
        node.count(name, amount)
    assert json.dumps(road.network.counts) == '{"lies": 3, "7": 0.5}'
    with pytest.raises(ValueError, match="finite"):
        node.count("lies", np.nan)
    with pytest.raises(ValueError, match="limit"):
        list(map(node.count, itertools.count()))


def test_a_payload_arrives_as_it_was_sent_whoever_changes_it():
    road = Roadside(a=0, b=1, c=2)
    (sender,), (first,), (second,) = (road.put(node, "x") for node in "abc")
    sender.say("broadcast", "x", payload := ["sent"])
    road.tick()
    payload.append("changed by its sender")
    first.script = lambda own: own.heard[-1][0].append("changed by a receiver")
    road.tick()
    assert second.heard[-1] == [["sent"]]


def test_a_failed_attach_detaches_the_earlier_services_in_reverse(road):
    calls = []
    road.nodes["a"].attach(Puppet(n, 1, calls, "attach" if n == "y" else "") for n in "wxyz")
    road.tick()
    road.network.close()
    assert [order(calls, hook) for hook in ("attach", "process", "detach")] == ["wxy", "", "xw"]
    assert [failure.service_type for failure in road.network.failures] == ["y"]


def test_teardown_tries_every_detach_and_then_raises_the_first_error(road):
    calls = []
    road.nodes["a"].attach(Puppet(n, 1, calls, "detach" if n in "xy" else "") for n in "wxyz")
    with pytest.raises(RuntimeError, match="y broke"):
        road.nodes["a"].detach()
    assert order(calls, "detach") == "zyxw"
    assert [failure.service_type for failure in road.network.failures] == ["y", "x"]


HELLO = TransportMessage("a", "x", "b", "x", None)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"fails_in": "process"}, "RuntimeError: x broke"),
        ({"script": lambda _: ["text"]}, "should be a TransportMessage"),
        ({"script": lambda _: HELLO}, "sequence of messages"),
        ({"script": lambda _: itertools.repeat(HELLO)}, "limit is 10000"),
        ({"get_state": dict}, "frozen dataclass"),
    ],
)
def test_a_faulty_service_is_reported_once_and_the_others_go_on(road, fault, said):
    calls = []
    faulty, sound = Puppet("x", 1, calls), Puppet("y", 2, calls)
    vars(faulty).update(fault)
    road.nodes["a"].attach([faulty, sound])
    sound.say("a", "x")
    road.tick(2)
    assert list(road.nodes["a"].behavior_service_states) == ["y"]
    road.network.close()
    (failure,) = road.network.failures
    assert failure[:3] == (0.05, "a", "x")
    assert said in failure.error
    assert (order(calls, "process"), order(calls, "detach")) == ("xyy", "yx")
    assert road.counts["undeliverable"] == 1


def test_a_state_is_saved_right_after_its_service_ran(road):
    seen = []
    reader = Puppet("y", script=lambda own: seen.extend(own.owner.behavior_service_states))
    road.nodes["a"].attach([Puppet("x"), reader])
    road.tick()
    assert seen == ["x"]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"priority": 1.5}, "whole number"),
        ({"priority": True}, "whole number"),
        ({"service_type": "x"}, "given twice"),
        ({"capability_bindings": {"request.steal": print}}, "should be a Capability"),
        ({"capability_bindings": {Capability.STATE_OBSERVE: 3}}, "should be a Capability"),
    ],
)
def test_a_wrong_service_is_refused_before_any_is_attached(road, changes, said):
    sound, wrong = Puppet("x"), Puppet("y")
    vars(wrong).update(changes)
    with pytest.raises(InputError, match=said):
        road.nodes["a"].attach([sound, wrong])
    assert sound.calls == []


def test_the_registry_names_each_mistake(monkeypatch):
    own_registry(monkeypatch)
    for members, said in [
        ({"service_type": "aim_client"}, "registered twice"),
        ({"service_type": "broadcast"}, "service_type of its own"),
        ({}, "service_type of its own"),
        ({"service_type": "new", "process": None}, "lacks process"),
    ]:
        with pytest.raises(InputError, match=said):
            BehaviorServiceRegistry.register(type("New", (Puppet,), members))
    with pytest.raises(InputError, match="Did you mean 'aim_client'"):
        create_service("aim_clent")
    bare = {"service_type": "bare", "__init__": lambda self: None}
    BehaviorServiceRegistry.register(type("Bare", (Puppet,), bare))
    with pytest.raises(InputError, match="lacks priority, capability_bindings"):
        create_service("bare")


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_built_in_services_meet_the_protocol(name):
    service = create_service(name)
    assert isinstance(service, BehaviorService)
    assert (service.priority, set(service.capability_bindings)) == BUILT_IN[name]
    assert service.get_state().service_type == name


def test_states_are_snapshots_that_cannot_be_changed():
    runtime = junction(traffic__rate_vph=4000)
    run_for(runtime, 6)
    nodes = network_of(runtime).nodes.values()
    states = [state for node in nodes for state in node.behavior_service_states.values()]
    assert len({state.service_type for state in states}) == 4
    before = repr(states)
    run_for(runtime, 1)
    assert repr(states) == before
    for state in states:
        hash(state)  # so nothing mutable is inside
        with pytest.raises(AttributeError, match="cannot assign"):
            state.owner_id = "other"
    with pytest.raises(TypeError, match="item assignment"):
        next(iter(nodes)).behavior_service_states["other"] = None


def test_a_seed_repeats_its_motion_and_its_messages(seed):
    def run(seed):
        runtime = junction(seed=seed, traffic__rate_vph=4000, radio__loss=0.2, radio__jitter_s=0.1)
        log = []
        network_of(runtime).radio.watchers.append(lambda *entry: log.append(entry))
        return run_for(runtime, 12)["state_hash"], log

    first, other = run(seed), run(seed + 1000)
    assert len(first[1]) > 100
    assert run(seed) == first
    assert other[0] != first[0]
    assert other[1] != first[1]
