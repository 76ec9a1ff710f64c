"""A user's subsystem, by the example."""

import pytest

from support.processes import ROOT
from uavsim.errors import InputError
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.format.overrides import parse_overrides
from uavsim.scenario.format.schema import file_model
from uavsim.scenario.runtime import Runtime, finish
from uavsim.scenario.runtime.headless import failures, metrics, run_to_end
from uavsim.scenario.runtime.subsystem import subsystems
from uavsim.sim.catalog import Catalog
from uavsim.sim.config import SceneConfig

SCENARIO = ROOT / "examples/platoon/platoon.yaml"
PLATOON = f"{ROOT}/examples/platoon/platoon.py:Platoon"


@pytest.fixture
def register(monkeypatch):
    def register(places):
        monkeypatch.setenv("UAVSIM_SUBSYSTEMS", places)
        subsystems.cache_clear()
        file_model.cache_clear()

    register(PLATOON)
    yield register
    register("")


def started(file=SCENARIO, *overrides):
    runtime = Runtime(overrides=parse_overrides(overrides, Catalog()))
    load_scenario(str(file)).start(runtime)
    return runtime


def results(runtime):
    run_to_end(runtime.scene)
    return metrics(runtime.scene)


@pytest.mark.parametrize("gap_m", [1.0, 0.8])
def test_it_drives_by_its_settings_and_adds_its_results(register, gap_m):
    ended = results(started(SCENARIO, f"platoon.gap_m={gap_m}"))
    leader, second, _ = (complex(one["east_m"], one["north_m"]) for one in ended["agents"])
    assert abs(leader - second) == pytest.approx(gap_m, abs=0.02)
    assert 0 < ended["gap_error_rms_m"] < 0.06
    assert ended["collisions"] == 0
    assert ended["distance_m"] > 8


def test_it_survives_a_snapshot_which_needs_it_registered(register):
    runtime, other = started(), Runtime()
    finish(runtime.run_ticks(777, 0.0))
    other.restore(snapshot := runtime.snapshot())
    assert results(other) == results(runtime)
    register("")
    with pytest.raises(InputError, match=r"No subsystem called 'platoon'.*UAVSIM_SUBSYSTEMS"):
        other.restore(snapshot)


def test_its_check_also_meets_a_reset_without_a_file(register, monkeypatch):
    def refuse(blueprint):
        raise InputError(f"{len(blueprint.agents)} agents are too few")

    monkeypatch.setattr(subsystems()["platoon"], "check", refuse)
    with pytest.raises(InputError, match="1 agents are too few"):
        Runtime().reset(SceneConfig())


def test_a_missed_goal_fails_the_run(register):
    scene = started().scene
    assert list(failures(scene)) == []
    scene.participants.by_name["platoon"].shortfalls = lambda: ["too slow"]
    assert list(failures(scene)) == ["too slow"]


def test_its_members_cannot_be_deleted(register):
    with pytest.raises(InputError, match="'second' drives in the platoon"):
        started().delete(1)


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("gap: 1", r"own.yaml:3: platoon.gap: no such setting. Did you mean 'platoon.gap_m'"),
        ("gap_m: 0", r"own.yaml:3: platoon.gap_m: should be greater than 0"),
        ("agents: [leader, nobody]", r"own.yaml:3: platoon.agents: should name two"),
    ],
)
def test_an_error_in_its_section_has_its_line(register, tmp_path, line, says):
    (file := tmp_path / "own.yaml").write_text(f"include: {SCENARIO}\nplatoon:\n  {line}\n")
    with pytest.raises(InputError, match=says):
        started(file)


@pytest.mark.parametrize(
    ("places", "says"),
    [
        (f"{PLATOON},{PLATOON}", "the name 'platoon' is taken"),
        ("nowhere.py:Platoon", "nowhere.py: no such file"),
        ("collections:Counter", "should be a subclass of Subsystem"),
        ("platoon", "should be FILE.py:CLASS"),
    ],
)
def test_a_bad_registration_is_named(register, places, says):
    register(places)
    with pytest.raises(InputError, match=says):
        load_scenario("maze")
