"""The link against plain sockets, which stand for the robot."""

import asyncio
import contextlib
import ctypes
import io
import json
import socket
import struct
import time

import pytest
from PIL import Image

from uavsim.errors import InputError, UnavailableError
from uavsim.robot.link import RobotLink
from uavsim.robot.protocol import COMMANDS

HOST = "127.0.0.1"
FRONT = "sensor.ultrasonic.front.m"
Image.new("RGB", (320, 240), "red").save(_file := io.BytesIO(), "JPEG")
JPEG = _file.getvalue()


def http(body, status="200 OK"):
    return f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


async def until(condition):
    async with asyncio.timeout(10):
        while not condition():
            await asyncio.sleep(0.005)


class Peer:
    def __init__(self):
        self.reads, self.times_s, self.lines, self.requests = [], [], [], []
        self.reply = http(b'{"timestamp": 1, "ultrasonic": {"distance_cm": 50}}')

    async def on_commands(self, reader, writer):
        self.lines.append(writer)
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while data := await reader.read(1024):
                self.reads.append(data.decode())
                self.times_s.append(time.monotonic())

    async def on_request(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while data := await reader.read(4096):
                self.requests.append(data)
                if data.startswith(b"GET") or data.endswith(b"}"):
                    writer.write(self.reply)

    def show(self, link, data=JPEG, source=HOST):
        with socket.socket(type=socket.SOCK_DGRAM) as camera:
            camera.bind((source, 0))
            camera.sendto(data, (HOST, link.camera.udp_listen_port))


def with_link(test):
    async def run():
        peer = Peer()
        servers = [
            await asyncio.start_server(serve, HOST, 0)
            for serve in (peer.on_commands, peer.on_request)
        ]
        try:
            ports = [server.sockets[0].getsockname()[1] for server in servers]
            async with RobotLink(HOST, *ports, camera_port=0) as link:
                await until(lambda: peer.reads)
                await test(link, peer)
        finally:
            for server in servers:
                server.close()

    return lambda: asyncio.run(run())


async def hold_until_refused(link):
    async with asyncio.timeout(10):
        while True:
            try:
                await link.send("DirForward")
            except UnavailableError as error:
                return str(error)


@with_link
async def test_each_command_is_one_bare_write_after_a_first_stop(link, peer):
    assert peer.reads[0] == "DirStop"
    for command in COMMANDS:
        await link.send(command)
        await until(lambda command=command: command in peer.reads[1:])
    assert set(peer.reads) == set(COMMANDS)
    with pytest.raises(InputError, match="DirForward"):
        await link.send("DirForward;DirBack")


@with_link
async def test_a_flood_leaves_no_queue_in_front_of_a_stop(link, peer):
    flood = [link.send(name) for name in ("DirLeft", "DirRight") * 500]
    outcomes = await asyncio.gather(*flood, link.send("DirStop"), return_exceptions=True)
    assert outcomes.pop() is None
    assert {type(outcome) for outcome in outcomes} == {UnavailableError}
    assert set(peer.reads) == {"DirStop"}


@with_link
async def test_a_silent_operator_stops_the_robot_more_than_once(link, peer):
    asked_s = time.monotonic()
    await link.send("DirForward")
    await until(lambda: peer.reads[-3:] == ["DirForward", "DirStop", "DirStop"])
    assert peer.times_s[-2] - asked_s >= 0.32


@with_link
async def test_closing_stops_the_robot_even_if_it_is_cancelled(link, peer):
    await link.send("CamLeft")
    await link.send("DirForward")
    closing = asyncio.create_task(link.close())
    await asyncio.sleep(0)
    closing.cancel()
    await until(peer.lines[0].is_closing)
    last = peer.reads[peer.reads.index("DirForward") + 1 :]
    assert last == ["DirStop", "CamStop", "DirStop", "DirStop"]
    with pytest.raises(UnavailableError, match="not connected"):
        await link.send("DirForward")


@with_link
async def test_a_reconnection_resumes_no_motion_under_a_held_key(link, peer):
    states = []
    link.add_listener(lambda _: states.append(link.connection.tcp_connected))
    await link.send("DirForward")
    await until(lambda: "DirForward" in peer.reads)
    peer.lines[0].transport.abort()
    await hold_until_refused(link)
    peer.reads.clear()
    while len(peer.reads) < 3:
        with pytest.raises(UnavailableError):
            await link.send("DirForward")
        await asyncio.sleep(0.01)
    assert (set(peer.reads), len(peer.lines), False in states) == ({"DirStop"}, 2, True)
    await link.send("DirStop")
    await link.send("DirLeft")
    await until(lambda: "DirLeft" in peer.reads)


@contextlib.contextmanager
def radio_gap(peer):
    """The peer's own socket loses every packet, by a filter of one instruction: keep 0 bytes."""
    line, attach_filter, detach_filter = peer.lines[0].get_extra_info("socket"), 26, 27
    drop_all = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0))
    try:
        program = struct.pack("HP", 1, ctypes.addressof(drop_all))
        line.setsockopt(socket.SOL_SOCKET, attach_filter, program)
    except OSError:
        pytest.skip("this system cannot make a socket lose its packets")
    yield
    line.setsockopt(socket.SOL_SOCKET, detach_filter, 0)


@with_link
async def test_after_a_gap_in_the_radio_the_same_connection_gets_a_stop(link, peer):
    await link.send("DirForward")
    await until(lambda: "DirForward" in peer.reads)
    with radio_gap(peer):
        assert "stopped answering" in await hold_until_refused(link)
        assert not link.connection.tcp_connected
    await until(lambda: link.connection.tcp_connected and peer.reads[-1] == "DirStop")
    assert (set(peer.reads), len(peer.lines)) == ({"DirForward", "DirStop"}, 1)


@with_link
async def test_a_motion_that_arrives_after_the_close_is_not_the_last_word(link, peer):
    await link.send("DirLeft")
    await until(lambda: "DirLeft" in peer.reads)
    with radio_gap(peer):
        await hold_until_refused(link)
        await link.close()
    await until(peer.lines[0].is_closing)
    assert peer.reads[-1].endswith("DirStop")


@with_link
async def test_the_camera_hears_only_the_robot_and_its_silence_is_a_stop(link, peer):
    link.add_listener(lambda _: 1 / 0)
    peer.show(link, source="127.0.0.2")
    peer.show(link, JPEG[:-100])
    await until(lambda: link.camera.datagrams_refused == 2)
    assert link.latest_jpeg is None
    with socket.socket(type=socket.SOCK_DGRAM) as other:  # taken, if it listened on every address
        other.bind(("127.0.0.2", link.camera.udp_listen_port))
    peer.show(link)
    await until(lambda: link.latest_jpeg)
    assert link.latest_jpeg[:3] == (JPEG, 320, 240)
    await hold_until_refused(link)
    assert (link.last_loss.reason, link.latest_jpeg) == ("the camera fell silent", None)
    await until(lambda: peer.reads[-1] == "DirStop")


def test_a_robot_that_is_heard_again_is_stopped_again(monkeypatch):
    """It may have frozen, and then read the first stop joined to the motions before it."""
    monkeypatch.setattr("uavsim.robot.command_gate.STOP_REPEATS_S", ())

    async def freeze(link, peer):
        await until(lambda: link.telemetry)
        peer.reply = b""
        peer.show(link)
        await hold_until_refused(link)
        await until(lambda: peer.reads[-1] == "DirStop")
        peer.show(link)
        await until(lambda: peer.reads[-2:] == ["DirStop", "DirStop"])
        assert link.latest_jpeg  # so it was no second loss that sent it

    with_link(freeze)()


@with_link
async def test_each_failure_of_the_addon_is_a_stop_and_it_recovers(link, peer):
    link.poll_fast(True)
    good = peer.reply
    for bad in (http(b"<html>"), http(b"{}", "500 No"), http(b" " * 70_000 + b"{}"), b"\0\r\n\r\n"):
        peer.reply = good
        link.poll_fast(True)
        await until(lambda: link.sensors.has_telemetry and not link.sensors.last_error)
        await link.send("DirStop")
        await link.send("DirForward")
        peer.reply = bad
        await hold_until_refused(link)
        assert link.last_loss.reason == "the add-on fell silent"
        assert link.sensors.consecutive_failures >= 1
        await until(lambda: peer.reads[-1] == "DirStop")


@with_link
async def test_a_sample_that_is_served_again_grows_old(link, peer):
    link.poll_fast(True)
    await until(lambda: len(peer.requests) >= 6)
    assert peer.requests[0].startswith(b"GET /api/telemetry HTTP/1.1\r\n")
    assert link.sensed().values == {FRONT: 0.5}
    assert link.sensed().age_s > 0.15
    peer.reply = http(b'{"ok": true}')
    assert await link.addon("/api/led/pattern", {"pattern": "heart"}) == (200, {"ok": True})
    assert json.loads(next(r for r in peer.requests if r.endswith(b"}")).split(b"\n")[-1]) == {
        "pattern": "heart"
    }
    with pytest.raises(InputError, match="no route"):
        await link.addon("/api/other", {})


def test_an_absent_robot_is_reported_and_takes_no_command():
    async def run(port):
        async with RobotLink(HOST, port, port, 0) as link:
            assert link.connection.desired_connection
            with pytest.raises(UnavailableError, match="refused"):
                await link.send("DirForward")
            with pytest.raises(UnavailableError, match="add-on"):
                await link.addon("/api/led/clear")
            assert link.sensed() == ({}, float("inf"))

    with socket.socket() as deaf:
        deaf.bind((HOST, 0))
        asyncio.run(run(deaf.getsockname()[1]))


@pytest.mark.parametrize("host", ["", " ", "http://robot", "robot:5051", "a@b", "-f", "a..b"])
def test_a_host_has_to_be_named_plainly(host):
    with pytest.raises(InputError, match="host"):
        RobotLink(host)


def test_the_environment_gives_the_other_ports(monkeypatch):
    monkeypatch.setenv("UAVSIM_ROBOT_ADDON_PORT", "1234")
    assert RobotLink(HOST).sensors.endpoint_url == f"http://{HOST}:1234/api/telemetry"
    monkeypatch.setenv("UAVSIM_ROBOT_CAMERA_PORT", "many")
    with pytest.raises(InputError, match="UAVSIM_ROBOT_CAMERA_PORT"):
        RobotLink(HOST)
