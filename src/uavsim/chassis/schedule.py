"""When the host may send. Each slot carries at most one frame, which bounds the rate."""

import math
from collections.abc import Sequence

MOTION_CYCLE_S = 0.08
_LONGEST_CATCH_UP_S = 0.02  # a late loop that sent all it had missed would flood the bridge


class Slots:
    """A repeating table of (seconds into the cycle, drive's place in the profile)."""

    def __init__(self, cycle_s: float, table: Sequence[tuple[float, int]]) -> None:
        self._cycle_s, self._table = cycle_s, sorted(table)
        self._start_s, self._next = -math.inf, 0

    def due(self, now_s: float) -> list[int]:
        offset_s, drive = self._table[self._next]
        if self._start_s == -math.inf:
            self._start_s = now_s
        # The table slides rather than skips, so that no drive misses its turn.
        self._start_s = max(self._start_s, now_s - _LONGEST_CATCH_UP_S - offset_s)
        drives = []
        while self._start_s + offset_s <= now_s:
            drives.append(drive)
            self._next += 1
            if self._next == len(self._table):
                self._start_s, self._next = self._start_s + self._cycle_s, 0
            offset_s, drive = self._table[self._next]
        return drives


def guard_slots(period_s: float, drives: int) -> Slots:
    return Slots(period_s, [((drive + 0.5) * period_s / drives, drive) for drive in range(drives)])


def motion_slots() -> Slots:
    """Wheels at 25 Hz and arms at 12.5 Hz. The four of a kind go within 10 ms, lest they fight."""
    table = []
    for arm, start_s in enumerate((0.0, MOTION_CYCLE_S / 2)):
        for wheel in range(4):
            offset_s = start_s + (wheel + 0.5) * 0.0025
            table += [(offset_s, wheel), (offset_s + 0.02, 4 + wheel)]
        table.append((start_s + 0.015, 8 + arm))
    return Slots(MOTION_CYCLE_S, table)
