"""The Scenarios page."""

import pytest

from support.console import press
from uavsim.sim.tracks.maze_path import generate_path

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


def check_maze(page, seed, length):
    route_m = page.request.get("/console/scenery").json()["figures"][0]["route_m"]
    cells = [
        (round(x / 0.6) + 20, round(y / 0.6) + 20)
        for x, y in zip(route_m[::3], route_m[1::3], strict=True)
    ]
    assert tuple(cells) == generate_path(seed, length, 3, 3)


def test_a_scenario_is_found_changed_edited_and_saved(page, runtime, home):
    (home / "scenarios").mkdir(exist_ok=True)
    (home / "scenarios" / "marked.yaml").write_text(f"displayName: {MARKUP}\ninclude: corridor")
    page.goto("/scenarios")
    tile = page.get_by_role("region", name="marked.yaml")
    expect(tile).to_contain_text(MARKUP)
    expect(tile.locator("img")).to_have_js_property("naturalWidth", 480)
    page.get_by_label("Search").fill("no such thing")
    expect(page.get_by_text("No scenario matches")).to_be_visible()
    page.get_by_label("Search").fill("MAZE.yaml")
    expect(tile).to_be_hidden()
    tile = page.get_by_role("region", name="maze.yaml", exact=True)
    expect(tile.locator("img")).to_have_js_property("naturalWidth", 480)

    press(tile, "Change")
    form = page.get_by_role("region", name="Seed and parameters")
    form.get_by_label("maze.length_cells").fill("1")
    press(form, "Load")
    expect(form.get_by_role("status")).to_contain_text("maze.length_cells: should be greater")
    form.get_by_label("maze.length_cells").fill("5")
    form.get_by_label("Seed", exact=True).fill("91")
    press(form, "Load")
    expect(form.get_by_role("status")).to_contain_text("Loaded")
    check_maze(page, 91, 5)

    editor = page.get_by_role("region", name="Edit a copy")
    text = editor.locator(".cm-content")
    expect(text).to_contain_text("track.cardboard_maze.v1")
    text.fill("seed: 3\n\ninclude: ../../outside.yaml")
    expect(editor.get_by_role("status")).to_have_text(
        "Line 3: include: '../../outside.yaml' is outside the scenario folders"
    )
    expect(editor.locator(".at-fault")).to_have_text("include: ../../outside.yaml")
    text.fill("include: corridor\nagents: {vehicles: [{agentId: typed}]}")
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(editor.get_by_role("status")).to_contain_text("Loaded")
    assert runtime.get("/health").json()["activeAgentIds"] == ["typed"]
    press(editor, "Save")
    expect(editor.get_by_role("status")).to_contain_text("Saved as")
    assert "agentId: typed" in (home / "scenarios" / "maze-copy.yaml").read_text()

    for words in ("agentId: typed", "changed on disk"):  # an untouched copy is not kept
        press(page, "All scenarios")
        press(page.get_by_role("region", name="maze-copy.yaml"), "Change")
        expect(text).to_contain_text(words)
        (home / "scenarios" / "maze-copy.yaml").write_text("displayName: changed on disk")

    press(page, "All scenarios")
    press(page, "Generate a maze")
    page.get_by_label("Length in cells").fill("9")
    expect(page.get_by_role("img", name="A maze of 9 cells")).to_be_visible()
    press(page, "Load this maze")
    expect(page.get_by_text("Loaded, and paused")).to_be_visible()
    check_maze(page, 7, 9)

    press(page, "All scenarios")
    press(page.get_by_role("region", name="corridor.yaml", exact=True), "Load")
    expect(page).to_have_title("Live · uavsim")
    assert runtime.get("/health").json()["activeTrackId"] == "track.cardboard_corridor.v1"
