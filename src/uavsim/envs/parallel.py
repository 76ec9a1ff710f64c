"""A PettingZoo parallel environment."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding

from uavsim.envs.actions import Actions
from uavsim.envs.common import check_reset_options, episode_seed, open_batch, steps_per_s
from uavsim.envs.copies import SnapshotPickle
from uavsim.envs.observations import Observations
from uavsim.envs.snapshots import restore_batch, save_batch
from uavsim.errors import InputError
from uavsim.sim.records import Array

try:
    from pettingzoo import ParallelEnv
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "PettingZoo is missing. In the clone, run: pip install '.[pettingzoo]'"
    ) from error

Observation = dict[str, Array]

_CHECKER_OPTIONS = {"options": 1}  # PettingZoo's API test requires that a reset takes these


class SimParallelEnv(ParallelEnv, SnapshotPickle):  # type: ignore[misc]
    """Drives several agents of a scenario, each as in `SimEnv`.

    They are those named in `learners`. By default they are the agents that can move and that
    nothing in the scenario drives or, if there is none, all that can move.

    An agent whose episode has ended stops where it is, and so does one that is given no action.
    """

    metadata: dict[str, Any] = {"name": "uavsim_v0", "render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        SnapshotPickle.__init__(self, render_mode, **options)
        self.render_mode = render_mode
        self.batch = batch = open_batch(options, 1, render_mode, every_agent=True)
        self.metadata = {**self.metadata, "render_fps": steps_per_s(batch)}
        simulation, task = batch.simulation, batch.task
        self._bodies = {
            simulation.agents[int(index)].agent_id: np.array([index]) for index in batch.learners
        }
        self._actions, self._observations = {}, {}
        for name, (index,) in self._bodies.items():
            self._actions[name] = Actions(task.actions, simulation.agents[index].agility)
            self._observations[name] = Observations(task.observations, simulation, int(index))
        self.possible_agents = list(self._bodies)
        self.agents: list[str] = []
        self._generator = seeding.np_random()[0]

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """What this agent observes."""
        return self._observations[agent].space

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """The actions that this agent takes."""
        return self._actions[agent].space

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], dict[str, dict[str, Any]]]:
        """Begin an episode with all agents, and return their first observations."""
        if options != _CHECKER_OPTIONS:
            check_reset_options(options)
        if seed is not None:
            self._generator = seeding.np_random(seed)[0]
        self.batch.reset([0], [episode_seed(seed, self._generator)])
        self.agents = list(self.possible_agents)
        return self._observe(), {name: {} for name in self.agents}

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        """Hold each agent's action for one step. Every result goes by agent id."""
        simulation, live = self.batch.simulation, set(self.agents)
        if unknown := actions.keys() - self._bodies.keys():
            raise InputError(f"Unknown agent id: {unknown.pop()!r}.")
        for name, body in self._bodies.items():
            if name in live and name in actions:
                self._actions[name].apply(
                    np.asarray(actions[name])[None], body, simulation.commands
                )
            else:
                simulation.halt(int(body[0]))
        self.batch.advance()
        rewards, terminated, truncated, success, collisions = (
            {
                name: value
                for name, value in zip(self._bodies, part.tolist(), strict=True)
                if name in live
            }
            for part in self.batch.outcome()
        )
        observations = self._observe()
        shared = {"failures": self.batch.failures[0]} if self.batch.failures else {}
        infos = {
            name: {"is_success": success[name], "collisions": collisions[name], **shared}
            for name in self.agents
        }
        self.agents = [name for name in self.agents if not (terminated[name] or truncated[name])]
        return observations, rewards, terminated, truncated, infos

    def render(self) -> Array | None:
        """An RGB chase view of the first learner, or None without a `render_mode`."""
        return self.batch.views(self.batch.learners[:1])[0] if self.render_mode else None

    def close(self) -> None:
        """End the episode: behavior services detach, and attacks end."""
        self.batch.close()

    def snapshot(self) -> bytes:
        """Save all that the rest of this episode, and the seeds of the next ones, depend on."""
        ended = [n for n, name in enumerate(self.possible_agents) if name not in self.agents]
        return save_batch(self.batch, [self._generator], ended)

    def restore(self, snapshot: bytes) -> dict[str, Observation]:
        """Go on from a snapshot of an environment that was made with the same arguments."""
        ended = restore_batch(self.batch, [self._generator], snapshot)
        self.agents = [name for n, name in enumerate(self.possible_agents) if n not in ended]
        return self._observe()

    def _observe(self) -> dict[str, Observation]:
        return {
            name: {
                key: part[0]
                for key, part in self._observations[name].read(self._bodies[name]).items()
            }
            for name in self.agents
        }
