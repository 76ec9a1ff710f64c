import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from uavsim.errors import InputError
from uavsim.files.document import parse_document
from uavsim.scenario.format.includes import shipped_scenarios
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime
from uavsim.scenario.runtime.context import RemoteTransport
from uavsim.sim.config import AgentConfig, SceneConfig

FULL = """\
scenarioId: demo
displayName: Коридор 走廊 🚗
version: 1
runtime: {runtimeMode: unity-sim, headless: true, seed: 7, timeScale: 2}
world:
  trackId: track.cardboard_corridor.v1
  params: {obstacle_density: 1e-1, corridor.width_m: 0.6}
vehicle:
  vehicleId: vehicle.ks0223.v1
  params: {camera.profile: ultra}
sensors:
  camera: {profile: performance}
route:
  params: {obstacle_density: 0.9, goal.radius_m: 0.2}
  waypoints: [[0, -0.8], [0, 0.1, 0], {x: 0.6, z: 0}]
  loop: no
  reachDistanceM: 0.2
agents:
  isolated: false
  vehicles:
    - {agentId: "no", primary: true}
    - agentId: "010"
      params: {camera.mode: chase}
      spawnPose: {position: [0.5, 0], yawDeg: 90}
logging: {enabled: true}
"""

FULL_CONFIG = SceneConfig(
    seed=7,
    time_scale=2,
    track_id="track.cardboard_corridor.v1",
    vehicle_id="vehicle.ks0223.v1",
    track_params={
        "obstacle_density": "1e-1",
        "corridor.width_m": "0.6",
        "goal.radius_m": "0.2",
        "route.waypoints": "0,-0.8;0,0.1,0;0.6,0.2,0",
        "route.loop": "False",
        "route.reach_distance_m": "0.2",
    },
    vehicle_params={"camera.profile": "performance"},
    flags={"agents.isolated": "False"},
    agents=(
        AgentConfig("no", "", True, {}, {}),
        AgentConfig(
            "010",
            "",
            False,
            {"spawn.position": "0.5,0", "spawn.yaw_deg": "90.0"},
            {"camera.mode": "chase"},
        ),
    ),
)


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(content, name="my scene.yaml"):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        scenario = load_scenario(name)
        scenario.start(Runtime(transport=RemoteTransport()))
        return scenario

    return load


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (FULL, "a.yaml"),
        (FULL.replace('"no"', "no").replace('"010"', "010"), "a.yml"),
        ("\ufeff# title\n\n---\n" + FULL.replace("\n", "  \r\n\r\n") + "---\n", "a.yaml"),
        (FULL.encode("utf-16"), "a.yaml"),
        (json.dumps(yaml.safe_load(FULL), indent="\t"), "a.json"),
        ("\ufeff" + json.dumps(yaml.safe_load(FULL), separators=(",", ":")), "A.JSON"),
    ],
    ids=["clean", "unquoted", "BOM and CRLF", "UTF-16", "JSON with tabs", "compact JSON"],
)
def test_the_existing_format_however_it_is_saved(load, content, name):
    scenario = load(content, name)
    assert (scenario.config, scenario.warnings) == (FULL_CONFIG, [])


@pytest.mark.parametrize("name", shipped_scenarios())
def test_shipped_scenarios_start_without_warnings(name):
    scenario = load_scenario(name)
    assert scenario.start(Runtime(transport=RemoteTransport())).agents
    assert not scenario.warnings


def test_defaults_and_count(load):
    assert load("{}").config == SceneConfig()
    report = load("agents: {count: 3, isolated: yes}").start(Runtime())
    assert [agent.agent_id for agent in report.agents] == ["ego", "agent-2", "agent-3"]


def test_includes_merge_in_order_relative_to_their_file(load):
    Path("parts").mkdir()
    Path("parts/a.yaml").write_text(
        "include: b.json\nseed: 1\nworld: {params: {maze: {left_turns: 1}}}"
    )
    Path("parts/b.json").write_text('{"seed": 2, "timeScale": 4}')
    config = load("include: [maze, parts/a.yaml]\nworld: {params: {maze.length_cells: 5}}").config
    assert (config.seed, config.time_scale, config.track_id) == (1, 4, "track.cardboard_maze.v1")
    assert config.track_params == {
        "maze.seed": "auto",
        "maze.length_cells": "5",
        "maze.left_turns": "1",
        "maze.right_turns": "3",
    }


def test_an_override_wins_whichever_way_either_file_spells_it(load):
    Path("base.yaml").write_text(
        "runtime: {seed: 1, timeScale: 2}\n"
        "route: {reachDistanceM: 0.3}\nsensors: {camera: {width: 10}}"
    )
    config = load(
        "include: base.yaml\nseed: 5\n"
        "route: {reach_distance_m: 0.1}\nvehicle: {params: {camera.width: 20}}"
    ).config
    assert (config.seed, config.time_scale) == (5, 2)
    assert (config.track_params, config.vehicle_params) == (
        {"route.reach_distance_m": "0.1"},
        {"camera.width": "20"},
    )


def test_anchors_and_merge_keys(load):
    config = load(
        "agents:\n isolated: true\n vehicles:\n"
        " - &a {agentId: a, params: {camera.width: 8}}\n - {<<: *a, agentId: b}"
    ).config
    assert [(agent.agent_id, agent.vehicle_params) for agent in config.agents] == [
        (n, {"camera.width": "8"}) for n in "ab"
    ]


def test_the_first_merged_mapping_wins_and_own_keys_win_over_all():
    text = "a: &a {x: 1, y: 1}\nb: &b {x: 2, y: 2, z: 2}\nc: {y: 3, <<: [*a, *b]}"
    merged = parse_document(text.encode(), Path("a.yaml")).plain()["c"]
    assert merged == {key: str(value) for key, value in yaml.safe_load(text)["c"].items()}


BOMB = "a: &a [x, x]\n" + "".join(
    f"{'a' * (n + 1)}: &{'a' * (n + 1)} [{', '.join(['*' + 'a' * n] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("world:\n  trakId: x", r":2: world\.trakId: unknown key\. Did you mean 'trackId'"),
        ("\nWorld: {}", r":2: World: unknown key\. Did you mean 'world'"),
        ("include: maze\nworld:\n  params:\n    maze.sed: 3", r":4: maze\.sed: .*'maze\.seed'"),
        (
            "include: maze\nworld:\n  params:\n    maze.length_cells: many",
            r":4: maze\.length_cells: should be a valid integer",
        ),
        ("world:\n\n  trackId: track.nope.v1", r":3: Unknown track id: 'track\.nope\.v1'"),
        ("agents:\n  vehicles:\n  - agentId: a\n  - agentId: a", r":4: Duplicate agent id"),
        ("agents:\n  vehicles:\n  - {}\n  - params:\n      camera.width: 0", r":5: camera\.width"),
        ("agents:\n  vehicles:\n  - vehicleId: x", r":3: Unknown vehicle id"),
        ("runtime: {timeScale: 1,5}", r":1: timeScale: write decimals with a point, as in 1\.5"),
        ("runtime:\n  timeScale: 1,5", r":2: runtime\.timeScale: should be a valid number.*'1,5'"),
        ("runtime:\n  timeScale: .nan", r":2: runtime\.timeScale"),
        ("runtime:\n  timeScale: 5000", r":2: timeScale: should be at most 1000"),
        ("runtime:\n  headless: maybe", r":2: runtime\.headless: should be a valid boolean"),
        (
            "route:\n  waypoints:\n  - [0, 0]\n  - [1]",
            r":4: route\.waypoints\[1\]: '1' should be \[x, z\]",
        ),
        (
            "route:\n  waypoints:\n  - {x: '0,5', z: 1}",
            r":3: route\.waypoints\[0\]: .*decimal points",
        ),
        ("controllers:\n- name: a\n  periodS: 0.001", r":2: Controller 'a': periodS"),
        ("runtime: {sead: 5}", r":1: runtime\.sead: unknown key\. Did you mean 'seed'"),
        ("route: {lopo: true}", r":1: route\.lopo: unknown key\. Did you mean 'loop'"),
        ("world: {mop: a.yaml}", r":1: world\.mop: unknown key\. Did you mean 'map'"),
        ("seed: 1\ntrackId: x", r":2: trackId: has no effect here; it belongs under `world:`"),
        ("runtime.seed: 1", r":1: runtime\.seed: .* under `runtime:`"),
        ("sim.duration_s: 1", r":1: sim\.duration_s: .* under `flags:`"),
        (
            "runtime: {timeScale: -2}",
            r":1: runtime\.timeScale: should be greater than or equal to 0",
        ),
        ("world: 3\nversion: 99", r":2: version: '99' is newer than this uavsim"),
        ("version: v2.0.1", r":1: version: 'v2\.0\.1' is newer"),
        ("image: a.pgm\nresolution: 0.05\norigin: [0, 0, 0]", r":1: .*ROS map.*`world\.map`"),
        ("rosbag2_bagfile_information: {version: 9}", r":1: this describes a ROS bag"),
        ("version: 1\n/**: {ros__parameters: {a: 1}}", r":1: this is no scenario: it has '/\*\*'"),
        ("flags: {sim.step_s: 0.025}", r":1: sim\.step_s: should be a multiple of 0\.01"),
        ("world: corridor", r":1: world: should be a mapping"),
        ("seed: 1\nseed: 2", r":2: seed: is given twice; the first is on line 1"),
        ("world:\n\ttrackId: x", r":2: broken YAML: .*not tabs"),
        ("seed:\xa01\nworld: {}", r":2: broken YAML: .*no-break space"),
        ("```yaml\nseed: 1\n```", r":1: broken YAML: .*Markdown fence"),
        ("seed: !!python/object:os.system x", r":1: the tag .* is not supported"),
        ("seed: 1\n---\nseed: 2", r":3: a second document"),
        ("\ninclude: gone.yaml", r":2: include: gone\.yaml: no such file"),
        ("include: my scene.yaml", r":1: include: .* would include itself"),
        ("- 1", r":1: a scenario should be a mapping"),
        ("# nothing", r": is empty"),
        ("displayName: Коридор".encode("cp1251"), r": is not UTF-8"),
        pytest.param("[" * 40 + "]" * 40, r":1: .*nested deeper", id="deep"),
        pytest.param("[" * 100_000, r":1: .*nest", id="very deep"),
        pytest.param(BOMB, r":\d+: with its aliases written out", id="alias bomb"),
        pytest.param(f"? {'k' * 257}\n: 1", r":1: a key is longer than the limit", id="long key"),
        pytest.param(
            f"flags: {{{'k' * 200}: {{{'k' * 200}: 1}}}}", r":1: these nested keys", id="long path"
        ),
        pytest.param("#" * (2**20 + 1), r": is larger than the limit", id="large"),
    ],
)
def test_errors_give_file_line_and_key(load, content, message):
    with pytest.raises(InputError, match=r"^my scene\.yaml" + message):
        load(content)


def test_an_error_in_an_included_file_names_that_file(load):
    Path("base.json").write_text('{\n"seed": 1,\n}')
    with pytest.raises(InputError, match=r"^base\.json:\d: broken JSON"):
        load("include: base.json")


@pytest.mark.parametrize("version", ["1", "1.0.3", "0.9", "draft", "2024-05-01"])
def test_a_version_that_is_not_a_newer_one_passes(load, version):
    assert load(f"version: {version}").warnings == []


def test_keys_far_from_any_known_one_are_warnings(load):
    warnings = load("author: me\nworld:\n  params:\n    colour: red\n    maze.seed: 1").warnings
    assert [warning.split(": unknown")[0] for warning in warnings] == [
        "my scene.yaml:1: author",
        "my scene.yaml:4: colour",
        "my scene.yaml:5: maze.seed",
    ]


@settings(max_examples=400)
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(FULL)),
            st.integers(0, 9),
            st.sampled_from([*"[]{}:,-&*!|>'\"#\n\t\0 ?", "", "~", "1e999", "<<", "include"]),
        ),
        max_size=4,
    )
)
def test_a_mangled_file_loads_or_is_refused(load, edits):
    text = FULL
    for place, cut, insert in edits:
        text = text[:place] + insert + text[place + cut :]
    try:
        outcome = load(text).file.name
    except InputError as error:
        outcome = str(error)
    assert outcome.startswith("my scene")


texts = st.text(st.characters(exclude_categories=["Cs"]))
documents = st.recursive(
    texts,
    lambda inner: st.lists(inner) | st.dictionaries(st.text("abc", min_size=1), inner),
    max_leaves=8,
)


@given(documents, st.booleans())
def test_json_reads_as_the_standard_library_reads_it(document, ascii_only):
    data = json.dumps({"a": document}, ensure_ascii=ascii_only).encode()
    assert parse_document(data, Path("a.json")).plain() == json.loads(data)
