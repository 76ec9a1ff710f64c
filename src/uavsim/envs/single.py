"""One Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from uavsim.envs.actions import Actions
from uavsim.envs.common import check_reset_options, episode_seed, open_batch, steps_per_s
from uavsim.envs.copies import SnapshotPickle
from uavsim.envs.observations import Observations
from uavsim.envs.snapshots import restore_batch, save_batch
from uavsim.sim.records import Array

Observation = dict[str, Array]


class SimEnv(gymnasium.Env[Observation, Any], SnapshotPickle):
    """Drives one agent of a scenario: the primary one, or the one named in `learners`.

    That agent obeys only the actions. Controllers, fleets, services and traffic drive the others.

    Actions, by `actions`:

    | `discrete`   | 0 stop, 1 forward, 2 back, 3 left, 4 right              |
    | `continuous` | throttle and steer (positive right), each from -1 to 1 |
    | `twist`      | forward, left, up and yaw rate, as shares of the top   |

    The observation is a dictionary of the parts named in `observations`. The reward is metres of
    progress along the route or, with `reward="hover"`, exp(-metres from the waypoint). An episode
    starts as a reset with the same seed does. It terminates when the route is done, when a hovering
    vehicle is 5 m off, or at a collision under `sim.end_on_collision`; it is truncated after
    `sim.duration_s`. `docs/guides/learning/learning.md` has every argument and bound.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        SnapshotPickle.__init__(self, render_mode, **options)
        self.render_mode = render_mode
        self.batch = batch = open_batch(options, 1, render_mode)
        self.metadata = {**self.metadata, "render_fps": steps_per_s(batch)}
        learner = int(batch.learners[0])
        self._actions = Actions(batch.task.actions, batch.simulation.agents[learner].agility)
        self._observations = Observations(batch.task.observations, batch.simulation, learner)
        self.action_space, self.observation_space = self._actions.space, self._observations.space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Begin an episode, and return its first observation. It takes no `options`."""
        check_reset_options(options)
        super().reset(seed=seed)
        self.batch.reset([0], [episode_seed(seed, self.np_random)])
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Hold `action` for one step. `info` has `is_success`, `collisions` and any `failures`."""
        batch = self.batch
        self._actions.apply(np.asarray(action)[None], batch.learners, batch.simulation.commands)
        batch.advance()
        reward, terminated, truncated, success, collisions = batch.outcome()
        info = {"is_success": success.item(), "collisions": collisions.item()}
        if batch.failures:
            info["failures"] = batch.failures[0]
        return self._observe(), reward.item(), terminated.item(), truncated.item(), info

    def render(self) -> Any:
        """An RGB chase view of the learner, or None without a `render_mode`."""
        return self.batch.views(self.batch.learners)[0] if self.render_mode else None

    def close(self) -> None:
        """End the episode: behavior services detach, and attacks end."""
        self.batch.close()

    def snapshot(self) -> bytes:
        """Save all that the rest of this episode, and the seeds of the next ones, depend on."""
        return save_batch(self.batch, [self.np_random], [])

    def restore(self, snapshot: bytes) -> Observation:
        """Go on from a snapshot of an environment that was made with the same arguments."""
        restore_batch(self.batch, [self.np_random], snapshot)
        return self._observe()

    def _observe(self) -> Observation:
        return {
            name: part[0] for name, part in self._observations.read(self.batch.learners).items()
        }
