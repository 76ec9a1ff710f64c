"""Several learners in a world, in one environment and in a batch."""

import numpy as np
import pytest
import supersuit
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo.test import parallel_api_test
from pettingzoo.utils import parallel_to_aec

from uavsim.envs.parallel import SimParallelEnv
from uavsim.envs.parallel_vector import SimParallelVectorEnv
from uavsim.errors import InputError

QUEUE = """
world: {trackId: track.custom.v1}
route: {waypoints: [[0, 1]], reachDistanceM: 0.1}
flags: {sim.step_s: 0.2, sim.duration_s: 6, randomisation.motors: heavy}
sensors: {lidar: {beams: 5, fov_deg: 20, max_m: 4}}
agents:
  vehicles:
    - {agentId: near, spawnPose: {position: [0, 0.6], yawDeg: 0}}
    - {agentId: far, spawnPose: {position: [0, -0.4], yawDeg: 0}}
"""
AHEAD = {"near": 1, "far": [1.0, 0.0]}


@pytest.fixture
def queue(tmp_path):
    (tmp_path / "queue.yaml").write_text(QUEUE)
    return {"scenario": tmp_path / "queue.yaml", "observations": ["lidar"], "image_size": 8}


def test_a_finished_agent_leaves_the_way_free(queue):
    queue["settings"] = {"randomisation.motors": "off"}
    env = SimParallelEnv(
        **queue, actions={"far": "continuous"}, reward={"near": lambda s: s.time_s}
    )
    assert env.reset(seed=0)[0]["far"]["lidar"][2] < 1
    assert env.state().reshape(2, 16)[:, :3].tolist() == pytest.approx(
        np.array([[1, 0, 0.6], [1, 0, -0.4]])
    )
    assert env.step(AHEAD)[1] == {"near": 0.2, "far": pytest.approx(0.05, abs=0.05)}
    while "near" in env.agents:
        env.step(AHEAD)
    assert env.step(AHEAD)[0]["far"]["lidar"].tolist() == [4] * 5
    assert np.isnan(env.batch.learners["far"].state.others.position_m).all()
    assert env.state() in env.state_space
    assert (env.state()[:16].any(), env.state()[16]) == (False, 1)
    while env.agents:
        *_, infos = env.step(AHEAD)
    assert infos == {"far": {"is_success": True, "collisions": 0}}
    assert env.reset(seed=0)[0]["far"]["lidar"][2] < 1


def test_a_refused_action_or_name_changes_nothing(queue):
    with pytest.raises(InputError, match=r"actions: no learner is called 'farr'\. .*far"):
        SimParallelEnv(**queue, actions={"farr": "twist"})
    env = SimParallelEnv(**queue)
    env.reset(seed=0)
    before = env.snapshot()
    for actions in {"near": 1, "far": 9}, {"near": 1, "ghost": 1}:
        with pytest.raises(InputError):
            env.step(actions)
    assert env.snapshot() == before
    env.step({"near": 1})
    env.step({})
    state = env.batch.learners["near"].state
    assert (state.action.tolist(), state.previous_action.tolist()) == ([[0, 0]], [[1, 0]])


def test_a_batch_gives_what_each_world_gives_alone(queue):
    options = queue | {"actions": {"far": "continuous"}}
    envs, alone = SimParallelVectorEnv(3, **options), [SimParallelEnv(**options) for _ in range(3)]
    envs.reset(seed=4)
    for number, env in enumerate(alone):
        env.reset(seed=4 + number)
    random, resets = np.random.default_rng(0), 0
    for step in range(70):
        actions = {
            "near": random.choice([0, 1], 3),
            "far": [[power, 0] for power in random.random(3)],
        }
        if step == 9:
            snapshot, envs = envs.snapshot(), SimParallelVectorEnv(3, **options)
            envs.restore(snapshot)
        *results, infos = envs.step(actions)
        for number, env in enumerate(alone):
            stepped = [name for name, info in infos.items() if info["stepped"][number]]
            assert stepped == env.agents
            if stepped:
                own = env.step({name: one[number] for name, one in actions.items()})
            else:
                own, resets = env.reset()[:1], resets + 1
            seen = {name: {"lidar": results[0][name]["lidar"][number]} for name in own[0]}
            assert data_equivalence(seen, own[0], exact=True)
            for result, expected in zip(results[1:], own[1:4], strict=False):
                assert {name: one[number] for name, one in result.items()} == {
                    name: expected.get(name, 0) for name in infos
                }
            assert envs.state()[number].tolist() == env.state().tolist()
    assert resets >= 3


def test_supersuits_usual_wrappers_work(queue):
    def single(name):
        return SimParallelEnv(**queue | {"observations": name})

    pictures = supersuit.color_reduction_v0(single("image"), "full")
    pictures = supersuit.frame_stack_v1(supersuit.resize_v1(pictures, 6, 6), 3)
    scans = supersuit.normalize_obs_v0(supersuit.dtype_v0(single("lidar"), np.float32))
    scans = supersuit.agent_indicator_v0(supersuit.pad_observations_v0(supersuit.flatten_v0(scans)))
    scans = supersuit.frame_skip_v0(supersuit.pad_action_space_v0(scans), 2)
    for env in pictures, scans, supersuit.clip_reward_v0(SimParallelEnv(**queue)):
        parallel_api_test(env, 40)
    parallel_to_aec(single("lidar")).reset()
    envs = supersuit.pettingzoo_env_to_vec_env_v1(supersuit.black_death_v3(single("lidar")))
    envs = supersuit.concat_vec_envs_v1(envs, 2, base_class="gymnasium")
    assert envs.reset(seed=0)[0].shape == (4, 5)
    assert sum(envs.step(np.ones(4, int))[2].sum() for _ in range(40)) >= 4
