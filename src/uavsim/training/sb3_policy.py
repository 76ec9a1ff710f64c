"""A Stable-Baselines3 policy and its environment's wrappers, as one PyTorch module."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.preprocessing import is_image_space, is_image_space_channels_first
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecNormalize,
    VecTransposeImage,
    unwrap_vec_normalize,
)

from uavsim.envs.sb3 import SimVecEnv
from uavsim.errors import InputError

Tensors = dict[str, torch.Tensor]
_Stage = Callable[[Tensors, Tensors], Tensors]  # takes the observation, and updates the state
_FLAT = "flat"  # the one part of an observation that is no dictionary


def as_trained_in(model: Any, env: Any) -> VecEnv:
    """`env` as a `VecEnv`. One that lacks the model's own normalisation is refused."""
    envs = DummyVecEnv([lambda: env]) if isinstance(env, gymnasium.Env) else env
    inner = envs.unwrapped if isinstance(envs, VecEnv) else None
    if not (
        isinstance(inner, DummyVecEnv | SubprocVecEnv | SimVecEnv) and envs.has_attr("last_step")
    ):
        raise InputError(
            "env: for an SB3 model, should be a SimVecEnv, or come from gymnasium.make with an id "
            "of uavsim, alone or in a VecEnv. For one agent of several, give that `learners=[ID]`."
        )
    given = unwrap_vec_normalize(envs)
    own = model.get_vec_normalize_env() if isinstance(model, BaseAlgorithm) else None
    if own is not None:
        is_right = _statistics(own) == _statistics(given)
    else:
        was_normalised = _was_normalised(model)
        is_fresh = given is not None and any(count < 1 for count, *_ in _statistics(given))
        is_right = not is_fresh and (given is not None or not was_normalised)
    if not is_right:
        raise InputError(
            "env: lacks the statistics of the VecNormalize that the model was trained with. Pass "
            "that one, or load it with VecNormalize.load."
        )
    return envs


def _was_normalised(model: Any) -> bool:
    """A saved model has no VecNormalize. Only its last observations may show that it had one."""
    if isinstance(model, OnPolicyAlgorithm):
        return vars(model).get("_last_original_obs") is not None
    if (last := vars(model).get("_last_obs")) is None:
        return False
    parts = last if isinstance(last, dict) else {_FLAT: last}
    return any((parts[key] < box.low).any() for key, box in _boxes(model.observation_space).items())


def _moments(wrapper: VecNormalize) -> dict[str, Any]:
    return wrapper.obs_rms if isinstance(wrapper.obs_rms, dict) else {_FLAT: wrapper.obs_rms}


def _statistics(wrapper: VecNormalize | None) -> list[tuple[float, bytes, bytes]]:
    moments = _moments(wrapper).values() if wrapper is not None and wrapper.norm_obs else ()
    return [(one.count, one.mean.tobytes(), one.var.tobytes()) for one in moments]


class Sb3Module(torch.nn.Module):  # type: ignore[misc]
    """Takes an environment's own observation and a state, and returns an action and the state.

    Attributes:
        state: The state at an episode's start: stacked frames, and an LSTM's memory.
    """

    def __init__(self, policy: Any, env: VecEnv) -> None:
        super().__init__()
        self.policy = policy
        self.state: Tensors = {}
        wrappers = []
        while isinstance(env, VecEnvWrapper):
            wrappers.append(env)
            env = env.venv
        self._is_flat = not isinstance(env.observation_space, spaces.Dict)
        self._flat_shape = env.observation_space.shape or ()
        self._stages = [stage for one in reversed(wrappers) if (stage := self._stage_of(one))]
        # `predict` turns pictures itself, if no wrapper has.
        given = _boxes((wrappers or [env])[0].observation_space)
        wanted = _boxes(policy.observation_space)
        if given.keys() != wanted.keys():
            raise InputError(f"The policy observes {', '.join(wanted)}, not {', '.join(given)}.")
        self._stages.append(_turn({key for key in given if given[key].shape != wanted[key].shape}))
        if lstm := getattr(policy, "lstm_actor", None):
            for name in ("lstm_h", "lstm_c"):
                self.state[name] = torch.zeros(lstm.num_layers, 1, lstm.hidden_size)

    def _stage_of(self, wrapper: VecEnvWrapper) -> _Stage | None:
        """Other wrappers are taken to change nothing, which the export then checks."""
        before, after = _boxes(wrapper.venv.observation_space), _boxes(wrapper.observation_space)
        if isinstance(wrapper, VecTransposeImage):
            return _turn({key for key in before if before[key].shape != after[key].shape})
        if isinstance(wrapper, VecNormalize) and wrapper.norm_obs:
            return _normalise(wrapper)
        if isinstance(wrapper, VecFrameStack):
            return self._stack(before, after)
        return None

    def _stack(self, before: dict[str, spaces.Box], after: dict[str, spaces.Box]) -> _Stage:
        axes = {}
        for key, box in after.items():
            is_first = is_image_space(before[key]) and is_image_space_channels_first(before[key])
            grown = np.flatnonzero(np.subtract(box.shape, before[key].shape))
            axes[key] = 1 + int(grown[0]) if grown.size else 1 if is_first else -1
            self.state[f"{key}_stack"] = torch.zeros(1, *box.shape)

        def stack(parts: Tensors, state: Tensors) -> Tensors:
            for key, axis in axes.items():
                old, size = state[f"{key}_stack"], parts[key].shape[axis]
                kept = old.narrow(axis, size, old.shape[axis] - size)
                state[f"{key}_stack"] = torch.cat([kept, parts[key]], axis)
            return {key: state[f"{key}_stack"] for key in axes}

        return stack

    def forward(self, observation: Tensors, state: Tensors) -> tuple[torch.Tensor, Tensors]:
        policy, state = self.policy, dict(state)
        parts = {key: part.float() for key, part in observation.items()}
        if self._is_flat:  # as Gymnasium's FlattenObservation does it
            flat = torch.cat([part.flatten(1) for part in parts.values()], 1)
            parts = {_FLAT: flat.reshape(1, *self._flat_shape)}
        for stage in self._stages:
            parts = stage(parts, state)
        seen = parts[_FLAT] if self._is_flat else parts
        if "lstm_h" in state:
            features = policy.extract_features(seen)
            features = features[0] if isinstance(features, tuple) else features
            latent, memory = policy.lstm_actor(features[None], (state["lstm_h"], state["lstm_c"]))
            state["lstm_h"], state["lstm_c"] = memory
            return policy.action_net(policy.mlp_extractor.forward_actor(latent[0])), state
        if hasattr(policy, "q_net"):  # its values, like logits, rank the actions
            return policy.q_net(seen), state
        if hasattr(policy, "action_net") and isinstance(policy.action_space, spaces.Discrete):
            return policy.get_distribution(seen).distribution.logits, state
        action = policy(seen, deterministic=True)
        return action[0] if isinstance(action, tuple) else action, state


def _boxes(space: Any) -> dict[str, spaces.Box]:
    boxes: dict[str, Any] = dict(space.spaces) if isinstance(space, spaces.Dict) else {_FLAT: space}
    return boxes


def _turn(keys: set[str]) -> _Stage:
    """Puts these pictures' channels first."""
    return lambda parts, _: {
        key: part.permute(0, 3, 1, 2) if key in keys else part for key, part in parts.items()
    }


def _normalise(wrapper: VecNormalize) -> _Stage:
    figures = {
        key: (torch.tensor(one.mean), torch.tensor(np.sqrt(one.var + wrapper.epsilon)))
        for key, one in _moments(wrapper).items()
    }
    most = wrapper.clip_obs
    return lambda parts, _: (
        parts
        | {
            key: ((parts[key].double() - mean) / spread).float().clamp(-most, most)
            for key, (mean, spread) in figures.items()
        }
    )
