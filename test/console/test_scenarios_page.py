"""The Scenarios page."""

import random
import shutil

import pytest
import yaml

from support.console import (
    MARKUP,
    assert_accessible,
    button,
    go,
    in_both,
    network_cut,
    press,
)
from support.processes import ROOT, wait_for
from uavsim.sim.tracks.maze_path import generate_path

expect = pytest.importorskip("playwright.sync_api").expect

MAZE = (ROOT / "config/scenarios/maze.yaml").read_text()
# The browser's messages reach the server late, and in their order.
SLOW_LINK = """{
  const send = WebSocket.prototype.send;
  WebSocket.prototype.send = function (data) {
    setTimeout(() => this.readyState === 1 && send.call(this, data), 120);
  };
}"""


@pytest.fixture
def folder(home):
    (folder := home / "scenarios").mkdir(exist_ok=True)
    yield folder
    shutil.rmtree(folder)


def check_maze(page, seed, length):
    route_m = page.request.get("/console/scenery").json()["figures"][0]["route_m"]
    cells = [
        (round(x / 0.6) + 20, round(y / 0.6) + 20)
        for x, y in zip(route_m[::3], route_m[1::3], strict=True)
    ]
    assert tuple(cells) == generate_path(seed, length, 3, 3)


def remark(page):
    return page.get_by_label("Load and save").get_by_role("status")


def text_of(page):
    return page.get_by_role("textbox", name="The scenario's text")


def on_screen(page):
    return "\n".join(page.locator(".cm-line").all_text_contents())


def open_editor(page, name):
    page.goto(f"/scenarios?file={name}")
    expect(remark(page)).to_contain_text("The text reads well")


@in_both
def test_every_key_reaches_the_screen_and_the_file_over_a_slow_link_and_a_cut(page, folder):
    def type_slowly(text):
        for key in text:
            page.keyboard.press("Enter" if key == "\n" else key)
            page.wait_for_timeout(pauses.choice([0, 0, 0, 100, 250, 450]))  # a check takes 400

    pauses = random.Random(1)
    page.add_init_script(SLOW_LINK)
    open_editor(page, "maze")
    text_of(page).press("Control+End")
    type_slowly("seed: 41\ntimeSc")
    with network_cut(page):
        type_slowly("ale: 2\n")
        page.get_by_label("maze.length_cells").fill("5")
        page.get_by_label("Save as").fill("typed")
        text_of(page).press("Control+End")
    type_slowly("# end")
    typed = MAZE + "seed: 41\ntimeScale: 2\n# end"
    assert on_screen(page) == typed
    press(page, "Save")
    expect(remark(page)).to_contain_text("Saved as")
    saved = typed.replace("cells: 12", "cells: 5")
    assert (folder / "typed.yaml").read_text() == on_screen(page) == saved


@in_both
def test_form_and_text_load_and_save_together_and_outlast_leaving(page, folder):
    length, seed = page.get_by_label("maze.length_cells"), page.get_by_label("Seed", exact=True)
    page.goto("/scenarios")
    press(page.get_by_role("region", name="maze.yaml", exact=True), "Change")
    length.fill("1")
    press(page, "Load")
    expect(remark(page)).to_contain_text("maze.length_cells: should be greater")
    length.fill("5")
    seed.fill("91")
    text_of(page).fill(MAZE + "agents: {vehicles: [{agentId: typed}]}")
    for leave in (
        lambda: (page.go_back(), expect(length).to_be_hidden(), page.go_forward()),
        lambda: (go(page, "Models"), page.go_back()),
        page.reload,
    ):
        leave()
        expect(length).to_have_value("5")
        expect(text_of(page)).to_contain_text("agentId: typed")
    press(page, "Load")
    expect(remark(page)).to_contain_text("Loaded")
    check_maze(page, 91, 5)
    assert page.request.get("/console/scenery").json()["figures"][0]["agent_id"] == "typed"

    place = button(page, "Save").bounding_box()
    for cells in (5, 7):  # a new file, and then over it
        length.fill(str(cells))
        expect(page.get_by_text("Not saved")).to_be_visible()
        press(page, "Save")
        expect(page.get_by_text("Not saved")).to_be_hidden()
        stored = yaml.safe_load((folder / "maze-copy.yaml").read_text())
        assert (stored["seed"], stored["world"]["params"]["maze.length_cells"]) == (91, cells)
        expect(length).to_have_value(str(cells))
        assert button(page, "Save").bounding_box() == place
    page.reload()
    expect(length).to_have_value("7")
    expect(seed).to_have_value("91")


def test_mistakes_are_marked_and_nothing_is_lost_to_a_click_or_another_writer(page, folder):
    (file := folder / "mine.yaml").write_text("include: corridor\n")
    open_editor(page, "mine")
    for text, line, words in [
        ("seed: 3\n\ninclude: ../../outside.yaml", 3, "is outside the scenario folders"),
        ("seed: 3\ninclude maze\ntimeScale: 1", 2, "needs a colon"),
        ("seed: 3\ninclude: [maze\ntimeScale: 1", 2, "is not closed"),
    ]:
        text_of(page).fill(text)
        expect(remark(page)).to_contain_text(words)
        expect(page.locator(".at-fault")).to_have_text(text.split("\n")[line - 1])
    assert_accessible(page)

    text_of(page).fill("include: parking-single\nfleet: {mission: [{drive: {lengthM: 1e9}}]}")
    press(page, "Save")
    expect(remark(page)).to_contain_text("Line 2: mission[0]")
    assert file.read_text() == "include: corridor\n"

    text_of(page).fill("include: maze\n")
    file.write_text("include: arena\n")
    press(page, "Save")
    expect(remark(page)).to_contain_text("was changed elsewhere")
    press(page, "Start over")
    expect(button(page, "Keep it")).to_be_focused()
    assert_accessible(page)
    press(page, "Keep it")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert on_screen(page) == "include: maze\n"
    press(page, "Start over")
    press(page, "Discard it")
    expect(text_of(page)).to_contain_text("include: arena")


def test_typing_or_leaving_during_a_save_loses_nothing(page, folder):
    def begin_saving():
        press(page, "Save")
        expect(page.locator(".q-spinner")).to_be_visible()
        page.wait_for_timeout(200)  # the text is read at once, and its trial takes over a second

    (file := folder / "mine.yaml").write_text("include: maze\n")
    open_editor(page, "mine")
    page.get_by_label("Seed", exact=True).fill("77")
    begin_saving()
    text_of(page).fill("include: maze  # typed meanwhile\n")
    wait_for(lambda: "77" in file.read_text(), "the first save")
    expect(page.locator(".q-spinner")).to_have_count(0)
    expect(page.get_by_text("Not saved")).to_be_visible()
    begin_saving()
    go(page, "Models")
    expect(page.get_by_text("Saved as")).to_be_visible()
    page.go_back()
    expect(text_of(page)).to_contain_text("seed: 77")
    assert on_screen(page) == file.read_text() == "seed: 77\ninclude: maze  # typed meanwhile\n"


def test_a_scenario_and_its_path_are_added_and_its_fleet_is_tuned_in_the_form(page, folder):
    def add(files):
        page.locator("input[type=file]").set_input_files(
            [
                {"name": name, "mimeType": "text/plain", "buffer": data}
                for name, data in files.items()
            ]
        )
        press(page, "Add")

    job = b"include: parking-fleet\nfleet: {mission: [{follow: {file: path.csv}}]}\n"
    (folder / "taken.csv").write_text("mine")
    page.goto("/scenarios")
    page.get_by_text("Add your own files").click()
    for name, refusal in (("taken.csv", "has taken.csv already"), ("../out.csv", "Rename")):
        add({"job.yaml": job, name: b"theirs"})
        expect(page.get_by_role("alert").filter(has_text=refusal)).to_be_visible()
    assert {file.name: file.read_text() for file in folder.iterdir()} == {"taken.csv": "mine"}
    page.problems[:] = [problem for problem in page.problems if "400" not in problem]
    add({"job.yaml": job, "path.csv": b"x_m,y_m\n-8,0\n-7,0\n-6,0\n"})
    press(page.get_by_role("region", name="job.yaml"), "Change")
    page.get_by_role("button", name="Fleet").click()
    page.get_by_label("estimation.detour_noise_m").fill("0.01")
    press(page, "Save")
    expect(remark(page)).to_contain_text("Saved as")
    stored = yaml.safe_load((folder / "job.yaml").read_text())
    assert stored["fleet"]["params"] == {"estimation.detour_noise_m": 0.01}


def test_a_scenario_is_found_and_a_generated_maze_is_saved_loaded_and_removed(
    page, runtime, folder
):
    (folder / "marked.yaml").write_text(f"displayName: {MARKUP}\ninclude: corridor")
    page.goto("/scenarios")
    tile = page.get_by_role("region", name="marked.yaml")
    expect(tile).to_contain_text(MARKUP)
    expect(tile.locator("img")).to_have_js_property("naturalWidth", 480)
    page.get_by_label("Search").fill("no such thing")
    expect(page.get_by_text("No scenario matches")).to_be_visible()
    page.get_by_label("Search").fill("MAZE.yaml")
    expect(tile).to_be_hidden()
    shipped = page.get_by_role("region", name="maze.yaml", exact=True)
    expect(shipped.locator("img")).to_have_js_property("naturalWidth", 480)

    press(page, "Generate a maze")
    page.get_by_label("Length in cells").fill("1")
    expect(page.get_by_text("Length in cells: should be")).to_be_visible()
    page.get_by_label("Length in cells").fill("9")
    expect(page.get_by_role("img", name="A maze of 9 cells")).to_be_visible()
    press(page, "Load this maze")
    expect(page.get_by_text("Loaded, and paused")).to_be_visible()
    check_maze(page, 7, 9)
    press(page, "Save")
    expect(page.get_by_text("Saved as")).to_be_visible()

    runtime.post("/reset", json={}).raise_for_status()
    press(page, "All scenarios")
    press(tile := page.get_by_role("region", name="my-maze.yaml"), "Load")
    expect(page).to_have_title("Live · uavsim")
    check_maze(page, 7, 9)
    go(page, "Scenarios")
    press(tile, "Remove my-maze.yaml")
    press(page, "Remove it")
    expect(tile).to_have_count(0)
    assert {file.name for file in folder.iterdir()} == {".received", "marked.yaml"}
