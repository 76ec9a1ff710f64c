"""What a controller is asked and what it answers, in one process and in the graph alike."""

import importlib
import runpy
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from uavsim.errors import InputError, UavsimError, quoted
from uavsim.files.object_state import load_objects, save_objects
from uavsim.geometry.pose import Vector
from uavsim.sim.command import Command
from uavsim.sim.reports import Percepts, VehicleState

# Packages whose objects a controller may keep.
_VALUES = (
    "uavsim.control",
    "uavsim.estimation",
    "uavsim.geometry",
    "uavsim.sim.command",
    "uavsim.sim.reports",
    __name__,
)


class ControlInput(NamedTuple):
    """What a controller is told about one agent on one tick."""

    episode: int
    agent_id: str
    state: VehicleState  # its tick is the one to answer for
    waypoint: int  # how many of the route's waypoints are passed
    target_m: Vector | None  # the next one; None without a route or after its end
    percepts: Percepts  # pictures only if the scenario gives this controller the camera


class ControlOutput(NamedTuple):
    """A controller's answer to one `ControlInput`."""

    controller: str
    episode: int
    agent_id: str
    tick: int
    command: Command | None


class Controller(Protocol):
    """One is made for each agent and episode, so it may keep state."""

    def control(self, inputs: ControlInput) -> Command | None:
        """The command to hold until the next answer, or None to leave the vehicle to others."""


ControllerFactory = Callable[[], Controller]


class ControllerHost:
    """Runs a controller for each agent, once a tick, however often a question is repeated."""

    def __init__(self, name: str, factory: Callable[[], Any]) -> None:
        self.name, self._factory = name, factory
        self._episode: int | None = None
        self.controllers: dict[str, Any] = {}  # by agent id
        self._last: dict[str, ControlOutput] = {}

    def answer(self, questions: Sequence[ControlInput]) -> list[ControlOutput]:
        """One output for each input. Another episode starts the controllers afresh."""
        if questions and questions[0].episode != self._episode:
            if self._episode is not None:
                self.controllers, self._last = {}, {}
            self._episode = questions[0].episode
        new = [
            one
            for one in questions
            if one.agent_id not in self._last or self._last[one.agent_id].tick != one.state.tick
        ]
        for one, command in zip(new, self._control(new) if new else (), strict=True):
            if not isinstance(command, Command | None):
                problem = f"should return a Command or None, not {quoted(command)}"
                raise UavsimError(f"controller {self.name} {problem}")
            output = ControlOutput(self.name, one.episode, one.agent_id, one.state.tick, command)
            self._last[one.agent_id] = output
        return [self._last[one.agent_id] for one in questions]

    def _control(self, questions: Sequence[ControlInput]) -> Iterable[Command | None]:
        return (self._controller(one.agent_id).control(one) for one in questions)

    def _controller(self, key: str) -> Any:
        if key not in self.controllers:
            self.controllers[key] = self._factory()
        return self.controllers[key]

    def save(self) -> dict[str, Any]:
        """The state of each controller."""
        return {
            key: save_objects({f"controller {self.name}": one}, allowed=_VALUES)
            for key, one in self.controllers.items()
        }

    def load(self, saved: dict[str, Any]) -> None:
        """Take what `save` gave, and go on in whichever episode is asked about next."""
        self._episode, self.controllers, self._last = None, {}, {}
        for key, state in saved.items():
            fresh = {f"controller {self.name}": self._controller(key)}
            load_objects(fresh, state, allowed=_VALUES)


class GroupHost(ControllerHost):
    """Runs one controller for all agents. Its `control` takes their inputs, and gives commands."""

    def _control(self, questions: Sequence[ControlInput]) -> Iterable[Command | None]:
        return list(self._controller("").control(questions))


def load_class(place: str) -> Any:
    """Import a class given as `FILE.py:CLASS` or `MODULE:CLASS`."""
    source, _, attribute = place.rpartition(":")
    if not (source and attribute):
        raise InputError(f"{quoted(place)} should be FILE.py:CLASS or MODULE:CLASS")
    is_file = source.endswith(".py")
    if is_file and not Path(source).is_file():
        raise InputError(f"{source}: no such file")
    try:
        found = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
    except (ImportError, SyntaxError) as error:
        raise InputError(f"{source}: {error}") from None
    if not callable(found.get(attribute)):
        raise InputError(f"{source} defines no class {attribute}")
    return found[attribute]


def load_controllers(arguments: Iterable[str]) -> dict[str, ControllerFactory]:
    """Import controllers given as `NAME=FILE.py:CLASS` or `NAME=MODULE:CLASS`."""
    factories = {}
    for argument in arguments:
        name, _, place = argument.partition("=")
        if not (name and all(place.rpartition(":"))):
            raise InputError(f"controller {quoted(argument)} should be NAME=FILE.py:CLASS")
        factories[name] = load_class(place)
    return factories
