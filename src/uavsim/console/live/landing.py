"""Bringing an aircraft down, by its telemetry."""

import math

from uavsim.console.live.vehicle import number_in

_SLOWEST, _FASTEST, _PER_M = 0.2, 0.5, 0.1  # shares of the stick; by default 1 is 2.5 m/s
_SETTLED_M, _SETTLED_S = 0.005, 1.0


class Landing:
    """It is over on the ground, or when the aircraft sinks no further."""

    def __init__(self) -> None:
        self._lowest_m, self._sank_s = math.inf, math.inf

    def climb(self, flat: dict[str, str]) -> float | None:
        """The stick to hold, or None once it is over."""
        height_m, time_s = number_in(flat, "sensor.altimeter.m"), number_in(flat, "sim.time_s")
        if height_m is None or time_s is None or flat.get("drone.landed") == "true":
            return None
        if abs(height_m - self._lowest_m) > _SETTLED_M:
            self._lowest_m, self._sank_s = height_m, time_s
        if time_s > self._sank_s + _SETTLED_S:
            return None
        return -min(_SLOWEST + _PER_M * height_m, _FASTEST)
