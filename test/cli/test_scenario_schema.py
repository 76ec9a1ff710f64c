import json
import re

import jsonschema
import pytest
from ruamel.yaml import YAML

from support.processes import ROOT
from uavsim.paths import config_dir
from uavsim.scenario.format.editor_schema import schema_text
from uavsim.scenario.format.includes import shipped_scenarios
from uavsim.sim.catalog import Catalog

TEXT = (config_dir() / "scenario.schema.json").read_text()
VALIDATOR = jsonschema.Draft7Validator(json.loads(TEXT))


def faults(text):
    """Parsed as YAML 1.2, as a language server does."""
    return [error.message for error in VALIDATOR.iter_errors(YAML(typ="safe").load(text))]


def test_the_shipped_schema_is_current_and_sound(cli):
    assert TEXT.splitlines() == schema_text(Catalog()).splitlines(), "run `make docs`"
    schema = cli.json("scenario", "schema")
    jsonschema.Draft7Validator.check_schema(schema)
    assert set(re.findall(r'"#/definitions/([^"]+)"', TEXT)) <= schema["definitions"].keys()


@pytest.mark.parametrize("name", shipped_scenarios())
def test_shipped_scenarios_pass(name):
    assert not faults(shipped_scenarios()[name].read_text())


def test_the_manuals_example_passes():
    assert not faults(
        re.search(
            r"```yaml\n(.*?)```", (ROOT / "docs/guides/simulation/scenarios.md").read_text(), re.S
        )[1]
    )


@pytest.mark.parametrize(
    "text",
    [
        "world:\nversion: 1",
        "include: maze\nworld: {params: {maze: {seed: 3}, maze.length_cells: '12'}}",
        "sensors: {camera: {profile: HIGH}}\nflags: {randomisation.level: off}",
        "route: {loop: yes, waypoints: [[0, 1], [0, 1, 2], {x: 1, z: 2}, '3,4']}",
        "vehicle: {params: {camera.msaa: 4}}",
    ],
)
def test_what_the_loader_forgives_passes(cli, tmp_path, text):
    (tmp_path / "own.yaml").write_text(text)
    assert cli.json("scenario", "validate", tmp_path / "own.yaml")["warnings"] == []
    assert not faults(text)


@pytest.mark.parametrize(
    "text",
    [
        "wrold: {}",
        "world: {trackId: track.cardbord_maze.v1}",
        "world: {trackId: track.cardboard_maze.v1, params: {maze.lenght_cells: 3}}",
        "world: {trackId: track.cardboard_maze.v1, params: {maze: {length_cells: many}}}",
        "world: {weather: snow}",
        "world: {boxes: [{position: [0, 0]}]}",
        "vehicle: {params: {camera.width: -4}}",
        "sensors: {camera: {profile: best}}",
        "route: {waypoints: [[1]]}",
        "route: {loop: perhaps}",
        "agents: {count: 1.5}",
        "agents: {vehicles: [{spawnPose: {yawDg: 3}}]}",
        "fleet: {mission: [clmap]}",
        "fleet: {mission: [{drive: {lenghtM: 1}}]}",
        "radio: {loss: 2}",
    ],
)
def test_a_slip_is_caught_by_the_schema_and_the_loader(cli, tmp_path, text):
    (tmp_path / "own.yaml").write_text(text)
    assert "own.yaml" in cli.error("scenario", "validate", tmp_path / "own.yaml")
    assert faults(text)
