"""The whole parking stack in one process, judged against ground truth."""

import csv
import itertools
import json
import math
from pathlib import Path

import pytest
from PIL import Image

from support.participants import fleet_of
from support.processes import rusim
from uavsim.control.fleet.mission import MissionStep
from uavsim.control.fleet.status import MOVING, WAITING
from uavsim.errors import InputError
from uavsim.geometry.planar import Pose2D
from uavsim.geometry.pose import Twist
from uavsim.parking.operations import run_mission
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.scenario.runtime.headless import metrics, run_to_end

FETCH = (MissionStep("drive", 6, speed_mps=0.8), MissionStep("clamp"))
CARRY = (*FETCH, MissionStep("drive", 9, 1.5, speed_mps=0.8))
AT_SPEED_S = 19  # in the middle of CARRY's last step


def begin(name, seed=1, mission=None, faults=None, **config_fields):
    """The runtime, and the list that its cycles go to. `faults` are the second agent's, if any."""
    config = load_scenario(name, seed).config._replace(**config_fields)
    if mission is not None:
        config = config.with_section("fleet", config.sections["fleet"]._replace(mission=mission))
    agents = list(config.agents)
    victim = min(1, len(agents) - 1)
    agents[victim] = agents[victim]._replace(
        vehicle_params={k: str(v) for k, v in (faults or {}).items()}
    )
    runtime, cycles = Runtime(), []
    runtime.reset(config._replace(agents=tuple(agents)))
    fleet_of(runtime.scene).local.watchers.append(cycles.append)
    return runtime, cycles


def run(*arguments, **options):
    runtime, cycles = begin(*arguments, **options)
    run_to_end(runtime.scene)
    return metrics(runtime.scene), cycles


def advance(runtime, seconds):
    finish(runtime.scene.advance(round(seconds * 100), [0]))
    return fleet_of(runtime.scene).local.coordinator


def at(cycles, time_s):
    return cycles[round(time_s * 50)]


def stand_still(cycles, from_s, to_s):
    before, after = at(cycles, from_s).true_poses, at(cycles, to_s).true_poses
    return all(before[name].distance_m(after[name]) < 0.002 for name in before)


def assert_within_bounds(results, formation_m=0.015, step_rms_m=0.010):
    assert (results["mission"], results["completed"], results["collisions"]) == (
        "completed",
        True,
        0,
    )
    for step in results["steps"]:
        if step["kind"] in ("clamp", "release", "spin"):  # these have no path to stray from
            assert step["lateral_rms_m"] is None
        else:
            assert 0 < step["lateral_rms_m"] <= step_rms_m
    assert 0 < results["lateral_rms_m"] <= 0.010
    assert results["final_position_error_m"] <= 0.020
    assert results["final_heading_error_deg"] <= 0.5
    assert results["formation_error_max_m"] <= formation_m


@pytest.mark.parametrize(
    "name", ["parking-single", "parking-fleet", "parking-fleet-four", "parking-fleet-mcu"]
)
def test_shipped_missions_keep_their_bounds(name, seed):
    results, cycles = run(name, seed)
    # Each robot's localiser wanders by itself, so the worst of many runs grows with their number.
    formation_m = 0.015 if seed == 1 else 0.030 if "four" in name else 0.020
    # A short step sees one draw of that wander, and 15 mm is three of its sigmas.
    assert_within_bounds(results, formation_m, 0.010 if seed == 1 else 0.015)
    assert max(cycle.status.twist_in_fleet.speed_mps for cycle in cycles) > 0.79
    if name != "parking-single":
        car = results["agents"][-1]
        assert math.dist((car["east_m"], car["north_m"]), (10, 10)) <= 0.015


def test_the_score_sees_what_the_estimate_cannot():
    """With Detour off by 5 cm from the start, the robot is sure of itself and wrong."""
    results, cycles = run(
        "parking-single", mission=FETCH[:1], faults={"detour.jump_at_s": 0, "detour.jump_m": 0.05}
    )
    assert results["final_position_error_m"] == pytest.approx(0.05, abs=0.005)
    assert results["final_position_error_m"] == pytest.approx(
        cycles[-1].true_poses["ego"].distance_m(Pose2D(-2, 0)), abs=1e-4
    )


def test_a_loaded_fleet_turns_on_an_arc_and_on_the_spot(seed):
    turns = (
        MissionStep("drive", radius_m=3, turn_rad=0.6, speed_mps=0.8),
        MissionStep("spin", turn_rad=-2.0),
    )
    assert_within_bounds(
        run("parking-fleet", seed, (*FETCH, *turns, MissionStep("drive", 1, speed_mps=-0.5)))[0]
    )


@pytest.mark.parametrize("name", ["parking-single", "parking-fleet"])
def test_a_spin_by_the_wheels_leaves_detour_alone(name, seed):
    blind = {"detour.dropout_at_s": 3, "detour.dropout_for_s": 4}
    results, cycles = run(
        name, seed, (MissionStep("spin", turn_rad=math.pi / 2, wheels_only=True),), blind
    )
    assert {at(cycles, time_s).status.phase for time_s in (4, 5, 6, 7)} == {MOVING}
    assert results["completed"]
    assert results["final_heading_error_deg"] < 5


def test_a_figure_of_eight_skips_no_lobe(seed):
    config = load_scenario("parking-single").config
    start = config.sections["fleet"]._replace(start_in_world=Pose2D(2, 2, math.pi / 2))
    results, cycles = run(
        "parking-single",
        seed,
        (MissionStep("figure_of_eight", radius_m=2, speed_mps=0.8),),
        sections={"fleet": start},
    )
    assert_within_bounds(results)
    along_m = [
        cycle.status.tracking.arc_length_m for cycle in cycles if cycle.status.phase == MOVING
    ]
    assert max(abs(after - before) for before, after in itertools.pairwise(along_m)) < 0.03
    assert results["distance_m"] == pytest.approx(cycles[-1].status.tracking.length_m, abs=0.05)
    assert results["distance_m"] > 4 * math.pi * 2


def test_all_start_together_when_the_slowest_wheel_is_aligned():
    _, cycles = run(
        "parking-fleet",
        mission=(MissionStep("drive", 0.5, beta_rad=math.pi / 2),),
        faults={"steering.rate_degps": 30},
    )
    ready = {
        name: next(c.time_s for c in cycles if c.states[name].chassis.aligned)
        for name in ("front", "rear")
    }
    off = {name: next(c.time_s for c in cycles if c.true_poses[name].y_m > 0.001) for name in ready}
    assert ready["rear"] > ready["front"] + 1.5
    assert ready["rear"] < off["front"] == pytest.approx(off["rear"], abs=0.021)


def test_a_one_frame_outlier_changes_nothing(seed):
    clean, outlier = (
        run("parking-fleet", seed, CARRY, faults)[1]
        for faults in ({}, {"detour.outlier_at_s": AT_SPEED_S})
    )
    assert any(cycle.states["rear"].diagnostics.candidate_reason for cycle in outlier)
    assert {cycle.status.phase for cycle in outlier[AT_SPEED_S * 50 : (AT_SPEED_S + 3) * 50]} == {
        MOVING
    }
    assert (
        max(
            a.true_poses["rear"].distance_m(b.true_poses["rear"])
            for a, b in zip(clean, outlier, strict=False)
        )
        < 0.003
    )


def test_a_small_lasting_jump_leaves_the_control_pose_continuous(seed):
    results, cycles = run(
        "parking-fleet", seed, CARRY, {"detour.jump_at_s": AT_SPEED_S, "detour.jump_m": 0.08}
    )
    assert results["mission"].startswith("failed: missed the goal: after a jump")
    assert (results["collisions"], results["final_position_error_m"] < 0.015) == (0, True)
    assert {cycle.status.phase for cycle in cycles[AT_SPEED_S * 50 : (AT_SPEED_S + 3) * 50]} == {
        MOVING
    }
    errors = [
        c.true_poses["rear"].relative(c.states["rear"].state.pose_in_world) for c in cycles[100:]
    ]
    assert max(before.distance_m(after) for before, after in itertools.pairwise(errors)) < 0.005
    assert max(Pose2D().distance_m(error) for error in errors) < 0.02
    assert Pose2D().distance_m(cycles[-1].states["rear"].diagnostics.control_from_detour) > 0.05


@pytest.mark.parametrize(
    ("faults", "reason"),
    [
        ({"detour.jump_at_s": AT_SPEED_S, "detour.jump_m": 1}, "rear does not know where it is"),
        (
            {"detour.freeze_at_s": AT_SPEED_S, "detour.freeze_for_s": 99},
            "rear does not know where it is",
        ),
        ({"link.lost_at_s": AT_SPEED_S, "link.lost_for_s": 99}, "rear is not heard from"),
    ],
    ids=["large jump", "frozen tick", "lost member"],
)
def test_a_lasting_fault_of_one_stops_every_robot(faults, reason, seed):
    results, cycles = run("parking-fleet", seed, CARRY, faults)
    assert at(cycles, AT_SPEED_S).status.twist_in_fleet.speed_mps > 0.75
    assert stand_still(cycles, AT_SPEED_S + 1.5, cycles[-1].time_s)
    assert (results["completed"], results["collisions"]) == (False, 0)
    assert reason in results["mission"]
    assert results["formation_error_max_m"] < 0.015


@pytest.mark.parametrize(
    "faults",
    [
        {"detour.dropout_at_s": AT_SPEED_S, "detour.dropout_for_s": 3},
        {"detour.freeze_at_s": AT_SPEED_S, "detour.freeze_for_s": 3},
        {"detour.jump_at_s": AT_SPEED_S, "detour.jump_until_s": AT_SPEED_S + 3, "detour.jump_m": 1},
        {"link.lost_at_s": AT_SPEED_S, "link.lost_for_s": 3},
    ],
    ids=["dropout", "frozen tick", "large jump", "lost member"],
)
def test_a_passing_loss_resumes_on_the_same_stretch(faults, seed):
    results, cycles = run("parking-fleet", seed, CARRY, faults)
    assert stand_still(cycles, AT_SPEED_S + 1.5, AT_SPEED_S + 3)
    paused = at(cycles, AT_SPEED_S + 2).status
    resumed = next(
        c.status for c in cycles[(AT_SPEED_S + 3) * 50 :] if c.status.tracking != paused.tracking
    )
    assert (paused.phase, paused.step, resumed.step) == (WAITING, 2, 2)
    assert 0 < resumed.tracking.arc_length_m - paused.tracking.arc_length_m < 0.5
    assert (results["completed"], results["collisions"]) == (True, 0)
    assert results["final_position_error_m"] <= 0.020


@pytest.mark.parametrize("how", ["emergency stop", "takeover", "cancel"])
def test_an_interrupted_mission_never_resumes_unasked(how):
    runtime, cycles = begin("parking-fleet", mission=CARRY)
    coordinator = advance(runtime, 6)
    if how == "emergency stop":
        runtime.latch(True)
    elif how == "takeover":
        runtime.drive_by_cmd_vel("rear", Twist(), 0.0)
    else:
        coordinator.cancel()
    advance(runtime, 0.1)
    runtime.latch(False)
    runtime.scene.arbiters.expire(1.0)
    advance(runtime, 5)
    assert not coordinator.running
    assert stand_still(cycles, 7, 11)


@pytest.mark.parametrize(
    ("step", "phase"),
    [(MissionStep("clamp"), "clamping"), (MissionStep("drive", 1, beta_rad=1.5), "aligning")],
)
def test_clearing_an_emergency_stop_between_motions_moves_nothing(step, phase):
    runtime, cycles = begin("parking-single", mission=(step, MissionStep("drive", 1)))
    assert advance(runtime, 2).status.phase == phase
    runtime.latch(True)
    advance(runtime, 0.1)
    runtime.latch(False)
    assert advance(runtime, 3).status[:2] == ("failed", "the emergency stop was latched")
    assert stand_still(cycles, 2, 5)


@pytest.mark.parametrize("repeats", [True, False])
def test_a_stop_that_the_chassis_tells_of_first_ends_as_any_other(repeats):
    there_and_back = (MissionStep("drive", 2), MissionStep("drive", 2, beta_rad=math.pi))
    config = load_scenario("parking-single", 1).config
    params = {"fleet.repeat": str(repeats)}
    fleet = config.sections["fleet"]._replace(mission=there_and_back, params=params)
    runtime = Runtime(overrides={"chassis": "mcu"})
    runtime.reset(config.with_section("fleet", fleet))
    assert advance(runtime, 4).status.phase == MOVING
    local = fleet_of(runtime.scene).local
    answer = local.answer
    local.answer = lambda told: answer(told._replace(emergency_stop=False, automation_held=False))
    runtime.latch(True)
    advance(runtime, 0.1)
    del local.answer
    advance(runtime, 2)
    runtime.latch(False)
    runtime.play(0.0)
    ending = (MOVING, "") if repeats else ("failed", "the emergency stop was latched")
    assert advance(runtime, 2).status[:2] == ending


def test_a_mission_that_has_not_begun_waits_out_an_emergency_stop_and_then_for_play():
    runtime, _ = begin("parking-single")
    runtime.latch(True)
    assert "the emergency stop is latched" in advance(runtime, 10.1).status.reason
    runtime.latch(False)
    assert advance(runtime, 10.1).status[:2] == (
        WAITING,
        "waiting for Play since the emergency stop",
    )
    runtime.play(0.0)
    assert advance(runtime, 0.5).status.phase == MOVING


@pytest.mark.parametrize("is_cleared", [False, True])
def test_only_a_mission_given_after_the_stop_is_cleared_needs_no_play(is_cleared):
    runtime, _ = begin("parking-single", mission=())
    advance(runtime, 2)
    runtime.latch(True)
    runtime.latch(not is_cleared)
    run_mission(runtime, FETCH)
    runtime.latch(False)
    assert advance(runtime, 1).status.phase == (MOVING if is_cleared else WAITING)


def test_a_later_mission_starts_from_where_the_fleet_stands():
    runtime, cycles = begin("parking-single", mission=())
    with pytest.raises(InputError, match="does not know where it is yet"):
        advance(runtime, 0.1).start(FETCH)
    advance(runtime, 3).start([MissionStep("drive", 1)])
    with pytest.raises(InputError, match="cancel it first"):
        advance(runtime, 1).start(FETCH)
    assert advance(runtime, 6).status.phase == "completed"
    assert cycles[-1].true_poses["ego"].distance_m(Pose2D(-7, 0)) < 0.01


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(fleet_text, base="parking-single"):
        Path("a.yaml").write_text(f"include: {base}\nfleet:\n{fleet_text}")
        runtime = Runtime()
        load_scenario("a.yaml").start(runtime)
        return runtime

    return load


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("  mission:\n  - clamp\n  - drive: {lengthM: -1}", r":5: mission\[1\]: .*length"),
        ("  mission:\n  - drive: {lenghtM: 1}", r":4: .*Did you mean 'lengthM'"),
        ("  mission:\n  - drive: {lengthM: 1, colour: red}", r":4: .*'colour' is an unknown key"),
        ("  mission:\n  - drive: {lengthM: 1, radiusM: 2}", r":4: mission\[0\]: .*not both"),
        ("  mission:\n  - drive: {lengthM: 1, speedMps: 0}", r":4: mission\[0\]: .*speed"),
        ("  mission:\n  - drive: {radiusM: 0.1, turnDeg: 90}", r":4: mission\[0\]: "),
        ("  mission:\n  - crab: {lengthM: 1}", r":4: .*betaDeg: is required"),
        ("  mission:\n  - fly", r":4: .*'fly' is an unknown key"),
        ("  mission:\n  - {clamp: {}, release: {}}", r":4: .*should be one of"),
        ("  mission:\n  - spin: {turnDeg: 0}", r":4: mission\[0\]: a spin should turn"),
        ("  mission:\n  - follow: {file: gone.csv}", r":4: file: no such file"),
        ("  mission:\n  - drive: {lengthM: 1,5}", r":4: .*write decimals with a point"),
        ("  mission:\n  - drive: {lengthM: 1, speedMps: }", r":4: .*speedMps: has no value"),
        ("  mission:\n  - clamp:\n    drive: {lengthM: 1}", r":4: .*clamp: has no value"),
        ("  mission:\n  - clamp:", r":4: .*take no colon"),
        ("  mission:\n  # - clamp", r":3: fleet\.mission: has no value"),
        ("  mission:" + "\n  - follow: {file: gone.csv}" * 1001, r":4: .*the limit is 1000"),
        ("  members: [{agentId: ego, aheadM: 1,375}]", r":3: .*write decimals with a point"),
        ("  members: []", r":3: fleet\.members: "),
        ("  members: [{agentId: ego}, {agentId: ego, aheadM: 3}]", r":3: fleet\.members: .*ego"),
        ("  members: [{agentId: nobody}]", r":3: fleet\.members: no agent is named 'nobody'"),
        ("  members: [{agentId: ego, aheadM: .nan}]", r":3: fleet\.members\[0\]\.aheadM"),
        ("  params: {fleet.patience_s: -1}", r":3: fleet\.patience_s: should be greater"),
        (
            "  params: {estimation.detour_latency: 1}",
            r":3: .*Did you mean 'estimation.detour_latency_s'",
        ),
    ],
    ids=lambda text: text[:60],
)
def test_a_bad_fleet_is_refused_at_its_line(load, text, message):
    with pytest.raises(InputError, match=r"^a\.yaml" + message):
        load(text)


def test_only_parking_robots_can_be_members(load):
    with pytest.raises(InputError, match="'car' should be a parking robot"):
        load(
            "  members: [{agentId: front, aheadM: 1.4}, {agentId: rear, aheadM: -1.4},"
            " {agentId: car, leftM: 5}]",
            "parking-fleet",
        )


def test_a_mission_file_follows_a_path_file(load):
    Path("jobs").mkdir()
    Path("jobs/path.csv").write_text("x_m,y_m\n" + "".join(f"{-8 + n / 10},0\n" for n in range(21)))
    Path("jobs/job.yaml").write_text("mission:\n- follow: {file: path.csv, speedMps: 0.8}\n- Clamp")
    scene = load("  missionFile: jobs/job.yaml").scene
    run_to_end(scene)
    assert_within_bounds(metrics(scene))
    assert metrics(scene)["agents"][0]["east_m"] == pytest.approx(-6, abs=0.01)
    with pytest.raises(InputError, match=r"job\.yaml:2: mission\[0\]: the path starts 1\.00 m"):
        load("  start: {position: [-9, 0], yawDeg: 90}\n  missionFile: jobs/job.yaml")


def test_a_mission_is_refused_before_all_its_files_are_read(load, monkeypatch):
    monkeypatch.setattr("uavsim.control.fleet.planning.MOST_MISSION_POINTS", 40)
    Path("path.csv").write_text("x_m,y_m\n-8,0\n-7,0")
    with pytest.raises(InputError, match=":6: mission: is over the limit of 40 points"):
        load("  mission:" + "\n  - follow: {file: path.csv}" * 2 + "\n  - follow: {file: no.csv}")


def test_a_fleet_that_is_not_at_its_start_does_not_move():
    results, _ = run("parking-single", faults={"detour.jump_at_s": 0, "detour.jump_m": 1})
    assert (results["mission"], results["distance_m"]) == (
        "failed: the fleet is not where mission[0] begins",
        0,
    )


def test_the_report_has_metrics_a_table_and_plots_and_overwrites_nothing(tmp_path):
    arguments = (
        "run",
        "parking-fleet",
        "--set",
        "sim.duration_s=4",
        "--json",
        "--report",
        tmp_path / "a report",
    )
    assert json.loads(rusim(*arguments).stdout) == json.loads(
        (tmp_path / "a report/metrics.json").read_text()
    )
    with (tmp_path / "a report/experiment.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 2 * 200
    last = rows[-1]
    assert float(last["raw_wheel_vx_mps"]) > float(last["filtered_wheel_vx_mps"]) > 0.5
    assert float(last["position_innovation_m"]) < float(last["allowed_position_innovation_m"])
    assert int(last["detour_tick_raw"]) % 100_000 == int(rows[-3]["detour_tick_raw"]) % 100_000
    assert {
        "l_step",
        "data_age_s",
        "source_interval_s",
        "prediction_time_s",
        "candidate_reason",
        "status",
        "unavailable_reason",
    } <= last.keys()
    assert all(
        Image.open(tmp_path / f"a report/{name}.png").width > 1000
        for name in ("path", "errors", "estimator")
    )
    assert "already holds" in rusim(*arguments).stderr
