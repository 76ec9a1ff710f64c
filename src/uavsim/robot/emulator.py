"""Serves a KS0223's three protocols from a simulated one, in real time and on loopback only."""

import contextlib
import json
import socket
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from uavsim.errors import InputError, UnavailableError
from uavsim.robot import protocol
from uavsim.robot.emulated import EmulatedRobot
from uavsim.robot.firmware import Firmware
from uavsim.scenario.runtime.scene import Scene
from uavsim.sim.records import TICK_S

HOST = "127.0.0.1"
_FRAME_PERIOD_S = 1 / 15
_LONGEST_BACKLOG_S = 0.1  # a machine that falls further behind runs slow instead of leaping
_WAKE_S = 0.1


class _Addon(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 10
    answer: Callable[[str, str, bytes], tuple[int, dict[str, Any]]]

    def do_GET(self) -> None:
        length, host = self.headers.get("Content-Length", "0"), self.headers.get("Host", HOST)
        status: int
        if "Origin" in self.headers or host.partition(":")[0] not in (HOST, "localhost"):
            status, reply = HTTPStatus.FORBIDDEN, _refusal("only local programs may ask")
        elif not (length.isdecimal() and float(length) <= protocol.LARGEST_REPLY_BYTES):
            status, reply = HTTPStatus.BAD_REQUEST, _refusal("the body is too long")
        else:
            path = self.path.partition("?")[0]
            status, reply = self.answer(self.command, path, self.rfile.read(int(length)))
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if status != HTTPStatus.OK:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_: Any) -> None:
        pass


def _refusal(problem: str) -> dict[str, Any]:
    return {"ok": False, "error": problem}


class Emulator:
    """A port of 0 is chosen here. Pictures go to `camera_port` once a client has connected."""

    def __init__(
        self,
        scene: Scene,
        port: int,
        addon_port: int,
        camera_port: int,
        report: Callable[[str], None],
        *,
        is_patched: bool = False,
    ) -> None:
        self._firmware = Firmware(is_patched=is_patched)
        self._robot = EmulatedRobot(scene, self._firmware)
        self._robot.tick(0.0)  # the first tick and picture load their kernels
        self._robot.jpeg()
        self._report, self._lock, self._ended = report, threading.Lock(), threading.Event()
        self._started_at, self._viewer = datetime.now(UTC), ""
        with contextlib.ExitStack() as stack:
            wanted = port
            try:
                self._listener = stack.enter_context(socket.create_server((HOST, wanted)))
                wanted, handler = addon_port, type("Handler", (_Addon,), {"answer": self._answer})
                self._http = stack.enter_context(ThreadingHTTPServer((HOST, wanted), handler))
            except OSError as error:
                raise UnavailableError(f"cannot listen on port {wanted}: {error}") from None
            self._udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            self._udp.bind((HOST, 0))
            with socket.socket(type=socket.SOCK_DGRAM) as free:
                free.bind((HOST, 0))
                self.camera_port = camera_port or free.getsockname()[1]
            self._sockets = stack.pop_all()
        self.port, self.addon_port = self._listener.getsockname()[1], self._http.server_port
        self._threads = [
            threading.Thread(target=self._read_commands, daemon=True),
            threading.Thread(target=self._http.serve_forever, args=(_WAKE_S,), daemon=True),
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._http.shutdown()
        for thread in self._threads:
            thread.join()
        self._sockets.close()

    def _read_commands(self) -> None:
        """One client at a time, as on the robot: a second is connected, but not read."""
        self._listener.settimeout(_WAKE_S)
        while not self._ended.is_set():
            try:
                line, (self._viewer, _) = self._listener.accept()
            except TimeoutError:
                continue
            self._report("client connected")
            with line, contextlib.suppress(ConnectionError):
                self._read_client(line)
            self._report("client gone")

    def _read_client(self, line: socket.socket) -> None:
        line.settimeout(_WAKE_S)
        while not self._ended.is_set():
            with contextlib.suppress(TimeoutError):
                if not (data := line.recv(1024)):
                    return
                self._firmware.read(data, time.monotonic())

    def _answer(self, method: str, path: str, body: bytes) -> tuple[int, dict[str, Any]]:
        with self._lock:
            if (method, path) == ("GET", protocol.TELEMETRY_PATH):
                at = self._started_at + timedelta(seconds=self._robot.sampled_s)
                return HTTPStatus.OK, {"timestamp": at.isoformat(), **self._robot.telemetry()}
            if method == "POST" and path in protocol.ADDON_PATHS:
                try:
                    self._robot.post(path, protocol.parse_object(body or b"{}"))
                except InputError as error:
                    return HTTPStatus.BAD_REQUEST, _refusal(str(error))
            elif (method, path) != ("GET", "/healthz"):
                return HTTPStatus.NOT_FOUND, _refusal("no such route")
            return HTTPStatus.OK, {"ok": True}

    def run(self, stop: threading.Event) -> None:
        robot, collisions, was_completed = self._robot, 0, False
        tick_s = frame_s = time.monotonic()
        while not stop.is_set():
            time.sleep(max(tick_s - time.monotonic(), 0.0))
            now_s, jpeg = time.monotonic(), b""
            tick_s = max(tick_s, now_s - _LONGEST_BACKLOG_S) + TICK_S
            with self._lock:
                robot.tick(now_s)
                if self._viewer and frame_s <= now_s:
                    jpeg, frame_s = robot.jpeg(), max(frame_s + _FRAME_PERIOD_S, now_s)
            if jpeg:
                with contextlib.suppress(OSError):  # too large for a datagram, so it is lost
                    self._udp.sendto(jpeg, (self._viewer, self.camera_port))
            if robot.collisions > collisions:
                collisions = robot.collisions
                self._report(f"collision {collisions} at {robot.time_s:.1f} s")
            if robot.is_completed and not was_completed:
                was_completed = True
                self._report(f"route completed at {robot.time_s:.1f} s, collisions: {collisions}")
