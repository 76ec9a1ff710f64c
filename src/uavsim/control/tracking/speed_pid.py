"""The reference speed as feed-forward, trimmed by a PID on the speed along beta."""

from uavsim.control.params import ControlParams
from uavsim.control.tracking.context import PathTrackingContext
from uavsim.control.tracking.ramps import LONGEST_STEP_S, clamped


class PidLongitudinalController:
    """The reference speed, with a bounded PID correction from the measured one."""

    def __init__(self, params: ControlParams) -> None:
        self._params = params
        self.reset()

    def reset(self) -> None:
        self._integral_mps = 0.0
        self._last_error_mps: float | None = None

    def compute_speed_mps(self, context: PathTrackingContext) -> float:
        params, reference_mps = self._params, context.reference_speed_mps
        if reference_mps == 0 or not context.has_valid_velocity:
            self.reset()
            return clamped(reference_mps, params.max_speed_mps)

        error_mps = reference_mps - context.actual_longitudinal_speed_mps
        error_mps -= clamped(error_mps, params.speed_deadband_mps)
        growth_mps = params.speed_ki_per_s * error_mps * min(context.dt_s, LONGEST_STEP_S)
        self._integral_mps = clamped(self._integral_mps + growth_mps, params.max_integral_mps)
        correction_mps = params.speed_kp * error_mps + self._integral_mps
        if self._last_error_mps is not None and context.dt_s > 0:
            correction_mps += params.speed_kd_s * (error_mps - self._last_error_mps) / context.dt_s
        self._last_error_mps = error_mps

        # The measured speed lags, so unbounded feedback would stall the last centimetres.
        correction_mps = clamped(correction_mps, params.max_correction_share * abs(reference_mps))
        return clamped(reference_mps + correction_mps, params.max_speed_mps)
