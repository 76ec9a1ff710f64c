import math

import numpy as np
import pytest

from support.tracking_plant import Plant
from uavsim.control.params import ControlParams
from uavsim.control.tracking.spin import SpinController, WheelTurnCounter
from uavsim.errors import InputError
from uavsim.geometry.planar import Pose2D, Twist2D
from uavsim.geometry.pose import wrap_angle


def started(turn_rad):
    controller = SpinController(ControlParams())
    controller.start(turn_rad)
    return controller


def spin(turn_deg, plant, by_wheels=False):
    """The true error in degrees after coming to rest, and the commands."""
    controller, counter, commands = started(math.radians(turn_deg)), WheelTurnCounter(), [0.0]
    plant.align(Twist2D(0, 0, 1))
    seen_rad = true_rad = 0.0
    for number in range(3000):
        counter.add(plant.filtered.omega_radps, number * 0.02)
        seen_rad += wrap_angle(plant.state().fleet_pose_in_world.yaw_rad - seen_rad)
        true_rad += wrap_angle(plant.pose.yaw_rad - true_rad)
        turned_rad = counter.turned_rad if by_wheels else seen_rad
        if (command := controller.compute(turned_rad, plant.filtered.omega_radps, 0.02)) is None:
            break
        commands.append(command)
        plant.cycle(Twist2D(0, 0, command))
    for _ in range(25):
        plant.cycle(Twist2D())
    true_rad += wrap_angle(plant.pose.yaw_rad - true_rad)
    return math.degrees(true_rad) - turn_deg, np.degrees(commands)


@pytest.mark.parametrize("by_wheels", [False, True], ids=["heading", "wheels"])
@pytest.mark.parametrize("reach_m", [0.6, 2.0])
@pytest.mark.parametrize("turn_deg", [0.1, -0.5, 5, 90, -180, 450])
def test_a_spin_settles_at_its_target(turn_deg, reach_m, by_wheels):
    error_deg, commands_degps = spin(turn_deg, Plant(Pose2D(), reach_m), by_wheels)
    assert abs(error_deg) < 0.15
    assert commands_degps[-1] == 0
    assert np.abs(commands_degps).max() <= 20 + 1e-9
    assert np.abs(np.diff(commands_degps)).max(initial=0) <= 20 * 0.02 + 1e-9
    assert len(commands_degps) * 0.02 < abs(turn_deg) / 20 + 3


def test_a_spin_settles_on_a_noisy_heading(seed):
    error_deg, commands_degps = spin(90, Plant(Pose2D(), noise_seed=seed))
    assert abs(error_deg) < 0.3
    assert len(commands_degps) * 0.02 < 7.5


def test_passing_the_target_at_speed_is_not_the_end():
    controller = started(1.0)
    assert controller.compute(1.0, 0.2, 0.02) == 0
    assert controller.compute(1.01, 0.0, 0.02) < 0


def test_a_settled_spin_stays_settled():
    controller = started(1.0)
    assert controller.compute(1.0, 0.0, 0.02) is None
    assert controller.compute(0.9, 0.0, 0.02) is None


def test_a_pause_ramps_up_from_rest_again():
    controller = started(3.0)
    first, *_, last = [controller.compute(0.0, 0.0, 0.02) for _ in range(30)]
    controller.pause()
    assert controller.compute(1.0, 0.0, 0.02) == first < last


def test_a_spin_needs_finite_numbers():
    with pytest.raises(InputError, match="turn_rad"):
        started(math.inf)
    with pytest.raises(InputError, match="spin feedback"):
        started(1.0).compute(math.nan, 0.0, 0.02)


def test_the_counter_sums_trapezoids_on_the_samples_own_times():
    counter = WheelTurnCounter()
    for time_s in (100.0, 100.1, 100.1, 100.5, 100.2, 103.0):
        counter.add(2 * (time_s - 100), time_s)
    assert counter.turned_rad == pytest.approx(9.0)
