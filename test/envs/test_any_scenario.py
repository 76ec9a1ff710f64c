"""Environments on scenarios with fleets, traffic, attacks, autopilots and emulated chassis."""

import copy
import gzip
import json
import pickle
import queue
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from pettingzoo.test import parallel_api_test, parallel_seed_test

from support.processes import ROOT
from uavsim.behavior.network import Network
from uavsim.behavior.participant import BehaviorParticipant
from uavsim.envs.parallel import SimParallelEnv
from uavsim.envs.single import SimEnv
from uavsim.envs.vector import SimVectorEnv
from uavsim.errors import InputError
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.sim.catalog import Catalog
from uavsim.sim.command import Command, Order
from uavsim.sim.config import AgentConfig

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(has no agent, so|bypass its emulated MCU|from its place)"
)

SHIPPED = sorted(file.stem for file in (ROOT / "config/scenarios").glob("*.yaml"))
BLIND = {"observations": ["motion"], "actions": "continuous"}
FORWARD = np.array([0.5, 0.1])
TWO = "include: arena\nagents: {vehicles: [{agentId: ego}, {agentId: npc}]}\n"
CONTROLLED = TWO + "controllers: [{name: own, agentId: npc}]"
BESIDE_A_FLEET = """
include: parking-single
agents:
  vehicles:
    - {agentId: visitor, spawnPose: {position: [-8, 3]}}
    - {agentId: ego, vehicleId: vehicle.parking_robot.v1}
"""
ATTACKED = """
include: intersection-aim
traffic: {rate_vph: 6000}
attacks:
  - name: late_replies
    start_trigger: {source: {kind: time}, verb: gte, value: 1}
    targets:
      kind: service_state_field
      source: {kind: snapshot, node_type: rsu, service_type: aim_server, field: owner_id}
      resolve_to: {node_type: rsu, service_type: aim_server}
    stages: [{id: hold, type: delay, capabilities: [response.submit], params: {delay_s: 1}}]
"""
PILOTED = """
include: maze-autopilot
agents: {isolated: true, vehicles: [{agentId: npc}, {agentId: ego, primary: true}]}
"""
GO_ON = """
import pickle, sys
results = []
for env, action in pickle.load(sys.stdin.buffer):
    steps = [env.step(action) for _ in range(6)]
    results.append((steps, env.batch.simulation.state_hash()))
pickle.dump(results, sys.stdout.buffer)
"""


def written(tmp_path, text, name="own"):
    (file := tmp_path / f"{name}.yaml").write_text(text)
    return file


def bodies_of(simulation, number=0, count=1):
    return np.split(simulation.state.bodies, count)[number].tobytes()


def same_scene_in_a_runtime(name, seed, settings, learner):
    scenario, runtime = load_scenario(name, seed), Runtime(overrides=settings)
    if name.startswith(("intersection", "road-network")):  # these have no agent
        scenario.config = scenario.config._replace(agents=(AgentConfig("ego", "vehicle.sedan.v1"),))
    scenario.config = scenario.config._replace(controllers=())  # only learners have any
    scenario.start(runtime)
    if name == "parking-fleet-mcu":
        del runtime.scene.simulation.model_of(learner).wirings[learner]
    return runtime


@pytest.mark.parametrize("name", SHIPPED)
def test_a_copy_in_a_batch_runs_as_alone_and_as_in_the_runtime(name, seed):
    settings = {"sim.step_s": "0.37"}
    if name.startswith("intersection") or name == "showcase":
        settings["traffic.rate_vph"] = "9000"
    options = {"scenario": name, "settings": settings, **BLIND}
    batch, alone = SimVectorEnv(2, **options), SimEnv(**options)
    # The second copy begins a step later, and after an episode that must leave no trace.
    batch.reset(seed=seed + 1)
    batch.step([-FORWARD, -FORWARD])
    batch.reset(seed=[None, seed], options={"reset_mask": np.array([False, True])})
    alone.reset(seed=seed)
    runtime = same_scene_in_a_runtime(name, seed, settings, int(alone.batch.first.bodies[0]))
    for _ in range(8):
        ended = batch.step([-FORWARD, FORWARD])[2][1]
        alone.step(FORWARD)
        finish(runtime.step([Order(Command(*FORWARD))], 0.0))
        expected = bodies_of(runtime.scene.simulation)
        assert bodies_of(batch.batch.simulation, 1, 2) == expected
        assert bodies_of(alone.batch.simulation) == expected
        if ended:
            break
    distances_m = alone.batch.simulation.state.bodies["distance_m"]
    assert distances_m[alone.batch.first.bodies[0]] > 0.05
    if pool := runtime.scene.pool:
        assert distances_m[pool].max() > 1
    assert SimParallelEnv(**options).possible_agents


@pytest.mark.parametrize("chassis", ["direct", "mcu"])
def test_a_fleet_works_beside_a_learner_in_each_copy_and_episode(tmp_path, chassis):
    settings = {"sim.step_s": 3, "chassis": chassis}
    env = SimVectorEnv(2, scenario=written(tmp_path, BESIDE_A_FLEET), settings=settings, **BLIND)
    ends = []
    for seeds in ([0, 1], [1, 0]):
        env.reset(seed=seeds)
        env.step([FORWARD] * 2)
        assert env.batch.simulation.state.bodies["distance_m"].min() > 0.1
        ends.append({seed: bodies_of(env.batch.simulation, n, 2) for n, seed in enumerate(seeds)})
    assert ends[0] == ends[1]


def test_a_fleet_sees_a_member_that_is_a_learner_but_cannot_move_it():
    env = SimEnv(scenario="parking-fleet", learners=["rear"], settings={"sim.step_s": 3}, **BLIND)
    env.reset(seed=0)
    env.step([0, 0])
    assert not env.batch.simulation.state.bodies["distance_m"].any()
    assert "from its place" in env.step([-1, 0])[4]["failures"][0]


def test_traffic_queues_behind_a_learner_that_has_services_and_stands(tmp_path):
    file = written(
        tmp_path,
        "include: intersection-signal\ntraffic: {rate_vph: 0}\n"
        "agents: {vehicles: [{agentId: ego, vehicleId: vehicle.sedan.v1}]}\n"
        "scenario: {single_cav_list: [{id: 1, agent_id: ego}, {id: 2, from: south}]}",
    )
    env = SimEnv(scenario=file, settings={"sim.step_s": 15}, **BLIND)
    env.reset(seed=0)
    assert env.step([0, 0])[4] == {"is_success": False, "collisions": 0}
    learner_m, car_m = env.batch.simulation.state.bodies["distance_m"]
    assert learner_m == 0
    assert 10 < car_m < 30


@pytest.mark.parametrize(
    ("name", "learners", "expected"),
    [
        ("showcase", None, ["ego"]),
        ("parking-fleet", None, ["front", "rear"]),
        ("maze-lockstep", None, ["ego"]),
        ("showcase", ["drone", "ego"], ["ego", "drone"]),
        ("intersection-aim", ["first", "second"], ["first", "second"]),
    ],
)
def test_who_learns_in_pettingzoo(name, learners, expected):
    env = SimParallelEnv(scenario=name, learners=learners, **BLIND)
    assert list(env.reset(seed=0)[0]) == expected


def test_the_user_is_told_of_an_added_car_and_a_bypassed_mcu():
    with pytest.warns(UserWarning, match="has no agent, so a vehicle.sedan.v1 is added"):
        SimEnv(scenario="intersection-aim")
    with pytest.warns(UserWarning, match="front is a learner, so its actions bypass"):
        SimEnv(scenario="parking-fleet-mcu")
    assert not SimEnv(scenario="intersection-aim", learners=["ego"]).batch.warnings


@pytest.mark.parametrize(
    ("learners", "cause"),
    [
        (["car"], "'car' is a vehicle.passive_car.v1, which takes no actions"),
        (["fromt"], "no agent 'fromt'. Did you mean 'front'"),
        (["front", "rear"], "Gymnasium drives one agent"),
        *((bad, "should list agent ids") for bad in ("ego", [], [1], ["rear", "rear"])),
    ],
)
def test_bad_learners_are_refused_by_name(learners, cause):
    with pytest.raises(InputError, match=cause):
        SimEnv(scenario="parking-fleet", learners=learners)


def test_a_car_of_the_pool_is_no_learner():
    name = SimEnv(scenario="showcase").batch.simulation.agents[-1].agent_id
    with pytest.raises(InputError, match="has no agent"):
        SimEnv(scenario="showcase", learners=[name])


@pytest.mark.parametrize("vehicle", Catalog().vehicles.values(), ids=lambda vehicle: vehicle.id)
def test_every_vehicle_moves_under_every_kind_of_action_or_says_that_it_cannot(tmp_path, vehicle):
    file = written(
        tmp_path, f"world: {{trackId: track.custom.v1}}\nvehicle: {{vehicleId: {vehicle.id}}}"
    )
    if not vehicle.agility.top_speed_mps:
        for make in (SimEnv, SimParallelEnv):
            with pytest.warns(UserWarning, match=f"{vehicle.id}; no action moves it"):
                make(scenario=file)
        return
    for actions, forward in (("discrete", 1), ("continuous", [1, 0]), ("twist", [1, 0, 0, 0])):
        env = SimEnv(scenario=file, actions=actions, image_size=8, settings={"sim.step_s": 1})
        env.reset(seed=0)
        assert env.step(forward)[0] in env.observation_space
        assert env.batch.simulation.state.bodies["distance_m"][0] > 0.1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "learner"), [("parking-fleet", "rear"), ("intersection-aim", "ego")]
)
def test_the_api_checkers_pass(name, learner):
    options = {"scenario": name, "learners": [learner], "image_size": 8}
    check_env(gymnasium.make("uavsim/Scenario-v0", **options).unwrapped)
    options["settings"] = {"sim.duration_s": 0.6}
    parallel_api_test(SimParallelEnv(**options), num_cycles=30)
    parallel_seed_test(lambda: SimParallelEnv(**options), num_cycles=30)


class Unusable:
    def control(self, inputs):
        return Command(float("nan"))


def test_an_unusable_command_is_in_info_and_warned_of_once(tmp_path):
    options = {"scenario": written(tmp_path, CONTROLLED), **BLIND}
    with pytest.raises(InputError, match="give a class for 'own', to drive npc"):
        SimEnv(**options)
    env = SimVectorEnv(2, controllers={"own": Unusable}, **options)
    env.reset(seed=0)
    with pytest.warns(RuntimeWarning, match="own gave npc no usable command") as caught:
        infos = [env.step([FORWARD] * 2)[4] for _ in range(2)]
    assert len(caught) == 1
    assert infos[1]["_failures"].all()
    assert "no usable command" in infos[1]["failures"][1][0]


def test_a_failed_service_is_in_info_until_the_next_episode(monkeypatch):
    env = SimParallelEnv(scenario="intersection-aim", **BLIND)
    env.reset(seed=0)
    monkeypatch.setattr("uavsim.behavior.framework.factory.ServiceFactory.make", lambda self: 1 / 0)
    with pytest.warns(RuntimeWarning, match="the service aim_server raised an error"):
        assert "aim_server" in env.step({})[4]["ego"]["failures"][0]
    monkeypatch.undo()
    env.reset(seed=0)
    assert "failures" not in env.step({})[4]["ego"]


@pytest.mark.parametrize("make", [SimEnv, SimParallelEnv, SimVectorEnv])
def test_every_episode_is_closed_once(make, monkeypatch):
    made, closed, build = [], [], Network.__init__
    monkeypatch.setattr(
        Network, "__init__", lambda self, setup: made.append(self) or build(self, setup)
    )
    monkeypatch.setattr(Network, "close", lambda self: closed.append(self))
    env = make(scenario="intersection-aim", **BLIND)
    env.reset(seed=0)
    env.restore(env.snapshot())
    env.close()
    env.close()
    assert sorted(map(id, closed)) == sorted(map(id, made))
    with pytest.raises(InputError, match="closed"):
        env.batch.advance()


def test_fleets_attacks_and_autopilots_go_on_exactly_in_another_process(tmp_path):
    attacked, piloted, fleet = (
        written(tmp_path, text, name)
        for name, text in enumerate((ATTACKED, PILOTED, BESIDE_A_FLEET))
    )
    options = {"settings": {"sim.step_s": 0.53}, "image_size": 84, **BLIND}
    jobs = [
        (SimVectorEnv(2, scenario=attacked, **options), [FORWARD] * 2),
        (SimVectorEnv(2, scenario=piloted, **options), [[0, 0]] * 2),
        (SimParallelEnv(scenario=fleet, **options), {}),
    ]
    for env, action in jobs:
        env.reset(seed=1)
        for _ in range(6):
            env.step(action)
    network = jobs[0][0].batch.scenes[1][1].find(BehaviorParticipant).network
    assert any(network.attacks[0].all_taps())
    assert all(env.batch.simulation.state.bodies["distance_m"].max() > 0.1 for env, _ in jobs)
    data, results = pickle.dumps(jobs), []
    for env, action in jobs:
        other, snapshot = copy.deepcopy(env), env.snapshot()
        results.append(([env.step(action) for _ in range(6)], env.batch.simulation.state_hash()))
        env.restore(snapshot)
        for one in (env, other):
            again = ([one.step(action) for _ in range(6)], one.batch.simulation.state_hash())
            assert data_equivalence(again, results[-1], exact=True)
    output = subprocess.check_output([sys.executable, "-c", GO_ON], input=data)
    assert data_equivalence(pickle.loads(output), results, exact=True)


class Hoarder:
    """It keeps an object that pickle can hold, and a snapshot cannot."""

    def __init__(self):
        self.full = queue.Full(0)

    def control(self, inputs):
        self.full = queue.Full(self.full.args[0] + 1)
        return Command(1.0, self.full.args[0] / 50)


def test_a_copy_carries_a_controller_that_a_snapshot_cannot_hold(tmp_path):
    env = SimEnv(scenario=written(tmp_path, CONTROLLED), controllers={"own": Hoarder}, **BLIND)
    env.reset(seed=0)
    damaged = json.loads(gzip.decompress(env.snapshot())) | {"drivers": [{}]}
    for _ in range(5):
        env.step(FORWARD)
    with pytest.raises(InputError, match="A snapshot cannot hold controller own"):
        env.snapshot()
    others = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    with pytest.raises(InputError, match="damaged"):  # which must change nothing
        env.restore(gzip.compress(json.dumps(damaged).encode()))
    for one in (env, *others) * 5:
        one.step(FORWARD)
    assert len({one.batch.simulation.state_hash() for one in (env, *others)}) == 1


def test_an_emulated_mcu_is_copied_only_before_the_first_episode():
    env = copy.deepcopy(SimEnv(scenario="parking-fleet-mcu", **BLIND))
    env.reset(seed=0)
    with pytest.raises(InputError, match=r"cannot be copied or pickled.*`chassis: mcu`"):
        copy.deepcopy(env)
