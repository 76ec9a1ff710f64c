import copy
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from support.attack_bench import Bench, at, attack, stage
from uavsim.behavior.attacks.files import load_attack
from uavsim.behavior.attacks.schema import MOST_ATTACKS, MOST_CONDITIONS, read_attacks
from uavsim.errors import InputError
from uavsim.scenario.format.loader import load_scenario

GOOD = """\
attack:
  name: sample
  start_trigger:
    source:
      service_type: aim_server
      field: tracked_vehicle_count
    verb: increased
    value: 1
  targets:
    source: {service_type: aim_server, field: tracked_vehicle_ids}
    resolve_to:
      service_type: aim_client
  stages:
    - id: lie
      type: spoofer
      capabilities: [request.submit]
      params:
        rewrites:
          - {path: payload.position.x, operation: add, value: -20}
          - {path: payload.speed_mps, operation: set, value: 3}
    - id: drop
      type: dropper
      capabilities: [response.observe]
      params:
        drop_rate: 0.5
      stage_stop_trigger:
        any:
          - source: {kind: stage, stage_id: lie}
            verb: eq
            value: STARTED
"""
ODD = "time}\n            verb: eq\n            value: 5.02"


@pytest.mark.parametrize(
    ("good", "bad", "line", "words"),
    [
        ("verb: increased", "verb: grew", 7, "start_trigger.verb"),
        ("value: 1", "value: many", 8, "value: should be a number"),
        ("value: 1", "valeu: 1", 8, "valeu: unknown key. Did you mean 'value'"),
        ("vehicle_count", "vehicles_count", 6, "field: .* Did you mean 'tracked_vehicle_count'"),
        ("type: aim_client", "type: aim_clint", 12, "service_type: unknown service"),
        ("type: aim_client", "type: aim_server", 16, "capabilities: aim_server does not offer"),
        ("[response.observe]", "[state.observe]", 23, "capabilities: dropper cannot wrap"),
        ("      capabilities: [response.observe]\n", "", 21, "does not offer response.submit"),
        ("type: dropper", "type: droper", 22, "type: unknown attack stage"),
        ("id: drop", "id: lie", 21, "id: two stages"),
        ("0.5", "1.5", 25, "params.drop_rate: should be less"),
        ("drop_rate", "rate", 25, "'rate' is no argument"),
        ("speed_mps", "speed_ms", 20, r"rewrites\[1\]: .* Did you mean 'speed_mps'"),
        ("value: 3", "value: fast", 20, r"rewrites\[1\]: value"),
        ("value: 3", "value: 0,25", 20, r"value: write decimals with a point, as in 0\.25"),
        ("position.x", "position", 19, "add needs a path to a number"),
        ("position.x", "position..x", 19, "should be a path"),
        ("stage_id: lie", "stage_id: lye", 28, "stage_id: no stage"),
        ("kind: stage, ", "", 28, "stage_id: belongs to kind stage"),
        ("kind: stage,", "kind: stage, attack_name: other,", 28, "only its own attack"),
        ("STARTED", "begun", 30, "value: 'begun' should be one of"),
        (
            "stage, stage_id: lie}\n            verb: eq\n            value: STARTED",
            ODD,
            30,
            "never",
        ),
        ("name: sample", "name: sample\n  attacker: spy", 3, "attacker: should be 'insider' or"),
        ("attack:", "attacks:", 1, "should start with"),
    ],
)
def test_a_fault_is_named_with_file_line_and_key(tmp_path, good, bad, line, words):
    (file := tmp_path / "bad.yaml").write_text(GOOD.replace(good, bad))
    with pytest.raises(InputError, match=f"bad.yaml:{line}: .*{words}"):
        load_attack(str(file))


def test_an_attack_is_found_by_file_folder_or_name(tmp_path):
    (folder := tmp_path / "attacks/mine").mkdir(parents=True)
    (folder / "config.yaml").write_bytes(GOOD.replace("\n", "\r\n").encode("utf-8-sig"))
    names = ("mine", "attacks/mine", "attacks\\mine\\config.yaml")
    (config,) = {load_attack(name, tmp_path) for name in names}
    assert read_attacks([config])[0].name == "sample"
    with pytest.raises(InputError, match="two are named"):
        read_attacks([config, config])
    with pytest.raises(InputError, match="Did you mean 'aim_server_request_ddos'"):
        load_attack("aim_server_request_dos")


def test_too_many_attacks_or_conditions_are_refused(tmp_path):
    (file := tmp_path / "many.yaml").write_text(f"attacks: [{'unopened,' * (MOST_ATTACKS + 1)}]")
    with pytest.raises(InputError, match=r"many\.yaml:1: attacks: the limit is 64"):
        load_scenario(str(file))
    with pytest.raises(InputError, match="the limit is 1000 conditions"):
        Bench(attack(stage(), start_trigger={"any": [at(1)] * (MOST_CONDITIONS + 1)}))


def test_a_decimal_comma_in_a_scenario_is_named(tmp_path):
    (file := tmp_path / "own.yaml").write_text(
        "scenario: {single_cav_list: [{id: 1, depart_s: 4,5}]}"
    )
    with pytest.raises(InputError, match=r"own\.yaml:1: depart_s: .* 4\.5"):
        load_scenario(str(file))


def places(data, place=()):
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield (*place, key)
            yield from places(data[key], (*place, key))


SAMPLE = yaml.safe_load(GOOD)
WORDS = st.sampled_from(
    [
        *sorted(set(GOOD.replace(":", " ").replace(",", " ").split())),
        "time",
        "all",
        "payload.build[0]",
    ]
)
VALUES = st.recursive(
    st.none() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=5) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=4,
)


@settings(max_examples=300)
@given(st.sampled_from(list(places(SAMPLE))), VALUES)
def test_any_file_is_refused_or_runs(tmp_path, place, value):
    data = parent = copy.deepcopy(SAMPLE)
    for key in place[:-1]:
        parent = parent[key]
    parent[place[-1]] = value
    (file := tmp_path / "fuzzed.json").write_text(json.dumps(data))
    try:
        config = load_attack(str(file))
    except InputError as error:
        refusal = str(error)
    else:
        read_attacks([config])
        assert Bench(data["attack"]).numbers(2) == [[1], [2]]
        return
    assert refusal.startswith(str(file))
