import math
from itertools import pairwise

import numpy as np
import pytest

from sim.parking_yard import ROBOT, Yard, agent
from uavsim.geometry.planar import Pose2D, Twist2D

PROMPT = {"detour.jitter_s": 0}
EXACT = {**PROMPT, "detour.noise_m": 0, "detour.noise_deg": 0}


def readings(yard, count, every_s=0.1):
    found = []
    for _ in range(count):
        yard.run(every_s)
        found.append(yard.sensors().detour)
    return found


def off_m(reading):
    return math.hypot(reading.x_mm, reading.y_mm) / 1000


@pytest.mark.parametrize("late_ticks", [0, 8, 50])
def test_a_new_frame_shows_the_pose_of_a_latency_ago_and_then_repeats(late_ticks, seed):
    yard = Yard(params={**EXACT, "detour.latency_s": late_ticks / 100}, seed=seed)
    yard.begin(Twist2D(0.5, 0, 0.3))
    poses, last, frames = [yard.pose()] * 50, yard.sensors().detour, 0
    for _ in range(200):
        (reading,) = readings(yard, 1, 0.01)
        poses.append(yard.pose())
        if reading != last:
            seen = Pose2D(reading.x_mm / 1000, reading.y_mm / 1000, math.radians(reading.th_deg))
            assert seen == pytest.approx(poses[-1 - late_ticks], abs=1e-9)
            assert reading.tick - last.tick == 1_000_000
            last, frames = reading, frames + 1
    assert frames == 20


def test_detour_has_the_stated_noise_and_steps(seed):
    found = readings(Yard(params={**PROMPT, "detour.noise_correlation_s": 0}, seed=seed), 2000)
    errors = np.array([reading[:3] for reading in found]) / (5, 5, 0.1)
    assert np.cov(errors.T) == pytest.approx(np.eye(3), abs=0.15)
    assert np.abs(errors.mean(0)).max() < 0.1
    steps = [reading.l_step for reading in found]
    assert set(steps) == {2, 3}
    assert steps.count(2) > 1700


def test_correlated_noise_keeps_its_size_and_fades_with_time(seed):
    found = readings(Yard(params={**PROMPT, "detour.noise_correlation_s": 0.5}, seed=seed), 2000)
    errors = np.array([reading[:3] for reading in found]) / (5, 5, 0.1)
    assert np.mean(errors**2) == pytest.approx(1, abs=0.15)
    assert np.mean(errors[5:] * errors[:-5]) == pytest.approx(math.exp(-1), abs=0.12)


def test_by_default_each_robots_noise_is_whole_from_the_start_and_wanders_slowly(seed):
    places = [(3.0 * index, 0.0) for index in range(-15, 15)]
    yard = Yard(*(agent(ROBOT, *place) for place in places), params=PROMPT, seed=seed)

    def errors_mm():
        return [yard.sensors(index).detour[:2] for index in range(30)] - 1000 * np.array(places)

    first = errors_mm()
    yard.run(0.2)
    assert first.std(axis=0).mean() == pytest.approx(5, rel=0.3)
    assert (errors_mm() - first).std() == pytest.approx(1.4, rel=0.3)


@pytest.mark.parametrize(("jitter_s", "delays"), [(0.03, range(4)), (0.4, range(11))])
def test_jitter_delays_frames_but_keeps_their_ticks_and_order(jitter_s, delays, seed, is_long):
    count = 12_000 if is_long else 3000  # for every seed to draw every delay
    prompt = readings(Yard(params=PROMPT, seed=seed), count, 0.01)
    late = readings(Yard(params={"detour.jitter_s": jitter_s}, seed=seed), count, 0.01)
    assert all(before.tick <= after.tick for before, after in pairwise(late))
    assert {late.index(frame) - prompt.index(frame) for frame in set(late)} == set(delays)


def test_an_outlier_lasts_one_frame(seed):
    yard = Yard(params={**EXACT, "detour.outlier_at_s": 1, "detour.outlier_deg": 5}, seed=seed)
    wrong = [(off_m(one), one.th_deg) for one in readings(yard, 30) if off_m(one)]
    assert wrong == [pytest.approx((0.5, 5))]


@pytest.mark.parametrize(("until_s", "frames"), [("", 20), (2.01, 10)])
def test_a_jump_lasts(until_s, frames, seed):
    yard = Yard(
        params={**EXACT, "detour.jump_at_s": 1.01, "detour.jump_until_s": until_s}, seed=seed
    )
    expected = [0] * 10 + [0.05] * frames + [0] * (20 - frames)
    assert list(map(off_m, readings(yard, 30))) == pytest.approx(expected)


def test_a_frozen_frame_times_out_and_recovers(seed):
    found = readings(Yard(params={**PROMPT, "detour.freeze_at_s": 1.01}, seed=seed), 21)
    assert len({reading[:5] for reading in found[9:20]}) == 1
    assert [found[number].error for number in (13, 15, 19, 20)] == ["", "Timeout", "Timeout", ""]
    assert found[20].tick - found[19].tick == 11_000_000


def test_dropouts_give_no_reading(seed):
    found = readings(Yard(params={"detour.dropout_at_s": 1, "detour.dropout_for_s": 0.5}), 20)
    assert [number for number, one in enumerate(found, 1) if one is None] == list(range(10, 15))
    found = readings(Yard(params={"detour.dropout_share": 0.2}, seed=seed), 1000)
    assert 150 < found.count(None) < 250
