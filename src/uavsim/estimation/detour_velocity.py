"""The velocity that Detour's accepted poses imply. Detour reports none itself."""

from uavsim.estimation.odometry import low_pass
from uavsim.estimation.params import EstimationParams
from uavsim.geometry.planar import Pose2D, Twist2D


class DetourVelocity:
    def __init__(self, params: EstimationParams, frame: Pose2D, time_s: float) -> None:
        self.twist_in_body: Twist2D | None = None
        self.frame = frame
        self.time_s = time_s
        self._params = params

    def add(self, frame: Pose2D, time_s: float, standstill: bool) -> None:
        step, interval_s = self.frame.relative(frame), time_s - self.time_s
        self.frame, self.time_s = frame, time_s
        if standstill:
            self.twist_in_body = Twist2D()
        elif interval_s > 0:
            chord = Twist2D(step.x_m / interval_s, step.y_m / interval_s, step.yaw_rad / interval_s)
            sample = chord.rotated(-step.yaw_rad / 2)
            self.twist_in_body = low_pass(
                self.twist_in_body or sample,
                sample,
                interval_s,
                self._params.detour_linear_filter_s,
                self._params.detour_angular_filter_s,
            )
