"""Detour's pose with the wheels' velocity, which is quicker and quieter than Detour's."""

import math

from uavsim.control.messages import ChassisFeedback, VehicleState
from uavsim.estimation.detour_provider import DetourVehicleStateProvider
from uavsim.estimation.odometry import WheelOdometry, low_pass
from uavsim.estimation.params import EstimationParams
from uavsim.geometry.planar import Pose2D, Twist2D

ABSURD_SPEED = 50.0  # m/s or rad/s: a corrupt frame, not a measurement


class WheelFeedbackVehicleStateProvider:
    """Joins the pose from Detour with the velocity that the wheels measure."""

    def __init__(
        self, params: EstimationParams, odometry: WheelOdometry, detour: DetourVehicleStateProvider
    ) -> None:
        self.usable = False  # whether the last feedback was
        self._filter_s = params.wheel_filter_s
        self._odometry = odometry
        self._detour = detour
        self._filtered: Twist2D | None = None
        self._has_time_base = False

    def update(self, chassis: ChassisFeedback) -> None:
        """Feedback that is not finite counts as a missed cycle."""
        sample = chassis.twist_in_body
        self.usable = math.isfinite(chassis.time_s) and all(
            abs(part) < ABSURD_SPEED for part in sample
        )
        if not self.usable:
            return
        step_s = self._odometry.add(chassis)
        self._has_time_base |= step_s > 0
        self._filtered = low_pass(
            self._filtered or sample, sample, step_s, self._filter_s, self._filter_s
        )

    def try_get_wheel_twist(self) -> tuple[Twist2D, float] | None:
        """The filtered twist in the body frame and its time, whatever the state of Detour."""
        if self.usable and self._has_time_base and self._filtered is not None:
            return self._filtered, self._odometry.chassis_time_s
        return None

    def try_get_state(self) -> VehicleState | None:
        state = self._detour.try_get_state() if self.usable else None
        return None if state is None else self.state_at(state.pose_in_world)

    def try_get_heading_rad(self) -> float | None:
        return self._detour.try_get_heading_rad() if self.usable else None

    def begin_post_rotation_position_recovery(self) -> None:
        self._detour.begin_post_rotation_position_recovery()

    def state_at(self, pose_in_world: Pose2D) -> VehicleState:
        wheels = self.try_get_wheel_twist()
        twist = wheels[0] if wheels else Twist2D()
        return VehicleState(self._odometry.chassis_time_s, pose_in_world, twist, bool(wheels))
