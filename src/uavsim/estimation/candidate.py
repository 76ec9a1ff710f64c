"""Frames that disagree with the wheels, and the one rigid jump that would explain them."""

import math
from collections import deque
from statistics import fmean
from typing import NamedTuple

from uavsim.estimation.params import EstimationParams
from uavsim.geometry.planar import Pose2D
from uavsim.geometry.pose import wrap_angle

FITTED_FRAMES = 8  # older ones were predicted too long ago to add precision


class Gap(NamedTuple):
    """How far apart two poses are, or may be."""

    distance_m: float
    angle_rad: float

    @classmethod
    def between(cls, first: Pose2D, second: Pose2D) -> "Gap":
        return cls(first.distance_m(second), abs(wrap_angle(first.yaw_rad - second.yaw_rad)))

    def within(self, limit: "Gap") -> bool:
        return self.distance_m <= limit.distance_m and self.angle_rad <= limit.angle_rad

    def share_of(self, limit: "Gap") -> float:
        return math.hypot(self.distance_m / limit.distance_m, self.angle_rad / limit.angle_rad)


class JumpCandidate:
    """All its poses are in the control frame as it was when the candidate began."""

    def __init__(self, params: EstimationParams, reason: str, began_s: float) -> None:
        self.reason = reason
        self.began_s = began_s
        self.during_spin = False
        self.correction = Pose2D()  # takes the frames to where they were expected
        self._params = params
        self._pairs: deque[tuple[Pose2D, Pose2D]] = deque(
            maxlen=max(FITTED_FRAMES, params.jump_frames)
        )

    @property
    def consistent(self) -> bool:
        return len(self._pairs) >= self._params.jump_frames

    @property
    def size(self) -> Gap:
        """Of the jump, at the robot."""
        frame = self._pairs[-1][0]
        return Gap.between(self.correction.compose(frame), frame)

    def misfit(self, frame: Pose2D, expected: Pose2D) -> Gap:
        return Gap.between(self.correction.compose(frame), expected)

    def add(self, frame: Pose2D, expected: Pose2D, continues: bool) -> None:
        """A frame that does not continue the others starts the evidence anew, not the window."""
        if not continues:
            self._pairs.clear()
        self._pairs.append((frame, expected))
        frames, predictions = zip(*self._pairs, strict=True)
        last_rad = wrap_angle(expected.yaw_rad - frame.yaw_rad)
        turn_rad = last_rad + fmean(
            [wrap_angle(due.yaw_rad - seen.yaw_rad - last_rad) for seen, due in self._pairs]
        )
        # Noise mistaken for a turn of the map would grow into millimetres with every metre.
        noise_rad = math.radians(self._params.detour_noise_deg)
        if abs(turn_rad) < 4 * noise_rad / math.sqrt(len(frames)):
            turn_rad = 0.0
        self.correction = _centre(predictions, turn_rad).compose(_centre(frames, 0.0).inverse())


def _centre(poses: tuple[Pose2D, ...], yaw_rad: float) -> Pose2D:
    east_m, north_m, _ = zip(*poses, strict=True)
    return Pose2D(fmean(east_m), fmean(north_m), yaw_rad)
