import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uavsim.control.chassis_adapter import MultiWheelChassisAdapter
from uavsim.control.chassis_control import ChassisControl
from uavsim.control.messages import ALIGN, MOVE, STOP, ChassisCommand
from uavsim.control.wheel_kinematics import ChassisGeometry, GcpMotion, fit_twist
from uavsim.geometry.planar import Point2D, Twist2D

WHEELS = tuple(Point2D(x, y) for x in (0.6, -0.6) for y in (0.35, -0.35))
CHASSIS = ChassisGeometry(WHEELS)
ZEROS = (0.0,) * 4
QUARTER = math.pi / 2
CRAB = ChassisCommand(MOVE, QUARTER, Twist2D(0, 0.5, 0), number=7)


def heading(angle_deg, speed_mps=0.5):
    return Twist2D(speed_mps).rotated(math.radians(angle_deg))


def adapter_in(beta_rad):
    adapter = MultiWheelChassisAdapter(CHASSIS, ZEROS)
    assert adapter.pre_align(beta_rad, Twist2D())
    adapter.activate_motion_frame(beta_rad)
    return adapter


def obeyed(control, command):
    """The targets after wheels that follow at once have settled."""
    for _ in range(3):
        targets = control.apply(command, *control.adapter.targets)
    return targets


def crabbing():
    control = ChassisControl(CHASSIS, ZEROS)
    obeyed(control, CRAB._replace(mode=ALIGN))
    assert obeyed(control, CRAB).speeds_mps == pytest.approx([0.5] * 4)
    return control


def test_it_takes_over_the_chassis_frame_and_turns_nothing():
    adapter = MultiWheelChassisAdapter(CHASSIS, (0.1, 0.2, 0.3, 0.4), origin_bias_rad=-0.5)
    assert (adapter.beta_rad, adapter.targets) == (0.5, ((0.1, 0.2, 0.3, 0.4), ZEROS))
    adapter.activate_motion_frame(0.75)
    assert (adapter.origin_bias_rad, adapter.targets.angles_rad) == (-0.75, (0.1, 0.2, 0.3, 0.4))


def test_a_spin_needs_the_body_frame():
    adapter = adapter_in(0.0)
    assert adapter.pre_align(0.0, Twist2D(0, 0, 0.5))
    assert adapter.send_body_twist(Twist2D(1e-5, 0, 0.5))
    assert fit_twist(CHASSIS, *adapter.targets) == pytest.approx((0, 0, 0.5))
    adapter.activate_motion_frame(QUARTER)
    assert not adapter.send_body_twist(Twist2D(0, 0, 0.5))
    assert "spin" in adapter.failure_reason
    assert adapter.targets.speeds_mps == ZEROS


@given(st.floats(-3.1, 3.1), st.sampled_from([-0.8, -0.002, 0.002, 0.8]), st.floats(-0.4, 0.4))
def test_a_rolling_twist_is_in_the_body_frame_whatever_beta(beta_rad, speed_mps, curvature_per_m):
    adapter = adapter_in(beta_rad)
    twist = Twist2D(speed_mps, 0.1 * speed_mps, curvature_per_m * speed_mps).rotated(beta_rad)
    assert adapter.send_body_twist(twist)
    assert fit_twist(CHASSIS, *adapter.targets) == pytest.approx(twist, abs=1e-9)
    assert adapter.beta_rad == beta_rad


def test_control_point_angles_count_from_the_motion_frame():
    adapter = adapter_in(math.radians(45))
    assert adapter.send_motion(GcpMotion(-0.5, math.radians(10), math.radians(10)))
    assert fit_twist(CHASSIS, *adapter.targets) == pytest.approx(heading(55, -0.5))
    assert not adapter.send_motion(GcpMotion(0.5, QUARTER, 0.0))
    assert adapter.targets.speeds_mps == ZEROS


def test_reversing_turns_no_wheel():
    adapter = adapter_in(0.0)
    adapter.send_body_twist(Twist2D(0.5, 0, 0.2))
    angles_rad, speeds_mps = adapter.targets
    adapter.send_body_twist(Twist2D(-0.5, 0, -0.2))
    assert adapter.targets.angles_rad == pytest.approx(angles_rad)
    assert adapter.targets.speeds_mps == pytest.approx([-speed for speed in speeds_mps])


@pytest.mark.parametrize(
    ("off_deg", "taken"), [(84, True), (86, False), (90, False), (-94, False), (-96, True)]
)
def test_a_nearly_perpendicular_twist_stops_the_wheels(off_deg, taken):
    adapter = adapter_in(math.radians(30))
    adapter.send_body_twist(heading(30))
    assert adapter.send_body_twist(heading(30 + off_deg)) == taken
    assert any(adapter.targets.speeds_mps) == taken
    assert ("perpendicular" in adapter.failure_reason) != taken


@pytest.mark.parametrize(("speed_mps", "taken"), [(0.04, True), (0.5, False)])
def test_a_wheel_swings_round_from_its_stop_only_at_a_crawl(speed_mps, taken):
    adapter = adapter_in(QUARTER)
    assert adapter.send_body_twist(heading(134, speed_mps))
    assert adapter.send_body_twist(heading(136, speed_mps)) == taken
    assert ("steering stop" in adapter.failure_reason) != taken


def test_aligning_leaves_the_most_steering_room():
    adapter = MultiWheelChassisAdapter(CHASSIS, [math.radians(115)] * 4)
    assert adapter.pre_align(math.radians(120), heading(120, 1e-6))
    assert adapter.targets.angles_rad == pytest.approx([math.radians(-60)] * 4)


def test_aligning_stops_then_steers_then_activates_the_frame():
    control, align = ChassisControl(CHASSIS, ZEROS), CRAB._replace(mode=ALIGN)
    assert control.apply(align, ZEROS, (0.3,) * 4) == (ZEROS, ZEROS)
    angles_rad, speeds_mps = control.apply(align, ZEROS, ZEROS)
    assert (angles_rad, speeds_mps) == (pytest.approx([QUARTER] * 4), ZEROS)
    control.apply(align, (*angles_rad[:3], 1.5), ZEROS)
    assert (control.aligned, control.pending, control.adapter.beta_rad) == (False, True, 0)
    control.apply(align, angles_rad, ZEROS)
    assert (control.aligned, control.pending, control.adapter.beta_rad) == (True, False, QUARTER)


def test_an_alignment_that_the_stops_rule_out_is_refused():
    control = ChassisControl(ChassisGeometry(WHEELS, math.radians(60)), ZEROS)
    assert obeyed(control, CRAB._replace(mode=ALIGN)) == (ZEROS, ZEROS)
    assert (control.aligned, control.pending) == (False, False)
    assert "steering stops" in control.refusal


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"number": 8}, "motion 8 was not aligned"),
        ({"beta_rad": 1.0}, "57.3° was not aligned"),
        ({"beta_rad": math.inf}, "was not aligned"),
        ({"twist_in_body": Twist2D(0.5)}, "perpendicular"),
        ({"twist_in_body": Twist2D(0, math.nan)}, "not finite"),
        ({"mode": 9}, "no mode 9"),
    ],
)
def test_a_refusal_stops_the_robot_until_it_is_aligned_again(change, reason):
    control = crabbing()
    for command in (CRAB._replace(**change), CRAB):
        assert obeyed(control, command).speeds_mps == ZEROS
        assert reason in control.refusal
    obeyed(control, CRAB._replace(mode=ALIGN))
    assert all(obeyed(control, CRAB).speeds_mps)
    assert control.refusal == ""


def test_stop_holds_the_angles_and_ends_the_motion():
    control = crabbing()
    held = control.adapter.targets.halted()
    assert obeyed(control, ChassisCommand(STOP, number=7)) == held
    assert (control.aligned, control.refusal) == (False, "")
    assert obeyed(control, CRAB) == held


@pytest.mark.parametrize("twist", [Twist2D(), Twist2D(1e-4, 0, 1e-4)])
def test_a_tiny_move_holds_the_angles_and_stays_aligned(twist):
    control = crabbing()
    held = control.adapter.targets.halted()
    assert obeyed(control, CRAB._replace(twist_in_body=twist)) == held
    assert control.aligned


def test_feedback_gives_the_measured_wheels_and_echoes_the_command():
    control = crabbing()
    obeyed(control, CRAB._replace(wheels_only=True))
    feedback = control.feedback(3.0, ZEROS, (0.2,) * 4, 0.5)
    measured = (3.0, ZEROS, (0.2,) * 4, (0.2, 0, 0))
    assert feedback == (*measured, QUARTER, True, "", 0.5, 7, True, False)


def test_its_state_survives_json():
    control, twin = crabbing(), ChassisControl(CHASSIS, ZEROS)
    twin.load(json.loads(json.dumps(control.save())))
    assert twin.save() == control.save()
    assert obeyed(twin, CRAB) == obeyed(control, CRAB)
