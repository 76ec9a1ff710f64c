"""The twin held by fixes, against a car model that it shares no code with."""

import cmath
import itertools
import math
import random

import numpy as np
import pymap3d
import pytest
from benchmarks.workloads.drives import COARSE, ORIGIN, RTK, Receiver, town_drive

from support.twin_samples import drive
from uavsim.errors import InputError
from uavsim.geometry.pose import Pose
from uavsim.twin.calibrating import calibrate
from uavsim.twin.codec import from_json
from uavsim.twin.geodesy import Anchor, to_geodetic, to_world
from uavsim.twin.messages import Fix, InitConfig, VehicleParams
from uavsim.twin.motion import Car, Gyro
from uavsim.twin.scenes import BUILT_IN_SCENES, resolve
from uavsim.twin.sequence import Sequencer
from uavsim.twin_service.record_messages import is_continuous

MINUTE = 3000  # samples


def driven(drives, gyro="", spawn=None, **vehicle):
    car = Car(VehicleParams(**vehicle), spawn or Pose(), Anchor(*ORIGIN), Gyro.parse(gyro))
    sequencer, frames, doubts = Sequencer(), [], set()
    for message in map(from_json, drives):
        frames.append(car.advance(message, *sequencer.accept(message)[:2]))
        doubts.add(car.disagreement)
    return frames, doubts - {""}


def errors_m(samples, frames):
    return np.array(
        [abs(complex(f.pos.x, f.pos.z) - s.axle_m) for s, f in zip(samples, frames, strict=True)]
    )


def held(samples, **options):
    frames, doubts = driven((one.drive for one in samples), **options)
    return errors_m(samples, frames), frames, doubts


def has_no_jump(frames):
    return all(itertools.starmap(is_continuous, itertools.pairwise(frames)))


def shift(samples, east_m):
    for one in samples:
        if gps := one.drive.get("gps"):
            gps["lng"] += math.degrees(east_m / 6_389_000 / math.cos(math.radians(ORIGIN[0])))


def test_coarse_fixes_hold_it_within_a_metre_for_ten_minutes(seed):
    """Until it has seen a fast bend it cannot know the understeer, and may be further off."""
    error_m, frames, doubts = held(list(town_drive(seed, 600, COARSE)))
    assert math.sqrt(np.mean(error_m[MINUTE:] ** 2)) < 1.0
    assert error_m[MINUTE:].max() < 3.5
    assert error_m[3 * MINUTE :].max() < 2.5
    assert (has_no_jump(frames[MINUTE:]), doubts) == (True, set())


def test_rtk_holds_it_within_a_decimetre_for_ten_minutes(seed):
    error_m, frames, doubts = held(list(town_drive(seed, 600, RTK)), gps_forward=0)
    assert error_m[MINUTE:].max() < 0.1
    assert (has_no_jump(frames[MINUTE:]), doubts) == (True, set())
    assert all(error_m < [3 * frame.gps.accuracy for frame in frames])


@pytest.mark.parametrize("drive_seed", [21, 45])
def test_noise_that_looks_like_early_fixes_leaves_the_accuracy_true(drive_seed):
    error_m, frames, _ = held(list(town_drive(drive_seed, 5, RTK)), gps_forward=0)
    assert all(error_m < [3 * frame.gps.accuracy for frame in frames])


@pytest.mark.parametrize("gyro", ["", "+gz"])
def test_the_antennas_place_is_allowed_for_and_its_delay_learned(gyro):
    samples = list(town_drive(1, 90, Receiver(10, 0.02, 1.3 + 0.3j, 0.1)))
    error_m, _, _ = held(samples, gyro=gyro, gps_forward=1.3, gps_right=-0.3)
    assert error_m[MINUTE:].max() < 0.1


def test_an_antenna_in_an_unknown_place_shows_in_the_accuracy():
    error_m, frames, _ = held(list(town_drive(1, 60, Receiver(10, 0.02, 1.3 + 0j))))
    assert 1.2 < np.median(error_m) < 1.5 * min(frame.gps.accuracy for frame in frames)


def test_it_rides_out_a_tunnel_and_wild_fixes():
    samples = list(town_drive(2, 240, COARSE))
    for one in samples[2 * MINUTE : 2 * MINUTE + 1500]:
        one.drive.pop("gps", None)
    shift(samples[::550], 80)
    shift(samples[3 * MINUTE : 3 * MINUTE + 300], -25)
    error_m, frames, doubts = held(samples)
    assert (has_no_jump(frames[MINUTE:]), doubts) == (True, set())
    assert error_m[MINUTE:].max() < 6
    assert error_m[2 * MINUTE + 2200 :].max() < 2.5
    assert frames[2 * MINUTE + 1499].gps.accuracy > 1.5 * frames[-1].gps.accuracy


def test_fixes_that_stay_elsewhere_win_in_the_end_and_it_glides_there():
    samples = list(town_drive(2, 130, COARSE))
    shift(samples[MINUTE:], 30)
    _, frames, doubts = held(samples)
    assert has_no_jump(frames[MINUTE:])
    assert abs(complex(frames[-1].pos.x - 30, frames[-1].pos.z) - samples[-1].axle_m) < 2.5
    assert ["fixes are used" in doubt for doubt in doubts] == [True]


def test_after_a_gap_in_the_data_it_finds_the_car_again():
    samples = list(town_drive(3, 90, RTK))
    del samples[1000:MINUTE]
    error_m, frames, _ = held(samples, gps_forward=0)
    assert error_m[-500:].max() < 0.1
    assert all(error_m[1000:] < [3 * frame.gps.accuracy for frame in frames[1000:]])


def test_a_receiver_that_claims_too_much_is_not_believed():
    samples = list(town_drive(1, 120, COARSE))
    for gps in filter(None, (one.drive.get("gps") for one in samples)):
        gps["accuracy"] = 0.02
    error_m, frames, _ = held(samples, gps_forward=0)
    assert error_m[MINUTE:].max() < 5
    assert min(frame.gps.accuracy for frame in frames[MINUTE:]) > 0.3


def test_a_fix_that_every_row_repeats_counts_once():
    samples, last = list(town_drive(1, 20, COARSE)), None
    repeated = [one.drive | {"gps": (last := one.drive.get("gps", last))} for one in samples]
    assert driven(repeated)[0] == held(samples)[1]


@pytest.mark.parametrize(
    "gps",
    [
        {},
        {"lat": 0, "lng": 0},
        {"lat": 1, "lng": 2, "valid": False},
        {"lat": 1, "lng": 2, "accuracy": 999},
    ],
)
def test_without_a_usable_fix_frames_are_plain_dead_reckoning(gps):
    frames = driven(drive(n, gps=gps) for n in range(20))[0]
    assert frames == driven(drive(n) for n in range(20))[0]
    assert not {"accuracy", "sceneFile"} & {*frames[-1].to_json(), *frames[-1].to_json()["gps"]}


def test_no_run_of_fixes_and_samples_breaks_it(seed):
    draws, drives, ts = random.Random(seed), [], 0
    for seq in range(3000):
        ts += draws.choice([0, 1, 20, 20, 100, 1000, 1999] + [5000] * (seq % 500 == 0))
        off = draws.choice([0, 1e-7, 1e-5, 1e-3, 30])
        gps = {
            "lat": 48.137 + off * draws.uniform(-1, 1),
            "lng": 11.575 + off * draws.uniform(-4, 4),
        }
        gps["accuracy"] = draws.choice([None, 0, 1e-300, 0.001, 0.02, 5])
        speed, steer = draws.choice([0, 5, 1000]), draws.choice([0, 90, -3600])
        drives.append(
            drive(seq, ts=ts, speed=speed, steer=steer, gear=draws.choice([1, -1]), gps=gps)
        )
    assert all(frame.gps.accuracy > 0 for frame in driven(drives)[0])


@pytest.mark.parametrize("away_m", [10, 5_000, 300_000])
def test_a_place_on_the_flat_ground_gives_its_own_fix_back(away_m):
    place = cmath.rect(away_m, 2.0)
    lat, lng, _ = pymap3d.enu2geodetic(place.real, place.imag, 0, *ORIGIN)
    east_m, north_m = to_world(lat, lng, Anchor(*ORIGIN))
    assert (east_m, north_m) == pytest.approx((place.real, place.imag), abs=1e-3)
    assert to_geodetic((east_m, north_m, 0), *ORIGIN)[:2] == pytest.approx((lat, lng), abs=1e-9)
    assert to_world(-lat, lng - 180, Anchor(*ORIGIN)) is None


def test_a_drive_runs_in_the_scene_that_its_first_fix_is_in():
    yard = BUILT_IN_SCENES["PracticeGround"]._replace(anchor=Anchor(*ORIGIN))
    scene = resolve(InitConfig(), {**BUILT_IN_SCENES, "Yard": yard})
    assert scene.locate(Fix(lat=31.231, lng=121.474)) == (BUILT_IN_SCENES["CityRoad"].anchor, None)
    assert scene.locate(Fix(lat=48.14, lng=11.58)) == (yard.anchor, "Yard")
    assert scene.locate(Fix(lat=-33.9, lng=151.2)) == (Anchor(-33.9, 151.2), "OpenGround")


def reader(samples):
    messages = [from_json(one.drive) for one in samples]
    return lambda: messages


def test_one_drive_calibrates_a_car_for_drives_without_fixes():
    found = calibrate(VehicleParams(steering_ratio=17), reader(town_drive(1, 300, COARSE)))
    assert {key: one.value for key, one in found.items() if one.is_shown} == {
        "speedScale": pytest.approx(1 / 1.02, abs=0.002),
        "steerOffset": pytest.approx(1.0, abs=0.1),
        "steeringRatio": pytest.approx(15.5, abs=0.15),
        "understeer": pytest.approx(2.0, abs=0.3),
    }
    samples = list(town_drive(2, 60, COARSE))
    blind, spawn = [one.drive | {"gps": None} for one in samples], Pose(yaw_rad=samples[0].yaw_rad)
    before_m, after_m = (
        errors_m(samples, driven(blind, spawn=spawn, **vehicle)[0]).max()
        for vehicle in ({}, {key: one.value for key, one in found.items()})
    )
    assert after_m < before_m / 8


@pytest.mark.parametrize(
    ("seconds", "change", "problem"),
    [
        (10, lambda drive: {}, "too short"),
        (10, lambda drive: {"gps": None}, "no GNSS fixes"),
        (120, lambda drive: {"steer": -drive["steer"]}, "steer rises in a right turn"),
    ],
)
def test_a_drive_that_cannot_calibrate_is_refused(seconds, change, problem):
    samples = [one._replace(drive=one.drive | change(one.drive)) for one in town_drive(1, seconds)]
    with pytest.raises(InputError, match=problem):
        calibrate(VehicleParams(), reader(samples))
