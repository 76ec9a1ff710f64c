"""Stable-Baselines3 on the native batch, and the export of what was trained."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import uavsim.envs  # noqa: F401
from uavsim.autopilot.policy import Policy
from uavsim.envs.parallel import SimParallelEnv
from uavsim.errors import InputError

sb3 = pytest.importorskip("stable_baselines3", reason="needs the extra sb3")

import torch  # noqa: E402
from stable_baselines3.common.env_util import make_vec_env  # noqa: E402
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize  # noqa: E402

from uavsim.envs.sb3 import SimVecEnv  # noqa: E402
from uavsim.training import export  # noqa: E402

MAZE = "uavsim/MazeLidar-v0"
SMALL = {"lidar.beams": 12, "sim.duration_s": 0.6}
LIDAR = {"settings": SMALL, "observations": ["lidar", "motion"]}
CAMERA = {"settings": SMALL | {"camera.enabled": True}, "image_size": 36}


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    monkeypatch.setattr(export, "CHECKED_STEPS", 25)
    torch.set_num_threads(1)
    torch.manual_seed(0)


def test_the_vec_env_is_as_sb3s_own():
    options = LIDAR | {"terminate": lambda state: state.progress_m > 0.1}
    pair = SimVecEnv(MAZE, 3, **options), make_vec_env(lambda: gymnasium.make(MAZE, **options), 3)
    for envs in pair:
        envs.env_method("set_settings", {"sim.duration_s": 0.3}, indices=[1])
        envs.seed(7)
    assert data_equivalence(*(dict(envs.reset()) for envs in pair), exact=True)
    kinds = set()
    for actions in np.random.default_rng(0).choice([1, 1, 3], (30, 3)):
        ours, theirs = (envs.step(actions) for envs in pair)
        assert data_equivalence((ours[0], *ours[1:3]), (dict(theirs[0]), *theirs[1:3]), exact=True)
        for info, expected in zip(ours[3], theirs[3], strict=True):
            if episode := expected.pop("episode", None):
                own = info.pop("episode")
                assert (own["r"], own["l"]) == pytest.approx((episode["r"], episode["l"]), abs=1e-6)
                kinds.add(info["TimeLimit.truncated"])
            assert data_equivalence({"TimeLimit.truncated": False} | info, expected, exact=True)
    assert kinds == {False, True}


def flattened():
    return gymnasium.wrappers.FlattenObservation(gymnasium.make(MAZE, actions="twist", **LIDAR))


def stacked():
    envs = SimVecEnv(MAZE, 2, observations=["image", "lidar"], **CAMERA)
    return VecFrameStack(VecNormalize(envs, norm_obs_keys=["lidar"]), 3)


CASES = {
    "PPO, stacked and normalised": ("PPO", "MultiInputPolicy", stacked),
    "A2C, flattened": ("A2C", "MlpPolicy", flattened),
    "DQN, one picture": (
        "DQN",
        "CnnPolicy",
        lambda: gymnasium.make(MAZE, observations="image", **CAMERA),
    ),
    "SAC": ("SAC", "MultiInputPolicy", lambda: SimVecEnv("uavsim/Hover-v0", 2)),
    "TD3": (
        "TD3",
        "MlpPolicy",
        lambda: SimVecEnv(MAZE, 1, observations="lidar", actions="continuous"),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_what_sb3_trains_is_exported_and_acts_alike(case, tmp_path):
    name, kind, make = CASES[case]
    on_policy = {"n_steps": 8} | ({"batch_size": 16, "n_epochs": 1} if name == "PPO" else {})
    options = (
        on_policy
        if name in ("PPO", "A2C")
        else {"buffer_size": 50, "learning_starts": 14, "batch_size": 4}
    )
    model = getattr(sb3, name)(kind, env := make(), seed=0, **options).learn(16)
    policy = Policy.load(export.export_policy(model, env, tmp_path / "policy.onnx"))
    assert (policy.metadata.trained_with.step_s, policy.assumptions) == (0.06, ())


def test_a_model_is_not_exported_without_its_normalisation(tmp_path):
    def plain():
        return SimVecEnv(MAZE, 2, **LIDAR)

    trained, path = VecNormalize(plain()), tmp_path / "policy.onnx"
    live = sb3.A2C("MultiInputPolicy", trained).learn(10)
    live.save(tmp_path / "model.zip")
    trained.save(tmp_path / "scaling.pkl")
    for model in live, sb3.A2C.load(tmp_path / "model.zip"):
        for env in plain(), VecNormalize(plain()):
            with pytest.raises(InputError, match="lacks the statistics"):
                export.export_policy(model, env, path)
        export.export_policy(model, VecNormalize.load(tmp_path / "scaling.pkl", plain()), path)
    for env in gymnasium.make_vec(MAZE, 2, **LIDAR), SimParallelEnv(scenario="learn-maze-lidar"):
        with pytest.raises(InputError, match="for an SB3 model, should be"):
            export.export_policy(live, env, path)


class Remembering(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.head = torch.nn.GRUCell(12, 6), torch.nn.Linear(6, 2)

    def forward(self, observation, state):
        memory = self.cell(observation["lidar"], state["memory"])
        return 3 * self.head(memory), {"memory": memory}


class Linear(torch.nn.Linear):
    noise = 0.0

    def forward(self, observation):
        action = super().forward(observation["lidar"])
        return action + self.noise * torch.randn_like(action) if self.noise else action


@pytest.mark.parametrize(
    ("make", "agent"),
    [
        (lambda **options: gymnasium.make(MAZE, **options), None),
        (lambda **options: gymnasium.make_vec(MAZE, 2, **options), None),
        (lambda **options: SimParallelEnv(scenario="learn-maze-lidar", **options), "ego"),
    ],
)
def test_a_module_is_exported_with_only_the_inputs_that_it_uses(make, agent, tmp_path):
    path, state = tmp_path / "policy.onnx", {"memory": torch.zeros(1, 6)}
    export.export_policy(
        Remembering(), make(actions="continuous", **LIDAR), path, state=state, agent=agent
    )
    assert (Policy.load(path).needs, len(Policy.load(path).inputs.states)) == (("lidar",), 1)
    export.export_policy(Linear(12, 5), make(**LIDAR), path, agent=agent)
    assert Policy.load(path).output.discrete


class Twice(gymnasium.Wrapper):
    def step(self, action):
        self.env.step(action)
        return self.env.step(action)


def test_a_model_that_would_act_otherwise_is_not_written(tmp_path):
    (path := tmp_path / "policy.onnx").write_text("an earlier one")
    env, sampling = gymnasium.make(MAZE, actions="continuous", **LIDAR), Linear(12, 2)
    sampling.noise = 0.1
    halved = gymnasium.wrappers.TransformObservation(
        env, lambda seen: {"lidar": seen["lidar"] / 2}, None
    )
    mirrored = gymnasium.wrappers.TransformAction(env, lambda action: -action, None)
    for module, wrapped in (sampling, env), (Linear(12, 2), halved), (Linear(12, 2), mirrored):
        with pytest.raises(InputError, match="Nothing was written: at step"):
            export.export_policy(module, wrapped, path)
    own = gymnasium.make(MAZE, extra_observations={"speed": lambda state: state.speed_mps}, **LIDAR)
    with pytest.raises(InputError, match="cannot feed 'speed'"):
        export.export_policy(Linear(12, 5), own, path)
    with pytest.raises(InputError, match=r'"sim.step_s": 0\.12'):
        export.export_policy(Linear(12, 2), Twice(env), path)
    stack = gymnasium.wrappers.FrameStackObservation(env, 2)
    with pytest.raises(InputError, match="only VecNormalize, VecFrameStack and"):
        export.export_policy(sb3.A2C("MultiInputPolicy", stack), stack, path)
    with pytest.raises(InputError, match="cannot drive `env`"):
        export.export_policy(Linear(11, 2), env, path)
    assert path.read_text() == "an earlier one"
