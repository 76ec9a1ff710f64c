"""Teach an F1TENTH car to lap circuits by lidar, with Stable-Baselines3's PPO, and export it.

It needs the extra `sb3`.

python examples/train_race.py [--steps 2000000] [--seed 0] [--out race.onnx]
"""

import argparse
import shlex
import time

from uavsim.envs.sb3 import SimVecEnv  # first, because its error names the missing extra

# isort: split
import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

from uavsim.training.export import export_policy

TASK = "uavsim/Race-v0"
WORLDS = 128
DISCOUNT = 0.98
CRASH_PENALTY_M = 15.0
WIDTHS_M = (1.4, 1.8, 2.2, 2.8)  # each world has one of these
LENGTHS_M = (60, 130, 200)  # and one of these
TRIALS = 200
FIRST_TRIAL_SEED = 1_000_000


def reward(state):
    """Metres along the lap, less a little for sawing at the wheel."""
    return state.step_progress_m - 0.02 * np.square(state.action - state.previous_action)[:, 1]


def lap_times_s(model: PPO, normaliser: VecNormalize) -> np.ndarray:
    """Of the unseen circuits that the policy laps."""
    trials = gymnasium.make_vec(TASK, TRIALS)
    observations, _ = trials.reset(seed=FIRST_TRIAL_SEED)
    running, times_s, time_s = np.ones(TRIALS, bool), [], 0.0
    while running.any():
        actions, _ = model.predict(normaliser.normalize_obs(observations), deterministic=True)
        observations, _, terminated, truncated, info = trials.step(actions)
        time_s += 1 / trials.metadata["render_fps"]
        times_s += [time_s] * np.count_nonzero(running & info["is_success"])
        running &= ~(terminated | truncated)
    return np.array(times_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=2_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", default="race.onnx")
    arguments = parser.parse_args()

    torch.set_num_threads(1)  # threads only slow a network this small
    worlds = SimVecEnv(
        TASK,
        WORLDS,
        reward=reward,
        # The lap goes on, or the policy would learn that rewards stop at a line that it cannot see.
        settings={"route.loop": True},
        max_episode_steps=600,
        randomisation="heavy",  # motors differ, and commands come up to 80 ms late
        collision_penalty=CRASH_PENALTY_M,
        threads=1,
    )
    for world in range(WORLDS):
        sizes = {
            "race.width_m": WIDTHS_M[world % len(WIDTHS_M)],
            "race.length_m": LENGTHS_M[world % len(LENGTHS_M)],
        }
        worlds.env_method("set_settings", sizes, indices=world)
    normaliser = VecNormalize(worlds, gamma=DISCOUNT)
    model = PPO(
        "MultiInputPolicy",
        normaliser,
        n_steps=64,
        batch_size=1024,
        n_epochs=5,
        learning_rate=lambda share_left: 1e-3 * share_left,
        gamma=DISCOUNT,
        policy_kwargs={"net_arch": [96, 96], "log_std_init": -0.5},
        seed=arguments.seed,
    )
    start_s = time.process_time()
    model.learn(arguments.steps)
    print(f"Trained for {model.num_timesteps:,} steps in {time.process_time() - start_s:.0f} CPU s")

    times_s = lap_times_s(model, normaliser)
    mean = f", in {times_s.mean():.1f} s on average" if len(times_s) else ""
    print(f"It laps {len(times_s)} of {TRIALS} unseen circuits{mean}")
    file = shlex.quote(str(export_policy(model, normaliser, arguments.out)))
    print(f"Score it:  rusim eval --model {file}")
    print(f"Install:   rusim model install {file} --name race --version 1")
    print("Drive:     rusim run learn-race --set controller.profile=autopilot \\")
    print("               --set autopilot.model=race")
    print("On a map, add: --set world.map=MAP.yaml --set world.centreLine=LINE.csv")


if __name__ == "__main__":
    main()
