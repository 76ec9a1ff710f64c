import json
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from support import onnx_models
from uavsim.autopilot.actions import ACTION_NAMES
from uavsim.autopilot.models import open_policy
from uavsim.autopilot.policy import Policy
from uavsim.autopilot.registry import shipped_model
from uavsim.cli.main import app
from uavsim.envs.options import Options
from uavsim.errors import InputError
from uavsim.training.evaluate import run_episodes


def evaluate(*arguments):
    result = CliRunner().invoke(
        app, ["eval", "--json", *map(str, arguments)], catch_exceptions=False
    )
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("arguments", "episodes", "least"),
    [
        ((), 20, 0.9),
        (("--scenario", "learn-corridor"), 200, 0.98),
        (("--as-robot",), 4, 0.75),
    ],
)
def test_the_shipped_policy_finishes(seed, arguments, episodes, least, monkeypatch, pytestconfig):
    if pytestconfig.getoption("seeds") == 1:
        episodes = min(episodes, 50)
    monkeypatch.setitem(sys.modules, "torch", None)
    results = evaluate("--episodes", episodes, "--seed", 1000 * seed, *arguments)
    assert results["episodes"] == episodes
    assert results["success_rate"] >= least
    assert results["collision_rate"] <= 0.25


def test_the_shipped_policy_is_small_and_follows_the_expert_to_a_stop(clip, replay):
    assert shipped_model().artifact_path.stat().st_size < 1_000_000
    decisions = [decision for decision, _ in replay(open_policy("")[0])]
    clear = np.flatnonzero(clip["expert_shares"].max(1) > 0.9)
    taught = [ACTION_NAMES[clip["expert_shares"][at].argmax()] for at in clear]
    assert set(taught) == set(ACTION_NAMES) - {"DirBack"}
    assert [decisions[at].name for at in clear] == taught
    assert all(one.steer < 0 for one in decisions if one.name == "DirLeft")


def test_the_policy_sees_the_drivers_view_whatever_the_camera_shows():
    plain = "--episodes", 1, "--randomisation", "off"
    usual = evaluate(*plain)
    assert evaluate(*plain, "--set", "camera.mode=chase") == usual
    assert usual["success_rate"] == 1


def test_a_cap_on_the_throttle_slows_the_robot_too():
    short = "--as-robot", "--episodes", 1, "--scenario", "learn-corridor"
    capped = evaluate(*short, "--set", "autopilot.throttle_max=0.4")
    assert capped["mean_time_s"] > 1.5 * evaluate(*short)["mean_time_s"]


def test_a_model_that_fails_is_reported_once(tmp_path):
    path = onnx_models.save(onnx_models.constant([np.nan] * 5), tmp_path / "diverged.onnx")
    told = []
    list(run_episodes(Policy.load(path), Options(), [4, 5], warn=told.append))
    assert told == ["seed 4: The model's output is not finite: [nan, nan, nan, nan, nan]."]


def test_a_real_robots_model_is_scored_only_as_on_a_robot(tmp_path):
    model = onnx_models.constant(metadata={"compatibility": {"runtimeModes": ["real-robot"]}})
    path = onnx_models.save(model, tmp_path / "real.onnx")
    short = "--model", path, "--episodes", 1, "--set", "sim.duration_s=0.3"
    assert evaluate(*short, "--as-robot")["episodes"] == 1
    with pytest.raises(InputError, match="not made for unity-sim"):
        evaluate(*short)


def test_an_episode_depends_on_its_seed_alone():
    policy, task = open_policy("")[0], Options(scenario="learn-corridor", randomisation="heavy")
    together = list(run_episodes(policy, task, range(27)))
    assert list(run_episodes(policy, task, [26, 3])) == [together[26], together[3]]


@pytest.mark.parametrize(
    ("logits", "safety", "progress", "collisions"),
    [
        ((1, 0, 0, 0, 0), True, 0, 0),
        ((0, 1, 0, 0, 0), False, 0.5, 1),
        ((1, 0, 2, 0, 0), True, 0, 0),
        ((1, 0, 2, 0, 0), False, 0, 1),
    ],
)
def test_models_that_never_steer(tmp_path, logits, safety, progress, collisions):
    path = onnx_models.save(onnx_models.constant(logits), tmp_path / "blind.onnx")
    results = evaluate(
        "--model", path, "--episodes", 2, "--seed", 7, "--randomisation", "off",
        "--scenario", "maze", "--set", "maze.path_encoded=20,20;20,21;21,21",
        "--set", "sim.duration_s=3", "--set", f"autopilot.safety={safety}",
    )  # fmt: skip
    assert (results["success_rate"], results["failed_seeds"]) == (0, [7, 8])
    assert (results["mean_progress"], results["collision_rate"]) == (progress, collisions)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (("--model", "missing.onnx"), "missing.onnx"),
        (("--model", "nobody"), "No registered model"),
        (("--set", "autopilot.model=other"), "--model"),
        (("--set", "route.loop=true"), "a route with an end"),
        (("--set", "camera.enabled=false"), "needs a camera"),
        (("--scenario", "quadrotor-demo"), "not made for vehicle.quadrotor.v1"),
        (("--randomisation", "wild"), "randomisation"),
    ],
)
def test_bad_arguments(arguments, problem):
    with pytest.raises(InputError, match=problem):
        evaluate("--episodes", 1, *arguments)
