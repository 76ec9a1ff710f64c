import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transforms3d import euler, quaternions

from uavsim.geometry.pose import Pose, wrap_angle
from uavsim.geometry.wire import rotation_to_wire, spin_to_wire, vector_to_wire, yaw_from_wire

angles = st.floats(-math.pi, math.pi)
attitudes = st.builds(Pose, yaw_rad=angles, pitch_rad=angles, roll_rad=angles)


def matrix(quaternion):
    return quaternions.quat2mat([quaternion.w, *quaternion[:3]])


@given(attitudes)
def test_attitude_agrees_with_transforms3d(pose):
    expected = euler.euler2mat(pose.roll_rad, pose.pitch_rad, pose.yaw_rad, "sxyz")
    assert np.allclose(np.array(pose.axes()).T, expected)
    assert np.allclose(matrix(pose.quaternion()), expected)
    assert np.allclose(pose.to_parent((1, 2, 3)), expected @ (1, 2, 3))
    assert np.allclose(pose.to_body((1, 2, 3)), expected.T @ (1, 2, 3))


@given(attitudes)
def test_wire_rotation_turns_right_up_and_forward_where_the_pose_does(pose):
    forward, left, up = (np.array(vector_to_wire(axis)) for axis in pose.axes())
    assert np.allclose(matrix(rotation_to_wire(pose)), np.column_stack([-left, up, forward]))


@pytest.mark.parametrize("yaw_deg", [0, 45, 90, 179, -90])
def test_wire_yaw_is_clockwise_from_north(yaw_deg):
    pose, half = Pose(yaw_rad=yaw_from_wire(yaw_deg)), math.radians(yaw_deg) / 2
    assert vector_to_wire(pose.axes()[0]) == pytest.approx(
        (math.sin(2 * half), 0, math.cos(2 * half))
    )
    assert rotation_to_wire(pose) == pytest.approx((0, math.sin(half), 0, math.cos(half)))


def test_a_left_turn_is_negative_on_the_wire():
    assert spin_to_wire((0.0, 0.0, 1.0)) == (0.0, -1.0, 0.0)


@given(st.floats(-1e3, 1e3))
def test_wrapping_keeps_the_direction(angle):
    assert abs(wrap_angle(angle)) <= math.pi
    assert math.remainder(wrap_angle(angle) - angle, math.tau) == pytest.approx(0, abs=1e-9)
