"""The Fleet page, checked against the simulator's truth."""

import math
import re
from types import SimpleNamespace

import pytest

from support.console import (
    MARKUP,
    assert_accessible,
    choose,
    click_the_map,
    go,
    in_both,
    on_the_map,
    press,
    world_state,
)
from support.console_scenes import load_own
from support.processes import wait_for
from uavsim.console.fleet.drawing import gcp_vectors
from uavsim.control.fleet.motions import Tracking
from uavsim.control.fleet.picture import FleetPicture, MemberPicture
from uavsim.control.fleet.status import FleetStatus
from uavsim.control.messages import ChassisFeedback
from uavsim.geometry.planar import Pose2D

expect = pytest.importorskip("playwright.sync_api").expect


def lone_robot(**more):
    return {
        "world": {"trackId": "track.parking_garage.v1"},
        "agents": {"vehicles": [{"agentId": MARKUP, "vehicleId": "vehicle.parking_robot.v1"}]},
        "fleet": {"members": [{"agentId": MARKUP}], "start": {"position": [-8, 0], "yawDeg": 90}},
        **more,
    }


def east_m(page):
    return world_state(page)["poses"][0]


def wait_for_standstill(page):
    wait_for(lambda: world_state(page)["poses"][6] == 0, "a standstill")


def phase(page):
    return page.get_by_role("region", name="Mission").get_by_role("status").first


def test_the_scenes_mission_is_cancelled_and_restarted(page, api, runtime):
    api.post("/scenarios/load", json={"filePath": "parking-single"}).raise_for_status()
    wait_for(lambda: runtime.post("/step", json={}) and east_m(page) > -7.9, "the robot to leave")
    page.goto("/fleet")
    expect(page.get_by_role("region", name="Jobs")).to_contain_text("at least two robots")
    expect(phase(page)).to_have_text("Moving")
    press(page, "Cancel")
    expect(phase(page)).to_have_text("Cancelled")
    runtime.post("/play").raise_for_status()
    wait_for_standstill(page)
    assert east_m(page) < -7.5
    episode = world_state(page)["episode"]
    press(page, "Restart the scene")
    expect(phase(page)).to_have_text(re.compile("Waiting|Aligning|Moving"))
    assert world_state(page)["episode"] == episode + 1
    runtime.post("/pause").raise_for_status()


@in_both
def test_jobs_are_queued_cancelled_and_resumed_and_a_reset_forgets_them(page, api, runtime):
    api.post("/scenarios/load", json={"filePath": "corridor"}).raise_for_status()
    page.goto("/fleet")
    press(page, "Load parking-valet")
    jobs, east = page.get_by_role("region", name="Jobs"), page.get_by_role("group", name="east")
    expect(east).to_contain_text("Job 1: move the car from bay 7 to bay 15.")
    fields = "marks(true).filter(mark => mark.kind === 'area' && mark.boxes.length).length"
    wait_for(lambda: on_the_map(page, fields) >= 2, "the protective fields")
    runtime.post("/pause").raise_for_status()
    assert_accessible(page)
    plan = page.get_by_role("region", name="Plan")
    press(plan, "Move the car")
    expect(page.get_by_text("From bay: choose one.")).to_be_visible()
    click_the_map(page, 3.9, -7.3)
    click_the_map(page, -1.9, -7.3)
    expect(plan.get_by_label("From bay")).to_have_value("7 (occupied)")
    expect(plan.get_by_label("To bay")).to_have_value("5 (free)")
    plan.get_by_label("From bay").press("Enter")
    expect(page.get_by_role("listbox")).to_be_visible()
    page.keyboard.type("4")  # where job 2 will leave its car
    page.keyboard.press("Enter")
    expect(plan.get_by_label("From bay")).to_have_value("4 (free)")
    press(plan, "Move the car")
    expect(jobs.get_by_role("group", name="Job 3")).to_contain_text("Bay 4 → bay 5")
    assert runtime.get("/health").json()["playing"]

    choose(plan, "From bay", "2 (occupied)")
    press(plan, "Free the From bay")
    expect(page.get_by_text("Bay 2 is booked as free.")).to_be_visible()

    cancel, rows = jobs.get_by_role("button", name="Cancel job 1"), jobs.get_by_role("group")
    cancel.hover()
    place = cancel.bounding_box()
    cancel.click()
    expect(east).to_contain_text(
        re.compile("Out of service.*until you press Resume.*its mission was cancelled")
    )
    expect(rows.first).to_contain_text(re.compile("Job 1.*Cancelled"))  # under the pointer
    assert cancel.bounding_box() == pytest.approx(place, abs=1)
    page.mouse.move(0, 0)
    expect(rows.last).to_contain_text("Job 1")
    press(page, "Resume")
    expect(east).not_to_contain_text("Out of service")

    runtime.post("/restart").raise_for_status()
    expect(jobs).to_contain_text("2 queued")
    expect(jobs.get_by_role("group")).to_have_count(2)
    expect(east).to_contain_text("There is no mission yet.")
    page.wait_for_function("!getElement(document.querySelector('.view')).marks(false).length")
    assert len(on_the_map(page, "marks(true)")) == api.get("/fleet/bays").json()["count"]


def test_the_chosen_fleet_goes_to_a_place(page, api, home, runtime):
    starts = {"west": [-12, 0], "east": [14, 0]}
    robots = [{"agentId": f"{n}-1", "vehicleId": "vehicle.parking_robot.v1"} for n in starts]
    fleets = [
        {"name": n, "members": [{"agentId": f"{n}-1"}], "start": {"position": at, "yawDeg": 90}}
        for n, at in starts.items()
    ]
    world = {"trackId": "track.parking_garage.v1"}
    scene = {"timeScale": 10, "world": world, "agents": {"vehicles": robots}, "fleets": fleets}
    load_own(api, home, scene)
    wait_for(
        lambda: (
            runtime.post("/step", json={}) and api.get("/fleet/status").json()["fleets"][1]["pose"]
        ),
        "the fleet to know its pose",
    )
    page.goto("/fleet")
    choose(page.locator("body"), "Fleet", "east")
    expect(page.get_by_role("region", name="east-1")).to_be_visible()
    form = page.get_by_role("region", name="Run a step")
    choose(form, "Step", "Move a car")
    choose(form, "From bay", "2 (occupied)")
    choose(form, "To bay", "1 (free)")
    press(form, "Run")
    expect(page.get_by_text("To move a car, the members stand on two axles")).to_be_visible()
    choose(form, "Step", "Go to a place")
    form.get_by_label("East", exact=True).fill("14")
    form.get_by_label("North", exact=True).fill("1")
    press(form, "Run")
    expect(page.get_by_role("group", name="east").get_by_role("status")).to_have_text("Completed")
    runtime.post("/pause").raise_for_status()
    poses = world_state(page)["poses"]
    assert (*poses[:2], *poses[7:9], poses[10]) == pytest.approx((-12, 0, 14, 1, 0), abs=0.03)


def test_a_step_is_driven_and_a_large_jump_needs_the_operator(page, api, home):
    load_own(api, home, lone_robot(timeScale=4))
    page.goto("/fleet")
    press(page, "Run")
    expect(page.get_by_text("The scene is paused, so the fleet has no pose yet")).to_be_visible()
    press(page, "Undo the jumps")
    expect(page.get_by_text("The scene is paused. When it plays")).to_be_visible()
    press(page, "Play")
    robot = page.get_by_role("region", name=MARKUP)
    expect(robot).to_contain_text("Estimator: standstill")
    expect(page.get_by_role("img", name="The wheels")).to_contain_text(MARKUP[:20])
    assert not page.locator("img[src=x]").count()

    page.get_by_label("Length").fill("")
    press(page, "Run")
    expect(page.get_by_text("Length: enter a number.")).to_be_visible()
    page.get_by_label("Length").fill("-1")
    press(page, "Run")
    expect(page.get_by_text(re.compile("^Length: the path should be"))).to_be_visible()
    page.get_by_label("Length").fill("0.6")
    go(page, "Models")
    go(page, "Fleet")
    press(page, "Emergency stop")
    expect(page.get_by_role("button", name="Clear the stop")).to_be_visible()
    press(page, "Run")
    expect(page.get_by_text("Clear it first.")).to_be_visible()
    clear = page.get_by_role("button", name="Clear the stop")
    spot = clear.bounding_box()
    clear.click()
    expect(clear).to_be_hidden()
    page.mouse.click(spot["x"] + spot["width"] / 2, spot["y"] + 10)  # a double click's second
    expect(page.get_by_role("button", name="Play the scene")).to_be_enabled()
    press(page, "Run")
    expect(phase(page)).to_have_text("Completed")
    assert east_m(page) == pytest.approx(-7.4, abs=0.02)
    result = page.get_by_text(
        re.compile("It truly stands .* Collisions since the scene began: none")
    )
    x_m, y_m = world_state(page)["poses"][:2]
    shown_mm = int(re.search(r"stands (\d+) mm", result.inner_text())[1])
    assert shown_mm == pytest.approx(1000 * math.hypot(x_m + 7.4, y_m), abs=10)  # Detour's noise

    page.get_by_label("Jump north").fill("0")
    page.get_by_label("Jump in heading").fill("3")
    press(page, "Jump the localisation")
    expect(robot).to_contain_text(re.compile(r"Jumps absorbed1?\d mm, (2\.[5-9]|3\.[0-4])°"))
    page.get_by_label("Jump north").fill("0.5")
    press(page, "Jump the localisation")
    expect(robot).to_contain_text("Estimator: unavailable")
    press(page, "Trust Detour again")
    expect(robot).to_contain_text("Estimator: standstill")
    expect(page.get_by_role("button", name="Fail a drive")).to_be_disabled()


@in_both
def test_robots_that_disagree_show_the_cause_and_the_way_out(page, api, home):
    load_own(api, home, {"include": "parking-fleet", "fleet": {"mission": []}})
    page.goto("/fleet")
    press(page, "Play")
    front, cause = (page.get_by_role("region", name=name) for name in ("front", "disagree"))
    expect(front).to_contain_text("Estimator: standstill")
    page.get_by_label("Jump north").fill("0")
    page.get_by_label("Jump east").fill("0.5")
    press(page, "Jump the localisation")
    press(front, "Trust Detour again")
    expect(cause).to_contain_text("so every step will fail")
    press(cause, "Undo the jumps")
    press(front, "Trust Detour again")
    expect(front).to_contain_text("Estimator: standstill")
    expect(cause).to_be_hidden()
    page.get_by_label("Length").fill("0.2")
    press(page, "Run")
    expect(phase(page)).to_have_text("Completed")
    mission = page.get_by_role("region", name="Mission")
    expect(mission).to_contain_text(re.compile(r"stands [12]?\d mm .* \d mm from formation"))


def test_a_drive_fault_ends_the_mission_until_it_is_cleared_and_enabled(page, api, home):
    load_own(api, home, lone_robot(chassis="mcu"))
    page.goto("/fleet")
    press(page, "Play")
    robot = page.get_by_role("region", name=MARKUP)
    expect(robot).to_contain_text(re.compile("Estimator: standstill.*Drives: ready"))
    page.get_by_label("Length").fill("12")
    press(page, "Run")
    expect(phase(page)).to_have_text("Moving")
    press(page, "Fail a drive")
    expect(phase(page)).to_have_text("Failed")
    expect(robot).to_contain_text(re.compile("Drives: disabled.*has a fault"))
    press(page, "Clear the fault")
    expect(robot).to_contain_text("The drives are not enabled")
    press(page, "Enable")
    expect(robot).to_contain_text("Drives: ready")
    wait_for_standstill(page)
    expect(phase(page)).to_have_text("Failed")
    press(page, "Pause")


def test_gcp_vectors_point_where_they_are_told_in_a_crab():
    tracking = Tracking(length_m=2, speed_mps=0.5, front_angle_rad=0.2, rear_angle_rad=-0.2)
    crabbing = SimpleNamespace(chassis=ChassisFeedback(beta_rad=math.pi / 4))
    fleet = FleetPicture(
        status=FleetStatus("moving", tracking=tracking),
        members=(MemberPicture("ego", Pose2D(yaw_rad=math.pi / 4), crabbing),),
        gcp_radius_m=1.5,
    )
    front, rear = gcp_vectors(fleet)
    assert front == pytest.approx((0, 1.5, -0.5 * math.tan(0.2), 0.5))
    assert rear == pytest.approx((0, -1.5, 0.5 * math.tan(0.2), 0.5))
