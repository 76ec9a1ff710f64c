import contextlib
import errno
import json
import random
import re
import socket
import threading
import time

import pytest

from support.processes import ROOT, RUSIM, Process, wait_for
from support.twin_samples import (
    COMMAND,
    DRIVE,
    FRAME,
    INIT,
    STATUS,
    UNRECORDED,
    Controller,
    command,
    drive,
)
from support.twin_serving import serving
from uavsim.api import server
from uavsim.errors import InputError, UnavailableError
from uavsim.recording import bag_writer
from uavsim.recording.appending import AppendOnlyFile
from uavsim.twin.faults import Code
from uavsim.twin_service import drive_recorder, sockets
from uavsim.twin_service.sockets import LinkOptions, Sockets

FAST = {"action": "play", "playSpeed": 100}


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setenv("RUSIM_HOME", str(tmp_path))
    with contextlib.ExitStack() as opened:
        yield lambda **options: opened.enter_context(serving(**options))


def is_stored(reply):
    return reply["msgType"] == "status" and not reply["recording"]["isRecording"]


def shape(document):
    return (
        {key: shape(value) for key, value in document.items()}
        if isinstance(document, dict)
        else type(document)
    )


def test_the_samples_run_from_init_to_playback(start, tmp_path):
    twin, _ = start()
    record_id = INIT["recording"]["recordId"]
    later = [DRIVE | {"ts": DRIVE["ts"] + 20 * n, "seq": DRIVE["seq"] + n} for n in range(1, 10)]
    with Controller(twin.port) as car:
        car.send(INIT, COMMAND, DRIVE, *later)
        car.state("loading")
        assert car.state("ready")["scene"] == STATUS["scene"]
        assert "wheelRpm" in car.fault(Code.SENSORS)["error"]["message"]
        car.frame(50010)
        car.send(COMMAND | {"seqId": 2, "action": "stop"})
        status = car.until(is_stored)
        assert status["state"] == "stopped"
        assert (shape(status), shape(car.frames[0])) == (shape(STATUS), shape(FRAME))
        assert status["recording"] == {
            "isRecording": False,
            "recordId": record_id,
            "frameCount": 10,
            "duration": 0.18,
        }
        assert status["performance"]["physicsTime"] > 0

        live, car.frames = car.frames, []
        playback = COMMAND | {"mode": {"type": "playback", "playbackId": record_id}}
        car.send(playback | {"seqId": 3})
        car.state("playback"), car.state("paused")
        assert car.frames == live
        car.send(playback | {"seqId": 4, "playback": {"action": "seek", "seekTime": 0.1}})
        assert car.frame(50006) == live[5]

        stored = (tmp_path / "recordings" / record_id / "data.mcap").read_bytes()
        for name, why in ((record_id, "never overwritten"), ("../up", "cannot name")):
            car.send(INIT | {"recording": {"enabled": True, "recordId": name}})
            assert why in car.fault(Code.RECORD_ID)["error"]["message"]
        car.send(COMMAND | {"seqId": 5}, drive(0))
        car.until(lambda reply: reply.get("recording", {}).get("recordId") == f"{record_id}-2")
        car.send(command(mode={"type": "playback", "playbackId": f"{record_id}-2"}))
        assert car.frame(0)["pos"] == live[-1]["pos"]
        assert (tmp_path / "recordings" / record_id / "data.mcap").read_bytes() == stored


def test_arrival_times_and_a_stalled_world_change_no_frame(start, seed, tmp_path):
    (twin, link), rng, runs = start(), random.Random(seed), []
    for udp, jitter_s in ((False, 0), (True, 0.01)):
        with Controller(twin.port, udp) as car:
            car.send(UNRECORDED, COMMAND)
            car.state("running")
            link.stalled = udp
            for index in range(60):
                car.send(drive(index))
                time.sleep(rng.uniform(0, jitter_s))
            car.frame(59)
            runs.append(car.frames)
        time.sleep(0.05)
    link.stalled = False
    assert len(runs[0]) == 60
    assert runs[0] == runs[1]
    assert not (tmp_path / "recordings").exists()


def test_bad_input_is_named_and_the_session_goes_on(start, caplog):
    twin, link = start()
    with Controller(twin.port) as car:
        car.send(drive(0))
        assert "send init" in car.fault(Code.OUT_OF_STATE)["error"]["message"]
        car.send(UNRECORDED | {"scene": {"spawnPoint": "Moon"}})
        assert not car.fault(Code.SPAWN_POINT)["scene"]["spawnPointFound"]
        car.send(UNRECORDED, COMMAND, drive(0))
        car.frame(0)
        for index, (message, code) in enumerate(
            [
                (b"hello\n", Code.MALFORMED),
                (b'{"msgType":"dri\n', Code.MALFORMED),
                ({"msgType": "drive"}, Code.INVALID),
                ({"a": "x" * 10**5}, Code.OVERSIZED),
                (COMMAND, Code.REPEATED),
                (drive(0), Code.REPEATED),
                (UNRECORDED | {"scene": {"sceneFile": "Moon"}}, Code.SCENE),
                (command(mode={"type": "playback", "playbackId": "none"}), Code.PLAYBACK),
            ],
            1,
        ):
            car.send(message, drive(index))
            assert car.fault(code)["state"] == "running"
            car.frame(index)
        assert "b'hello'" in caplog.text
        car.fault(Code.SILENT_LINK)
        wait_for(lambda: link.mirrored.velocity_mps == (0, 0, 0), "the car to be held")
        assert link.mirrored.pose.y_m == car.frames[-1]["pos"]["z"]


def test_a_world_that_fails_is_an_error_until_the_next_init(start):
    twin, link = start()
    with Controller(twin.port) as car:
        link.broken = True
        car.send(UNRECORDED)
        assert "the runtime is gone" in car.state("error")["error"]["message"]
        link.broken = False
        car.send(UNRECORDED)
        assert car.state("ready")["error"]["code"] == 0


def test_an_unwritable_disk_is_reported_and_frames_go_on(start, tmp_path):
    (tmp_path / "recordings").touch()
    with Controller(start()[0].port) as car:
        car.send(INIT, COMMAND, drive(0))
        car.frame(0)
        assert not car.fault(Code.RECORDING)["recording"]["isRecording"]


def test_one_controller_drives_but_any_may_ask_or_stop(start):
    twin, link = start()
    with Controller(twin.port) as first, Controller(twin.port, udp=True) as second:
        first.send(UNRECORDED, COMMAND)
        first.state("running")
        second.send(drive(0), {"msgType": "status"})
        second.fault(Code.BUSY), second.state("running")
        second.send(command("emergency_stop"))
        assert first.fault(Code.EMERGENCY_STOP)["state"] == "stopped"

        link.stalled = True
        first.send(UNRECORDED, COMMAND, drive(0), command("emergency_stop"), b"sync\n")
        first.fault(Code.MALFORMED)
        link.stalled = False
        first.state("ready"), first.state("stopped")
        assert first.frames == second.frames == []


def test_neither_an_onlooker_nor_a_udp_controller_that_stopped_keeps_the_twin(start):
    twin, _ = start()
    with Controller(twin.port) as onlooker, Controller(twin.port, udp=True) as first:
        onlooker.send({"msgType": "status"}, command("emergency_stop"))
        onlooker.fault(Code.EMERGENCY_STOP)
        first.send(UNRECORDED, COMMAND, drive(0), command("stop"))
        first.frame(0), first.state("stopped")
        with Controller(twin.port) as second:
            second.send(COMMAND, drive(1), command("stop"))
            second.frame(1), second.state("stopped")
            first.send(COMMAND)
            first.fault(Code.BUSY)


def init_of(name, **fields):
    return (
        INIT | {"driver": {"name": name}, "recording": {"enabled": True, "recordId": name}} | fields
    )


REFUSED_INITS = {
    Code.RECORD_ID: init_of("bo", recording={"enabled": True, "recordId": "al"}),
    Code.SCENE: init_of("bo", scene={"sceneFile": "Moon"}),
    Code.INVALID: init_of("bo", vehicleParams={"wheelbase": "long"}),
    Code.MALFORMED: json.dumps(init_of("张三"), ensure_ascii=False).encode("gbk") + b"\n",
    Code.OVERSIZED: init_of("bo", driver={"avatar": "x" * 10**5}),
}


def assert_needs_an_init(car, twin):
    car.send(command("start"), drive(9))
    assert re.match("start .*send init", car.fault(Code.OUT_OF_STATE)["error"]["message"])
    car.send(init_of("cy"), command("start"), drive(10))
    car.frame(10)
    assert twin.init.driver.name == "cy"
    assert drive(9)["seq"] not in [frame["seq"] for frame in car.frames]


@pytest.mark.parametrize("is_new", [True, False])
@pytest.mark.parametrize("code", REFUSED_INITS)
def test_nothing_is_driven_under_the_last_init_after_a_refused_one(start, code, is_new):
    twin, _ = start()
    with Controller(twin.port, udp=is_new) as first, contextlib.ExitStack() as later:
        first.send(init_of("al"), command("start"), drive(0), command("stop"))
        first.frame(0), first.state("stopped")
        car = later.enter_context(Controller(twin.port)) if is_new else first
        car.send(REFUSED_INITS[code])
        car.fault(code)
        assert_needs_an_init(car, twin)


def test_a_refused_init_for_another_driver_ends_the_run(start):
    twin, _ = start()
    with Controller(twin.port) as car:
        car.send(init_of("al"), command("start"), drive(0), REFUSED_INITS[Code.SCENE])
        assert car.fault(Code.SCENE)["state"] == "stopped"
        assert_needs_an_init(car, twin)


@pytest.mark.parametrize("case", ["reconnects", "after a stop", "was busy", "another host"])
def test_only_a_controller_that_reconnects_goes_on_without_an_init(start, case, monkeypatch):
    twin, _ = start()
    with Controller(twin.port) as second:
        second.send({"msgType": "status"})
        second.state("stopped")
        with Controller(twin.port, udp=True) as first:
            first.send(init_of("al"), command("start"), drive(0))
            first.frame(0)
            if case == "was busy":
                second.send(init_of("bo"))
                second.fault(Code.BUSY)
            if case == "after a stop":
                first.send(command("stop"))
                first.state("stopped")
        monkeypatch.setattr(sockets, "LEASE_S", -1)
        if case == "another host":
            (stream,) = twin.sockets.streams
            stream.host = "elsewhere"
        if case == "reconnects":
            second.send(command("start"), drive(1))
            assert second.frame(1)["elapsed"] > 0
        else:
            assert_needs_an_init(second, twin)


def test_a_disk_that_fills_is_reported_and_what_was_written_plays(start, tmp_path, monkeypatch):
    def refuse(*_arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    record_id = INIT["recording"]["recordId"]
    file = tmp_path / "recordings" / record_id / "data.mcap"
    with Controller(start()[0].port) as car:
        car.send(INIT, COMMAND, drive(0))
        car.frame(0)
        wait_for(lambda: b"zstd" in file.read_bytes(), "the first chunk")
        monkeypatch.setattr(AppendOnlyFile, "append", refuse)
        car.send(drive(1))
        status = car.fault(Code.RECORDING)
        assert "No space left" in status["error"]["message"]
        assert (status["recording"]["isRecording"], status["recording"]["frameCount"]) == (False, 1)
        car.send(drive(2))
        car.frame(2)
        live, played = play_back(car, record_id)
    assert played == live[:1]


@pytest.fixture
def disk(start, monkeypatch):
    """It hangs while this event is clear."""
    answers, append = threading.Event(), AppendOnlyFile.append
    monkeypatch.setattr(AppendOnlyFile, "append", lambda *given: answers.wait() and append(*given))
    monkeypatch.setattr(bag_writer, "_MOST_QUEUED", 5)
    monkeypatch.setattr(bag_writer, "_HUNG_S", 0.05)
    yield answers
    answers.set()


def play_back(car, record_id, meanwhile=lambda: None):
    live, car.frames = car.frames, []
    car.send(command(mode={"type": "playback", "playbackId": record_id}, playback=FAST))
    meanwhile()
    car.state("paused")
    return live, car.frames


@pytest.mark.parametrize("hangs_at", ["init", "drive"])
def test_a_disk_that_hangs_delays_no_reply_and_loses_no_frame(start, disk, monkeypatch, hangs_at):
    record_id = INIT["recording"]["recordId"]
    with Controller(start()[0].port) as car, monkeypatch.context() as impatient:
        if hangs_at == "drive":
            disk.set()
        else:
            impatient.setattr(drive_recorder, "DISK_PATIENCE_S", 0.05)
        car.send(INIT, COMMAND)
        car.state("running")
        disk.clear()
        impatient.setattr(drive_recorder, "DISK_PATIENCE_S", 0.05)
        car.send(*map(drive, range(20)))
        car.frame(19)
        assert "does not answer" in car.fault(Code.RECORDING)["error"]["message"]
        car.send(*map(drive, range(20, 40)), command("stop"))
        assert car.state("stopped")["recording"]["isRecording"]  # nothing is stored yet
        car.send(command(mode={"type": "playback", "playbackId": record_id}))
        assert "does not answer" in car.fault(Code.PLAYBACK)["error"]["message"]
        impatient.undo()
        disk.set()
        assert car.until(is_stored)["recording"]["frameCount"] == 40
        live, played = play_back(car, record_id)
    assert len(live) == 40
    assert played == live


def test_a_disk_that_hangs_for_too_long_ends_the_recording(start, disk, monkeypatch):
    monkeypatch.setattr(bag_writer, "MOST_HELD_FRAMES", 10)
    disk.set()
    with Controller(start()[0].port) as car:
        car.send(INIT, COMMAND)
        car.state("running")
        disk.clear()
        car.send(*map(drive, range(30)))
        assert not car.fault(Code.RECORDING)["recording"]["isRecording"]
        car.frame(29)
        wakes_late = threading.Timer(0.3, disk.set)  # so the playback has to wait for the file
        live, played = play_back(car, INIT["recording"]["recordId"], wakes_late.start)
    assert played == live[:11]  # the writer had one in hand


def test_a_controller_that_never_reads_holds_bounded_memory(start, monkeypatch):
    monkeypatch.setattr(sockets, "MOST_UNSENT_BYTES", 10_000)
    twin, _ = start()
    with Controller(twin.port) as car:
        car.send(UNRECORDED, COMMAND)
        car.state("running")
        (stream,) = twin.sockets.streams
        stream.transport.get_extra_info("socket").setsockopt(
            socket.SOL_SOCKET, socket.SO_SNDBUF, 4096
        )
        car.send(*map(drive, range(1000)))
        wait_for(lambda: twin.frame and twin.frame.seq == 999, "the last frame")
        assert twin.status.error.code == Code.SLOW_CONTROLLER
        car.frame(999)
        assert len(car.frames) < 1000


def test_a_controller_that_closes_its_sending_side_gets_every_reply(start):
    twin, link = start()
    link.stalled = True
    with Controller(twin.port) as car:
        car.send(UNRECORDED, COMMAND, *map(drive, range(1200)))
        car.socket.shutdown(socket.SHUT_WR)
        car.state("loading")
        time.sleep(0.2)
        link.stalled = False
        car.frame(1199)
        assert len(car.frames) == 1200


def test_every_error_code_is_documented():
    page = (ROOT / "docs/reference/twin.md").read_text(encoding="utf-8")
    assert list(map(int, re.findall(r"^\| (\d+)\*? \|", page, re.M))) == list(Code)[1:]


def test_a_length_prefix_and_a_reply_port(start):
    with socket.socket(type=socket.SOCK_DGRAM) as ear:
        ear.bind(("127.0.0.1", 0))
        ear.settimeout(30)
        twin, _ = start(framing="length", reply_port=ear.getsockname()[1])
        with Controller(twin.port, udp=True) as car:
            car.send({"msgType": "status"})
        assert json.loads(ear.recv(65536))["state"] == "stopped"
    with Controller(twin.port) as car, car.socket.makefile("rb") as stream:
        car.send(b'\0\0\0\x14{"msgType":"status"}')
        assert json.loads(stream.read(int.from_bytes(stream.read(4))))["state"] == "stopped"


def test_only_allowed_peers_are_heard_and_never_http(start, caplog):
    with pytest.raises(InputError, match="--allow"):
        Sockets(LinkOptions("0.0.0.0", 0))
    twin, _ = start(allow=["127.0.0.2"])
    with Controller(twin.port, udp=True) as stranger:
        stranger.send(*[UNRECORDED] * 50)
    for *first, last in ([b"POST /"], [b"PATCH /"], [b"A", b"ny ", b"/"], [b"\x16\x03\x01"]):
        with Controller(twin.port, source="127.0.0.2") as page:
            for part in first:
                page.send(part)
                time.sleep(0.02)
            page.send(last + b" HTTP/1.1\r\n\r\n" + json.dumps(UNRECORDED).encode())
            with contextlib.suppress(ConnectionResetError):
                for _ in range(5):  # a status may have gone out before the page showed itself
                    if not (heard := page.socket.recv(65536)):
                        break
                assert heard == b""
    with Controller(twin.port, source="127.0.0.2") as car:
        car.send({"msgType": "status"})
        assert not car.state("stopped")["scene"]["loaded"]
    assert 1 <= caplog.text.count("refused 127.0.0.1") < 10


def test_a_busy_side_port_moves_unless_it_was_named(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        monkeypatch.setattr(sockets, "USUAL_PORT", port)
        monkeypatch.setattr(server, "USUAL_OPERATOR_PORT", port)
        with contextlib.closing(Sockets(LinkOptions())) as moved:
            assert f"port {port} is in use" in moved.greeting
        with server._bind_operator("127.0.0.1", None) as bound:
            assert bound.getsockname()[1] != port
        with pytest.raises(UnavailableError, match="UAVSIM_TWIN_PORT"):
            Sockets(LinkOptions(port=port))
        with pytest.raises(UnavailableError, match="UAVSIM_OPERATOR_PORT"):
            server.Listener("127.0.0.1", 0, port)


def test_the_command_serves_the_twin_until_ctrl_c():
    """The instructor's guide does the same with `rusim serve`."""
    with Process([*RUSIM, "twin", "serve"]) as process:
        with Controller(int(process.expect(r"twin listens on \S+:(\d+)")[1])) as car:
            car.send(UNRECORDED, COMMAND, drive(0), drive(1))
            assert car.frame(1)["gps"]["valid"]
        process.interrupt()
        assert process.popen.wait(60) == 0
