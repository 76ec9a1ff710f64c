"""Giving a scene's participants their turns, and the one loop that moves worlds."""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import Protocol, TypeVar

from uavsim.errors import InputError
from uavsim.scenario.runtime.arbiter import LAPSE_S
from uavsim.scenario.runtime.context import SceneContext
from uavsim.scenario.runtime.controllers import declared_controllers
from uavsim.scenario.runtime.participant import Participant, Question
from uavsim.scenario.runtime.route_driver import route_drivers
from uavsim.scenario.runtime.subsystem import subsystems
from uavsim.sim.records import TICK_S
from uavsim.sim.simulation import Simulation

Kind = TypeVar("Kind", bound=Participant)
Result = TypeVar("Result")
# Work on the world. It yields the questions that other processes have to answer.
Run = Generator[Sequence[Question], None, Result]

_LEAST_PATIENCE_S = 0.25


class MoveHook(Protocol):
    """Sees each move of the world, once the participants have answered."""

    def before_move(self, worlds: Sequence[int], most_ticks: int) -> int:
        """Returns how many ticks the move may have. With none, the run ends here."""

    def after_move(self) -> None: ...


class Scheduler:
    """The participants of one scene: its controllers, its route drivers and its subsystems'."""

    def __init__(self, scene: SceneContext) -> None:
        self._scene, self.schedule, sections = scene, scene.schedule, scene.config.sections
        joined = (one.join(scene, sections.get(name)) for name, one in subsystems().items())
        self.by_name: dict[str, Participant] = {}
        for one in filter(None, (*joined, route_drivers(scene), *declared_controllers(scene))):
            if self.by_name.setdefault(one.name, one) is not one:
                problem = f"Controller {one.name!r}: another part of the scene has this name."
                raise InputError(problem, f"controllers.{one.name}")

    def __iter__(self) -> Iterator[Participant]:
        return iter(self.by_name.values())

    @property
    def is_idle(self) -> bool:
        """Whether the scene would run the same without it."""
        return not self.schedule.slots and all(one.is_on_demand for one in self)

    def find(self, kind: type[Kind]) -> Kind | None:
        """The participant of that class, if the scene has one."""
        return next((one for one in self if isinstance(one, kind)), None)

    def prepare(self, worlds: Sequence[int], most_ticks: int) -> Run[int]:
        """Do this tick's control, and return how far the worlds may run before more is due."""
        scene, schedule = self._scene, self.schedule
        world_ticks = scene.simulation.state.worlds["tick"]
        now = {world: int(world_ticks[world]) for world in worlds}
        for stage in schedule.due(now):
            remote = []
            for name, due in stage.items():
                participant = self.by_name[name]
                for question in participant.ask(due):
                    for slot in question.slots:
                        slot.asked_tick = now[slot.world]
                    if participant.responder:
                        participant.accept(participant.responder.answer(question.content))
                    else:
                        remote.append(question)
            if remote:
                yield remote
        for slot, row in schedule.matured(now):
            scene.arbiters.offer(slot.agent, slot.source, row)
        for participant in self.by_name.values():
            participant.before_move()
        return schedule.quiet_ticks(now, most_ticks)

    def expire_silent(self, now_s: float) -> None:
        """In real time nobody waits for an answer, so a command that is not renewed expires."""
        for slot in self.schedule.slots:
            if slot.is_awaited:
                slot.silent_since_s = min(slot.silent_since_s, now_s)
                # Its last answer was a period older than the question that it missed.
                patience_s = max(LAPSE_S - slot.period_ticks * TICK_S, _LEAST_PATIENCE_S)
                if (silent_s := now_s - slot.silent_since_s) >= patience_s:
                    self.by_name[slot.source.name].expire(slot, silent_s)

    def latch(self, emergency_stop: bool) -> None:
        """Engage or clear the emergency stop."""
        self._scene.arbiters.latch(emergency_stop)
        for slot in self.schedule.slots if emergency_stop else ():
            slot.pending.clear()
        for participant in self:
            participant.stop(emergency_stop)

    def hold(self, is_held: bool) -> None:
        """Keep the scene's automation still, or let it go on."""
        self._scene.is_held = is_held
        for participant in () if is_held else self:
            participant.resume()

    def renumber(self, bodies: Mapping[int, int]) -> None:
        """After `Simulation.replace_agents`. No run may be under way. Nothing drives a newcomer."""
        scene = self._scene
        scene.arbiters.renumber(bodies)
        scene.schedule.renumber(bodies, scene.world_of)
        scene.arbiters.fit(row for slot in scene.schedule.slots for _, row in slot.pending if row)
        for participant in self:
            participant.renumber(bodies)


def advance(
    simulation: Simulation,
    ticks: int,
    worlds: Sequence[int],
    scheduled: Sequence[tuple[Scheduler, Sequence[int]]],
    hooks: Sequence[MoveHook] = (),
    watchers: Sequence[Callable[[], None]] = (),
    turn_ticks: int | None = None,
) -> Run[None]:
    """Run `worlds`. Each of `scheduled` is a scheduler, with those of its worlds that run.

    `watchers` are called after every tick. After each `turn_ticks` the run yields no questions,
    so that its caller can hear a stop.
    """
    left_ticks = turn_ticks = turn_ticks or ticks
    while ticks > 0:
        if left_ticks == 0:
            left_ticks = turn_ticks
            yield ()
        stride = min(ticks, left_ticks)
        for scheduler, own_worlds in scheduled:
            if scheduler.schedule.slots:
                stride = yield from scheduler.prepare(own_worlds, stride)
        for hook in hooks:
            stride = hook.before_move(worlds, stride)
        if not stride:
            return
        if watchers:
            for _ in range(stride):
                simulation.advance(1, worlds)
                for watcher in watchers:
                    watcher()
        else:
            simulation.advance(stride, worlds)
        for hook in hooks:
            hook.after_move()
        ticks, left_ticks = ticks - stride, left_ticks - stride


def finish(run: Run[Result]) -> Result:
    """Run to the end in one process, where every responder answers at once."""
    try:
        while not next(run):
            pass
    except StopIteration as end:
        result: Result = end.value
        return result
    raise AssertionError("only the graph has responders in other processes")
