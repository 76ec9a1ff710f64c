import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uavsim.control.fleet.models import (
    FleetKinematics,
    FleetLayout,
    FleetMotionCommand,
    FleetState,
    VehicleLayout,
)
from uavsim.errors import InputError
from uavsim.geometry.planar import Point2D, Pose2D, Twist2D

numbers = st.floats(-3, 3)
poses = st.builds(Pose2D, numbers, numbers, numbers)
twists = st.builds(Twist2D, numbers, numbers, numbers)


def test_a_turn_about_one_member_swings_the_other():
    layout = FleetLayout(
        [VehicleLayout("front", Pose2D(1, 0, 0)), VehicleLayout("rear", Pose2D(-1, 0, math.pi))]
    )
    command = FleetMotionCommand(Point2D(1, 0), Twist2D(0.2, 0, 0.5))
    front, rear = FleetKinematics.decompose(layout, command)
    assert front == ("front", (0.2, 0, 0.5))
    assert rear.vehicle_id == "rear"
    assert rear.twist_in_body == pytest.approx((-0.2, 1, 0.5))


@given(st.lists(poses, min_size=1, max_size=6), numbers, numbers, twists)
def test_decomposed_commands_are_one_rigid_motion(places, x_m, y_m, twist):
    layout = FleetLayout(VehicleLayout(str(n), place) for n, place in enumerate(places))
    commands = FleetKinematics.decompose(layout, FleetMotionCommand(Point2D(x_m, y_m), twist))
    reference = Pose2D(x_m, y_m)
    for place, command in zip(places, commands, strict=True):
        carried = reference.advanced(twist, 1.5).compose(reference.relative(place))
        driven = place.advanced(command.twist_in_body, 1.5)
        assert carried.relative(driven) == pytest.approx((0, 0, 0), abs=1e-9)
        assert command.twist_in_body.omega_radps == twist.omega_radps


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ([], "at least one member"),
        ([("a", Pose2D()), ("a", Pose2D(1))], "'a' is listed twice"),
        ([("a", Pose2D()), (" ", Pose2D(1))], "member 2 has no vehicle id"),
        ([("a", Pose2D(0, 0, math.nan))], "pose of 'a': should be finite"),
    ],
)
def test_a_bad_layout_is_refused(members, message):
    with pytest.raises(InputError, match=message):
        FleetLayout(VehicleLayout(*member) for member in members)


def test_a_layout_is_a_snapshot():
    members = [VehicleLayout("a", Pose2D())]
    layout = FleetLayout(members)
    members.clear()
    assert len(layout.members) == 1
    with pytest.raises(AttributeError):
        layout.members = ()


def test_the_two_twists_of_a_state_are_one_velocity():
    state = FleetState(1.0, Pose2D(5, 5, math.pi / 2), Twist2D(0, 1, 0.2), True)
    assert state.twist_at_fleet_origin_in_fleet == pytest.approx((1, 0, 0.2))


def test_an_invalid_velocity_is_kept_as_zero():
    state = FleetState(1.0, Pose2D(), Twist2D(math.nan, 1, 1), False)
    assert state.twist_at_fleet_origin_in_world == state.twist_at_fleet_origin_in_fleet == (0, 0, 0)


def test_states_and_commands_are_finite():
    with pytest.raises(InputError, match="fleet_pose_in_world"):
        FleetState(0.0, Pose2D(math.inf), Twist2D(), True)
    layout = FleetLayout([VehicleLayout("a", Pose2D())])
    with pytest.raises(InputError, match="fleet motion command"):
        FleetKinematics.decompose(layout, FleetMotionCommand(Point2D(), Twist2D(math.nan)))
