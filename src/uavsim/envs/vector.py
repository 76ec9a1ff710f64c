"""The native batch, which `gymnasium.make_vec` returns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from uavsim.envs.common import (
    chosen_copies,
    episode_seed,
    model_metadata,
    open_batch,
    reset_copies,
    steps_per_s,
)
from uavsim.envs.copies import SnapshotPickle
from uavsim.envs.observations import Observation
from uavsim.envs.snapshots import restore_batch, save_batch
from uavsim.envs.state import BatchState
from uavsim.errors import InputError, quoted
from uavsim.sim.kernels.threads import usable_cores
from uavsim.sim.records import Array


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

    `autoreset_mode` is one of Gymnasium's. By default an environment whose episode ended is reset
    by the next step, which ignores its action.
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
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        SnapshotPickle.__init__(
            self, num_envs, render_mode, max_episode_steps, autoreset_mode, **options
        )
        try:
            self.autoreset_mode = mode = AutoresetMode(autoreset_mode)
        except ValueError:
            modes = ", ".join(one.value for one in AutoresetMode)
            raise InputError(
                f"autoreset_mode: should be one of {modes}, not {quoted(autoreset_mode)}"
            ) from None
        self.num_envs, self.render_mode = num_envs, render_mode
        self.batch = batch = open_batch(
            {"threads": usable_cores(), **options}, num_envs, render_mode, max_episode_steps
        )
        self.metadata = {**self.metadata, "render_fps": steps_per_s(batch), "autoreset_mode": mode}
        self.single_action_space = batch.first.actions.space
        self.single_observation_space = batch.first.observations.space
        self.action_space = batch_space(self.single_action_space, num_envs)
        observations = batch.first.observations
        boxes = {name: _StackedBox(box, num_envs) for name, box in observations.boxes.items()}
        self.observation_space = boxes.get(observations.only) or spaces.Dict(dict(boxes))
        self._generators = [seeding.np_random()[0] for _ in range(num_envs)]
        self._ended: list[int] = []

    @property
    def batch_state(self) -> BatchState:
        """The true state that task functions take."""
        return self.batch.first.state

    @property
    def last_step(self) -> tuple[Array, Array]:
        """The `action` and `time_s` of `batch_state`, which another process can be sent."""
        return self.batch_state.action, self.batch_state.time_s

    def model_metadata(self) -> dict[str, Any]:
        """The metadata with which the autopilot drives a model that was trained here."""
        return model_metadata(self.batch, self.batch.first)

    def set_settings(self, settings: Mapping[str, object], indices: Any = None) -> None:
        """From their next reset on, these settings go over those that the batch was made with.

        `indices` chooses the environments: a number, a list of them or a mask. By default all.
        """
        self.batch.set_settings(settings, chosen_copies(self.batch, indices))

    def observe(self) -> dict[str, Array]:
        """The parts of the present observations by name, as the autopilot would feed them."""
        return self.batch.first.read()

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Observation, dict[str, Any]]:
        """Begin new episodes in all environments, or in those of `options["reset_mask"]`.

        One seed `s` stands for `s`, `s + 1`, and so on. `options` may also hold `settings`.
        """
        begun = set(reset_copies(self.batch, self._generators, seed, options))
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        self._ended = [number for number in self._ended if number not in begun]
        return self.batch.first.observe(), {}

    def step(self, actions: Any) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        """Step every environment with its action, as `SimEnv.step` does."""
        batch, learner, mode = self.batch, self.batch.first, self.autoreset_mode
        if self._ended and mode is AutoresetMode.DISABLED:
            raise InputError(f"Environment {self._ended[0]} has ended. Reset it with `reset_mask`.")
        learner.actions.apply(learner.actions.checked(actions), batch.simulation.commands)
        batch.advance()
        stepped = np.ones(self.num_envs, np.bool_)
        if self._ended:
            stepped[self._ended] = False
            self._begin_anew()
        rewards, terminated, truncated, success, collisions = learner.outcome()
        ended = terminated | truncated
        self._ended = ended.nonzero()[0].tolist()
        if self._ended and mode is AutoresetMode.SAME_STEP:
            info = self._info(success, collisions, ~ended) | {
                "final_obs": self._final_observations(),
                "_final_obs": ended,
                "final_info": self._info(success, collisions, ended),
                "_final_info": ended.copy(),
            }
            self._begin_anew()
        else:
            info = self._info(success, collisions, stepped)
        return learner.observe(), rewards, terminated, truncated, info

    def _begin_anew(self) -> None:
        ended, self._ended = self._ended, []
        self.batch.reset(ended, [episode_seed(None, self._generators[number]) for number in ended])

    def _info(self, success: Array, collisions: Array, of: Array) -> dict[str, Any]:
        info = {
            "is_success": success & of,
            "_is_success": of,
            "collisions": collisions * of,
            "_collisions": of.copy(),
        }
        for number, failures in self.batch.failures.items():
            if of[number]:
                self._add_info(info, {"failures": failures}, number)
        return info

    def _final_observations(self) -> Array:
        learner, finals = self.batch.first, np.full(self.num_envs, None)
        parts = learner.read(np.array(self._ended))
        for row, number in enumerate(self._ended):
            finals[number] = learner.observations.given(parts, row)
        return finals

    def render(self) -> Any:
        """An RGB chase view of each learner, or None without a `render_mode`."""
        return tuple(self.batch.views(self.batch.first.bodies)) if self.render_mode else None

    def close_extras(self, **kwargs: Any) -> None:
        """End the episodes: behavior services detach, and attacks end."""
        self.batch.close()

    def snapshot(self) -> bytes:
        """Save all that the rest of these episodes, and the seeds of the next ones, depend on."""
        return save_batch(self.batch, self._generators, self._ended)

    def restore(self, snapshot: bytes) -> Observation:
        """Go on from a snapshot of an environment that was made with the same arguments."""
        self._ended = restore_batch(self.batch, self._generators, snapshot)
        return self.batch.first.observe()
