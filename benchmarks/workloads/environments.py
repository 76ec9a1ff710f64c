"""Our Gymnasium environments under random actions."""

import os

import gymnasium
import numpy as np

from benchmarks.brief import sized
from benchmarks.resident import peak_mb, resident_mb
from benchmarks.scene import CAMERA_ID, IMAGE_SIDE, LIDAR_ID, Scene
from benchmarks.worker import Lap
from uavsim.sim.records import TICKS_PER_S

_BATCH = sized(64, 2)
# A scan held from an earlier step would cost nothing, and the peer casts one every step.
_SCAN_EVERY_STEP = {"lidar.rate_hz": TICKS_PER_S}


def _batch(environment, scene: Scene) -> Lap:
    random = np.random.default_rng(0)
    shape = (scene.episode_steps + 1, environment.num_envs)
    environment.reset(seed=0)

    def lap() -> int:
        resets = 0
        for actions in random.integers(environment.single_action_space.n, size=shape):
            _, _, terminated, truncated, _ = environment.step(actions)
            resets += np.count_nonzero(terminated | truncated)
        # An autoreset takes the place of a step. It costs time, and does not count as one.
        return shape[0] * shape[1] - resets

    return lap


def camera_batch(scene: Scene, threads: int) -> Lap:
    return _batch(
        gymnasium.make_vec(CAMERA_ID, _BATCH, threads=threads, image_size=IMAGE_SIDE), scene
    )


def lidar_batch(scene: Scene) -> Lap:
    return _batch(gymnasium.make_vec(LIDAR_ID, _BATCH, threads=1, settings=_SCAN_EVERY_STEP), scene)


def _own_reward(state):
    near_wall = state.observation("lidar").min(axis=1) < 0.15
    jerk = np.abs(state.action - state.previous_action).sum(axis=1)
    return state.step_progress_m - 0.01 * jerk - 0.1 * state.touched - 0.01 * near_wall


def rewarded_batch(scene: Scene, env_id: str, is_own: bool) -> Lap:
    own = {"reward": _own_reward} if is_own else {}
    settings = {"lidar.beams": scene.beams, "lidar.rate_hz": TICKS_PER_S}
    observations = ["lidar", "image"] if env_id == CAMERA_ID else ["lidar"]
    return _batch(
        gymnasium.make_vec(
            env_id, _BATCH, threads=1, settings=settings, observations=observations, **own
        ),
        scene,
    )


def camera_single(scene: Scene, scenario: str = "") -> Lap:
    own = {"scenario": scenario} if scenario else {}
    return _single(gymnasium.make(CAMERA_ID, image_size=IMAGE_SIDE, **own), scene)


def lidar_single(scene: Scene) -> Lap:
    return _single(gymnasium.make(LIDAR_ID, settings=_SCAN_EVERY_STEP), scene)


def _single(environment, scene: Scene) -> Lap:
    random = np.random.default_rng(0)
    environment.reset(seed=0)

    def lap() -> int:
        actions = random.integers(environment.action_space.n, size=scene.episode_steps)
        steps = 0
        for action in actions.tolist():
            steps += 1
            _, _, terminated, truncated, _ = environment.step(action)
            if terminated or truncated:
                break
        environment.reset()
        return steps

    return lap


def peak_of_worlds_mb(count: int) -> float:
    environment = gymnasium.make_vec(CAMERA_ID, count, image_size=IMAGE_SIDE)
    environment.action_space.seed(0)
    # A learner holds one observation while it asks for the next.
    held = environment.reset(seed=0)
    for _ in range(5):
        held = environment.step(environment.action_space.sample())  # noqa: F841
    return peak_mb(os.getpid())


def growth_mb(settling_resets: int, resets: int) -> float:
    environment = gymnasium.make(CAMERA_ID, image_size=IMAGE_SIDE)

    def resident_after_mb(seeds: range) -> float:
        for seed in seeds:
            environment.reset(seed=seed)
        return resident_mb(os.getpid())

    before_mb = resident_after_mb(range(resets, resets + settling_resets))
    return resident_after_mb(range(resets)) - before_mb
