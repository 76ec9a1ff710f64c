"""An extended Kalman filter over the pose and the errors of the wheels.

It runs at the moments that Detour's frames show, which lie in the past. The present pose is that
estimate carried forward by the wheels.
"""

import math

import numpy as np
import numpy.typing as npt

from uavsim.estimation.odometry import OdometrySample
from uavsim.estimation.params import EstimationParams
from uavsim.geometry.planar import Pose2D
from uavsim.geometry.pose import wrap_angle

# SCALE: true over nominal radius, less 1. SPIN: the further scale of turning. BEND: radians turned
# unseen for each metre forward or left, as unequal wheels cause. SKEW: the angle between true and
# reported travel. DELAY: the latency beyond the configured one.
STATES = 9
X, Y, YAW, SCALE, SPIN, BEND_X, BEND_Y, SKEW, DELAY = range(STATES)

# Prior standard deviations, for wheels that differ by about 0.2 %.
SPIN_ERROR = 0.002
BEND_ERROR_RAD_PER_M = 0.0015
SKEW_ERROR_RAD = 0.001
# Load and wear change the wheels: how far each of those errors wanders in 1 m.
WANDER = 0.0001
# Creep at rest, in 1 s. It keeps the filter listening however long the robot stands.
CREEP_M = 0.0002
CREEP_RAD = 0.0001

_IDENTITY = np.eye(STATES)


class PoseFilter:
    """A Kalman filter that predicts by the wheels, corrects by Detour, and learns wheel errors."""

    def __init__(self, params: EstimationParams, pose: Pose2D, sample: OdometrySample) -> None:
        self.sample = sample  # the moment that the estimate is for
        self._params = params
        self._state = [*pose, params.wheel_scale - 1, *[0.0] * (STATES - SPIN)]
        noise = [params.detour_noise_m] * 2 + [math.radians(params.detour_noise_deg)]
        bends = [BEND_ERROR_RAD_PER_M] * 2
        wheels = [params.wheel_radius_error, SPIN_ERROR, *bends, SKEW_ERROR_RAD]
        self._noise = np.diag(np.square(noise))
        self._covariance = np.diag(np.square([*noise, *wheels, params.latency_error_s]))

    @property
    def wheel_scale(self) -> float:
        return 1 + self._state[SCALE]

    def pose_at(self, sample: OdometrySample) -> Pose2D:
        return self._after(self.sample.pose_in_odometry.relative(sample.pose_in_odometry))

    def expected_frame(self) -> Pose2D:
        """What Detour should report for the filter's moment."""
        pose = Pose2D(*self._state[:SCALE])
        return pose.advanced(self.sample.twist_in_body, -self._state[DELAY])

    def expected_error(self) -> tuple[float, float]:
        """Of `expected_frame`: 1 sigma in metres and in radians."""
        variance = self._covariance.diagonal().tolist()
        twist = self.sample.twist_in_body
        return (
            math.sqrt(max(variance[X], variance[Y]) + variance[DELAY] * twist.speed_mps**2),
            math.sqrt(variance[YAW] + variance[DELAY] * twist.omega_radps**2),
        )

    def predict(self, sample: OdometrySample) -> None:
        before, state = self.sample, self._state
        step = before.pose_in_odometry.relative(sample.pose_in_odometry)
        pose = self._after(step)
        east_m, north_m = pose.x_m - state[X], pose.y_m - state[Y]
        jacobian = _IDENTITY.copy()
        jacobian[X, YAW] = jacobian[X, SKEW] = -north_m
        jacobian[Y, YAW] = jacobian[Y, SKEW] = east_m
        jacobian[X, SCALE], jacobian[Y, SCALE] = east_m, north_m
        jacobian[YAW, SCALE] = jacobian[YAW, SPIN] = step.yaw_rad
        jacobian[YAW, BEND_X], jacobian[YAW, BEND_Y] = step.x_m, step.y_m

        travel = math.hypot(step.x_m, step.y_m) + abs(step.yaw_rad)
        elapsed_s = abs(sample.time_s - before.time_s)
        position_m2 = self._params.wheel_drift_m**2 * travel + CREEP_M**2 * elapsed_s
        position_m2 += abs(sample.unseen_m2 - before.unseen_m2)
        yaw_rad2 = math.radians(self._params.wheel_drift_deg) ** 2 * travel
        yaw_rad2 += CREEP_RAD**2 * elapsed_s + abs(sample.unseen_rad2 - before.unseen_rad2)
        wander = [WANDER**2 * travel] * (DELAY - SCALE)

        self._covariance = jacobian @ self._covariance @ jacobian.T
        self._covariance.flat[:: STATES + 1] += [position_m2, position_m2, yaw_rad2, *wander, 0.0]
        state[:SCALE] = pose
        self.sample = sample

    def correct(self, frame: Pose2D, heading_only: bool = False) -> None:
        expected = self.expected_frame()
        innovation = [
            frame.x_m - expected.x_m,
            frame.y_m - expected.y_m,
            wrap_angle(frame.yaw_rad - expected.yaw_rad),
        ]
        observation = _IDENTITY[:SCALE].copy()
        observation[:, DELAY] -= self.sample.twist_in_body.rotated(expected.yaw_rad)
        if heading_only:
            observation[:YAW] = 0.0
        cross = observation @ self._covariance
        gain = cross.T @ _inverse((cross @ observation.T + self._noise).tolist())
        covariance = self._covariance - gain @ cross
        self._covariance = (covariance + covariance.T) / 2
        self._state = (gain @ innovation + self._state).tolist()

    def loosen(self, position_m: float, yaw_rad: float) -> None:
        """Admit that the pose may be off by this much, through no lasting fault of the wheels."""
        self._covariance[:SCALE, :SCALE] += np.diag(np.square([position_m, position_m, yaw_rad]))

    def _after(self, step: Pose2D) -> Pose2D:
        x_m, y_m, yaw_rad, scale, spin, bend_x, bend_y, skew_rad, _ = self._state
        extra_rad = (scale + spin) * step.yaw_rad + bend_x * step.x_m + bend_y * step.y_m
        course_rad = yaw_rad + skew_rad + extra_rad / 2
        cos, sin = (1 + scale) * math.cos(course_rad), (1 + scale) * math.sin(course_rad)
        return Pose2D(
            x_m + cos * step.x_m - sin * step.y_m,
            y_m + sin * step.x_m + cos * step.y_m,
            wrap_angle(yaw_rad + step.yaw_rad + extra_rad),
        )


def _inverse(matrix: list[list[float]]) -> npt.NDArray[np.float64]:
    """Of a symmetric 3×3. LAPACK would wake OpenBLAS's threads, which can cost milliseconds."""
    (a, b, c), (_, d, e), (_, _, f) = matrix
    first = [d * f - e * e, c * e - b * f, b * e - c * d]
    middle = b * c - a * e
    cofactors = [first, [first[1], a * f - c * c, middle], [first[2], middle, a * d - b * b]]
    return np.asarray(np.array(cofactors) / (a * first[0] + b * first[1] + c * first[2]))
