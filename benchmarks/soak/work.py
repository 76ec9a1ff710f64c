"""What well-behaved users do. Each job removes what it stored."""

import math
import shutil
import time
from pathlib import Path

from benchmarks.errors import BenchmarkError
from benchmarks.soak.target import PATIENCE_S, Target, address, await_true
from uavsim.paths import config_dir
from uavsim.recording.folders import folder_of
from uavsim.twin_service.controller.link import TwinConnection
from uavsim.twin_service.controller.sender import TwinSender, Watcher
from uavsim.twin_service.controller.task import make_init
from uavsim.twin_service.video.process import UNFINISHED_FILE, is_being_filmed

_NEED_A_CONTROLLER = ("maze-lockstep",)
_HAVE_NO_SNAPSHOT = ("intersection", "maze-autopilot", "parking", "showcase")
_TWIN_FRAMES = 100


def load(target: Target, scenario: str) -> None:
    target.post("/api/scenarios/load", filePath=scenario, seed=target.random.randrange(2**31))
    target.done["resets"] += 1


def _steps(target: Target, count: int) -> None:
    for _ in range(count):
        target.post("/step", throttle=target.random.random(), steer=target.random.uniform(-1, 1))
    target.done["steps"] += count


def scenarios(target: Target) -> None:
    """Every shipped one, with a new seed, and back to a snapshot of it."""
    for file in sorted((config_dir() / "scenarios").glob("*.yaml")):
        if file.stem not in _NEED_A_CONTROLLER:
            load(target, file.stem)
            _steps(target, 5)
            if file.stem.startswith(_HAVE_NO_SNAPSHOT):
                continue
            snapshot = target.get("/snapshot").content
            _steps(target, 2)
            target.ask("POST", f"{target.runtime}/restore", content=snapshot)
            target.done["snapshots restored"] += 1


def episodes(target: Target) -> None:
    """A trainer's: new mazes, agents and camera sizes, and some requests that are refused."""
    for _ in range(20):
        camera = {"key": "camera.width", "value": str(target.random.randrange(32, 160))}
        agent = {"agentId": target.fresh_name(), "vehicleParams": [camera]}
        seed = target.random.randrange(2**31)
        target.post("/reset", seed=seed, selectedTrackId="track.cardboard_maze.v1", agents=[agent])
        target.done["resets"] += 1
        _steps(target, 20)
        unknown = {"selectedTrackId": target.fresh_name()}
        target.ask("POST", f"{target.runtime}/reset", 400, json=unknown)
        target.ask("POST", f"{target.runtime}/step", 400, content=b'{"throttle": ')


def models(target: Target) -> None:
    """Uploaded, bound, driven by, and removed."""
    who, name = {"clientId": target.fresh_name(), "runtimeMode": "sim"}, target.fresh_name()
    load(target, "maze")
    file = ("maze.onnx", (config_dir() / "policies" / "maze.onnx").read_bytes())
    url = f"{target.operator}/api/models/upload"
    form = {"name": name, "version": "1"}
    model_id = target.ask("POST", url, files={"file": file}, data=form).json()["modelId"]
    try:
        target.post("/api/models/activate", modelId=model_id)
        target.post("/api/model-bindings", modelId=model_id, **who)
        target.post("/api/connection/connect", **who)
        target.get("/api/autopilot/preview", **who)
        target.post("/api/autopilot/start", **who)
        time.sleep(1)
        target.post("/api/autopilot/stop", **who)
    finally:
        target.post("/api/connection/disconnect", **who)
        target.ask("DELETE", f"{target.operator}/api/model-bindings", params=who)
        target.post("/api/models/activate", modelId="shipped")
        target.ask("DELETE", f"{target.operator}/api/models/{model_id}")
    target.done["models uploaded and removed"] += 1


def sessions(target: Target) -> None:
    load(target, "corridor")
    for _ in range(8):
        who = {"clientId": target.fresh_name(), "runtimeMode": "sim"}
        target.post("/api/connection/connect", **who)
        for command in ("DirForward", "DirLeft", "CamUp", "DirStop"):
            target.post("/api/command", command=command, **who)
        for route in ("camera/snapshot", "camera/model-view", "sensors/status", "health"):
            target.get(f"/api/{route}", **who)
        target.post("/api/connection/disconnect", **who)
        target.done["operator sessions"] += 1


def demo(target: Target) -> None:
    """Recorded with video, downloaded and replayed."""
    who = {"clientId": target.fresh_name(), "runtimeMode": "sim"}
    load(target, "corridor")
    target.post("/api/connection/connect", **who)
    try:
        target.post("/api/demo/start", tag="soak", **who)
        for _ in range(8):
            target.post("/api/command", command="DirForward", **who)
            time.sleep(0.1)
        stopped = target.post("/api/demo/stop", **who).json()
        files = [Path(stopped[key]) for key in ("sessionLogPath", "videoPath") if stopped[key]]
        for file in files:
            target.get(f"/api/logs/files/{file.name}")
        load(target, "corridor")
        target.post("/api/demo/replay/start", sessionFilePath=files[0].name, **who)
        await_true(
            lambda: target.get("/api/demo/replay/status", **who).json()["state"] == "Done",
            "a replay",
        )
    finally:
        target.post("/api/connection/disconnect", **who)
    for file in files:
        file.unlink()
    target.done["demos recorded and replayed"] += 1


def _twin(target: Target, udp: bool) -> None:
    name = target.fresh_name()
    options = {"recording.recordId": name, "recording.videoResolution": "320x180"}
    steer = target.random.uniform(-90, 90)
    drives = (
        {"msgType": "drive", "ts": 20 * seq, "seq": seq, "speed": 20, "steer": steer, "gear": 1}
        for seq in range(1, _TWIN_FRAMES + 1)
    )
    with TwinConnection(address(target.twin), udp=udp) as link:
        driver = TwinSender(link, Watcher(), PATIENCE_S)
        driver.drive(make_init(None, options, print), drives, math.inf, first_ts=20)
    with TwinConnection(address(target.twin), udp=udp) as link:
        player = TwinSender(link, Watcher(), PATIENCE_S)
        player.play_back(name, speed=10)
    if (counts := (driver.outcome.received, player.outcome.received)) != (_TWIN_FRAMES,) * 2:
        raise BenchmarkError(f"of {_TWIN_FRAMES} frames, the drive and its playback gave {counts}")
    await_true(lambda: not is_being_filmed(folder_of(name)), "the twin's video")
    if (folder_of(name) / UNFINISHED_FILE).exists():
        raise BenchmarkError(f"the video was left unfinished: {player.status.error}")
    target.get("/api/recordings")
    for file in ("drive.csv", "video.mp4"):
        target.get(f"/api/recordings/{name}/{file}")
    shutil.rmtree(folder_of(name))
    target.done["twin drives recorded and played"] += 1


def twin_over_tcp(target: Target) -> None:
    _twin(target, udp=False)


def twin_over_udp(target: Target) -> None:
    _twin(target, udp=True)
