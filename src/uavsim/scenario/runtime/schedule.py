"""When controllers are asked, and when their answers take effect.

On a tick, in this order: due controllers are asked, stage by stage; answers whose delay is over
reach the arbiters; the world moves. Both compositions run this one schedule.
"""

import itertools
import math
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from uavsim.errors import InputError, quoted
from uavsim.scenario.controller import ControllerHost
from uavsim.scenario.runtime.arbiter import CommandSource, Rank
from uavsim.sim.config import ControllerConfig
from uavsim.sim.records import TICK_S

MOST_CONTROLLERS = 4096
AUTOPILOT = "autopilot"
_LONGEST_S = 60.0
_NAME = re.compile(r"[A-Za-z](_?[A-Za-z0-9]){0,40}")  # it becomes part of a topic's name

Row = list[float]


@dataclass(eq=False)
class Slot:
    """One controller of one agent."""

    source: CommandSource
    agent: int
    world: int
    period_ticks: int
    delay_ticks: int
    camera: bool
    host: ControllerHost | None  # None for a controller in another process
    is_started_by_hand: bool = False  # and not by the scene
    asked_tick: int = -1
    answered_tick: int = -1
    silent_since_s: float = math.inf  # on the steady clock
    pending: deque[tuple[int, Row | None]] = field(default_factory=deque)

    @property
    def is_awaited(self) -> bool:
        return self.answered_tick < self.asked_tick

    def accept(self, tick: int, row: Row | None) -> None:
        """Take an answer, unless it is a repeat, overtaken, or to a question not yet asked."""
        if self.answered_tick < tick <= self.asked_tick:
            self.answered_tick, self.silent_since_s = tick, math.inf
            self.pending.append((tick + self.delay_ticks, row))


def make_slot(
    config: ControllerConfig, rank: Rank, agent: int, world: int, host: ControllerHost | None
) -> Slot:
    def refuse(problem: str) -> InputError:
        return InputError(
            f"Controller {quoted(config.name)}: {problem}.", f"controllers.{config.name}"
        )

    def whole_ticks(key: str, seconds: float, least: int) -> int:
        ticks = round(seconds / TICK_S) if 0 <= seconds <= _LONGEST_S else -1
        if ticks < least or abs(ticks * TICK_S - seconds) > 1e-9:
            raise refuse(
                f"{key} should be a multiple of {TICK_S} from {least * TICK_S} to {_LONGEST_S:g}"
            )
        return ticks

    if not _NAME.fullmatch(config.name):
        raise refuse("a name is a letter, then letters, digits and single underscores")
    if config.name == AUTOPILOT:
        raise refuse("this name is the built-in one's; set controller.profile to it instead")
    period_ticks = whole_ticks("periodS", config.period_s, 1)
    delay_ticks = whole_ticks("delayS", config.delay_s, 0)
    source = CommandSource(rank, config.stage, config.name)
    return Slot(source, agent, world, period_ticks, delay_ticks, config.camera, host)


class Schedule:
    """Its methods take the present tick of each world that is running."""

    def __init__(self, slots: Iterable[Slot]) -> None:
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
        self.driven_agents = {slot.agent for slot in self.slots}

    def with_slot(self, slot: Slot) -> "Schedule":
        return Schedule([*self.slots, slot])

    def without(self, gone: Slot) -> "Schedule":
        return Schedule(slot for slot in self.slots if slot is not gone)

    def _running(self, ticks: Mapping[int, int]) -> Iterator[tuple[Slot, int]]:
        return ((slot, ticks[slot.world]) for slot in self.slots if slot.world in ticks)

    def due(self, ticks: Mapping[int, int]) -> list[list[Slot]]:
        """The controllers that owe an answer for this tick, stage by stage."""
        owing = (
            slot
            for slot, tick in self._running(ticks)
            if tick % slot.period_ticks == 0 and slot.answered_tick < tick
        )
        return [
            list(stage) for _, stage in itertools.groupby(owing, lambda slot: slot.source.stage)
        ]

    def matured(self, ticks: Mapping[int, int]) -> Iterator[tuple[Slot, Row | None]]:
        for slot, tick in self._running(ticks):
            while slot.pending and slot.pending[0][0] <= tick:
                yield slot, slot.pending.popleft()[1]

    def quiet_ticks(self, ticks: Mapping[int, int], most: int) -> int:
        """How far the worlds can run before a controller is due or an answer matures."""
        for slot, tick in self._running(ticks):
            most = min(most, slot.period_ticks - tick % slot.period_ticks)
            if slot.pending:
                most = min(most, slot.pending[0][0] - tick)
        return most
