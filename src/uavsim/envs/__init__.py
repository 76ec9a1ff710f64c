"""Gymnasium and PettingZoo environments. Importing this registers the `uavsim/…` ids."""

import gymnasium

_TASKS: dict[str, dict[str, object]] = {
    "Corridor-v0": {
        "scenario": "learn-corridor",
        "observations": ("image", "ultrasonic"),
        "actions": "discrete",
        "image_size": 84,
    },
    "Maze-v0": {
        "scenario": "learn-maze",
        "observations": ("image", "ultrasonic"),
        "actions": "discrete",
        "image_size": 84,
    },
    "MazeLidar-v0": {
        "scenario": "learn-maze-lidar",
        "observations": ("lidar",),
        "actions": "discrete",
    },
    "Hover-v0": {
        "scenario": "learn-hover",
        "observations": ("goal", "motion"),
        "actions": "twist",
        "task": "hover",
    },
    "Race-v0": {
        "scenario": "learn-race",
        "observations": ("lidar", "motion"),
        "actions": "continuous",
    },
    "Gates-v0": {
        "scenario": "learn-gates",
        "observations": ("gates", "motion"),
        "actions": "body_rates",
        "task": "gates",
    },
    "Scenario-v0": {},
}

for _name, _options in _TASKS.items():
    gymnasium.register(
        f"uavsim/{_name}",
        entry_point="uavsim.envs.single:SimEnv",
        vector_entry_point="uavsim.envs.vector:SimVectorEnv",
        kwargs=_options,
    )
