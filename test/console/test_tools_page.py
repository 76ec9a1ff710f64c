"""The Tools page, by the Tab key and on a phone."""

import re
import time

import cantools
import pytest
from playwright.sync_api import expect

from commissioning.bench import WatchedChassis, repeating, served
from support.console import MARKUP, assert_accessible, button, in_both, key_in, tab_to
from support.processes import ROOT, serve, wait_for
from uavsim.transport.emulator_port import PtyPort

PHONE = {"viewport": {"width": 360, "height": 700}}
JOB = "include: parking-single\nfleet: {mission: [follow: {file: path.csv, speedMps: 0.8}]}"


@pytest.fixture
def phone(open_page, server):
    return open_page(server.operator_url(), **PHONE)


def start(page, tool, **fields):
    page.goto(f"/tools?tool={tool}")
    for label, text in fields.items():
        key_in(page, label, text)
    key_in(page, "Start")


def state_of(page):
    return page.get_by_role("region", name="Run", exact=True).locator(".badge")


def write_file(page, name, text):
    key_in(page, "Your files")
    key_in(page, "Name", name)
    key_in(page, "Create")
    tab_to(page, f"The text of {name}")
    page.keyboard.insert_text(text)
    page.keyboard.press("Escape")
    key_in(page, "Save")
    expect(page.get_by_text("Saved.")).to_be_visible()


@in_both
def test_a_mission_is_written_run_and_its_report_read(phone, home):
    phone.goto("/tools")
    write_file(phone, "path.csv", "x_m,y_m\n-8,0\n-7.5,0\n")
    write_file(phone, "job.yaml", JOB)
    assert (home / "scenarios/job.yaml").read_text() == JOB
    (home / "scenarios/job.yaml").write_text(JOB + " # changed elsewhere")
    key_in(phone, "Save")
    expect(phone.get_by_text("Save yours under another name")).to_be_visible()
    key_in(phone, "Save as", "mine.dbc")
    key_in(phone, "Save")
    expect(phone).to_have_url("/tools?edit=mine.dbc")
    assert (home / "scenarios/mine.dbc").read_text() == JOB
    start(phone, "run", Scenario="job.yaml", Seed=MARKUP)
    expect(phone.get_by_text("Seed: should be a whole number")).to_contain_text(MARKUP)
    phone.reload()
    key_in(phone, "Seed", "7")
    assert_accessible(phone)
    key_in(phone, "Start")
    expect(state_of(phone)).to_have_text(re.compile("Done"))
    expect(phone.get_by_role("log")).to_contain_text(re.compile(r"job.yaml\s+seed +7"))
    plot = phone.get_by_role("img", name="The plot path.png")
    wait_for(lambda: plot.evaluate("image => image.naturalWidth"), "the plot")
    with phone.expect_download() as download:
        key_in(phone, "Download experiment.csv")
    assert "log_version" in download.value.path().read_text()
    assert (
        "sandbox" in phone.request.get(plot.get_attribute("src")).headers["content-security-policy"]
    )
    assert (
        phone.request.get(plot.get_attribute("src").replace("path.png", "..%2Frun.json")).status
        == 404
    )
    assert phone.evaluate("document.documentElement.scrollWidth") <= 360
    assert_accessible(phone)
    key_in(phone, "Remove")
    key_in(phone, "Remove it")
    expect(phone).to_have_url("/tools")
    assert not list(home.glob("runs/*-run"))
    for name in ("job.yaml", "path.csv", "mine.dbc"):
        (home / "scenarios" / name).unlink()


def test_each_closed_tab_leaves_its_unsaved_text(phone, home):
    def opened():
        (tab := phone.context.new_page()).goto("/tools?edit=notes.txt")
        expect(tab.locator(".cm-content")).to_contain_text("first")
        return tab

    (home / "scenarios").mkdir(exist_ok=True)
    (file := home / "scenarios/notes.txt").write_text("first")
    for tab, text in zip((opened(), opened()), "ab", strict=True):
        tab.locator(".cm-content").press_sequentially(text * 2)
        tab.close()
    tab = opened()
    expect(tab.locator(".cm-content")).to_have_text("bbfirst")
    key_in(tab, "Save")
    expect(tab.get_by_text("Saved.")).to_be_visible()
    expect(opened().locator(".cm-content")).to_have_text("aafirst")
    file.unlink()


def test_own_code_runs_only_where_it_is_allowed_and_a_stopped_run_says_so(
    phone, open_page, tmp_path
):
    phone.goto("/tools?tool=python")
    expect(phone.get_by_text("UAVSIM_ALLOW_CODE=1")).to_be_visible()
    expect(button(phone, "Start")).to_have_count(0)
    (tmp_path / "scenarios").mkdir()
    (tmp_path / "scenarios/mine.py").write_text(
        "import sys, time; print(sys.argv); time.sleep(600)"
    )
    with serve(RUSIM_HOME=str(tmp_path), UAVSIM_ALLOW_CODE="1") as server:
        page = open_page(server.operator_url(), **PHONE)
        start(page, "python", **{"Python file": "mine.py", "Arguments": f"-a '{MARKUP}'"})
        expect(page.get_by_role("log")).to_have_text(f"['mine.py', '-a', '{MARKUP}']")
        page.reload()
        key_in(page, "End it")
        expect(state_of(page)).to_have_text("Stopped")
        expect(page.get_by_role("region", name="Run", exact=True).locator(":focus")).to_have_count(
            1
        )
        page.close()


def test_a_live_bus_feeds_the_twin_until_the_drive_is_finished(phone, home, api):
    database = cantools.database.load_file(ROOT / "config/twin/sample-car.dbc")
    frames = [
        (one, one.encode({signal.name: 0 for signal in one.signals}, strict=False))
        for one in database.messages
    ]
    lines = "".join(f"t{one.frame_id:03X}{len(data)}{data.hex()}\r" for one, data in frames)
    (home / "scenarios").mkdir(exist_ok=True)
    (task := home / "scenarios/task.yaml").write_text(
        "session: {}\nrecording: {recordId: bus, videoResolution: 32x32}"
    )
    with PtyPort() as port, repeating(lambda: (port.write(lines.encode()), time.sleep(0.02))):
        files = {
            "DBC file": "sample-car.dbc (shipped)",
            "Task file": "task.yaml",
            "Bit rate": "500000",
        }
        start(phone, "live-can", Bus=f"slcan:{port.name}", **files)
        expect(phone.get_by_role("log")).to_contain_text("twin: running")
        key_in(phone, "Recordings")
        expect(phone.get_by_role("region", name="Live twin")).to_contain_text(
            re.compile("bus, [1-9]")
        )
        key_in(phone, "Finish the drive")
        phone.go_back()
        expect(phone.get_by_role("log")).to_contain_text("Recording: bus")
    task.unlink()
    api.delete("/recordings/bus").raise_for_status()


def test_a_drive_turns_only_while_its_button_is_held(phone, runtime):
    def speed_mps():
        phone.wait_for_timeout(10)
        return chassis.drives.wheel_speeds_mps[0]

    chassis = WatchedChassis()
    with served(chassis) as (port, _):
        start(phone, "jog", Port=port, Drive="front_left_traction")
        tab_to(phone, "Turn -")
        assert not any(chassis.pose)
        phone.keyboard.down("Space")
        assert wait_for(speed_mps, "it to turn") == -0.01
        phone.keyboard.up("Space")
        wait_for(lambda: not speed_mps(), "it to stop")
        rolled_m = chassis.rolled_m[0]
        phone.evaluate(
            "Object.defineProperty(window, 'serverNowS', {get: () => () => 1, set() {}})"
        )
        phone.keyboard.press("Space", delay=500)  # as if each press had been long on its way
        assert chassis.rolled_m[0] == rolled_m
        assert not chassis.is_stopped(1)
        phone.keyboard.press("Shift+Space")
        expect(state_of(phone)).to_have_text("Ended by the emergency stop")
        assert chassis.is_stopped(1)
