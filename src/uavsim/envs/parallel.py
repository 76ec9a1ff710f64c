"""A PettingZoo parallel environment."""

from typing import Any

import numpy as np

from uavsim.envs.common import reset_copies
from uavsim.envs.copies import SnapshotPickle
from uavsim.envs.observations import Observation
from uavsim.envs.parallel_vector import ManyAgents
from uavsim.extras import install_command
from uavsim.sim.records import Array

try:
    from pettingzoo import ParallelEnv
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"PettingZoo is missing: {install_command('pettingzoo')}") from error

_CHECKER_OPTIONS = {"options": 1}  # PettingZoo's API test requires that a reset takes these


class SimParallelEnv(ManyAgents, ParallelEnv):  # type: ignore[misc]
    """Drives several agents of a scenario, each as in `SimEnv`.

    They are those named in `learners`. By default they are the agents that can move and that
    nothing in the scenario drives or, if there is none, all that can move.

    An agent whose episode has ended leaves the world. One that is given no action stops.
    """

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        SnapshotPickle.__init__(self, render_mode, **options)
        self._open(1, render_mode, None, options)
        self.agents: list[str] = []
        self.np_random = np.random.default_rng()  # SuperSuit's wrappers draw from it

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], dict[str, dict[str, Any]]]:
        """Begin an episode with all agents. `options` may hold `settings`."""
        options = None if options == _CHECKER_OPTIONS else options
        reset_copies(self.batch, self._generators, seed, options)
        if seed is not None:
            self.np_random = np.random.default_rng(seed)
        self.agents = list(self.possible_agents)
        return self._observe(), {name: {} for name in self.agents}

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        """Hold each agent's action for one step. Every result goes by agent id."""
        gone = set(self.possible_agents) - set(self.agents)
        self._advance(
            {name: np.asarray(one)[None] for name, one in actions.items() if name not in gone}
        )
        outcomes = {name: self.batch.learners[name].outcome() for name in self.agents}
        rewards, terminated, truncated, success, collisions = (
            {name: one[part].item() for name, one in outcomes.items()} for part in range(5)
        )
        observations = self._observe()
        shared = {"failures": self.batch.failures[0]} if self.batch.failures else {}
        infos = {
            name: {"is_success": success[name], "collisions": collisions[name], **shared}
            for name in self.agents
        }
        self._see_off(outcomes)
        self.agents = self._playing()
        return observations, rewards, terminated, truncated, infos

    def state(self) -> Array:
        """Sixteen true values for each agent of the scene, learner or not.

        They are 1, and its position, orientation, velocity, angular velocity and goal as in
        `BatchState`. All are 0 for an agent that is not in the world.
        """
        state: Array = self._states()[0]
        return state

    def render(self) -> Array | None:
        """An RGB chase view of the first learner that remains, or None without a `render_mode`."""
        learner = self.batch.learners[(self.agents or self.possible_agents)[0]]
        return self.batch.views(learner.bodies)[0] if self.render_mode else None

    def restore(self, snapshot: bytes) -> dict[str, Observation]:
        """Go on from a snapshot of an environment that was made with the same arguments."""
        self._restore(snapshot)
        self.agents = self._playing()
        return self._observe()

    def _playing(self) -> list[str]:
        return [name for name, learner in self.batch.learners.items() if learner.playing[0]]

    def _observe(self) -> dict[str, Observation]:
        return {name: self.batch.learners[name].observe(0) for name in self.agents}
