"""The Recordings page, and the routes that it downloads from."""

import csv
import fcntl
import itertools
import re
import time

import av
import pytest

from support.console import (
    Truth,
    assert_accessible,
    in_both,
    in_the_graph,
    open_live,
    press,
    twin_of,
)
from support.processes import ROOT, wait_for
from support.twin_drives import init_of, record
from support.twin_samples import INIT, UNRECORDED, command, drive
from uavsim.twin.lesson.rules import Rules
from uavsim.twin.messages import Mistake
from uavsim.twin_service.recordings import Recording
from uavsim.twin_service.report.page import write_report
from uavsim.twin_service.report.review import review
from uavsim.twin_service.video.process import UNFINISHED_FILE

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


def test_a_drive_shows_live_and_is_played_back_and_downloaded(page, server, api, home):
    page.goto("/recordings")
    expect(page.get_by_text("No drive is recorded")).to_be_visible()
    live = page.get_by_role("region", name="Live twin")
    recording = {"enabled": True, "recordId": "lap (1)", "videoResolution": "160x90"}
    with twin_of(server) as car:
        init = INIT | {"driver": {"name": MARKUP}, "recording": recording | {"videoFrameRate": 10}}
        car.send(init, command("start"), *(drive(n, speed=n / 2) for n in range(101)))
        expect(live.get_by_role("img", name="50 km/h")).to_be_visible()
        expect(live).to_contain_text(MARKUP)
        expect(live).to_contain_text("Recording lap (1)")
        car.send(command("stop"))
        car.state("stopped")
    expect(live.get_by_role("img", name="0 km/h", exact=True)).to_be_visible()
    entry = page.get_by_role("group", name="lap (1)")
    expect(entry).to_contain_text(MARKUP)
    expect(entry.get_by_role("link", name="Download Video")).to_be_visible()
    expect(entry).not_to_contain_text("unfinished")
    assert page.locator("img[src=x]").count() == 0

    press(entry, "Play")
    playback = page.get_by_role("region", name="Playback")
    playback.get_by_role("slider").fill("1.2")
    expect(playback.get_by_role("img", name="30 km/h")).to_be_visible()
    page.wait_for_function(
        "() => { const v = document.querySelector('video');"
        "return v.videoWidth == 160 && !v.seeking && Math.abs(v.currentTime - 1.2) < 0.1; }"
    )
    press(playback, "Play")
    expect(playback.get_by_role("group", name="Frame")).to_contain_text("100")

    with page.expect_download() as download:
        entry.get_by_role("link", name="Download CSV").press("Enter")
    assert download.value.suggested_filename == "lap (1).csv"
    with download.value.path().open(encoding="utf-8-sig") as file:
        assert [float(row["speed"]) for row in csv.DictReader(file)] == [n / 2 for n in range(101)]
    part = api.get("/recordings/lap (1)/video.mp4", headers={"Range": "bytes=4-99"})
    whole = (home / "recordings" / "lap (1)" / "video.mp4").read_bytes()
    assert (part.status_code, part.content) == (206, whole[4:100])
    assert "<trkpt" in api.get("/recordings/lap (1)/drive.gpx").text


def test_a_lesson_shows_its_mistakes_live_and_on_the_scrubber_and_is_removed(page, server, api):
    page.goto("/recordings")
    live = page.get_by_role("region", name="Live twin")
    recording = {"enabled": True, "recordId": "hasty", "videoResolution": "16x16"}
    speeding = [drive(n, speed=70, steer=0) for n in range(60)]
    after_a_gap = [drive(n, speed=70, steer=0) for n in range(30_000, 30_020)]
    with twin_of(server) as car:
        car.send(INIT | {"recording": recording}, command("start"), *speeding, *after_a_gap)
        expect(live.get_by_role("group", name="Lesson")).to_contain_text("0:00.0 Speeding")
        assert "still being recorded" in api.delete("/recordings/hasty").json()["error"]
        press(live, "Finish the drive")
        car.state("stopped")
    entry = page.get_by_role("group", name="hasty")
    expect(entry.get_by_role("link", name="Download Video")).to_be_visible()
    expect(entry).not_to_contain_text("unfinished")
    press(entry, "Play")
    playback = page.get_by_role("region", name="Playback")
    expect(playback.get_by_title("0:00.0 Speeding")).to_be_visible()
    playback.get_by_role("slider").fill("1")
    press(playback, "Play")
    expect(playback.get_by_role("group", name="Frame")).to_contain_text("30019")
    press(playback, "0:00.0 Speeding")
    expect(playback.get_by_role("slider")).to_have_value("0")
    with page.expect_popup() as report:
        entry.get_by_role("link", name="中文报告").press("Enter")
    expect(report.value.locator("main")).to_contain_text("超速")
    report.value.close()

    press(entry, "Remove hasty")
    press(page, "Remove it")
    expect(entry).to_be_hidden()
    expect(playback).to_be_hidden()
    assert api.delete("/recordings/hasty").status_code == 404


def test_the_fullest_report_prints_on_one_sheet(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("RUSIM_HOME", str(tmp_path))
    init = init_of("long name " * 15 + "1", task="a long task " * 50)
    record(init, range(0, 3000, 20))
    with Recording.open(init.recording.record_id) as recording:
        made = review(recording, Rules())
        made.judge.mistakes = [Mistake(kind="stall", text="Turn without the indicator: right")] * 40
        made.judge.not_judged = lambda: {
            kind: made.judge.wording.unseen(kind, "noAntenna", 1000, 1000)
            for kind in ("lineTouched", "wallPassed", "noBelt", "noIndicator", "stall")
        }
        write_report(recording, tmp_path / "report.html", made)
    with browser.new_page() as page:
        page.set_content((tmp_path / "report.html").read_text("utf-8"))
        sheets = [re.findall(rb"/Type /Page\b", page.pdf(format=size)) for size in ("A4", "Letter")]
    assert list(map(len, sheets)) == [1, 1]


def test_a_demo_is_recorded_watched_and_replayed(page, api, runtime, home):
    def speed():
        return runtime.get("/state").json()["state"]["speed"]

    def reset():
        api.post("/scenarios/load", json={"filePath": "corridor", "clientId": "x"})

    reset()
    page.goto("/recordings")
    card = page.get_by_role("region", name="Demos and logs")
    press(card, "Start a log")
    expect(card).to_contain_text("Logging")
    who = {"clientId": "logged", "runtimeMode": "unity-sim"}
    api.post("/connection/connect", json=who)
    wait_for(
        lambda: api.post("/command", json=who | {"command": "DirForward"}) and speed() > 0.3,
        "the vehicle to move",
    )
    api.post("/connection/disconnect", json=who)
    press(card, "Finish recording")
    reset()
    start = runtime.get("/state").json()["state"]["pose"]["position"]
    press(card, "Replay")
    expect(card).to_contain_text("Replayed all")
    assert runtime.get("/state").json()["state"]["pose"]["position"]["z"] > start["z"] + 0.002

    card.get_by_label("Tag").fill("my lap")
    press(card, "Record a demo")
    expect(card).to_contain_text("Recording a demo")
    page.wait_for_timeout(600)
    press(card, "Finish recording")
    press(demo := card.get_by_role("group", name=re.compile("my-lap")), "Watch")
    expect(page.locator("video")).to_have_js_property("videoWidth", 480)
    demo.get_by_role("button", name="Remove").press("Enter")
    press(page, "Remove it")
    expect(demo).to_have_count(0)
    assert not list((home / "logs").glob("*my-lap*"))


@in_both
def test_a_demo_goes_on_through_a_reload_and_ends_with_its_tab(page, api, runtime, home):
    (truth := Truth(runtime)).reset("ego")
    press(open_live(page), "Record a demo")
    expect(page.get_by_text("Recording a demo", exact=True)).to_be_visible()
    began_s = time.monotonic()
    page.reload()
    expect(page.get_by_text("Recording a demo", exact=True)).to_be_visible()
    log = max((home / "logs").glob("*demo*.jsonl"), key=lambda file: file.stat().st_mtime)
    page.keyboard.down("a")
    wait_for(lambda: truth.left_turn_radps() > 0.5, "a left turn")
    page.keyboard.up("a")
    driven_s = time.monotonic() - began_s

    with page.expect_popup() as copy:  # it gets this tab's storage, as a duplicated tab does
        page.evaluate("open('/recordings')")
    expect(copy.value.get_by_text("Another client is recording a demo")).to_be_visible()
    page.close()
    expect(copy.value.get_by_role("group", name=log.name)).to_contain_text("drive commands")
    assert '"DirLeft"' in log.read_text()
    assert "log.stopped" in log.read_text().splitlines()[-1]
    with av.open(log.with_suffix(".mp4")) as video:
        assert [frame.time for frame in video.decode(video=0)][-1] > driven_s - 0.5
    for file in (home / "logs").glob(f"{log.stem}.*"):
        file.unlink()


@in_both
def test_a_drive_log_is_sent_from_the_browser_and_played_while_its_video_is_drawn(page, home, api):
    def send(label, name, data):
        file = {"name": name, "mimeType": "text/plain", "buffer": data}
        card.locator(".q-file", has_text=label).locator("input[type=file]").set_input_files(file)

    rows = (ROOT / "config/twin/sample-drive.csv").read_bytes().splitlines(keepends=True)
    page.goto("/recordings")
    card = page.get_by_role("region", name="Send a drive log")
    expect(page.get_by_text("rusim twin send --to")).to_be_attached()
    send("Drive log", "../my lesson.csv", b"".join(rows[:60]) + b"x,y\n" + b"".join(rows[60:70]))
    press(card, "Send the log")
    expect(card.get_by_role("status")).to_contain_text(re.compile(r"error: _my_lesson.csv"))
    send("Drive log", "lesson.csv", b"".join(rows[:60]))
    send("Task file", "task.yaml", b"recording: {recordId: sent, videoResolution: 32x32}")
    press(card, "Send the log")
    expect(card).to_contain_text("Recording: sent")
    entry = page.get_by_role("group", name="sent")
    expect(entry.get_by_role("link", name="Download Video")).to_be_visible()

    with (home / "recordings" / "sent" / UNFINISHED_FILE).open("w") as mark:
        fcntl.flock(mark, fcntl.LOCK_EX)  # as the process that draws it does
        press(entry, "Play")
        expect(page.get_by_text("The video is still being drawn")).to_be_visible()
        assert_accessible(page)
    expect(page.locator("video")).to_have_js_property("videoWidth", 32)
    api.delete("/recordings/sent").raise_for_status()

    send("Drive log", "long.csv", b"".join(rows))
    press(card, "Send the log")
    live = page.get_by_role("region", name="Live twin")
    expect(live).to_contain_text(re.compile(r"Recording sent, [1-9]"))
    press(live, "Finish the drive")
    expect(card.get_by_role("status")).to_have_attribute("data-tone", "good")
    expect(entry.get_by_role("link", name="Download Video")).to_be_visible()
    api.delete("/recordings/sent").raise_for_status()


@in_the_graph
def test_the_graphs_twin_shows_on_the_dials_and_is_finished(page, server):
    page.goto("/recordings")
    twin = page.get_by_role("region", name="Live twin")
    with twin_of(server) as car:
        car.send(UNRECORDED, command("start"))
        numbers = itertools.count()

        def is_shown():
            car.send(drive(next(numbers)))
            return twin.get_by_role("img", name="36 km/h").is_visible()

        wait_for(is_shown, "the dashboard")
        expect(twin).to_contain_text("155° right")
        car.send(*(drive(next(numbers), speed=70) for _ in range(60)))
        expect(twin.get_by_role("group", name="Lesson")).to_contain_text("Speeding")
        press(twin, "Finish the drive")
        car.state("stopped")


def test_no_download_leaves_its_folder(api, home):
    (home / "private.jsonl").write_text("private")
    for link in ("logs/link.jsonl", "recordings/linked/data.mcap"):
        (home / link).parent.mkdir(parents=True, exist_ok=True)
        (home / link).symlink_to(home / "private.jsonl")
    for path in (
        "/logs/files/link.jsonl",
        "/logs/files/..%2Fprivate.jsonl",
        "/logs/files/%00.jsonl",
        f"/logs/files/{'x' * 300}.jsonl",
        "/recordings/linked/data.mcap",
        "/recordings/linked/drive.csv",
        "/recordings/%2E%2E/private.jsonl",
        "/recordings/%2E%2E/data.mcap",
        "/scenarios/thumbnail?file=../private.jsonl",
        "/scenarios/thumbnail?file=%00",
    ):
        reply = api.get(path)
        assert (reply.status_code in (400, 404), list(reply.json())) == (True, ["error"]), path
    (home / "recordings/linked/data.mcap").unlink()
