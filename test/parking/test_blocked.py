"""A fleet that is held back fails as blocked, and none completes a step away from its goal."""

import math

import pytest

from parking.blocking import blocked, box, run, scenario, start, verdict
from support.participants import fleet_of
from uavsim.control.fleet.confirmation import GoalCheck
from uavsim.control.fleet.mission import MissionStep
from uavsim.control.fleet.motions import Goal
from uavsim.geometry.planar import Pose2D, Twist2D
from uavsim.scenario.runtime import finish
from uavsim.scenario.runtime.headless import run_to_end

METRE = {"drive": {"lengthM": 1}}


def wait(runtime, seconds):
    finish(runtime.scene.advance(round(100 * seconds), [0]))
    return fleet_of(runtime.scene).local.coordinator


@pytest.mark.parametrize(
    ("way", "speed_mps", "loaded", "most_m"),
    [
        ("ahead", 0.02, False, 0.05),
        ("ahead", 0.1, False, 0.07),
        ("reverse", 0.2, False, 0.1),
        ("sideways", 0.1, False, 0.07),
        ("diagonal", 0.1, False, 0.1),
        ("ahead", 0.05, True, 0.1),
        # From here on, Detour's delay and the braking alone come near 0.1 m, or pass it.
        ("spin", 0, False, 0.15),
        ("ahead", 0.8, False, 0.38),
        ("sideways", 0.5, True, 0.26),
    ],
)
def test_a_fleet_that_meets_a_box_stops_as_blocked(way, speed_mps, loaded, most_m, seed):
    outcome = run(blocked(way, speed_mps, loaded), seed)
    assert verdict(outcome) == "blocked"
    assert 0 < outcome.pushed_m <= most_m
    for state in outcome.cycles[-1].states.values():
        assert state.diagnostics.control_from_detour == Pose2D()


@pytest.mark.parametrize(
    ("speed_mps", "faults"), [(0.1, {"chassis": "mcu"}), (0.02, {"detour.rate_hz": 100})]
)
def test_it_is_blocked_through_the_driver_and_with_a_fast_detour(speed_mps, faults, seed):
    outcome = run(blocked("ahead", speed_mps, faults=faults), seed)
    assert (verdict(outcome), outcome.pushed_m <= 0.1) == ("blocked", True)


def test_scraping_along_a_wall_is_blocked(seed):
    wall = {"points": [[0, 0.9], [4, 0.9 - 4 * math.tan(math.radians(15))]]}
    outcome = run(scenario([{"drive": {"lengthM": 3, "speedMps": 0.3}}], walls=[wall]), seed)
    assert verdict(outcome) == "blocked"


def test_a_jump_just_before_the_box_hides_nothing(seed):
    faults = {"detour.jump_at_s": 3, "detour.jump_m": 0.08}
    outcome = run(blocked("ahead", 0.1, extra_m=0.2, faults=faults), seed)
    assert (verdict(outcome), outcome.pushed_m <= 0.1) == ("blocked", True)
    absorbed = outcome.cycles[-1].states["ego"].diagnostics.control_from_detour
    assert Pose2D().distance_m(absorbed) == pytest.approx(0.08, abs=0.015)


def test_a_blocked_robot_finds_itself_again_and_can_only_back_away(seed):
    outcome = run(blocked("ahead", 0.8), seed)
    coordinator, touching = wait(outcome.runtime, 1), outcome.cycles[-1].true_poses["ego"]
    assert coordinator.status.fleet_in_world.distance_m(touching) < 0.02
    coordinator.start([MissionStep("drive", 1, speed_mps=0.1)])
    assert wait(outcome.runtime, 3).status.reason.startswith("blocked")
    coordinator.start([MissionStep("drive", 1, speed_mps=-0.5)])
    assert wait(outcome.runtime, 5).status.phase == "completed"
    assert outcome.cycles[-1].true_poses["ego"].x_m == pytest.approx(touching.x_m - 1, abs=0.015)


def test_wheels_that_cannot_turn_are_blocked(monkeypatch):
    runtime = start(scenario([METRE]), 1)
    estimator = fleet_of(runtime.scene).local.estimators["ego"]
    update, first = estimator.update, runtime.scene.simulation.member_sensors(0).detour

    def stalled(sensors):
        chassis = sensors.chassis._replace(wheel_speeds_mps=(0.0,) * 4, twist_in_body=Twist2D())
        detour = first._replace(tick=sensors.detour.tick)
        return update(sensors._replace(chassis=chassis, detour=detour))

    monkeypatch.setattr(estimator, "update", stalled)
    assert wait(runtime, 3).status[:2] == ("failed", "blocked: ego's wheels do not turn")


@pytest.mark.parametrize("short_m", [0.036, 0.05])
def test_a_box_just_before_the_goal_is_no_success(short_m, seed):
    outcome = run(scenario([METRE], [box(2 - short_m, 0)]), seed)
    assert verdict(outcome) in ("blocked", "missed the goal")


@pytest.mark.parametrize("noisy_seed", [5, 35])
def test_one_noisy_frame_inside_the_limit_is_no_success(noisy_seed):
    outcome = run(scenario([METRE], [box(2 - 0.036, 0)]), noisy_seed)
    assert verdict(outcome) in ("blocked", "missed the goal")


@pytest.mark.parametrize(
    ("errors_m", "is_reached", "least_s"),
    [
        ([0.019], True, 0),
        ([0.024, 0.032], True, 0.5),
        ([0.029, 0.039], False, 1),
        ([0.04, -0.04], False, 1),
    ],
)
def test_near_the_limit_the_mean_of_the_frames_decides(errors_m, is_reached, least_s):
    coordinator = wait(start(scenario([]), 1), 1)
    check, member = GoalCheck(Goal(Pose2D(), 0.03, 2.0), [Pose2D()]), coordinator.last_heard["ego"]
    waited_s = 0.0
    for error_m in errors_m * 60:
        waited_s += 0.02
        seen = member._replace(
            diagnostics=member.diagnostics._replace(pose_in_detour=Pose2D(error_m))
        )
        if (missed := check.update(coordinator.planner.layout, [seen], 0.1, 0.02)) is not None:
            break
    assert (missed == "") == is_reached
    assert waited_s == pytest.approx(least_s, abs=0.05)


def slipping_unnoticed(seed):
    document = scenario([{"drive": {"lengthM": 0.6, "speedMps": 0.3}}], [box(1.5, 0)])
    document["fleet"]["params"] |= {"estimation.max_slip_m": 1}
    outcome = run(document, seed)
    assert outcome.cycles[-1].status.step == 0
    return verdict(outcome)


def test_the_goal_is_judged_by_detour_where_slip_was_taken_for_a_jump():
    assert slipping_unnoticed(1) == "missed the goal"


def test_slip_that_goes_unnoticed_completes_nothing(seed):
    """If too little of it passes for a jump, the estimate never reaches the goal."""
    assert slipping_unnoticed(seed) in ("missed the goal", "gave up after 10 s")


def test_a_spin_by_the_wheels_that_is_pushed_off_its_spot_fails(seed):
    document = blocked("spin", 0)
    document["fleet"]["mission"][0]["spin"] |= {"turnDeg": 25, "feedback": "wheels"}
    assert not run(document, seed).results["completed"]


def test_a_detour_that_corrects_itself_shows_the_error_at_the_goal(seed):
    faults = {"detour.jump_at_s": 0, "detour.jump_until_s": 3, "detour.jump_m": 0.08}
    outcome = run(scenario([{"drive": {"lengthM": 2}}], faults=faults), seed)
    assert outcome.results["final_position_error_m"] > 0.06
    assert "missed the goal: after a jump" in outcome.results["mission"]


def test_a_jump_that_passes_before_the_goal_costs_nothing(seed):
    faults = {"detour.jump_at_s": 2.5, "detour.jump_until_s": 4, "detour.jump_m": 0.08}
    assert verdict(run(scenario([{"drive": {"lengthM": 2}}], faults=faults), seed)) == "completed"


def test_a_mission_from_where_the_fleet_stands_ignores_earlier_jumps(seed):
    runtime = start(scenario([], faults={"detour.jump_at_s": 2, "detour.jump_m": 0.1}), seed)
    wait(runtime, 4).start([MissionStep("drive", 1)])
    run_to_end(runtime.scene)
    assert wait(runtime, 0).status.phase == "completed"
