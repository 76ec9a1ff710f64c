import base64
import gzip
import json
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.processes import ROOT
from support.scenes import MAZE, start, state_of, step
from uavsim.errors import InputError
from uavsim.geometry.pose import Twist
from uavsim.scenario.runtime import Runtime, finish
from uavsim.sim.catalog import Catalog
from uavsim.sim.command import Command
from uavsim.sim.config import AgentConfig, ControllerConfig, SceneConfig
from uavsim.sim.descriptors import Agility, BodyShape, VehicleDescriptor
from uavsim.sim.vehicle_base import OwnState, VehicleBase

NOISY = {
    "lidar.noise_m": "0.01",
    "lidar.rate_hz": "3",
    "imu.gyro_noise_radps": "0.1",
    "odometry.noise": "0.02",
    "camera.noise": "3",
}


class Weaver:
    def control(self, inputs):
        return Command(0.4, inputs.state.tick % 7 / 10 - 0.3)


def busy_runtime(seed=0):
    runtime = Runtime(overrides={"camera.width": "40"}, controllers={"weaver": Weaver})
    runtime.reset(
        SceneConfig(
            seed=seed,
            time_scale=3.0,
            track_id=MAZE,
            track_params={"maze.seed": "auto"},
            vehicle_params=NOISY,
            flags={"randomisation.level": "heavy"},
            agents=(
                AgentConfig("a"),
                AgentConfig("b"),
                AgentConfig("c"),
                AgentConfig("d", vehicle_params={"controller.profile": "waypoint_follower"}),
            ),
            controllers=(ControllerConfig("weaver", "c", period_s=0.04, delay_s=0.13),),
        )
    )
    future(runtime, 5)
    return runtime


def future(runtime, steps):
    rng, seen = random.Random(steps), []
    for _ in range(steps):
        report = step(runtime, Command(rng.random(), rng.uniform(-1, 1)), rng.choice("aab"))
        percepts = report.agents[report.active].percepts
        seen.append(
            (
                report.info,
                [agent[:5] for agent in report.agents],
                percepts.scan,
                percepts.frame.data,
            )
        )
    return seen


def test_a_restored_scene_goes_on_exactly(seed):
    runtime = busy_runtime(seed)
    snapshot, expected = runtime.snapshot(), future(runtime, 30)
    for other in (runtime, Runtime(controllers={"weaver": Weaver})):
        clock_ticks = other.clock_ticks
        other.restore(snapshot)
        assert other.clock_ticks >= clock_ticks
        assert other.snapshot() == snapshot
        assert future(other, 30) == expected


def test_a_restore_does_not_clear_the_emergency_stop():
    runtime = busy_runtime()
    snapshot = runtime.snapshot()
    runtime.latch(True)
    runtime.restore(snapshot)
    assert [agent.state.speed_mps for agent in step(runtime, Command(1.0), times=5).agents] == [
        0
    ] * 4


class Wanderer(VehicleBase):
    def reset_vehicle(self, seed):
        self.rng, self.twist, self.history = random.Random(seed), Twist(), {"speeds": np.zeros(2)}

    def apply_control(self, command):
        self.command = command
        self.history["speeds"] += (self.rng.random(), 1)
        self.twist = Twist(self.history["speeds"][0] / 100, 0, 0, self.rng.random())

    def read_state(self):
        return OwnState(self.twist)


def test_plain_python_vehicles_are_saved_or_named():
    kind = VehicleDescriptor(
        id="vehicle.w.v1",
        display_name="W",
        device_type="w",
        model=Wanderer.as_model(),
        body=BodyShape(0.1, 0.1, 0.1),
        agility=Agility(1, 1),
    )
    runtime, other = start(plugins=[kind], vehicle_id=kind.id), Runtime(Catalog([kind]))
    step(runtime, times=5)
    other.restore(runtime.snapshot())
    assert state_of(step(other, times=5)) == state_of(step(runtime, times=5))
    runtime.scene.simulation.models[0].vehicles[0].handle = object()
    with pytest.raises(InputError, match=r"cannot hold Wanderer\.handle"):
        runtime.snapshot()


def edited(snapshot, edit):
    document = json.loads(gzip.decompress(snapshot))
    edit(document)
    return gzip.compress(json.dumps(document).encode())


def with_array(name, values):
    return lambda document: document["simulation"]["arrays"].update(
        {name: base64.b64encode(np.array(values).tobytes()).decode()}
    )


@pytest.fixture(scope="module")
def busy():
    runtime = busy_runtime()
    return runtime, runtime.snapshot()


def test_no_snapshot_is_made_that_could_not_be_restored(busy, monkeypatch):
    monkeypatch.setattr("uavsim.sim.snapshot.LARGEST_BYTES", 1000)
    with pytest.raises(InputError, match="larger than the limit"):
        busy[0].snapshot()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-9], "cut short"),
        (lambda data: b"hello", "damaged"),
        (lambda data: gzip.compress(b"[" + b"[]," * 2_000_000 + b"[]]", 1), "limit of .* values"),
        (lambda data: edited(data, lambda it: it["config"].update(behavior={})), "damaged"),
        (lambda data: edited(data, lambda document: document.update(version=99)), "newer uavsim"),
        (lambda data: edited(data, lambda document: document.update(format="x")), "not a snapshot"),
        (
            lambda data: edited(data, with_array("bodies/waypoint", [0, 0, 0, 10**9])),
            "out of range",
        ),
        (lambda data: edited(data, with_array("bodies/x_m", [0, 0, 0, np.nan])), "out of range"),
        (lambda data: edited(data, with_array("bodies/x_m", [0.0])), "damaged"),
        (lambda data: edited(data, with_array("worlds/body_count", [10**6])), "damaged"),
    ],
)
def test_a_bad_snapshot_is_refused_and_touches_nothing(busy, spoil, cause):
    runtime, snapshot = busy[0], busy[0].snapshot()
    with pytest.raises(InputError, match=cause):
        runtime.restore(spoil(snapshot))
    assert runtime.snapshot() == snapshot


@given(st.randoms(), st.sampled_from([None, -1, 1e300, "x", [], {}, [[1]], "AAAA"]))
def test_a_fuzzed_snapshot_runs_or_is_refused(busy, rng, junk):
    def spoil(node):
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if node[key] and isinstance(node[key], dict | list) and rng.random() < 0.9:
            spoil(node[key])
        else:
            node[key] = junk

    (runtime, snapshot), before = busy, busy[0].scene
    try:
        runtime.restore(edited(snapshot, spoil))
    except InputError:
        assert runtime.scene is before
    assert np.isfinite(state_of(step(runtime)).pose).all()


def test_a_stored_snapshot_of_format_1_opens():
    runtime = Runtime(controllers={"weaver": Weaver})
    report = runtime.restore((ROOT / "test/data/scene-v1.snapshot").read_bytes())
    assert [agent.agent_id for agent in report.agents] == list("abcd")
    assert state_of(report).tick == 45
    assert state_of(report).pose[:2] == (-8.560823601891826e-05, 0.023570183531832316)
    assert state_of(step(runtime)).tick == 54


def test_a_stored_quadrotor_of_format_1_flies_on_though_it_has_more_channels():
    runtime = Runtime()
    runtime.restore((ROOT / "test/data/quadrotor-v1.snapshot").read_bytes())
    finish(runtime.run_ticks(200, 0.0))
    assert state_of(runtime.observe()).pose[:3] == pytest.approx(
        (-3.129781141526004, 0.03390111129135539, 2.0428113501856533), abs=1e-9
    )
