"""Whether a well-formed trajectory can also be driven, in one go and in one motion frame."""

import itertools
import math

from uavsim.control.params import ControlParams
from uavsim.control.trajectory.curve import PointError, Trajectory2D
from uavsim.geometry.number_checks import require_finite
from uavsim.geometry.pose import wrap_angle

_MOST_SKEW_DEG = 20  # between a segment and the way that the body at either end would travel
_SHORTEST_BASELINE_M = 0.01  # over less, rounded coordinates say little about direction


def travel_direction(trajectory: Trajectory2D) -> float:
    """1 forward, -1 in reverse. Of a trajectory that can be driven, which keeps to one."""
    first, second = trajectory.points[:2]
    return math.copysign(1.0, first.reference_speed_mps or second.reference_speed_mps)


def _check_speeds(trajectory: Trajectory2D) -> None:
    speeds_mps = [point.reference_speed_mps for point in trajectory.points]
    first_mps = speeds_mps[0] or speeds_mps[1]
    for index, speed_mps in enumerate(speeds_mps):
        if speed_mps == 0 and (0 < index < len(speeds_mps) - 1 or first_mps == 0):
            raise PointError(index, "the speed may be 0 only at the ends, with motion between them")
        if speed_mps * first_mps < 0:
            raise PointError(index, "the speed changes sign; split the trajectory here")


def tightest_curvature_per_m(params: ControlParams) -> float:
    return math.tan(math.radians(params.max_gcp_angle_deg)) / params.gcp_radius_m


def check_drivable(trajectory: Trajectory2D, beta_rad: float, params: ControlParams) -> None:
    require_finite("beta_rad", beta_rad)
    _check_speeds(trajectory)
    travel_rad = beta_rad + (math.pi if travel_direction(trajectory) < 0 else 0.0)
    tightest_per_m = tightest_curvature_per_m(params)
    for index, point in enumerate(trajectory.points):
        if abs(point.curvature_per_m) > tightest_per_m:
            raise PointError(
                index,
                f"the radius is {1 / abs(point.curvature_per_m):.3g} m; "
                f"tracking.gcp.max_angle_deg allows no less than {1 / tightest_per_m:.3g} m",
            )
    for index, (first, second) in enumerate(itertools.pairwise(trajectory.points)):
        start, end = first.pose_in_world, second.pose_in_world
        chord_m = start.distance_m(end)
        allowed_deg = _MOST_SKEW_DEG * max(1.0, _SHORTEST_BASELINE_M / chord_m)
        tangent_rad = math.atan2(end.y_m - start.y_m, end.x_m - start.x_m)
        for number, pose in enumerate((start, end), index):
            skew_deg = abs(math.degrees(wrap_angle(pose.yaw_rad + travel_rad - tangent_rad)))
            if skew_deg > allowed_deg:
                raise PointError(
                    number,
                    f"the path runs {skew_deg:.0f}° off the direction of travel (limit "
                    f"{_MOST_SKEW_DEG}°); round the corner, or check the yaw, beta and speed",
                )
