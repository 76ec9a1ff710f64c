"""An extended Kalman filter over the pose, the errors of the wheels, and those of Detour.

It runs at the moments that Detour's frames show, which lie in the past. The present pose is that
estimate carried forward by the wheels.
"""

import math
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from uavsim.estimation.detour_noise import NoiseSplit, persistence
from uavsim.estimation.odometry import OdometrySample
from uavsim.estimation.params import LONGEST_LATENCY_S, EstimationParams
from uavsim.geometry.planar import Pose2D
from uavsim.geometry.pose import wrap_angle

Floats = npt.NDArray[np.float64]

# SCALE: true over nominal radius, less 1. SPIN: the further scale of turning. BEND: radians turned
# unseen for each metre forward or left, as unequal wheels cause. SKEW: the angle between true and
# reported travel. DELAY: the latency beyond the configured one. BIAS: the first of three, the
# correlated part of Detour's error in x, y and yaw, in units of its own standard deviation.
STATES = 12
X, Y, YAW, SCALE, SPIN, BEND_X, BEND_Y, SKEW, DELAY, BIAS = range(STATES - 2)

# Prior standard deviations, for wheels that differ by about 0.2 %.
SPIN_ERROR = 0.002
BEND_ERROR_RAD_PER_M = 0.0015
SKEW_ERROR_RAD = 0.001
# Load and wear change the wheels: how far each of those errors wanders in 1 m.
WANDER = 0.0001
# Creep at rest, in 1 s. It keeps the filter listening however long the robot stands.
CREEP_M = 0.0002
CREEP_RAD = 0.0001
# Clocks drift and computers get busy: how far the latency wanders in 1 s, and from frame to frame.
LATENCY_WANDER_S = 0.0005
LATENCY_NOISE_S = 0.001

# A bias that grows larger or changes faster than noise does is slip or a small jump.
LARGEST_BIAS_SIGMAS = 3.3
FASTEST_BIAS_SIGMAS = 6.0
BIAS_CHANGE_S = 0.45  # over which a change is summed
FOLLOWING_S = 0.7  # the time constant with which the pose then takes it over

_IDENTITY = np.eye(STATES)


class Latency(NamedTuple):
    """The age of a pose in the cycle that first sees it, and how far off that may be (1 sigma)."""

    mean_s: float
    error_s: float


class PoseFilter:
    """Predicts by the wheels and corrects by Detour. It learns wheel errors and the latency.

    The latency shows whenever the speed changes, since a frame trails by speed × latency.
    """

    def __init__(
        self, params: EstimationParams, frame: Pose2D, sample: OdometrySample, latency: Latency
    ) -> None:
        self.sample = sample  # the moment that the estimate is for
        self._params = params
        self._state = [*frame, params.wheel_scale - 1, *[0.0] * (STATES - SPIN)]
        self._state[DELAY] = latency.mean_s - params.detour_latency_s
        bends = [BEND_ERROR_RAD_PER_M] * 2
        wheels = [params.wheel_radius_error, SPIN_ERROR, *bends, SKEW_ERROR_RAD]
        self._covariance = np.diag(np.square([1, 1, 1, *wheels, latency.error_s, 1, 1, 1]))
        self._position_noise = NoiseSplit(params.detour_noise_m)
        self._heading_noise = NoiseSplit(math.radians(params.detour_noise_deg))
        self._residual: Floats | None = None  # of the last frame, after it was used
        self._corrected_s = sample.time_s
        self._bias_change = np.zeros(3)
        self._unfollowed = np.zeros(3)  # what was taken from the bias and is not yet in the pose
        self.correct(frame)

    @property
    def wheel_scale(self) -> float:
        return 1 + self._state[SCALE]

    @property
    def latency(self) -> Latency:
        mean_s = max(self._params.detour_latency_s + self._state[DELAY], 0.0)  # against rounding
        return Latency(mean_s, math.sqrt(self._covariance[DELAY, DELAY]))

    def pose_at(self, sample: OdometrySample) -> Pose2D:
        return self._after(self.sample.pose_in_odometry.relative(sample.pose_in_odometry))

    def expected_frame(self) -> Pose2D:
        """What Detour should report for the filter's moment."""
        offset = self._bias_sigmas() * self._state[BIAS:] + self._unfollowed
        x_m, y_m, yaw_rad = (offset + self._state[:SCALE]).tolist()
        return Pose2D(x_m, y_m, wrap_angle(yaw_rad))

    def expected_error(self) -> tuple[float, float]:
        """Of `expected_frame`: 1 sigma in metres and in radians."""
        observation = self._observation()
        x_m2, y_m2, yaw_rad2 = (observation @ self._covariance * observation).sum(axis=1).tolist()
        return math.sqrt(max(x_m2, y_m2)), math.sqrt(yaw_rad2)

    def predict(self, sample: OdometrySample) -> None:
        before, state = self.sample, self._state
        step = before.pose_in_odometry.relative(sample.pose_in_odometry)
        pose = self._after(step)
        east_m, north_m = pose.x_m - state[X], pose.y_m - state[Y]
        elapsed_s = abs(sample.time_s - before.time_s)
        kept = persistence(elapsed_s, self._params.detour_correlation_s)
        jacobian = _IDENTITY.copy()
        jacobian[X, YAW] = jacobian[X, SKEW] = -north_m
        jacobian[Y, YAW] = jacobian[Y, SKEW] = east_m
        jacobian[X, SCALE], jacobian[Y, SCALE] = east_m, north_m
        jacobian[YAW, SCALE] = jacobian[YAW, SPIN] = step.yaw_rad
        jacobian[YAW, BEND_X], jacobian[YAW, BEND_Y] = step.x_m, step.y_m
        jacobian[BIAS:] *= kept

        travel = math.hypot(step.x_m, step.y_m) + abs(step.yaw_rad)
        position_m2 = self._params.wheel_drift_m**2 * travel + CREEP_M**2 * elapsed_s
        position_m2 += abs(sample.unseen_m2 - before.unseen_m2)
        yaw_rad2 = math.radians(self._params.wheel_drift_deg) ** 2 * travel
        yaw_rad2 += CREEP_RAD**2 * elapsed_s + abs(sample.unseen_rad2 - before.unseen_rad2)
        wander = [WANDER**2 * travel] * (DELAY - SCALE)
        detour = [LATENCY_WANDER_S**2 * elapsed_s, *[1 - kept**2] * 3]

        self._covariance = jacobian @ self._covariance @ jacobian.T
        self._covariance.flat[:: STATES + 1] += [*[position_m2] * 2, yaw_rad2, *wander, *detour]
        followed = self._unfollowed * (1 - persistence(elapsed_s, FOLLOWING_S))
        self._unfollowed = self._unfollowed - followed
        state[:SCALE] = (followed + pose).tolist()
        state[BIAS:] = [kept * bias for bias in state[BIAS:]]
        self.sample = sample

    def correct(self, frame: Pose2D, heading_only: bool = False) -> None:
        innovation = np.subtract(frame, self.expected_frame())
        innovation[YAW] = wrap_angle(innovation[YAW])
        observation = self._observation()
        position_m2 = self._position_noise.white_variance
        noise = np.diag([position_m2, position_m2, self._heading_noise.white_variance])
        mistimed = LATENCY_NOISE_S * observation[:, DELAY]
        if heading_only:
            observation[:YAW] = mistimed[:YAW] = 0.0
        cross = observation @ self._covariance
        spread = cross @ observation.T + noise + np.outer(mistimed, mistimed)
        gain = cross.T @ _inverse(spread.tolist())
        covariance = self._covariance - gain @ cross
        self._covariance = (covariance + covariance.T) / 2
        change = gain @ innovation
        latency_s = self.latency.mean_s + change[DELAY]
        if change[DELAY] and (excess_s := latency_s - min(max(latency_s, 0), LONGEST_LATENCY_S)):
            # The pose gives back what was put down to a latency that cannot be.
            change -= excess_s * self._covariance[DELAY] / self._covariance[DELAY, DELAY]
        self._state = (change + self._state).tolist()

        interval_s = abs(self.sample.time_s - self._corrected_s)
        self._corrected_s = self.sample.time_s
        self._limit_bias(change[BIAS:], interval_s)
        if self._residual is not None and not heading_only:
            x_m, y_m, yaw_rad = (innovation - self._residual).tolist()
            kept = persistence(interval_s, self._params.detour_correlation_s)
            self._position_noise.add((x_m**2 + y_m**2) / 2, kept)
            self._heading_noise.add(yaw_rad**2, kept)
        self._residual = None if heading_only else innovation - observation @ change

    def loosen(self, position_m: float, yaw_rad: float) -> None:
        """Admit that the pose may be off by this much, through no lasting fault of the wheels."""
        self._covariance[:SCALE, :SCALE] += np.diag(np.square([position_m, position_m, yaw_rad]))
        self._residual = None

    def loosen_latency(self, error_s: float) -> None:
        """Admit that the latency may have changed by this much."""
        self._covariance[DELAY, DELAY] += error_s**2

    def _bias_sigmas(self) -> Floats:
        position_m = self._position_noise.correlated_sigma
        return np.array([position_m, position_m, self._heading_noise.correlated_sigma])

    def _observation(self) -> Floats:
        observation = _IDENTITY[:SCALE].copy()
        observation[:, DELAY] -= self.sample.twist_in_body.rotated(self._state[YAW])
        observation[:, BIAS:] = np.diag(self._bias_sigmas())
        return observation

    def _limit_bias(self, change: Floats, interval_s: float) -> None:
        """Take from the bias what cannot be noise, or the pose would trail a slip for long."""
        sigmas, params = self._bias_sigmas(), self._params
        self._bias_change = persistence(interval_s, BIAS_CHANGE_S) * self._bias_change + change
        usual = math.sqrt(BIAS_CHANGE_S / (BIAS_CHANGE_S + params.detour_correlation_s))
        for axes, noise in (
            (slice(YAW), self._position_noise),
            (slice(YAW, None), self._heading_noise),
        ):
            bias, recent = np.array(self._state[BIAS:][axes]), self._bias_change[axes]
            whole = noise.sigma / noise.correlated_sigma
            if math.hypot(*recent) > FASTEST_BIAS_SIGMAS * usual * whole:
                excess, self._bias_change[axes] = recent.copy(), 0.0
            elif (size := math.hypot(*bias)) > LARGEST_BIAS_SIGMAS * whole:
                excess = bias * (1 - LARGEST_BIAS_SIGMAS * whole / size)
            else:
                continue
            taken = np.zeros(3)
            taken[axes] = excess
            self._state[BIAS:] = (self._state[BIAS:] - taken).tolist()
            self._unfollowed = self._unfollowed + sigmas * taken

    def _after(self, step: Pose2D) -> Pose2D:
        x_m, y_m, yaw_rad, scale, spin, bend_x, bend_y, skew_rad = self._state[:DELAY]
        extra_rad = (scale + spin) * step.yaw_rad + bend_x * step.x_m + bend_y * step.y_m
        course_rad = yaw_rad + skew_rad + extra_rad / 2
        cos, sin = (1 + scale) * math.cos(course_rad), (1 + scale) * math.sin(course_rad)
        return Pose2D(
            x_m + cos * step.x_m - sin * step.y_m,
            y_m + sin * step.x_m + cos * step.y_m,
            wrap_angle(yaw_rad + step.yaw_rad + extra_rad),
        )


def _inverse(matrix: list[list[float]]) -> Floats:
    """Of a symmetric 3×3. LAPACK would wake OpenBLAS's threads, which can cost milliseconds."""
    (a, b, c), (_, d, e), (_, _, f) = matrix
    first = [d * f - e * e, c * e - b * f, b * e - c * d]
    middle = b * c - a * e
    cofactors = [first, [first[1], a * f - c * c, middle], [first[2], middle, a * d - b * b]]
    return np.asarray(np.array(cofactors) / (a * first[0] + b * first[1] + c * first[2]))
