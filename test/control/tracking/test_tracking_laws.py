import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uavsim.control.params import ControlParams
from uavsim.control.tracking.context import PathTrackingContext
from uavsim.control.tracking.gcp import GcpMotionCommand, LateralControlCommand
from uavsim.control.tracking.gcp_allocator import GcpCommandAllocator
from uavsim.control.tracking.gcp_executor import GcpCommandExecutor
from uavsim.control.tracking.speed_pid import PidLongitudinalController
from uavsim.control.tracking.stanley import StanleyLateralController
from uavsim.control.trajectory.curve import TrajectoryPoint, TrajectoryProjection
from uavsim.errors import InputError
from uavsim.geometry.planar import Pose2D, Twist2D

PARAMS = ControlParams()
angles = st.floats(-1.1, 1.1)


def context(reference=0.5, actual=0.5, lateral=0.0, heading=0.0, curvature=0.0, valid=True):
    point = TrajectoryPoint(0, Pose2D(), 0, reference)
    projection = TrajectoryProjection(0, lateral, heading, abs(lateral), point)
    direction, twist = math.copysign(1, reference), Twist2D(0, actual)
    return PathTrackingContext(
        twist, valid, projection, reference, curvature, 0.02, math.pi / 2, direction
    )


def pid(**values):
    keys = {"kp": 0, "ki_per_s": 0, "deadband_mps": 0} | values
    return PidLongitudinalController(
        ControlParams.parse({f"tracking.pid.{key}": str(value) for key, value in keys.items()})
    )


def test_the_longitudinal_speed_is_taken_along_beta():
    crabbing = context()._replace(twist_in_body=Twist2D(0.3, 0.1, 9), beta_rad=math.pi / 4)
    assert crabbing.actual_longitudinal_speed_mps == pytest.approx(0.4 / math.sqrt(2))


@pytest.mark.parametrize("sign", [1, -1])
def test_stanley_shifts_with_the_common_angle_and_turns_with_the_differential(sign):
    steer, speed = StanleyLateralController(PARAMS).compute, sign * 0.5
    assert steer(context(speed, speed, lateral=0.02)) == pytest.approx((math.atan(0.06 / 0.7), 0))
    assert steer(context(speed, speed, heading=0.02)) == pytest.approx((0, sign * math.atan(0.05)))
    assert steer(context(speed, speed, curvature=0.3)) == pytest.approx((0, sign * math.atan(0.3)))
    assert steer(context(speed, speed, lateral=-5)) == pytest.approx((math.radians(-25), 0))


def test_stanley_can_divide_by_the_reference_speed():
    params = ControlParams.parse({"tracking.stanley.use_reference_speed": "true"})
    slow = context(actual=0.1, lateral=0.02)
    measured = StanleyLateralController(PARAMS).compute
    assert measured(slow).common_angle_rad == pytest.approx(math.atan(0.06 / 0.3))
    assert StanleyLateralController(params).compute(slow)[0] == pytest.approx(math.atan(0.06 / 0.7))
    assert measured(slow._replace(has_valid_velocity=False))[0] == pytest.approx(
        math.atan(0.06 / 0.7)
    )


@pytest.mark.parametrize("speed_mps", [0.5, -0.5])
def test_an_ideal_arc_needs_no_sideways_speed(speed_mps):
    lateral = StanleyLateralController(PARAMS).compute(context(speed_mps, curvature=0.25))
    command = GcpCommandAllocator(PARAMS).allocate(lateral, speed_mps)
    assert command.twist_in_body(PARAMS.gcp_radius_m, 0) == pytest.approx((speed_mps, 0, 0.125))


def test_the_pid_adds_each_term_to_the_reference():
    assert pid(kp=0.5).compute_speed_mps(context()) == 0.5
    assert pid(kp=0.5).compute_speed_mps(context(0.5, 0.4)) == pytest.approx(0.55)
    assert pid(kp=0.5).compute_speed_mps(context(-0.5, -0.4)) == pytest.approx(-0.55)
    assert pid(ki_per_s=2).compute_speed_mps(context(0.5, 0.4)) == pytest.approx(0.504)
    damped = pid(kd_s=0.01)
    speeds = [damped.compute_speed_mps(context(0.5, actual)) for actual in (0.4, 0.3)]
    assert speeds == pytest.approx([0.5, 0.55])


def test_the_pid_has_a_deadband_and_limits():
    assert pid(kp=1, deadband_mps=0.01).compute_speed_mps(context(0.5, 0.491)) == 0.5
    assert pid(kp=1).compute_speed_mps(context(0.75, 0)) == 0.8
    assert pid(kp=5).compute_speed_mps(context(0.1, 0.8)) == pytest.approx(0.075)
    wound = pid(ki_per_s=1)
    assert [wound.compute_speed_mps(context(0.5, 0)) for _ in range(99)][-1] == pytest.approx(0.52)
    wound.reset()
    assert wound.compute_speed_mps(context()) == 0.5


def test_the_pid_corrects_neither_a_stop_nor_an_unknown_speed():
    assert pid(kp=1).compute_speed_mps(context(0, 0.3)) == 0
    assert pid(kp=1).compute_speed_mps(context(0.5, 0, valid=False)) == 0.5


def test_the_allocator_limits_each_angle_by_itself():
    command = GcpCommandAllocator(PARAMS).allocate(LateralControlCommand(0.4, 1.0), -0.3)
    assert command == pytest.approx((-0.3, math.radians(65), -0.6))


@given(st.sampled_from([0.7, -0.2]), angles, angles, st.floats(0.1, 3), st.floats(-3, 3))
def test_each_control_point_moves_along_its_angle(speed_mps, front, rear, radius_m, beta_rad):
    twist = GcpMotionCommand(speed_mps, front, rear).twist_in_body(radius_m, beta_rad)
    in_motion_frame = twist.rotated(-beta_rad)
    assert math.copysign(twist.speed_mps, in_motion_frame.vx_mps) == pytest.approx(speed_mps)
    for x_m, angle_rad in ((radius_m, front), (-radius_m, rear)):
        assert in_motion_frame.at(x_m, 0).rotated(-angle_rad).vy_mps == pytest.approx(0, abs=1e-9)


def test_the_executor_limits_the_rate_and_keeps_both_commands():
    executor, wanted = GcpCommandExecutor(PARAMS), GcpMotionCommand(0.5, 1.0, -0.01)
    twist = executor.execute(wanted, 0.02)
    assert executor.last_requested_command == wanted
    assert executor.last_sent_command == pytest.approx((0.5, math.radians(1.2), -0.01))
    assert twist == executor.last_sent_command.twist_in_body(1.0, 0.0)
    executor.execute(wanted, 60.0)
    assert executor.last_sent_command.front_angle_rad == pytest.approx(math.radians(7.2))


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("tracking.max_speed_mps", "0"),
        ("tracking.gcp.max_angle_deg", "90"),
        ("tracking.pid.kp", "nan"),
        ("tracking.acceleration_mps2", "2"),
        ("spin.max_rate_degps", "fast"),
    ],
)
def test_a_bad_parameter_is_named(key, value):
    with pytest.raises(InputError, match=f"^{key}: "):
        ControlParams.parse({key: value})
