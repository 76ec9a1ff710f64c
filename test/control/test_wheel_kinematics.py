import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uavsim.control.wheel_kinematics import (
    ChassisGeometry,
    GcpMotion,
    InfeasibleError,
    fit_twist,
    turning_centre,
    wheel_targets,
)
from uavsim.geometry.planar import Point2D, Twist2D

FOUR = tuple(Point2D(x, y) for x in (0.6, -0.6) for y in (0.35, -0.35))
LOPSIDED = (Point2D(1.0, 0.1), Point2D(-0.2, 0.5), Point2D(0.1, -0.3))
CHASSIS = ChassisGeometry(FOUR)
AHEAD = (0.0,) * 4

parts = st.floats(-1, 1)
twists = st.builds(Twist2D, parts, parts, parts)


def heading(angle_deg):
    return Twist2D(0.5).rotated(math.radians(angle_deg))


@given(twists, st.sampled_from([FOUR, LOPSIDED]), st.floats(-2.3, 2.3), st.booleans())
def test_wheels_to_twist_inverts_twist_to_wheels(twist, wheels, from_rad, most_room):
    chassis = ChassisGeometry(wheels, top_wheel_speed_mps=10.0)
    targets = wheel_targets(chassis, twist, [from_rad] * len(wheels), most_room=most_room)
    assert fit_twist(chassis, *targets) == pytest.approx(twist, abs=1e-8)
    assert max(map(abs, targets.angles_rad)) <= chassis.steering_stop_rad


def test_odometry_is_the_least_squares_fit_of_wheels_that_disagree(seed):
    angles, speeds = np.random.default_rng(seed).uniform(-1, 1, (2, 3))
    rows = [row for x, y in LOPSIDED for row in ((1, 0, -y), (0, 1, x))]
    measured = np.column_stack([speeds * np.cos(angles), speeds * np.sin(angles)]).ravel()
    best = np.linalg.lstsq(np.array(rows), measured, rcond=None)[0]
    assert fit_twist(ChassisGeometry(LOPSIDED), angles, speeds) == pytest.approx(best)


@given(twists.filter(lambda twist: abs(twist.vx_mps) > 0.01))
def test_control_points_carry_the_whole_twist(twist):
    motion = GcpMotion.of(twist, 0.6)
    assert motion.twist(0.6) == pytest.approx(twist, abs=1e-9)
    assert motion.speed_mps == math.copysign(twist.speed_mps, twist.vx_mps)


def test_sideways_speed_turns_the_control_points_alike_and_yaw_turns_them_apart():
    assert GcpMotion.of(Twist2D(1, 1, 0), 0.5)[1:] == pytest.approx((math.pi / 4, math.pi / 4))
    assert GcpMotion.of(Twist2D(1, 0, 2), 0.5)[1:] == pytest.approx((math.pi / 4, -math.pi / 4))


def test_reversing_shows_in_the_speed_and_not_in_the_angles():
    forward, back = (GcpMotion.of(Twist2D(way, 0.1 * way, 0.3 * way), 0.6) for way in (1, -1))
    assert back == forward._replace(speed_mps=-forward.speed_mps)


def test_wheels_and_control_points_roll_about_the_turning_centre():
    twist = Twist2D(0.4, 0.1, 0.3)
    centre, motion = turning_centre(twist), GcpMotion.of(twist, 0.6)
    targets = wheel_targets(CHASSIS, twist, AHEAD)
    places = (*FOUR, (0.6, 0.0), (-0.6, 0.0))
    for (x_m, y_m), angle in zip(places, (*targets.angles_rad, *motion[1:]), strict=True):
        across_m = (x_m - centre.x_m) * math.cos(angle) + (y_m - centre.y_m) * math.sin(angle)
        assert across_m == pytest.approx(0, abs=1e-12)
    assert targets.speeds_mps == pytest.approx([0.3 * math.dist(one, centre) for one in FOUR])
    assert turning_centre(Twist2D(1, 1, 0)) is None


def test_a_wheel_on_the_turning_centre_keeps_its_angle():
    targets = wheel_targets(CHASSIS, Twist2D(0.175, -0.3, 0.5), (0.7, 0, 0, 0))
    assert (targets.angles_rad[0], targets.speeds_mps[0]) == (0.7, 0)


@pytest.mark.parametrize(("asked_deg", "angle_deg", "speed"), [(134, 134, 0.5), (136, -44, -0.5)])
def test_beyond_a_stop_the_wheel_takes_the_opposite_angle_and_reverses(asked_deg, angle_deg, speed):
    targets = wheel_targets(CHASSIS, heading(asked_deg), [math.radians(130)] * 4)
    assert math.degrees(targets.angles_rad[0]) == pytest.approx(angle_deg)
    assert targets.speeds_mps[0] == pytest.approx(speed)


@pytest.mark.parametrize("middle_deg", [90, -90, 135, 180])
def test_a_wavering_direction_does_not_make_a_wheel_chatter(middle_deg):
    angles = wheel_targets(CHASSIS, heading(middle_deg + 1), AHEAD).angles_rad
    for waver_deg in (-1, 1) * 5:
        before, angles = angles, wheel_targets(CHASSIS, heading(middle_deg + waver_deg), angles)[0]
        assert abs(angles[0] - before[0]) == pytest.approx(math.radians(2))


def test_narrow_stops_give_a_reason():
    with pytest.raises(InfeasibleError, match=r"wheel 1 would need 90\.0°.*±60\.0°"):
        wheel_targets(ChassisGeometry(FOUR, math.radians(60)), heading(90), AHEAD)


def test_too_fast_a_twist_keeps_its_turning_centre():
    targets = wheel_targets(CHASSIS, Twist2D(3, 1, 2), AHEAD)
    assert max(targets.speeds_mps) == pytest.approx(1.2)
    assert turning_centre(fit_twist(CHASSIS, *targets)) == pytest.approx((-0.5, 1.5))


@pytest.mark.parametrize(
    "wrong",
    [
        {"wheels_in_body": FOUR[:1] * 2},
        {"wheels_in_body": (*FOUR, Point2D(math.nan, 0))},
        {"steering_stop_rad": 4.0},
        {"top_wheel_speed_mps": 0.0},
        {"control_point_radius_m": math.nan},
    ],
)
def test_a_wrong_geometry_is_refused_by_name(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        ChassisGeometry(**{"wheels_in_body": FOUR, **wrong})
