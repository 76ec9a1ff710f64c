"""The last minutes of the traffic and the radio, kept for all tabs while any is open."""

import asyncio
import contextlib
from collections import deque
from typing import NamedTuple

from nicegui import background_tasks

from uavsim.behavior.operations import TrafficFigures, look_at_v2x, traffic_figures
from uavsim.behavior.picture import AttackStatus, V2xPicture
from uavsim.errors import UavsimError
from uavsim.operator import Operator
from uavsim.sim.records import TICKS_PER_S

SPAN_S = 120
_SAMPLE_S = 1.0  # shorter, and the rates would jump with each tick's messages
_LOOK_S, _ALONE_LOOKS = 0.5, 20
_UNTOUCHED = ("seen", "paths_missed")


class Sample(NamedTuple):
    time_s: float
    reserved: int
    halted: int
    delay_s: float
    counts: list[float]  # delivered, lost and attacked so far
    rates: list[float]  # the same in a second; none in the first sample


def _affected_count(attack: AttackStatus) -> int:
    return sum(int(count) for act, count in attack.effect.items() if act not in _UNTOUCHED)


class History:
    def __init__(self) -> None:
        self.episode, self.samples = 0, deque[Sample](maxlen=SPAN_S + 1)
        self._is_following = False

    def note(self, seen: V2xPicture, traffic: TrafficFigures) -> None:
        if seen.episode != self.episode:
            self.episode = seen.episode
            self.samples.clear()
        now_s, rates = seen.tick / TICKS_PER_S, []
        counts = [float(seen.messages[fate]) for fate in ("delivered", "lost")]
        counts.append(sum(map(_affected_count, seen.attacks)))
        if self.samples:
            if (passed_s := now_s - self.samples[-1].time_s) < _SAMPLE_S:
                return
            pairs = zip(counts, self.samples[-1].counts, strict=True)
            rates = [(count - before) / passed_s for count, before in pairs]
        reserved = sum(path.is_confirmed for path in seen.reservations)
        halted = traffic.standing + traffic.waiting
        self.samples.append(Sample(now_s, reserved, halted, traffic.recent_delay_s, counts, rates))

    def follow(self, operator: Operator) -> None:
        """Until the scene has no services, or no tab has been open for a while."""
        if not self._is_following:
            self._is_following = True
            background_tasks.create(self._follow(operator))

    async def _follow(self, operator: Operator) -> None:
        alone = 0
        with contextlib.suppress(UavsimError):
            while alone < _ALONE_LOOKS and (seen := await operator.link.call(look_at_v2x)).episode:
                if (traffic := await operator.link.call(traffic_figures)).episode == seen.episode:
                    self.note(seen, traffic)
                await asyncio.sleep(_LOOK_S)
                alone = 0 if operator.sessions.context.uis else alone + 1
        self._is_following = False


HISTORY = History()  # a process has one console
