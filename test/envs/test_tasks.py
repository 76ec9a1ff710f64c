"""Rewards, endings and observations of one's own, and settings that change at a reset."""

import copy
import functools

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import uavsim.envs  # noqa: F401
from uavsim.envs.single import SimEnv
from uavsim.envs.vector import SimVectorEnv
from uavsim.errors import InputError

MAZE = {"scenario": "learn-maze-lidar", "observations": ["lidar"]}
YARD = """
world: {trackId: track.custom.v1, walls: [{points: [[-5, 1], [5, 1]]}]}
route: {waypoints: [[0, 0.3], [0, 9]], reachDistanceM: 0.05}
agents:
  vehicles:
    - {agentId: post, spawnPose: {position: [3, -4]}}
    - {agentId: ego, primary: true, spawnPose: {position: [0, 0], yawDeg: 0}}
"""


@pytest.fixture
def yard(tmp_path):
    (tmp_path / "yard.yaml").write_text(YARD)
    return {"scenario": tmp_path / "yard.yaml", "observations": ["pose"], "actions": "continuous"}


def test_the_state_tells_where_the_learner_and_the_others_are(yard):
    envs = SimVectorEnv(2, **yard)
    envs.reset(seed=0)
    before = envs.batch_state
    envs.step([[0.5, 0], [0, 0]])
    for _ in range(30):
        seen, rewards, *_ = envs.step([[2, 0], [0, 0]])
    state = envs.batch_state
    north_m = state.position_m[0, 1]
    assert 0.3 < north_m < 0.9
    assert state.position_m == pytest.approx(np.array([[0, north_m, 0], [0, 0, 0]]), abs=1e-6)
    assert not before.position_m.any()
    assert state.orientation_rad[0] == pytest.approx([0, 0, np.pi / 2])
    assert seen["pose"] == pytest.approx(np.hstack([state.position_m, state.orientation_rad]))
    assert state.velocity_mps[0] == pytest.approx([0, state.speed_mps[0], 0], abs=1e-6)
    assert state.step_progress_m == pytest.approx(0.03 * state.speed_mps, rel=0.02)
    assert state.step_progress_m.tolist() == rewards.tolist()
    assert state.progress_m == pytest.approx([north_m, 0])
    assert (state.goal_m[:, 1].tolist(), state.waypoints_reached.tolist()) == ([9, 0.3], [1, 0])
    assert state.goal_distance_m == pytest.approx([9 - north_m, 0.3])
    assert state.time_s == pytest.approx([0.93] * 2)
    assert state.action.tolist() == state.previous_action.tolist() == [[1, 0], [0, 0]]
    assert (state.agent_id, state.other_ids) == ("ego", ("post",))
    assert state.others.position_m.tolist() == [[[3, -4, 0]]] * 2
    assert not state.touched.any()
    for _ in range(40):
        envs.step([[1, 0], [0, 0]])
    assert (envs.batch_state.touched.tolist(), envs.batch_state.collisions.tolist()) == (
        [True, False],
        [1, 0],
    )


def test_own_functions_reward_end_and_observe(yard):
    options = {
        "reward": lambda state: -state.observation("ultrasonic")[:, 0] + state.action[:, 0],
        "terminate": lambda state: state.position_m[:, 1] > 0.2,
        "success": lambda state: state.time_s > 0.06,
        "extra_observations": {
            "away": lambda state: state.others.position_m - state.position_m[:, None]
        },
    }
    env = gymnasium.make("uavsim/Scenario-v0", **yard | {"observations": ["ultrasonic"]}, **options)
    assert env.reset(seed=0)[0]["away"].tolist() == [[3, -4, 0]]
    seen, reward, ended, _, info = env.step([0.75, 0])
    assert (reward, ended, info["is_success"]) == (0.75 - seen["ultrasonic"][0], False, False)
    while not ended:
        seen, _, ended, _, info = env.step([1, 0])
    assert -4.23 < seen["away"][0, 1] < -4.2
    assert info["is_success"]
    assert seen in env.observation_space


def test_own_functions_may_share_a_buffer(yard):
    buffer = np.zeros(1, bool)

    def says(answer):
        return lambda state: buffer.fill(answer) or buffer

    env = gymnasium.make("uavsim/Scenario-v0", **yard, terminate=says(True), success=says(False))
    env.reset(seed=0)
    _, _, ended, _, info = env.step([0, 0])
    assert (ended, info["is_success"]) == (True, False)


def broken(state):
    return state.positon_m


def writing(state):
    state.position_m[:] = 0


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"reward": broken}, "reward: the function broken raised AttributeError"),
        ({"reward": writing}, "writing raised ValueError: .* read-only"),
        ({"reward": lambda s: None}, "<lambda> should return numbers, not None"),
        ({"reward": lambda s: 1.0}, r"of shape \(3,\), not \(\)"),
        ({"reward": lambda s: s.position_m}, r"of shape \(3,\), not \(3, 3\)"),
        ({"reward": lambda s: [0, 0, np.nan]}, "reward: .* returned nan for world 2"),
        ({"reward": functools.partial(broken)}, "function broken raised"),
        ({"reward": lambda s: s.observation("radar")}, "no observation 'radar', only .*goal"),
        ({"reward": "speed"}, "a function or one of progress"),
        ({"terminate": lambda s: s.speed_mps}, "terminate: .* should return booleans"),
        ({"terminate": True}, "terminate: should be a function"),
        ({"success": broken}, "success: the function broken"),
        ({"extra_observations": {"x": broken}}, r"extra_observations\['x'\]: the function broken"),
        ({"extra_observations": {"x": lambda s: [1, 2]}}, "a value for each world"),
        ({"extra_observations": {"x": lambda s: [[0], [np.inf], [0]]}}, r"\[inf\] for world 1"),
        ({"extra_observations": {"x": lambda s: np.ones((3, 1 + s.time_s.any()))}}, "its shape"),
        ({"extra_observations": {"lidar": broken}}, "no built-in one has"),
        ({"observations": [broken]}, "`extra_observations` takes functions"),
    ],
)
def test_a_faulty_function_is_named(options, problem):
    def run():
        envs = SimVectorEnv(3, **MAZE | options)
        envs.reset(seed=0)
        envs.step([1, 1, 1])

    with pytest.raises(InputError, match=problem):
        run()


@pytest.mark.parametrize("mode", AutoresetMode)
def test_each_autoreset_mode_is_as_gymnasiums_own(mode):
    options = MAZE | {
        "reward": lambda state: state.progress_m / np.where(state.time_s, state.time_s, np.nan),
        "terminate": lambda state: state.progress_m > 0.03,
        "extra_observations": {"before": lambda state: state.previous_action},
        "settings": {"sim.duration_s": 0.36, "lidar.beams": 8},
    }
    native = gymnasium.make_vec("uavsim/Scenario-v0", 4, autoreset_mode=mode, **options)
    peer = SyncVectorEnv([lambda: SimEnv(**options)] * 4, autoreset_mode=mode)
    assert native.metadata["autoreset_mode"] is mode
    assert data_equivalence(native.reset(seed=5), peer.reset(seed=5), exact=True)
    endings = np.zeros(2, int)
    for actions in np.random.default_rng(0).choice([0, 1, 1, 3], (25, 4)):
        (*ours, info), (*theirs, own_info) = native.step(actions), peer.step(actions)
        assert data_equivalence(ours, theirs, exact=True)
        assert data_equivalence({key: info[key] for key in own_info}, own_info, exact=True)
        endings += ours[2].sum(), ours[3].sum()
        if mode is AutoresetMode.DISABLED and (ended := ours[2] | ours[3]).any():
            with pytest.raises(InputError, match="Reset it with `reset_mask`"):
                native.step(actions)
            resets = [one.reset(options={"reset_mask": ended}) for one in (native, peer)]
            assert data_equivalence(*resets, exact=True)
    assert endings.all()


CURRICULUM = [
    {},
    {"maze.length_cells": 3, "sim.duration_s": 0.3},
    {"randomisation.level": "heavy", "drive.max_speed_mps": 0.2, "sim.end_on_collision": True},
]


def test_each_world_runs_as_an_environment_made_with_its_settings():
    usual = {"randomisation.level": "off", "sim.duration_s": 0.48}
    envs = SimVectorEnv(3, settings=usual, **MAZE)
    for number, settings in enumerate(CURRICULUM):
        envs.set_settings(settings, number)
    peer = SyncVectorEnv(
        [functools.partial(SimEnv, settings=usual | one, **MAZE) for one in CURRICULUM]
    )
    assert data_equivalence(envs.reset(seed=1), peer.reset(seed=1), exact=True)
    for _ in range(20):
        assert data_equivalence(envs.step([1] * 3)[:4], peer.step([1] * 3)[:4], exact=True)


def test_settings_wait_for_the_reset_and_a_snapshot_holds_them():
    make = functools.partial(SimVectorEnv, 2, settings={"randomisation.level": "off"}, **MAZE)
    envs, plain = make(), make()
    envs.reset(seed=0, options={"settings": {"sim.duration_s": 0.24}})
    plain.reset(seed=0)
    envs.set_settings(CURRICULUM[2], [False, True])
    for _ in range(3):
        assert data_equivalence(envs.step([1, 1]), plain.step([1, 1]), exact=True)
    for _ in range(2):  # before and after the world that delays its commands has begun
        plain.restore(envs.snapshot())
        futures = [
            [one.step([1, 3]) for _ in range(6)] for one in (copy.deepcopy(envs), plain, envs)
        ]
        assert data_equivalence(futures[0], futures[2], exact=True)
        assert data_equivalence(futures[1], futures[2], exact=True)
    assert envs.batch_state.time_s.tolist() == [0, 0.6]


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"lidar.beams": 9}, "lidar.beams=9 would change a sensor"),
        ({"sim.step_s": 0.5}, "the length of a step"),
        ({"maze.lenght_cells": 3}, "maze.length_cells"),
        ({"maze.length_cells": -3}, "maze.length_cells"),
        ({"wind.speed_mps": 3}, "no track, vehicle or section of this scene"),
        ("maze.length_cells=3", "should be a dictionary"),
    ],
)
def test_settings_that_cannot_hold_are_refused_at_once(settings, problem):
    envs = SimVectorEnv(2, **MAZE)
    with pytest.raises(InputError, match=problem):
        envs.set_settings(settings)
    assert not any(variant.settings for variant in envs.batch.next_variants)


@pytest.mark.parametrize(
    ("env_id", "settings", "problem"),
    [
        ("uavsim/Gates-v0", {"body_rate.yaw_degps": 90}, "the scale of an action"),
        ("uavsim/Gates-v0", {"route.waypoints": "0,2,9"}, "the kind of route"),
        ("uavsim/Hover-v0", {"route.waypoints": ""}, "the kind of route"),
    ],
)
def test_settings_cannot_change_what_actions_and_observations_mean(env_id, settings, problem):
    with pytest.raises(InputError, match=problem):
        gymnasium.make(env_id).unwrapped.set_settings(settings)


@pytest.mark.parametrize(
    ("vehicle", "actions", "truths"),
    [
        ("vehicle.ks0223.v1", "discrete", set()),
        ("vehicle.prometeo.sport.v1", "continuous", {"motion"}),
        ("vehicle.quadrotor.v1", "twist", {"goal", "motion"}),
        ("vehicle.parking_robot.v1", "twist", {"motion"}),
    ],
)
def test_the_defaults_fit_the_vehicle(tmp_path, vehicle, actions, truths):
    (path := tmp_path / "own.yaml").write_text(
        f"world: {{trackId: track.custom.v1}}\nroute: {{waypoints: [[0, 0], [0, 9]]}}\n"
        f"vehicle: {{vehicleId: {vehicle}, params: {{lidar.beams: 4}}}}"
    )
    env = SimEnv(scenario=path)
    assert env.model_metadata()["trainedWith"]["actions"]["name"] == actions
    assert env.observation_space.keys() & {"goal", "motion", "pose"} == truths
