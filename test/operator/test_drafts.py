"""Scenario text from a browser, and the parameters of a form."""

import codecs

import pytest

from uavsim.errors import InputError
from uavsim.operator.scenarios import library as scenarios
from uavsim.operator.scenarios import thumbnails, tuning
from uavsim.operator.scenarios.drafts import Draft, line_of
from uavsim.scenario.format.includes import shipped_scenarios
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime

MAP = "resolution: 1\norigin: [0, 0, 0]\nnegate: 0\noccupied_thresh: 0.6\nfree_thresh: 0.2\nimage: "


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SCENARIOS_DIR", str(tmp_path / "own"))
    (tmp_path / "own").mkdir()
    return tmp_path / "own"


@pytest.mark.parametrize("name", shipped_scenarios())
def test_a_copy_of_a_shipped_scenario_is_the_same_scene_and_has_a_picture(name):
    file = scenarios.find(name)
    assert Draft.copy_of(file).scenario().config == load_scenario(name).config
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
        Draft("mine", "seed: 1\n" + text.replace("PATH", path)).scenario()


def test_the_command_line_is_not_confined(folder):
    (folder.parent / "there.yaml").write_text("seed: 5")
    (folder / "mine.yaml").write_text("include: ../there.yaml")
    with pytest.raises(InputError, match="outside the scenario folders"):
        Draft.copy_of(folder / "mine.yaml").scenario()
    assert load_scenario(str(folder / "mine.yaml")).config.seed == 5


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_error_has_its_line_however_the_file_was_saved(folder, encoding):
    (folder / "a.yaml").write_bytes(codecs.encode("displayName: é\r\n\r\nseed: x\r\n", encoding))
    draft = Draft.copy_of(folder / "a.yaml")
    assert draft.text == "displayName: é\n\nseed: x\n"
    with pytest.raises(InputError) as caught:
        draft.scenario()
    line, message = line_of(str(caught.value), draft.file)
    assert (line, message[:5]) == (3, "seed:")


def test_saving_replaces_only_what_the_same_editor_saved(folder):
    first, second = Draft("mine", "seed: 1"), Draft("mine", "seed: 2")
    assert first.save() == folder / "mine.yaml"
    with pytest.raises(InputError, match="exists already"):
        second.save()
    second.save(replacing=first)
    with pytest.raises(InputError, match="exists already"):
        Draft("mine", "seed: 3").save(replacing=first)
    for bad in (Draft("../out", "seed: 1"), Draft(".x", "seed: 1"), Draft("bad", "seed: x")):
        with pytest.raises(InputError, match="valid integer" if bad.name == "bad" else "The name"):
            bad.save()
    assert {file.name: file.read_text() for file in folder.iterdir()} == {"mine.yaml": "seed: 2"}


def test_a_changed_parameter_wins_over_an_agents_own():
    text = "agents: {vehicles: [{params: {drive.max_speed_mps: 0.1}}, {}]}\ninclude: maze"
    scenario, runtime = Draft("mine", text).scenario(), Runtime()
    knobs = {
        knob.key: knob for knob in tuning.parameters_of(scenario.config, runtime.catalog.listing())
    }
    assert (knobs["maze.length_cells"].value, knobs["maze.wall_height_m"].value) == ("12", "0.25")
    changed = tuning.tuned(scenario, {knobs["drive.max_speed_mps"]: "0.5"})
    agents = runtime.check(changed.config).agents
    assert [agent.param_texts["drive.max_speed_mps"] for agent in agents] == ["0.5", "0.5"]
    with pytest.raises(InputError, match=r"^the form:1: maze\.length_cells"):
        scenarios.check(tuning.tuned(scenario, {knobs["maze.length_cells"]: "1"}))
