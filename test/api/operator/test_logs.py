import json
import os
import re
import shutil
import subprocess
from datetime import datetime
from pathlib import Path

import av
import httpx
import pytest
from websockets.sync.client import connect

from support.operating import OperatorClient, in_one_process, write_log
from support.processes import ROOT, RUSIM, Process, serve, wait_for
from uavsim.api.operator import logs as log_routes


@pytest.fixture(scope="module")
def scene(runtime_url):
    httpx.post(f"{runtime_url}/reset", json={}, timeout=60, trust_env=False).raise_for_status()


@pytest.fixture
def folder(operator_server, api, scene):
    (folder := operator_server.home / "logs").mkdir(exist_ok=True)
    yield folder
    post(api, "demo/replay/stop")
    post(api, "logs/stop")


def post(api, route, **fields):
    reply = api.post(f"/api/{route}", json=fields)
    assert reply.status_code == 200, reply.text
    return reply.json()


def entries(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def commands(path):
    lines = [entry for entry in entries(path) if entry["type"] == "command.outgoing"]
    return [(line["payload"]["command"], line["payload"]["source"]) for line in lines]


def replay_when(api, who, **wanted):
    def reached():
        status = api.get("/api/demo/replay/status", params=who).json()
        return wanted.items() <= status.items() and status

    return wait_for(reached, f"the replay to have {wanted}", 20)


def test_a_log_holds_each_command_at_once(api, who, folder):
    first = post(api, "logs/start", **who, tag="круг 1")["currentFile"]
    path = Path(post(api, "logs/start", **who, tag="круг 1")["currentFile"])
    assert (path.parent, entries(first)[-1]["type"]) == (folder, "log.stopped")
    assert re.fullmatch(r"session_\d{8}_\d{6}_круг-1(_2)?\.jsonl", path.name)
    status = api.get("/api/status", params=who).json()
    assert (status["isLogging"], status["currentLogFile"]) == (True, str(path))
    post(api, "command", **who, command="DirLeft")
    (sent,) = [entry for entry in entries(path) if entry["type"] == "command.outgoing"]
    assert sent["payload"].items() >= (who | {"command": "DirLeft"}).items()
    wait_for(lambda: "sensor.telemetry.incoming" in path.read_text("utf-8"), "a reading")
    assert post(api, "logs/stop") == {"isLogging": False, "currentFile": None, "lastError": None}
    started = entries(path)[0]
    assert (started["type"], started["payload"]["formatVersion"]) == ("log.started", 1)
    newest = api.get("/api/logs/files").json()[0]
    assert (newest["absolutePath"], newest["sizeBytes"]) == (str(path), path.stat().st_size)


def test_a_demo_has_video_and_replays(api, who, folder, runtime_url):
    api.post(f"{runtime_url}/reset", json={}).raise_for_status()
    started = post(api, "demo/start", **who, tag="lap")
    assert (started["isRecording"], started["videoStarted"], started["tag"]) == (True, True, "lap")
    post(api, "command", **who, command="DirLeft")
    wait_for(lambda: Path(started["videoPath"]).stat().st_size > 2000, "a fragment of video")
    post(api, "command", **who, command="DirStop")
    stopped = post(api, "demo/stop")
    assert (stopped["isRecording"], stopped["lastError"]) == (False, None)
    with av.open(stopped["videoPath"]) as video:
        pictures = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    assert len(pictures) > 1
    assert pictures[-1].std() > 0
    kinds = [entry["type"] for entry in entries(stopped["sessionLogPath"])]
    assert kinds[:2] + kinds[-2:] == ["log.started", "demo.started", "demo.stopped", "log.stopped"]
    listed = api.get("/api/demo/replay/sessions").json()[0]
    assert (listed["filePath"], listed["commandCount"]) == (stopped["sessionLogPath"], 2)
    api.post(f"{runtime_url}/reset", json={}).raise_for_status()
    post(api, "demo/replay/start", **who, sessionFilePath=listed["filePath"], speedMultiplier=10)
    assert replay_when(api, who, state="Done")["currentIndex"] == 2


@in_one_process
@pytest.mark.parametrize("kind", ["demo", "logs"])
def test_another_clients_recording_is_neither_replaced_nor_stopped(api, who, folder, kind):
    post(api, f"{kind}/start", **who)
    before, other = set(folder.glob("*.jsonl")), who | {"clientId": "other"}
    refused = [("demo/start", other), ("logs/start", other), ("logs/stop", other)]
    for route, fields in (
        *refused,
        ("demo/start", {}),
        ("logs/start", {}),
        (f"{kind}/stop", other),
    ):
        refusal = api.post(f"/api/{route}", json=fields)
        assert (refusal.status_code, who["clientId"] in refusal.text) == (409, True), route
    assert api.get("/api/status", params=who).json()["isLogging"]
    assert set(folder.glob("*.jsonl")) == before
    post(api, f"{kind}/stop", **who)
    post(api, f"{kind}/start", **other)
    assert api.post(f"/api/{kind}/stop", json=who).status_code == 409


def test_a_full_disk_is_refused_and_one_that_fills_ends_the_recording(tmp_path):
    (folder := tmp_path / "logs").mkdir()
    mounting = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=2m none "$0" && exec "$@"']
    if not shutil.which("unshare") or subprocess.run([*mounting, folder, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    server = Process([*mounting, folder, *RUSIM, "serve", "--port", "0"], RUSIM_HOME=str(tmp_path))
    with server, OperatorClient(server.operator_url(), "ann") as user:
        disk = Path(f"/proc/{server.popen.pid}/root{folder}")
        user.post("connection/connect")
        for kind in ("demo", "logs"):
            user.post(f"{kind}/start")
            with pytest.raises(OSError, match="No space"):
                (disk / "filling").write_bytes(bytes(2**22))
            wait_for(lambda: not user.get("status")["isLogging"], "the recording to end")
            ended, before = user.post(f"{kind}/stop"), set(disk.iterdir())
            assert not ended.get("isRecording")
            assert "No space left" in ended["lastError"]
            refusal = user.try_post(f"{kind}/start")
            assert (refusal.status_code, "No space left" in refusal.text) == (503, True)
            assert set(disk.iterdir()) == before
            (disk / "filling").unlink()
        assert {log["error"] for log in user.get("demo/replay/sessions")} == {None}
        assert user.post("demo/start").items() >= {"isRecording": True, "lastError": None}.items()
        assert "Traceback" not in server.output


def test_a_replay_sends_only_drive_commands_and_none_early(api, who, folder):
    (folder / "sample.jsonl").write_bytes((ROOT / "test/data/session-v1.jsonl").read_bytes())
    log = post(api, "logs/start")["currentFile"]
    plan = post(api, "demo/replay/start", **who, sessionFilePath="sample.jsonl", speedMultiplier=2)
    assert (plan["totalCommands"], plan["estimatedDurationMs"]) == (3, 1160)  # it brakes too
    status = replay_when(api, who, state="Done", lastCommand="DirStop", lastError=None)
    assert status["currentTimestampUtc"] == "2026-03-14T09:26:54.500Z"
    names = ["DirForward", "DirLeft", "DirBack", "DirStop"]
    assert commands(log) == [(name, "replay") for name in names]
    sent = [entry["timestamp"] for entry in entries(log) if entry["type"] == "command.outgoing"]
    for at, due_s in zip(sent, (0, 0.115, 0.49, 0.65), strict=True):
        waited = datetime.fromisoformat(at) - datetime.fromisoformat(status["startedAtUtc"])
        assert waited.total_seconds() > due_s - 0.005


@pytest.mark.parametrize("ending", ["stop", "person", "neighbour", "disconnect"])
def test_a_replay_ends_and_leaves_the_last_word_to_a_person(api, who, folder, ending):
    file = write_log(folder, ("00:00:00", "DirLeft"))
    log = post(api, "logs/start")["currentFile"]
    post(api, "demo/replay/start", **who, sessionFilePath=file, speedMultiplier=0.05)
    replay_when(api, who, state="Playing", currentIndex=1)
    assert api.post("/api/demo/replay/start", json=who | {"sessionFilePath": file}).is_client_error
    person = who | {"clientId": "neighbour"} if ending == "neighbour" else who
    if ending == "stop":
        assert post(api, "demo/replay/stop") == {"stopped": True, "state": "Stopped"}
    elif ending == "disconnect":
        post(api, "connection/disconnect", **who)
    else:
        if person != who:
            post(api, "connection/connect", **person)
        post(api, "command", **person, command="DirRight")
    replay_when(api, who, state="Stopped")
    assert commands(log)[-1][0] == ("DirStop" if ending in ("stop", "disconnect") else "DirRight")
    post(api, "connection/disconnect", **person)


def test_a_replay_gives_way_to_the_autopilot(api, who, folder):
    turn = [(f"00:00:{count / 50:06.3f}", "DirLeft") for count in range(2500)]
    post(api, "demo/replay/start", **who, sessionFilePath=write_log(folder, *turn))
    post(api, "autopilot/start", **who, modelId="shipped")
    replay_when(api, who, state="Stopped", stopReason="the autopilot was started")
    status = api.get("/api/autopilot/status", params=who).json()
    assert status["stopReason"] != "a person took over"


def test_a_replay_in_a_pause_ends_with_the_last_ui(api, who, folder, operator_url):
    file = write_log(folder, ("00:00:00", "DirStop"))
    with connect(operator_url.replace("http", "ws") + "/hub/telemetry") as hub:
        hub.send('{"protocol":"json","version":1}\x1e')
        for target, *arguments in (["BindClient", who["clientId"]], ["SubscribeReplay"]):
            call = {"type": 1, "invocationId": target, "target": target, "arguments": arguments}
            hub.send(json.dumps(call) + "\x1e")
        wait_for(lambda: "SubscribeReplay" in hub.recv(20), "the subscription")
        post(api, "demo/replay/start", **who, sessionFilePath=file)
        wait_for(lambda: '"state":"Playing","currentIndex":1' in hub.recv(20), "progress")
    replay_when(api, who, state="Stopped")


def test_a_replay_in_a_pause_ends_with_a_reset(api, who, folder, runtime_url):
    post(
        api, "demo/replay/start", **who, sessionFilePath=write_log(folder, ("00:00:00", "DirStop"))
    )
    api.post(f"{runtime_url}/reset", json={}).raise_for_status()
    replay_when(api, who, state="Stopped", stopReason="the scene was reset")


def test_a_replay_in_a_pause_ends_with_an_emergency_stop(api, who, folder, runtime_url):
    file = write_log(folder, ("00:00:00", "DirStop"))
    post(api, "demo/replay/start", **who, sessionFilePath=file)
    api.post(f"{runtime_url}/emergency-stop").raise_for_status()
    try:
        replay_when(api, who, state="Stopped", stopReason="the emergency stop was engaged")
    finally:
        api.post(f"{runtime_url}/emergency-stop/clear")


def test_paths_outside_the_folder_and_tags_with_separators_are_refused(api, who, folder):
    outside = folder.parent / "outside.jsonl"
    outside.write_bytes((ROOT / "test/data/session-v1.jsonl").read_bytes())
    (folder / "link.jsonl").symlink_to(outside)
    (folder / "loop.jsonl").symlink_to("loop.jsonl")
    os.mkfifo(folder / "pipe.jsonl")
    file, before = write_log(folder), set(folder.parent.rglob("*"))
    refusals = [
        *(
            ({"sessionFilePath": p}, "outside")
            for p in (str(outside), "../outside.jsonl", "link.jsonl")
        ),
        *(({"sessionFilePath": p}, "has no file") for p in ("loop.jsonl", "pipe.jsonl", "x" * 999)),
        *(({"sessionFilePath": file, "speedMultiplier": s}, "speed") for s in (0, -1, 11, "nan")),
        ({"sessionFilePath": file, "agentId": "nobody"}, "nobody"),
    ]
    for fields, says in refusals:
        reply = api.post("/api/demo/replay/start", json=who | fields)
        assert (reply.status_code, says in reply.json()["error"]) == (400, True), reply.text
    for route in ("logs/start", "demo/start"):
        for tag in ("../up", "a\\b", "a\nb", "x" * 49):
            assert api.post(f"/api/{route}", json=who | {"tag": tag}).status_code == 400
    assert set(folder.parent.rglob("*")) == before
    listed = {each["name"] for each in api.get("/api/logs/files").json()}
    assert not listed & {"link.jsonl", "pipe.jsonl"}


def test_the_folder_opens_only_on_a_display_and_not_through_a_shell(tmp_path, monkeypatch):
    (tmp_path / "xdg-open").write_text('#!/bin/sh\nprintf %s "$1" > "$0.seen"\n')
    (tmp_path / "xdg-open").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("WAYLAND_DISPLAY", "")
    monkeypatch.setenv("DISPLAY", "")
    folder, seen = tmp_path / "my logs; $HOME", tmp_path / "xdg-open.seen"
    assert not log_routes.show_folder(folder)
    monkeypatch.setenv("DISPLAY", ":99")
    assert log_routes.show_folder(folder)
    wait_for(lambda: seen.exists() and seen.read_text() == str(folder), "the file manager", 10)


def test_shutting_down_stops_the_replay_and_finishes_the_demo(tmp_path):
    server = serve(RUSIM_HOME=str(tmp_path), DISPLAY="", WAYLAND_DISPLAY="")
    with server, httpx.Client(timeout=60, trust_env=False) as api:
        api.post(f"{server.url()}/reset", json={}).raise_for_status()
        api.base_url = server.operator_url()
        assert post(api, "logs/open-folder") == {"path": str(tmp_path / "logs"), "opened": False}
        post(api, "connection/connect", clientId="desk", runtimeMode="sim")
        demo = post(api, "demo/start")
        file = write_log(tmp_path / "logs", ("00:00:00", "DirLeft"))
        post(api, "demo/replay/start", sessionFilePath=file, speedMultiplier=0.05)
        wait_for(lambda: Path(demo["videoPath"]).stat().st_size, "video")
    assert commands(demo["sessionLogPath"])[-1] == ("DirStop", "replay")
    assert entries(demo["sessionLogPath"])[-1]["type"] == "log.stopped"


def test_a_missing_parameter_is_refused_like_any_bad_input(api):
    refusal = api.get("/api/scenarios/thumbnail")
    assert refusal.status_code == 400
    assert refusal.json()["error"].startswith("file: ")
