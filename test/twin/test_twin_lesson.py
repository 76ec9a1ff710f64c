"""Made-up lessons, with the times of their mistakes worked out from the truth by shapely."""

import functools
import math

import numpy as np
import pytest
import shapely
from shapely import affinity
from tools import make_sample_lesson as lessons

from support.twin_samples import drive
from uavsim.geometry.pose import Pose
from uavsim.twin.codec import from_json
from uavsim.twin.lesson.ground import Ground
from uavsim.twin.lesson.judge import Judge
from uavsim.twin.lesson.rules import Rules
from uavsim.twin.lesson.signals import Signals
from uavsim.twin.messages import InitConfig, VehicleParams
from uavsim.twin.motion import Car
from uavsim.twin.scenes import resolve
from uavsim.twin.sequence import Sequencer

SCENE = resolve(InitConfig(scene={"sceneFile": "PracticeGround", "hasGpsMapping": True}))
KINDS = tuple(Rules().by_kind)
SLOW = {"speeding": {"limitKmh": 18}}


def message(number, row):
    return drive(
        number, ts=round(row["time_s"] * 1000), speed=row["speed_kmh"], steer=row["steer_deg"]
    ) | {
        "gear": row["gear"],
        "engine": {"rpm": row["rpm"]},
        "lights": {"turn": row["indicator"]},
        "misc": {"seatbelt": row["seatbelt"]},
        "gps": {key: float(row[key]) for key in ("lat", "lng", "accuracy")} if row["lat"] else None,
    }


def judged(drives, rules=None, ground=None, spawn=SCENE.spawn, **vehicle):
    vehicle = VehicleParams(**{"gps_forward": lessons.ANTENNA_M} | vehicle)
    car, sequencer = Car(vehicle, spawn, SCENE.anchor, None, SCENE.locate), Sequencer()
    judge = Judge(Rules.model_validate(rules or {}), vehicle)
    for sample in map(from_json, drives):
        frame = car.advance(sample, *sequencer.accept(sample)[:2])
        judge.observe(
            frame.elapsed, sample, frame, ground or SCENE.ground_at(frame), Signals.of(sample)
        )
    return judge


@functools.cache
def lesson(mistakes, step_s=0.1, seed=0):
    rows = list(lessons.rows(mistakes, step_s, seed))
    return rows, [message(number, row) for number, row in enumerate(rows)]


def placed(shape, row):
    turned = affinity.rotate(shape, row["yaw_rad"], (0, 0), use_radians=True)
    return affinity.translate(turned, row["axle_m"].real, row["axle_m"].imag)


def planted_times_s(rows):
    tyre, body = shapely.box(-0.1, 0.7, 0.1, 0.9), shapely.box(-0.96, -0.9, 3.64, 0.9)
    begins = {
        "lineTouched": lambda row, _: placed(tyre, row).intersects(shapely.box(9.75, 58, 9.85, 62)),
        "wallPassed": lambda row, _: placed(body, row).intersects(
            shapely.box(-60.15, 0, -59.85, 99)
        ),
        "speeding": lambda row, _: row["speed_kmh"] > 18,
        "noBelt": lambda row, _: row["speed_kmh"] > 0,
        "noIndicator": lambda row, _: row["speed_kmh"] > 0,
        "hardBraking": lambda row, before: row["speed_kmh"] < before["speed_kmh"],
        "stall": lambda row, _: row["rpm"] == 0,
    }
    times_s = {}
    for before, row in zip(rows, rows[1:], strict=False):  # noqa: RUF007
        if (kind := row["planted"]) and kind not in times_s and begins[kind](row, before):
            times_s[kind] = row["time_s"]
    return times_s


def test_a_clean_lesson_scores_full_marks(seed):
    judge = judged(lesson((), 0.02, seed)[1], SLOW)
    assert (judge.score, judge.mistakes, judge.not_judged()) == (100, [], {})


def test_each_planted_mistake_is_found_once_at_its_time(seed):
    rows, drives = lesson(KINDS, 0.02, seed)
    judge, planted_s = judged(drives, SLOW), planted_times_s(rows)
    assert [one.kind for one in judge.mistakes] == list(planted_s)
    assert {one.kind: one.elapsed for one in judge.mistakes} == pytest.approx(planted_s, abs=0.3)
    assert (set(planted_s), judge.score) == (set(KINDS), 0)


def test_rules_set_the_points_the_language_and_what_counts():
    drives = lesson(lessons.SHIPPED_MISTAKES)[1]
    rules = {"language": "zh", "stall": {"enabled": False}, "noIndicator": {"points": 3}}
    judge = judged(drives, rules)
    assert [one.text for one in judge.mistakes] == ["压线：倒车入库", "转弯未打转向灯：左转"]
    assert judge.score == 87
    by_body = judged(drives, {"lineTouched": {"by": "body"}}).mistakes[0]
    assert by_body.elapsed < judge.mistakes[0].elapsed - 0.5


@pytest.mark.parametrize(
    ("change", "vehicle", "cause"),
    [
        (lambda gps: None, {}, "no GNSS fixes"),
        (lambda gps: gps | {"accuracy": 1.5}, {}, "not accurate enough"),
        (lambda gps: gps, {"gps_forward": None}, "gpsForward"),
    ],
)
def test_a_poor_position_judges_no_line_and_says_why(change, vehicle, cause):
    drives = [one | {"gps": change(one["gps"])} for one in lesson(("lineTouched", "wallPassed"))[1]]
    judge = judged(drives, **vehicle)
    assert (judge.mistakes, list(judge.not_judged())) == ([], ["lineTouched", "wallPassed"])
    assert cause in judge.not_judged()["lineTouched"]


def test_a_receivers_stale_first_fix_changes_nothing():
    first, *rest = lesson(lessons.SHIPPED_MISTAKES)[1]
    stale = first | {"gps": first["gps"] | {"lat": first["gps"]["lat"] + 0.03, "accuracy": 40}}
    assert [one.kind for one in judged([stale, *rest]).mistakes] == [
        "lineTouched",
        "stall",
        "noIndicator",
    ]


def test_a_lesson_far_from_its_ground_is_not_passed_in_silence():
    drives = [
        one | {"gps": one["gps"] | {"lat": one["gps"]["lat"] + 1}} for one in lesson(())[1][:100]
    ]
    assert "far from the task's scene" in judged(drives).not_judged()["lineTouched"]


def test_a_speed_sensor_that_reads_zero_at_a_crawl_hides_no_mistake():
    rows, drives = lesson(KINDS)
    coarse = [one | {"speed": round(one["speed"]) * (one["speed"] >= 3)} for one in drives]
    found_s = {one.kind: one.elapsed for one in judged(coarse, SLOW).mistakes}
    assert found_s == pytest.approx(planted_times_s(rows), abs=1)


def test_a_ground_that_the_car_never_comes_near_is_pointed_out():
    beside = Ground(SCENE.ground.lines + np.array([100, 0, 0, 0, 0]), SCENE.ground.line_ids)
    judge = judged(lesson(())[1][:300], ground=beside)
    assert "not come near a line" in judge.not_judged()["lineTouched"]


def test_braking_is_not_judged_from_one_sample_a_second():
    assert "hardBraking" in on_open_ground([drive(n, steer=0) for n in range(0, 500, 50)])[1]


def on_open_ground(drives):
    judge = judged(drives, ground=Ground(), spawn=Pose())
    return [(one.kind, one.elapsed) for one in judge.mistakes], list(judge.not_judged())


def test_a_signal_that_the_car_lacks_is_no_mistake():
    circling = [drive(n) for n in range(500)]
    assert on_open_ground(circling) == ([], ["noBelt", "noIndicator", "stall"])


@pytest.mark.parametrize(("lamp", "count"), [(0, 1), (1, 1), (2, 0), (3, 1)])
def test_a_right_turn_needs_the_right_indicator_which_may_blink(lamp, count):
    turning = [drive(n, lights={"turn": lamp * (n % 40 < 20)}) for n in range(500)]
    assert len(on_open_ground(turning)[0]) == count


def test_a_dropped_reading_a_pause_and_switching_off_are_no_mistakes():
    going = {"steer": 0, "engine": {"rpm": 1500}}
    drives = [drive(n, **going) for n in range(100)]
    drives[50] |= {"speed": 0, "engine": {"rpm": 0}, "misc": {"seatbelt": False}}
    drives += [drive(n, **going, speed=0, gear=0) for n in range(300, 350)]
    drives += [drive(n, speed=0, gear=0, engine={"rpm": 0}) for n in range(350, 400)]
    assert on_open_ground(drives)[0] == []


def test_hovering_at_the_limit_is_one_mistake_and_speeding_again_another():
    speeds = [50 + math.sin(n / 40) for n in range(1000)] + [47] * 100 + [52] * 100
    found = on_open_ground(drive(n, speed=speed, steer=0) for n, speed in enumerate(speeds))[0]
    assert found == [("speeding", 0.02), ("speeding", 22.0)]
