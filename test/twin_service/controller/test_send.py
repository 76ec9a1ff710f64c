import json
import socket
import threading
from pathlib import Path

import pytest
from typer.testing import CliRunner

from support.processes import RUSIM, Process, wait_for
from support.twin_serving import serving
from uavsim.cli.main import app
from uavsim.errors import UavsimError
from uavsim.twin.codec import from_json
from uavsim.twin.framing import Splitter, pack
from uavsim.twin_service.controller.link import REPLIES_VERSION


@pytest.fixture(scope="module")
def twin():
    with serving() as (service, _):
        yield f"127.0.0.1:{service.port}"


@pytest.fixture
def drive(tmp_path):
    file = tmp_path / "drive.csv"
    file.write_text("time_s,speed,steer,gear\n" + "".join(f"{n / 50},36,0,1\n" for n in range(26)))
    return file


def send(*arguments):
    result = CliRunner().invoke(app, ["twin", "send", *map(str, arguments)])
    assert result.exit_code == 0 or isinstance(result.exception, UavsimError), result.output
    return str(result.exception or "")


def stored(file, kind):
    heading, *replies = map(json.loads, file.read_text(encoding="utf-8").splitlines())
    assert heading == {"msgType": "replies", "version": REPLIES_VERSION}
    return [from_json(reply) for reply in replies if reply["msgType"] == kind]


def test_a_drive_is_recorded_and_played_back(twin, drive, tmp_path):
    live, again = tmp_path / "live.jsonl", tmp_path / "again.jsonl"
    recording = ("--record-id", "sent", "--video", "64x48")
    assert not send(drive, "--to", twin, "--out", live, "--fast", *recording)
    frames = stored(live, "frame")
    assert [frame.seq for frame in frames] == list(range(1, 27))
    assert frames[-1].pos.z - frames[0].pos.z == pytest.approx(5)
    assert frames[-1].gps.valid
    assert stored(live, "status")[-1].state == "stopped"
    assert not send("--playback", "sent", "--to", twin, "--out", again, "--fast")
    assert stored(again, "frame") == frames

    assert "never overwritten" in send(drive, "--to", twin, "--out", live)
    assert stored(live, "frame") == frames
    assert "exists already" in send(drive, "--to", twin, *recording)


def test_what_the_twin_finds_wrong_fails_the_command(twin, drive):
    assert "no spawn point" in send(drive, "--to", twin, "--no-record", "--spawn", "Nowhere")
    assert "no recording" in send("--playback", "absent", "--to", twin)
    drive.write_text("ts,speed,steer,gear\n0,-30,0,1\n20,-30,0,1\n")
    assert "reported 403" in send(drive, "--to", twin, "--no-record")


def test_a_second_sender_is_turned_away_and_ctrl_c_ends_with_stop(twin, drive, tmp_path):
    out = tmp_path / "replies.jsonl"
    with Process([*RUSIM, "twin", "send", "--to", twin, "--no-record", "--out", out]) as sender:
        wait_for(lambda: out.exists() and '"frame"' in out.read_text(), "a frame")
        assert "busy" in send(drive, "--to", twin, "--no-record")
        sender.interrupt()
        assert sender.popen.wait(20) == 130
    assert stored(out, "status")[-1].state == "stopped"


def test_udp_twice_in_a_row_paced_by_the_data(twin, drive, tmp_path):
    for speed in (2, 10):
        out = tmp_path / f"{speed}.jsonl"
        assert not send(drive, "--to", twin, "--udp", "--no-record", "--speed", speed, "--out", out)
        assert len(stored(out, "frame")) == 26
        at_ms = {status.state: status.ts for status in reversed(stored(out, "status")[1:])}
        assert stored(out, "status")[-1].ts - at_ms["running"] >= 500 / speed - 1


@pytest.mark.parametrize("framing", ["length", "length-le"])
def test_a_frame_that_another_renderer_drops_fails_the_command(drive, framing):
    heard = []

    def render(listener):
        splitter, state = Splitter(framing), "stopped"
        with listener.accept()[0] as link:
            while data := link.recv(4096):
                for message in map(json.loads, splitter.feed(data)):
                    heard.append(kind := message.get("action", message["msgType"]))
                    state = {"init": "ready", "start": "running", "stop": "stopped"}.get(
                        kind, state
                    )
                    reply = {"msgType": "status", "state": state}
                    if kind == "drive":
                        reply = message | {"msgType": "frame"}
                    if reply.get("seq") != 7:
                        link.sendall(pack(json.dumps(reply).encode(), framing))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=render, args=[listener], daemon=True)
        thread.start()
        port = listener.getsockname()[1]
        problem = send(drive, "--port", port, "--framing", framing, "--fast")
        thread.join(10)
    assert problem == "1 of 26 frames went unanswered"
    assert heard == ["status", "init", "start", *["drive"] * 26, "stop"]


def test_a_missing_twin_leaves_no_file(drive, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        out = tmp_path / "replies.jsonl"
        assert "rusim twin serve" in send(drive, "--port", unused.getsockname()[1], "--out", out)
    assert not out.exists()


def test_stored_replies_of_version_1_open():
    file = Path(__file__).parents[2] / "data" / "twin-replies-v1.jsonl"
    assert [frame.seq for frame in stored(file, "frame")] == [1, 2]


@pytest.mark.parametrize(
    ("rows", "options", "code", "text"),
    [
        ("0,36,0,1\n3,36,0,1", (), 402, "ts jumps by 3.000 s"),
        ("0,-36,0,1\n0.02,-36,0,1", (), 403, "the gear says forward"),
        ("0,36,0,1", ("--spawn", "Nowhere"), 202, "no spawn point"),
    ],
)
def test_a_dry_run_finds_what_the_twin_finds(twin, drive, rows, options, code, text):
    drive.write_text(f"time_s,speed,steer,gear\n{rows}\n")
    assert text in send(drive, "--to", twin, "--fast", "--no-record", *options)
    assert send(drive, "--dry-run", *options).endswith(f"report the faults {code}")
