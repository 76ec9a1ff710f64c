"""Paths that start and end at rest, with curvature that the steering can follow.

The path's tangent is yaw + beta, turned half round in reverse. "Along" and "left" are seen in the
direction of travel. `reach_m` is how far the farthest wheel is from the centre.
"""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uavsim.control.params import ControlParams
from uavsim.control.trajectory.checks import check_drivable, tightest_curvature_per_m
from uavsim.control.trajectory.curve import (
    MOST_POINTS,
    PointError,
    Trajectory2D,
    TrajectoryPoint,
    check_point_count,
    check_pose,
)
from uavsim.control.trajectory.speed_profile import Floats, plan_speeds_mps, steering_lever_m
from uavsim.errors import InputError
from uavsim.geometry.number_checks import require_finite, require_positive
from uavsim.geometry.planar import Point2D, Pose2D
from uavsim.geometry.pose import wrap_angle

SPACING_M = 0.02  # a chord strays 0.02 mm from an arc of 3 m
SHORTEST_M, LONGEST_M = 0.001, 1000.0
_FEWEST_STEPS = 8
_DENSE_END_M, _THINNING = 1.0, 20
_SLOPE_BASELINE_M = 0.1  # slopes over less would magnify the rounding of a file's numbers

Places = NDArray[np.complex128]  # x + iy


class _Curve(NamedTuple):
    places_m: Places
    headings_rad: Floats  # not wrapped
    curvatures_per_m: Floats


class _Drive(NamedTuple):
    speed_mps: float
    beta_rad: float
    params: ControlParams
    reach_m: float

    def checked(self) -> "_Drive":
        require_finite("speed_mps", self.speed_mps)
        require_finite("beta_rad", self.beta_rad)
        require_positive("reach_m", self.reach_m)
        if abs(self.speed_mps) < (least_mps := self.params.creep_speed_mps):
            raise InputError(
                f"speed_mps: should be at least {least_mps:g} either way, not {self.speed_mps:g}",
                "speed_mps",
            )
        return self

    @property
    def travel_rad(self) -> float:
        """From the nose to the direction of travel."""
        return self.beta_rad + (math.pi if self.speed_mps < 0 else 0.0)


def line(
    start: Pose2D,
    length_m: float,
    *,
    speed_mps: float,
    params: ControlParams,
    beta_rad: float = 0.0,
    reach_m: float = 0.6,
) -> Trajectory2D:
    """A straight trajectory of `length_m` from `start`, at `beta_rad` to the nose."""
    drive = _Drive(speed_mps, beta_rad, params, reach_m).checked()
    _check_length("length_m", length_m)
    along_m = _shares(length_m) * length_m
    # Away from its ends a line needs few points, and a long one is then made within a cycle.
    is_near_end = np.minimum(along_m, length_m - along_m) <= _DENSE_END_M
    along_m = along_m[is_near_end | (np.arange(len(along_m)) % _THINNING == 0)]
    return _placed(start, _Curve(along_m.astype(complex), 0 * along_m, 0 * along_m), drive)


def arc(
    start: Pose2D,
    radius_m: float,
    turn_rad: float,
    *,
    speed_mps: float,
    params: ControlParams,
    beta_rad: float = 0.0,
    reach_m: float = 0.6,
) -> Trajectory2D:
    """A turn that eases into and out of `radius_m`, and changes the heading by `turn_rad`."""
    drive = _Drive(speed_mps, beta_rad, params, reach_m).checked()
    _check_radius(radius_m, params)
    require_finite("turn_rad", turn_rad)
    _check_length("turn_rad", radius_m * abs(turn_rad))
    ramp_m = min(_ramp_m(radius_m, drive), radius_m * abs(turn_rad))
    return _placed(start, _clothoids(_bend(radius_m, turn_rad, ramp_m)), drive)


def s_curve(
    start: Pose2D,
    length_m: float,
    offset_m: float,
    *,
    speed_mps: float,
    params: ControlParams,
    beta_rad: float = 0.0,
    reach_m: float = 0.6,
) -> Trajectory2D:
    """A lane change that ends `length_m` along and `offset_m` to the left, on the same heading."""
    drive = _Drive(speed_mps, beta_rad, params, reach_m).checked()
    _check_length("length_m", length_m)
    require_finite("offset_m", offset_m)
    _check_length("offset_m", length_m + abs(offset_m))
    # A cycloidal rise has neither slope nor curvature at its ends.
    phases = _shares(length_m + abs(offset_m)) * math.tau
    slopes = offset_m / length_m * (1 - np.cos(phases))
    curvatures_per_m = math.tau * offset_m / length_m**2 * np.sin(phases) / (1 + slopes**2) ** 1.5
    if np.abs(curvatures_per_m).max() > tightest_curvature_per_m(params):
        raise InputError(f"offset_m: {offset_m:g} m in {length_m:g} m is too sharp", "offset_m")
    places_m = (length_m * phases + 1j * offset_m * (phases - np.sin(phases))) / math.tau
    return _placed(
        start, _Curve(places_m.astype(complex), np.arctan(slopes), curvatures_per_m), drive
    )


def figure_of_eight(
    start: Pose2D,
    radius_m: float,
    *,
    speed_mps: float,
    params: ControlParams,
    beta_rad: float = 0.0,
    reach_m: float = 0.6,
) -> Trajectory2D:
    """A lobe to the left and one to the right. They cross at `start`, where the path also ends."""
    drive = _Drive(speed_mps, beta_rad, params, reach_m).checked()
    _check_radius(radius_m, params)
    _check_length("radius_m", 2 * math.tau * radius_m)
    ramp_m = min(_ramp_m(radius_m, drive), radius_m)
    # A lobe closes if it is symmetric about the line from the start to its circle's centre.
    ramp = _clothoids([(ramp_m, 1 / radius_m)])
    centre_m = ramp.places_m[-1] + 1j * cmath.rect(radius_m, ramp.headings_rad[-1])
    turn_rad = math.pi + 2 * cmath.phase(centre_m)
    pieces = _bend(radius_m, turn_rad, ramp_m) + _bend(radius_m, -turn_rad, ramp_m)
    return _placed(start, _clothoids(pieces), drive)


def from_poses(
    poses: Sequence[Pose2D],
    *,
    speed_mps: float,
    params: ControlParams,
    beta_rad: float = 0.0,
    reach_m: float = 0.6,
    curvatures_per_m: Sequence[float] | None = None,
    speeds_mps: Sequence[float] | None = None,
) -> Trajectory2D:
    """Straight segments through `poses`. Curvatures and speeds that are not given are derived."""
    drive = _Drive(speed_mps, beta_rad, params, reach_m).checked()
    places_m = _checked_places(poses)
    given_m = _arc_lengths_m(places_m)
    yaws_rad = np.unwrap([wrap_angle(pose.yaw_rad) for pose in poses]).astype(np.float64)
    curvatures = _slopes(given_m, yaws_rad) if curvatures_per_m is None else curvatures_per_m
    curve = _Curve(places_m, yaws_rad, np.array(curvatures, dtype=float))
    # Checked before any points are added, so that a message counts the caller's own.
    speeds = np.full(len(poses), speed_mps) if speeds_mps is None else np.array(speeds_mps)
    as_given = _trajectory(curve, speeds, drive)
    return as_given if speeds_mps is not None else _profiled(_subdivided(curve), drive)


def poses_along(points: Sequence[Point2D], travel_rad: float = 0.0) -> list[Pose2D]:
    """The poses of a body that follows `points`, travelling at `travel_rad` from its nose."""
    places_m = _checked_places([Pose2D(*point) for point in points])
    along_m = _arc_lengths_m(places_m)
    tangents_rad = np.arctan2(_slopes(along_m, places_m.imag), _slopes(along_m, places_m.real))
    return [
        Pose2D(*point, wrap_angle(tangent_rad - travel_rad))
        for point, tangent_rad in zip(points, tangents_rad.tolist(), strict=True)
    ]


def _check_length(name: str, length_m: float) -> None:
    if not SHORTEST_M <= length_m <= LONGEST_M:
        raise InputError(
            f"{name}: the path should be {SHORTEST_M:g} to {LONGEST_M:g} m long, not {length_m:g}",
            name,
        )


def _check_radius(radius_m: float, params: ControlParams) -> None:
    require_positive("radius_m", radius_m)
    if 1 / radius_m > (tightest_per_m := tightest_curvature_per_m(params)):
        raise InputError(
            f"radius_m: should be at least {1 / tightest_per_m:.3g}, not {radius_m:g}", "radius_m"
        )


def _checked_places(poses: Sequence[Pose2D]) -> Places:
    check_point_count(len(poses))
    length_m = 0.0
    for index, pose in enumerate(poses):
        check_pose(index, pose, poses[index - 1] if index else None)
        length_m += pose.distance_m(poses[max(index - 1, 0)])
        if length_m > LONGEST_M:
            raise PointError(index, f"the path is longer than the limit of {LONGEST_M:g} m")
    _check_length("points", length_m)
    return np.array([complex(pose.x_m, pose.y_m) for pose in poses])


def _ramp_m(radius_m: float, drive: _Drive) -> float:
    """How far it takes to steer from straight to `radius_m` without slowing down."""
    params = drive.params
    lever_m = steering_lever_m(np.array([1 / radius_m]), drive.reach_m, params).item()
    duration_s = lever_m / radius_m / math.radians(params.planned_steering_rate_degps)
    return max(min(abs(drive.speed_mps), params.max_speed_mps) * duration_s, SPACING_M)


def _bend(radius_m: float, turn_rad: float, ramp_m: float) -> list[tuple[float, float]]:
    curvature_per_m = math.copysign(1 / radius_m, turn_rad)
    steady_m = radius_m * abs(turn_rad) - ramp_m
    if steady_m < SHORTEST_M:
        return [(ramp_m + steady_m, curvature_per_m), (ramp_m + steady_m, 0.0)]
    return [(ramp_m, curvature_per_m), (steady_m, curvature_per_m), (ramp_m, 0.0)]


def _shares(length_m: float) -> Floats:
    return np.linspace(0.0, 1.0, max(math.ceil(length_m / SPACING_M), _FEWEST_STEPS) + 1)


def _clothoids(pieces: Sequence[tuple[float, float]]) -> _Curve:
    """From the origin along x. Each piece is a length, and the curvature reached at its end."""
    steps_m, curvatures_per_m = np.zeros(0), np.zeros(1)
    for length_m, end_per_m in pieces:
        shares = _shares(length_m)
        steps_m = np.append(steps_m, np.diff(shares) * length_m)
        ramp_per_m = np.linspace(curvatures_per_m[-1], end_per_m, len(shares))
        curvatures_per_m = np.append(curvatures_per_m, ramp_per_m[1:])
    before, after = curvatures_per_m[:-1], curvatures_per_m[1:]
    turns_rad = steps_m * (before + after) / 2
    headings_rad = np.append(0.0, np.cumsum(turns_rad))
    bearings_rad = headings_rad[:-1] + steps_m * (2 * before + after) / 6
    chords_m = steps_m * np.sinc(turns_rad / math.tau) * np.exp(1j * bearings_rad)
    return _Curve(np.append(0j, np.cumsum(chords_m)), headings_rad, curvatures_per_m)


def _arc_lengths_m(places_m: Places) -> Floats:
    return np.append(0.0, np.cumsum(np.abs(np.diff(places_m))))


def _slopes(along_m: Floats, values: Floats) -> Floats:
    """The derivative of `values` by arc length, taken between points a baseline apart."""
    kept = [0]
    for index, here_m in enumerate(along_m[:-1].tolist()):
        if min(here_m - along_m[kept[-1]], along_m[-1] - here_m) >= _SLOPE_BASELINE_M:
            kept.append(index)
    kept.append(len(along_m) - 1)
    slopes = np.gradient(values[kept], along_m[kept], edge_order=2 if len(kept) > 2 else 1)
    return np.asarray(np.interp(along_m, along_m[kept], slopes))


def _subdivided(curve: _Curve) -> _Curve:
    """The same segments, with points enough to carry a speed profile."""
    given_m = _arc_lengths_m(curve.places_m)
    steps_m = np.diff(given_m)
    spacing_m = min(2 * SPACING_M, given_m[-1] / _FEWEST_STEPS)
    counts = np.ceil(steps_m / spacing_m).astype(int)
    if (count := counts.sum() + 1) > MOST_POINTS:
        raise InputError(f"the speed profile needs {count} points; the limit is {MOST_POINTS}")
    along_m = np.interp(np.arange(count), np.append(0, np.cumsum(counts)), given_m)
    return _Curve(
        np.interp(along_m, given_m, curve.places_m),
        np.interp(along_m, given_m, curve.headings_rad),
        np.interp(along_m, given_m, curve.curvatures_per_m),
    )


def _placed(start: Pose2D, local: _Curve, drive: _Drive) -> Trajectory2D:
    require_finite("start", *start)
    turn = cmath.rect(1.0, start.yaw_rad + drive.travel_rad)
    places_m = complex(start.x_m, start.y_m) + local.places_m * turn
    yaws_rad = start.yaw_rad + local.headings_rad
    return _profiled(_Curve(places_m, yaws_rad, local.curvatures_per_m), drive)


def _profiled(curve: _Curve, drive: _Drive) -> Trajectory2D:
    along_m, top_mps = _arc_lengths_m(curve.places_m), abs(drive.speed_mps)
    speeds_mps = plan_speeds_mps(
        along_m, curve.curvatures_per_m, top_mps, drive.reach_m, drive.params
    )
    return _trajectory(curve, np.copysign(speeds_mps, drive.speed_mps), drive)


def _trajectory(curve: _Curve, speeds_mps: Floats, drive: _Drive) -> Trajectory2D:
    """The curve's headings are the nose's, in the world."""
    columns = (_arc_lengths_m(curve.places_m), *curve, speeds_mps)
    trajectory = Trajectory2D(
        TrajectoryPoint(along_m, Pose2D(place.real, place.imag, wrap_angle(yaw)), curvature, speed)
        for along_m, place, yaw, curvature, speed in zip(
            *(column.tolist() for column in columns), strict=True
        )
    )
    check_drivable(trajectory, drive.beta_rad, drive.params)
    return trajectory
