"""When participants are asked, and when their answers take effect.

On a tick, in this order: the slots that are due are asked, stage by stage; answers whose delay is
over reach the arbiters; the world moves. Both compositions run this one schedule.
"""

import math
import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from uavsim.errors import InputError, quoted
from uavsim.scenario.runtime.arbiter import CommandSource, Rank
from uavsim.sim.config import ControllerConfig
from uavsim.sim.records import TICK_S

MOST_CONTROLLERS = 4096
NO_AGENT = -1
_LONGEST_S = 60.0
_NAME = re.compile(r"[A-Za-z](_?[A-Za-z0-9]){0,40}")  # it becomes part of a topic's name

Row = list[float]


@dataclass(eq=False)
class Slot:
    """A participant's turn, usually for one agent. `source` names the participant."""

    source: CommandSource
    agent: int  # NO_AGENT if its participant commands the agents of `group` by itself
    world: int
    period_ticks: int
    delay_ticks: int = 0
    camera: bool = False
    group: Collection[int] = ()
    is_started_by_hand: bool = False  # and not by the scene
    asked_tick: int = -1
    answered_tick: int = -1
    silent_since_s: float = math.inf  # on the steady clock
    pending: deque[tuple[int, Row | None]] = field(default_factory=deque)  # by the tick it is due

    @property
    def is_awaited(self) -> bool:
        """Whether its last question has no answer yet."""
        return self.answered_tick < self.asked_tick

    def accept(self, tick: int) -> bool:
        """Note an answer. False for a repeat, an overtaken one, or one to no question."""
        if is_new := self.answered_tick < tick <= self.asked_tick:
            self.answered_tick, self.silent_since_s = tick, math.inf
        return is_new


def make_slot(config: ControllerConfig, rank: Rank, agent: int, world: int) -> Slot:
    """Checks a controller's name and times."""

    def refuse(problem: str) -> InputError:
        return InputError(
            f"Controller {quoted(config.name)}: {problem}.", f"controllers.{config.name}"
        )

    def exact_ticks(key: str, seconds: float, least: int) -> int:
        ticks = round(seconds / TICK_S) if 0 <= seconds <= _LONGEST_S else -1
        if ticks < least or abs(ticks * TICK_S - seconds) > 1e-9:
            raise refuse(
                f"{key} should be a multiple of {TICK_S} from {least * TICK_S} to {_LONGEST_S:g}"
            )
        return ticks

    if not _NAME.fullmatch(config.name):
        raise refuse("a name is a letter, then letters, digits and single underscores")
    period_ticks = exact_ticks("periodS", config.period_s, 1)
    delay_ticks = exact_ticks("delayS", config.delay_s, 0)
    source = CommandSource(rank, config.stage, config.name)
    return Slot(source, agent, world, period_ticks, delay_ticks, config.camera)


class Schedule:
    """Its methods take the present tick of each world that is running."""

    def __init__(self) -> None:
        self.once_driven: set[int] = set()  # also by a slot that has been removed
        self._arrange(())

    def _arrange(self, slots: Iterable[Slot]) -> None:
        self.slots = sorted(
            slots, key=lambda slot: (slot.source.stage, slot.source.name, slot.agent)
        )
        self.by_name: dict[tuple[str, int], Slot] = {}
        for slot in self.slots:
            name = slot.source.name
            if self.by_name.setdefault((name, slot.agent), slot) is not slot:
                raise InputError(
                    f"Controller {name!r} is given twice for one agent.", f"controllers.{name}"
                )
        self.driven_agents = {agent for slot in self.slots for agent in (slot.agent, *slot.group)}
        self.once_driven |= self.driven_agents
        # A route driver may put its vehicle back at the start, which the stage's others must see.
        self._in_turn = sorted(self.slots, key=lambda slot: (slot.source.stage, slot.source.rank))

    def add(self, slots: Iterable[Slot]) -> None:
        self._arrange([*self.slots, *slots])

    def remove(self, gone: Slot) -> None:
        """Nobody waits for its answer any more."""
        gone.answered_tick = gone.asked_tick
        self._arrange(slot for slot in self.slots if slot is not gone)

    def renumber(self, bodies: Mapping[int, int], world_of: Callable[[int], int]) -> None:
        """Give the slots their agents' new numbers, and drop those whose agent has gone."""
        slots = [slot for slot in self.slots if slot.agent in bodies or slot.agent == NO_AGENT]
        for slot in slots:
            slot.group = {bodies[agent] for agent in slot.group if agent in bodies}
            if slot.agent != NO_AGENT:
                slot.agent = bodies[slot.agent]
                slot.world = world_of(slot.agent)
        self.once_driven = {bodies[agent] for agent in self.once_driven & bodies.keys()}
        self._arrange(slots)

    def _running(self, ticks: Mapping[int, int]) -> Iterator[tuple[Slot, int]]:
        return ((slot, ticks[slot.world]) for slot in self.slots if slot.world in ticks)

    def due(self, ticks: Mapping[int, int]) -> Iterable[dict[str, list[Slot]]]:
        """The slots that owe an answer for this tick: stage by stage, then by participant."""
        stages: dict[int, dict[str, list[Slot]]] = {}
        for slot in self._in_turn:
            tick = ticks.get(slot.world, -1)
            if slot.answered_tick < tick and tick % slot.period_ticks == 0:
                _, stage, name = slot.source
                stages.setdefault(stage, {}).setdefault(name, []).append(slot)
        return stages.values()

    def matured(self, ticks: Mapping[int, int]) -> Iterator[tuple[Slot, Row | None]]:
        for slot, tick in self._running(ticks):
            while slot.pending and slot.pending[0][0] <= tick:
                yield slot, slot.pending.popleft()[1]

    def quiet_ticks(self, ticks: Mapping[int, int], most: int) -> int:
        """How far the worlds can run before a slot is due or an answer matures."""
        for slot, tick in self._running(ticks):
            most = min(most, slot.period_ticks - tick % slot.period_ticks)
            if slot.pending:
                most = min(most, slot.pending[0][0] - tick)
        return most
