"""Drives one vehicle along a trajectory."""

from collections.abc import Callable

from uavsim.control.messages import VehicleStateProvider
from uavsim.control.params import ControlParams
from uavsim.control.tracking.body import BodyTracker
from uavsim.control.tracking.context import LateralController, LongitudinalController
from uavsim.control.tracking.core import PathTrackingCycleOutput
from uavsim.geometry.planar import Twist2D


class ParkingGeometricController(BodyTracker):
    """Drives one vehicle along a trajectory, by the state that its provider gives.

    Sends a body twist on every cycle, and a stop as soon as it fails or is cancelled.
    """

    def __init__(
        self,
        params: ControlParams,
        provider: VehicleStateProvider,
        send_body_twist: Callable[[Twist2D], object],
        lateral: LateralController | None = None,
        longitudinal: LongitudinalController | None = None,
    ) -> None:
        super().__init__(params, lateral, longitudinal)
        self._provider, self._send_body_twist = provider, send_body_twist

    def initial_twist(self) -> Twist2D | None:
        """What to align the standing wheels to after a start or a pause. None without a state."""
        if (state := self._provider.try_get_state()) is None:
            return None
        return self.executor.align(self._core.initial_command(state.pose_in_world))

    def compute(self, dt_s: float) -> PathTrackingCycleOutput:
        if (state := self._provider.try_get_state()) is None:
            output = self._core.pause_for_unavailable_state()
        else:
            pose, twist = state.pose_in_world, state.twist_in_body
            output = self._core.compute(pose, twist, state.has_valid_velocity, dt_s)
        self._execute(output, dt_s)
        return output

    def _execute(self, output: PathTrackingCycleOutput, dt_s: float) -> Twist2D:
        twist_in_body = super()._execute(output, dt_s)
        self._send_body_twist(twist_in_body)
        return twist_in_body
