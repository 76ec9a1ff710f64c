"""Stanley steering for a body that can move sideways and turn independently."""

import math

from uavsim.control.params import ControlParams
from uavsim.control.tracking.context import PathTrackingContext
from uavsim.control.tracking.gcp import LateralControlCommand
from uavsim.control.tracking.ramps import clamped


class StanleyLateralController:
    """Steers sideways by Stanley's law, and turns by the curvature ahead and the heading error."""

    def __init__(self, params: ControlParams) -> None:
        self._params = params

    def compute(self, context: PathTrackingContext) -> LateralControlCommand:
        params, projection = self._params, context.projection
        speed_mps = context.reference_speed_mps
        if context.has_valid_velocity and not params.use_reference_speed:
            speed_mps = context.actual_longitudinal_speed_mps
        # The lateral error is seen along the direction of travel, so it keeps its sign in reverse.
        common_rad = math.atan2(
            params.lateral_gain_per_s * projection.lateral_error_m,
            abs(speed_mps) + params.softening_mps,
        )
        correction_per_m = params.heading_gain_per_m * projection.heading_error_rad
        curvature_per_m = context.preview_curvature_per_m + correction_per_m
        return LateralControlCommand(
            clamped(common_rad, math.radians(params.max_common_angle_deg)),
            context.direction * math.atan(params.gcp_radius_m * curvature_per_m),
        )

    def reset(self) -> None:
        """This law keeps nothing from one cycle to the next."""
