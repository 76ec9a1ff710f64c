"""A Stable-Baselines3 `VecEnv` over the native batch."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

from uavsim.envs.vector import SimVectorEnv
from uavsim.errors import InputError
from uavsim.extras import install_command
from uavsim.sim.records import Array

try:
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import VecEnv
    from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"Stable-Baselines3 is missing: {install_command('sb3')}") from error


class SimVecEnv(VecEnv):  # type: ignore[misc]
    """Takes the arguments of `gymnasium.make_vec`. Like `Monitor`, it reports episodes' returns.

    Attributes:
        envs: The `SimVectorEnv` that it steps.
    """

    def __init__(self, env_id: str, num_envs: int, **options: Any) -> None:
        envs = gymnasium.make_vec(
            env_id, num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **options
        )
        if not isinstance(envs, SimVectorEnv):
            raise InputError(f"{env_id} is no environment of uavsim")
        self.envs = envs
        super().__init__(num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata = envs.metadata
        self._returns, self._lengths = np.zeros(num_envs), np.zeros(num_envs, np.int64)
        self._actions: Array | None = None

    def reset(self) -> Any:
        """Begin new episodes, with the seeds and options that were set since the last reset."""
        for number, options in enumerate(self._options):
            if options.keys() - {"settings"}:
                raise InputError(f"options: only `settings` can be set, not {sorted(options)}")
            if options:
                self.envs.set_settings(options["settings"], number)
        observations, _ = self.envs.reset(seed=self._seeds)
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._lengths[:] = 0, 0
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        ended, infos = terminated | truncated, _rows(info)
        finals = _rows(info["final_info"]) if "final_info" in info else []
        for number in ended.nonzero()[0].tolist():
            infos[number] = finals[number] | {
                "terminal_observation": info["final_obs"][number],
                "TimeLimit.truncated": not terminated[number],
                "episode": {"r": float(self._returns[number]), "l": int(self._lengths[number])},
            }
            self._returns[number], self._lengths[number] = 0, 0
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Sequence[Array | None]:
        return self.envs.render() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """The environments are one object, so each has the same attribute."""
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self.envs, attr_name, value)

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Calls the batch's method once. `set_settings` and `observe` follow `indices`."""
        chosen = list(self._get_indices(indices))
        if method_name == "set_settings":
            kwargs["indices"] = chosen
        result = getattr(self.envs, method_name)(*method_args, **kwargs)
        if method_name == "observe":
            return [{name: part[number] for name, part in result.items()} for number in chosen]
        return [result] * len(chosen)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]


def _rows(info: dict[str, Any]) -> list[dict[str, Any]]:
    pairs = zip(info["is_success"].tolist(), info["collisions"].tolist(), strict=True)
    rows: list[dict[str, Any]] = [{"is_success": one, "collisions": count} for one, count in pairs]
    for number in np.flatnonzero(info.get("_failures", ())):
        rows[number]["failures"] = info["failures"][number]
    return rows
