import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.services import Roadside
from uavsim.behavior.grid import Grid

COUNT = 4000


def is_binomial(found, chance):
    return abs(found - COUNT * chance) <= 4.5 * math.sqrt(COUNT * chance * (1 - chance))


def broadcast(seed=1, count=COUNT, **radio):
    road = Roadside(radio, seed, a=0, b=10, c=20)
    (sender,), (first,), (second,) = (road.put(node, "one") for node in "abc")
    for number in range(count):
        sender.say("broadcast", "one", number)
    road.tick(25)
    return road, first.heard, second.heard


@pytest.mark.parametrize("node", ["b", "broadcast"])
@pytest.mark.parametrize(("east_m", "arrives"), [(49.9, 1), (50, 1), (50.1, 0), (-50.1, 0)])
def test_range(node, east_m, arrives):
    road = Roadside({"range_m": 50}, a=0, b=east_m)
    (sender,), (hearer,) = road.put("a", "one"), road.put("b", "one")
    sender.say(node, "one")
    road.tick(2)
    assert (len(hearer.heard[1]), road.counts["out_of_range"]) == (arrives, 1 - arrives)


@pytest.mark.parametrize(("delay_s", "ticks"), [(0, 1), (0.02, 1), (0.05, 2), (0.15, 4), (1, 21)])
def test_a_delay_adds_whole_ticks_and_keeps_the_order(delay_s, ticks):
    _, heard, _ = broadcast(count=3, delay_s=delay_s)
    assert {tick: inbox for tick, inbox in enumerate(heard) if inbox} == {ticks: [0, 1, 2]}


@pytest.mark.parametrize(("signed", "ticks", "size_bytes"), [(True, 4, 270), (False, 2, 0)])
def test_a_signature_costs_time_and_bytes(signed, ticks, size_bytes):
    costs = {"signature_delay_s": 0.1, "signature_bytes": 90}
    road, heard, _ = broadcast(count=3, delay_s=0.05, signed=signed, **costs)
    assert {tick: inbox for tick, inbox in enumerate(heard) if inbox} == {ticks: [0, 1, 2]}
    assert road.network.radio.signature_bytes == size_bytes


def test_a_full_air_loses_the_newest(monkeypatch):
    monkeypatch.setattr("uavsim.behavior.radio.MOST_IN_FLIGHT", 5)
    road, first, second = broadcast(count=4)
    assert (first[1], second[1], road.counts["lost"]) == ([0, 1, 2], [0, 1], 3)


def test_jitter_is_uniform(seed):
    _, heard, _ = broadcast(seed, delay_s=0.1, jitter_s=0.2, signature_delay_s=0)
    chances = {3: 1 / 8, 4: 1 / 4, 5: 1 / 4, 6: 1 / 4, 7: 1 / 8}
    assert all(is_binomial(len(inbox), chances.get(tick, 0)) for tick, inbox in enumerate(heard))


@pytest.mark.parametrize("loss", [0, 0.3, 1])
def test_each_receiver_loses_on_its_own(seed, loss):
    road, first, second = broadcast(seed, loss=loss)
    assert is_binomial(len(first[1]), 1 - loss)
    assert is_binomial(len({*first[1]} & {*second[1]}), (1 - loss) ** 2)
    assert road.counts["sent"] == COUNT
    assert road.counts["delivered"] == len(first[1] + second[1]) == 2 * COUNT - road.counts["lost"]


def test_the_seed_decides_what_is_lost():
    first, again, other = (broadcast(seed, 100, loss=0.5)[1] for seed in (1, 1, 2))
    assert first == again != other


def test_jamming_leaves_a_nodes_own_messages_alone():
    road = Roadside({"loss": 1, "delay_s": 1}, a=0)
    sender, hearer = road.put("a", "one", "two")
    sender.say("a", "two")
    road.tick()
    assert hearer.heard == [["hello"]]


PLACES = st.tuples(st.integers(-200, 200), st.integers(-200, 200))


@given(st.lists(PLACES, min_size=30), PLACES, st.integers(0, 150))
def test_the_grid_finds_what_a_full_search_finds(places, centre, range_m):
    found = Grid(40.0, ((*place, place) for place in places)).near(*centre, range_m)
    assert sorted(found) == sorted(one for one in places if math.dist(one, centre) <= range_m)
