"""SIGKILL in the middle of writes loses nothing that had returned. Two kills for each seed."""

import json
import random
import re
import runpy
import sys
import time
from pathlib import Path

from support.processes import Process
from uavsim.autopilot.registry import Registry
from uavsim.chassis.profile_files import load_profile
from uavsim.operator.scenarios.drafts import Draft, text_of
from uavsim.plugins.registry import PluginRegistry
from uavsim.sweep.journal import open_journal

SCRIPT = Path(__file__).with_name("writers.py")
WRITERS = runpy.run_path(str(SCRIPT))
payload, scenario_text = WRITERS["payload"], WRITERS["scenario_text"]
KILLS = 2


def check_models(_home, done, under_way):
    registry = Registry()
    models = {int(model.version): model for model in registry.models()}
    assert done <= set(models) <= done | under_way
    for number, model in models.items():
        assert model.artifact_path.read_bytes() == payload(number)
        assert json.loads(model.metadata_path.read_text()) == {}
    for number in done:
        assert registry.binding(str(number), "unity-sim")[1] == models[number]
    assert int(registry.active().version) >= max(done)
    registry.clean()
    assert not list(registry.folder.glob(".incoming-*"))


def check_scenarios(home, done, under_way):
    texts = {file.stem: file.read_text() for file in (home / "scenarios").glob("*.yaml")}
    assert texts.pop("edited") in map(scenario_text, (max(done), max(under_way)))
    numbers = {int(name.removeprefix("new-")) for name in texts}
    assert done <= numbers <= done | under_way
    assert texts == {f"new-{number}": scenario_text(number) for number in numbers}
    Draft(file := home / "scenarios/edited.yaml", text_of(file)).scenario()


def check_plugins(_home, done, under_way):
    registry = PluginRegistry()
    (plugin,) = registry.installed().values()
    number = int(plugin.version.rpartition(".")[2])
    assert number in (max(done), max(under_way))
    assert (registry.folder(plugin) / "notes.txt").read_bytes() == payload(number)


def check_journal(home, done, under_way):
    with open_journal(home / "sweep", {"plan": "same"}) as journal:
        numbers = {seed: outcome.metrics["n"] for (_, seed), outcome in journal.outcomes.items()}
    assert done <= set(numbers) <= done | under_way
    assert all(seed == number for seed, number in numbers.items())


def check_profile(home, done, under_way):
    profile = load_profile(home / "chassis.yaml")
    assert profile.vehicle_number in (max(done), max(under_way))
    assert profile.wheels == load_profile().wheels


CHECKS = {
    "models": check_models,
    "scenarios": check_scenarios,
    "plugins": check_plugins,
    "journal": check_journal,
    "profile": check_profile,
}


def test_what_was_written_is_there_after_a_kill(seed, tmp_path, monkeypatch, record_property):
    monkeypatch.setenv("RUSIM_HOME", str(tmp_path))
    monkeypatch.delenv("SCENARIOS_DIR", raising=False)
    rng = random.Random(seed)
    done = {store: set() for store in CHECKS}
    under_way = {store: {0} for store in CHECKS}  # such a write may be there whole, or not at all
    for _ in range(KILLS):  # the second life writes among the leavings of the first
        firsts = {store: max(numbers) + 1 for store, numbers in under_way.items()}
        with Process([sys.executable, SCRIPT, tmp_path, json.dumps(firsts)]) as writers:
            for store in CHECKS:
                writers.expect(rf"{store} \d+\n", 180)
            time.sleep(rng.uniform(0, 0.3))
            writers.popen.kill()
            writers.popen.wait()
            output = writers.output
        assert "Traceback" not in output, output
        for store, check in CHECKS.items():
            done[store] |= set(map(int, re.findall(rf"{store} (\d+)\n", output)))
            under_way[store].add(max(done[store]) + 1)
            check(tmp_path, done[store], under_way[store])
    record_property("acknowledged", sum(map(len, done.values())))
