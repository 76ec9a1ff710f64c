"""Telling slip from a jump of Detour, on the estimator alone."""

import math

import pytest

from estimation.plant import REST, Plant
from uavsim.geometry.planar import Pose2D, Twist2D


def rolling(seed, twist, **settings):
    plant = Plant(seed, **settings).started()
    plant.run(twist, 2)
    return plant


def slipped(cycles):
    return any(cycle.answer.diagnostics.slip_m for cycle in cycles)


@pytest.mark.parametrize("speed_mps", [0.02, 0.1, 0.3, 0.8])
@pytest.mark.parametrize("size_m", [0.03, 0.05, 0.08, 0.14, 0.5])
def test_a_jump_against_the_travel_is_no_slip(speed_mps, size_m, seed):
    plant = rolling(seed, twist := Twist2D(speed_mps))
    plant.jump(-size_m * math.cos(plant.truth.yaw_rad), -size_m * math.sin(plant.truth.yaw_rad))
    cycles = plant.run(twist, 2)
    assert not slipped(cycles)
    assert all(cycle.answer.pose_valid for cycle in cycles) == (size_m < 0.15)


@pytest.mark.parametrize("settings", [{"noise": 3}, {"latency_steps": 12}, {"latency_steps": 4}])
def test_a_detour_that_is_worse_than_declared_is_no_slip(settings, seed):
    assert not slipped(Plant(seed, **settings).tour())


@pytest.mark.parametrize("twist", [Twist2D(0.1), Twist2D(0, -0.8), Twist2D(0, 0, 0.3)])
@pytest.mark.parametrize("share", [0.3, 1])
def test_slip_withholds_the_pose_until_detour_gives_it_at_rest(twist, share, seed):
    plant = rolling(seed, twist)
    plant.drag_in_body = Twist2D(*(-share * part for part in twist))
    last = plant.run(twist, 3)[-1].answer
    assert (last.pose_valid, last.heading_valid) == (False, False)
    assert last.diagnostics.unavailable_reason == "the wheels have slipped"
    plant.drag_in_body = REST
    last = plant.run(REST, 2.5)[-1]
    assert (last.answer.pose_valid, last.answer.diagnostics.slip_m) == (True, 0)
    assert (last.error_m < 0.012, last.error_deg < 0.3) == (True, True)
    assert last.answer.diagnostics.control_from_detour == Pose2D()


def test_a_large_jump_cannot_hide_in_slip():
    plant = rolling(1, twist := Twist2D(0.1))
    plant.drag_in_body = Twist2D(-0.1)
    assert slipped(plant.run(twist, 1))
    plant.drag_in_body = REST
    plant.jump(1.0)
    assert not any(cycle.answer.pose_valid for cycle in plant.run(REST, 3))
