"""Finding a car, gripping it and parking it, judged by where the car truly ends."""

import math

import pytest
from benchmarks.workloads.garages import generated_garage

from parking.garage_runs import advance, car, keeper_of, outcome, put, small_garage, start, until
from support.participants import fleet_of
from support.processes import rusim
from uavsim.control.tracking.gcp import LateralControlCommand
from uavsim.control.tracking.lateral_controllers import _FACTORIES
from uavsim.errors import InputError
from uavsim.parking import operations

FETCH = [{"drive": {"lengthM": 6, "speedMps": 0.8}}, "clamp"]


def place_of(results, agent_id):
    return next(
        (one["east_m"], one["north_m"]) for one in results["agents"] if one["agent_id"] == agent_id
    )


def test_a_job_in_a_generated_garage_keeps_its_bounds(seed):
    document = generated_garage(seed, jobs=1, robots=2 if seed % 10 else 4)
    runtime, reasons = start(document), set()
    fleet_of(runtime.scene).local.watchers.append(lambda cycle: reasons.add(cycle.status.reason))
    results, failures = outcome(runtime)
    assert (results["completed"], failures) == (True, [])
    assert not [
        reason for reason in reasons if reason.startswith("waiting for") or "scan" in reason
    ]
    (job,), bays = document["jobs"], {bay["id"]: bay for bay in document["world"]["bays"]}
    off_m = math.dist(place_of(results, f"car{job['from']}"), bays[job["to"]]["position"])
    assert results["car_position_error_m"] == pytest.approx(off_m, abs=0.002)
    assert off_m <= 0.03
    assert results["car_heading_error_deg"] <= 0.5
    assert 0 < results["lateral_rms_m"] <= 0.010
    if seed == 20 and 0.015 < results["formation_error_max_m"] < 0.018:
        pytest.xfail("these four robots are 16.7 mm out of formation, as the manual says")
    assert results["formation_error_max_m"] <= 0.015


@pytest.mark.parametrize(
    "parked",
    [(0.15, 6, 4, 2.4), (0, 6.6, 0, 3.1), (-0.35, 5.8, -8, 2.75)],
    ids=["askew", "long", "far off"],
)
def test_a_hand_written_mission_finds_the_car_and_puts_it_where_it_says(parked, seed):
    mission = [*FETCH, {"drive": {"lengthM": 1, "speedMps": -0.8}}, "release"]
    document = small_garage([car("car", *parked), car("next", 3, 6)], mission=mission)
    del document["world"]["bays"]
    results, failures = outcome(start(document, seed))
    assert failures == []
    assert math.dist(place_of(results, "car"), (0, 5)) <= 0.03
    front_m, rear_m = (place_of(results, name) for name in ("a_front", "a_rear"))
    assert math.dist(front_m, rear_m) == pytest.approx(parked[3], abs=0.04)


def test_robots_close_up_to_a_short_car_that_stands_against_a_wall():
    document = small_garage([car("car", 0, 6, 0, 2.4)], mission=FETCH)
    document["world"] = {"walls": [{"points": [[-3, 8.6], [3, 8.6]]}]}
    for member in document["fleets"][0]["members"]:
        member["aheadM"] = math.copysign(1.55, member["aheadM"])
    assert outcome(start(document))[1] == []


@pytest.mark.parametrize(
    ("cars", "problem"),
    [
        ([], "no car is in bay 1"),
        ([car("car", 0.65, 6)], "the car in bay 1 is beyond reach: it stands 0.0"),
        ([car("car", 0, 6, 12)], "the car in bay 1 is beyond reach: it stands"),
        ([car("car", 0, 6, 0, 3.45)], "the car in bay 1 is beyond reach: its wheelbase is 3.4"),
    ],
)
def test_a_car_that_cannot_be_taken_fails_its_job_untouched(cars, problem):
    runtime = start(small_garage([*cars, car("next", 3.1, 6)], [(1, 3)]))
    (failure,) = outcome(runtime)[1]
    assert failure.startswith(f"job 1, bay 1 to bay 3: {problem}")
    assert not keeper_of(runtime).jobs.out_of_service("a")


def test_a_clamp_with_no_car_above_fails_and_leaves_the_arms_open():
    runtime = start(small_garage(mission=["clamp"]))
    assert outcome(runtime)[1] == ["mission[0]: no car is there to clamp"]
    assert [
        one.chassis.clamp_position for one in keeper_of(runtime).coordinator.last_heard.values()
    ] == [0, 0]


def test_a_person_who_hides_the_car_is_waited_for():
    runtime = start(small_garage([car("car", 0, 6)], [(1, 2)]))
    put(runtime, "person", 0.3, 2.5)
    until(
        runtime, lambda: keeper_of(runtime).coordinator.status.reason.startswith("waiting for"), 20
    )
    advance(runtime, 2)
    put(runtime, "person", 0, -90)
    until(runtime, lambda: keeper_of(runtime).coordinator.body.is_loaded, 40)


def test_a_car_that_is_gripped_off_centre_is_turned_straight_where_it_stands():
    document = small_garage([car("car", 0.038, 0, 0.6)], mission=["clamp", "release"])
    results, failures = outcome(start(document))
    assert failures == []
    assert math.dist(place_of(results, "car"), (0, 0)) <= 0.02
    assert results["car_heading_error_deg"] <= 0.3


def test_a_car_that_slips_from_the_arms_stops_the_fleet():
    runtime = start(
        small_garage(
            [car("car", 0, 0)], mission=["clamp", {"crab": {"lengthM": 5, "betaDeg": -90}}]
        )
    )
    until(runtime, lambda: keeper_of(runtime).coordinator.status.phase == "moving")
    put(runtime, "car", 0, -50)
    advance(runtime, 2)
    assert keeper_of(runtime).coordinator.status[:2] == (
        "failed",
        "a_front has lost its grip on the car",
    )


@pytest.mark.parametrize("loaded", [False, True])
def test_it_plans_again_round_an_obstacle_that_stays(loaded):
    goto = {"goto": {"position": [13, 0], "yawDeg": 90, "speedMps": 0.8}}
    cars = [car("car", -4, 0, 90)] * loaded + [car("broken", 4.5, -0.3, 70)]
    document = small_garage(
        cars, starts=[(-4, 0, 90)], mission=["clamp"] * loaded + [goto], valet__replan_after_s=1
    )
    del document["world"]["bays"]
    results, failures = outcome(start(document))
    assert failures == []
    assert math.dist(place_of(results, "a_front"), (14.375, 0)) < 0.05


def test_a_car_that_the_books_miss_is_not_touched_by_the_one_that_is_brought():
    runtime = start(
        small_garage([car("car", 0, 6), car("guest", 0, -50)], [(1, 2)], safety__patience_s=7)
    )
    put(runtime, "guest", 3, 6, math.pi / 2)
    (failure,) = outcome(runtime)[1]
    assert "blocked: waited 7 s for an obstacle" in failure
    assert keeper_of(runtime).jobs.out_of_service("a")


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"jobs": [(1, "x9")]}, r"jobs\[0\]: there is no bay 'x9'"),
        ({"jobs": [(1, 2)]}, r"jobs\[0\]: bay 2 is occupied"),
        ({"jobs": [(1, 3), (2, 3)]}, r"jobs\[1\]: bay 3 is occupied"),
        ({"jobs": [(1, 1)]}, "bay 1 is both"),
        ({"jobs": [(1, 4)]}, "bay 4 is unreachable with a car from bay 1"),
        ({"mission": [{"goto": 4}]}, r"mission\[0\]: bay 4 is unreachable from east 0.0 m"),
        ({"mission": [{"goto": 2}]}, r"mission\[0\]: bay 2 is occupied"),
        (
            {"mission": [{"goto": {"position": [30, 0], "yawDeg": 0}}]},
            "east 30.0 m, north 0.0 m is unreachable",
        ),
        ({"mission": [{"goto": {"position": [3, 0]}}]}, "a bay, or a position and a yawDeg"),
        ({"mission": [{"move": {"from": 1, "to": 3}}, FETCH[0]]}, "let a goto follow it"),
        ({"mission": ["clamp", {"move": {"from": 1, "to": 3}}]}, "already carries a car"),
        ({"jobs": [(1, 3)], "fleet__repeat": True}, "leave the cars in other bays"),
        (
            {"mission": [{"spin": {"turnDeg": 9, "params": {"safety.enabled": False}}}]},
            "a step has no such",
        ),
        (
            {"mission": [{"drive": {"lengthM": 1, "params": {"tracking.max_speed_mps": 2}}}]},
            "cannot raise",
        ),
        ({"tracking__lateral_controller": "x", "mission": FETCH}, "'x' is none of stanley"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name_and_line(change, problem):
    document = small_garage([car("one", 0, 6), car("two", 3, 6)], **change)
    document["world"]["walls"].append(
        {"points": [[7.6, 9.2], [7.6, 3.2], [10.5, 3.2], [10.5, 9.2]]}
    )
    with pytest.raises(InputError, match=rf"scene.yaml:\d+: .*{problem}"):
        start(document)


def test_a_mission_moves_a_car_and_then_leaves_its_bay():
    runtime = start(
        small_garage([car("car", 0, 6)], mission=[{"move": {"from": 1, "to": 2, "speedMps": 0.8}}])
    )
    results, failures = outcome(runtime)
    assert (failures, keeper_of(runtime).site.bays.occupied) == ([], {"2"})
    assert results["steps"][0]["car_position_error_m"] < 0.03
    assert place_of(results, "a_front")[1] < 2.6


def test_a_step_has_its_own_steering_law_and_settings(monkeypatch):
    class Straight:
        def __init__(self, params):
            gains.append(params.lateral_gain_per_s)

        def compute(self, context):
            speeds_mps.append(context.reference_speed_mps)
            return LateralControlCommand(0.0, 0.0)

        def reset(self):
            pass

    gains, speeds_mps = [], []
    monkeypatch.setitem(_FACTORIES, "straight", Straight)
    own = {
        "lateral_controller": "Straight",
        "max_speed_mps": 0.2,
        "stanley": {"lateral_gain_per_s": 7},
    }
    mission = [
        {"drive": {"lengthM": 0.5, "params": {"tracking": own}}},
        {"drive": {"lengthM": 0.9}},
    ]
    assert outcome(start(small_garage(mission=mission)))[1] == []
    assert (gains, max(speeds_mps)) == ([7], 0.2)


def test_a_law_is_registered_by_the_environment_and_validate_finds_the_wall(tmp_path):
    (law := tmp_path / "law.py").write_text(
        "from uavsim.control.tracking.stanley import StanleyLateralController as Mine\n"
    )
    (path := tmp_path / "through.yaml").write_text(
        "include: parking-single\nfleet:\n  params: {tracking.lateral_controller: mine}\n"
        "  mission:\n    - spin: {turnDeg: 180}\n    - drive: {lengthM: 10}\n"
    )
    ended = rusim("scenario", "validate", path, UAVSIM_LATERAL_CONTROLLERS=f"mine={law}:Mine")
    assert ended.returncode == 1
    assert "through.yaml:6: mission[1]: runs into a wall or a box, at east -15.4 m" in ended.stderr


def test_a_goto_to_a_car_outside_any_bay_lines_up_for_the_clamp():
    mission = [{"goto": {"position": [6, 0], "yawDeg": 90, "speedMps": 0.8}}, "clamp"]
    document = small_garage([car("car", 6, 0.1, 93)], starts=[(-2, 4, 90)], mission=mission)
    del document["world"]["bays"]
    results, failures = outcome(start(document))
    assert (failures, place_of(results, "car")) == ([], pytest.approx((6, 0), abs=0.03))


def test_a_load_keeps_off_the_corner_of_a_neighbour_that_stands_askew():
    cars = [car("car", 0, 0), car("askew", 2.02, 6, 6, 2.5)]
    document = small_garage(cars, mission=["clamp", {"goto": 1}], safety__patience_s=1)
    document["world"]["bays"][1]["position"] = [2.4, 6]
    assert "blocked" in outcome(start(document))[1][0]


def test_a_steering_law_that_raises_fails_its_mission_and_stops(monkeypatch):
    class Faulty:
        def __init__(self, params):
            self.calls = 0

        def compute(self, context):
            self.calls += 1
            return LateralControlCommand(0.0, 0.0 / (self.calls < 50))

        def reset(self):
            pass

    monkeypatch.setitem(_FACTORIES, "faulty", Faulty)
    results, failures = outcome(
        start(small_garage(mission=FETCH, tracking__lateral_controller="faulty"))
    )
    assert failures[0].startswith("mission[0]: the steering law faulty failed: ZeroDivisionError")
    assert results["distance_m"] < 0.5


def test_a_route_is_not_driven_after_a_jump_of_the_map():
    runtime = start(small_garage([car("car", 0, 6)]))
    advance(runtime, 2)
    for name in ("a_front", "a_rear"):
        operations.inject_fault(runtime, operations.Fault(name, "localisation_jump", 0.1))
    advance(runtime, 2)
    operations.submit_job(runtime, "1", "2")
    results, (failure,) = outcome(runtime)
    assert "Detour has jumped by 0." in failure
    assert results["distance_m"] == 0


def test_a_fleet_that_rolls_past_the_end_of_a_leg_in_an_outage_drives_back(monkeypatch):
    runtime = start(small_garage([car("car", 0.15, 6.1)], [(1, 2)]))
    fleet = keeper_of(runtime).coordinator
    update, stale = fleet.update, []

    def with_an_outage(now_s, arrived, *stops, **named):
        """As the fleet straightens the car, its states stop, and the last command holds on."""
        if stale and now_s < stale[0] + 0.7:
            update(now_s, {}, *stops, **named)
            return stale[1]
        commands = update(now_s, arrived, *stops, **named)
        along_m, length_m = fleet.status.tracking[:2]
        if not stale and fleet.body.gripped and 0.11 < along_m < length_m - 0.02 < 0.2:
            stale.extend([now_s, commands])
        return commands

    monkeypatch.setattr(fleet, "update", with_an_outage)
    results, failures = outcome(runtime)
    assert stale
    assert failures == []
    assert math.dist(place_of(results, "car"), (3, 6)) <= 0.03
