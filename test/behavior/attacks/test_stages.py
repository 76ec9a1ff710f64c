import collections
import itertools

import numpy as np
import pydantic
import pytest

from support.attack_bench import Bench, Note, attack, stage
from uavsim.behavior import AttackStageRegistry, Location
from uavsim.behavior.attacks.taps import MOST_ITEMS
from uavsim.behavior.framework.flat import flattened
from uavsim.behavior.framework.registry import load_files


def test_the_sniffer_keeps_copies_and_changes_nothing():
    bench = Bench(attack(stage("sniffer", 3, capabilities=["request.submit", "state.observe"])))
    assert bench.numbers(4) == [[1], [2], [3], [4]]
    (time_s, node_id, message), (_, _, state), *_ = bench.attack.runs[0].stage.captured
    assert (time_s, node_id, message.payload, state["owner_id"]) == (0.1, "cav-1", Note(2), "cav-1")
    assert (bench.attack.status, bench.attack.effect["sniffed"]) == ("success", 4)


def test_drops_have_their_rate_and_repeat_with_the_seed():
    def sent(run_seed, **params):
        return Bench(attack(stage(params={"drop_rate": 0.3, **params})), seed=run_seed).numbers(
            1000
        )

    assert sent(1).count([]) == pytest.approx(300, abs=45)  # three standard deviations
    assert sent(1) == sent(1) != sent(2)
    assert sent(1, seed=5) == sent(2, seed=5)


@pytest.mark.parametrize(
    ("kind", "params", "sent"),
    [
        ("replayer", {}, [[1], [2], [2], [3], [4], [6]]),
        ("delay", {"delay_s": 0.1}, [[1], [], [], [2], [3], [6]]),
        ("delay", {"delay_s": 1e-12}, [[1], [2], [3], [4], [5], [6]]),
        ("flood", {"copies": 1}, [[1], [2, 2], [3, 3], [4, 4], [5, 5], [6]]),
        ("phantom", {}, [[1], [2], [3], [4], [5], [6]]),
    ],
)
def test_what_a_stage_lets_through(kind, params, sent):
    bench = Bench(attack(stage(kind, 5, params=params)))
    assert bench.numbers(6) == sent
    assert "raised" not in bench.attack.reason


def test_a_flood_counts_only_what_it_had_room_for():
    floods = (stage("flood", id=name, params={"copies": 1000}) for name in "ab")
    bench = Bench(attack(*floods))
    assert len(bench.numbers(2)[1]) == MOST_ITEMS == 1 + bench.attack.effect["injected"]


def test_a_sniffer_passes_on_more_than_a_stage_may_add():
    bench = Bench(attack(stage("sniffer")))
    bench.talker().copies = MOST_ITEMS + 1
    assert len(bench.numbers(2)[1]) == bench.attack.effect["sniffed"] == MOST_ITEMS + 1


def test_a_payload_that_its_sender_reuses_is_kept_as_it_was():
    bench = Bench(attack(stage("sniffer"), stage("replayer")))
    bench.talker().payload = reused = {}
    sent = []
    for reused["number"] in range(4):
        sent += bench.tick()["cav-1"]
    assert [one.payload["number"] for one in sent] == [0, 1, 1, 2]
    captured = bench.attack.runs[0].stage.captured
    assert [one.payload["number"] for *_, one in captured] == [1, 2, 3]


class Model(pydantic.BaseModel, frozen=True):
    speed_mps: float


@pytest.mark.parametrize(
    "payload",
    [
        Model(speed_mps=8),
        collections.namedtuple("Plain", "speed_mps")(8),
        {"speed_mps": np.int64(8)},
        {"speed_mps": np.float32(8)},
    ],
)
@pytest.mark.parametrize(("operation", "value"), [("set", 2.5), ("add", -5.5)])
def test_any_kind_of_record_is_rewritten(payload, operation, value):
    message, _ = spoofed("payload.speed_mps", operation, value, payload)
    assert flattened(message.payload) == {"speed_mps": 2.5}


def test_a_trigger_reads_numpys_numbers():
    trigger = {"source": {"field": "heard"}, "verb": "gt", "value": 2}
    bench = Bench(attack(stage(), start_trigger=trigger))
    bench.talker().fields["heard"] = np.int64(3)
    assert bench.numbers(2) == [[1], []]


def spoofed(path, operation, value, payload=None):
    rewrites = [{"path": path, "operation": operation, "value": value}]
    bench = Bench(attack(stage("spoofer", params={"rewrites": rewrites})))
    bench.talker().payload = payload
    bench.tick()
    return bench.tick()["cav-1"][0], bench.attack.effect


@pytest.mark.parametrize(
    ("path", "operation", "value", "points"),
    [
        ("payload.points[1].x", "add", 5, [(1, 2), (8, 4)]),
        ("payload.points[-1].y_m", "multiply", -0.5, [(1, 2), (3, -2)]),
        ("payload.points[0]", "set", [7, 8], [(7, 8), (3, 4)]),
        ("payload.points", "set", [{"x_m": 7, "y_m": 8}], [(7, 8)]),
    ],
)
def test_a_rewrite_edits_a_copy_and_keeps_its_types(path, operation, value, points):
    message, effect = spoofed(path, operation, value)
    assert [(one.x_m, one.y_m) for one in message.payload.points] == points
    assert message.payload == Note(2, tuple(Location(*one) for one in points))
    assert effect["rewritten"] == 1


def test_an_id_stays_text():
    assert spoofed("src_owner_id", "set", "007")[0].src_owner_id == "007"


@pytest.mark.parametrize(
    "path", ["payload.points[2].x", "payload.none", "payload[0]", "payload.points"]
)
def test_a_path_that_leads_to_no_number_is_counted(path):
    message, effect = spoofed(path, "add", 1)
    assert (message.payload, effect) == (Note(2), {"paths_missed": 1, "seen": 1})


@pytest.fixture
def own_stages(monkeypatch):
    AttackStageRegistry.names()
    monkeypatch.setattr(AttackStageRegistry, "_classes", dict(AttackStageRegistry._classes))


def test_the_manuals_own_stage(own_stages, tmp_path, pytestconfig):
    page = (pytestconfig.rootpath / "docs/guides/v2x/attacks.md").read_text(encoding="utf-8")
    (tmp_path / "burst.py").write_text(page.split("```python\n")[1].split("```")[0])
    load_files([tmp_path / "burst.py"])
    bench = Bench(attack(stage("burst", params={"size": 2})))
    assert bench.numbers(5) == [[1], [], [2, 3], [], [4, 5]]
    assert bench.attack.effect == {"bursts": 2, "seen": 4}


def test_a_stage_without_an_end_is_cut_off(own_stages):
    @AttackStageRegistry.register
    class Endless:
        stage_type = "endless"

        def tamper(self, items, tap):
            return itertools.cycle(items)

    assert Bench(attack(stage("endless"))).numbers(2)[1] == [2] * MOST_ITEMS


@pytest.mark.parametrize("fault", [lambda: 1 / 0, lambda: None, lambda: ["no envelope"]])
def test_a_faulty_stage_fails_its_attack_and_spares_the_service(own_stages, fault):
    @AttackStageRegistry.register
    class Faulty:
        stage_type = "faulty"

        def tamper(self, items, tap):
            return fault()

    bench = Bench(attack(stage("faulty")))
    assert bench.numbers(3) == [[1], [2], [3]]
    assert bench.attack.status == "fail"
    assert bench.attack.reason.startswith("stage faulty raised")
