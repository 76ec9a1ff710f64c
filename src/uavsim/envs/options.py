"""The keyword arguments of every environment."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, TypeAlias, TypeVar

import numpy as np

from uavsim.envs.tasks import TASKS, StateFunction, Task
from uavsim.errors import InputError, quoted
from uavsim.params import did_you_mean
from uavsim.scenario.controller import ControllerFactory
from uavsim.scenario.format.translate import joined_items
from uavsim.sim.descriptors import TrackDescriptor, VehicleDescriptor

Value = TypeVar("Value")
ByAgent: TypeAlias = Value | Mapping[str, Value] | None

_BY_AGENT = ("observations", "actions", "reward", "terminate", "success")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The guide to learning describes each. Those of `ByAgent` may be dictionaries by agent id."""

    scenario: str | PathLike[str] = "learn-corridor"
    settings: Mapping[str, object] = field(default_factory=dict)
    learners: Sequence[str] | None = None
    image_size: int | tuple[int, int] | None = None
    randomisation: str | None = None
    observations: ByAgent[Sequence[str]] = None
    extra_observations: Mapping[str, StateFunction] = field(default_factory=dict)
    actions: ByAgent[str] = None
    task: str = "progress"
    reward: ByAgent[StateFunction | str] = None
    terminate: ByAgent[StateFunction] = None
    success: ByAgent[StateFunction] = None
    collision_penalty: float = 0.0
    plugins: Sequence[VehicleDescriptor | TrackDescriptor] = ()
    controllers: Mapping[str, ControllerFactory] = field(default_factory=dict)
    threads: int = 1

    def __post_init__(self) -> None:
        if not 0 <= self.collision_penalty < math.inf:
            raise InputError("collision_penalty: is taken off, so should be a finite number from 0")
        check_count("threads", self.threads)
        if self.image_size is not None and np.shape(self.image_size) not in ((), (2,)):
            raise InputError("image_size: should be a side, or (height, width)")
        for name in ("settings", "extra_observations"):
            if not isinstance(value := getattr(self, name), Mapping):
                raise InputError(f"{name}: should be a dictionary, not {quoted(value)}")
        if (names := self.learners) is not None and not (
            isinstance(names, list | tuple)
            and all(isinstance(name, str) for name in names)
            and 0 < len(set(names)) == len(names)
        ):
            raise InputError(f"learners: should list agent ids, each once, not {quoted(names)}")

    def overrides(self) -> list[str]:
        """What replaces the scenario's own settings, as `KEY=VALUE`."""
        settings: dict[str, object] = {}
        if self.randomisation is not None:
            settings["randomisation.level"] = self.randomisation
        if self.image_size is not None:
            settings["camera.height"], settings["camera.width"] = np.broadcast_to(
                self.image_size, 2
            )
        return as_overrides({**settings, **self.settings})

    def check_agent_ids(self, learner_ids: Collection[str]) -> None:
        """Refuse a dictionary by agent that names no learner."""
        for argument in _BY_AGENT:
            for name in value if isinstance(value := getattr(self, argument), Mapping) else ():
                if name not in learner_ids:
                    hint = did_you_mean(str(name), learner_ids)
                    raise InputError(f"{argument}: no learner is called {quoted(name)}.{hint}")

    def task_of(self, agent_id: str) -> tuple[str, Task]:
        """The named task, with the user's own functions in place of its own."""
        reward: Any = of_agent(self.reward, agent_id)
        argument, name = ("reward", reward) if isinstance(reward, str) else ("task", self.task)
        if not (isinstance(name, str) and name in TASKS):
            either = "a function or " * (argument == "reward")
            raise InputError(
                f"{argument}: should be {either}one of {', '.join(TASKS)}, not {quoted(name)}"
            )
        task = TASKS[name]
        terminate, success = of_agent(self.terminate, agent_id), of_agent(self.success, agent_id)
        return name, task._replace(
            reward=task.reward if reward is None or isinstance(reward, str) else reward,
            terminate=task.terminate if terminate is None else terminate,
            success=task.success if success is None else success,
        )


def of_agent(value: ByAgent[Value], agent_id: str) -> Value | None:
    """None stands for the default."""
    return value.get(agent_id) if isinstance(value, Mapping) else value


def check_count(name: str, value: object, otherwise: str = "") -> None:
    """Refuse an argument that is not a whole number from 1."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 1:
        raise InputError(f"{name}: should be a whole number from 1{otherwise}, not {quoted(value)}")


def as_overrides(settings: Mapping[str, object]) -> list[str]:
    """Each as `KEY=VALUE`."""
    return [f"{key}={_as_text(value)}" for key, value in settings.items()]


def _as_text(value: object) -> str:
    """Lists are written as in a scenario's parameters. None is the default."""
    if isinstance(value, list | tuple | np.ndarray):
        return joined_items([_as_text(item) for item in value])
    return "" if value is None else str(value)
