"""The native batch, which `gymnasium.make_vec` returns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from uavsim.envs.actions import Actions
from uavsim.envs.batch import check_count
from uavsim.envs.common import check_reset_options, episode_seed, open_batch, steps_per_s
from uavsim.envs.copies import SnapshotPickle
from uavsim.envs.observations import Observations
from uavsim.envs.snapshots import restore_batch, save_batch
from uavsim.errors import InputError
from uavsim.sim.kernels.threads import usable_cores
from uavsim.sim.records import Array

Observation = dict[str, Array]

_NO_STEP_LIMIT = -1  # as in `gymnasium.make`


class _StackedBox(spaces.Box):
    """Gymnasium would store four bounds for each pixel of each environment; these are views."""

    def __init__(self, single: spaces.Box, count: int) -> None:
        vars(self).update(vars(single), _np_random=None, _shape=(count, *single.shape))
        for name in ("low", "high", "bounded_below", "bounded_above"):
            setattr(self, name, np.broadcast_to(getattr(single, name), self.shape))
        self._single = single

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled as they are, the views would be written out."""
        return type(self), (self._single, self.shape[0]), {"_np_random": self._np_random}


class SimVectorEnv(VectorEnv[Observation, Any, Array], SnapshotPickle):
    """Many `SimEnv`s in one simulation, with the same results as each of them alone.

    An environment whose episode ended is reset by the next step, which ignores its action.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "render_modes": ["rgb_array"],
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        SnapshotPickle.__init__(self, num_envs, render_mode, max_episode_steps, **options)
        check_count("num_envs", num_envs)
        self.num_envs, self.render_mode = num_envs, render_mode
        self.batch = batch = open_batch(
            {"threads": usable_cores(), **options}, num_envs, render_mode
        )
        if max_episode_steps is not None and max_episode_steps != _NO_STEP_LIMIT:
            check_count("max_episode_steps", max_episode_steps, f", or {_NO_STEP_LIMIT} for none")
            batch.last_tick = min(batch.last_tick, max_episode_steps * batch.step_ticks)
        self.metadata = {**self.metadata, "render_fps": steps_per_s(batch)}
        learner = int(batch.learners[0])
        self._actions = Actions(batch.task.actions, batch.simulation.agents[learner].agility)
        self._observations = Observations(batch.task.observations, batch.simulation, learner)
        self.single_action_space = self._actions.space
        self.single_observation_space = self._observations.space
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = spaces.Dict(
            {name: _StackedBox(box, num_envs) for name, box in self._observations.boxes.items()}
        )
        self._generators = [seeding.np_random()[0] for _ in range(num_envs)]
        self._ended: list[int] = []

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Observation, dict[str, Any]]:
        """Begin new episodes in all environments, or in those of `options["reset_mask"]`.

        One seed `s` stands for `s`, `s + 1`, and so on.
        """
        check_reset_options(options, "reset_mask")
        mask = np.asarray((options or {}).get("reset_mask", [True] * self.num_envs))
        if mask.dtype != np.bool_ or mask.shape != (self.num_envs,):
            raise InputError(f"reset_mask: should be {self.num_envs} booleans")
        if seed is None or isinstance(seed, int | np.integer):
            super().reset(seed=None if seed is None else int(seed))
            seed = [None if seed is None else int(seed) + number for number in range(self.num_envs)]
        if len(seed) != self.num_envs:
            raise InputError(f"seed: should be one number, or {self.num_envs} of them")
        numbers = np.flatnonzero(mask).tolist()
        for number in numbers:
            if (own := seed[number]) is not None:
                self._generators[number] = seeding.np_random(int(own))[0]
        self.batch.reset(numbers, [episode_seed(seed[n], self._generators[n]) for n in numbers])
        self._ended = [number for number in self._ended if not mask[number]]
        return self._observations.read(self.batch.learners), {}

    def step(self, actions: Any) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        """Step every environment with its action, as `SimEnv.step` does."""
        batch = self.batch
        self._actions.apply(actions, batch.learners, batch.simulation.commands)
        batch.advance()
        stepped = np.ones(self.num_envs, np.bool_)
        if ended := self._ended:
            batch.reset(ended, [episode_seed(None, self._generators[number]) for number in ended])
            stepped[ended] = False
        rewards, terminated, truncated, success, collisions = batch.outcome()
        self._ended = (terminated | truncated).nonzero()[0].tolist()
        info = {
            "is_success": success & stepped,
            "_is_success": stepped,
            "collisions": collisions,
            "_collisions": stepped.copy(),
        }
        for number, failures in batch.failures.items():
            self._add_info(info, {"failures": failures}, number)
        return self._observations.read(batch.learners), rewards, terminated, truncated, info

    def render(self) -> Any:
        """An RGB chase view of each learner, or None without a `render_mode`."""
        return tuple(self.batch.views(self.batch.learners)) if self.render_mode else None

    def close_extras(self, **kwargs: Any) -> None:
        """End the episodes: behavior services detach, and attacks end."""
        self.batch.close()

    def snapshot(self) -> bytes:
        """Save all that the rest of these episodes, and the seeds of the next ones, depend on."""
        return save_batch(self.batch, self._generators, self._ended)

    def restore(self, snapshot: bytes) -> Observation:
        """Go on from a snapshot of an environment that was made with the same arguments."""
        self._ended = restore_batch(self.batch, self._generators, snapshot)
        return self._observations.read(self.batch.learners)
