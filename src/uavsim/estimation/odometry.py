"""Dead reckoning on the raw wheel twist, with a short memory, and what kind of motion it is."""

import math
from collections import deque
from typing import NamedTuple

from uavsim.control.fleet.formation import MEMBER_REACH_M
from uavsim.control.messages import CONTROL_PERIOD_S, ChassisFeedback
from uavsim.estimation.params import EstimationParams
from uavsim.geometry.planar import Pose2D, Twist2D

MEMORY_SAMPLES = 400  # 8 s: more than the longest latency and staleness together
ABRUPT_STOP_MPS = 0.1  # no brake takes this off between two samples
LONGEST_STEP_S = 10.0  # a longer one is a fault of the clock
UNSEEN_ACCELERATION = 0.5  # m/s² and rad/s², 1 sigma, while cycles are missed
CLAMPING_DRAG_M = 0.003  # 1 sigma, over the whole travel of the arms


class OdometrySample(NamedTuple):
    time_s: float
    pose_in_odometry: Pose2D
    twist_in_body: Twist2D
    # Running sums of the motion that the wheels cannot have seen.
    unseen_m2: float
    unseen_rad2: float


class WheelOdometry:
    """Its `time_s` counts from the first sample and never runs backwards."""

    def __init__(self, params: EstimationParams) -> None:
        self._params = params
        self._samples = deque([OdometrySample(0.0, Pose2D(), Twist2D(), 0.0, 0.0)], MEMORY_SAMPLES)
        self._chassis: ChassisFeedback | None = None
        self._moved_s = 0.0
        self.time_s = 0.0
        self.chassis_time_s = 0.0
        self.spinning = False

    @property
    def latest(self) -> OdometrySample:
        return self._samples[-1]

    @property
    def standstill(self) -> bool:
        return self.time_s - self._moved_s > self._params.standstill_s

    def falls_silent(self, chassis: ChassisFeedback) -> bool:
        """Before `add`. A driver that loses its drives reports rest, while the robot rolls on."""
        twist = self.latest.twist_in_body
        speed_mps = twist.speed_mps + abs(twist.omega_radps) * MEMBER_REACH_M
        return speed_mps > ABRUPT_STOP_MPS and not any(chassis.twist_in_body)

    def add(self, chassis: ChassisFeedback) -> float:
        """Returns the time that has passed: 0 for the first sample, or if the clock went back."""
        before, self._chassis = self._chassis, chassis
        self.chassis_time_s = chassis.time_s
        if before is None or chassis.time_s <= before.time_s:
            self._samples[-1] = self.latest._replace(twist_in_body=chassis.twist_in_body)
            return 0.0
        step_s = min(chassis.time_s - before.time_s, LONGEST_STEP_S)
        self.time_s += step_s
        _, pose, twist, unseen_m2, unseen_rad2 = self.latest
        mean = _between(twist, chassis.twist_in_body, 0.5, 0.5)
        if step_s > 1.5 * CONTROL_PERIOD_S and not self._is_still(mean):
            missed = (UNSEEN_ACCELERATION * step_s**2 / 4) ** 2
            unseen_m2 += missed
            unseen_rad2 += missed
        if chassis.clamp_position > 0:
            unseen_m2 += self._params.clamp_drag_m**2 * step_s
        if 0 < (travel := abs(chassis.clamp_position - before.clamp_position)) <= 1:
            unseen_m2 += CLAMPING_DRAG_M**2 * travel
        pose = pose.advanced(mean, step_s)
        self._samples.append(
            OdometrySample(self.time_s, pose, chassis.twist_in_body, unseen_m2, unseen_rad2)
        )
        self._classify(chassis.twist_in_body)
        return step_s

    def at(self, time_s: float) -> OdometrySample:
        """The sample of a moment, or the oldest that is remembered.

        Jitter can place a frame just after the latest sample, whose twist is then held.
        """
        after = self.latest
        if time_s >= after.time_s:
            pose = after.pose_in_odometry.advanced(after.twist_in_body, time_s - after.time_s)
            return after._replace(time_s=time_s, pose_in_odometry=pose)
        for before in reversed(self._samples):
            if before.time_s <= time_s:
                into_s = time_s - before.time_s
                share = into_s / (after.time_s - before.time_s)
                twist = _between(before.twist_in_body, after.twist_in_body, share, share)
                mean = _between(before.twist_in_body, twist, 0.5, 0.5)
                return OdometrySample(
                    time_s,
                    before.pose_in_odometry.advanced(mean, into_s),
                    twist,
                    before.unseen_m2 + share * (after.unseen_m2 - before.unseen_m2),
                    before.unseen_rad2 + share * (after.unseen_rad2 - before.unseen_rad2),
                )
            after = before
        return after

    def _is_still(self, twist: Twist2D) -> bool:
        return (
            twist.speed_mps < self._params.standstill_mps
            and abs(twist.omega_radps) < self._params.standstill_radps
        )

    def _classify(self, twist: Twist2D) -> None:
        if self._is_still(twist):
            self.spinning = False
            return
        self._moved_s = self.time_s
        params, rate_radps = self._params, abs(twist.omega_radps)
        on_the_spot = twist.speed_mps < max(
            params.spin_radius_m * rate_radps, params.standstill_mps
        )
        # A spin lasts through its slow last degrees, until the wheels stop or roll away.
        self.spinning = on_the_spot and (self.spinning or rate_radps >= params.spin_radps)


def low_pass(
    held: Twist2D, sample: Twist2D, interval_s: float, linear_s: float, angular_s: float
) -> Twist2D:
    """A first-order lag for twists at uneven intervals. A time constant of 0 passes the sample."""
    linear = -math.expm1(-interval_s / linear_s) if linear_s else 1.0
    angular = -math.expm1(-interval_s / angular_s) if angular_s else 1.0
    return _between(held, sample, linear, angular)


def _between(first: Twist2D, second: Twist2D, share: float, turn_share: float) -> Twist2D:
    vx, vy, omega = first
    return Twist2D(
        vx + share * (second.vx_mps - vx),
        vy + share * (second.vy_mps - vy),
        omega + turn_share * (second.omega_radps - omega),
    )
