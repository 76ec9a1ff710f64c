"""One Gymnasium environment."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from uavsim.envs.common import (
    episode_seed,
    model_metadata,
    open_batch,
    steps_per_s,
    take_reset_options,
)
from uavsim.envs.copies import SnapshotPickle
from uavsim.envs.observations import Observation
from uavsim.envs.snapshots import restore_batch, save_batch
from uavsim.envs.state import BatchState
from uavsim.sim.records import Array


class SimEnv(gymnasium.Env[Observation, Any], SnapshotPickle):
    """Drives one agent of a scenario: the primary one, or the one named in `learners`.

    That agent obeys only the actions. Controllers, fleets, services and traffic drive the others.

    Actions, by `actions`:

    | `discrete`   | 0 stop, 1 forward, 2 back, 3 left, 4 right              |
    | `continuous` | throttle and steer (positive right), each from -1 to 1 |
    | `twist`      | forward, left, up and yaw rate, as shares of the top   |

    A vehicle may have more. The observation is a dictionary of the parts named in `observations`
    and `extra_observations`. The reward and the end of an episode are those of the `task`, or of
    your own `reward` and `terminate`. An episode starts as a reset with the same seed does, and is
    truncated after `sim.duration_s`. `docs/guides/learning/learning.md` has every argument.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        SnapshotPickle.__init__(self, render_mode, **options)
        self.render_mode = render_mode
        self.batch = batch = open_batch(options, 1, render_mode)
        self.metadata = {**self.metadata, "render_fps": steps_per_s(batch)}
        self.action_space = batch.first.actions.space
        self.observation_space = batch.first.observations.space

    @property
    def batch_state(self) -> BatchState:
        """The true state that task functions take, with one row."""
        return self.batch.first.state

    @property
    def last_step(self) -> tuple[Array, Array]:
        """The `action` and `time_s` of `batch_state`, which another process can be sent."""
        return self.batch_state.action, self.batch_state.time_s

    def model_metadata(self) -> dict[str, Any]:
        """The metadata with which the autopilot drives a model that was trained here."""
        return model_metadata(self.batch, self.batch.first)

    def set_settings(self, settings: Mapping[str, object]) -> None:
        """From the next reset on, these settings go over those that it was made with."""
        self.batch.set_settings(settings, [0])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Begin an episode, and return its first observation. `options` may hold `settings`."""
        take_reset_options(self.batch, options, [0])
        super().reset(seed=seed)
        self.batch.reset([0], [episode_seed(seed, self.np_random)])
        return self.batch.first.observe(0), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Hold `action` for one step. `info` has `is_success`, `collisions` and any `failures`."""
        batch, actions = self.batch, self.batch.first.actions
        actions.apply(actions.checked(np.asarray(action)[None]), batch.simulation.commands)
        batch.advance()
        reward, terminated, truncated, success, collisions = batch.first.outcome()
        info = {"is_success": success.item(), "collisions": collisions.item()}
        if batch.failures:
            info["failures"] = batch.failures[0]
        return self.batch.first.observe(0), reward.item(), terminated.item(), truncated.item(), info

    def render(self) -> Any:
        """An RGB chase view of the learner, or None without a `render_mode`."""
        return self.batch.views(self.batch.first.bodies)[0] if self.render_mode else None

    def close(self) -> None:
        """End the episode: behavior services detach, and attacks end."""
        self.batch.close()

    def snapshot(self) -> bytes:
        """Save all that the rest of this episode, and the seeds of the next ones, depend on."""
        return save_batch(self.batch, [self.np_random], [])

    def restore(self, snapshot: bytes) -> Observation:
        """Go on from a snapshot of an environment that was made with the same arguments."""
        restore_batch(self.batch, [self.np_random], snapshot)
        return self.batch.first.observe(0)

    def observe(self) -> dict[str, Array]:
        """The parts of the present observation by name, as the autopilot would feed them."""
        return {name: part[0] for name, part in self.batch.first.read().items()}
