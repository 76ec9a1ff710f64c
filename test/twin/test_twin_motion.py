import math
import random

import pymap3d
import pytest

from support.twin_samples import DRIVE, T0, drive
from uavsim.errors import InputError
from uavsim.geometry.pose import Pose
from uavsim.sim.mirror import middle_of
from uavsim.twin.codec import from_json
from uavsim.twin.faults import Code, RefusedError
from uavsim.twin.geodesy import Anchor, to_geodetic
from uavsim.twin.messages import VehicleParams
from uavsim.twin.mirroring import mirror_of
from uavsim.twin.motion import Car, Gyro
from uavsim.twin.sequence import Sequencer

RADIUS_M = 2.68 / math.tan(math.radians(10))
ANCHOR = Anchor(31.230416, 121.473701, 4.5)


class Run:
    """From the origin, facing north."""

    def __init__(self, gyro=""):
        self.car = Car(VehicleParams(), Pose(yaw_rad=math.pi / 2), ANCHOR, Gyro.parse(gyro))
        self.sequencer = Sequencer()

    def one(self, document):
        message = from_json(document)
        self.step = self.sequencer.accept(message)
        return self.car.advance(message, self.step.step_s, self.step.elapsed_s)

    def all(self, documents):
        return [self.one(document) for document in documents]


def place(frame):
    return frame.pos.x, frame.pos.z


@pytest.mark.parametrize("uneven", [False, True])
def test_the_rear_axle_follows_the_closed_form_to_the_right(uneven, seed):
    assert round(RADIUS_M, 3) == 15.199
    rng = random.Random(seed)
    sent = [drive(index) for index in range(1500)]
    if uneven:
        kept = [one for one in sent[1:] if rng.random() < 0.7]
        sent = [sent[0], *(one | {"ts": one["ts"] + rng.randint(-9, 9)} for one in kept)]
    run = Run()
    for frame in run.all(sent):
        turn = 10 * (frame.ts - T0) / 1000 / RADIUS_M
        exact = RADIUS_M * (1 - math.cos(turn)), RADIUS_M * math.sin(turn)
        assert math.dist(place(frame), exact) < 1e-9
        assert abs(math.remainder(frame.euler.yaw - math.degrees(turn), 360)) < 1e-9
        assert (
            math.dist((frame.vel.x, frame.vel.z), (10 * math.sin(turn), 10 * math.cos(turn))) < 1e-9
        )
        gps = frame.gps
        assert (
            math.dist(pymap3d.geodetic2enu(gps.lat, gps.lng, gps.alt, *ANCHOR), (*exact, 0.32))
            < 1e-6
        )
    assert run.sequencer.connection().data_loss_count == sent[-1]["seq"] + 1 - len(sent)


@pytest.mark.parametrize("winding", [False, True])
def test_reverse_retraces(winding, seed):
    rng = random.Random(seed)
    inputs = [
        {"speed": rng.uniform(0, 90), "steer": rng.uniform(-500, 500)} if winding else {}
        for _ in range(300)
    ]
    run = Run()
    out = run.all(drive(index, **one) for index, one in enumerate(inputs))
    back = run.all(drive(300 + index, gear=-1, **one) for index, one in enumerate(inputs[::-1]))
    assert max(map(math.dist, map(place, out), map(place, back[::-1]))) < 1e-9
    assert back[-1].wheels.fl.rot == pytest.approx(0, abs=1e-6)


def test_gps_agrees_with_pymap3d_anywhere(seed):
    rng = random.Random(seed)
    for lat, lng in [
        (90, 0),
        (0, 180),
        *((rng.uniform(-90, 90), rng.uniform(-180, 180)) for _ in range(200)),
    ]:
        point = rng.uniform(-1e5, 1e5), rng.uniform(-1e5, 1e5), rng.uniform(0, 50)
        found = to_geodetic(point, lat, lng, 3000)
        assert math.dist(pymap3d.geodetic2enu(*found, lat, lng, 3000), point) < 1e-4


@pytest.mark.parametrize(("gear", "north_m"), [(1, 10), (-1, -10)])
def test_neutral_keeps_the_last_direction(gear, north_m):
    frames = Run().all(drive(index, steer=0, gear=0 if index else gear) for index in range(51))
    assert place(frames[-1]) == pytest.approx((0, north_m), abs=1e-9)
    middle = middle_of(mirror_of(frames[-1]).pose)
    assert middle[:3] == pytest.approx((0, north_m + 1.34, 0), abs=1e-9)


def test_even_braking_stops_at_the_closed_form_with_the_nose_down():
    last = Run().all(drive(index, steer=0, speed=36 - 0.36 * index) for index in range(101))[-1]
    assert last.pos.z == pytest.approx(10**2 / (2 * 5))
    assert last.euler.pitch < -1
    assert last.wheels.fl.susp > last.wheels.rl.susp


@pytest.mark.parametrize("imu", [None, {"az": 6.6}])
def test_a_right_turn_leans_the_body_left(imu):
    last = Run().all(drive(index, imu=imu) for index in range(50))[-1]
    assert last.euler.roll == pytest.approx(-2.96, abs=0.02)
    assert last.wheels.fl.susp > last.wheels.fr.susp
    assert last.wheels.steer_angle == 10


def test_wheel_speeds_turn_the_wheels_and_not_the_car():
    run = Run()
    last = run.all(
        DRIVE | {"seq": index, "ts": T0 + 20 * index, "steer": 0} for index in range(51)
    )[-1]
    assert (last.wheels.fl.rot, last.wheels.rr.rot) == pytest.approx((650 * 6, 649 * 6))
    assert place(last) == pytest.approx((0, 45.6 / 3.6), abs=1e-9)
    assert "78.4 km/h" in run.car.disagreement


@pytest.mark.parametrize(("gyro", "yaw_rad"), [("", 0), ("+gz", 0.3), ("-GY", -0.2)])
def test_the_gyro_steers_only_when_configured(gyro, yaw_rad):
    run = Run(gyro)
    last = run.all(drive(index, steer=0, imu={"gy": 0.2, "gz": 0.3}) for index in range(51))[-1]
    assert math.remainder(math.radians(last.euler.yaw), math.tau) == pytest.approx(yaw_rad)
    assert ("gyro" in run.car.disagreement) == bool(gyro)


def test_a_gyro_needs_its_sign():
    with pytest.raises(InputError, match="sign"):
        Gyro.parse("gz")


@pytest.mark.parametrize("stale", [drive(5), drive(4), drive(6, ts=T0)])
def test_duplicates_and_late_samples_change_nothing(stale):
    run = Run()
    run.all([drive(0), drive(5)])
    with pytest.raises(RefusedError, match="dropped"):
        run.one(stale)
    assert run.one(drive(7)) == Run().all([drive(0), drive(5), drive(7)])[-1]


@pytest.mark.parametrize("jump_ms", [3_600_000, -3_600_000])
def test_a_clock_that_is_set_moves_nothing_and_the_drive_goes_on(jump_ms):
    run = Run()
    before, after = run.all([drive(0), drive(1, ts=T0 + jump_ms)])
    assert (place(after), run.step.fault.code) == (place(before), Code.GAP)
    later = run.one(drive(2, ts=T0 + jump_ms + 20, steer=0))
    assert later.pos.z == pytest.approx(0.2, abs=1e-4)
    assert before.elapsed < after.elapsed < later.elapsed


def test_a_counter_may_wrap():
    assert Run().all([drive(0, seq=65535), drive(1, seq=0)])[-1].pos.z > 0.19
