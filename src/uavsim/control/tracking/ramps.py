"""Limits on a command and on how fast it changes."""

import math

LONGEST_STEP_S = 0.1  # a late cycle must not make up for lost time in one jump


def clamped(value: float, limit: float) -> float:
    return max(-limit, min(value, limit))


def ramped(value: float, target: float, rate_per_s: float, dt_s: float) -> float:
    step = rate_per_s * min(dt_s, LONGEST_STEP_S)
    return max(value - step, min(target, value + step))


def braking_speed(remaining: float, deceleration: float, approach_time_s: float) -> float:
    """The speed that stops in `remaining`, in metres or in radians.

    Constant braking has an infinite gain at its end, which a lagging drive overshoots. This eases
    into `remaining / approach_time_s`.
    """
    knee = deceleration * approach_time_s
    return math.sqrt(knee**2 + 2 * deceleration * max(remaining, 0.0)) - knee
