"""A timetable for crossing a junction: the only thing that lets a vehicle past a managed line."""

from typing import NamedTuple

import numpy as np

from uavsim.behavior.driving.crossing import END_MARGIN_M


class Passage(NamedTuple):
    """A vehicle that strays from it by `tolerance_m` gives it up, while it can still stop."""

    number: int
    start_s: float
    step_s: float
    along_m: tuple[float, ...]  # of the vehicle's own path, at each step
    accept_by_s: float
    tolerance_m: float = END_MARGIN_M
    keeps_lookout: bool = True  # for cars on a collision course

    @property
    def end_s(self) -> float:
        return self.start_s + self.step_s * (len(self.along_m) - 1)

    def place_m(self, time_s: float) -> float:
        """Before its start and after its end, the speed there holds."""
        steps, along_m = (time_s - self.start_s) / self.step_s, self.along_m
        index = int(min(max(steps, 0), len(along_m) - 2))
        return along_m[index] + (along_m[index + 1] - along_m[index]) * (steps - index)

    def time_at_s(self, along_m: float) -> float:
        return self.start_s + self.step_s * float(
            np.interp(along_m, self.along_m, range(len(self.along_m)))
        )

    def motion(self, time_s: float) -> tuple[float, float, float]:
        """Distance, speed and acceleration."""
        step_s = self.step_s
        before_m, at_m = self.place_m(time_s - step_s), self.place_m(time_s)
        after_m = self.place_m(time_s + step_s)
        return (
            at_m,
            (after_m - before_m) / (2 * step_s),
            (after_m - 2 * at_m + before_m) / step_s**2,
        )
