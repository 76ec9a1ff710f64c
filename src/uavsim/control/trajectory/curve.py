"""A path in space, with no times, and where on it a vehicle is."""

import bisect
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from uavsim.errors import InputError
from uavsim.geometry.number_checks import require_finite
from uavsim.geometry.planar import Pose2D
from uavsim.geometry.pose import wrap_angle
from uavsim.params import FARTHEST_M

MOST_POINTS = 100_000
SHORTEST_SEGMENT_M = 1e-6
WINDOW_BEHIND_M, WINDOW_AHEAD_M = 0.10, 1.00

# A step of arc length may differ from its chord by the larger of these.
_ARC_TOLERANCE_M, _ARC_TOLERANCE_SHARE = 1e-4, 0.01
_TIE_M = 1e-9


class PointError(InputError):
    """One point is at fault. Messages count from 1; `index` counts from 0."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(f"point {index + 1}: {problem}")
        self.index, self.problem = index, problem


class TrajectoryPoint(NamedTuple):
    """A pose on a trajectory, with the curvature and the speed there."""

    arc_length_m: float
    pose_in_world: Pose2D  # the yaw is the nose's, also in reverse
    curvature_per_m: float  # along the order of the points, left positive
    reference_speed_mps: float  # negative in reverse


def check_point_count(count: int) -> None:
    if not 2 <= count <= MOST_POINTS:
        raise InputError(f"a trajectory needs 2 to {MOST_POINTS} points, not {count}")


def check_pose(index: int, pose: Pose2D, before: Pose2D | None) -> None:
    if not all(map(math.isfinite, pose)):
        raise PointError(index, "the pose should be finite")
    if max(abs(pose.x_m), abs(pose.y_m)) > FARTHEST_M:
        raise PointError(index, f"x and y should be within ±{FARTHEST_M:.0f} m")
    if before is not None and before.distance_m(pose) < SHORTEST_SEGMENT_M:
        raise PointError(index, "is in the same place as the point before it")


def _check_point(index: int, point: TrajectoryPoint, before: TrajectoryPoint | None) -> None:
    check_pose(index, point.pose_in_world, before.pose_in_world if before else None)
    for name in ("arc_length_m", "curvature_per_m", "reference_speed_mps"):
        if not math.isfinite(getattr(point, name)):
            raise PointError(index, f"{name} should be finite")
    if before is None:
        if point.arc_length_m != 0:
            raise PointError(index, f"the arc length should start at 0, not {point.arc_length_m:g}")
        return
    step_m = point.arc_length_m - before.arc_length_m
    chord_m = before.pose_in_world.distance_m(point.pose_in_world)
    if step_m <= 0:
        raise PointError(index, "the arc length should be above that of the point before it")
    if abs(step_m - chord_m) > max(_ARC_TOLERANCE_M, _ARC_TOLERANCE_SHARE * chord_m):
        raise PointError(
            index, f"the arc length grows by {step_m:g} m, but the segment is {chord_m:g} m long"
        )


class Trajectory2D:
    """A checked path in the plane with a speed at each point, addressed by arc length."""

    def __init__(self, points: Iterable[TrajectoryPoint]) -> None:
        self._points = tuple(points)
        check_point_count(len(self._points))
        for index, point in enumerate(self._points):
            _check_point(index, point, self._points[index - 1] if index else None)
        self._arc_lengths_m = [point.arc_length_m for point in self._points]

    @property
    def points(self) -> tuple[TrajectoryPoint, ...]:
        return self._points

    @property
    def length_m(self) -> float:
        return self._arc_lengths_m[-1]

    def segment_at(self, arc_length_m: float) -> int:
        """The index of the point that begins the segment; the nearest one beyond either end."""
        last = len(self._points) - 1
        return bisect.bisect_right(self._arc_lengths_m, arc_length_m, 1, last) - 1

    def sample_at_arc_length(self, arc_length_m: float) -> TrajectoryPoint:
        """The interpolated point at that distance; beyond either end, that end."""
        require_finite("arc_length_m", arc_length_m)
        index = self.segment_at(arc_length_m)
        from_m, to_m = self._arc_lengths_m[index : index + 2]
        return self.interpolate_segment(index, (arc_length_m - from_m) / (to_m - from_m))

    def interpolate_segment(self, index: int, share: float) -> TrajectoryPoint:
        first, second = self._points[index : index + 2]
        share = max(0.0, min(share, 1.0))

        def between(start: float, end: float) -> float:
            return end if share == 1 else start + share * (end - start)

        start, end = first.pose_in_world, second.pose_in_world
        yaw_rad = wrap_angle(start.yaw_rad + share * wrap_angle(end.yaw_rad - start.yaw_rad))
        return TrajectoryPoint(
            between(first.arc_length_m, second.arc_length_m),
            Pose2D(between(start.x_m, end.x_m), between(start.y_m, end.y_m), yaw_rad),
            between(first.curvature_per_m, second.curvature_per_m),
            between(first.reference_speed_mps, second.reference_speed_mps),
        )


class TrajectoryProjection(NamedTuple):
    """The nearest point of a trajectory to a pose, and the pose's errors from it."""

    arc_length_m: float
    lateral_error_m: float  # positive with the path on the left, looking along its points
    heading_error_rad: float  # the reference nose less the real one
    distance_m: float
    reference: TrajectoryPoint


class TrajectoryProjector:
    """Finds the nearest point of one trajectory. Within `capture_m`, the start is preferred."""

    def __init__(self, trajectory: Trajectory2D, capture_m: float = 0.3) -> None:
        self._trajectory, self._capture_m = trajectory, capture_m
        # Points of the plane are complex numbers here, which halves the number of array calls.
        self._places_m = np.array([complex(*one.pose_in_world[:2]) for one in trajectory.points])
        self._chords_m = np.diff(self._places_m)
        self._arc_lengths_m = np.array([one.arc_length_m for one in trajectory.points])
        self._steps_m = np.diff(self._arc_lengths_m)

    def save_state(self) -> tuple[Trajectory2D, float]:
        """For a snapshot. Its arrays follow from these."""
        return self._trajectory, self._capture_m

    def load_state(self, state: tuple[Trajectory2D, float]) -> None:
        """Take up what `save_state` returned."""
        TrajectoryProjector.__init__(self, *state)

    def project(self, pose: Pose2D, progress_m: float | None = None) -> TrajectoryProjection:
        """Search near `progress_m`, the last cycle's arc length; without one, anywhere."""
        require_finite("pose", *pose)
        if progress_m is not None:
            from_m, to_m = progress_m - WINDOW_BEHIND_M, progress_m + WINDOW_AHEAD_M
            return self._nearest(pose, from_m, to_m, progress_m)
        # A closed path passes its start again, and that pass may be nearer by a hair.
        early = self._nearest(pose, 0.0, WINDOW_AHEAD_M, 0.0)
        if early.distance_m <= self._capture_m and early.arc_length_m < WINDOW_AHEAD_M - _TIE_M:
            return early
        return self._nearest(pose, 0.0, self._trajectory.length_m, 0.0)

    def _nearest(
        self, pose: Pose2D, from_m: float, to_m: float, progress_m: float
    ) -> TrajectoryProjection:
        trajectory, place_m = self._trajectory, complex(pose.x_m, pose.y_m)
        window = slice(trajectory.segment_at(from_m), trajectory.segment_at(to_m) + 1)
        starts_m, steps_m = self._arc_lengths_m[window], self._steps_m[window]
        offsets_m, chords_m = place_m - self._places_m[window], self._chords_m[window]

        shares = (offsets_m / chords_m).real
        shares[0] = max(shares[0], (from_m - starts_m[0]) / steps_m[0])
        shares[-1] = min(shares[-1], (to_m - starts_m[-1]) / steps_m[-1])
        shares = np.minimum(np.maximum(shares, 0.0), 1.0)
        distances_m = np.abs(offsets_m - shares * chords_m)
        (tied,) = (distances_m <= distances_m.min() + _TIE_M).nonzero()
        best = min(
            tied.tolist(), key=lambda n: abs(starts_m[n] + shares[n] * steps_m[n] - progress_m)
        )

        reference = trajectory.interpolate_segment(window.start + best, float(shares[best]))
        chord_m = complex(chords_m[best])
        return TrajectoryProjection(
            reference.arc_length_m,
            -(complex(offsets_m[best]) / chord_m).imag * abs(chord_m),
            wrap_angle(reference.pose_in_world.yaw_rad - pose.yaw_rad),
            float(distances_m[best]),
            reference,
        )
