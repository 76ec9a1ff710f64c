"""Fleets, services, attacks, autopilots and users' controllers, saved in mid-run."""

import gzip
import json
import pickle
import random
import subprocess
import sys

import pytest

from support.processes import ROOT
from support.scenes import step
from uavsim.autopilot.operations import autopilot_status, start_autopilot
from uavsim.behavior.attacks.files import load_attack
from uavsim.errors import InputError
from uavsim.geometry.pose import Pose
from uavsim.scenario.controller import load_controllers
from uavsim.scenario.format.includes import shipped_scenarios
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.scenario.runtime.headless import metrics, run_to_end
from uavsim.scenario.runtime.scene import Label, Spawn
from uavsim.scenario.runtime.spawning import spawn
from uavsim.sim.command import Command
from uavsim.sim.config import ControllerConfig, SceneConfig

PILOT = load_controllers([f"pilot={ROOT}/examples/pilot.py:Pilot"])
WITH_SERIAL_LINE = {"parking-fleet-mcu", "showcase"}
GO_ON = """
import pickle, sys
from uavsim.scenario.runtime import Runtime
from uavsim.scenario.runtime.headless import metrics, run_to_end
runtime = Runtime()
runtime.restore(sys.stdin.buffer.read())
run_to_end(runtime.scene)
pickle.dump(metrics(runtime.scene), sys.stdout.buffer)
"""


def under_way(name, ticks, seed=None, attacks=(), **overrides):
    config = load_scenario(name, seed).config
    if attacks:
        attacked = config.sections["behavior"]._replace(attacks=tuple(map(load_attack, attacks)))
        config = config.with_section("behavior", attacked)
    runtime = Runtime(overrides=overrides, controllers=PILOT)
    runtime.reset(config)
    finish(runtime.run_ticks(ticks, 0.0))
    return runtime


def restored(snapshot, controllers=PILOT):
    runtime = Runtime(controllers=controllers)
    runtime.restore(snapshot)
    return runtime


def after(runtime, ticks):
    finish(runtime.run_ticks(ticks, 0.0))
    return metrics(runtime.scene)


@pytest.mark.parametrize(
    ("name", "ticks", "options"),
    [
        ("parking-fleet", 2700, {}),
        (
            "intersection-aim",
            4100,
            {"attacks": ["aim_server_response_replay"], "sim.duration_s": "90"},
        ),
        ("maze-autopilot", 300, {}),
    ],
)
def test_another_process_ends_as_the_unbroken_run(name, ticks, options):
    runtime = under_way(name, ticks, **options)
    snapshot, midway = runtime.snapshot(), metrics(runtime.scene)
    with subprocess.Popen([sys.executable, "-c", GO_ON], stdin=-1, stdout=-1) as other:
        other.stdin.write(snapshot)
        other.stdin.close()
        run_to_end(runtime.scene)
        theirs = pickle.load(other.stdout)
    assert theirs["ticks"] > ticks + 100
    assert theirs == metrics(runtime.scene)
    if "attacks" in options:
        assert midway["attacks"][0]["status"] == "active"
    else:
        assert (midway["completed"], theirs["completed"]) == (False, True)


@pytest.mark.parametrize("name", sorted(set(shipped_scenarios()) - WITH_SERIAL_LINE))
def test_a_shipped_scenario_goes_on_from_any_tick(name, seed):
    runtime = under_way(name, random.Random(f"{name}{seed}").randrange(1, 900), seed)
    snapshot = runtime.snapshot()
    other = restored(snapshot)
    assert other.snapshot() == snapshot
    assert after(other, 150) == after(runtime, 150)


def test_an_autopilots_delayed_commands_are_kept():
    runtime = under_way("maze-autopilot", 0, 3, **{"randomisation.latency": "heavy"})
    assert runtime.scene.simulation.state.bodies["latency_ticks"][0] > 1
    finish(runtime.run_ticks(141, 0.0))
    assert after(restored(runtime.snapshot()), 100) == after(runtime, 100)


def test_a_serial_line_is_refused_by_name():
    with pytest.raises(InputError, match="serial line of a robot with `chassis: mcu`"):
        under_way("parking-fleet-mcu", 1).snapshot()


def test_traffic_goes_on_beside_a_spawned_vehicle():
    runtime = under_way("intersection-aim", 1203)
    spawn(runtime.scene, runtime.catalog, Spawn("guest", "vehicle.ks0223.v1", Pose(20, 20)))
    runtime.scene.labels["guest"] = Label(1, "a visitor", ["ours"])
    other = restored(runtime.snapshot())
    assert other.scene.labels == runtime.scene.labels
    assert after(other, 1000) == after(runtime, 1000)


def test_an_autopilot_that_a_person_started_goes_on_and_still_ends_at_a_stop():
    runtime = under_way("maze", 0)
    start_autopilot(runtime, "", {})
    step(runtime, Command(), times=33)
    other = restored(runtime.snapshot())
    assert after(other, 200) == after(runtime, 200)
    other.latch(True)
    assert autopilot_status(other, "").stop_reason == "emergency stop"


class Ramp:
    def __init__(self):
        self.throttle = 0.0

    def control(self, inputs):
        self.throttle += 0.01
        return Command(self.throttle)


class RampWithFile(Ramp):
    def __init__(self):
        super().__init__()
        self.log = iter(())


class RampWithHooks(RampWithFile):
    def save_state(self):
        return self.throttle

    def load_state(self, state):
        self.throttle = state


class RampWithoutComma(RampWithFile):
    unsaved = "log"


class RampWithSet(Ramp):
    def __init__(self):
        super().__init__()
        self.cells = {"to do": {(0, 1), (2, 3)}}


class RampThatOnlySaves(Ramp):
    def save_state(self):
        return self.throttle


class RampThatLoadsBadly(RampWithHooks):
    def load_state(self, state):
        raise KeyError("m")


def ramping(kind):
    runtime = Runtime(controllers={"ramp": kind})
    runtime.reset(SceneConfig(controllers=(ControllerConfig("ramp"),)))
    after(runtime, 103)
    return runtime


@pytest.mark.parametrize("kind", [Ramp, RampWithHooks, RampWithoutComma])
def test_a_users_controller_keeps_its_memory(kind):
    runtime = ramping(kind)
    assert after(restored(runtime.snapshot(), {"ramp": kind}), 100) == after(runtime, 100)


@pytest.mark.parametrize(
    ("kind", "says"),
    [
        (RampWithFile, r"cannot hold controller ramp\.log.*save_state"),
        (RampWithSet, r"controller ramp\.cells: a set's order cannot be restored"),
        (RampThatOnlySaves, "controller ramp: its class has save_state, but no load_state"),
        (RampThatLoadsBadly, r"RampThatLoadsBadly\.load_state failed: KeyError: 'm'"),
    ],
)
def test_what_a_controller_cannot_save_or_load_is_named(kind, says):
    with pytest.raises(InputError, match=says):
        restored(ramping(kind).snapshot(), {"ramp": kind})


@pytest.mark.parametrize("name", ["parking-fleet", "intersection-aim", "maze-autopilot"])
def test_a_spoilt_participant_is_refused_or_leaves_the_runtime_usable(name, seed):
    runtime, rng = under_way(name, 700), random.Random(seed)
    whole, refused = runtime.snapshot(), 0
    for _ in range(25):
        document = json.loads(gzip.decompress(whole))
        node, key = document["drivers"], "participants"
        while node[key] and isinstance(node[key], dict | list) and rng.random() < 0.93:
            node = node[key]
            key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        node[key], before = rng.choice([None, -1, 1e300, "x", [], {}, [[1]]]), runtime.scene
        try:
            runtime.restore(gzip.compress(json.dumps(document).encode(), 1))
        except InputError:
            refused += 1
            assert runtime.scene is before
    assert refused
    runtime.restore(whole)
    assert after(runtime, 50) == after(under_way(name, 700), 50)


def test_a_stored_snapshot_of_format_2_opens():
    """Its scene has a fleet, attacked services, traffic and an autopilot, all under way."""
    runtime = restored((ROOT / "test/data/scene-v2.snapshot").read_bytes())
    before, later = metrics(runtime.scene), after(runtime, 500)
    assert (before["ticks"], before["mission"]) == (3800, "moving")
    assert before["attacks"][0]["status"] == "active"
    assert autopilot_status(runtime, "solver").is_running
    assert later["vehicles"]["through"] > before["vehicles"]["through"] > 0
    assert (later["collisions"], later["service_failures"]) == (0, [])
    assert later["formation_error_max_m"] < 0.02
