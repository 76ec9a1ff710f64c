"""Turning on the spot, by Detour's heading or by counting on the wheels."""

import math

from uavsim.control.params import ControlParams
from uavsim.control.tracking.ramps import braking_speed, ramped
from uavsim.geometry.number_checks import require_finite

_BRAKING_SHARE = 0.75  # of the ramp; the rest makes up for the drive's lag
_AIM_SHARE = 0.25  # of the tolerance; the rest is for coasting and noise


class SpinController:
    """Turns a body on the spot by a given angle. Lower `rate_limit_degps` to slow it down."""

    rate_limit_degps = math.inf

    def __init__(self, params: ControlParams) -> None:
        self._params = params
        self._turn_rad: float | None = None
        self.pause()

    def start(self, turn_rad: float) -> None:
        """Any size, left positive."""
        require_finite("turn_rad", turn_rad)
        self._turn_rad = turn_rad
        self.pause()

    def pause(self) -> None:
        """The body was stopped from outside: ramp up from rest again."""
        self._command_radps = 0.0
        self._sense = 0.0  # of the approach under way; 0 while stopping or standing

    def compute(self, turned_rad: float, omega_radps: float, dt_s: float) -> float | None:
        """The yaw rate to command, or None once settled. `turned_rad` is not wrapped."""
        if self._turn_rad is None:
            return None
        require_finite("spin feedback", turned_rad, omega_radps, dt_s)
        params, error_deg = self._params, math.degrees(self._turn_rad - turned_rad)
        if abs(error_deg) > params.spin_tolerance_deg:
            self._sense = math.copysign(1.0, error_deg)
        elif self._sense * error_deg <= _AIM_SHARE * params.spin_tolerance_deg:
            self._sense = 0.0
        still = abs(math.degrees(omega_radps)) <= params.spin_stopped_rate_degps
        if self._sense == 0 and self._command_radps == 0 and still:
            self._turn_rad = None
            return None

        ramp_degps2 = params.spin_acceleration_degps2
        braking_degps = braking_speed(
            abs(error_deg), _BRAKING_SHARE * ramp_degps2, params.spin_approach_time_s
        )
        top_degps = min(params.spin_max_rate_degps, self.rate_limit_degps)
        rate_degps = max(params.spin_min_rate_degps, min(braking_degps, top_degps))
        wanted_radps = self._sense * math.radians(rate_degps)
        self._command_radps = ramped(
            self._command_radps, wanted_radps, math.radians(ramp_degps2), max(dt_s, 0.0)
        )
        return self._command_radps


class WheelTurnCounter:
    """The wheels' yaw rate, summed by trapezoids. Slip and radius error accumulate in it."""

    def __init__(self) -> None:
        self.turned_rad = 0.0
        self._last: tuple[float, float] | None = None

    def add(self, omega_radps: float, time_s: float) -> None:
        """`time_s` is the sample's own. One that is not newer than the last is ignored."""
        require_finite("wheel sample", omega_radps, time_s)
        if self._last is not None:
            last_radps, last_s = self._last
            if time_s <= last_s:
                return
            self.turned_rad += (last_radps + omega_radps) / 2 * (time_s - last_s)
        self._last = omega_radps, time_s
