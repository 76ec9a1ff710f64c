import math
from statistics import fmean

import pytest

from estimation.plant import AHEAD, REST, Plant
from uavsim.errors import InputError
from uavsim.estimation.params import EstimationParams
from uavsim.geometry.planar import Twist2D


def rms_per_axis_m(cycles):
    return math.sqrt(fmean(cycle.error_m**2 for cycle in cycles) / 2)


def test_with_white_noise_and_a_known_latency_a_tour_is_followed_to_millimetres(seed):
    plant = Plant(seed, latency_error_s=0.002).started()
    cycles = plant.tour()
    assert rms_per_axis_m(cycles) < 0.002
    assert max(cycle.error_m for cycle in cycles) < 0.010
    assert max(cycle.error_deg for cycle in cycles) < 0.2
    assert cycles[-1].error_m < 0.004
    assert {cycle.status for cycle in cycles} == {"tracking", "standstill", "recovering"}
    assert not any(cycle.answer.diagnostics.candidate_reason for cycle in cycles)
    assert all(cycle.answer.heading_valid for cycle in cycles)
    assert cycles[-1].answer.diagnostics.wheel_scale == pytest.approx(fmean(plant.radii), abs=1e-3)


def test_the_pose_is_withheld_until_enough_frames_are_averaged(seed):
    cycles = Plant(seed).run(REST, 2)
    first = next(index for index, cycle in enumerate(cycles) if cycle.answer.pose_valid)
    assert (first + 1) * 0.02 == pytest.approx(1.5)
    assert {cycle.status for cycle in cycles[:first]} == {"initialising"}
    assert cycles[first].error_m < 0.005


def test_a_wild_first_frame_is_outvoted():
    plant = Plant()
    plant.jump(3.0)
    plant.run(REST, 0.1)
    plant.jump(-3.0)
    last = plant.run(REST, 2)[-1]
    assert last.answer.pose_valid
    assert last.error_m < 0.005


def test_a_known_wheel_radius_spares_the_first_metres():
    scale = fmean(Plant().radii)
    known = Plant(noise=0, wheel_scale=scale, wheel_radius_error=0.001).started().run(AHEAD, 3)
    unknown = Plant(noise=0).started().run(AHEAD, 3)
    assert rms_per_axis_m(known) < rms_per_axis_m(unknown) / 2


@pytest.mark.parametrize("latency_steps", [0, 8, 30])
def test_the_configured_latency_is_allowed_for(latency_steps):
    plant = Plant(latency_steps=latency_steps, noise=0, detour_latency_s=latency_steps / 100)
    assert plant.started().run(AHEAD, 5)[-1].error_m < 0.001


@pytest.mark.parametrize("latency_steps", [7, 9])
def test_an_error_in_the_latency_is_learned(latency_steps):
    plant = Plant(latency_steps=latency_steps, noise=0, latency_error_s=0.01).started()
    plant.tour()
    assert plant.run(AHEAD, 3)[-1].error_m < 0.001  # 8 mm if it were not


def test_ticks_place_frames_that_fall_between_cycles():
    # A frame every 110 ms waits 0 and 10 ms for a cycle by turns.
    plant = Plant(frame_steps=11, noise=0, detour_latency_s=0.085).started()
    cycles = plant.run(AHEAD, 6)[-50:]
    assert max(cycle.answer.diagnostics.position_innovation_m for cycle in cycles) < 0.001


def test_a_drag_by_the_clamps_is_followed(seed):
    def run(drag_mps):
        plant = Plant(seed)
        plant.clamp_position = 1.0
        plant.started().run(AHEAD, 5)
        plant.drag_in_body = Twist2D(0, drag_mps)
        cycles = plant.run(AHEAD, 1)
        plant.drag_in_body = REST
        cycles += plant.run(AHEAD, 3)
        assert {cycle.status for cycle in cycles} == {"tracking"}
        return cycles[-1].truth.relative(cycles[-1].pose)

    # Both runs have the same noise, so their difference is what is left of the 5 mm.
    assert run(0.005).distance_m(run(0.0)) < 0.001


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_missed_cycles_cost_little(seed, share):
    plant = Plant(seed).started()
    plant.tamper = lambda sensors: None if plant.random.random() < share else sensors
    cycles = plant.run(AHEAD, 8) + plant.run(REST, 2)
    assert all(cycle.answer.pose_valid for cycle in cycles)
    assert cycles[-1].error_m < 0.006


def test_the_same_inputs_give_the_same_answers_on_any_clock():
    first, again, shifted = Plant(), Plant(), Plant()
    shifted.clock_offset_s = -3.0
    runs = [plant.started().run(AHEAD, 2) for plant in (first, again, shifted)]
    assert runs[0] == runs[1]
    assert runs[2][-1].pose == pytest.approx(runs[0][-1].pose, abs=1e-8)


def test_the_defaults():
    params = EstimationParams()
    assert (params.detour_linear_filter_s, params.detour_angular_filter_s) == (0.15, 0.20)
    assert (params.wheel_filter_s, params.candidate_window_s) == (0.10, 0.60)
    assert params.detour_latency_s == 0.08


@pytest.mark.parametrize("key", sorted(EstimationParams.known_keys()))
@pytest.mark.parametrize("value", ["-1", "nan", "1e9"])
def test_a_bad_parameter_is_refused_by_its_key(key, value):
    with pytest.raises(InputError, match=key):
        EstimationParams.parse({key: value})
