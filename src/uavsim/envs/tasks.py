"""The shipped tasks. Each function takes a `BatchState`, and returns a value for each world."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from uavsim.envs.state import BatchState
from uavsim.sim.records import Array

StateFunction = Callable[[BatchState], npt.ArrayLike]

STRAYED_M = 5.0  # a hovering vehicle this far from its goal has lost it
HIT_COST_M = 5.0  # about the way from one gate to the next


class Task(NamedTuple):
    """What is rewarded, what ends an episode, and what `info["is_success"]` reports."""

    reward: StateFunction
    terminate: StateFunction
    success: StateFunction
    needs_route: bool = False
    ends_with_route: bool = True  # otherwise the autopilot drives on from the last waypoint


def progress(state: BatchState) -> Array:
    """Metres along the route."""
    return state.step_progress_m


def route_done(state: BatchState) -> Array:
    """The last waypoint is reached."""
    return state.route_done


def nearness(state: BatchState) -> Array:
    """1 at the goal, falling by 63% with each metre."""
    rewards: Array = np.exp(-state.goal_distance_m)
    return rewards


def strayed(state: BatchState) -> Array:
    """The goal is over 5 m away."""
    return state.goal_distance_m > STRAYED_M


def at_goal(state: BatchState) -> Array:
    """The goal is within reach."""
    return state.at_goal


def clean_progress(state: BatchState) -> Array:
    """Metres along the route, less 5 for a step in which anything is touched."""
    rewards: Array = state.step_progress_m - HIT_COST_M * state.touched
    return rewards


def cleanly_done(state: BatchState) -> Array:
    """The last waypoint or gate is passed, with no collision."""
    is_clean: Array = state.collisions == 0
    return state.route_done & is_clean


TASKS = {
    "progress": Task(progress, route_done, route_done),
    "hover": Task(nearness, strayed, at_goal, needs_route=True, ends_with_route=False),
    "gates": Task(clean_progress, route_done, cleanly_done, needs_route=True),
}
