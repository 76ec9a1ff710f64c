import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uavsim.control.params import ControlParams
from uavsim.control.trajectory_factory import (
    arc,
    figure_of_eight,
    from_poses,
    line,
    poses_along,
    s_curve,
)
from uavsim.errors import InputError
from uavsim.geometry.planar import Point2D, Pose2D, Twist2D
from uavsim.geometry.pose import wrap_angle

PARAMS = ControlParams()
FORWARD = {"speed_mps": 0.8, "params": PARAMS}
START = Pose2D(1, -2, 2.5)
SHAPES = [(line, 4), (arc, 3, 1.5), (arc, 3, -0.1), (s_curve, 5, -1), (figure_of_eight, 3)]
drives = st.fixed_dictionaries(
    {
        "speed_mps": st.sampled_from([0.8, -0.8, 0.2, -0.05]),
        "beta_rad": st.floats(-math.pi, math.pi),
        "reach_m": st.sampled_from([0.6, 2.0]),
        "params": st.just(PARAMS),
    }
)


def travel_rad(drive):
    return drive["beta_rad"] + (math.pi if drive["speed_mps"] < 0 else 0)


def end_seen_along_travel(path, drive):
    turn = Pose2D(0, 0, travel_rad(drive))
    return START.compose(turn).relative(path.points[-1].pose_in_world.compose(turn))


@given(drives, st.floats(0.002, 10))
def test_a_line_ends_that_far_along(drive, length_m):
    path = line(START, length_m, **drive)
    assert end_seen_along_travel(path, drive) == pytest.approx((length_m, 0, 0), abs=1e-9)


@given(drives, st.floats(0.5, 6), st.floats(0.01, 7), st.sampled_from([1, -1]))
def test_an_arc_meets_its_turn_and_its_radius(drive, radius_m, turn_rad, sense):
    points = arc(START, radius_m, sense * turn_rad, **drive).points
    missed_rad = points[-1].pose_in_world.yaw_rad - START.yaw_rad - sense * turn_rad
    assert wrap_angle(missed_rad) == pytest.approx(0, abs=1e-9)
    assert max(sense * point.curvature_per_m for point in points) == pytest.approx(1 / radius_m)


@given(drives, st.floats(3, 10), st.floats(-1.5, 1.5))
def test_an_s_curve_ends_along_and_to_the_left(drive, length_m, offset_m):
    path = s_curve(START, length_m, offset_m, **drive)
    assert end_seen_along_travel(path, drive) == pytest.approx((length_m, offset_m, 0), abs=1e-9)


@given(drives, st.floats(0.5, 4))
def test_a_figure_of_eight_closes(drive, radius_m):
    path = figure_of_eight(START, radius_m, **drive)
    assert end_seen_along_travel(path, drive) == pytest.approx((0, 0, 0), abs=1e-5)
    assert path.sample_at_arc_length(path.length_m / 2).pose_in_world.distance_m(START) < 1e-5


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape[0].__name__)
@pytest.mark.parametrize(("speed_mps", "beta_rad", "reach_m"), [(2, 0, 0.6), (-0.8, 1, 2)])
def test_a_path_is_consistent_and_within_the_limits(shape, speed_mps, beta_rad, reach_m):
    drive = {"speed_mps": speed_mps, "beta_rad": beta_rad, "reach_m": reach_m, "params": PARAMS}
    points = shape[0](START, *shape[1:], **drive).points
    assert points[0].pose_in_world == pytest.approx(START)
    assert points[0][2:] + points[-1][2:] == pytest.approx((0, 0, 0, 0), abs=1e-12)
    assert all(0 < p.reference_speed_mps * math.copysign(1, speed_mps) <= 0.8 for p in points[1:-1])
    wheels = [(reach_m * math.cos(n / 2), reach_m * math.sin(n / 2)) for n in range(13)]
    for a, b in itertools.pairwise(points):
        step_m, moved = b.arc_length_m - a.arc_length_m, a.pose_in_world.relative(b.pose_in_world)
        tangent_rad = math.atan2(moved.y_m, moved.x_m) - moved.yaw_rad / 2
        assert wrap_angle(tangent_rad - travel_rad(drive)) == pytest.approx(0, abs=1e-4)
        curvature_per_m = (a.curvature_per_m + b.curvature_per_m) / 2
        assert moved.yaw_rad / step_m == pytest.approx(curvature_per_m, abs=1e-3)
        duration_s = 2 * step_m / abs(a.reference_speed_mps + b.reference_speed_mps)
        assert abs(b.reference_speed_mps - a.reference_speed_mps) / duration_s <= 0.4 + 1e-9
        for wheel in wheels:
            u, v = (Twist2D(1, 0, point.curvature_per_m).at(*wheel) for point in (a, b))
            steered_rad = math.atan2(v.vy_mps, v.vx_mps) - math.atan2(u.vy_mps, u.vx_mps)
            assert abs(math.degrees(steered_rad)) / duration_s < 30.1


@pytest.mark.parametrize("stride", [1, 10])
@pytest.mark.parametrize("speed_mps", [0.8, -0.8])
def test_poses_give_back_their_curvature(stride, speed_mps):
    drive = {"speed_mps": speed_mps, "params": PARAMS}
    original = s_curve(START, 5, 1, **drive)
    path = from_poses([point.pose_in_world for point in original.points[::stride]], **drive)
    for point in path.points:
        expected = original.sample_at_arc_length(point.arc_length_m)
        assert point.curvature_per_m == pytest.approx(expected.curvature_per_m, abs=0.01)
        assert point.reference_speed_mps == pytest.approx(expected.reference_speed_mps, abs=0.02)


def test_two_poses_are_enough():
    path = from_poses([Pose2D(), Pose2D(3)], **FORWARD)
    assert [path.sample_at_arc_length(s).reference_speed_mps for s in (0, 1.5, 3)] == [0, 0.8, 0]


def test_rounded_points_give_the_tangent():
    angles = [n / 300 for n in range(600)]
    points = [Point2D(round(3 * math.sin(a), 4), round(3 - 3 * math.cos(a), 4)) for a in angles]
    assert [pose.yaw_rad for pose in poses_along(points, 0.5)] == pytest.approx(
        [a - 0.5 for a in angles], abs=0.002
    )


@pytest.mark.parametrize(
    ("make", "arguments", "changes", "message"),
    [
        (line, (START, -1), {}, "length_m"),
        (line, (START, 1e9), {}, "length_m"),
        (line, (START, math.nan), {}, "length_m"),
        (line, (Pose2D(math.nan), 1), {}, "start"),
        (line, (START, 1), {"speed_mps": 0}, "speed_mps"),
        (line, (START, 1), {"beta_rad": math.inf}, "beta_rad"),
        (line, (START, 1), {"reach_m": 0}, "reach_m"),
        (arc, (START, 0.3, 1), {}, "radius_m: should be at least 0.466"),
        (arc, (START, 3, 0), {}, "turn_rad"),
        (s_curve, (START, 0.5, 1), {}, "offset_m: .* too sharp"),
        (figure_of_eight, (START, -1), {}, "radius_m"),
        (from_poses, ([],), {}, "needs 2 to"),
        (from_poses, ([Pose2D(), Pose2D(1), Pose2D(1)],), {}, "point 3: is in the same place"),
        (from_poses, ([Pose2D(), Pose2D(1), Pose2D(1, 1)],), {}, "point 2: the path runs 90°"),
        (from_poses, ([Pose2D(), Pose2D(1)],), {"speed_mps": -1}, "point 1: the path runs 180°"),
        (from_poses, ([Pose2D(), Pose2D(4000)],), {}, "point 2: .* limit of 1000 m"),
    ],
)
def test_a_bad_request_names_its_cause(make, arguments, changes, message):
    with pytest.raises(InputError, match=message):
        make(*arguments, **FORWARD | changes)
