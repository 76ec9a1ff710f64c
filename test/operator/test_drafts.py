"""Scenario text from a browser, and the parameters of a form."""

import asyncio
import codecs
import json

import pytest

from support.processes import ROOT
from uavsim.errors import InputError
from uavsim.operator.scenarios import library as scenarios
from uavsim.operator.scenarios import thumbnails, tuning
from uavsim.operator.scenarios.drafts import Draft, file_named, line_of, text_of
from uavsim.operator.scenarios.rewriting import written_into
from uavsim.scenario.format.includes import shipped_scenarios
from uavsim.scenario.format.loader import load_scenario, load_trusted_scenario
from uavsim.scenario.runtime import Runtime

MAP = "resolution: 1\norigin: [0, 0, 0]\nnegate: 0\noccupied_thresh: 0.6\nfree_thresh: 0.2\nimage: "


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SCENARIOS_DIR", str(tmp_path / "own"))
    (tmp_path / "own").mkdir()
    return tmp_path / "own"


def draft_of(name, text):
    return Draft(file_named(name), text)


def copy_of(file):
    return draft_of(f"copy{file.suffix}", text_of(file))


def parameters(scenario):
    return list(tuning.parameters_of(scenario.config, Runtime().catalog.listing()))


def test_the_form_shows_no_default_that_a_urdf_or_an_agent_overrides():
    def shown(scenario):
        return {one.key: one.value for one in parameters(scenario) if one.group == tuning.VEHICLE}

    own = "agents: {vehicles: [{agentId: a, params: {drive.accel_mps2: 2}}]}"
    plain, tuned = (shown(draft_of("a.yaml", text).scenario()) for text in ("seed: 1", own))
    assert {key for key in plain if plain[key] != tuned[key]} == {"drive.accel_mps2"}
    assert tuned["drive.accel_mps2"] == ""
    rover = load_trusted_scenario(str(ROOT / "examples/gazebo/scenario.yaml"))
    assert {key for key, value in shown(rover).items() if value} <= {*rover.config.vehicle_params}


@pytest.mark.parametrize("name", shipped_scenarios())
def test_a_copy_of_a_shipped_scenario_is_the_same_scene_and_has_a_picture(name):
    file = scenarios.find(name)
    assert copy_of(file).scenario().config == load_scenario(name).config
    assert thumbnails.shipped_path(file).is_file(), "run `make docs`"


@pytest.mark.parametrize(
    "text",
    [
        "include: PATH",
        "include: [maze, PATH]",
        "world: {map: PATH}",
        "world: {tracks: [{name: a, offset: [9, 9], map: PATH}]}",
        "fleet: {missionFile: PATH}",
        "attacks: [PATH]",
        "include: inner.yaml",
        "world: {map: map.yaml}",
    ],
)
@pytest.mark.parametrize("path", ["../there.yaml", r"..\there.yaml", "link.yaml", "TOP/gone.yaml"])
def test_a_draft_names_no_file_outside_the_folders(folder, text, path):
    path = path.replace("TOP", str(folder.parent))
    (folder.parent / "there.yaml").write_text("seed: private")
    (folder / "link.yaml").symlink_to(folder.parent / "there.yaml")
    (folder / "inner.yaml").write_text(f"include: {path}")
    (folder / "map.yaml").write_text(MAP + path)
    with pytest.raises(InputError, match=r"yaml:\d: .* is outside the scenario folders$"):
        draft_of("mine", "seed: 1\n" + text.replace("PATH", path)).scenario()


def test_the_command_line_is_not_confined(folder):
    (folder.parent / "there.yaml").write_text("seed: 5")
    (folder / "mine.yaml").write_text("include: ../there.yaml")
    with pytest.raises(InputError, match="outside the scenario folders"):
        copy_of(folder / "mine.yaml").scenario()
    assert load_scenario(str(folder / "mine.yaml")).config.seed == 5


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_error_has_its_line_however_the_file_was_saved(folder, encoding):
    (folder / "a.yaml").write_bytes(codecs.encode("displayName: é\r\n\r\nseed: x\r\n", encoding))
    draft = copy_of(folder / "a.yaml")
    assert draft.text == "displayName: é\n\nseed: x\n"
    with pytest.raises(InputError) as caught:
        draft.scenario()
    line, message = line_of(str(caught.value), draft.file)
    assert (line, message[:5]) == (3, "seed:")


def test_saving_replaces_only_what_the_same_editor_saved(folder):
    def save(name, text, replacing=None):
        return asyncio.run(draft_of(name, text).save(replacing))

    draft_of("mine", "seed: 1").write()
    for name, text, replacing, refusal in [
        ("mine", "seed: 2", None, "exists already"),
        ("mine", "seed: 2", "seed: 0", "was changed elsewhere"),
        ("../out", "seed: 1", None, "Save as: use"),
        (".x", "seed: 1", None, "Save as: use"),
        ("bad", "seed: x", None, "valid integer"),
    ]:
        with pytest.raises(InputError, match=refusal):
            save(name, text, replacing)
    assert save("mine", "seed: 2", "seed: 1") == []
    assert {file.name: file.read_text() for file in folder.iterdir() if file.is_file()} == {
        "mine.yaml": "seed: 2"
    }


def test_a_changed_parameter_wins_over_an_agents_own():
    text = "agents: {vehicles: [{params: {drive.max_speed_mps: 0.1}}, {}]}\ninclude: maze"
    scenario, runtime = draft_of("mine", text).scenario(), Runtime()
    knobs = {
        knob.key: knob for knob in tuning.parameters_of(scenario.config, runtime.catalog.listing())
    }
    assert (knobs["maze.length_cells"].value, knobs["maze.wall_height_m"].value) == ("12", "0.25")
    changed = tuning.tuned(scenario, {knobs["drive.max_speed_mps"]: "0.5"})
    agents = runtime.check(changed.config).agents
    assert [agent.param_texts["drive.max_speed_mps"] for agent in agents] == ["0.5", "0.5"]
    with pytest.raises(InputError, match=r"^the form:1: maze\.length_cells"):
        scenarios.check(tuning.tuned(scenario, {knobs["maze.length_cells"]: "1"}))


@pytest.mark.parametrize("name", shipped_scenarios())
def test_a_form_written_into_a_shipped_scenario_loads_as_the_form_would(name):
    draft = copy_of(scenarios.find(name))
    by_group = {one.group: one for one in parameters(draft.scenario())}
    changes = dict.fromkeys(by_group.values(), "3")
    written = written_into(draft, changes)
    wanted, got = tuning.tuned(draft.scenario(), changes).config, written.scenario().config
    assert got._replace(agents=()) == wanted._replace(agents=())
    assert all(line in written.text for line in draft.text.splitlines() if line.startswith("#"))


def test_a_change_is_written_where_the_value_stands_or_is_refused():
    def written(name, text, key):
        (parameter,) = (
            one for one in parameters(draft_of(name, text).scenario()) if one.key == key
        )
        return written_into(draft_of(name, text), {parameter: "0.5"}).text

    own = "agents: {vehicles: [{params: {drive: {max_speed_mps: 0.1}}}]}  # slow\ninclude: maze\n"
    assert written("a", own, "drive.max_speed_mps") == (
        "vehicle:\n  params:\n    drive.max_speed_mps: 0.5\n" + own.replace("0.1", "0.5")
    )
    assert json.loads(written("a.json", '{"include": "maze"}', "maze.wall_height_m")) == {
        "include": "maze",
        "world": {"params": {"maze.wall_height_m": 0.5}},
    }
    draft_of("base", own).write()
    with pytest.raises(InputError, match="takes it from elsewhere"):
        written("a", "include: base.yaml", "drive.max_speed_mps")
