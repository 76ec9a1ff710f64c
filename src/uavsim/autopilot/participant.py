"""The runtime's side of the autopilot: which agents it drives, and how each run is going."""

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from uavsim.autopilot.compatibility import SIMULATION, Vehicle, require_compatible
from uavsim.autopilot.host import (
    VEHICLE_ID_KEY,
    AutopilotHost,
    AutopilotInput,
    AutopilotOutput,
    new_pilot,
)
from uavsim.autopilot.models import find_model
from uavsim.autopilot.params import AutopilotParams
from uavsim.autopilot.status import PilotStatus
from uavsim.errors import InputError, NotFoundError, quoted
from uavsim.params import did_you_mean
from uavsim.scenario.controller import ControlOutput
from uavsim.scenario.runtime.arbiter import CommandSource, Rank
from uavsim.scenario.runtime.observer import Observer
from uavsim.scenario.runtime.schedule import AUTOPILOT, Slot
from uavsim.sim.command import STOP, Command
from uavsim.sim.config import Settings
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.simulation import Simulation
from uavsim.sim.specs import Agent

SOURCE = CommandSource(
    Rank.OUTSIDE_CONTROLLER, 1000, AUTOPILOT
)  # after every stage that a user can name
_MODEL_KEY = "autopilot.model"


def check_autopilots(agents: Iterable[Agent]) -> None:
    """Refuse a scene whose autopilots could not begin, without loading their models."""
    for agent in agents:
        if agent.driver.profile == AUTOPILOT:
            params = AutopilotParams.parse(agent.param_texts, agent.index)
            loop_ticks_of(params, agent.index)
            _check_model(agent, params.model)


def loop_ticks_of(params: AutopilotParams, agent_index: int | None = None) -> int:
    """The interval of a run on simulation time, which knows only whole ticks."""
    ticks, key = round(params.loop_interval_s * TICKS_PER_S), "autopilot.loop_interval_s"
    if not math.isclose(ticks, params.loop_interval_s * TICKS_PER_S):
        problem = f"should be a multiple of {1 / TICKS_PER_S} in simulation"
        raise InputError(f"{key}: {problem}, not {params.loop_interval_s:g}", key, agent_index)
    return ticks


def _check_model(agent: Agent, reference: str) -> None:
    """A model that this computer lacks is left to whoever loads it, which may be another."""
    with _blaming_the_model(agent, reference), contextlib.suppress(NotFoundError):
        model = find_model(reference)
        require_compatible(model.label, model.compatibility, Vehicle(SIMULATION, agent.vehicle.id))


@contextlib.contextmanager
def _blaming_the_model(agent: Agent, reference: str) -> Iterator[None]:
    """So that a scenario file can point at the line."""
    try:
        yield
    except InputError as error:
        key = _MODEL_KEY if reference else "controller.profile"
        raise InputError(str(error), key, agent.index) from None


@dataclass
class _Run:
    number: int
    settings: Settings
    status: PilotStatus
    began_finished: bool  # with its route
    repeats: bool
    began_tick: int


class AutopilotRuns:
    """With `is_local` the policies run here; otherwise the caller carries questions and answers."""

    def __init__(
        self, simulation: Simulation, observer: Observer, episode: int, is_local: bool
    ) -> None:
        self.host = AutopilotHost() if is_local else None
        self._simulation, self._observer, self._episode = simulation, observer, episode
        self._runs: dict[int, _Run] = {}
        self._numbers = itertools.count(1)

    @property
    def statuses(self) -> dict[int, PilotStatus]:
        """Of each agent's last run."""
        return {agent: run.status for agent, run in self._runs.items()}

    def begin(self, agent: int, settings: Settings, repeats: bool = False) -> Slot:
        """`settings` go over the agent's own. If they are refused, nothing has changed."""
        own, known = self._simulation.agents[agent], AutopilotParams.known_keys()
        for key in settings.keys() - known:
            raise InputError(
                f"{quoted(key)} is no setting of the autopilot.{did_you_mean(key, known)}"
            )
        settings = {key: own.param_texts[key] for key in sorted(known & own.param_texts.keys())} | {
            **settings,
            VEHICLE_ID_KEY: own.vehicle.id,
        }
        params = AutopilotParams.parse(settings, own.index)
        status = PilotStatus(
            model_id=params.model,
            max_duration_s=params.max_duration_s,
            safety_enabled=params.safety,
        )
        period_ticks = loop_ticks_of(params, own.index)
        _check_model(own, params.model)
        if self.host:
            with _blaming_the_model(own, params.model):
                status = new_pilot(settings).status
        finished = self._observer.completed(agent)
        status, tick = status._replace(is_running=True), self._simulation.tick_of(agent)
        self._runs[agent] = _Run(next(self._numbers), settings, status, finished, repeats, tick)
        return Slot(
            SOURCE, agent, int(self._simulation.state.world_of[agent]), period_ticks, 0, True, None
        )

    def is_due_again(self, agent: int) -> bool:
        """A repeating run that has arrived, or is lost and about to run out of time."""
        run = self._runs[agent]
        age_s = (self._simulation.tick_of(agent) - run.began_tick) / TICKS_PER_S
        is_late = age_s > run.status.max_duration_s - 1 / TICKS_PER_S
        return run.repeats and (is_late or self._observer.completed(agent))

    def begin_again(self, agent: int) -> None:
        """A new number makes the policy forget the pictures that it has seen."""
        run = self._runs[agent]
        run.number, run.began_tick = next(self._numbers), self._simulation.tick_of(agent)

    def renumber(self, bodies: Mapping[int, int]) -> None:
        self._runs = {bodies[agent]: run for agent, run in self._runs.items() if agent in bodies}

    def end(self, agent: int, reason: str, error: str = "") -> None:
        if (run := self._runs.get(agent)) and run.status.is_running:
            run.status = run.status._replace(
                is_running=False, stop_reason=reason, last_error=error or run.status.last_error
            )

    def has_finished_route(self, agent: int) -> bool:
        return self._observer.completed(agent) and not self._runs[agent].began_finished

    def question(self, agent: int) -> AutopilotInput:
        run, (state,) = self._runs[agent], self._simulation.states([agent])
        agent_id = self._simulation.agents[agent].agent_id
        frame = self._observer.perception.driver_frame(agent)
        return AutopilotInput(
            self._episode, agent_id, run.number, state.tick, run.settings, state.telemetry, frame
        )

    def take(self, agent: int, output: AutopilotOutput) -> ControlOutput | None:
        """As a controller's answer, or None if it is for a run that is over."""
        run, status = self._runs.get(agent), output.status
        if not (
            run
            and run.status.is_running
            and (output.episode, output.run) == (self._episode, run.number)
        ):
            return None
        run.status = status
        if status.model_id:  # a name could come to mean another version before the run repeats
            run.settings = {**run.settings, _MODEL_KEY: status.model_id}
        command = Command(status.last_throttle, status.last_steer) if status.is_running else None
        if command == Command():
            command = STOP  # an aircraft sinks, and a car rolls on, without the brake
        return ControlOutput(AUTOPILOT, output.episode, output.agent_id, output.tick, command)
