"""The core and the executor in a row: what a vehicle's controller and a fleet's have in common."""

from uavsim.control.params import ControlParams
from uavsim.control.tracking.context import LateralController, LongitudinalController
from uavsim.control.tracking.core import PathTrackingCore, PathTrackingCycleOutput
from uavsim.control.tracking.gcp_executor import GcpCommandExecutor
from uavsim.control.trajectory.curve import Trajectory2D
from uavsim.geometry.planar import Twist2D


class BodyTracker:
    def __init__(
        self,
        params: ControlParams,
        lateral: LateralController | None = None,
        longitudinal: LongitudinalController | None = None,
    ) -> None:
        self._core = PathTrackingCore(params, lateral, longitudinal)
        self.executor = GcpCommandExecutor(params)

    def start(self, trajectory: Trajectory2D, beta_rad: float = 0.0) -> None:
        self._core.start(trajectory, beta_rad)
        self.executor.reset(beta_rad)

    def skip_to(self, arc_length_m: float) -> None:
        self._core.skip_to(arc_length_m)

    def limit_speed(self, speed_mps: float) -> None:
        self._core.speed_limit_mps = speed_mps

    def fail(self, reason: str) -> PathTrackingCycleOutput:
        output = self._core.fail(reason)
        self._execute(output, 0.0)
        return output

    def cancel(self) -> PathTrackingCycleOutput:
        output = self._core.cancel()
        self._execute(output, 0.0)
        return output

    def _execute(self, output: PathTrackingCycleOutput, dt_s: float) -> Twist2D:
        if output.command is None:
            return self.executor.stop()
        return self.executor.execute(output.command, dt_s)
