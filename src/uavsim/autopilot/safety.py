"""The safety filter: what a model may not do, and when its run has gone wrong."""

import math
from collections import deque

from uavsim.autopilot.actions import FORWARD, LEFT, RIGHT, STOP, Decision, Wish
from uavsim.autopilot.params import AutopilotParams
from uavsim.autopilot.policy import SPEED_KEY, reading
from uavsim.sim.command import Values
from uavsim.sim.descriptors import LEFT_RANGE_KEY, RANGE_KEY, RIGHT_RANGE_KEY

TIME_SLACK_S = 1e-6  # times are sums of floats
_STOP_WINDOW_S = 10.0
_UNMEASURED_SPEED_MPS = 0.5  # a real KS0223 has no speedometer
_TOP_SPEED_MPS = 0.8  # of a KS0223 with strong motors
_USUAL_INTERVAL_S = 0.14  # which the headway covers
_LEAST_REPEAT_S = 4.0  # a fast loop repeats a command many times in one ordinary corner


class SafetyFilter:
    """For one run. With `autopilot.safety` off it only counts repeats."""

    unsaved = ("_params",)

    def __init__(self, params: AutopilotParams) -> None:
        self._params = params
        self._blocked_until_s = -math.inf
        self._stop_times_s: deque[float] = deque(maxlen=params.most_emergency_stops)
        self._moving_since_s: float | None = None
        self._repeated, self._repeated_since_s = "", 0.0
        self.stop_active = False
        self.stop_count = 0
        self.repeat_count = 0
        self.guard_reason = ""  # why the last decision is not the model's own
        self.end_reason = ""

    def apply(self, time_s: float, gap_s: float, wish: Wish, telemetry: Values) -> Decision:
        """`gap_s` is the time since the step before."""
        params = self._params
        decision = wish.decision(may_reverse=params.may_reverse or not params.safety)
        self.guard_reason = "" if decision == wish.decision() else "Reversing is not allowed."
        if params.safety:
            decision = self._limit(time_s, self._block(time_s, gap_s, decision, telemetry))
        self._count_repeats(time_s, decision.name)
        return decision

    def halted(self) -> None:
        """The vehicle was stopped without a decision, so it ramps up again."""
        self._moving_since_s = None

    def _hazard(self, gap_s: float, telemetry: Values) -> str:
        params = self._params
        speed_mps = (
            reading(telemetry, SPEED_KEY) if SPEED_KEY in telemetry else _UNMEASURED_SPEED_MPS
        )
        # A slow loop drives blindly for longer, and gives a standing vehicle time to gather speed.
        longer_s = max(params.loop_interval_s - _USUAL_INTERVAL_S, 0.0)
        blind_m = longer_s * max(speed_mps, _TOP_SPEED_MPS * params.throttle_max)
        for key, where, least_m in (
            # A fixed distance that stops in time would keep a slow vehicle out of tight corners.
            (RANGE_KEY, "ahead", params.front_stop_m + params.headway_s * speed_mps + blind_m),
            (LEFT_RANGE_KEY, "to the left", params.side_stop_m),
            (RIGHT_RANGE_KEY, "to the right", params.side_stop_m),
        ):
            if 0 < (range_m := reading(telemetry, key)) < least_m:
                return f"An obstacle is {range_m:.2f} m {where}."
        if gap_s > params.loop_interval_s + params.most_delay_s + TIME_SLACK_S:
            return f"The step came {gap_s:.2f} s after the one before."
        return ""

    def _block(self, time_s: float, gap_s: float, wanted: Decision, telemetry: Values) -> Decision:
        """Only forward motion is blocked: turning on the spot is the way out."""
        params = self._params
        hazard = self._hazard(gap_s, telemetry)
        held = time_s < self._blocked_until_s - TIME_SLACK_S
        turning = wanted.name in (LEFT, RIGHT)
        if hazard and not held and not turning and wanted.throttle > 0:
            self._blocked_until_s = time_s + params.hold_s
            self._count_stop(time_s)
        self.stop_active = bool(hazard or held)
        if not self.stop_active or wanted.throttle <= 0:
            return wanted
        self.guard_reason = hazard or "Forward motion is held after an emergency stop."
        return wanted._replace(throttle=0.0) if turning else Decision()

    def _count_stop(self, time_s: float) -> None:
        times_s = self._stop_times_s
        times_s.append(time_s)
        self.stop_count += 1
        if len(times_s) == times_s.maxlen and time_s - times_s[0] <= _STOP_WINDOW_S:
            self.end_reason = f"{len(times_s)} emergency stops within {_STOP_WINDOW_S:g} s."

    def _limit(self, time_s: float, decision: Decision) -> Decision:
        params = self._params
        if decision.throttle <= 0:
            self.halted()
            return decision
        if self._moving_since_s is None:
            self._moving_since_s = time_s
        # A command holds until the next step, so it is given the ramp's value at that time.
        moved_s = time_s - self._moving_since_s + params.loop_interval_s
        share = moved_s / params.ramp_s if moved_s < params.ramp_s else 1.0
        return decision._replace(throttle=min(decision.throttle, params.throttle_max * share))

    def _count_repeats(self, time_s: float, name: str) -> None:
        if name != self._repeated:
            self._repeated, self._repeated_since_s, self.repeat_count = name, time_s, 0
        if name in (STOP, FORWARD):
            return
        self.repeat_count += 1
        if (
            self._params.safety
            and self.repeat_count >= self._params.most_repeats
            and time_s - self._repeated_since_s >= _LEAST_REPEAT_S - TIME_SLACK_S
        ):
            self.end_reason = f"{name} was repeated {self.repeat_count} times."
