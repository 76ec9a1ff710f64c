import math

import pytest

from estimation.plant import AHEAD, REST, Plant
from uavsim.control.messages import ChassisFeedback, MemberSensors
from uavsim.estimation.detour_velocity import DetourVelocity
from uavsim.estimation.estimator import StateEstimator
from uavsim.estimation.params import EstimationParams
from uavsim.geometry.planar import Pose2D, Twist2D

TWIST = Twist2D(0.5, -0.2, 0.3)


def feed(estimator, time_s, twist):
    return estimator.update(MemberSensors(ChassisFeedback(time_s, twist_in_body=twist), None))


def test_the_first_sample_has_no_valid_velocity_and_the_second_needs_no_detour():
    estimator = StateEstimator(EstimationParams())
    assert estimator.provider.try_get_wheel_twist() is None
    first = feed(estimator, 7.0, TWIST)
    assert (first.state.has_valid_velocity, first.state.twist_in_body) == (False, REST)
    assert first.wheel_twist_in_body is None
    second = feed(estimator, 7.02, TWIST)
    assert (second.pose_valid, second.wheel_twist_in_body) == (False, TWIST)
    assert estimator.provider.try_get_wheel_twist() == (TWIST, 7.02)


@pytest.mark.parametrize("steps", [1, 5])
def test_the_wheel_twist_lags_by_its_time_constant_at_any_rate(steps):
    estimator = StateEstimator(EstimationParams())
    feed(estimator, 0.0, REST)
    answers = [feed(estimator, 0.1 * (step + 1) / steps, TWIST) for step in range(steps)]
    assert answers[-1].wheel_twist_in_body == pytest.approx([v * (1 - 1 / math.e) for v in TWIST])


def test_detours_velocity_has_a_linear_and_an_angular_time_constant():
    velocity = DetourVelocity(EstimationParams(), Pose2D(), 0.0)
    velocity.add(Pose2D(), 0.1, standstill=True)
    velocity.add(Pose2D().advanced(TWIST, 0.1), 0.2, standstill=False)
    shares = [1 - math.exp(-0.1 / lag_s) for lag_s in (0.15, 0.15, 0.20)]
    expected = [part * share for part, share in zip(TWIST, shares, strict=True)]
    assert velocity.twist_in_body == pytest.approx(expected, rel=1e-3)


def test_the_state_carries_the_wheels_twist():
    answer = Plant().started().run(TWIST, 0.3)[-1].answer
    assert answer.state.has_valid_velocity
    assert answer.state.twist_in_body == answer.wheel_twist_in_body


@pytest.mark.parametrize(
    "fields",
    [{"time_s": math.nan}, {"twist_in_body": Twist2D(math.inf)}, {"twist_in_body": Twist2D(1e9)}],
)
def test_corrupt_feedback_spoils_only_its_own_cycle(fields):
    plant = Plant().started()
    plant.run(AHEAD, 5)
    plant.tamper = lambda sensors: sensors._replace(chassis=sensors.chassis._replace(**fields))
    answer = plant.run(AHEAD, 0.02)[-1].answer
    assert (answer.pose_valid, answer.heading_valid) == (False, False)
    assert answer.wheel_twist_in_body is None
    plant.tamper = None
    assert all(c.answer.pose_valid and c.error_m < 0.006 for c in plant.run(AHEAD, 1))


def test_a_restart_of_the_chassis_clock_is_survived():
    plant = Plant().started()
    plant.clock_offset_s -= 500
    assert all(c.answer.pose_valid and c.error_m < 0.005 for c in plant.run(REST, 1))
