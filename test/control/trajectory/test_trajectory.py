import math

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from uavsim.control.params import ControlParams
from uavsim.control.trajectory.curve import (
    MOST_POINTS,
    Trajectory2D,
    TrajectoryPoint,
    TrajectoryProjector,
)
from uavsim.control.trajectory_factory import figure_of_eight, s_curve
from uavsim.errors import InputError
from uavsim.geometry.planar import Pose2D

FIRST = TrajectoryPoint(0, Pose2D(), 0, 0.5)
DRIVE = {"speed_mps": 0.8, "params": ControlParams()}
CURVE = s_curve(Pose2D(), 5, 1, **DRIVE)
EIGHT = figure_of_eight(Pose2D(), 2, **DRIVE)


def polyline(*places, yaw_rad=0.0, speed_mps=0.5):
    points, along_m = [], 0.0
    for before, place in zip((places[0], *places), places, strict=False):
        along_m += math.dist(before, place)
        points.append(TrajectoryPoint(along_m, Pose2D(*place, yaw_rad), 0, speed_mps))
    return Trajectory2D(points)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([FIRST], "needs 2 to 100000 points, not 1"),
        ([FIRST] * (MOST_POINTS + 1), "not 100001"),
        ([FIRST._replace(arc_length_m=0.1), FIRST], "point 1: the arc length should start at 0"),
        ([FIRST, TrajectoryPoint(0, Pose2D(1), 0, 0)], "point 2: the arc length should be above"),
        ([FIRST, TrajectoryPoint(1, Pose2D(), 0, 0)], "point 2: is in the same place"),
        ([FIRST, TrajectoryPoint(1.02, Pose2D(1), 0, 0)], "point 2: .* grows by 1.02 m"),
        ([FIRST, TrajectoryPoint(1, Pose2D(1, 0, math.nan), 0, 0)], "point 2: the pose"),
        ([FIRST, TrajectoryPoint(1e6, Pose2D(1e6), 0, 0)], "point 2: x and y"),
        ([FIRST, TrajectoryPoint(1, Pose2D(1), math.inf, 0)], "point 2: curvature_per_m"),
        ([FIRST, TrajectoryPoint(1, Pose2D(1), 0, math.nan)], "point 2: reference_speed_mps"),
    ],
)
def test_a_bad_trajectory_is_refused(points, message):
    with pytest.raises(InputError, match=message):
        Trajectory2D(points)


def test_an_arc_may_be_a_little_longer_than_its_chord():
    assert Trajectory2D([FIRST, TrajectoryPoint(1.005, Pose2D(1), 0, 0)]).length_m == 1.005


def test_sampling_interpolates_everything_and_yaw_the_short_way():
    path = Trajectory2D(
        [TrajectoryPoint(0, Pose2D(0, 0, 3), 0, 0), TrajectoryPoint(5, Pose2D(3, 4, -3), 0.4, -1)]
    )
    along_m, pose, curvature_per_m, speed_mps = path.sample_at_arc_length(1.25)
    assert (along_m, curvature_per_m, speed_mps) == pytest.approx((1.25, 0.1, -0.25))
    assert pose == pytest.approx((0.75, 1, 3 + (math.tau - 6) / 4))
    assert path.sample_at_arc_length(-1) == path.points[0]
    assert path.sample_at_arc_length(9).pose_in_world == pytest.approx((3, 4, -3))


@given(st.floats(-1, 6), st.floats(-0.25, 1.25))
def test_projection_agrees_with_shapely_and_with_sampling(x_m, y_m):
    line = shapely.LineString([point.pose_in_world[:2] for point in CURVE.points])
    found = TrajectoryProjector(CURVE).project(Pose2D(x_m, y_m))
    assert found.distance_m == pytest.approx(line.distance(shapely.Point(x_m, y_m)), abs=1e-8)
    sampled = CURVE.sample_at_arc_length(found.arc_length_m)
    assert found.reference.pose_in_world == pytest.approx(sampled.pose_in_world, abs=1e-9)


@pytest.mark.parametrize(("yaw_rad", "speed_mps"), [(0, 0.5), (-math.pi, -0.5)])
def test_the_lateral_error_is_positive_with_the_path_on_the_left_of_travel(yaw_rad, speed_mps):
    projector = TrajectoryProjector(polyline((0, 0), (4, 0), yaw_rad=yaw_rad, speed_mps=speed_mps))
    found = projector.project(Pose2D(2, -0.1, yaw_rad + math.tau - 0.2))
    assert found[:4] == pytest.approx((2, 0.1, 0.2, 0.1))


def test_the_window_reaches_a_tenth_of_a_metre_back_and_a_metre_ahead():
    projector = TrajectoryProjector(polyline((0, 0), (10, 0)))
    assert projector.project(Pose2D(1), 5.0).arc_length_m == pytest.approx(4.9)
    assert projector.project(Pose2D(9), 5.0).arc_length_m == pytest.approx(6.0)
    assert projector.project(Pose2D(9)).arc_length_m == pytest.approx(9.0)
    assert projector.project(Pose2D(1.1)).arc_length_m == pytest.approx(1.1)


@pytest.mark.parametrize(("progress_m", "expected_m"), [(0.44, 0.46), (0.55, 0.56)])
def test_a_tie_goes_to_the_nearer_progress(progress_m, expected_m):
    hairpin = polyline((0, 0), (0.5, 0), (0.5, 0.02), (0, 0.02))
    found = TrajectoryProjector(hairpin).project(Pose2D(0.46, 0.01), progress_m)
    assert found.arc_length_m == pytest.approx(expected_m)


@given(st.floats(-0.2, 0.2), st.floats(-0.2, 0.2))
def test_a_closed_path_starts_at_its_start(x_m, y_m):
    assert TrajectoryProjector(EIGHT).project(Pose2D(x_m, y_m)).arc_length_m < 0.25
