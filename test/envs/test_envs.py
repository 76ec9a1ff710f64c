import copy
import functools
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from pettingzoo.test import parallel_api_test, parallel_seed_test

import uavsim.envs
from support.processes import ROOT
from support.scenes import pixels_of
from uavsim.envs.parallel import SimParallelEnv
from uavsim.envs.single import SimEnv
from uavsim.envs.vector import SimVectorEnv
from uavsim.errors import InputError
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime
from uavsim.sim.command import Command

IDS = [name for name in gymnasium.registry if name.startswith(f"{uavsim.__name__}/")]
SHORT = {"sim.duration_s": 0.6}
TRAFFIC = """
include: learn-maze
sensors:
  lidar: {beams: 12}
  depth: {noise: 0.01}
  segmentation: {enabled: yes}
  imu: {enabled: yes}
  odometry: {noise: 0.1}
agents:
  vehicles:
    - agentId: npc
      params: {controller.profile: waypoint_follower}
      trackParams: {route.waypoints: "30,0;30,9"}
    - {agentId: ego, primary: true}
    - {agentId: friend}
"""
GO_ON = """
import pickle, sys, uavsim.envs
futures = []
for make, snapshot in pickle.load(sys.stdin.buffer):
    env = make().unwrapped
    env.restore(snapshot)
    env.action_space.seed(0)
    futures.append(([env.step(env.action_space.sample()) for _ in range(15)], env.reset()))
pickle.dump(futures, sys.stdout.buffer)
"""


@pytest.fixture
def traffic(tmp_path):
    (tmp_path / "traffic.yaml").write_text(TRAFFIC)
    return tmp_path / "traffic.yaml"


def rollout(env, steps, seed=0):
    env.action_space.seed(seed)
    return [env.step(env.action_space.sample()) for _ in range(steps)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", IDS)
def test_gymnasiums_checker_passes(name):
    check_env(gymnasium.make(name).unwrapped)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("actions", ["discrete", "continuous", "twist"])
def test_any_scenario_with_all_its_sensors(traffic, actions):
    env = gymnasium.make(
        "uavsim/Scenario-v0", scenario=traffic, actions=actions, image_size=(20, 30)
    ).unwrapped
    check_env(env)
    assert set(env.observation_space) == {
        "image",
        "ultrasonic",
        "line",
        "lidar",
        "depth",
        "segmentation",
        "imu",
        "odometry",
    }
    env.reset(seed=1)
    rollout(env, 10)
    distances_m = env.batch.simulation.state.bodies["distance_m"]
    assert (distances_m[0] > 0.1, distances_m[2]) == (True, 0)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", [*IDS, "traffic"])
def test_the_native_batch_equals_gymnasiums_own_vector_through_autoresets(
    name, threads, traffic, seed
):
    options = {"settings": SHORT, "randomisation": "heavy", "image_size": 128}
    if name == "traffic":
        name, options["scenario"] = "uavsim/Scenario-v0", traffic
    native = gymnasium.make_vec(name, 8, threads=threads, **options)
    separate = gymnasium.make_vec(name, 8, vectorization_mode="sync", **options)
    assert type(native).__name__ == "SimVectorEnv"
    assert data_equivalence(native.reset(seed=seed), separate.reset(seed=seed), exact=True)
    ends = 0
    for _ in range(25):
        actions = native.action_space.sample()
        ours, theirs = native.step(actions), separate.step(actions)
        assert data_equivalence(ours[:4], theirs[:4], exact=True)
        assert all(np.array_equal(ours[4][key], value) for key, value in theirs[4].items())
        assert ours[0] in native.observation_space
        ends += (ours[2] | ours[3]).sum()
    assert ends >= 8


def test_a_seed_names_the_same_scene_as_over_http():
    observation, _ = gymnasium.make("uavsim/Maze-v0", image_size=96).reset(seed=5)
    report = load_scenario("learn-maze", 5).start(Runtime())
    assert np.array_equal(observation["image"], pixels_of(report))
    assert observation["ultrasonic"][0] == pytest.approx(
        report.agents[0].state.telemetry["sensor.ultrasonic.front.m"] / 5
    )


def test_a_driver_that_sees_the_goal_succeeds_and_is_paid_the_route(seed):
    env = gymnasium.make("uavsim/Maze-v0", observations=["goal"])
    (observation, _), total, terminated = env.reset(seed=seed), 0.0, False
    while not terminated:
        bearing = np.arctan2(observation["goal"][1], observation["goal"][0])
        observation, reward, terminated, truncated, info = env.step(
            1 if abs(bearing) < 0.25 else 3 if bearing > 0 else 4
        )
        total += reward
        assert not truncated
    assert info["is_success"]
    assert 2.5 < total < 4.3


def test_a_collision_can_cost_and_end():
    env = gymnasium.make(
        "uavsim/Corridor-v0", collision_penalty=1, settings={"sim.end_on_collision": True}
    )
    env.reset(seed=0)
    while not (result := env.step(2))[2]:
        assert result[1] > -0.1
    assert (result[1] <= -1, result[4]) == (True, {"is_success": False, "collisions": 1})


def test_settings_may_be_lists_and_seeds_an_array():
    settings = {"route.waypoints": [[0, -0.8], [0, -0.3]], "spawn.position": np.array([0, -0.9])}
    env = gymnasium.make_vec(
        "uavsim/Corridor-v0", 2, settings=settings, observations=["goal"], randomisation="off"
    )
    by_array, by_number = env.reset(seed=np.arange(4, 6)), env.reset(seed=4)
    assert data_equivalence(by_array, by_number, exact=True)
    assert env.np_random_seed == 4
    assert env.batch.simulation.vehicles[0].route.waypoints_m == ((0, -0.8, 0.2), (0, -0.3, 0.2))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"num_envs": 2**18 + 1}, "vehicles"),
        ({"num_envs": 300, "image_size": 1000}, "pixels"),
        ({"num_envs": 5000, "settings": {"route.waypoints": [[0, -0.8]] * 4096}}, "waypoints"),
    ],
)
def test_a_batch_that_is_too_large_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        gymnasium.make_vec("uavsim/Corridor-v0", **options)


@pytest.mark.parametrize("make", [SimParallelEnv, functools.partial(SimVectorEnv, 2)])
def test_every_kind_can_be_pickled_as_wrappers_do(make):
    env = make(image_size=8)
    other = pickle.loads(pickle.dumps(env))
    assert data_equivalence(other.reset(seed=1), env.reset(seed=1), exact=True)


class Weaver:
    """A controller with a memory."""

    def __init__(self):
        self.calls = 0

    def control(self, inputs):
        self.calls += 1
        return Command(1.0, self.calls / 50)


def future(env, steps):
    """With actions that are drawn from the environment's own spaces."""
    if isinstance(env, SimParallelEnv):
        return [
            env.step({name: env.action_space(name).sample() for name in env.agents})
            for _ in range(steps)
        ]
    return [env.step(env.action_space.sample()) for _ in range(steps)]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize(
    "make",
    [
        functools.partial(gymnasium.make, "uavsim/Scenario-v0", max_episode_steps=8),
        functools.partial(gymnasium.make_vec, "uavsim/Scenario-v0", 2),
        SimParallelEnv,
    ],
)
def test_a_copy_goes_on_as_the_original_would(traffic, make, duplicate):
    traffic.write_text(TRAFFIC + "controllers: [{name: weaver, agentId: friend}]")
    env = make(scenario=traffic, image_size=8, settings=SHORT, controllers={"weaver": Weaver})
    env.reset(seed=2)
    for agent in getattr(env, "agents", [None]):
        (env.action_space(agent) if agent else env.action_space).seed(0)
    future(env, 4)
    other, outcomes = duplicate(env), []
    for one in (env, other):
        steps = future(one, 8)
        outcomes.append((steps, one.unwrapped.batch.simulation.state_hash(), one.reset()))
    assert data_equivalence(*outcomes, exact=True)
    assert getattr(other, "spec", None) == getattr(env, "spec", None)


def test_a_copy_knows_which_agents_have_ended(traffic):
    env = SimParallelEnv(scenario=traffic, image_size=8, settings={"sim.end_on_collision": True})
    env.reset(seed=0)
    while len(env.agents) == 2:
        env.step({"ego": 2})
    assert copy.deepcopy(env).agents == env.agents == ["friend"]


def test_copies_made_before_a_reset_draw_seeds_of_their_own():
    env = SimVectorEnv(1, image_size=8)
    other = copy.deepcopy(env)
    env.reset()
    other.reset()
    assert env.batch.seeds != other.batch.seeds


@pytest.mark.parametrize("make", [SimEnv, SimParallelEnv, SimVectorEnv])
def test_a_reset_refuses_options_that_it_does_not_know(make):
    with pytest.raises(InputError, match=r"options: 'maze\.seed' is unknown"):
        make(image_size=8).reset(options={"maze.seed": 3})


def test_a_step_limit_of_minus_one_is_none_and_a_mask_is_no_list_of_indices():
    env = gymnasium.make_vec("uavsim/MazeLidar-v0", 2, max_episode_steps=-1)
    env.reset(seed=0)
    assert not env.step([1, 1])[3].any()
    with pytest.raises(InputError, match="reset_mask: should be 2 booleans"):
        env.reset(options={"reset_mask": [0, 1]})


@pytest.mark.parametrize(
    "options",
    [{"max_episode_steps": steps} for steps in (0, -2, 2.5)] + [{"num_envs": 1.5}, {"threads": 0}],
)
def test_a_count_is_a_whole_number_from_one(options):
    with pytest.raises(InputError, match=f"{next(iter(options))}: should be a whole number"):
        SimVectorEnv(**options)


def test_step_limit_and_reset_mask():
    env = gymnasium.make_vec("uavsim/MazeLidar-v0", 2, max_episode_steps=3)
    env.reset(seed=0)
    env.step([0, 0])
    env.reset(options={"reset_mask": np.array([True, False])})
    assert [env.step([0, 0])[3].tolist() for _ in range(3)] == [
        [False, False],
        [False, True],
        [True, False],
    ]


def test_a_snapshot_goes_on_exactly_in_another_process(traffic):
    options = {"scenario": traffic, "image_size": 16, "randomisation": "heavy", "settings": SHORT}
    jobs, futures = [], []
    for kind in (gymnasium.make, functools.partial(gymnasium.make_vec, num_envs=3)):
        make = functools.partial(kind, "uavsim/Scenario-v0", **options)
        env = make().unwrapped
        env.reset(seed=3)
        rollout(env, 10)
        jobs.append((make, env.snapshot()))
        futures.append((rollout(env, 15), env.reset()))
        with pytest.raises(InputError, match="other arguments"):
            gymnasium.make("uavsim/Maze-v0").unwrapped.restore(env.snapshot())
    output = subprocess.check_output([sys.executable, "-c", GO_ON], input=pickle.dumps(jobs))
    assert data_equivalence(pickle.loads(output), futures, exact=True)


def test_it_survives_pickling_and_forking_after_threads_have_run():
    threaded = gymnasium.make_vec("uavsim/Maze-v0", 32, threads=2)
    expected = threaded.reset(seed=0)[0]["image"]
    other = pickle.loads(pickle.dumps(gymnasium.make("uavsim/Maze-v0").unwrapped))
    assert np.array_equal(other.reset(seed=0)[0]["image"], expected[0])
    forked = gymnasium.make_vec(
        "uavsim/Maze-v0", 2, vectorization_mode="async", image_size=400, threads=2
    )
    assert forked.reset(seed=0)[0]["image"].any()
    forked.close()


@pytest.mark.parametrize(
    ("options", "action", "cause"),
    [
        ({}, 5, "0 to 4"),
        ({}, -1, "0 to 4"),
        ({}, 1.5, "0 to 4"),
        ({"actions": "continuous"}, [np.nan, 0], "finite"),
        ({"actions": "continuous"}, [0, 0, 0], "shape"),
        ({"actions": "joystick"}, 0, "actions: should be one of"),
        ({"observations": ["lidar"]}, 0, "observations: should be a list out of .*image"),
        ({"randomisation": "wild"}, 0, "'off', 'mild' or 'heavy'"),
        ({"settings": {"maze.sed": 1}}, 0, "Did you mean 'maze.seed'"),
        ({"settings": {"drone.max_speed_mps": 1}}, 0, "no track, vehicle or section of this"),
        ({"controllers": {"pilot": Weaver}}, 0, "controllers: the scenario has no 'pilot'"),
        ({"collision_penalty": np.nan}, 0, "collision_penalty"),
        ({"collision_penalty": -1}, 0, "collision_penalty"),
        ({"image_size": (84, 84, 3)}, 0, "image_size"),
        ({"scenario": "gone.yaml"}, 0, "no such file"),
    ],
)
def test_bad_arguments_and_actions_name_their_cause(options, action, cause):
    def use():
        env = gymnasium.make("uavsim/Maze-v0", **options).unwrapped
        env.reset()
        env.step(action)

    with pytest.raises(InputError, match=cause):
        use()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("isolated", [False, True])
def test_pettingzoos_checkers_pass(traffic, isolated):
    def make():
        return SimParallelEnv(
            scenario=traffic,
            image_size=16,
            settings={
                "sim.duration_s": 3,
                "sim.end_on_collision": True,
                "agents.isolated": isolated,
            },
        )

    assert make().possible_agents == ["ego", "friend"]
    parallel_api_test(make(), num_cycles=200)
    parallel_seed_test(make)


def test_a_stored_snapshot_of_format_1_opens():
    env = gymnasium.make("uavsim/Maze-v0").unwrapped
    env.restore((ROOT / "test/data/environment-v1.snapshot").read_bytes())
    assert env.batch.simulation.state.bodies["y_m"][0] == 0.3647328174458555
    assert env.step(1)[1] > 0


def test_flying_to_the_mark_earns_more_than_holding_still(seed):
    def outcome(gain):
        env, total, ended = gymnasium.make("uavsim/Hover-v0"), 0.0, False
        observation, _ = env.reset(seed=seed)
        while not ended:
            observation, reward, lost, ended, info = env.step([*gain * observation["goal"], 0])
            total += reward
            assert not lost
        return total, info["is_success"]

    (still, arrived_by_luck), (flown, arrived) = outcome(0), outcome(0.25)
    assert (arrived_by_luck, arrived) == (False, True)
    assert flown > 2 * still
