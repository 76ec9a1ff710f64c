"""Bringing an aircraft down, by its telemetry."""

import math

from uavsim.console.live.vehicle import number_in
from uavsim.operator.sticks import Sticks

_SLOWEST, _FASTEST, _PER_M = 0.2, 0.5, 0.1  # shares of the stick; by default 1 is 2.5 m/s
_SETTLED_M, _SETTLED_S = 0.005, 1.0


class Landing:
    """It is over on the ground, when the aircraft sinks no further, or after a reset."""

    def __init__(self) -> None:
        self._lowest_m, self._sank_s = math.inf, -math.inf

    def sticks(self, flat: dict[str, str]) -> Sticks | None:
        """What to hold, or None once it is over. Only the first is the person's own act."""
        height_m, time_s = number_in(flat, "sensor.altimeter.m"), number_in(flat, "sim.time_s")
        if height_m is None or time_s is None or flat.get("drone.landed") == "true":
            return None
        is_first = self._lowest_m == math.inf
        if time_s < self._sank_s:
            return None
        if abs(height_m - self._lowest_m) > _SETTLED_M:
            self._lowest_m, self._sank_s = height_m, time_s
        if time_s > self._sank_s + _SETTLED_S:
            return None
        return Sticks(climb=-min(_SLOWEST + _PER_M * height_m, _FASTEST), is_by_hand=is_first)
