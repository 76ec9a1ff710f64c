"""An extended Kalman filter that holds dead reckoning to GNSS fixes, and learns its errors.

Points are complex numbers: east + north·j, in metres.
"""

import cmath
import math
import statistics
from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uavsim.geometry.pose import wrap_angle
from uavsim.twin.alignment import Alignment
from uavsim.twin.calibration import Calibration, stretch_m_per_deg
from uavsim.twin.messages import VehicleParams

PRECISE_M = 0.2  # such a fix is RTK's

# The state is the rear axle's pose, and then the fields of a `Calibration`.
_EAST, _NORTH, _YAW = range(3)
_SCALE, _OFFSET, _RATIO, _UNDERSTEER, _BIAS, _REAR_SLIP, _DELAY = range(3, 10)
_POSE, _PLACE, _SETTINGS = slice(_SCALE), slice(_YAW), slice(_SCALE, None)
_LEAST = Calibration(0.5, -90.0, 0.05, -1.0, -0.2, -2.0, 0.0)
_MOST = Calibration(2.0, 90.0, 200.0, 20.0, 0.2, 20.0, 2.0)
_DOUBTS = Calibration(0.03, 2.0, 0.03, 1.2, 0.01, 2.0, 0.0)  # sigmas; the ratio's is a share of it
_USUAL_UNDERSTEER_DEG_PER_G, _USUAL_REAR_SLIP_DEG_PER_G = 1.0, 2.0
_DOUBT_AFTER_RESTART = 3.0  # times those sigmas

# What the motion model leaves out, as the sigma that it adds over 1 m, 1 rad or 1 s.
_SLIP_M_PER_ROOT_M = 0.01
_DRIFT_M_PER_ROOT_S = 0.01
_CREEP_M_PER_ROOT_S = 0.15  # speed sensors read zero at a crawl, which only RTK can show
_WANDER_RAD_PER_ROOT_M = 2e-4
_TURN_RAD_PER_ROOT_RAD = 0.003
_SCALE_PER_ROOT_M = 2e-5
_OFFSET_DEG_PER_ROOT_M = 1e-3  # the road's camber and the wind change
_BIAS_RADPS_PER_ROOT_S = 2e-5
_STAMP_S = 0.006  # a fix waits for the next of 50 samples a second

# Learning where the antenna is goes wrong: a car's slow answer to its steering looks the same.
_ANTENNA_SIGMA_M = 1.0
_SLOW_MPS = 1.0

_FINEST_M, _ANYWHERE_M = 0.005, 1e3
_GATE = 4.0**2  # in squared sigmas
_ALIGNED_RAD = 0.12
_WORTH_TURNING_RAD = 0.8
_HALF_TURN_SIGMA = 2 / 3  # facing the other way moves a point by twice its reach, at three sigmas
_LEAST_FIXES = 3
_SCATTER_FIXES = 15
_MEDIAN_STEP = 1.67  # between two fixes of one place, in sigmas


class _Grade(NamedTuple):
    spacing_s: float  # fixes that are closer share their error, and tell nothing new
    patience_s: float  # after so long of refusing fixes, the filter is the one that is wrong
    delay_sigma_s: float


_PRECISE, _COARSE = _Grade(0.08, 3.0, 0.2), _Grade(0.9, 10.0, 0.05)


class Stride(NamedTuple):
    """The motion between two samples, by the current calibration."""

    step_s: float
    arc_m: float
    turn_rad: float  # to the left
    wheels_rad: float | None  # to the right. None if a gyro gave the turn
    rear_slip_deg_per_g: float

    @property
    def slip_rad_per_deg(self) -> float:
        """How far the axle's course turns to the left, for one degree per g of rear slip."""
        if not self.arc_m:
            return 0.0
        speed_mps = self.arc_m / self.step_s
        return -stretch_m_per_deg(speed_mps) * self.turn_rad / abs(self.arc_m)

    @property
    def chord_m(self) -> complex:
        """Ahead + left·j."""
        half_rad = self.turn_rad / 2
        length_m = self.arc_m * (math.sin(half_rad) / half_rad if half_rad else 1.0)
        return cmath.rect(length_m, half_rad + self.rear_slip_deg_per_g * self.slip_rad_per_deg)


class GnssFilter:
    """Until the car has moved far enough to show its heading, fixes go to an `Alignment` instead.

    Attributes:
        is_aligned: The heading is known, so a correction is small unless the filter was lost.
        taken, refused: Counts of fixes.
        restarts: How often it gave up its own pose for that of the fixes.
    """

    def __init__(self, vehicle: VehicleParams, place_m: complex, yaw_rad: float) -> None:
        self.calibration = Calibration.of(vehicle)._replace(
            understeer_deg_per_g=vehicle.understeer or _USUAL_UNDERSTEER_DEG_PER_G,
            rear_slip_deg_per_g=_USUAL_REAR_SLIP_DEG_PER_G,
        )
        self.place_m, self.yaw_rad = place_m, yaw_rad
        self.is_aligned = False
        self.taken = self.refused = self.restarts = 0
        self._wheelbase_m = vehicle.wheelbase
        self._antenna_m = complex(vehicle.gps_forward or 0.0, -vehicle.gps_right)
        self._antenna_sigma_m = _ANTENNA_SIGMA_M if vehicle.gps_forward is None else 0.0
        self._waits_to_learn_delay = vehicle.gps_delay is None
        self._forward_mps = 0.0
        doubts = _DOUBTS._replace(steering_ratio=_DOUBTS.steering_ratio * vehicle.steering_ratio)
        self._doubts = np.diag(np.square(doubts))
        self._covariance = np.diag(np.square([_ANYWHERE_M, _ANYWHERE_M, math.pi, *doubts]))
        self._alignment: Alignment | None = Alignment()
        self._reckoned_m, self._reckoned_rad = 0j, 0.0  # a path that no fix corrects
        self._last: tuple[complex, complex] | None = None  # a fix, and that path's point
        self._scatter_m: deque[float] = deque(maxlen=_SCATTER_FIXES)
        self._since_fix_s, self._since_agreed_s = math.inf, 0.0
        self._sigma_m = _ANYWHERE_M  # of the last fix
        self._misses_m: deque[float] = deque(maxlen=2)  # of the fixes refused in a row

    @property
    def sigmas(self) -> Calibration:
        return Calibration(*np.sqrt(self._covariance.diagonal()[_SETTINGS]).tolist())

    @property
    def is_precise(self) -> bool:
        """RTK fixes are coming."""
        return self._sigma_m <= PRECISE_M and self._since_fix_s < _PRECISE.patience_s

    @property
    def is_lost(self) -> bool:
        return len(self._misses_m) > 1

    def accuracy_m(self, reach_m: float) -> float:
        """The sigma of a point so far from the axle, and at least a fix's, whose error lasts."""
        east, north, yaw = self._covariance.diagonal()[_POSE].tolist()
        sigma_m = math.sqrt(max(east, north) + min(yaw, _HALF_TURN_SIGMA**2) * reach_m**2)
        sigma_m = max(sigma_m, self._sigma_m, min(self._misses_m) if self.is_lost else 0.0)
        late_m = self._waits_to_learn_delay * _PRECISE.delay_sigma_s * self._forward_mps
        return math.hypot(sigma_m, self._antenna_sigma_m, late_m)

    def lose_track(self) -> None:
        """The car may have moved unseen."""
        self.is_aligned, self._alignment, self._last = False, Alignment(), None
        self._since_fix_s = math.inf
        self._forget_pose(_ANYWHERE_M, math.pi)

    def predict(self, stride: Stride) -> None:
        step_s, arc_m, turn_rad, *_ = stride
        chord_m = stride.chord_m
        move_m = chord_m * cmath.rect(1.0, self.yaw_rad)
        self.place_m += move_m
        self.yaw_rad = wrap_angle(self.yaw_rad + turn_rad)
        self._reckoned_m += chord_m * cmath.rect(1.0, self._reckoned_rad)
        self._reckoned_rad += turn_rad
        self._since_fix_s += step_s

        jacobian = np.eye(len(self._covariance))
        jacobian[_PLACE, _YAW] = -move_m.imag, move_m.real
        stretch_m = move_m / self.calibration.speed_scale
        jacobian[_PLACE, _SCALE] = stretch_m.real, stretch_m.imag
        slide_m = 1j * move_m * stride.slip_rad_per_deg
        jacobian[_PLACE, _REAR_SLIP] = slide_m.real, slide_m.imag
        jacobian[_YAW, _SCALE:_REAR_SLIP] = self._turn_slopes(stride)
        way_m = abs(arc_m)
        slip_m2 = _SLIP_M_PER_ROOT_M**2 * way_m + _DRIFT_M_PER_ROOT_S**2 * step_s
        noise = (
            slip_m2, slip_m2,
            _WANDER_RAD_PER_ROOT_M**2 * way_m + _TURN_RAD_PER_ROOT_RAD**2 * abs(turn_rad),
            _SCALE_PER_ROOT_M**2 * way_m, _OFFSET_DEG_PER_ROOT_M**2 * way_m, 0.0, 0.0,
            _BIAS_RADPS_PER_ROOT_S**2 * step_s, 0.0, 0.0,
        )  # fmt: skip
        self._covariance = jacobian @ self._covariance @ jacobian.T + np.diag(noise)
        if self.is_precise and way_m < _SLOW_MPS * step_s:
            left_per_m = -math.tan(stride.wheels_rad or 0.0) / self._wheelbase_m
            creep = np.array([math.cos(self.yaw_rad), math.sin(self.yaw_rad), left_per_m])
            self._covariance[_POSE, _POSE] += (
                _CREEP_M_PER_ROOT_S**2 * step_s * np.outer(creep, creep)
            )

    def _turn_slopes(self, stride: Stride) -> tuple[float, ...]:
        """By the speed scale, the steering offset and ratio, the understeer and the gyro's bias."""
        step_s, arc_m, turn_rad, wheels_rad, _ = stride
        if wheels_rad is None:
            return 0.0, 0.0, 0.0, 0.0, -step_s * bool(arc_m)
        known, speed_mps = self.calibration, arc_m / step_s
        length_m = known.effective_wheelbase_m(self._wheelbase_m, speed_mps)
        slope = arc_m / (math.cos(wheels_rad) ** 2 * length_m * known.steering_ratio)
        return (
            turn_rad / known.speed_scale,
            math.radians(slope),
            slope * wheels_rad,
            -turn_rad * stretch_m_per_deg(speed_mps) / length_m,
            0.0,
        )

    def correct(self, fix_m: complex, accuracy_m: float, forward_mps: float) -> None:
        grade = _PRECISE if accuracy_m <= PRECISE_M else _COARSE
        if self._since_fix_s < grade.spacing_s:
            return
        # A tunnel's length is no evidence against the filter.
        self._since_agreed_s += min(self._since_fix_s, grade.patience_s / _LEAST_FIXES)
        self._since_fix_s = 0.0
        sigma_m = max(accuracy_m, _FINEST_M, self._scatter_sigma_m(fix_m))
        self._forward_mps = forward_mps
        # At speed, a poor first guess of the delay would shift the car.
        if self._waits_to_learn_delay and abs(forward_mps) < _SLOW_MPS:
            self._covariance[_DELAY, _DELAY] = grade.delay_sigma_s**2
            self._waits_to_learn_delay = False
        arm_m = self._antenna_m - forward_mps * self.calibration.gps_delay_s
        if self.is_aligned and self._update(fix_m, sigma_m, arm_m):
            self._alignment, self._since_agreed_s, self._sigma_m = None, 0.0, sigma_m
            self._misses_m.clear()
            return
        self._alignment = self._alignment or Alignment()
        antenna_m = self._reckoned_m + arm_m * cmath.rect(1.0, self._reckoned_rad)
        blur_m = (_STAMP_S + self.sigmas.speed_scale * grade.spacing_s) * abs(forward_mps)
        self._alignment.add(antenna_m, fix_m, math.hypot(sigma_m, blur_m))
        if not self.is_aligned or self._since_agreed_s > grade.patience_s:
            self._sigma_m = sigma_m
            self._align(self._alignment, sigma_m)

    def _scatter_sigma_m(self, fix_m: complex) -> float:
        """Receivers flatter themselves. The length of a step can be checked without a heading."""
        if self._last:
            steps_m = abs(fix_m - self._last[0]), abs(self._reckoned_m - self._last[1])
            self._scatter_m.append(abs(steps_m[0] - steps_m[1]) / _MEDIAN_STEP)
        self._last = fix_m, self._reckoned_m
        is_enough = len(self._scatter_m) >= _SCATTER_FIXES // 2
        return statistics.median(self._scatter_m) if is_enough else 0.0

    def _update(self, fix_m: complex, sigma_m: float, arm_m: complex) -> bool:
        """Whether the fix was taken."""
        ahead, covariance = cmath.rect(1.0, self.yaw_rad), self._covariance
        miss_m = fix_m - self.place_m - arm_m * ahead
        slopes = np.zeros(len(covariance), complex)
        slopes[_POSE] = 1, 1j, 1j * arm_m * ahead
        slopes[_DELAY] = -self._forward_mps * ahead
        model = np.array([slopes.real, slopes.imag])
        smear_m = _STAMP_S * self._forward_mps * np.array([ahead.real, ahead.imag])
        noise = sigma_m**2 * np.eye(2) + np.outer(smear_m, smear_m)
        # Inverted by hand: LAPACK would wake its threads, which then spin.
        (east, both), (_, north) = (model @ covariance @ model.T + noise).tolist()
        weights = np.array([[north, -both], [-both, east]]) / (east * north - both**2)
        innovation_m = np.array([miss_m.real, miss_m.imag])
        if innovation_m @ weights @ innovation_m > _GATE:
            self.refused += 1
            self._misses_m.append(abs(miss_m))
            return False
        gain = covariance @ model.T @ weights
        kept = np.eye(len(covariance)) - gain @ model
        self._covariance = kept @ covariance @ kept.T + gain @ noise @ gain.T
        change = self._within_bounds(gain @ innovation_m)
        self.place_m += complex(change[_EAST], change[_NORTH])
        self.yaw_rad = wrap_angle(self.yaw_rad + float(change[_YAW]))
        settings = np.clip(self.calibration + change[_SETTINGS], _LEAST, _MOST)
        self.calibration = Calibration(*settings.tolist())
        self.taken += 1
        return True

    def _within_bounds(self, change: NDArray[np.float64]) -> NDArray[np.float64]:
        """A setting that stops at its bound takes back what was put down to the rest of it.

        Otherwise a car would be moved as if its fixes came early.
        """
        settings = zip(self.calibration, _LEAST, _MOST, strict=True)
        for at, (value, least, most) in enumerate(settings, _SCALE):
            wanted = value + change[at]
            if change[at] and (excess := wanted - min(max(wanted, least), most)):
                change = change - excess * self._covariance[at] / self._covariance[at, at]
        return change

    def _align(self, alignment: Alignment, sigma_m: float) -> None:
        fit = alignment.fit()
        is_sure = fit.fix_count >= _LEAST_FIXES
        if self.is_aligned and not is_sure:
            return
        is_found = is_sure and fit.turn_sigma_rad <= _ALIGNED_RAD
        own_turn_rad = wrap_angle(self.yaw_rad - self._reckoned_rad)
        contradicts = abs(wrap_angle(fit.turn_rad - own_turn_rad)) > 2 * fit.turn_sigma_rad
        is_hint = contradicts and fit.turn_sigma_rad <= _WORTH_TURNING_RAD and not self.is_aligned
        if not (is_found or is_hint):
            fit = fit._replace(turn_rad=own_turn_rad)
        self.place_m = fit.moved_m(self._reckoned_m)
        self.yaw_rad = wrap_angle(self._reckoned_rad + fit.turn_rad)
        if self.is_aligned:  # what it had learned, or been told, may be the cause
            self.restarts += 1
            self._covariance[_SETTINGS, _SETTINGS] += _DOUBT_AFTER_RESTART**2 * self._doubts
        self.is_aligned = self.is_aligned or is_found
        yaw_sigma_rad = 1.5 * _ALIGNED_RAD if self.is_aligned else math.pi
        swing_m = abs(self._reckoned_m - fit.pivot_m) * min(
            fit.turn_sigma_rad, yaw_sigma_rad, _HALF_TURN_SIGMA
        )
        self._forget_pose(math.hypot(2 * fit.place_sigma_m, sigma_m, swing_m), yaw_sigma_rad)
        if self.is_aligned:
            # The fixes show where the car was, so it is further on by as much as they are later.
            jacobian = np.eye(len(self._covariance))
            velocity_mps = cmath.rect(self._forward_mps, self.yaw_rad)
            jacobian[_PLACE, _DELAY] = velocity_mps.real, velocity_mps.imag
            self._covariance = jacobian @ self._covariance @ jacobian.T
            self._alignment, self._since_agreed_s = None, 0.0
            self._misses_m.clear()

    def _forget_pose(self, place_sigma_m: float, yaw_sigma_rad: float) -> None:
        self._covariance[_POSE, :] = self._covariance[:, _POSE] = 0.0
        self._covariance[_POSE, _POSE] = np.diag([place_sigma_m] * 2 + [yaw_sigma_rad]) ** 2
