"""Running a scene's controllers on the schedule, and handing their answers to the arbiters."""

import functools
import logging
import math
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from typing import Any, Protocol

from uavsim.autopilot.host import AutopilotOutput
from uavsim.autopilot.participant import AutopilotRuns
from uavsim.behavior.exchange import PERIOD_TICKS
from uavsim.behavior.participant import BEHAVIOR, BehaviorParticipant
from uavsim.control.fleet.mission import FleetConfig
from uavsim.control.messages import CONTROL_PERIOD_S
from uavsim.errors import InputError, quoted
from uavsim.parking.participant import FLEET, FLEET_DELAY_TICKS, LocalFleet
from uavsim.scenario.controller import (
    ControlInput,
    ControllerFactory,
    ControllerHost,
    ControlOutput,
)
from uavsim.scenario.runtime.arbiter import LAPSE_S, OPERATOR, CommandSource, Rank
from uavsim.scenario.runtime.arbiters import Arbiters
from uavsim.scenario.runtime.observer import Observer
from uavsim.scenario.runtime.route_driver import RouteDriver, begin_route_again
from uavsim.scenario.runtime.schedule import (
    AUTOPILOT,
    MOST_CONTROLLERS,
    Row,
    Schedule,
    Slot,
    make_slot,
)
from uavsim.sim.command import Command
from uavsim.sim.config import ControllerConfig, Settings
from uavsim.sim.records import TICK_S
from uavsim.sim.reports import Percepts
from uavsim.sim.simulation import Simulation

_log = logging.getLogger(__name__)
_LEAST_PATIENCE_S = 0.25
_GIVE_UP_S = 20.0  # long enough for a node to start and load a large model
_VEHICLE_TICKS_A_BREATH = 2000

_BEHAVIOR = CommandSource(Rank.BUILT_IN, 1, BEHAVIOR)

# For other processes: by a controller's name its `ControlInput`s, or its own kind of input.
Questions = dict[str, list[Any]]


class MoveHook(Protocol):
    """Sees each move of the world, once the controllers have answered."""

    def before_move(self, worlds: Sequence[int], most_ticks: int) -> int:
        """Returns how many ticks the move may have. With none, the run ends here."""

    def after_move(self) -> None: ...


class Drivers:
    def __init__(
        self,
        simulation: Simulation,
        observer: Observer,
        episode: int,
        members: range,
        primary: int,
        configs: Sequence[ControllerConfig],
        factories: Mapping[str, ControllerFactory],
        leave_alone: Collection[int] = (),
        fleet: FleetConfig | None = None,
        local_fleet: LocalFleet | None = None,
        behavior: BehaviorParticipant | None = None,
        in_graph: bool = False,
    ) -> None:
        """`members` are the bodies of one scene. Those to `leave_alone` get no driver at all."""
        self._simulation, self._observer, self._episode = simulation, observer, episode
        self.index_of = {simulation.agents[index].agent_id: index for index in members}
        self.arbiters = Arbiters(simulation, (n for n in members if n not in leave_alone))
        self.watchers: list[Callable[[], None]] = []  # called after every tick
        self.unusable_commands: dict[tuple[str, str], str] = {}  # by controller and agent
        self.is_held = False  # what the scene itself starts waits for Play
        self.hooks: Sequence[MoveHook] = ()
        if len(configs) > MOST_CONTROLLERS:
            raise InputError(
                f"The scene has {len(configs)} controllers; the limit is {MOST_CONTROLLERS}."
            )
        self.autopilots = AutopilotRuns(simulation, observer, episode, is_local=not in_graph)
        slots = [self._declared(config, primary, factories) for config in configs]
        for index in members:
            vehicle = simulation.vehicles[index]
            is_traffic = behavior and index in behavior.pool
            if (
                (name := vehicle.agent.driver.profile) == "none"
                or is_traffic
                or index in leave_alone
            ):
                continue
            if name == AUTOPILOT:
                slots.append(self.autopilots.begin(index, {}, vehicle.agent.driver.repeats))
            else:
                host = ControllerHost(name, functools.partial(RouteDriver, vehicle))
                slots.append(self._slot(ControllerConfig(name), Rank.BUILT_IN, index, host))
        slots += [self._member(member.agent_id) for member in fleet.members] if fleet else []
        self.local_fleet, self.behavior = local_fleet, behavior
        self.schedule = Schedule(slot for slot in slots if slot.agent not in leave_alone)
        self.outside = [
            slot
            for slot in self.schedule.slots
            if slot.host is None
            and slot.source.name != AUTOPILOT
            and not (local_fleet and slot.source.name == FLEET)
        ]

    def _slot(
        self, config: ControllerConfig, rank: Rank, agent: int, host: ControllerHost | None
    ) -> Slot:
        return make_slot(config, rank, agent, int(self._simulation.state.world_of[agent]), host)

    def _member(self, agent_id: str) -> Slot:
        simulation, agent = self._simulation, self.index_of[agent_id]
        if simulation.member_sensors(agent) is None or len(simulation.specs) > 1:
            problem = f"{agent_id!r} should be a parking robot in a world that the agents share"
            raise InputError(f"fleet.members: {problem}", "fleet.members")
        source = CommandSource(Rank.BUILT_IN, 0, FLEET)
        return Slot(
            source, agent, 0, round(CONTROL_PERIOD_S / TICK_S), FLEET_DELAY_TICKS, False, None
        )

    def _declared(
        self, config: ControllerConfig, primary: int, factories: Mapping[str, ControllerFactory]
    ) -> Slot:
        agent = self.index_of.get(config.agent_id) if config.agent_id else primary
        if agent is None or not self.index_of:
            problem = f"Controller {quoted(config.name)}: unknown agent {quoted(config.agent_id)}."
            raise InputError(problem, f"controllers.{config.name}")
        factory = factories.get(config.name)
        host = ControllerHost(config.name, factory) if factory else None
        return self._slot(config, Rank.OUTSIDE_CONTROLLER, agent, host)

    def renumber(self, bodies: Mapping[int, int]) -> None:
        """After `Simulation.recast`. No `advance` may be under way. A newcomer has no driver."""
        simulation = self._simulation
        self.index_of = {agent.agent_id: agent.index for agent in simulation.agents}
        self.arbiters.renumber(bodies)
        self.autopilots.renumber(bodies)
        self.outside = [slot for slot in self.outside if slot.agent in bodies]
        slots = [slot for slot in self.schedule.slots if slot.agent in bodies]
        for slot in slots:
            slot.agent = bodies[slot.agent]
            slot.world = int(simulation.state.world_of[slot.agent])
        self.schedule = Schedule(slots)
        self.arbiters.fit(row for slot in slots for _, row in slot.pending if row)

    def offer_step(self, agent: int, row: Row | None) -> None:
        """An idle command leaves an agent to its controller, if it has one."""
        has_services = bool(self.behavior and agent in self.behavior.bodies)
        self.arbiters.offer_step(agent, row, has_services or agent in self.schedule.driven_agents)

    def take_over(self, agent: int, source: CommandSource, row: Row, lapses_at_s: float) -> None:
        """A person's command. The autopilot does not come back by itself when it lapses."""
        self.stop_autopilot(agent, "a person took over")
        self.arbiters.offer(agent, source, row, lapses_at_s)

    def start_autopilot(self, agent: int, settings: Settings) -> None:
        if self.arbiters[agent].emergency_stop:
            raise InputError("The emergency stop is latched. Clear it first.")
        slot = self.autopilots.begin(agent, settings)
        slot.is_started_by_hand = True
        self._drop_autopilot(agent)
        self.offer_step(agent, None)
        self.arbiters.offer(agent, OPERATOR, None)
        self.schedule = self.schedule.with_slot(slot)

    def stop_autopilot(self, agent: int, reason: str, error: str = "") -> None:
        self.autopilots.end(agent, reason, error)
        self._drop_autopilot(agent)

    def _drop_autopilot(self, agent: int) -> None:
        if slot := self.schedule.by_name.get((AUTOPILOT, agent)):
            self.schedule = self.schedule.without(slot)
            self.arbiters.offer(agent, slot.source, None)

    def answer_autopilot(self, output: AutopilotOutput) -> None:
        agent = self.index_of.get(output.agent_id, -1)
        if answer := self.autopilots.take(agent, output):
            self.answer(answer)
            if not output.status.is_running:
                self._drop_autopilot(agent)

    def latch(self, emergency_stop: bool) -> None:
        """An autopilot ends, unless it is the scene's own and repeats or has yet to begin."""
        self.arbiters.latch(emergency_stop)
        for slot in self.schedule.slots if emergency_stop else ():
            slot.pending.clear()
            goes_on = self._simulation.agents[slot.agent].driver.repeats or slot.asked_tick < 0
            if slot.source.name == AUTOPILOT and (slot.is_started_by_hand or not goes_on):
                self.stop_autopilot(slot.agent, "emergency stop")

    def hold(self, is_held: bool) -> None:
        self.is_held = is_held
        if self.behavior:
            self.behavior.is_held = is_held

    def _waits_for_play(self, slot: Slot) -> bool:
        """A fleet's coordinator decides for itself, since it knows who asked for its mission."""
        return self.is_held and not slot.is_started_by_hand and slot.source.name != FLEET

    def drop_silent(self, now_s: float) -> None:
        """In real time nobody waits for a controller, so one that stops answering loses its say."""
        if self.behavior:
            self.behavior.drop_silent(now_s)
        for slot in self.schedule.slots:
            if slot.is_awaited:
                slot.silent_since_s = min(slot.silent_since_s, now_s)
                # Its last answer was a period older than the question that it missed.
                patience_s = max(LAPSE_S - slot.period_ticks * TICK_S, _LEAST_PATIENCE_S)
                if now_s - slot.silent_since_s >= patience_s:
                    slot.pending.clear()
                    self.arbiters.offer(slot.agent, slot.source, None)
                if slot.source.name == AUTOPILOT and now_s - slot.silent_since_s > _GIVE_UP_S:
                    self.stop_autopilot(slot.agent, "error", "The node autopilot is not answering.")

    def answer(self, output: ControlOutput) -> None:
        agent = self.index_of.get(output.agent_id, -1)
        slot = self.schedule.by_name.get((output.controller, agent))
        if slot is None or output.episode != self._episode:
            return
        row = None
        has_no_say = self.arbiters[agent].emergency_stop or self._waits_for_play(slot)
        if output.command is not None and not has_no_say:
            try:
                row = self._simulation.encode(agent, output.command)
            except InputError as error:
                self.unusable_commands.setdefault((output.controller, output.agent_id), str(error))
                _log.error(
                    "controller %s gave %s no usable command: %s",
                    output.controller,
                    output.agent_id,
                    error,
                )
        slot.accept(output.tick, row)

    def advance(self, ticks: int, worlds: Sequence[int]) -> Generator[Questions, None, None]:
        """Run `worlds`. It yields where outside controllers are due: wait for them, or do not.

        A long run also yields no questions now and then, so that its caller can hear a stop.
        """
        breath_ticks = left_ticks = max(1, _VEHICLE_TICKS_A_BREATH // max(1, len(self.index_of)))
        while ticks > 0:
            if left_ticks == 0:
                left_ticks = breath_ticks
                yield {}
            stride = min(ticks, left_ticks)
            if self.schedule.slots:
                stride = yield from self.prepare(worlds, stride)
            if self.behavior:
                stride = yield from self._run_services(self.behavior, stride)
            for hook in self.hooks:
                stride = hook.before_move(worlds, stride)
            if not stride:
                return
            self._move(stride, worlds)
            for hook in self.hooks:
                hook.after_move()
            ticks, left_ticks = ticks - stride, left_ticks - stride

    def _move(self, ticks: int, worlds: Sequence[int]) -> None:
        if not self.watchers:
            self._simulation.advance(ticks, worlds)
            return
        for _ in range(ticks):
            self._simulation.advance(1, worlds)
            for watcher in self.watchers:
                watcher()

    def prepare(self, worlds: Sequence[int], most_ticks: int) -> Generator[Questions, None, int]:
        """Do this tick's control, and return how far the worlds may run before more is due."""
        world_ticks = self._simulation.state.worlds["tick"]
        now = {world: int(world_ticks[world]) for world in worlds}
        for stage in self.schedule.due(now):
            ask = self._ask_autopilots if stage[0].source.name == AUTOPILOT else self._ask
            if questions := ask(stage):
                yield questions
        for slot, row in self.schedule.matured(now):
            self.arbiters.offer(slot.agent, slot.source, row)
        return self.schedule.quiet_ticks(now, most_ticks)

    def _run_services(
        self, seat: BehaviorParticipant, most_ticks: int
    ) -> Generator[Questions, None, int]:
        tick = int(self._simulation.state.worlds["tick"][0])
        if question := seat.ask(tick):
            yield {BEHAVIOR: [question]}
        for agent, twist in seat.orders(tick):
            counts = twist is not None and not self.is_held and all(map(math.isfinite, twist))
            row = self._simulation.encode(agent, Command(twist=twist)) if counts else None
            self.arbiters.offer(agent, _BEHAVIOR, row)
        return min(most_ticks, PERIOD_TICKS - tick % PERIOD_TICKS)

    def _begin_again(self, slot: Slot) -> bool:
        """Not while the vehicle is stopped, or somebody else drives it."""
        is_free = not (self.is_held or self.arbiters[slot.agent].outranks(slot.source))
        return is_free and begin_route_again(self._simulation, slot.agent)

    def _ask_autopilots(self, stage: list[Slot]) -> Questions:
        asked = []
        for slot in stage:
            if self.schedule.by_name.get((AUTOPILOT, slot.agent)) is not slot:
                continue  # it was stopped while an earlier stage was awaited
            if self._waits_for_play(slot):
                continue
            if self.autopilots.is_due_again(slot.agent):
                if not self._begin_again(slot):
                    self.arbiters.offer(slot.agent, slot.source, None)
                    continue
                self.autopilots.begin_again(slot.agent)
            elif self.autopilots.has_finished_route(slot.agent):
                self.stop_autopilot(slot.agent, "the route is completed")
                continue
            question = self.autopilots.question(slot.agent)
            slot.asked_tick = question.tick
            if host := self.autopilots.host:
                self.answer_autopilot(host.answer(question))
            else:
                asked.append(question)
        return {AUTOPILOT: asked} if asked else {}

    def _ask(self, stage: list[Slot]) -> Questions:
        simulation, observer = self._simulation, self._observer
        for slot in stage:
            repeats = simulation.agents[slot.agent].driver.repeats
            follows = slot.host and slot.source.rank == Rank.BUILT_IN
            if repeats and follows and observer.completed(slot.agent):
                self._begin_again(slot)
        agents = list(dict.fromkeys(slot.agent for slot in stage))
        states = dict(zip(agents, simulation.states(agents), strict=True))
        questions: Questions = {}
        for slot in stage:
            state = states[slot.agent]
            senses = slot.source.rank > Rank.BUILT_IN or slot.source.name == FLEET
            inputs = ControlInput(
                self._episode,
                simulation.agents[slot.agent].agent_id,
                state,
                int(simulation.state.bodies["waypoint"][slot.agent]),
                observer.target_m(slot.agent),
                observer.perception.percepts([slot.agent], slot.camera)[slot.agent]
                if senses
                else Percepts(),
            )
            slot.asked_tick = state.tick
            if slot.host:
                self.answer(slot.host.answer(inputs))
            else:
                questions.setdefault(slot.source.name, []).append(inputs)
        if self.local_fleet and FLEET in questions:
            asked, is_latched = questions.pop(FLEET), self.arbiters.is_latched
            for output in self.local_fleet.answer(asked, is_latched, self.is_held):
                self.answer(output)
        return questions

    def unanswered(self, questions: Questions) -> Questions:
        if BEHAVIOR in questions:
            return questions if self.behavior and self.behavior.is_awaited else {}
        by_name, still = self.schedule.by_name, {}
        for name, asked in questions.items():
            slots = (by_name.get((name, self.index_of[one.agent_id])) for one in asked)
            if owed := [
                one for one, slot in zip(asked, slots, strict=True) if slot and slot.is_awaited
            ]:
                still[name] = owed
        return still
