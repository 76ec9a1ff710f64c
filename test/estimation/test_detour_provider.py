import copy
import math
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from estimation.plant import AHEAD, REST, SPIN, Plant
from uavsim.control.messages import ChassisFeedback, DetourReading, MemberSensors
from uavsim.geometry.planar import Pose2D, Twist2D


def cruising(seed=1, **settings):
    plant = Plant(seed, **settings).started()
    plant.run(AHEAD, 6)
    return plant


def edit(**fields):
    return lambda sensors: sensors._replace(detour=sensors.detour._replace(**fields))


def silence(sensors):
    return sensors._replace(detour=None)


def valid(cycles):
    return [cycle.answer.pose_valid for cycle in cycles]


def largest_step_m(cycles):
    """Of the estimate, beyond the true motion."""
    return max(
        before.pose.relative(after.pose).distance_m(before.truth.relative(after.truth))
        for before, after in pairwise(cycles)
    )


def rewritten(cycle):
    return cycle.answer.diagnostics.control_from_detour != Pose2D()


def test_the_control_frame_starts_as_detours_in_metres_and_radians():
    last = Plant(noise=0).run(REST, 2)[-1]
    assert last.pose == pytest.approx(last.truth)
    assert last.answer.state.sample_time_s == last.sensors.chassis.time_s
    assert not rewritten(last)


def test_a_repeated_tick_is_not_a_new_frame():
    plain, tampered = cruising(), cruising()
    tampered.tamper = edit(x_mm=0.0)
    assert [c.answer for c in tampered.run(AHEAD, 0.08)] == [
        c.answer for c in plain.run(AHEAD, 0.08)
    ]


def test_innovations_and_the_interval_change_only_with_a_new_frame():
    rows = [cycle.answer.diagnostics for cycle in cruising().run(AHEAD, 1)]
    for before, after in pairwise(rows):
        repeated = before.detour_tick_raw == after.detour_tick_raw
        assert (before.position_innovation_m == after.position_innovation_m) == repeated
        assert (before.heading_innovation_rad == after.heading_innovation_rad) == repeated
        assert after.source_interval_s == pytest.approx(0.1)
        assert after.data_age_s == pytest.approx(
            before.data_age_s + 0.02 if repeated else 0, abs=1e-6
        )


def test_a_backward_tick_is_ignored():
    plain, tampered = cruising(), cruising()
    plain.tamper, tampered.tamper = silence, edit(tick=5, x_mm=0.0)
    cycles = tampered.run(AHEAD, 0.2)
    assert [c.pose for c in cycles] == [c.pose for c in plain.run(AHEAD, 0.2)]
    assert {cycle.status for cycle in cycles} == {"tracking"}


@pytest.mark.parametrize("shift_s", [-3600, -0.25, 0.5, 3600])
def test_setting_detours_wall_clock_costs_nothing(shift_s):
    plant = cruising()
    plant.tick_shift = round(shift_s * 1e7)
    cycles = plant.run(AHEAD, 3)
    assert all(valid(cycles))
    assert max(cycle.error_m for cycle in cycles) < 0.006
    assert not rewritten(cycles[-1])


@pytest.mark.parametrize("l_step", [0, 3, 20, 9999])
def test_l_step_is_reported_and_decides_nothing(l_step):
    plain, tampered = cruising(), cruising()
    tampered.tamper = edit(l_step=l_step)
    cycles = tampered.run(AHEAD, 1)
    assert [c.answer.state for c in cycles] == [c.answer.state for c in plain.run(AHEAD, 1)]
    assert all(valid(cycles))
    assert cycles[-1].answer.diagnostics.l_step == l_step


def test_an_error_makes_the_state_unavailable_at_once():
    plant = cruising()
    plant.tamper = edit(error="Timeout")
    answer = plant.run(AHEAD, 0.02)[-1].answer
    assert (answer.pose_valid, answer.heading_valid) == (False, False)
    assert "Timeout" in answer.diagnostics.unavailable_reason
    assert plant.estimator.provider.try_get_state() is None
    plant.tamper = None
    assert valid(plant.run(AHEAD, 0.4))[-1]


@pytest.mark.parametrize("outlier", [(0.06, 0, 0), (0, -5, 0), (0, 0, 2), (1, 1, 170)])
def test_one_outlier_is_as_if_the_frame_never_came(seed, outlier):
    plain, struck = cruising(seed), cruising(seed)
    plain.frozen = True
    struck.jump(*outlier)
    expected, cycles = plain.run(AHEAD, 0.1), struck.run(AHEAD, 0.1)
    plain.frozen, struck.map_shift = False, Pose2D()
    expected += plain.run(AHEAD, 1)
    cycles += struck.run(AHEAD, 1)
    assert all(valid(cycles))
    assert not rewritten(cycles[-1])
    assert max(a.pose.distance_m(b.pose) for a, b in zip(cycles, expected, strict=True)) < 1e-4


@pytest.mark.parametrize(
    ("motion", "jump", "reason"),
    [
        (AHEAD, (0.5, 0, 0), "implausible motion"),
        (AHEAD, (0, 0, 30), "implausible motion"),
        (AHEAD, (0.06, 0, 0), "position innovation"),
        (AHEAD, (0, 0, 2), "heading innovation"),
        (REST, (0.06, 0, 0), "moved at a standstill"),
    ],
)
def test_a_candidate_says_what_began_it(motion, jump, reason):
    plant = cruising()
    plant.run(motion, 2)
    plant.jump(*jump)
    diagnostics = plant.run(motion, 0.1)[-1].answer.diagnostics
    assert (diagnostics.status, diagnostics.candidate_reason) == ("candidate", reason)


def test_implausible_speed_is_refused_even_if_the_wheels_agree():
    assert not valid(cruising(max_speed_mps=0.2).run(AHEAD, 1))[-1]


@pytest.mark.parametrize("rate_radps", [0.0, 0.5, -0.5])
@pytest.mark.parametrize("frame_steps", [6, 10])
def test_the_heading_allowance_grows_with_yaw_rate_times_interval(rate_radps, frame_steps):
    def allowed_rad(share):
        plant = Plant(frame_steps=frame_steps, heading_allowance=share).started()
        last = plant.run(Twist2D(0.5, 0, rate_radps), 2)[-1]
        return last.answer.diagnostics.allowed_heading_innovation_rad

    turned_rad = abs(rate_radps) * frame_steps / 100
    assert allowed_rad(1) - allowed_rad(0) == pytest.approx(turned_rad, rel=0.03, abs=5e-4)


@pytest.mark.parametrize("motion", [AHEAD, REST])
@pytest.mark.parametrize("jump", [(0.05, 0, 0), (-0.08, 0.08, 0), (0, 0, 2), (0.05, 0, -3)])
def test_a_small_jump_is_absorbed_and_the_pose_stays_continuous(seed, motion, jump):
    plant = cruising(seed)
    cycles = plant.run(motion, 2)
    plant.jump(*jump)
    cycles += plant.run(motion, 3)
    assert all(valid(cycles))
    assert largest_step_m(cycles) < 0.004
    assert cycles[-1].error_m < 0.012
    undone = cycles[-1].answer.diagnostics.control_from_detour.compose(plant.map_shift)
    assert undone.compose(plant.truth).distance_m(plant.truth) < 0.012


@pytest.mark.parametrize("east_m", [0.015, 0.025, 0.03, 0.035])
def test_a_jump_near_the_gate_never_stops_the_robot(seed, east_m):
    plant = cruising(seed)
    plant.jump(east_m)
    cycles = plant.run(AHEAD, 4)
    assert all(valid(cycles))
    assert largest_step_m(cycles) < 0.006


def test_small_jumps_may_not_add_up_without_end():
    plant, outcomes = cruising(), []
    for _ in range(5):
        plant.jump(0.11)
        outcomes.append(valid(plant.run(AHEAD, 1))[-1])
    assert outcomes == [True, True, True, True, False]


@pytest.mark.parametrize("jump", [(0.2, 0, 0), (0, 30, 0), (0, 0, 8), (0, 0, 180)])
def test_a_large_jump_gets_the_window_on_wheels_and_is_never_adopted(seed, jump):
    plant = cruising(seed)
    on_wheels = copy.deepcopy(plant)
    plant.jump(*jump)
    on_wheels.frozen = True
    cycles, expected = plant.run(AHEAD, 0.8), on_wheels.run(AHEAD, 0.8)
    window = [cycle for cycle in cycles if cycle.status == "candidate"]
    assert len(window) * 0.02 == pytest.approx(0.60)
    assert all(valid(window))
    assert max(a.pose.distance_m(b.pose) for a, b in zip(cycles, expected, strict=True)) < 0.004
    later = plant.run(REST, 20)
    assert not any(valid(later))
    assert later[-1].answer.heading_valid == (jump[2] == 0)
    assert "jumped" in later[-1].answer.diagnostics.unavailable_reason

    plant.map_shift = Pose2D()
    last = plant.run(REST, 0.5)[-1]
    assert last.answer.pose_valid
    assert last.error_m < 0.008
    assert not rewritten(last)


def test_a_large_jump_cannot_hide_in_a_long_dropout():
    plant = cruising()
    plant.frozen = True
    plant.run(AHEAD, 120)
    plant.jump(2.0)
    plant.frozen = False
    assert not any(valid(plant.run(REST, 5)))


def test_frames_that_never_settle_end_the_window_too():
    plant = cruising()
    for side in (1, -1) * 4:
        plant.map_shift = Pose2D(0.08 * side)
        last = plant.run(AHEAD, 0.1)[-1]
    assert not last.answer.pose_valid
    assert not rewritten(last)


def test_an_operator_can_accept_a_large_jump():
    plant = cruising()
    plant.jump(2.0, 0, 20)
    plant.run(REST, 2)
    plant.estimator.reinitialise()
    assert plant.run(REST, 0.1)[-1].status == "initialising"
    last = plant.run(REST, 1.5)[-1]
    assert last.answer.pose_valid
    assert last.pose.distance_m(plant.map_shift.compose(plant.truth)) < 0.005


@pytest.mark.parametrize("fault", ["frozen", "silent", "not finite"])
def test_a_loss_stops_the_robot_soon_and_passes_without_a_step(seed, fault):
    plant = cruising(seed)
    plant.frozen = fault == "frozen"
    plant.tamper = {"silent": silence, "not finite": edit(th_deg=math.nan)}.get(fault)
    cycles = plant.run(AHEAD, 0.46)
    assert valid(cycles) == [True] * 22 + [False]
    assert not cycles[-1].answer.heading_valid
    cycles += plant.run(REST, 3)
    plant.frozen, plant.tamper = False, None
    cycles += plant.run(REST, 0.4)
    assert cycles[-1].answer.pose_valid
    assert not rewritten(cycles[-1])
    noisiest_m = max(cycle.answer.diagnostics.position_innovation_m for cycle in cycles)
    assert largest_step_m(cycles) < min(noisiest_m / 2, 0.005 if seed == 1 else math.inf)
    assert cycles[-1].error_m < 0.006


def test_a_loss_before_the_radius_is_learned_passes_too(seed):
    plant = Plant(seed).started()
    plant.frozen = True
    plant.run(AHEAD, 3)
    plant.run(REST, 1)
    plant.frozen = False
    last = plant.run(REST, 1)[-1]
    assert last.answer.pose_valid
    assert not rewritten(last)
    assert last.error_m < 0.006


def test_detours_own_velocity_is_filtered_and_zero_at_a_standstill():
    plant = Plant(noise=0).started()
    plant.run(Twist2D(0.3, 0.4, 0.2), 3)
    twist = plant.estimator.detour.try_get_state().twist_in_body
    assert twist == pytest.approx((0.3, 0.4, 0.2), abs=1e-3)
    plant.noise = 1.0
    assert plant.run(REST, 1)[-1].status == "standstill"
    assert plant.estimator.detour.try_get_state().twist_in_body == REST


def test_a_spin_ends_with_a_recovery_at_a_standstill(seed):
    plant = Plant(seed).started()
    assert all(valid(plant.run(SPIN, 3)))
    cycles = plant.run(REST, 1.2)
    waiting = [cycle for cycle in cycles if not cycle.answer.pose_valid]
    assert {cycle.status for cycle in waiting} == {"recovering"}
    assert 0.3 <= len(waiting) * 0.02 <= 0.5
    assert all(cycle.answer.heading_valid for cycle in cycles)
    assert cycles[-1].answer.pose_valid


def test_a_jump_in_a_spin_is_not_absorbed_until_the_recovery(seed):
    plant = Plant(seed).started()
    plant.run(SPIN, 1)
    plant.jump(0.08)
    cycles = plant.run(SPIN, 3)
    assert not any(map(rewritten, cycles))
    assert (cycles[-1].answer.pose_valid, cycles[-1].answer.heading_valid) == (False, True)
    assert plant.estimator.provider.try_get_heading_rad() == cycles[-1].pose.yaw_rad
    assert cycles[-1].error_deg < 0.2
    last = plant.run(REST, 2)[-1]
    assert last.answer.pose_valid
    assert last.error_m < 0.012


def test_a_heading_jump_stops_a_spin():
    plant = Plant().started()
    plant.run(SPIN, 1)
    plant.jump(turn_deg=4)
    cycles = plant.run(SPIN, 0.8)
    assert not any(map(rewritten, cycles))
    assert plant.estimator.provider.try_get_heading_rad() is None


def test_a_failed_recovery_releases_nothing():
    plant = Plant().started()
    plant.run(SPIN, 1)
    plant.jump(0.5)
    plant.run(SPIN, 1)
    assert not any(valid(plant.run(REST, 5)))


def test_a_recovery_can_be_asked_for_and_waits_for_a_standstill():
    plant = cruising()
    plant.estimator.provider.begin_post_rotation_position_recovery()
    assert not any(valid(plant.run(AHEAD, 1)))
    assert valid(plant.run(REST, 1.5))[-1]


def test_a_wheels_only_spin_does_not_look_at_detour():
    plain, tampered = Plant().started(), Plant().started()
    plain.wheels_only = tampered.wheels_only = True
    tampered.tamper = edit(x_mm=0.0, error="Timeout")
    runs = [plant.run(SPIN, 2) + plant.run(REST, 1) for plant in (plain, tampered)]
    assert [cycle.answer for cycle in runs[0]] == [cycle.answer for cycle in runs[1]]
    assert {cycle.status for cycle in runs[0]} == {"wheels_only"}
    assert all(cycle.answer.wheel_twist_in_body is not None for cycle in runs[0])


@pytest.mark.parametrize("slip", [0, 0.01, -0.05, 0.07])
def test_slip_in_a_wheels_only_spin_is_corrected_afterwards(seed, slip):
    plant = Plant(seed).started()
    plant.wheels_only, plant.spin_slip = True, slip
    plant.run(SPIN, 3.2)
    plant.run(REST, 0.4)
    plant.wheels_only = False
    cycles = plant.run(REST, 1)
    plant.spin_slip = 0.0
    assert "recovering" not in {cycle.status for cycle in cycles}
    assert cycles[-1].answer.pose_valid
    assert not rewritten(cycles[-1])
    assert cycles[-1].error_deg < 0.25
    assert {cycle.status for cycle in plant.run(AHEAD, 3)[1:]} == {"tracking"}


def test_a_large_jump_is_not_put_down_to_slip():
    plant = Plant().started()
    plant.wheels_only = True
    plant.run(SPIN, 1)
    plant.jump(1.0)
    plant.run(REST, 1)
    plant.wheels_only = False
    assert not any(valid(plant.run(REST, 3)))


FLOATS = st.floats() | st.floats(-2, 2)
CHASSIS = st.builds(
    ChassisFeedback,
    time_s=FLOATS,
    twist_in_body=st.builds(Twist2D, FLOATS, FLOATS, FLOATS),
    clamp_position=FLOATS,
    wheels_only=st.booleans(),
)
READINGS = st.builds(DetourReading, FLOATS, FLOATS, FLOATS, st.integers())


@given(
    st.lists(st.builds(MemberSensors, CHASSIS, st.none() | READINGS, scan=st.none()), max_size=30),
    st.booleans(),
)
def test_any_input_gets_a_finite_answer(inputs, started):
    estimator = (Plant().started() if started else Plant()).estimator
    for sensors in inputs:
        state = estimator.update(sensors).state
        assert all(map(math.isfinite, (state[0], *state.pose_in_world, *state.twist_in_body)))
