"""Joins the lateral and the longitudinal command."""

import math

from uavsim.control.params import ControlParams
from uavsim.control.tracking.gcp import GcpMotionCommand, LateralControlCommand
from uavsim.control.tracking.ramps import clamped


class GcpCommandAllocator:
    """Joins a lateral command and a speed into one for the control points, within their limit."""

    def __init__(self, params: ControlParams) -> None:
        self._max_angle_rad = math.radians(params.max_gcp_angle_deg)

    def allocate(self, lateral: LateralControlCommand, speed_mps: float) -> GcpMotionCommand:
        return GcpMotionCommand(
            speed_mps,
            clamped(lateral.front_angle_rad, self._max_angle_rad),
            clamped(lateral.rear_angle_rad, self._max_angle_rad),
        )
