"""Compares Detour's raw frames with the wheels, to find wheels that turn while the body does not.

It takes nothing from the pose filter but the wheel radius and the latency, and knows of no absorbed
jump, since both follow a slow slip and would hide it. A turn counts as the farthest wheel's arc.
"""

import math
from collections import deque
from statistics import median
from typing import NamedTuple

import numpy as np

from uavsim.control.fleet.formation import MEMBER_REACH_M
from uavsim.estimation.odometry import OdometrySample
from uavsim.estimation.params import EstimationParams
from uavsim.estimation.slip_fit import Floats, SlipFit, fit_slip
from uavsim.geometry.planar import Pose2D, Twist2D
from uavsim.geometry.pose import Vector, wrap_angle

# Short runs see slip at speed and just after a jump; long ones see it at a crawl.
RUN_FRAMES = (3, 4, 6, 9, 14, 21, 32, 48, 72)
LEAST_INTERVAL_S = 0.05  # or a fast Detour would fill the longest run before a crawl shows
MEDIAN_FRAMES = 5
# In variances of the noise, by how much slip must fit better than a jump. A jump passes for slip
# only if noise of 4 sigma makes it look like one.
CONFIRMING_EVIDENCE = 16.0
SUSPECTING_EVIDENCE = -4.0
LEAST_SLIP_SIGMAS = 5.0
LATENCY_ERROR_S = 0.04  # a latency that is wrong by this much looks like slip as the speed changes
MISFIT_SIGMAS = 3.0
MISFIT_SHARE = 0.1  # of the slip: no real one is a perfect ramp
FASTEST_RATE = 1.5  # a corner that levers the body off a wall is farther out than the wheels
# Cosines between the residual and the wheels' motion.
STALL_COSINE = -0.7
OVERRUN_COSINE = 0.5  # a body that gains on its wheels is not held back
_MEDIAN_STEP_SIGMAS = 0.954  # the median size of the difference of two normal draws


class Slip(NamedTuple):
    began_s: float
    began_travel_m: float
    length_m: float  # that the wheels have made and the body has not
    is_certain: bool  # else a jump could explain it too


class _Frame(NamedTuple):
    pose_in_detour: Pose2D
    sample: OdometrySample
    travel_m: float = 0.0  # the length of the wheels' path so far
    # Both along Detour's axes: east, north and the turn.
    wheels_m: Vector = (0.0, 0.0, 0.0)
    residual_m: Vector = (0.0, 0.0, 0.0)


class SlipMonitor:
    """Finds wheel slip, as travel of the wheels that Detour's frames do not show."""

    def __init__(self, params: EstimationParams) -> None:
        self._params = params
        self._frames: deque[_Frame] = deque(maxlen=RUN_FRAMES[-1])
        self._median_pose = Pose2D()

    @property
    def travel_m(self) -> float:
        return self._frames[-1].travel_m if self._frames else 0.0

    def forget(self) -> None:
        self._frames.clear()

    def add(self, pose_in_detour: Pose2D, sample: OdometrySample, wheel_scale: float) -> None:
        """`sample` is of the moment that the frame shows."""
        frame = _Frame(pose_in_detour, sample)
        if self._frames:
            if sample.time_s - self._frames[-1].sample.time_s < LEAST_INTERVAL_S:
                return
            frame = _following(self._frames[-1], frame, wheel_scale)
        self._frames.append(frame)
        recent = zip(*(one.residual_m for one in list(self._frames)[-MEDIAN_FRAMES:]), strict=True)
        east_m, north_m, arc_m = (median(axis) - axis[-1] for axis in recent)
        x_m, y_m, yaw_rad = pose_in_detour
        self._median_pose = Pose2D(x_m + east_m, y_m + north_m, yaw_rad + arc_m / MEMBER_REACH_M)

    def pose_in_detour(self, sample: OdometrySample) -> Pose2D:
        """The median of the last frames, each carried forward to `sample` by the wheels."""
        if not self._frames:
            return self._median_pose
        shown = self._frames[-1].sample.pose_in_odometry
        return self._median_pose.compose(shown.relative(sample.pose_in_odometry))

    def find_slip(self) -> Slip | None:
        frames = list(self._frames)
        counts = {min(count, len(frames)) for count in RUN_FRAMES}
        if len(frames) < RUN_FRAMES[0] or not (fewest := self._frames_since_agreement(frames)):
            return None
        travels_m = np.array([frame.travel_m for frame in frames])
        residuals_m = np.array([frame.residual_m for frame in frames])
        # A Detour that is noisier than we were told must not pass for slip.
        noise_m = max(
            self._params.detour_noise_m,
            math.radians(self._params.detour_noise_deg) * MEMBER_REACH_M,
            float(np.median(np.abs(np.diff(residuals_m[:, :2], axis=0)))) / _MEDIAN_STEP_SIGMAS,
        )
        slips = [
            self._judge(
                frames[-count:], fit_slip(travels_m[-count:], residuals_m[-count:]), noise_m
            )
            for count in sorted(counts)
            if count >= fewest
        ]
        return max(
            filter(None, slips), key=lambda one: (one.is_certain, one.length_m), default=None
        )

    def _allowed_m(self, travel_m: float, noise_m: float = 0.0) -> float:
        least_m = max(self._params.max_slip_m, LEAST_SLIP_SIGMAS * noise_m)
        return least_m + self._params.max_slip_share * travel_m

    def _frames_since_agreement(self, frames: list[_Frame]) -> int:
        """The shortest run over which the residual has grown too much, or 0. It spares the fits."""
        last = frames[-1]
        for count, frame in enumerate(reversed(frames), 1):
            travel_m = last.travel_m - frame.travel_m
            grown_m = math.dist(frame.residual_m, last.residual_m)
            if FASTEST_RATE * travel_m > self._params.max_slip_m and (
                grown_m > self._allowed_m(travel_m)
            ):
                return count
        return 0

    def _judge(self, frames: list[_Frame], fit: SlipFit, noise_m: float) -> Slip | None:
        rate, first, last = math.hypot(*fit.rate), frames[fit.onset], frames[-1]
        length_m = rate * fit.travel_m
        vx, vy, omega = np.subtract(last.sample.twist_in_body, first.sample.twist_in_body)
        mistimed_m = LATENCY_ERROR_S * math.hypot(vx, vy, omega * MEMBER_REACH_M)
        if length_m <= self._allowed_m(fit.travel_m, noise_m) + mistimed_m or rate > FASTEST_RATE:
            return None
        terms = 3 * len(frames) - 6
        noise_m2 = (terms + MISFIT_SIGMAS * math.sqrt(2 * terms)) * noise_m**2
        if fit.slip_misfit_m2 > noise_m2 + (MISFIT_SHARE * length_m) ** 2:
            return None
        moved_m = np.subtract(last.wheels_m, first.wheels_m)
        cosine = float((fit.rate * moved_m).sum()) / max(rate * math.hypot(*moved_m), 1e-12)
        evidence = (fit.jump_misfit_m2 - fit.slip_misfit_m2) / noise_m**2
        is_certain = evidence > CONFIRMING_EVIDENCE and cosine < OVERRUN_COSINE
        # Only wheels that go on turning can settle a doubt, so it ends when they stand.
        is_rolling = last.sample.twist_in_body.speed_mps > self._params.standstill_mps or (
            abs(last.sample.twist_in_body.omega_radps) > self._params.standstill_radps
        )
        if is_certain or (evidence > SUSPECTING_EVIDENCE and cosine < STALL_COSINE and is_rolling):
            return Slip(first.sample.time_s, first.travel_m, length_m, is_certain)
        return None


def _following(before: _Frame, frame: _Frame, wheel_scale: float) -> _Frame:
    """`frame` with its sums."""
    was, now = before.pose_in_detour, frame.pose_in_detour
    step = before.sample.pose_in_odometry.relative(frame.sample.pose_in_odometry)
    east_m, north_m, turn_rad = Twist2D(*step).rotated(was.yaw_rad)
    rolled_m = [wheel_scale * part for part in (east_m, north_m, turn_rad * MEMBER_REACH_M)]
    arc_m = wrap_angle(now.yaw_rad - was.yaw_rad) * MEMBER_REACH_M
    seen_m = (now.x_m - was.x_m, now.y_m - was.y_m, arc_m)
    return frame._replace(
        travel_m=before.travel_m + math.hypot(*rolled_m),
        wheels_m=_vector(np.add(before.wheels_m, rolled_m)),
        residual_m=_vector(np.add(before.residual_m, seen_m) - rolled_m),
    )


def _vector(parts: Floats) -> Vector:
    east_m, north_m, arc_m = parts.tolist()
    return east_m, north_m, arc_m
