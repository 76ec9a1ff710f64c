"""The V2X page, checked against the simulator's truth."""

import math
import re

import pytest

from support.console import MARKUP, assert_accessible, click_the_map, in_both, load, press
from support.console_scenes import load_own
from support.processes import wait_for
from uavsim.console.v2x.page import summary

expect = pytest.importorskip("playwright.sync_api").expect

JAMMING = {
    "name": MARKUP,
    "targets": {"source": {"service_type": "aim_server", "field": "owner_id"}},
    "stages": [{"id": "jam", "type": "dropper"}],
}


def cars(page):
    """The distance from the junction's middle and the speed of each car on the road."""
    poses = page.request.get("/console/state").json()["poses"]
    rows = (poses[start : start + 7] for start in range(0, len(poses), 7))
    return [(max(abs(row[0]), abs(row[1])), row[6]) for row in rows if row[1] > -1000]


def test_the_empty_page_loads_a_junction_and_starts_a_shipped_attack(page, api):
    load(api, "corridor")
    page.goto("/v2x")
    press(page, "Load intersection-aim")
    expect(page.get_by_role("region", name="Services")).to_contain_text("tracked_vehicle_count")
    press(page, "Start")
    expect(page.get_by_role("group", name="aim_server_response_jamming")).to_contain_text("Active")


def test_jammed_cars_stop_at_the_line_and_then_cross_by_sight(page, api, home):
    load_own(api, home, {"include": "intersection-aim", "timeScale": 6, "attacks": [JAMMING]})
    page.goto("/v2x")
    attack, through = (page.get_by_role("group", name=name) for name in (MARKUP, "Through"))
    through = through.last
    expect(attack).to_contain_text("Inactive")
    press(page, "Start")
    expect(attack).to_contain_text("Active when the scene plays")
    press(page, "Play")
    wait_for(lambda: any(4 < m < 15 and mps < 0.5 for m, mps in cars(page)), "a car at its line")
    expect(attack).to_contain_text(re.compile(r"\d dropped"))
    expect(through).to_have_text(re.compile(r"Through[1-9]"))
    expect(page.get_by_role("region", name="Timeline")).to_contain_text(MARKUP)
    assert not page.locator("img[src=x]").count()

    press(page, "Pause")  # or the chosen car would drive away
    page.get_by_label("Vehicle or roadside unit").press("Enter")
    expect(page.get_by_role("option", name=re.compile(r"^car-")).first).to_be_attached()
    page.keyboard.press("End")
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Services")).to_contain_text("aim_client")

    press(page, "Stop the attack")
    expect(attack).to_contain_text("Stopped")


@in_both
def test_detection_recent_figures_a_picked_car_and_the_scenes_end(page, api, home, runtime):
    scene = {"include": "intersection-aim", "timeScale": 10, "flags": {"sim.duration_s": 30}}
    load_own(api, home, scene)
    runtime.post("/attacks/start", json={"name": "aim_server_response_forgery"}).raise_for_status()
    page.goto("/v2x")
    press(page, "Play")
    expect(page.get_by_text("paused at the end of its sim.duration_s, 30 s")).to_be_visible()
    expect(page.get_by_role("region", name="Detection")).to_contain_text(
        re.compile(r"signatureprecision 100.0%, recall 100.0%")
    )
    figures = runtime.get("/traffic").json()
    expect(page.get_by_role("group", name="Mean delay, last 60 s")).to_contain_text(
        f"{figures['recentDelayS']:.1f}"
    )
    page.reload()
    plot = page.locator(".plot").first
    wait_for(lambda: plot.evaluate("plot => getElement(plot).points.length") > 1, "the timeline")
    assert_accessible(page)

    poses = page.request.get("/console/state").json()["poses"]
    click_the_map(
        page, *min(zip(poses[::7], poses[1::7], strict=True), key=lambda at: math.hypot(*at))
    )
    services = page.get_by_role("region", name="Services")
    expect(services).to_contain_text("aim_client")
    car = services.get_by_role("combobox").input_value()
    press(page, "Play on")
    expect(services).to_contain_text(f"{car} has left the scene.")
    expect(services).not_to_contain_text("aim_")


def test_an_attack_without_a_target_says_so_and_an_open_list_holds_still(page, api, runtime):
    load(api, "intersection-signal")
    runtime.post("/time-scale", json={"timeScale": 10})
    page.goto("/v2x")
    press(page, "Play")
    press(page, "Start")
    expect(page.get_by_role("region", name="Attacks")).to_contain_text("No target in this scene")
    nodes = page.get_by_label("Vehicle or roadside unit")
    expect(nodes).not_to_have_value("")
    nodes.press("Enter")
    page.wait_for_timeout(500)
    options, since = page.get_by_role("option").all_text_contents(), runtime.get("/traffic").json()
    wait_for(lambda: runtime.get("/traffic").json()["through"] > since["through"] + 1, "traffic")
    assert page.get_by_role("option").all_text_contents() == options != []


def test_a_state_is_summed_up_in_a_line_for_each_field():
    state = {"ids[0]": "a", "ids[1]": "b", "way[0].x_m": 1.0, "way[1].x_m": 2.0, "n": 3.0, "s": ""}
    assert summary(state) == {"ids": "a, b", "way": "a list of 2", "n": "3", "s": "—"}
