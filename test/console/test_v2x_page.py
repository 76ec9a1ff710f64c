"""The V2X page, checked against the simulator's truth."""

import re

import pytest

from support.console import press
from support.console_scenes import load_own
from support.processes import wait_for
from uavsim.console.v2x.page import summary

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<img src=x onerror=alert(1)>"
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
    api.post("/scenarios/load", json={"filePath": "corridor"}).raise_for_status()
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
    expect(attack).to_contain_text("Active")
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


def test_a_state_is_summed_up_in_a_line_for_each_field():
    state = {"ids[0]": "a", "ids[1]": "b", "way[0].x_m": 1.0, "way[1].x_m": 2.0, "n": 3.0, "s": ""}
    assert summary(state) == {"ids": "a, b", "way": "a list of 2", "n": "3", "s": "—"}
