"""The autopilot's place in the schedule: which agents it drives, and how each run is going."""

import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from uavsim.autopilot.compatibility import SIMULATION, Vehicle, require_compatible
from uavsim.autopilot.host import (
    VEHICLE_ID_KEY,
    AutopilotHost,
    AutopilotInput,
    AutopilotOutput,
    new_pilot,
)
from uavsim.autopilot.models import find_model
from uavsim.autopilot.offer import Tensor, offer_settings
from uavsim.autopilot.params import AutopilotParams
from uavsim.autopilot.policy import FRAME
from uavsim.autopilot.status import PilotStatus
from uavsim.errors import InputError, NotFoundError, quoted
from uavsim.files.named_tuples import named
from uavsim.params import did_you_mean
from uavsim.scenario.runtime.arbiter import OPERATOR, CommandSource, Rank
from uavsim.scenario.runtime.context import SceneContext
from uavsim.scenario.runtime.participant import Participant, Question
from uavsim.scenario.runtime.route_driver import begin_route_again
from uavsim.scenario.runtime.schedule import Slot
from uavsim.sim.config import Settings
from uavsim.sim.learning.description import action_types
from uavsim.sim.learning.observations import Part, available_parts
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.reports import Frame
from uavsim.sim.snapshot import Json
from uavsim.sim.specs import Agent

AUTOPILOT = "autopilot"
_SOURCE = CommandSource(Rank.OUTSIDE_CONTROLLER, 1000, AUTOPILOT)  # after all stages of users
_GIVE_UP_S = 20.0  # long enough for a node to start and load a large model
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
    settings: dict[str, str]
    status: PilotStatus
    period_ticks: int
    began_tick: int
    began_finished: bool  # with its route
    repeats: bool
    is_started_by_hand: bool


class AutopilotParticipant(Participant):
    """Each agent has at most one run. While that goes on, it has a slot."""

    is_on_demand = True

    def __init__(self, scene: SceneContext) -> None:
        super().__init__(scene, AUTOPILOT)
        self.responder = scene.transport.host(AutopilotHost)
        self._runs: dict[int, _Run] = {}
        self._run_count = 0
        self._parts: dict[int, dict[str, Part]] = {}
        for agent, spec in scene.with_profile(AUTOPILOT).items():
            self._runs[agent] = self._new_run(agent, {}, spec.agent.driver.repeats, False)
        scene.schedule.add(map(self._slot, self._runs))

    @property
    def statuses(self) -> dict[int, PilotStatus]:
        """Of each agent's last run."""
        return {agent: run.status for agent, run in self._runs.items()}

    def start(self, agent: int, settings: Settings) -> None:
        """`settings` go over the agent's own. If they are refused, nothing has changed."""
        scene = self.scene
        if scene.arbiters.is_latched:
            raise InputError("The emergency stop is latched. Clear it first.")
        self._runs[agent] = self._new_run(agent, settings, False, True)
        self._drop_slot(agent)
        scene.offer_step(agent, None)
        scene.arbiters.offer(agent, OPERATOR, None)
        scene.arbiters.set_taken(agent, False)
        scene.schedule.add([self._slot(agent)])

    def end(self, agent: int, reason: str, error: str = "") -> None:
        """End the agent's run, if it has one."""
        if (run := self._runs.get(agent)) and run.status.is_running:
            run.status = run.status._replace(
                is_running=False, stop_reason=reason, last_error=error or run.status.last_error
            )
        self._drop_slot(agent)

    def _new_run(self, agent: int, settings: Settings, repeats: bool, by_hand: bool) -> _Run:
        own, known = self.scene.simulation.agents[agent], AutopilotParams.known_keys()
        for key in settings.keys() - known:
            raise InputError(
                f"{quoted(key)} is no setting of the autopilot.{did_you_mean(key, known)}"
            )
        merged = {key: own.param_texts[key] for key in sorted(known & own.param_texts.keys())}
        merged |= {**settings, VEHICLE_ID_KEY: own.vehicle.id}
        types = {name: part.type for name, part in self._parts_of(agent).items()}
        merged |= offer_settings(types, action_types(own))
        params = AutopilotParams.parse(merged, own.index)
        period_ticks = loop_ticks_of(params, own.index)
        _check_model(own, params.model)
        with _blaming_the_model(own, params.model):
            status = self.scene.transport.host(lambda: new_pilot(merged).status) or PilotStatus(
                model_id=params.model,
                max_duration_s=params.max_duration_s,
                safety_enabled=params.safety,
            )
        self._run_count += 1
        return _Run(
            self._run_count,
            merged,
            status._replace(is_running=True),
            period_ticks,
            self.scene.simulation.tick_of(agent),
            self.scene.observer.completed(agent),
            repeats,
            by_hand,
        )

    def _parts_of(self, agent: int) -> dict[str, Part]:
        if agent not in self._parts:
            self._parts[agent] = available_parts(self.scene.simulation, agent)
        return self._parts[agent]

    def _slot(self, agent: int) -> Slot:
        run, world = self._runs[agent], self.scene.world_of(agent)
        by_hand = run.is_started_by_hand
        return Slot(
            _SOURCE, agent, world, run.period_ticks, camera=True, is_started_by_hand=by_hand
        )

    def _slot_of(self, agent: int) -> Slot | None:
        return self.scene.schedule.by_name.get((AUTOPILOT, agent))

    def _drop_slot(self, agent: int) -> None:
        if slot := self._slot_of(agent):
            self.scene.schedule.remove(slot)
            self.scene.arbiters.offer(agent, _SOURCE, None)

    def ask(self, due: Sequence[Slot]) -> Iterator[Question]:
        scene = self.scene
        for slot in due:
            agent = slot.agent
            # It may have been stopped while an earlier stage was awaited.
            if self._slot_of(agent) is slot and not self.is_held(slot) and self._goes_on(slot):
                run, (state,) = self._runs[agent], scene.simulation.states([agent])
                header = (scene.episode, scene.simulation.agents[agent].agent_id, run.number)
                sensed = (state.telemetry, *self._observe(agent, run.status))
                yield Question(
                    self, [slot], AutopilotInput(*header, state.tick, run.settings, *sensed)
                )

    def _observe(self, agent: int, status: PilotStatus) -> tuple[Frame | None, tuple[Tensor, ...]]:
        """What the model needs or, until a node has said what that is, all that there is."""
        parts, who = self._parts_of(agent), np.array([agent])
        needs = status.needs if status.loop_interval_s else (FRAME, *parts)
        frame = self.scene.observer.perception.driver_frame(agent) if FRAME in needs else None
        return frame, tuple(Tensor.of(n, parts[n].read(who)[0]) for n in needs if n in parts)

    def _goes_on(self, slot: Slot) -> bool:
        """A run ends with a crash or its route. One that repeats goes again there, or if late."""
        scene, run = self.scene, self._runs[slot.agent]
        if scene.observer.crashed(slot.agent):
            self.end(slot.agent, "the vehicle has crashed")
            return False
        tick, has_arrived = (
            scene.simulation.tick_of(slot.agent),
            run.status.ends_with_route and scene.observer.completed(slot.agent),
        )
        is_late = (
            tick - run.began_tick
        ) / TICKS_PER_S > run.status.max_duration_s - 1 / TICKS_PER_S
        if run.repeats and (is_late or has_arrived):
            if not begin_route_again(scene, slot):
                scene.arbiters.offer(slot.agent, _SOURCE, None)
                return False
            self._run_count += 1  # a new number makes the policy forget its pictures
            run.number, run.began_tick = self._run_count, tick
        elif has_arrived and not run.began_finished:
            self.end(slot.agent, "the route is completed")
            return False
        return True

    def accept(self, output: AutopilotOutput) -> None:
        agent, status = self.scene.index_of.get(output.agent_id, -1), output.status
        run, slot = self._runs.get(agent), self._slot_of(agent)
        if not (run and slot and (output.episode, output.run) == (self.scene.episode, run.number)):
            return
        run.status = status
        if status.model_id:  # a name could come to mean another version before the run repeats
            run.settings = {**run.settings, _MODEL_KEY: status.model_id}
        if not status.is_running:
            self._drop_slot(agent)
            return
        # Only from the first answer on, since the model may be on another computer.
        slot.period_ticks = run.period_ticks = max(round(status.loop_interval_s * TICKS_PER_S), 1)
        self.command(slot, output.tick, output.command)

    def expire(self, slot: Slot, silent_s: float) -> None:
        super().expire(slot, silent_s)
        if silent_s > _GIVE_UP_S:
            self.end(slot.agent, "error", "The node autopilot is not answering.")

    def stop(self, is_engaged: bool) -> None:
        """A run ends, unless it is the scene's own and repeats or has yet to begin."""
        for agent, run in self._runs.items() if is_engaged else ():
            slot = self._slot_of(agent)
            if slot and (run.is_started_by_hand or not (run.repeats or slot.asked_tick < 0)):
                self.end(agent, "emergency stop")

    def give_way(self, agent: int, reason: str) -> None:
        self.end(agent, reason)

    def renumber(self, bodies: Mapping[int, int]) -> None:
        self._runs = {bodies[agent]: run for agent, run in self._runs.items() if agent in bodies}
        self._parts.clear()

    def save(self) -> Json:
        runs = {str(agent): named(vars(run)) for agent, run in self._runs.items()}
        return {"runs": runs, "run_count": self._run_count}

    def load(self, saved: Json) -> None:
        # Not `_drop_slot`, whose stop would clear the delayed commands that were just loaded.
        for slot in filter(None, map(self._slot_of, self._runs)):
            self.scene.schedule.remove(slot)
        self._run_count = int(saved["run_count"])
        self._runs = (
            TypeAdapter(dict[int, _Run]).validate_python(saved["runs"]) if saved["runs"] else {}
        )
        if any(
            run.period_ticks < 1 or n not in self.scene.members for n, run in self._runs.items()
        ):
            raise ValueError("an autopilot's run is malformed")
        running = (agent for agent, run in self._runs.items() if run.status.is_running)
        self.scene.schedule.add(map(self._slot, running))

    def metrics(self) -> dict[str, Any]:
        run = self._runs.get(self.scene.primary)
        return {"autopilot": run.status._asdict()} if run else {}

    def failures(self) -> Iterator[str]:
        for agent, status in self.statuses.items():
            if status.last_error and not status.is_running:
                agent_id = self.scene.simulation.agents[agent].agent_id
                yield f"the autopilot of {agent_id}: {status.last_error}"
        yield from super().failures()
