"""The Fleet page, checked against the simulator's truth."""

import math
import re

import pytest

from support.console import press
from support.console_scenes import load_own
from support.processes import wait_for
from uavsim.console.fleet.drawing import gcp_vectors
from uavsim.control.fleet.mission import MissionStep
from uavsim.control.fleet.motions import Tracking
from uavsim.control.fleet.picture import FleetPicture
from uavsim.control.fleet.status import FleetStatus

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<img src=x onerror=alert(1)>"


def lone_robot(**more):
    return {
        "world": {"trackId": "track.parking_garage.v1"},
        "agents": {"vehicles": [{"agentId": MARKUP, "vehicleId": "vehicle.parking_robot.v1"}]},
        "fleet": {"members": [{"agentId": MARKUP}], "start": {"position": [-8, 0], "yawDeg": 90}},
        **more,
    }


def world_state(page):
    return page.request.get("/console/state").json()


def east_m(page):
    return world_state(page)["poses"][0]


def wait_for_standstill(page):
    wait_for(lambda: world_state(page)["poses"][6] == 0, "a standstill")


def phase(page):
    return page.get_by_role("region", name="Mission").get_by_role("status")


def test_the_empty_page_loads_a_fleet_whose_mission_is_cancelled_and_restarted(page, api, runtime):
    api.post("/scenarios/load", json={"filePath": "corridor"}).raise_for_status()
    page.goto("/fleet")
    press(page, "Load parking-fleet")
    wait_for(lambda: "garage" in runtime.get("/health").json()["activeTrackId"], "the scene")
    wait_for(lambda: east_m(page) > -6.5, "the fleet to leave its start")
    runtime.post("/pause").raise_for_status()  # else it parks while a slow browser catches up
    expect(phase(page)).to_have_text("Moving")
    press(page, "Cancel")
    wait_for(
        lambda: runtime.post("/step", json={}) and phase(page).inner_text() == "Cancelled",
        "its end",
    )
    runtime.post("/play").raise_for_status()
    wait_for_standstill(page)
    assert east_m(page) < 5  # far from the bay
    episode = world_state(page)["episode"]
    press(page, "Restart the scene's mission")
    expect(phase(page)).to_have_text("Moving")
    assert world_state(page)["episode"] == episode + 1


def test_a_step_is_driven_and_a_large_jump_needs_the_operator(page, api, home):
    load_own(api, home, lone_robot(timeScale=4))
    page.goto("/fleet")
    press(page, "Play")
    robot = page.get_by_role("region", name=MARKUP)
    expect(robot).to_contain_text("Estimator: standstill")
    expect(page.get_by_role("img", name="The wheels")).to_contain_text(MARKUP[:20])
    assert not page.locator("img[src=x]").count()

    page.get_by_label("Length").fill("")
    press(page, "Run")
    expect(page.get_by_text("Length: enter a number.")).to_be_visible()
    page.get_by_label("Length").fill("0.6")
    press(page, "Emergency stop")
    expect(page.get_by_role("button", name="Clear the stop")).to_be_visible()
    press(page, "Run")
    expect(page.get_by_text("Clear it first.")).to_be_visible()
    press(page, "Clear the stop")
    expect(page.get_by_role("button", name="Clear the stop")).to_be_hidden()
    press(page, "Run")
    expect(phase(page)).to_have_text("Completed")
    assert east_m(page) == pytest.approx(-7.4, abs=0.02)

    page.get_by_label("Jump north").fill("0.5")
    press(page, "Jump the localisation")
    expect(robot).to_contain_text("Estimator: unavailable")
    press(page, "Trust Detour again")
    expect(robot).to_contain_text("Estimator: standstill")
    expect(page.get_by_role("button", name="Fail a drive")).to_be_disabled()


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
    tracking = Tracking(speed_mps=0.5, front_angle_rad=0.2, rear_angle_rad=-0.2)
    fleet = FleetPicture(
        status=FleetStatus("moving", tracking=tracking),
        steps=(MissionStep("drive", beta_rad=math.pi / 2),),
        gcp_radius_m=1.5,
    )
    front, rear = gcp_vectors(fleet)
    assert front == pytest.approx((0, 1.5, -0.5 * math.tan(0.2), 0.5))
    assert rear == pytest.approx((0, -1.5, 0.5 * math.tan(0.2), 0.5))
