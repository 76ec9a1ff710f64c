"""Teach a quadrotor to fly courses of gates on body rates, with Stable-Baselines3's PPO.

It needs the extra `sb3`.

python examples/train_gates.py [--steps 2000000] [--seed 0] [--output gates.onnx]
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

from uavsim.envs.state import BatchState
from uavsim.envs.tasks import clean_progress
from uavsim.training.export import export_policy

TASK = "uavsim/Gates-v0"
DISCOUNT = 0.98
LOST_M = 12.0  # no gate of these courses is so far from the one before
TRIALS = 500
FIRST_TRIAL_SEED = 1_000_000


def reward(state: BatchState) -> np.ndarray:
    """The task's own, less a little for spinning and for flying too fast to turn."""
    spin = np.square(state.angular_velocity_radps).sum(axis=1)
    haste = np.maximum(state.speed_mps - 4.0, 0.0)
    return clean_progress(state) - 0.001 * spin - 0.04 * haste


def terminate(state: BatchState) -> np.ndarray:
    """A flight that has lost the course teaches nothing more."""
    return state.route_done | (state.goal_distance_m > LOST_M)


def success_rate(model: PPO, scaling: VecNormalize) -> float:
    """The share of unseen courses flown to the end without touching anything."""
    trials = gymnasium.make_vec(TASK, TRIALS)
    observations, _ = trials.reset(seed=FIRST_TRIAL_SEED)
    running, succeeded = np.ones(TRIALS, bool), np.zeros(TRIALS, bool)
    while running.any():
        actions, _ = model.predict(scaling.normalize_obs(observations), deterministic=True)
        observations, _, terminated, truncated, info = trials.step(actions)
        succeeded |= running & info["is_success"]
        running &= ~(terminated | truncated)
    return succeeded.mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=2_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", default="gates.onnx")
    arguments = parser.parse_args()

    torch.set_num_threads(1)  # threads only slow a network this small
    courses = SimVecEnv(TASK, 256, randomisation="heavy", reward=reward, terminate=terminate)
    courses = VecNormalize(courses, gamma=DISCOUNT)
    model = PPO(
        "MultiInputPolicy",
        courses,
        n_steps=64,
        batch_size=1024,
        n_epochs=5,
        learning_rate=lambda share_left: 2e-3 * share_left,
        gamma=DISCOUNT,
        gae_lambda=0.9,
        policy_kwargs={"log_std_init": -1.0},
        seed=arguments.seed,
    )
    start_s = time.process_time()
    model.learn(arguments.steps)
    print(
        f"Trained for {model.num_timesteps:,} steps in {time.process_time() - start_s:.0f} s of CPU"
    )
    print(f"Success: {success_rate(model, courses):.1%} of {TRIALS} unseen courses")
    path = export_policy(model, courses, arguments.output)
    print(f"""To score it and fly it under the autopilot:
  rusim eval --model {path} --episodes 200 --seed {FIRST_TRIAL_SEED}
  rusim model install {path} --name gates --version 1
  rusim run learn-gates --set controller.profile=autopilot --set autopilot.model=gates""")


if __name__ == "__main__":
    main()
