"""The samples that no test of their own subsystem opens, and the page that lists them all."""

from support.processes import ROOT
from uavsim.chassis.profile_files import load_profile
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime
from uavsim.twin_service.controller.can_mapping import load_bindings
from uavsim.twin_service.rule_files import load_rules
from uavsim.twin_service.scene_files import load_scenes

DATA = ROOT / "test/data"


def test_a_chassis_profile_of_version_1_opens():
    profile = load_profile(DATA / "chassis-profile-v1.yaml")
    assert (profile.vehicle_number, len(profile.wheels), profile.verified) == (7, 4, False)


def test_a_scenario_of_version_1_opens():
    scenario = load_scenario(str(DATA / "scenario-v1.yaml"))
    scenario.check(Runtime())
    assert [agent.agent_id for agent in scenario.config.agents] == ["left", "right"]
    assert scenario.warnings == []


def test_twin_scenes_of_version_1_open():
    yard = load_scenes(DATA / "twin-scenes-v1.yaml")["Yard"]
    assert (list(yard.spawn_points), tuple(yard.anchor)) == (["Gate"], (48.137, 11.575, 520))


def test_a_can_mapping_of_version_1_opens():
    speed, steer = load_bindings(ROOT / "config/twin/sample-car.dbc", DATA / "can-mapping-v1.yaml")
    assert (speed.size.name, steer.size.name) == ("VehicleSpeed", "AngleLeft")
    assert steer.scale < 0 < speed.scale


def test_lesson_rules_of_version_1_open():
    rules = load_rules(DATA / "lesson-rules-v1.yaml")
    assert (rules.language, rules.pass_mark, rules.line_touched.by) == ("zh", 90, "body")
    assert (rules.speeding.limit_kmh, rules.stall.enabled) == (20, False)


def test_every_sample_is_opened_by_a_test_and_listed():
    tests = "".join(file.read_text("utf-8") for file in (ROOT / "test").rglob("test_*.py"))
    page = (ROOT / "docs/stored-data.md").read_text("utf-8")
    names = {path.name for path in DATA.iterdir()} - {"observations-v1.npz"}  # no stored format
    assert [name for name in names if name not in tests or name not in page] == []
