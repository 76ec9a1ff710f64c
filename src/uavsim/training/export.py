"""Exporting a trained policy as an ONNX model that the autopilot drives with."""

import contextlib
import io
import itertools
import json
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx

from uavsim.autopilot.metadata import METADATA_KEY
from uavsim.autopilot.onnx_file import reason_of
from uavsim.autopilot.policy import Policy, PolicyError
from uavsim.errors import InputError
from uavsim.files.storage import write_whole
from uavsim.sim.command import DISCRETE_ACTIONS
from uavsim.sim.learning.description import DISCRETE, OBSERVATION_NAMES
from uavsim.sim.records import TICK_S, Array
from uavsim.training.network import torch

CHECKED_STEPS = 200
TOLERANCE = 1e-3  # of an action from -1 to 1, or between the logits of two choices
_OPSET = 17
_UNTRACEABLE = (
    "The policy cannot be exported for the observations as they are before any wrapper. Of those "
    "that change them, only VecNormalize, VecFrameStack and FlattenObservation go into a model"
)

Tensors = dict[str, torch.Tensor]


class _Step(NamedTuple):
    """What the first world gave, before any wrapper, and the action that reached its vehicle."""

    observation: Mapping[str, Array]
    action: Array | None  # None where the episode ended
    time_s: float = 0.0  # of the episode, after the step


class _Subject(NamedTuple):
    """A policy as `module(observation, state)`, which returns an action and the next state."""

    module: Callable[[Tensors, Tensors], tuple[torch.Tensor, Tensors]]
    state: Tensors
    metadata: dict[str, Any]
    steps: Iterator[_Step]


def export_policy(
    policy: Any,
    env: Any,
    path: str | os.PathLike[str],
    *,
    state: Mapping[str, torch.Tensor] | None = None,
    agent: str | None = None,
) -> Path:
    """Write a policy as ONNX, with all that the autopilot needs to feed it as `env` did.

    The policy first drives `env` for 200 steps, which resets it. Unless the model takes the same
    actions, nothing is written. A file at `path` is replaced.

    Args:
        policy: A Stable-Baselines3 model or policy. Or a `torch.nn.Module`, which takes the
            observation as tensors with a batch axis, and returns actions, logits or indices.
        env: The environment that it was trained in, with its wrappers and their statistics.
        path: Of the file, which should end in `.onnx`.
        state: A recurrent module's first state, all zeros, for a batch of one. The module then
            takes the state as a second dictionary, and returns the action and the next state.
        agent: For a module that was trained in a PettingZoo environment, the agent that it drives.
    """
    path = Path(path)
    if path.suffix.lower() != ".onnx":
        raise InputError(f"{path}: should end in .onnx")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder does not exist")
    is_sb3 = hasattr(policy, "predict")
    network = getattr(policy, "policy", policy) if is_sb3 else policy
    if not isinstance(network, torch.nn.Module):
        kind = type(policy).__name__
        raise InputError(f"policy: should be a torch.nn.Module or an SB3 model, not a {kind}")
    was_training = network.training
    try:
        network.eval()
        subject = _of_sb3(policy, env) if is_sb3 else _of_module(network, env, state or {}, agent)
        _refuse_own_observations(subject.metadata)
        with _explained("The policy cannot drive `env`"):
            steps = list(subject.steps)
        _check_pace(steps, subject.metadata["trainedWith"]["stepS"])
        with _explained(_UNTRACEABLE):
            content = _trace(network, subject, steps[0].observation)
    finally:
        network.train(was_training)
    with tempfile.TemporaryDirectory() as folder:
        (trial := Path(folder, "policy.onnx")).write_bytes(content)
        _compare(Policy.load(trial), steps)
    write_whole(path, content)
    return path


@contextlib.contextmanager
def _explained(problem: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{problem}: {reason_of(error)}") from error


def _check_pace(steps: list[_Step], step_s: float) -> None:
    for before, after in itertools.pairwise(steps):
        took_s = after.time_s - before.time_s
        if before.time_s and after.time_s and abs(took_s - step_s) > TICK_S / 2:
            raise InputError(
                f"A wrapper makes a step last {took_s:.2f} s, not {step_s:g} s. Use "
                f'settings={{"sim.step_s": {took_s:.2f}}} in its place.'
            )


def _refuse_own_observations(metadata: dict[str, Any]) -> None:
    for name in sorted(metadata["trainedWith"]["observations"].keys() - set(OBSERVATION_NAMES)):
        raise InputError(
            f"The autopilot cannot feed {name!r}, since it is one of `extra_observations`. Work it "
            "out inside the network, from built-in observations such as `pose` and `goal`."
        )


def _of_sb3(model: Any, env: Any) -> _Subject:
    from stable_baselines3.common.vec_env import unwrap_vec_normalize

    from uavsim.training.sb3_policy import Sb3Module, as_trained_in

    policy, envs = getattr(model, "policy", model), as_trained_in(model, env)

    def steps() -> Iterator[_Step]:
        normaliser: Any = unwrap_vec_normalize(envs)
        was_learning = normaliser and normaliser.training
        try:
            if normaliser:
                normaliser.training = False
            seen, memory, ended = envs.reset(), None, np.ones(envs.num_envs, np.bool_)
            for _ in range(CHECKED_STEPS):
                (own,) = envs.env_method("observe", indices=0)
                actions, memory = policy.predict(seen, memory, ended, deterministic=True)
                seen, _, ended, _ = envs.step(actions)
                ((taken, times_s),) = envs.get_attr("last_step", indices=0)
                yield _Step(own, None) if ended[0] else _Step(own, taken[0], times_s[0])
        finally:
            if normaliser:
                normaliser.training = was_learning

    module, (metadata,) = Sb3Module(policy, envs), envs.env_method("model_metadata", indices=0)
    return _Subject(module, module.state, metadata, steps())


def _of_module(module: Any, env: Any, first: Mapping[str, Any], agent: str | None) -> _Subject:
    if not (batch := getattr(getattr(env, "unwrapped", env), "batch", None)):
        raise InputError(
            "env: for a module, should come from gymnasium.make or make_vec with an id of uavsim, "
            "or be one of its PettingZoo environments"
        )
    if any(bool(value.any()) for value in first.values()):
        raise InputError("state: should be all zeros, which is how the autopilot begins")
    own = env.unwrapped if hasattr(env, "unwrapped") else env
    has_agents = hasattr(own, "possible_agents")
    if has_agents and agent not in own.possible_agents:
        raise InputError(f"agent: should be one of {', '.join(own.possible_agents)}")
    learner = batch.learners[agent] if has_agents else batch.first
    count, only = getattr(own, "num_envs", 0), learner.observations.only

    def act(observation: Tensors, state: Tensors) -> tuple[torch.Tensor, Tensors]:
        seen = observation[only] if only else observation
        return module(seen, state) if first else (module(seen), {})

    def steps() -> Iterator[_Step]:
        """Every world is given the first one's action."""
        seen, state = env.reset()[0], dict(first)
        for _ in range(CHECKED_STEPS):
            raw = {name: part[0] for name, part in learner.read().items()}
            seen = seen[agent] if has_agents else seen
            seen = {only: seen} if only else seen
            if not isinstance(seen, Mapping):
                raise InputError(
                    "env: a wrapper has flattened the observation; do so in the module"
                )
            given = {
                key: torch.tensor(one[:1] if count else one[None]) for key, one in seen.items()
            }
            with torch.no_grad():
                action, state = act(given, state)
            if learner.actions.type.name == DISCRETE and action.is_floating_point():
                action = action.argmax(-1)
            actions = np.repeat(action.numpy(), count, 0) if count else action.numpy()[0]
            seen, _, *ends, _ = env.step({agent: actions} if has_agents else actions)
            if np.any([one[agent] if has_agents else one for one in ends[:2]]):
                yield _Step(raw, None)
                seen, state = env.reset()[0], dict(first)
            else:
                yield _Step(raw, learner.state.action[0], learner.state.time_s[0])

    metadata = own.model_metadata(agent) if has_agents else own.model_metadata()
    return _Subject(act, dict(first), metadata, steps())


class _Flattened(torch.nn.Module):  # type: ignore[misc]
    """The exporter takes tensors one by one, and finds weights only in a module's members."""

    def __init__(self, network: torch.nn.Module, subject: _Subject, names: list[str]) -> None:
        super().__init__()
        self.network, self._subject, self._names = network, subject, names

    def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        count, keys = len(self._names), list(self._subject.state)
        observation = dict(zip(self._names, tensors[:count], strict=True))
        action, state = self._subject.module(
            observation, dict(zip(keys, tensors[count:], strict=True))
        )
        return action, *(state[key] for key in keys)


def _trace(network: torch.nn.Module, subject: _Subject, observation: Mapping[str, Array]) -> bytes:
    tensors = [torch.tensor(part[None]) for part in observation.values()]
    states = {f"{key}_in": f"{key}_out" for key in subject.state}
    with warnings.catch_warnings():
        # Of a trace that may not generalise, and of this exporter's age. `_compare` settles that.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Flattened(network, subject, list(observation)).eval(),
            (*tensors, *subject.state.values()),
            file := io.BytesIO(),
            input_names=[*observation, *states],
            output_names=["actions", *states.values()],
            opset_version=_OPSET,
            dynamo=False,  # the newer one needs further packages, and cannot trace SB3's checks
        )
    model = onnx.load_model_from_string(file.getvalue())
    used = {one.name for one in model.graph.input}
    metadata = subject.metadata | {"stateOutputs": {k: v for k, v in states.items() if k in used}}
    if "image" in used:
        metadata |= {"layout": "NHWC", "frameStack": 1}
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(metadata)})
    return bytes(model.SerializeToString())


def _compare(model: Policy, steps: list[_Step]) -> None:
    """The model is fed by the autopilot's own code."""
    memory: dict[str, Array] = {}
    if all(step.action is None for step in steps):
        raise InputError("Every episode ended with its first step, so nothing could be compared.")
    for number, (observation, taken, _) in enumerate(steps):
        if taken is None:
            memory.clear()
            continue
        try:
            wish = model.infer([model.observe(None, {}, observation)], memory)
        except PolicyError as error:
            raise InputError(f"Nothing was written. {error}") from None
        if model.output.discrete:
            chosen = [*DISCRETE_ACTIONS.values()].index(tuple(taken))
            own, gap = wish.decision()[1:], max(wish.logits) - wish.logits[chosen]
        else:
            own = tuple(np.clip(list(wish.values.values()), -1, 1).tolist())
            gap = float(np.abs(own - taken).max())
        if gap > TOLERANCE:
            raise InputError(
                f"Nothing was written: at step {number} the vehicle got {taken.round(3).tolist()} "
                f"from the policy, but would get {np.round(own, 3).tolist()} from the exported "
                "model. The policy must not sample or branch on its inputs, and a wrapper that "
                "changes observations or actions belongs inside the network."
            )
