"""The estimator with its defaults, against a Detour whose noise wanders and which is late."""

import copy
import math
from statistics import fmean

import numpy as np
import pytest

from estimation.plant import AHEAD, REST, SPIN, WANDERING, Plant
from uavsim.geometry.planar import Pose2D, Twist2D

MEAN_JITTER_S = 0.02  # of WANDERING, with the wait for a cycle


def alarms(cycles):
    notes = (cycle.answer.diagnostics for cycle in cycles)
    return [one for one in notes if one.candidate_reason or one.may_be_slipping or one.slip_m]


def latency_s(cycles):
    return cycles[-1].answer.diagnostics.detour_latency_s


def toured(seed, latency_steps=15, **settings):
    plant = Plant(seed, latency_steps, **WANDERING | settings).started()
    plant.run(AHEAD, 5)
    plant.run(REST, 2)
    return plant


@pytest.mark.parametrize("latency_steps", [4, 15])
@pytest.mark.parametrize(("correlation_s", "rms_m"), [(5, 0.009), (0, 0.004)])
def test_an_untold_latency_is_learned_without_an_alarm(latency_steps, correlation_s, rms_m, seed):
    cycles = (
        Plant(seed, latency_steps, correlation_s=correlation_s, jitter_steps=3).started().tour()
    )
    assert not alarms(cycles)
    assert latency_s(cycles) == pytest.approx(latency_steps / 100 + MEAN_JITTER_S, abs=0.005)
    assert math.sqrt(fmean(cycle.error_m**2 for cycle in cycles)) < rms_m
    assert max(cycle.error_m for cycle in cycles) < 0.025


@pytest.mark.parametrize("latency_steps", [0, 4, 15, 25])
@pytest.mark.parametrize("motion", [SPIN, Twist2D(0, -0.8), Twist2D(0.02)])
def test_no_first_motion_raises_an_alarm(latency_steps, motion, seed):
    cycles = Plant(seed, latency_steps, **WANDERING).started().run(motion, 3)
    assert not alarms(cycles)
    assert all(cycle.answer.pose_valid for cycle in cycles)


def test_the_pose_in_detour_is_carried_forward_by_the_learned_latency(seed):
    last = toured(seed, noise=0).run(AHEAD, 3)[-1]
    assert last.answer.diagnostics.pose_in_detour.distance_m(last.truth) < 0.006  # else 72 mm


def test_the_latency_outlasts_a_reinitialisation(seed):
    plant = toured(seed)
    learned_s = latency_s(plant.run(REST, 0.02))
    plant.estimator.reinitialise()
    assert latency_s(plant.run(REST, 2)) == pytest.approx(learned_s, abs=0.001)
    assert learned_s == pytest.approx(0.17, abs=0.01)


def test_jitter_as_long_as_a_frame_misplaces_none(seed):
    cycles = toured(seed, jitter_steps=10, noise=0).run(AHEAD, 10)
    assert not alarms(cycles)
    # A frame placed by its arrival would be up to 40 mm from where it was expected.
    assert max(cycle.answer.diagnostics.position_innovation_m for cycle in cycles) < 0.003
    # The mean of the first 90 delays is known to 3 ms, or 2.4 mm.
    assert max(cycle.error_m for cycle in cycles) < (0.005 if seed == 1 else 4 * 0.0024)


def test_a_latency_that_changes_is_followed(seed):
    plant = toured(seed, 8)
    plant.past = [plant.truth] * 11
    for _ in range(2):
        cycles = plant.tour()
        assert not alarms(cycles)
    assert latency_s(cycles) == pytest.approx(0.10 + MEAN_JITTER_S, abs=0.005)


def test_a_robot_that_is_blocked_from_the_start_learns_no_latency_from_it(seed):
    plant = Plant(seed, **WANDERING).started()
    cycles = []
    for _ in range(50):
        plant.drag_in_body = Twist2D(-plant.twist.vx_mps - 0.01)
        cycles += plant.run(AHEAD, 0.02)
    assert cycles[-1].answer.diagnostics.slip_m
    assert latency_s(cycles) == pytest.approx(0.08)


def test_the_pose_leans_on_the_wheels_while_detour_wanders(seed):
    cycles = toured(seed).run(REST, 20)[::50]  # a second apart
    raw_mm = np.diff([cycle.sensors.detour[:2] for cycle in cycles], axis=0)
    fused_mm = 1000 * np.diff([cycle.pose[:2] for cycle in cycles], axis=0)
    assert np.linalg.norm(fused_mm) < np.linalg.norm(raw_mm) / 3


@pytest.mark.parametrize(("drag_mps", "seconds", "left_m"), [(0.04, 1, 0.012), (0.01, 6, 0.017)])
def test_slip_too_small_for_an_alarm_is_not_taken_for_noise(drag_mps, seconds, left_m, seed):
    plant = toured(seed, noise=0)
    plant.run(AHEAD, 10)
    plant.drag_in_body = Twist2D(-drag_mps)
    plant.run(AHEAD, seconds)
    plant.drag_in_body = REST
    last = plant.run(REST, 3)[-1]
    assert last.answer.diagnostics.control_from_detour == Pose2D()
    assert last.error_m < left_m


@pytest.mark.parametrize(("east_m", "followed"), [(0.018, True), (0.06, False)])
def test_a_jump_is_followed_if_tiny_and_else_absorbed(east_m, followed, seed):
    plant = toured(seed)
    plant.run(AHEAD, 5)
    unmoved = copy.deepcopy(plant)  # with the same noise
    plant.jump(east_m)
    cycles = plant.run(AHEAD, 3)
    assert all(cycle.answer.pose_valid for cycle in cycles)
    moved_m = cycles[-1].pose.x_m - unmoved.run(AHEAD, 3)[-1].pose.x_m
    assert moved_m == pytest.approx(east_m * followed, abs=0.006)
