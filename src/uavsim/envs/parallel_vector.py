"""Many worlds of many agents, in one simulation."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding

from uavsim.envs.common import (
    chosen_copies,
    episode_seed,
    model_metadata,
    open_batch,
    reset_copies,
    steps_per_s,
)
from uavsim.envs.copies import SnapshotPickle
from uavsim.envs.learner import Learner, Outcome
from uavsim.envs.observations import Observation
from uavsim.envs.snapshots import restore_batch, save_batch
from uavsim.errors import InputError, quoted
from uavsim.sim.kernels.threads import usable_cores
from uavsim.sim.records import Array

_STATE_SIZE = 16  # of each agent
_LARGEST = float(np.finfo(np.float32).max)


class ManyAgents(SnapshotPickle):
    """What the two environments with several learners share."""

    metadata: dict[str, Any] = {"name": "uavsim_v0", "render_modes": ["rgb_array"]}  # noqa: RUF012

    def _open(
        self, count: int, render_mode: str | None, most_steps: int | None, options: dict[str, Any]
    ) -> None:
        self.render_mode = render_mode
        self.batch = batch = open_batch(options, count, render_mode, most_steps, every_agent=True)
        self.metadata = {**self.metadata, "render_fps": steps_per_s(batch)}
        self.possible_agents = list(batch.learners)
        self._action_spaces = {name: one.actions.space for name, one in batch.learners.items()}
        size = _STATE_SIZE * len(batch.blueprint.agents)
        self.state_space = spaces.Box(-_LARGEST, _LARGEST, (size,))
        self._generators = [seeding.np_random()[0] for _ in range(count)]

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """What this agent observes in one world."""
        return self._learner(agent).observations.space

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """The actions that this agent takes in one world."""
        return self._action_spaces[agent]

    def model_metadata(self, agent: str) -> dict[str, Any]:
        """The metadata with which the autopilot drives a model that was trained as this agent."""
        return model_metadata(self.batch, self._learner(agent))

    def set_settings(self, settings: Mapping[str, object], indices: Any = None) -> None:
        """From their next reset on, these settings go over those that it was made with.

        `indices` chooses the worlds: a number, a list of them or a mask. By default all.
        """
        self.batch.set_settings(settings, chosen_copies(self.batch, indices))

    def close(self) -> None:
        """End the episodes: behavior services detach, and attacks end."""
        self.batch.close()

    def snapshot(self) -> bytes:
        """Save all that the rest of these episodes, and the seeds of the next ones, depend on."""
        return save_batch(self.batch, self._generators, [])

    def _restore(self, snapshot: bytes) -> None:
        # In version 1 an agent that had ended stayed in its world.
        learners = list(self.batch.learners.values())
        for number in restore_batch(self.batch, self._generators, snapshot):
            self.batch.send_away(learners[number], 0)
        self.batch.look()

    def _learner(self, agent: str) -> Learner:
        if agent not in self.batch.learners:
            raise InputError(f"Unknown agent id: {quoted(agent)}.")
        return self.batch.learners[agent]

    def _advance(self, actions: Mapping[str, Any]) -> None:
        """`actions` have a row for each world. If any is refused, nothing has changed."""
        batch, simulation = self.batch, self.batch.simulation
        checked = {name: self._learner(name).actions.checked(one) for name, one in actions.items()}
        for name, learner in batch.learners.items():
            idle = learner.bodies
            if name in checked:
                learner.actions.apply(checked[name], simulation.commands)
                idle = idle[~learner.playing]
            else:
                learner.actions.note_stop()
            for body in idle.tolist():
                simulation.halt(body)
        batch.advance()

    def _see_off(self, outcomes: Mapping[str, Outcome]) -> None:
        """Once their last observations are read, the agents that have ended leave their worlds."""
        gone = [
            (self.batch.learners[name], number)
            for name, outcome in outcomes.items()
            for number in (outcome.terminated | outcome.truncated).nonzero()[0].tolist()
        ]
        for learner, number in gone:
            self.batch.send_away(learner, number)
        if gone:
            self.batch.look()

    def _states(self) -> Array:
        own, index = self.batch.first.state, self.batch.first.agent.index
        rows = [
            np.where(
                one.present[..., None],
                np.concatenate(
                    [
                        *(one.present[..., None], one.position_m, one.orientation_rad),
                        *(one.velocity_mps, one.angular_velocity_radps, one.goal_m),
                    ],
                    axis=-1,
                ),
                0.0,
            )
            for one in (own, own.others)
        ]
        return np.insert(rows[1], index, rows[0], axis=1).reshape(len(own), -1).astype(np.float32)


class SimParallelVectorEnv(ManyAgents):
    """Many `SimParallelEnv`s in one simulation, with the same results as each of them alone.

    Actions and results go by agent id, and have a row for each world. Once every agent of a world
    has ended, the next step resets that world and ignores its actions.
    """

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        SnapshotPickle.__init__(self, num_envs, render_mode, max_episode_steps, **options)
        self.num_envs = num_envs
        self._open(num_envs, render_mode, max_episode_steps, {"threads": usable_cores(), **options})

    def reset(
        self,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[dict[str, Observation], dict[str, dict[str, Any]]]:
        """Begin new episodes, with the seeds and options of `SimVectorEnv.reset`."""
        reset_copies(self.batch, self._generators, seed, options)
        return self._observe(), {name: {} for name in self.possible_agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        """Returns observations, rewards, terminations, truncations and infos.

        An info's `stepped` is False for a world where the agent had already left, or which was
        just reset. Its reward there is 0, and so is the observation of one that has left.
        """
        batch, learners = self.batch, self.batch.learners
        stepped = {name: learner.playing.copy() for name, learner in learners.items()}
        self._advance(actions)
        if ended := np.flatnonzero(~np.any(list(stepped.values()), axis=0)).tolist():
            batch.reset(ended, [episode_seed(None, self._generators[number]) for number in ended])
        outcomes = {name: learner.outcome() for name, learner in learners.items()}
        observations = self._observe()
        shared = {"failures": dict(batch.failures)} if batch.failures else {}
        infos = {
            name: {
                "is_success": one.success,
                "collisions": one.collisions,
                "stepped": stepped[name],
            }
            | shared
            for name, one in outcomes.items()
        }
        self._see_off(outcomes)
        verdicts = ({name: one[part] for name, one in outcomes.items()} for part in range(3))
        return observations, *verdicts, infos

    def state(self) -> Array:
        """`SimParallelEnv.state` of each world."""
        return self._states()

    def render(self) -> Any:
        """An RGB chase view of each world's first learner, or None without a `render_mode`."""
        return tuple(self.batch.views(self.batch.first.bodies)) if self.render_mode else None

    def restore(self, snapshot: bytes) -> dict[str, Observation]:
        """Go on from a snapshot of an environment that was made with the same arguments."""
        self._restore(snapshot)
        return self._observe()

    def _observe(self) -> dict[str, Observation]:
        observations = {}
        for name, learner in self.batch.learners.items():
            parts = learner.read()
            for part in () if learner.playing.all() else parts.values():
                part[~learner.playing] = 0
            observations[name] = learner.observations.given(parts)
        return observations
