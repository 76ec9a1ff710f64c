"""Defences' scores, against cases worked by hand and against a recount of messages.csv."""

import csv
import statistics
from collections import Counter

import pytest

from support.attack_bench import attack, stage
from support.services import Puppet, Roadside, own_registry, started
from support.traffic import run_for
from uavsim.behavior import Capability, TransportMessage
from uavsim.behavior.attacks.schema import AttackSpec
from uavsim.behavior.framework.registry import load_files
from uavsim.cli.results import lines_of
from uavsim.recording.report import Report

COUNTS = ("true_positives", "false_positives", "false_negatives", "true_negatives")


class Counting(Puppet):
    def __init__(self):
        super().__init__("counting")
        self.capability_bindings, self.number = {Capability.REQUEST_SUBMIT: self.speak}, 0

    def speak(self):
        return [TransportMessage("a", "counting", "b", "wary", {"number": self.number})]

    def process(self, messages):
        self.number += 1
        return self.speak()


def wary(script):
    road = Roadside(a=0, b=10)
    road.nodes["a"].attach([Counting()])
    road.nodes["b"].attach([Puppet("wary", script=lambda own: script(own.owner, own.inboxes[-1]))])
    return road


def test_a_users_defences_in_a_row():
    def script(owner, messages):
        for one in messages:
            number = one.payload["number"]
            if owner.judge(one, "large", number < 65):
                owner.judge(one, "pair", number not in (2, 60))

    road = wary(script)
    road.tick(3)
    rewrites = [{"path": "payload.number", "operation": "multiply", "value": 10}]
    spec = attack(stage("spoofer", params={"rewrites": rewrites}))
    road.network.start_attack(AttackSpec.model_validate(spec))
    road.tick(6)  # 1, 2 and 3 have arrived, and then 40, 50, 60, 70 and 80
    scores = road.network.reception.figures()
    assert {name: list(score.values())[:7] for name, score in scores.items()} == {
        "overall": [3 / 4, 3 / 5, 0.15, 3, 1, 2, 2],
        "signature": [None, 0, None, 0, 0, 5, 3],
        "wary.large": [1, 2 / 5, 0.2, 2, 0, 3, 3],
        "wary.pair": [1 / 2, 1 / 3, 0.15, 1, 1, 2, 2],
    }
    assert road.network.counts == {"wary.refused.large": 2, "wary.refused.pair": 2}
    lines = [line.split() for line in lines_of({"detection": scores})]
    assert ["wary.pair", "0.5", "0.3333", "0.15"] in lines


def test_a_verdict_counts_once_and_only_on_what_the_radio_brought_in_this_tick():
    earlier = []

    def script(owner, messages):
        for one in (*earlier, *messages):
            owner.judge(one, "fickle", False)
            owner.judge(one, "fickle", True)
        earlier[:] = messages

    road = wary(script)
    road.tick(3)
    score = road.network.reception.figures()["wary.fickle"]
    assert [score[key] for key in (*COUNTS, "unscored")] == [0, 2, 0, 0, 2]


def test_one_object_that_arrives_twice_gets_two_verdicts():
    road = Roadside(a=0, b=10)
    (sender,), (hearer,) = road.put("a", "one"), road.put("b", "one")
    sender.outbox = [TransportMessage("a", "one", "b", "one", 1)] * 3

    def script(own):
        for place, one in enumerate(own.inboxes[-1]):
            own.owner.judge(one, "first", place == 0)

    hearer.script = script
    road.tick(2)
    assert [road.network.reception.figures()["one.first"][key] for key in COUNTS] == [0, 2, 0, 1]


@pytest.mark.parametrize(
    ("name", "said"), [(lambda n: "a;b", "one word"), (lambda n: f"d{n}", "limit is 1000 names")]
)
def test_a_bad_name_fails_the_service(name, said):
    road = wary(lambda owner, inbox: [owner.judge(None, name(n), True) for n in range(2000)])
    road.tick(2)
    (failure,) = road.network.failures
    assert said in failure.error


def test_the_manuals_own_defence(tmp_path, monkeypatch, pytestconfig):
    own_registry(monkeypatch)
    root = pytestconfig.rootpath
    page = (root / "docs/guides/v2x/attacks.md").read_text(encoding="utf-8")
    service, scene, lie = (
        (root / "examples/behavior" / name).read_text(encoding="utf-8")
        for name in ("speed_advice.py", "advice.yaml", "slow_down.yaml")
    )
    (tmp_path / "wary.py").write_text(service + page.split("```python\n")[2].split("```")[0])
    (tmp_path / "lie.yaml").write_text(lie.replace("speed_advice", "wary_advice"))
    load_files([tmp_path / "wary.py"])
    scene = scene.replace("speed_advice", "wary_advice") + "attacks: [lie.yaml]\n"
    results = run_for(started(tmp_path, scene), 10)
    score = results["detection"]["wary_advice.too_slow"]
    assert (score["precision"], score["recall"], score["time_to_detect_s"]) == (1, 1, 0.05)
    assert results["counts"] == {"wary_advice.refused.too_slow": score["true_positives"]}


SCENE = """
include: intersection-aim
traffic: {rate_vph: 2400}
radio: {loss: 0.1, jitter_s: 0.1}
attacks:
  - name: liar
    start_trigger: {source: {kind: time}, verb: gte, value: 6}
    targets:
      source: {service_type: aim_server, field: tracked_vehicle_ids}
      resolve_to: {service_type: aim_client}
      selection: first
    stages:
      - id: shift
        type: spoofer
        params: {rewrites: [{path: payload.position.x_m, operation: add, value: 1.1}]}
        stage_stop_trigger: {source: {kind: time}, verb: gte, value: 10}
      - {id: repeat, type: flood, params: {copies: 5}}
  - name: forger
    attacker: outsider
    start_trigger: {source: {kind: time}, verb: gte, value: 12}
    targets: {source: {service_type: aim_server, field: owner_id}}
    stages:
      - {id: late, type: delay, stage_stop_trigger: {source: {kind: time}, verb: gte, value: 16}}
      - {id: echo, type: replayer, capabilities: [request.observe]}
"""


def recount(rows, defence):
    """By the manual's definitions."""
    arrived = [row for row in rows if row["fate"] in ("delivered", "injected")]
    tally, caught_s = Counter(), {}
    for row in arrived:
        verdicts = row["verdict"].split(";")
        if defence == "overall":
            passed, refused = (
                verdicts == ["accepted"],
                verdicts[0] not in ("accepted", "intercepted"),
            )
        else:
            passed, refused = defence in row["passed"].split(";"), defence in verdicts
        if passed or refused:
            tally[refused, row["label"]] += 1
        if refused and row["label"] == "tampered":
            caught_s.setdefault(row["attack_name"], float(row["ended_s"]))
    waits_s = [
        at_s - min(float(row["sent_s"]) for row in arrived if row["attack_name"] == name)
        for name, at_s in caught_s.items()
    ]
    counts = [tally[refused, label] for refused in (True, False) for label in ("tampered", "true")]
    caught, wronged, missed, _ = counts
    return {
        "precision": caught / (caught + wronged) if caught + wronged else None,
        "recall": caught / (caught + missed) if caught + missed else None,
        "time_to_detect_s": statistics.mean(waits_s) if waits_s else None,
        **dict(zip(COUNTS, counts, strict=True)),
        "unscored": 0,
    }


def test_the_scores_are_those_of_the_table(tmp_path):
    runtime = started(tmp_path, SCENE)
    report = Report(runtime.scene, tmp_path / "report")
    results = report.write(run_for(runtime, 18))
    with (tmp_path / "report/messages.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    scores = results["detection"]
    for defence, score in scores.items():
        assert score == pytest.approx(recount(rows, defence)), defence
    assert all(scores["overall"][key] > 0 for key in COUNTS)
    assert scores["signature"]["time_to_detect_s"] > 0

    assert {
        (row["label"], row["attack_name"], row["stage_name"], row["attacker"]) for row in rows
    } == {
        ("true", "", "", ""),
        ("tampered", "liar", "shift", "insider"),
        ("tampered", "liar", "repeat", "insider"),
        ("tampered", "forger", "late", "outsider"),
        ("tampered", "forger", "echo", "outsider"),
    }
    verdicts = Counter(row["verdict"] for row in rows)
    refusals = {name.replace(".", ".refused."): n for name, n in verdicts.items() if "." in name}
    assert results["counts"] == refusals
    assert verdicts[""] == results["messages"]["lost"] > 0
    assert results["signature_bytes"] == 100 * results["messages"]["sent"]
