"""The runtime's side of the autopilot: which agents it drives, and how each run is going."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

from uavsim.autopilot.host import AutopilotHost, AutopilotInput, AutopilotOutput, new_pilot
from uavsim.autopilot.status import PilotStatus
from uavsim.errors import InputError, quoted
from uavsim.params import did_you_mean
from uavsim.scenario.arbiter import Rank, Source
from uavsim.scenario.controller import ControlOutput
from uavsim.scenario.observer import Observer
from uavsim.scenario.schedule import AUTOPILOT, Slot
from uavsim.sim.autopilot_params import AutopilotParams
from uavsim.sim.command import STOP, Command
from uavsim.sim.config import Settings
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.simulation import Simulation

SOURCE = Source(Rank.OUTSIDE_CONTROLLER, 1000, AUTOPILOT)  # after every stage that a user can name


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
        settings = {
            key: own.param_texts[key] for key in sorted(known & own.param_texts.keys())
        } | dict(settings)
        params = AutopilotParams.parse(settings, own.index)
        status = PilotStatus(
            model_id=params.model,
            max_duration_s=params.max_duration_s,
            safety_enabled=params.safety,
        )
        if self.host:
            try:
                status = new_pilot(settings).status
            except InputError as error:
                raise InputError(str(error), "autopilot.model", own.index) from None
        finished = self._observer.completed(agent)
        status, tick = status._replace(is_running=True), self._simulation.tick_of(agent)
        self._runs[agent] = _Run(next(self._numbers), settings, status, finished, repeats, tick)
        period_ticks = max(round(params.loop_interval_s * TICKS_PER_S), 1)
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
        command = Command(status.last_throttle, status.last_steer) if status.is_running else None
        if command == Command():
            command = STOP  # an aircraft sinks, and a car rolls on, without the brake
        return ControlOutput(AUTOPILOT, output.episode, output.agent_id, output.tick, command)
