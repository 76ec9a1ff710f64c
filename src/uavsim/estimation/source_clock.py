"""Tells new Detour frames from old ones, and places them on the robot's clock."""

from uavsim.control.messages import CONTROL_PERIOD_S
from uavsim.estimation.detour_wire import TICKS_PER_S

JITTER_S = 1.5 * CONTROL_PERIOD_S  # polling explains this much of a frame's delay
AVERAGED_FRAMES = 300  # few enough to follow the drift between two clocks
SPREAD_FRAMES = 10
STEP_FRAMES = 3  # this many odd ticks in a row mean that Detour's wall clock was set


class SourceClock:
    """Spaces the frames by their ticks, so that a late delivery does not misplace one."""

    shift_s = 0.0  # how far the newest frame has moved `arrival_s` against the ticks
    _spread_s = 0.0  # the mean distance of a delivery from the usual delay

    def __init__(self) -> None:
        self.interval_s = 0.0
        self.arrival_s = 0.0  # when the newest frame would be seen with the usual delay
        self._tick: int | None = None
        self._backward_tick = 0
        self._backward_frames = 0
        self._late_frames = 0
        self._averaged_frames = 0

    def is_new(self, tick: int, now_s: float) -> bool:
        """False for a repeated or a backward tick."""
        if self._tick is None:
            # The first frame may have waited for us, so the second one sets the delay.
            self._tick, self.arrival_s = tick, now_s
            return True
        if tick == self._tick or (tick < self._tick and not self._was_set_back(tick)):
            return False
        interval_s = (tick - self._tick) / TICKS_PER_S
        late_s = now_s - self.arrival_s - interval_s
        self._tick, self._backward_frames = tick, 0
        jitter_s = JITTER_S + 2 * self._spread_s
        self._spread_s += (min(abs(late_s), jitter_s) - self._spread_s) / SPREAD_FRAMES
        self._late_frames = self._late_frames + 1 if late_s > jitter_s else 0
        if interval_s < 0 or late_s < -jitter_s or self._late_frames >= STEP_FRAMES:
            self.interval_s, self.arrival_s, self.shift_s = now_s - self.arrival_s, now_s, late_s
            self._averaged_frames, self._late_frames = 1, 0
            return True
        self.interval_s, self.shift_s = interval_s, 0.0
        if not self._late_frames:
            self._averaged_frames = min(self._averaged_frames + 1, AVERAGED_FRAMES)
            self.shift_s = late_s / self._averaged_frames
        self.arrival_s += interval_s + self.shift_s
        return True

    def _was_set_back(self, tick: int) -> bool:
        if not self._backward_frames or tick < self._backward_tick:
            self._backward_frames = 1
        elif tick > self._backward_tick:
            self._backward_frames += 1
        self._backward_tick = tick
        return self._backward_frames >= STEP_FRAMES
