"""Rewards, and when episodes end."""

import math

from uavsim.sim.kernels.jit import kernel
from uavsim.sim.records import Array

REWARDS = ("progress", "hover")
STRAYED_M = 5.0  # a hovering vehicle this far from its goal has lost it


@kernel
def judge(
    learners: Array,
    world_of: Array,
    worlds: Array,
    bodies: Array,
    routes_m: Array,
    hover: bool,
    end_on_collision: bool,
    collision_penalty: float,
    step_ticks: int,
    last_tick: int,
    told_progress_m: Array,
    rewards: Array,
    flags: Array,
    collisions: Array,
) -> None:
    """Judge the step just made. The rows of `flags` are terminated, truncated and success."""
    for number in range(len(learners)):
        index = learners[number]
        body, tick = bodies[index], worlds[world_of[index]].tick
        if hover:
            goal_m = routes_m[index, min(body.waypoint, body.waypoint_count - 1)]
            away_m = math.sqrt(
                (goal_m[0] - body.x_m) ** 2
                + (goal_m[1] - body.y_m) ** 2
                + (goal_m[2] - body.z_m) ** 2
            )
            reward, success, ended = math.exp(-away_m), away_m <= body.reach_m, away_m > STRAYED_M
        else:
            reward = body.progress_m - told_progress_m[index]
            told_progress_m[index] = body.progress_m
            success = ended = body.waypoint == body.waypoint_count > 0
        touched = body.contact_tick > tick - step_ticks
        rewards[number] = reward - collision_penalty * touched if tick > 0 else 0.0
        flags[0, number] = tick > 0 and (ended or (end_on_collision and body.collisions > 0))
        flags[1, number] = tick >= last_tick
        flags[2, number] = success
        collisions[number] = body.collisions
