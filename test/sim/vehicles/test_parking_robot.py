import math

import pytest

from sim.parking_yard import COMPACT, ROBOT, TRUE_WHEELS, Yard, agent, along
from uavsim.control.messages import ALIGN, MOVE, ChassisCommand
from uavsim.geometry.planar import Twist2D
from uavsim.geometry.pose import Twist
from uavsim.sim.command import STOP, Command

AHEAD = Twist2D(0.5)


@pytest.mark.parametrize("vehicle", [ROBOT, COMPACT])
@pytest.mark.parametrize(
    ("twist", "beta_rad"),
    [
        along(0, -0.8),
        along(45, 0.8),
        along(90, 0.8),
        along(90, 0.002),
        (Twist2D(0.5, 0, 0.25), 0.0),
        (Twist2D(0, 0, 0.5), 0.0),
    ],
    ids=["reverse", "crab-45", "crab-90", "creep", "arc", "spin"],
)
def test_true_wheels_make_the_twist(vehicle, twist, beta_rad):
    yard = Yard(agent(vehicle), params=TRUE_WHEELS)
    yard.begin(twist, beta_rad)
    assert yard.pose() == (0, 0, 0)
    yard.run(2)
    before = yard.pose()
    yard.run(2)
    assert yard.pose() == pytest.approx(before.advanced(twist, 2), abs=1e-9)
    assert yard.sensors().chassis.twist_in_body == pytest.approx(twist, abs=1e-9)


def test_steering_and_speed_are_limited():
    yard, (twist, beta_rad) = Yard(params=TRUE_WHEELS), along(90, 5.0)
    yard.run(0.5, ChassisCommand(ALIGN, beta_rad, twist))
    assert yard.sensors().chassis.wheel_angles_rad == pytest.approx([math.pi / 4] * 4)
    assert not yard.sensors().chassis.aligned
    yard.begin(twist, beta_rad)
    yard.run(0.4)
    assert yard.sensors().chassis.wheel_speeds_mps == pytest.approx([0.8] * 4)
    yard.run(2)
    assert yard.sensors().chassis.wheel_speeds_mps == pytest.approx([1.2] * 4)


def test_a_small_step_lags_by_its_time_constant():
    yard = Yard()
    yard.begin(Twist2D(0.05))
    yard.run(0.05)
    assert yard.sensors().chassis.twist_in_body.vx_mps == pytest.approx(0.05 * (1 - 1 / math.e))


@pytest.mark.parametrize(
    ("off", "least", "most"), [("wheel.slip", 0.008, 0.012), ("wheel.radius_error", 0.0017, 0.0023)]
)
def test_the_encoders_miss_radius_error_and_slip(off, least, most, seed):
    yard = Yard(params={off: 0}, seed=seed)
    yard.begin(AHEAD)
    yard.run(2)
    before = yard.pose()
    yard.run(10)
    assert yard.sensors().chassis.twist_in_body == pytest.approx(AHEAD)
    assert least < abs(yard.pose().distance_m(before) / 5 - 1) < most


def test_a_move_without_alignment_is_refused():
    yard = Yard()
    yard.run(1, ChassisCommand(MOVE, 0.0, AHEAD, number=3))
    assert yard.pose() == (0, 0, 0)
    assert yard.telemetry()["chassis.refusal"] == "motion 3 was not aligned"


def test_a_plain_sideways_twist_aligns_by_itself_and_stop_stops_it():
    yard = Yard()
    yard.run(0.9, Command(twist=Twist(0, 0.5)))
    assert yard.pose() == (0, 0, 0)
    yard.run(3)
    yard.run(2, STOP)
    stopped = yard.pose()
    assert stopped == pytest.approx((0, 1.4, 0), abs=0.05)
    assert abs(stopped.x_m) < 1e-3
    yard.run(1)
    assert yard.pose() == stopped


def metres_under(yard, commands, period_s):
    for command in commands:
        yard.run(period_s, command)
    return float(yard.simulation.state.bodies["distance_m"][0])


@pytest.mark.parametrize("period_s", [0.01, 0.05])
@pytest.mark.parametrize("waver", [0, 0.01, 0.05])
def test_it_sets_off_under_a_steer_that_wavers(waver, period_s):
    steers = (0.5 + waver * (-1) ** step for step in range(round(10 / period_s)))
    yard = Yard()
    assert 4.3 < metres_under(yard, (Command(0.4, steer) for steer in steers), period_s) < 4.6
    assert yard.telemetry()["chassis.refusal"] == ""


@pytest.mark.parametrize(
    "direction_deg",
    [lambda step: 40 + 0.4 * step, lambda step: 90 + 6 * (-1) ** step],
    ids=["turning at 8°/s", "wavering about sideways"],
)
def test_it_sets_off_under_a_direction_that_changes(direction_deg):
    twists = (along(direction_deg(step), 0.5)[0] for step in range(100))
    assert metres_under(Yard(), (Command(twist=Twist(x, y)) for x, y, _ in twists), 0.05) > 1.9


@pytest.mark.parametrize(
    ("params", "command", "reason"),
    [
        ({}, Command(twist=Twist(0, 0.5)), "still steering"),
        ({}, Command(twist=Twist(1e-4)), "too slow"),
        ({"chassis": "mcu"}, Command(0.5), "give chassis.mode"),
    ],
)
def test_a_robot_that_holds_still_against_a_command_says_why(params, command, reason):
    yard = Yard(params=params)
    yard.run(0.5, command)
    assert yard.pose() == (0, 0, 0)
    assert reason in yard.telemetry()["chassis.refusal"]
    yard.run(0.1, STOP)
    assert reason not in yard.telemetry()["chassis.refusal"]


@pytest.mark.parametrize("chassis", ["direct", "mcu"])
def test_it_aligns_to_a_twist_that_wavers_and_stays_aligned(chassis):
    yard, aligned = Yard(params={"chassis": chassis}), []
    for step in range(60):
        yard.run(0.05, ChassisCommand(ALIGN, 0.0, along(40 + 2 * (-1) ** step, 0.5)[0]))
        aligned.append(yard.sensors().chassis.aligned)
    assert all(aligned[-10:])
    yard.run(1.5, ChassisCommand(ALIGN, 0.0, along(30, 0.5)[0], number=1))
    assert yard.sensors().chassis.wheel_angles_rad == pytest.approx([math.pi / 6] * 4, abs=0.004)


def test_the_arms_take_two_seconds_and_stay_when_nothing_is_said():
    yard = Yard()
    for duration_s, clamp, position in (
        (1, True, 0.5),
        (1, None, 0.5),
        (1, True, 1),
        (2, False, 0),
    ):
        yard.run(duration_s, ChassisCommand(clamp=clamp))
        assert yard.sensors().chassis.clamp_position == pytest.approx(position)


def test_each_robot_has_clocks_of_its_own(seed):
    yard = Yard(agent(ROBOT), agent(ROBOT, 3), seed=seed)
    first, second = yard.sensors(0), yard.sensors(1)
    assert first.chassis.time_s != second.chassis.time_s
    assert first.detour.tick != second.detour.tick
    assert int(first.detour.tick / 1e7 / 86_400 / 365.2425) + 1 == 2025
    yard.run(1.5)
    assert yard.sensors().chassis.time_s - first.chassis.time_s == pytest.approx(1.5)


def test_reading_the_sensors_changes_nothing(seed):
    read, unread = Yard(seed=seed), Yard(seed=seed)
    for yard in (read, unread):
        yard.begin(AHEAD)
    for _ in range(20):
        read.run(0.1)
        read.sensors()
    unread.run(2)
    assert read.sensors() == read.sensors() == unread.sensors()
    assert read.simulation.state_hash() == unread.simulation.state_hash()


def test_without_a_link_it_goes_on_briefly_then_stops_until_aligned():
    yard = Yard(params={"link.lost_at_s": 4})
    yard.begin(AHEAD)
    yard.run(2)
    yard.run(0.1, ChassisCommand(MOVE, 0.0, Twist2D(0.9)))
    assert not yard.sensors().link_up
    assert yard.sensors().chassis.twist_in_body == pytest.approx(AHEAD)
    yard.run(0.01)
    assert yard.sensors().chassis.twist_in_body.vx_mps < 0.49
    yard.run(2)
    chassis, _, link_up, *_ = yard.sensors()
    assert (link_up, chassis.aligned, chassis.twist_in_body) == (True, False, (0, 0, 0))
    assert "link" in chassis.refusal
    yard.begin(AHEAD)
    yard.run(2)
    assert yard.sensors().chassis.twist_in_body == pytest.approx(AHEAD)


def test_a_blink_of_the_link_stops_nothing():
    yard = Yard(params={"link.lost_at_s": 3, "link.lost_for_s": 0.1})
    yard.begin(AHEAD)
    yard.run(2)
    assert yard.sensors().chassis.twist_in_body == pytest.approx(AHEAD)
