"""How fast a world should play, and how fast it does."""

import math

from uavsim.errors import InputError, quoted
from uavsim.scenario.runtime.plan import FASTEST_TIME_SCALE
from uavsim.sim.records import TICKS_PER_S

_WINDOW_S = 1.0


def parse_speed(text: str) -> float | None:
    """A multiple of real time, or None to leave it to each scenario."""
    word = text.strip().lower()
    if not word:
        return None
    try:
        speed = FASTEST_TIME_SCALE if word == "max" else float(word)
    except ValueError:
        speed = math.nan
    if not 0 < speed <= FASTEST_TIME_SCALE:
        wanted = f"max, or a number above 0 and at most {FASTEST_TIME_SCALE:g}"
        raise InputError(f"speed: should be {wanted}, not {quoted(text)}")
    return speed


class Speedometer:
    def __init__(self, now_s: float, clock_ticks: int) -> None:
        self.real_time_factor = 0.0
        self._since = (now_s, clock_ticks)

    def update(self, now_s: float, clock_ticks: int) -> None:
        then_s, then_ticks = self._since
        if now_s - then_s >= _WINDOW_S:
            self.real_time_factor = (clock_ticks - then_ticks) / TICKS_PER_S / (now_s - then_s)
            self._since = (now_s, clock_ticks)
