import dataclasses

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.services import Roadside
from uavsim.behavior import BROADCAST_OWNER_ID, BROADCAST_SERVICE_TYPE, TransportMessage


@pytest.fixture
def road():
    return Roadside(a=0, b=10, c=20)


def test_the_envelope_is_frozen_and_both_broadcasts_are_spelled_alike():
    message = TransportMessage("a", "one", "b", "two", 3)
    with pytest.raises(dataclasses.FrozenInstanceError):
        message.dst_owner_id = "c"
    assert BROADCAST_OWNER_ID == BROADCAST_SERVICE_TYPE == "broadcast"


@pytest.mark.parametrize(
    ("service", "heard"),
    [
        ("late", {"late": [["hello"], [], []]}),
        ("early", {"early": [[], ["hello"], []]}),
        ("sender", {"sender": [[], ["hello"], []]}),
        ("broadcast", {"late": [["hello"], [], []]}),
        ("unknown", {}),
    ],
)
def test_on_the_own_node(road, service, heard):
    services = road.put("a", "early", "sender", "late")
    services[1].say("a", service)
    road.tick(3)
    assert {one.service_type: one.heard for one in services if any(one.heard)} == heard
    assert (road.counts["sent"], road.counts["undeliverable"]) == (0, 0 if heard else 1)
    assert not road.network.failures


@pytest.mark.parametrize(
    ("node", "service", "claims", "hearers"),
    [
        ("b", "one", None, {"b.one"}),
        ("b", "broadcast", None, {"b.one", "b.two"}),
        ("broadcast", "one", None, {"b.one", "c.one"}),
        ("broadcast", "two", None, {"b.two"}),
        ("broadcast", "broadcast", None, {"b.one", "b.two", "c.one"}),
        ("broadcast", "one", "b", {"a.one", "c.one"}),
        ("b", "one", "nobody", {"b.one"}),
        ("nowhere", "one", None, set()),
        ("b", "unknown", None, set()),
        ("broadcast", "unknown", None, set()),
        ("broadcast", "only_mine", None, set()),
    ],
)
def test_between_nodes(node, service, claims, hearers):
    road = Roadside({"signed": claims is None}, a=0, b=10, c=20)
    services = road.put("a", "one", "only_mine")[:1] + road.put("b", "one", "two")
    services += road.put("c", "one")
    services[0].say(node, service, claims=claims)
    road.tick(3)
    heard = {f"{one.owner.id}.{one.service_type}": one.heard for one in services if any(one.heard)}
    assert heard == {name: [[], ["hello"], []] for name in hearers}
    assert road.counts["delivered"] == len({name[0] for name in hearers})
    assert (road.counts["undeliverable"], road.counts["out_of_range"]) == (0 if hearers else 1, 0)
    assert not road.network.failures


def test_what_nobody_is_left_to_hear_is_counted(road):
    first, last = road.put("a", "first", "last")
    last.say("a", "broadcast")
    last.say("b", "broadcast")
    road.tick(2)
    assert road.counts["undeliverable"] == 2
    last.say("a", "first")
    road.tick()
    road.network.close()
    assert road.counts["undeliverable"] == 3
    assert not any(first.heard)


def test_direct_messages_come_before_service_broadcasts_and_duplicates_all_arrive(road):
    sender, hearer = road.put("a", "sender", "hearer")
    sender.say("a", "broadcast", "all")
    sender.say("a", "hearer", "twice")
    sender.say("a", "hearer", "twice")
    road.tick()
    assert hearer.heard == [["twice", "twice", "all"]]


def test_a_manager_keeps_only_its_own_input_and_returns_only_remote_output(road):
    (service,) = road.put("a", "one")
    service.say("a", "one", "local")
    service.say("b", "one", "remote")
    inputs = [TransportMessage("c", "x", node, "one", node) for node in ("a", "b", "broadcast")]
    results = road.nodes["a"].update_behavior_services(inputs)
    assert service.heard == [["a", "broadcast"]]
    assert [one.payload for one in results] == ["remote"]
    assert road.nodes["a"].behavior_service_results == results


@pytest.mark.parametrize("wrong", ["text", TransportMessage("b", "x", 1, "one", None)])
def test_input_that_is_no_envelope_is_a_type_error(road, wrong):
    with pytest.raises(TypeError, match=r"a message.* should be"):
        road.nodes["a"].update_behavior_services([wrong])


@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.sampled_from("abz"), st.sampled_from(["one", "two", "no"]))
    )
)
def test_every_direct_message_arrives_once_or_is_counted(sends):
    road = Roadside(a=0, b=10)
    services = road.put("a", "one", "two") + road.put("b", "one")
    for number, (sender, node, service) in enumerate(sends):
        services[sender].say(node, service, number)
    road.tick(3)
    for one in services:
        wanted = [n for n, send in enumerate(sends) if send[1:] == (one.owner.id, one.service_type)]
        assert sorted(number for inbox in one.heard for number in inbox) == wanted
    arrived = sum(len(inbox) for one in services for inbox in one.heard)
    assert arrived + road.counts["undeliverable"] == len(sends)
