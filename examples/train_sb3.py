"""Teach a KS0223 to drive through mazes by lidar, with Stable-Baselines3's PPO.

It needs the extra `sb3`.

python examples/train_sb3.py [--steps 60000] [--seed 0]
"""

import argparse
import time

from uavsim.envs.sb3 import SimVecEnv  # first, because its error names the missing extra

# isort: split
import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

TASK = "uavsim/MazeLidar-v0"
SETTINGS = {
    "lidar.beams": 36,  # enough for a corridor, and a smaller network
}
DISCOUNT = 0.95
TRIALS = 100
FIRST_TRIAL_SEED = 1_000_000


def success_rate(model: PPO) -> float:
    """The share of trial mazes that the policy finishes. They all run in one native batch."""
    trials = gymnasium.make_vec(TASK, TRIALS, settings=SETTINGS)
    observations, _ = trials.reset(seed=FIRST_TRIAL_SEED)
    running, succeeded = np.ones(TRIALS, bool), np.zeros(TRIALS, bool)
    while running.any():
        actions, _ = model.predict(observations, deterministic=True)
        observations, _, terminated, truncated, info = trials.step(actions)
        succeeded |= running & info["is_success"]
        running &= ~(terminated | truncated)
    return succeeded.mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=60_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    torch.set_num_threads(1)  # threads only slow a network this small
    environments = SimVecEnv(TASK, 16, settings=SETTINGS)
    model = PPO(
        "MultiInputPolicy",
        VecNormalize(environments, norm_obs=False, gamma=DISCOUNT),  # a step earns only centimetres
        n_steps=128,
        batch_size=256,
        n_epochs=5,
        learning_rate=1e-3,
        gamma=DISCOUNT,
        gae_lambda=0.9,
        ent_coef=0.01,
        seed=arguments.seed,
    )
    print(f"Success before training: {success_rate(model):.0%} of {TRIALS} mazes", flush=True)
    start_s = time.monotonic()
    model.learn(arguments.steps)
    print(f"Trained for {model.num_timesteps:,} steps in {time.monotonic() - start_s:.0f} s")
    print(f"Success after training: {success_rate(model):.0%} of {TRIALS} mazes")


if __name__ == "__main__":
    main()
