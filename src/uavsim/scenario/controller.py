"""What a controller is asked and what it answers, in one process and in the graph alike."""

import importlib
import runpy
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, Protocol

from uavsim.errors import InputError, UavsimError, quoted
from uavsim.geometry.pose import Vector
from uavsim.sim.command import Command
from uavsim.sim.reports import Percepts, VehicleState


class ControlInput(NamedTuple):
    episode: int
    agent_id: str
    state: VehicleState  # its tick is the one to answer for
    waypoint: int  # how many of the route's waypoints are passed
    target_m: Vector | None  # the next one; None without a route or after its end
    percepts: Percepts  # pictures only if the scenario gives this controller the camera


class ControlOutput(NamedTuple):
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
    """Runs a controller once for each tick, however often the network repeats the question."""

    def __init__(self, name: str, factory: ControllerFactory) -> None:
        self.name = name
        self._factory = factory
        self._running: dict[str, tuple[Controller, ControlOutput]] = {}

    def __getstate__(self) -> dict[str, object]:
        """A command's extensions may be a read-only view, which cannot be pickled."""
        running = {}
        for agent_id, (controller, last) in self._running.items():
            if command := last.command:
                last = last._replace(command=command._replace(extensions=dict(command.extensions)))
            running[agent_id] = (controller, last)
        return vars(self) | {"_running": running}

    def answer(self, inputs: ControlInput) -> ControlOutput:
        controller, last = self._running.get(inputs.agent_id, (None, None))
        tick = inputs.state.tick
        if last and (last.episode, last.tick) == (inputs.episode, tick):
            return last
        if last and last.episode != inputs.episode:
            self._running.clear()
            controller = None
        controller = controller or self._factory()
        command = controller.control(inputs)
        if not isinstance(command, Command | None):
            raise UavsimError(
                f"controller {self.name} should return a Command or None, not {quoted(command)}"
            )
        output = ControlOutput(self.name, inputs.episode, inputs.agent_id, tick, command)
        self._running[inputs.agent_id] = (controller, output)
        return output


def load_controllers(arguments: Iterable[str]) -> dict[str, ControllerFactory]:
    """Import controllers given as `NAME=FILE.py:CLASS` or `NAME=MODULE:CLASS`."""
    factories = {}
    for argument in arguments:
        name, _, place = argument.partition("=")
        source, _, attribute = place.rpartition(":")
        if not (name and source and attribute):
            raise InputError(f"controller {quoted(argument)} should be NAME=FILE.py:CLASS")
        if source.endswith(".py") and not Path(source).is_file():
            raise InputError(f"{source}: no such file")
        try:
            found = (
                runpy.run_path(source)
                if source.endswith(".py")
                else vars(importlib.import_module(source))
            )
        except (ImportError, SyntaxError) as error:
            raise InputError(f"{source}: {error}") from None
        if not callable(found.get(attribute)):
            raise InputError(f"{source} defines no class {attribute}")
        factories[name] = found[attribute]
    return factories
