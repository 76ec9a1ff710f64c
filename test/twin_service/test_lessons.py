"""A lesson from the sender to its report, and the ways in which a drive ends."""

import html
import json
import math
import re
import shutil
import time

import pytest
from tools import make_sample_lesson as lessons
from typer.testing import CliRunner

from support.processes import ROOT, wait_for
from support.twin_drives import init_of, record
from support.twin_samples import INIT, Controller, command, drive
from support.twin_serving import serving
from uavsim.cli.main import app
from uavsim.errors import InputError, UavsimError
from uavsim.recording.folders import folder_of
from uavsim.scenario.runtime import Runtime
from uavsim.twin import machine
from uavsim.twin.lesson.rules import Rules
from uavsim.twin.messages import InitConfig
from uavsim.twin.scenes import resolve
from uavsim.twin_service.controller import sender
from uavsim.twin_service.controller.link import TwinConnection
from uavsim.twin_service.library import describe_all
from uavsim.twin_service.recordings import Recording
from uavsim.twin_service.rule_files import SHIPPED_RULES, load_rules, usual_rules_file
from uavsim.twin_service.scene_files import load_scenes

TASK = ("--init", lessons.FILE.with_suffix(".yaml"))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("RUSIM_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def twin():
    with serving() as (service, _):
        yield service


def rusim(*arguments):
    result = CliRunner().invoke(app, ["twin", *map(str, arguments)])
    assert result.exit_code == 0 or isinstance(result.exception, UavsimError), result.output
    return str(result.exception or "") or result.output


def send(twin, file, name, *more):
    out = rusim(
        "send", file, "--to", f"127.0.0.1:{twin.port}", "--fast", "--record-id", name, *more
    )
    assert f"Recording: {name}" in out
    return out


def text_of(page):
    return html.unescape(re.sub(r"\s*<[^>]*>\s*", " ", page.read_text("utf-8")))


def test_the_shipped_files_are_the_defaults_and_the_generators_own(tmp_path):
    assert load_rules(SHIPPED_RULES) == Rules()
    lessons.write(tmp_path / "again.csv", list(lessons.rows(lessons.SHIPPED_MISTAKES)))
    assert (tmp_path / "again.csv").read_text() == lessons.FILE.read_text()


def test_a_lesson_is_judged_live_and_again_by_the_rules_of_the_day(twin, tmp_path):
    out = send(twin, lessons.FILE, "one", *TASK, "--driver", "<script>x</script>")
    live = twin.status.lesson
    assert [one.kind for one in live.mistakes] == ["lineTouched", "stall", "noIndicator"]
    assert f"at {live.mistakes[1].elapsed:.1f} s, Stall" in out
    assert send(twin, lessons.FILE, "two", *TASK, "--no-gps").count("Line touched") == 0
    assert "70 / 100  Not passed" in rusim("report", "one")
    page = text_of(tmp_path / "one.html")
    assert "<script>x</script>" in page
    assert "<script" not in (tmp_path / "one.html").read_text("utf-8")
    assert all(f"1:{one.elapsed - 60:04.1f}  {one.text}" in page for one in live.mistakes)
    assert "is not overwritten" in rusim("report", "one")

    file = usual_rules_file()
    assert rusim("rules").strip() == str(file)
    file.write_text("\ufeffLanguage: ZH\r\nstall: {Enabled: no}\r\n", "utf-8")
    assert "80 / 100  合格" in rusim("report", "one", "-o", "zh.html")
    assert "压线：倒车入库" in text_of(tmp_path / "zh.html")
    assert "80 / 100  Passed" in rusim("report", "one", "-o", "en.html", "--language", "en")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("speeding: {limitKph: 30}", "Did you mean .limitKmh"),
        ("stall: off", "stall: should be a mapping such as .enabled"),
        ("passMark: 101", "above fullMarks"),
        ("hardBraking:\n  points: -5", r"rules.yaml:2: hardBraking.points"),
        ("version: 2", "version"),
    ],
)
def test_wrong_rules_are_named(tmp_path, text, problem):
    (tmp_path / "rules.yaml").write_text(text)
    with pytest.raises(InputError, match=problem):
        load_rules(tmp_path / "rules.yaml")


@pytest.mark.parametrize("is_asked", [False, True])
def test_a_status_carries_the_lesson_only_if_that_was_asked_for(twin, is_asked):
    with Controller(twin.port) as car:
        car.send(INIT | {"session": {"reportLesson": is_asked}}, command("start"))
        assert ("lesson" in car.state("running")) == is_asked


def test_wrong_rules_stop_no_drive(twin):
    rusim("rules")
    usual_rules_file().write_text("stall: {points: many}")
    with Controller(twin.port) as car:
        car.send(INIT, command("start"), drive(1))
        assert "stall.points" in car.fault(304)["error"]["message"]
        car.frame(1)
    assert "fault 304" in send(twin, lessons.FILE, "unjudged", *TASK)


def test_a_wrong_fix_costs_only_the_fix(twin):
    with Controller(twin.port) as car:
        car.send(INIT, command("start"), drive(1, gps={"lat": 31.2, "lon": 121.5}), drive(2))
        assert "without its fix" in car.fault(102)["error"]["message"]
        car.frame(2)
        assert len(car.frames) == 2


def test_a_task_that_never_began_is_not_left_recording(twin):
    with Controller(twin.port) as car:
        car.send(INIT)
        car.state("ready")
    rusim("stop", "--port", twin.port)
    wait_for(lambda: not folder_of(INIT["recording"]["recordId"]).exists(), "its name to be free")


@pytest.mark.parametrize(("keep_alive_s", "lengths"), [(0.02, [4]), (60, [2, 2])])
def test_a_gap_in_a_drive_loses_nothing(twin, tmp_path, monkeypatch, keep_alive_s, lengths):
    def drives():
        yield from map(drive, (1, 2))
        began_s = time.monotonic()
        while twin.status.state == "running" and time.monotonic() - began_s < 3:
            monkeypatch.setattr(machine, "ABANDONED_S", 30)
            time.sleep(0.01)
            yield None
        yield from map(drive, (3, 4))

    monkeypatch.setattr(machine, "ABANDONED_S", 2)
    monkeypatch.setattr(sender, "_KEEP_ALIVE_S", keep_alive_s)
    with TwinConnection(("127.0.0.1", twin.port)) as link:
        sender.TwinSender(link, sender.Watcher()).drive(init_of("gap"), drives(), math.inf)
    assert sorted(one["frames"] for one in describe_all()) == lengths


def test_a_thinned_recording_exports_its_fixes_and_no_signal_that_it_lacks(twin, tmp_path):
    fixes = {n: {"lat": 31.2304 + n * 1.8e-6, "lng": 121.4737} for n in (3, 8)}
    with Controller(twin.port) as car:
        car.send(INIT | {"recording": {"enabled": True, "recordId": "thin", "frameRate": 1}})
        car.send(command("start"), *(drive(n, gps=fixes.get(n)) for n in range(10)))
        car.frame(9)
        rusim("stop", "--port", twin.port)
    rusim("export", "thin")
    again = [json.loads(line) for line in rusim("send", "thin.csv", "--dry-run").splitlines()]
    assert {one["seq"]: one["gps"] for one in again if "gps" in one}.keys() == fixes.keys()
    assert not any("turn" in one["lights"] or "seatbelt" in one["misc"] for one in again)


def test_a_released_recording_gets_a_report_that_says_what_it_cannot_judge(tmp_path):
    shutil.copytree(ROOT / "test/data/recording-v1", folder_of("old"))
    assert "Wrote old.html" in rusim("report", "old")
    assert "the path is worked out from speed and steering" in text_of(tmp_path / "old.html")


def test_the_practice_ground_can_stand_anywhere(tmp_path):
    (tmp_path / "own.yaml").write_text("scenes: {Lot: {practiceGround: {x: 5, z: 0, yawDeg: 90}}}")
    scene = resolve(InitConfig(scene={"sceneFile": "lot"}), load_scenes(tmp_path / "own.yaml"))
    assert scene.spawn[:4] == pytest.approx((5, 0, 0, 0))
    assert scene.ground.lines[0].tolist() == pytest.approx([5 + 25.5, 2.15, 0, 10.5, 0.05])


def test_the_manuals_own_ground_loads_with_the_twin_alone_at_its_origin(tmp_path):
    page = (ROOT / "docs/guides/twin/twin-lessons.md").read_text("utf-8")
    (tmp_path / "ground.yaml").write_text(re.search(r"```yaml\n(world:.*?)```", page, re.S)[1])
    (file := tmp_path / "own.yaml").write_text(
        "scenes: {Lot: {scenario: ground.yaml, spawnPoints: {A: {x: 0, z: 0}}}}"
    )
    scene = resolve(InitConfig(scene={"sceneFile": "Lot"}), load_scenes(file))
    Runtime().reset(scene.config)
    assert [agent.agent_id for agent in scene.config.agents] == ["twin"]
    assert (scene.ground.line_ids, len(scene.ground.walls)) == (["bay-1"] * 3, 1)


def test_a_drive_far_from_any_scene_runs_on_open_ground_and_plays_back_there(tmp_path):
    def row(n):
        return f"{n / 10},36,0," + (f"{-33.9 + n * 9.016e-6},151.2,0.02" if n >= 5 else ",,") + "\n"

    (file := tmp_path / "far.csv").write_text(
        "time_s,speed,steer,lat,lon,accuracy\n" + "".join(map(row, range(50)))
    )
    with serving() as (twin, link):
        assert "runs on OpenGround" in send(twin, file, "far", "--out", "live.jsonl")
        assert (twin.frame.gps.lat, twin.frame.gps.lng) == pytest.approx(
            (-33.9 + 49 * 9.016e-6, 151.2), abs=1e-6
        )
        wait_for(lambda: link.track_id == "track.custom.v1", "open ground")
        send(twin, file, "blind", "--no-gps")
        assert (twin.frame.scene_file, link.track_id) == (None, "track.city_polygon.v1")
        rusim(
            "send",
            "--playback",
            "far",
            "--fast",
            "--to",
            f"127.0.0.1:{twin.port}",
            "--out",
            "again.jsonl",
        )
    live, again = (
        [
            one
            for one in map(json.loads, (tmp_path / name).read_text().splitlines())
            if one["msgType"] == "frame"
        ]
        for name in ("live.jsonl", "again.jsonl")
    )
    assert (len(live), again) == (50, live)
    rusim("export", "far", "-o", "far.gpx")
    assert re.findall(r'lat="(-?\d\d)', (tmp_path / "far.gpx").read_text()) == ["-33"] * 45


def test_another_peer_stops_a_drive_and_deletes_its_recording(twin):
    name = INIT["recording"]["recordId"]
    with Controller(twin.port) as car:
        car.send(INIT, command("start"), *map(drive, range(10)))
        car.frame(9)
        assert "still being recorded" in rusim("delete", name)
        assert f"{name}, 10 frames" in rusim("stop", "--port", twin.port)
        assert car.state("stopped")["error"]["code"] == 0
    assert "Deleted" in rusim("delete", name)
    assert not folder_of(name).exists()
    assert "there is no recording" in rusim("delete", name)
    assert "cannot name a recording" in rusim("delete", "..")


def test_deleting_a_linked_recording_keeps_what_it_points_to(tmp_path):
    record(init_of("real"), range(0, 100, 20))
    folder_of("link").symlink_to(folder_of("real"))
    rusim("delete", "link")
    with Recording.open("real") as kept:
        assert (len(kept), folder_of("link").exists()) == (5, False)
