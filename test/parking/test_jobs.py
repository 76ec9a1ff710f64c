"""The queue of jobs, and fleets that share a garage."""

import json

import numpy as np
import pytest
from benchmarks.workloads.garages import generated_garage

from parking.garage_runs import (
    advance,
    car,
    collisions,
    keeper_of,
    outcome,
    put,
    small_garage,
    start,
    until,
)
from support.footprints import polygon
from support.participants import fleet_of
from uavsim.control.fleet.garage.reservations import Reservations
from uavsim.control.fleet.mission import MissionStep
from uavsim.errors import InputError
from uavsim.geometry.boxes import placed
from uavsim.parking import operations
from uavsim.parking.mission_keeper import MissionKeeper

CARS = [car("one", 0, 6), car("four", 9, 6)]


def phases(runtime):
    return [job.phase for job in keeper_of(runtime).jobs.statuses]


def stands_still(runtime, seconds=2):
    advance(runtime, 0.7)
    before_m = runtime.scene.simulation.state.bodies["distance_m"].sum()
    advance(runtime, seconds)
    return runtime.scene.simulation.state.bodies["distance_m"].sum() - before_m < 0.002


def test_two_fleets_share_one_aisle_and_keep_apart(seed):
    runtime, gaps_m = start(generated_garage(seed, row=4, jobs=2, fleets=2)), []
    scores = fleet_of(runtime.scene).scores

    def measure(cycle):
        if round(cycle.time_s * 100) % 20 == 0:
            boxes = (
                placed(one.coordinator.body.outline_box(), one.truth.fleet_in_world)
                for one in scores
            )
            first, second = (polygon(*box[0]) for box in boxes)
            gaps_m.append(first.distance(second))

    fleet_of(runtime.scene).local.watchers.append(measure)
    results, failures = outcome(runtime)
    assert (results["completed"], failures) == (True, [])
    assert min(gaps_m) > 0.2


def test_an_idle_fleet_makes_room_in_a_free_bay():
    document = small_garage(
        CARS,
        starts=[(-5, 0), (0, 0)],
        mission=[{"goto": {"position": [13, 0], "yawDeg": 0, "speedMps": 0.8}}],
    )
    runtime = start(document)
    assert outcome(runtime)[1] == []
    aside = keeper_of(runtime).find("b").status.fleet_in_world
    assert keeper_of(runtime).site.bays.at(aside).id in ("2", "3")


def test_the_later_trip_waits_for_the_earlier_and_never_the_other_way_round():
    reservations, outline = Reservations(["early", "late"]), (0, 0, 0, 1, 1)
    trips = {
        "early": np.linspace((-9, 0, 0), (9, 0, 0), 46),
        "late": np.linspace((0, -9, 0), (0, 9, 0), 46),
    }
    for name, poses in trips.items():
        reservations.follow(name, placed(outline, poses[0]), 0.0)
        reservations.reserve(name, placed(outline, poses))
    assert reservations.first_conflict("early", placed(outline, trips["early"])) is None
    index, other, _ = reservations.first_conflict("late", placed(outline, trips["late"]))
    assert (trips["late"][index, 1], other) == (pytest.approx(-2.2), "early")
    for pose in trips["early"][:32]:
        reservations.follow("early", placed(outline, pose), 0.0)
    assert reservations.first_conflict("late", placed(outline, trips["late"])) is None


def test_a_submitted_job_is_checked_against_those_before_it():
    runtime = start(small_garage(CARS))
    assert operations.submit_job(runtime, "1", "2")[:4] == (1, "1", "2", "queued")
    for bays, problem in ((("4", "2"), "bay 2 is occupied"), (("9", "3"), "there is no bay '9'")):
        with pytest.raises(InputError, match=problem):
            operations.submit_job(runtime, *bays)
    assert operations.submit_job(runtime, "4", "1").id == 2
    assert operations.cancel_job(runtime, 2).phase == "cancelled"
    with pytest.raises(InputError, match="job 2 has already been cancelled"):
        operations.cancel_job(runtime, 2)
    until(runtime, lambda: phases(runtime) == ["running", "cancelled"])


@pytest.mark.parametrize("stop", ["cancel", "cancel_job", "emergency stop"])
def test_after_a_stop_no_waiting_job_moves_the_fleet_until_it_is_resumed(stop):
    runtime = start(small_garage(CARS))
    for bays in (("4", "3"), ("1", "2")):
        operations.submit_job(runtime, *bays)
    until(runtime, lambda: keeper_of(runtime).coordinator.status.phase == "moving")
    if stop == "emergency stop":
        runtime.latch(True)
        advance(runtime, 0.1)
        with pytest.raises(InputError, match="latched"):
            operations.submit_job(runtime, "2", "1")
        runtime.latch(False)
        runtime.play(0.0)
    else:
        operations.cancel_mission(runtime) if stop == "cancel" else operations.cancel_job(
            runtime, 1
        )
    operations.submit_job(runtime, "2", "1")
    assert stands_still(runtime)
    assert phases(runtime) == [
        "failed" if stop == "emergency stop" else "cancelled",
        "queued",
        "queued",
    ]
    operations.resume_jobs(runtime)
    assert not stands_still(runtime)


@pytest.mark.parametrize("yaw_deg", [0, 180])
def test_a_fleet_that_failed_with_its_car_delivers_it_when_resumed(yaw_deg):
    runtime = start(small_garage([car("one", 0, 6)], [(1, 2)], starts=[(0, 6, yaw_deg)]))
    coordinator = keeper_of(runtime).coordinator
    until(
        runtime,
        lambda: coordinator.body.is_loaded and coordinator.status.twist_in_fleet.speed_mps > 0.5,
    )
    coordinator.end("failed", "a fault")
    assert stands_still(runtime)
    operations.resume_jobs(runtime)
    until(runtime, lambda: phases(runtime) == ["completed"])
    pose = runtime.scene.simulation.states([runtime.scene.index_of["one"]])[0].pose
    assert (pose[:2], collisions(runtime)) == (pytest.approx((3, 6), abs=0.03), 0)


@pytest.mark.parametrize("is_own", [True, False])
def test_a_new_controller_goes_on_only_with_the_scenarios_jobs(is_own):
    jobs = [("4", "3"), ("1", "2")]
    runtime = start(small_garage(CARS, jobs * is_own))
    for bays in jobs * (not is_own):
        operations.submit_job(runtime, *bays)
    until(runtime, lambda: keeper_of(runtime).coordinator.status.twist_in_fleet.speed_mps > 0.6)
    fleet = fleet_of(runtime.scene)
    checkpoint = json.dumps(fleet.local.keeper.checkpoint())
    advance(runtime, 0.2)
    fleet.local.keeper = MissionKeeper(fleet.config, fleet.setup)
    fleet.local.keeper.rejoin(json.loads(checkpoint))
    if is_own:
        until(runtime, lambda: keeper_of(runtime).coordinator.body.is_loaded)
    else:
        assert stands_still(runtime)
    assert phases(runtime) == (["running", "queued"] if is_own else ["failed", "failed"])


def arms(runtime):
    return keeper_of(runtime).coordinator.last_heard["a_front"].chassis.clamp_position


def test_a_stop_with_half_closed_arms_is_no_load_to_deliver_and_no_free_fleet():
    runtime = start(small_garage(CARS, [(1, 2)], starts=[(0, 6)]))
    advance(runtime, 0.1)
    until(runtime, lambda: arms(runtime) > 0.6)
    keeper_of(runtime).coordinator.end("failed", "a fault")
    advance(runtime, 0.1)
    with pytest.raises(InputError, match="its arms are not open"):
        operations.resume_jobs(runtime)
    operations.submit_job(runtime, "4", "3")
    operations.run_mission(runtime, [MissionStep("drive", 1)])
    assert stands_still(runtime, 1)
    assert "half closed" in keeper_of(runtime).coordinator.status.reason
    operations.run_mission(runtime, [MissionStep("release")])
    advance(runtime, 2)
    assert (arms(runtime), keeper_of(runtime).site.bays.occupied) == (0, {"1", "4"})


def test_a_car_that_another_mission_has_gripped_is_not_delivered_for_a_failed_job():
    runtime = start(small_garage(CARS, [(4, 3)], starts=[(0, 6)]))
    until(runtime, lambda: phases(runtime) == ["running"])
    keeper_of(runtime).coordinator.end("failed", "a fault")
    advance(runtime, 0.1)
    operations.run_mission(runtime, [MissionStep("clamp")])
    advance(runtime, 4)
    assert keeper_of(runtime).coordinator.status.phase == "completed"
    with pytest.raises(InputError, match="carries a car"):
        operations.resume_jobs(runtime)


def test_a_stop_that_no_cycle_saw_still_holds_the_queue_back():
    runtime = start(small_garage(CARS))
    operations.submit_job(runtime, "4", "3")
    keeper = keeper_of(runtime)
    keeper.note_stop(emergency_stop=False, automation_held=True)
    assert stands_still(runtime, 3)
    assert keeper.jobs.status_of(1).reason == "every fleet is out of service"


def test_a_job_that_the_nearest_fleet_cannot_do_goes_to_another():
    document = small_garage(CARS, [(1, 2)], starts=[(-5, 0), (13, 0)])
    document["agents"]["vehicles"][0]["params"] = {"lidar.enabled": False}
    runtime = start(document)
    advance(runtime, 3)
    assert keeper_of(runtime).jobs.status_of(1)[3::2] == ("running", "b")


def test_a_failed_mission_stays_in_the_results_and_starts_no_job():
    results, failures = outcome(start(small_garage(CARS, [(1, 2)], mission=["clamp"])))
    assert (results["completed"], results["mission"]) == (False, "failed: no car is there to clamp")
    assert failures[1] == "job 1, bay 1 to bay 2: every fleet is out of service"


def test_the_books_follow_a_car_that_a_driver_has_taken():
    runtime = start(small_garage(CARS, [(1, 2)]))
    put(runtime, "one", 0, -50)
    until(runtime, lambda: phases(runtime) == ["failed"])
    assert keeper_of(runtime).site.bays.occupied == {"4"}
    assert operations.book_bay(runtime, "4", False).id == "4"
    assert operations.submit_job(runtime, "2", "4").phase == "queued"


def test_with_no_free_bay_an_idle_fleet_makes_room_in_the_aisle():
    goto = {"goto": {"position": [4, 0], "yawDeg": 0, "speedMps": 0.8}}
    document = small_garage(starts=[(-5, 0), (0, 0)], mission=[goto])
    for bay in document["world"]["bays"]:
        bay["occupied"] = True
    runtime = start(document)
    assert outcome(runtime)[1] == []
    assert keeper_of(runtime).find("b").status.fleet_in_world.x_m > 5


def test_a_cancelled_job_keeps_its_bays_until_its_car_is_taken_back():
    runtime = start(small_garage(CARS, [(1, 2)], starts=[(0, 6)]))
    coordinator = keeper_of(runtime).coordinator
    until(
        runtime,
        lambda: coordinator.body.is_loaded and coordinator.status.twist_in_fleet.speed_mps > 0.5,
    )
    operations.cancel_job(runtime, 1)
    assert stands_still(runtime, 0.5)
    for target in "12":
        with pytest.raises(InputError, match=f"bay {target} is occupied"):
            operations.submit_job(runtime, "4", target)
    operations.resume_jobs(runtime)
    until(runtime, lambda: not coordinator.body.is_loaded)
    pose = runtime.scene.simulation.states([runtime.scene.index_of["one"]])[0].pose
    assert (pose[:2], phases(runtime)) == (pytest.approx((0, 6), abs=0.03), ["cancelled"])
