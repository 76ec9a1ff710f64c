"""SIGKILL of a server that is storing models, bindings, demos and a twin's drives."""

import contextlib
import itertools
import math
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import httpx
from mcap.reader import make_reader

from support import onnx_models
from support.processes import serve, wait_for
from uavsim.autopilot.registry import Registry
from uavsim.errors import UnavailableError
from uavsim.operator.logs.log_files import read_log
from uavsim.recording.folders import DATA_FILE, folder_of
from uavsim.twin_service.controller.link import TwinConnection
from uavsim.twin_service.controller.sender import TwinSender, Watcher
from uavsim.twin_service.controller.task import make_init
from uavsim.twin_service.library import describe_all
from uavsim.twin_service.recordings import Recording
from uavsim.twin_service.video.process import is_being_filmed

PATIENCE_S = 120
MODEL = onnx_models.constant().SerializeToString()
COMMANDS = ("DirForward", "DirLeft", "DirBack")
FIRST_DRIVE_FRAMES = 20


class Users(Watcher):
    """Each of three writes until the server dies, and notes what it acknowledged."""

    def __init__(self, server):
        self.http = httpx.Client(
            base_url=f"{server.operator_url()}/api", timeout=PATIENCE_S, trust_env=False
        )
        self.twin = "127.0.0.1", int(server.expect(r"twin listens on \S+:(\d+)")[1])
        self.model_ids, self.bound = [], {}
        self.logs, self.videos = {}, {}  # commands by path; frames of the finished ones by path
        self.frames = 0
        self.is_driving = threading.Event()

    def post(self, route, **body):
        return self.http.post(route, json={"clientId": "desk", **body}).raise_for_status().json()

    def store_models(self):
        for version in range(1000):
            form = {"name": "m", "version": str(version)}
            reply = self.http.post("models/upload", files={"file": ("m.onnx", MODEL)}, data=form)
            self.model_ids.append(model_id := reply.raise_for_status().json()["modelId"])
            for agent_id in (f"{version}-{number}" for number in range(40)):
                self.post("model-bindings", modelId=model_id, agentId=agent_id)
                self.bound[agent_id] = model_id

    def record_demos(self):
        assert self.is_driving.wait(PATIENCE_S)  # a twin's init replaces the scene
        self.post("connection/connect")
        for _ in range(1000):
            sent = self.logs[self.post("demo/start")["sessionLogPath"]] = []
            for command in COMMANDS * 5:
                self.post("command", command=command)
                sent.append(command)
                time.sleep(0.01)
            stopped = self.post("demo/stop")
            self.videos[stopped["videoPath"]] = stopped["videoFrames"]

    def drive_twin(self):
        for name, count, speed in (("whole", FIRST_DRIVE_FRAMES, math.inf), ("cut", 50_000, 1)):
            options = {"recording.recordId": name, "recording.videoResolution": "16x16"}
            drives = (
                {"msgType": "drive", "ts": 20 * seq, "seq": seq, "speed": 9, "steer": 0}
                for seq in range(1, count + 1)
            )
            with TwinConnection(self.twin) as link:
                TwinSender(link, self, PATIENCE_S).drive(
                    make_init(None, options, print), drives, speed
                )

    def answered(self, _delay_s):
        self.frames += 1
        if self.frames > FIRST_DRIVE_FRAMES + 25:
            self.is_driving.set()


def until_killed(work):
    with contextlib.suppress(httpx.TransportError, UnavailableError):
        work()


def check_models(users):
    registry = Registry()
    models = {model.model_id: model for model in registry.models()}
    assert set(users.model_ids) <= set(models)
    assert {model.artifact_path.read_bytes() for model in models.values()} == {MODEL}
    for agent_id, model_id in users.bound.items():
        assert registry.binding("desk", "unity-sim", agent_id)[0].model_id == model_id


def check_demos(users):
    for path, sent in users.logs.items():
        stored = [recorded.command for recorded in read_log(Path(path)).commands]
        assert stored[: len(sent)] == sent
    for path, count in users.videos.items():
        if count:
            with av.open(path) as video:
                pictures = sum(1 for _ in video.decode(video=0))
            assert pictures - count in (0, 1)  # the first may be repeated at time 0


def stored_frames(name):
    """Without a gap, and the same for MCAP's own reader."""
    with Recording.open(name) as recording:
        numbers = [moment.frame.seq for moment in recording.moments()]
    assert numbers == list(itertools.islice(itertools.count(1), len(numbers)))
    with (folder_of(name) / DATA_FILE).open("rb") as file:
        messages = make_reader(file, validate_crcs=True).iter_messages(["/twin/frame"])
        assert sum(1 for _ in messages) == len(numbers)
    return len(numbers)


def test_what_a_server_acknowledged_is_there_after_a_kill(
    seed, tmp_path, monkeypatch, record_property
):
    monkeypatch.setenv("RUSIM_HOME", str(tmp_path))
    with ThreadPoolExecutor() as pool, serve() as server:
        users = Users(server)
        works = (users.store_models, users.record_demos, users.drive_twin)
        jobs = [pool.submit(until_killed, work) for work in works]
        wait_for(
            lambda: (users.bound and users.videos) or any(job.done() for job in jobs),
            "a write to each store",
            2 * PATIENCE_S,
        )
        time.sleep(random.Random(seed).uniform(0, 0.6))
        ended_early = [job for job in jobs if job.done()]
        os.killpg(server.popen.pid, signal.SIGKILL)
    users.http.close()
    for job in jobs:
        job.result()
    assert not ended_early
    check_models(users)
    check_demos(users)
    assert [facts for facts in describe_all() if "error" in facts] == []
    assert stored_frames("whole") == FIRST_DRIVE_FRAMES
    # A frame's reply does not wait for the disk, so an open recording may lack its last moments.
    lost = users.frames - FIRST_DRIVE_FRAMES - stored_frames("cut")
    for name in ("whole", "cut"):  # a video's process outlives the server
        wait_for(lambda name=name: not is_being_filmed(folder_of(name)), "a video", 2 * PATIENCE_S)
    record_property("frames_lost", lost)
    record_property("acknowledged", len(users.bound) + sum(map(len, users.logs.values())))
