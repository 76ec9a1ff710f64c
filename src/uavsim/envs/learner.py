"""One agent that takes actions, in every copy of a batch: what it does, sees and earns."""

import math
from typing import NamedTuple

import numpy as np

from uavsim.envs.actions import Actions
from uavsim.envs.functions import NamedFunction
from uavsim.envs.observations import Observation, Observations
from uavsim.envs.options import Options, of_agent
from uavsim.envs.state import COLLISIONS, CRASHED, TICK, TOUCHED, BatchState, gather
from uavsim.errors import InputError
from uavsim.sim.kernels.jit import kernel
from uavsim.sim.records import Array
from uavsim.sim.simulation import Simulation


class Episodes:
    """What the learners of a batch share about each copy's episode.

    Attributes:
        step_ticks: The length of a step.
        limits: For each copy, its last tick and whether a collision ends it.
        progress_before_m: Each body's progress before the last step.
    """

    def __init__(self, simulation: Simulation, count: int, step_ticks: int) -> None:
        self.step_ticks = step_ticks
        self.limits = np.zeros((count, 2), np.int64)
        self.progress_before_m = np.zeros(len(simulation.agents))


class Outcome(NamedTuple):
    """The result of a step, with an entry for each copy in each array."""

    rewards: Array
    terminated: Array
    truncated: Array
    success: Array
    collisions: Array


@kernel
def _judge(
    table: Array,
    limits: Array,
    playing: Array,
    penalty: float,
    earned: Array,
    ends: Array,
    succeeds: Array,
    outcome: tuple[Array, Array, Array, Array, Array],
) -> int:
    """Complete the task's verdicts. Returns a copy whose reward is not finite, or -1."""
    rewards, terminated, truncated, success, collisions = outcome
    for number in range(len(table)):
        row = table[number]
        collisions[number] = row[COLLISIONS]
        if row[TICK] == 0 or not playing[number]:
            rewards[number] = 0.0
            terminated[number] = truncated[number] = success[number] = False
            continue
        if not math.isfinite(earned[number]):
            return number
        rewards[number] = earned[number] - penalty * row[TOUCHED]
        has_hit = row[CRASHED] > 0 or (limits[number, 1] > 0 and row[COLLISIONS] > 0)
        terminated[number], success[number] = ends[number] or has_hit, succeeds[number]
        truncated[number] = row[TICK] >= limits[number, 0]
    return -1


class Learner:
    """Its methods work on all copies at once.

    Attributes:
        bodies: Its body in each copy.
        playing: Whether it is still in each copy's episode. Only PettingZoo's agents leave.
    """

    def __init__(
        self, options: Options, simulation: Simulation, bodies: Array, episodes: Episodes
    ) -> None:
        self.bodies, self._simulation, self._episodes = bodies, simulation, episodes
        self.agent = agent = simulation.agents[bodies[0]]
        self.playing = np.ones(len(bodies), np.bool_)
        peers = simulation.agents[: len(simulation.agents) // len(bodies)]
        self._other_ids = tuple(one.agent_id for one in peers if one is not agent)
        self.task_name, self.task = options.task_of(name := agent.agent_id)
        if self.task.needs_route and not simulation.vehicles[bodies[0]].route.waypoints_m:
            raise InputError(f"reward: {self.task_name} needs a waypoint, and {name} has none")
        self._reward = NamedFunction("reward", self.task.reward)
        self._terminate = NamedFunction("terminate", self.task.terminate)
        self._success = NamedFunction("success", self.task.success)
        self._penalty = float(options.collision_penalty)
        self.actions = Actions(of_agent(options.actions, name), agent, bodies)
        self.observations = Observations(of_agent(options.observations, name), simulation, bodies)
        self.look()
        self.observations.add_own(options.extra_observations, self.state)

    def look(self) -> None:
        """Take `state` afresh, after the worlds have changed."""
        self._table = self._gather(self.bodies)
        self.state = BatchState(
            self._table, self.agent.agent_id, self._other_ids, self.actions.history,
            self._gather_others, self.observations.sensors,
        )  # fmt: skip

    def _gather(self, bodies: Array) -> Array:
        episodes = self._episodes
        return gather(self._simulation, bodies, episodes.progress_before_m, episodes.step_ticks)

    def _gather_others(self) -> Array:
        copies = self._simulation.everyone.reshape(len(self.bodies), -1)
        others = np.delete(copies, self.agent.index, axis=1)
        return self._gather(others.ravel()).reshape(*others.shape, self._table.shape[1])

    def read(self, copies: Array | None = None) -> dict[str, Array]:
        """The parts of its observation by name, in every copy or in these."""
        return self.observations.read(self.state, copies)

    def observe(self, copy: int | None = None) -> Observation:
        """Its observation as an environment returns it, in every copy or in one."""
        return self.observations.given(self.observations.read(self.state), copy)

    def outcome(self) -> Outcome:
        """Judge the step just made. A copy that was just reset has earned and ended nothing."""
        state, shape = self.state, self.playing.shape
        # Copies, since a user's functions may all return one buffer.
        earned = self._reward(state, "biuf", shape).astype(np.float64)
        succeeds = ends = self._terminate(state, "b", shape).copy()
        if self._success.function is not self._terminate.function:
            succeeds = self._success(state, "b", shape).copy()
        outcome = (
            np.empty(shape), np.empty(shape, np.bool_), np.empty(shape, np.bool_),
            np.empty(shape, np.bool_), np.empty(shape, np.int64),
        )  # fmt: skip
        judge, limits = self._simulation.state.shortcuts[_judge], self._episodes.limits
        bad = judge(
            self._table, limits, self.playing, self._penalty, earned, ends, succeeds, outcome
        )
        if bad >= 0:
            raise self._reward.not_finite(earned, bad)
        return Outcome(*outcome)
