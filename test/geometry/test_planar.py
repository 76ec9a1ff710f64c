import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uavsim.errors import InputError
from uavsim.geometry.number_checks import require_finite, require_positive
from uavsim.geometry.planar import Pose2D, Twist2D, wrap_degrees
from uavsim.geometry.pose import wrap_angle

numbers = st.floats(-10, 10)
poses = st.builds(Pose2D, numbers, numbers, numbers)
twists = st.builds(Twist2D, numbers, numbers, numbers)


def matrix(pose):
    cos, sin = math.cos(pose.yaw_rad), math.sin(pose.yaw_rad)
    return np.array([[cos, -sin, pose.x_m], [sin, cos, pose.y_m], [0, 0, 1]])


@given(poses, poses)
def test_poses_combine_as_their_matrices_do(a, b):
    assert matrix(a.compose(b)) == pytest.approx(matrix(a) @ matrix(b), abs=1e-9)
    assert matrix(a.inverse()) == pytest.approx(np.linalg.inv(matrix(a)), abs=1e-9)
    assert matrix(a.relative(b)) == pytest.approx(np.linalg.inv(matrix(a)) @ matrix(b), abs=1e-9)
    assert -math.pi <= a.compose(b).yaw_rad < math.pi
    assert a.distance_m(b) == pytest.approx(math.dist(a[:2], b[:2]))


def test_x_is_forward_y_is_left_and_anticlockwise_is_positive():
    assert Pose2D(1, 2, math.pi / 2).compose(Pose2D(3, 1, 0)) == pytest.approx((0, 5, math.pi / 2))
    assert Twist2D(1, 0, 0.3).rotated(math.pi / 2) == pytest.approx((0, 1, 0.3))
    assert Twist2D(1, 0, 2).at(3, 4) == (-7, 6, 2)
    assert Twist2D(3, -4, 9).speed_mps == 5


def test_a_held_twist_draws_a_circle_or_a_line():
    assert Pose2D().advanced(Twist2D(2, 0, 1), math.pi / 2) == pytest.approx((2, 2, math.pi / 2))
    assert Pose2D().advanced(Twist2D(0, 2, 1), math.pi / 2) == pytest.approx((-2, 2, math.pi / 2))
    assert Pose2D(1, 1, 0).advanced(Twist2D(1, -2, 0), 3) == (4, -5, 0)


@given(poses, twists, st.floats(0, 2), st.floats(0, 2))
def test_advancing_twice_is_advancing_once(pose, twist, first_s, second_s):
    twice = pose.advanced(twist, first_s).advanced(twist, second_s)
    assert matrix(twice) == pytest.approx(
        matrix(pose.advanced(twist, first_s + second_s)), abs=1e-9
    )


@given(st.floats(-1e4, 1e4))
def test_wrapping_keeps_the_direction(angle):
    assert -math.pi <= wrap_angle(angle) < math.pi
    assert -180 <= wrap_degrees(angle) < 180
    assert math.remainder(wrap_angle(angle) - angle, math.tau) == pytest.approx(0, abs=1e-9)
    assert math.remainder(wrap_degrees(angle) - angle, 360) == pytest.approx(0, abs=1e-9)


def test_half_a_turn_is_negative():
    assert wrap_angle(math.pi) == wrap_angle(-math.pi) == -math.pi
    assert wrap_degrees(180) == wrap_degrees(-180) == wrap_degrees(540) == -180


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
def test_the_finite_guard_names_the_value(value):
    require_finite("pose", 0.0, -1e308)
    with pytest.raises(InputError, match=f"pose: should be finite, not {value}") as caught:
        require_finite("pose", 0.0, value)
    assert caught.value.key == "pose"


@pytest.mark.parametrize("value", [0.0, -1.0, math.nan, math.inf])
def test_the_positive_guard_names_the_value(value):
    require_positive("radius_m", 5e-324)
    with pytest.raises(InputError, match="radius_m: should be finite and above 0"):
        require_positive("radius_m", value)
