"""A fleet stops for whatever enters its way, and only for that."""

import math
import random
from array import array

import numpy as np
import pytest

from parking.garage_runs import (
    PERSON,
    advance,
    car,
    collisions,
    keeper_of,
    outcome,
    pair,
    put,
    small_garage,
    start,
    until,
)
from support.footprints import polygon
from support.participants import fleet_of

STOPPING_M = 0.4  # from 0.8 m/s, or a spin at 20°/s, as the manual gives it
MOTIONS = {
    "ahead": {"drive": {"lengthM": 5, "speedMps": 0.8}},
    "reverse": {"drive": {"lengthM": 5, "speedMps": -0.8}},
    "left": {"crab": {"lengthM": 5, "speedMps": 0.8, "betaDeg": 90}},
    "diagonal": {"crab": {"lengthM": 5, "speedMps": 0.8, "betaDeg": -50}},
    "arc": {"drive": {"radiusM": 4, "turnDeg": 80, "speedMps": 0.8}},
    "spin": {"spin": {"turnDeg": -150}},
}


def open_ground(step, loaded=False, robot=None, **params):
    robots, fleet = pair("a", 0, 0, 90)
    return {
        "world": {"trackId": "track.custom.v1"},
        "agents": {
            "vehicles": [
                *(one | {"params": robot or {}} for one in robots),
                *[car("car", 0, 0, 90)] * loaded,
                PERSON,
            ]
        },
        "fleets": [fleet | {"mission": ["clamp"] * loaded + [step]}],
        "fleet": {"params": {key.replace("__", "."): value for key, value in params.items()}},
    }


def corner_speed_mps(runtime):
    twist = keeper_of(runtime).coordinator.status.twist_in_fleet
    return twist.speed_mps + 2.4 * abs(twist.omega_radps)


def places_beyond_stopping(runtime, loaded, rng):
    """Where the fleet would touch a person, but only after its stopping distance."""
    size_m, outlines, travelled_m = (2.3, 0.9) if loaded else (2.175, 0.5), [], 0.0
    while travelled_m < 1.2:
        outlines.append(
            (travelled_m, polygon(*fleet_of(runtime.scene).score.truth.fleet_in_world, *size_m))
        )
        advance(runtime, 0.04)
        travelled_m += 0.04 * corner_speed_mps(runtime)
    shapes, travels_m = [one for _, one in outlines], np.array([at_m for at_m, _ in outlines])
    while True:
        point = rng.choice(shapes).buffer(0.19).exterior.interpolate(rng.random(), normalized=True)
        place = (point.x, point.y, rng.uniform(0, math.pi))
        met_m = travels_m[polygon(*place, 0.2, 0.2).intersects(shapes)]
        if len(met_m) and STOPPING_M <= met_m[0] <= STOPPING_M + 0.3:
            yield place


@pytest.mark.parametrize("loaded", [False, True])
@pytest.mark.parametrize("motion", MOTIONS)
def test_a_person_who_steps_in_beyond_the_stopping_distance_is_never_touched(motion, loaded, seed):
    runtime, rng = start(open_ground(MOTIONS[motion], loaded), seed), random.Random(seed)
    until(runtime, lambda: corner_speed_mps(runtime) > 0.78)
    advance(runtime, rng.randrange(20) / 100)
    at_speed, places = runtime.snapshot(), places_beyond_stopping(runtime, loaded, rng)
    for place in [next(places) for _ in range(3)]:
        runtime.restore(at_speed)
        put(runtime, "person", *place)
        advance(runtime, 2.5)
        assert collisions(runtime) == 0, place
        assert keeper_of(runtime).coordinator.status.reason.startswith("waiting for an obstacle at")


def test_it_says_where_goes_on_when_the_way_is_clear_and_else_gives_up():
    runtime = start(open_ground(MOTIONS["ahead"], safety__patience_s=4))
    put(runtime, "person", 5.2, 0.6)
    until(runtime, lambda: "obstacle" in keeper_of(runtime).coordinator.status.reason)
    waiting = runtime.snapshot()
    (failure,) = outcome(runtime)[1]
    assert failure.startswith(
        "mission[0]: blocked: waited 4 s for an obstacle at east 5.0 m, north 0."
    )
    runtime.restore(waiting)
    advance(runtime, 3)
    put(runtime, "person", 5.2, 9)
    assert outcome(runtime)[0]["completed"]


def speeds_mps(runtime):
    seen, coordinator = [], keeper_of(runtime).coordinator
    fleet_of(runtime.scene).local.watchers.append(lambda _: seen.append(coordinator.status))
    assert outcome(runtime)[0]["completed"]
    assert not any("obstacle" in status.reason for status in seen)
    return [(one.fleet_in_world.x_m, one.twist_in_fleet.speed_mps) for one in seen]


@pytest.mark.parametrize(("north_m", "passing_mps"), [(1.0, 0.3), (1.4, 0.8)])
def test_it_passes_a_person_slowly_or_at_a_distance(north_m, passing_mps):
    runtime = start(open_ground({"drive": {"lengthM": 8, "speedMps": 0.8}}))
    put(runtime, "person", 5.5, north_m)
    abreast_mps = [speed_mps for x_m, speed_mps in speeds_mps(runtime) if 3.2 < x_m < 6.5]
    assert abreast_mps == pytest.approx([passing_mps] * len(abreast_mps), abs=0.03)


def test_it_leaves_what_it_stands_too_near_to():
    runtime = start(open_ground({"drive": {"lengthM": 1, "speedMps": -0.5}}))
    put(runtime, "person", 2.4, 0)
    assert speeds_mps(runtime)[-1][0] == pytest.approx(-1, abs=0.02)


def test_a_loaded_fleet_keeps_off_a_bumper_of_which_it_sees_only_the_tyres():
    document = open_ground(MOTIONS["ahead"], loaded=True, safety__patience_s=1)
    document["agents"]["vehicles"].append(car("other", 7, 0.2, 90, 2.4))
    assert "blocked" in outcome(start(document))[1][0]


def test_another_fleet_that_sticks_out_of_a_bay_is_taken_for_no_tyre():
    mission = ["clamp", {"crab": {"lengthM": 3, "speedMps": 0.8, "betaDeg": -90}}]
    starts = [(0, 0.2), (3, 5.3)]
    document = small_garage([car("car", 0, 0.2)], [], starts, mission, safety__patience_s=1)
    assert outcome(start(document))[1] == []


@pytest.mark.parametrize(
    ("robot", "speed_mps", "top_mps"),
    [
        ({"lidar.enabled": False}, 0.8, 0.1),
        ({"lidar.fov_deg": 200}, -0.8, 0.1),
        ({"lidar.fov_deg": 200}, 0.8, 0.35),
    ],
)
def test_it_creeps_where_it_cannot_see(robot, speed_mps, top_mps):
    runtime = start(open_ground({"drive": {"lengthM": 0.45, "speedMps": speed_mps}}, robot=robot))
    assert max(speed for _, speed in speeds_mps(runtime)) == pytest.approx(top_mps, rel=0.15)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda scan: None,
        lambda scan: scan._replace(age_s=2.0),
        lambda scan: scan._replace(ranges_m=array("f", [math.nan] * 720)),
        lambda scan: scan._replace(ranges_m=array("f", [0.05] * 720)),
        lambda scan: scan._replace(step_rad=math.nan),
    ],
    ids=["silent", "old", "invalid", "covered", "garbled"],
)
def test_a_scanner_that_fails_stops_the_fleet_until_it_is_back(spoil, monkeypatch):
    runtime = start(open_ground(MOTIONS["ahead"]))
    until(runtime, lambda: corner_speed_mps(runtime) > 0.7)
    estimator = fleet_of(runtime.scene).local.estimators["a_rear"]
    with monkeypatch.context() as patch:
        update = estimator.update
        patch.setattr(
            estimator, "update", lambda one: update(one._replace(scan=one.scan and spoil(one.scan)))
        )
        advance(runtime, 1.5)
    assert keeper_of(runtime).coordinator.status[:2] == ("waiting", "a_rear's scan is stale")
    assert corner_speed_mps(runtime) < 0.01
    assert outcome(runtime)[0]["completed"]


def test_a_loaded_fleet_keeps_off_a_car_that_sticks_out_of_its_bay():
    crab = {"crab": {"lengthM": 6, "speedMps": 0.8, "betaDeg": 90}}
    for east_m, failure_count in ((4.5, 1), (5.1, 0)):
        document = open_ground(crab, loaded=True, safety__patience_s=1)
        document["world"]["bays"] = [{"id": 1, "position": [5.3, 4], "yawDeg": 90}]
        document["agents"]["vehicles"].append(car("other", east_m, 4, 90, 2.4))
        assert len(outcome(start(document))[1]) == failure_count


def test_robots_that_move_apart_for_a_long_car_stop_for_a_post():
    document = open_ground("release", safety__patience_s=1)
    document["fleets"][0]["mission"] = ["clamp"]
    document["agents"]["vehicles"].append(car("car", 0, 0, 90, 3.1))
    document["world"]["boxes"] = [{"position": [2.42, 0], "size": [0.2, 1, 0.2]}]
    assert "blocked" in outcome(start(document))[1][0]


def test_a_person_between_the_robots_stops_them_also_where_their_car_stood():
    document = open_ground("release", loaded=True, safety__patience_s=1)
    document["fleets"][0]["mission"].append(MOTIONS["ahead"])
    runtime = start(document)
    until(runtime, lambda: keeper_of(runtime).coordinator.status.step == 1)
    put(runtime, "car", 0, 50)
    put(runtime, "person", 0, 0)
    assert "blocked" in outcome(runtime)[1][0]


def test_any_fleet_with_closed_arms_is_as_wide_as_a_car():
    document = open_ground(MOTIONS["left"], loaded=True, safety__patience_s=1)
    for member, ahead_m in zip(document["fleets"][0]["members"], (0.9, -0.9), strict=True):
        member["aheadM"] = ahead_m
    runtime = start(document)
    put(runtime, "person", 2.2, 3)
    assert "blocked" in outcome(runtime)[1][0]
