import itertools

import pytest

from support.attack_bench import Bench, Talker, at, attack, stage
from uavsim.behavior import Capability
from uavsim.behavior.attacks import taps


def on(field, verb, value=None, **source):
    return {"source": {"field": field, **source}, "verb": verb, "value": value}


def test_effects_begin_a_tick_after_the_trigger_and_end_with_the_stage():
    bench = Bench(attack(stage(until=4), start_trigger=at(2)))
    assert bench.numbers(6) == [[1], [2], [], [], [5], [6]]
    result = bench.attack.result()
    assert (result["status"], result["effect"]) == ("success", {"dropped": 2, "seen": 2})
    assert [(one["time_s"], one["status"]) for one in result["stage_history"]] == [
        (0.1, "active"),
        (0.2, "success"),
    ]
    assert "speak" not in vars(bench.talker())


@pytest.mark.parametrize("more", [{"start_trigger": None}, {"requirements": at(99)}])
def test_it_needs_a_start_trigger_and_its_requirements(more):
    bench = Bench(attack(stage(), **more))
    assert (bench.numbers(3), bench.attack.status) == ([[1], [2], [3]], "inactive")


def test_stages_follow_each_other_unless_they_have_a_trigger():
    second = stage("flood", until=4, params={"copies": 1})
    assert Bench(attack(stage(until=2), second)).numbers(5) == [[1], [], [3, 3], [4, 4], [5]]
    late = second | {"stage_start_trigger": at(3)}
    assert Bench(attack(stage(until=2), late)).numbers(5) == [[1], [], [3], [4, 4], [5]]
    waiting = second | {"requirements": at(3)}
    assert Bench(attack(stage(until=2), waiting)).numbers(5) == [[1], [], [3], [4, 4], [5]]


def test_a_stage_without_a_stop_trigger_lasts_as_long_as_its_attack():
    bench = Bench(attack(stage(), stop_trigger=at(3)))
    assert bench.numbers(4) == [[1], [], [], [4]]
    assert bench.attack.result()["status"] == "stop"
    bench = Bench(attack(stage(), stage("sniffer", until=2)))
    assert (bench.numbers(3), bench.attack.status) == ([[1], [], [3]], "success")
    bench = Bench(
        attack(stage(stage_start_trigger=at(3)), stage("sniffer", 2, stage_start_trigger=at(1)))
    )
    assert bench.numbers(4) == [[1], [2], [3], []]
    bench.attack.close()
    assert (bench.numbers(1), bench.attack.status) == ([[5]], "success")


def test_a_stopped_attack_starts_afresh():
    done = on("status", "eq", "success", kind="stage", stage_id="sniffer")
    stages = stage("sniffer", stage_stop_trigger=on("active_s", "gte", 0.05, kind="attack"))
    start = {"any": [at(1, "eq"), at(6, "eq")]}
    bench = Bench(
        attack(
            stages, stage(stage_start_trigger=done), start_trigger=start, stop_trigger=at(5, "eq")
        )
    )
    assert bench.numbers(9) == [[1], [2], [3], [], [], [6], [7], [8], []]


def test_without_a_target_it_fails_and_tries_again():
    bench = Bench(attack(stage()), nodes=())
    bench.tick()
    assert bench.attack.status == "fail"
    bench.join("cav-1")
    assert (bench.numbers(2), bench.attack.status) == ([[1], []], "active")


def test_a_target_must_offer_every_capability():
    bench = Bench(attack(stage(capabilities=["request.submit", "response.submit"])))
    assert (bench.numbers(3), bench.attack.status) == ([[1], [2], [3]], "fail")


def test_wrappers_that_changed_nothing_are_no_success():
    rewrites = [{"path": "payload.number", "operation": "add", "value": 0}]
    bench = Bench(attack(stage("spoofer", 3, params={"rewrites": rewrites})))
    bench.numbers(4)
    assert (bench.attack.status, bench.attack.reason) == ("fail", "no message was affected")


@pytest.mark.parametrize(
    ("verb", "value", "readings", "first"),
    [
        ("exists", None, [None, None, 0], 2),
        ("eq", 2, [1, 2.0], 1),
        ("eq", "007", ["7", "007"], 1),
        ("eq", True, [False, True], 1),
        ("eq", ["a", "b"], [("a",), ("a", "b")], 1),
        ("gt", 2, [None, 2, 3], 2),
        ("gte", 2, ["x", 1, 2], 2),
        ("lt", 2, [3, 2, 1], 2),
        ("lte", 2, [3, 2], 1),
        ("changed", None, [1, 1, 2], 2),
        ("changed", None, [None, None, 2], 2),
        ("became", 2, [1, 3, 2], 2),
        ("increased", None, [5, 5.5, 4, 5], 3),
        ("increased", 3, [0, 2, 4, 7], 3),
        ("decreased", None, [5, 6, 5], 2),
        ("decreased", 2, [5, 4, 2], 2),
        ("added", None, [(), (), ("a",)], 2),
        ("added", "b", [(), ("a",), ("a", "b")], 2),
        ("removed", None, [("a",), ("a", "b"), ("b",)], 2),
        ("removed", "b", [("a", "b"), ("b",), ()], 2),
    ],
)
def test_each_verb(verb, value, readings, first):
    bench, statuses = Bench(attack(stage(), start_trigger=on("x", verb, value))), []
    for reading in readings:
        bench.talker().fields["x"] = reading
        bench.tick()
        statuses.append(bench.attack.status)
    assert statuses.index("active") == first


def test_became_holds_only_on_the_change():
    bench = Bench(attack(stage(), start_trigger=on("x", "became", 1), requirements=at(2)))
    bench.talker().fields["x"] = 1
    assert bench.numbers(3) == [[1], [2], [3]]


@pytest.mark.parametrize(
    ("trigger", "starts"),
    [
        (on("x", "eq", 1), True),
        (on("x", "eq", 1, node_type="vehicle"), False),
        (on("x", "eq", 1, node_id="rsu-1"), True),
        (on("x", "eq", 1, node_id=1), True),
        (on("x", "eq", 1, node_id=2), False),
        (on("owner_id", "exists", service_type="aim_server"), False),
        ({"all": [at(1), at(2)]}, False),
        ({"any": [at(2), {"all": [at(1), at(0)]}]}, True),
    ],
)
def test_sources_and_combinations(trigger, starts):
    bench = Bench(attack(stage(), start_trigger=trigger), nodes=("cav-1", "rsu-1"))
    bench.talker("rsu-1").fields["x"] = 1
    bench.tick()
    assert (bench.attack.status == "active") is starts


@pytest.mark.parametrize(
    ("selection", "early", "late"),
    [("all", ["cav-3", "cav-2"], ["cav-3", "cav-2", "cav-1"]), ("first", ["cav-2"], ["cav-2"])],
)
def test_targets_and_later_arrivals(selection, early, late):
    targets = {"source": {"node_type": "rsu", "field": "ids"}, "selection": selection}
    bench = Bench(attack(stage(), targets=targets), nodes=("rsu-1", "cav-3", "cav-2"))
    bench.talker("rsu-1").fields["ids"] = ("cav-3", "cav-2", "nobody")
    bench.tick()
    assert bench.silent() == early
    bench.join("cav-1")
    bench.talker("rsu-1").fields["ids"] = ("cav-1",)
    bench.tick()
    assert bench.silent() == late
    bench.attack.release("cav-2")
    assert "speak" not in vars(bench.talker("cav-2"))


def test_two_attacks_share_a_binding():
    flood = {"params": {"copies": 1}}
    bench = Bench(attack(stage("flood", 2, **flood)), attack(stage("flood", 3, **flood), name="b"))
    assert list(map(len, bench.numbers(4))) == [1, 4, 2, 1]


class Keeper(Talker):
    """Calls its binding through a map that it keeps."""

    capability_bindings = None

    def __init__(self):
        self.capability_bindings = {Capability.REQUEST_SUBMIT: lambda: ()}

    def speak(self):
        return self.capability_bindings[Capability.REQUEST_SUBMIT]()


class Mute(Talker):
    def speak(self):
        return ()


@pytest.mark.parametrize("kind", [Mute, Keeper])
def test_wrappers_stack_and_come_off_in_any_order(kind):
    for order in itertools.permutations("abc"):
        service, left = kind(), list("abc")
        before = dict(vars(service)), dict(service.capability_bindings)
        unwraps = {
            name: taps.wrap(service, Capability.REQUEST_SUBMIT, lambda items, n=name: [*items, n])
            for name in left
        }
        for name in order:
            assert service.speak() == tuple(left)
            unwraps[name]()
            left.remove(name)
        assert (vars(service), service.capability_bindings) == before


@pytest.mark.parametrize(("result", "emptied"), [((1,), ()), ([1], []), (iter([1]), ()), (1, None)])
def test_dropping_keeps_the_shape_of_a_result(result, emptied):
    service = Keeper()
    service.capability_bindings[Capability.REQUEST_SUBMIT] = lambda: result
    taps.wrap(service, Capability.REQUEST_SUBMIT, lambda items: [])
    assert service.speak() == emptied
