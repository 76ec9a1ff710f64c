"""The TCP connection that carries commands. It reconnects by itself, and begins with a stop."""

import asyncio
import contextlib
import fcntl
import os
import socket
import sys
import termios
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from uavsim.errors import UnavailableError
from uavsim.robot.command_gate import STOP_REPEATS_S, Gate
from uavsim.robot.protocol import STOP
from uavsim.robot.status import ConnectionStatus, Event, Loss

_CONNECT_S, _RETRY_S = 2.0, 0.5
_BUSY_TICK_S, _IDLE_TICK_S = 0.01, 0.25
_STALLED_S = 0.5
_FAREWELL_S = 1.0
# Stock firmware reads one connection until it ends, so after a gap in the radio the old one is
# the only way to reach it. It is given up late.
_LINUX_OPTIONS = {"TCP_KEEPIDLE": 2, "TCP_KEEPINTVL": 1, "TCP_USER_TIMEOUT": 30_000}


def _unacknowledged_bytes(line: socket.socket) -> int:
    if sys.platform != "linux":
        return 0
    return int.from_bytes(fcntl.ioctl(line, termios.TIOCOUTQ, bytes(4)), sys.byteorder)


def _explained(error: OSError) -> str:
    if error.errno and error.errno > 0:
        return os.strerror(error.errno)
    return error.strerror or str(error) or "no answer"


class Control:
    def __init__(self, host: str, port: int, notify: Callable[[Event], None]) -> None:
        self.status = ConnectionStatus(host, port)
        self.incoming = ""
        self.last_loss = Loss()
        self.addresses: tuple[str, str] | None = None  # ours that faces the robot, and its own
        self.attempted = asyncio.Event()
        self._notify = notify
        self._gate = Gate()
        self._wake = asyncio.Event()
        self._senders: dict[str, list[asyncio.Future[bool]]] = {}
        self._written_s = 0.0
        self._writes, self._last_written = 0, STOP

    def update(self, **changes: Any) -> None:
        before, self.status = self.status, self.status._replace(**changes)
        if self.status != before:
            self._notify("connection")

    async def send(self, command: str) -> None:
        status, outage = self.status, ""
        if not (status.tcp_connected and status.desired_connection):
            outage = status.last_error or f"not connected to the robot at {status.target_host}"
        self._gate.ask(command, time.monotonic(), outage)
        written = asyncio.get_running_loop().create_future()
        self._senders.setdefault(command, []).append(written)
        self._wake.set()
        if not await written:
            reason = self.status.last_error or "a stop or a newer command replaced it"
            raise UnavailableError(f"{command} was not sent: {reason}")

    def halt(self, reason: str) -> None:
        self.last_loss = Loss(self.last_loss.number + 1, reason)
        self._gate.halt(reason)
        self._wake.set()

    def repeat_stop(self) -> None:
        self._gate.repeat_stop()
        self._wake.set()

    async def farewell(self) -> None:
        """Stop the robot, and wait until that has been said three times."""
        self.update(desired_connection=False)
        self.halt("the link was closed")
        enough = self._writes + len(self._gate.waiting) + len(STOP_REPEATS_S[:2])
        deadline_s = time.monotonic() + _FAREWELL_S
        while self.status.tcp_connected and self._writes < enough and time.monotonic() < deadline_s:
            await asyncio.sleep(_BUSY_TICK_S)

    async def run(self) -> None:
        host, port = self.status.target_host, self.status.target_port
        while True:
            problem = None
            try:
                with socket.socket() as line:
                    await self._connect(line, host, port)
                    try:
                        await self._serve(line)
                    finally:
                        self._leave_stopped(line)
            except OSError as error:
                problem = f"the robot at {host}:{port}: {_explained(error)}"
            finally:
                self._go_down(problem)
                self.attempted.set()
            await asyncio.sleep(_RETRY_S)

    async def _connect(self, line: socket.socket, host: str, port: int) -> None:
        line.setblocking(False)
        line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if sys.platform == "linux":
            for name, value in _LINUX_OPTIONS.items():
                line.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
        started_s = time.monotonic()
        async with asyncio.timeout(_CONNECT_S):
            await asyncio.get_running_loop().sock_connect(line, (host, port))
        if line.getsockname() == line.getpeername():  # a free port on loopback can answer itself
            raise ConnectionError("nothing listens there")
        self.addresses = line.getsockname()[0], line.getpeername()[0]
        self._gate.halt("the link was down")
        self._written_s = time.monotonic()
        latency_ms = round((self._written_s - started_s) * 1000, 1)
        self.update(tcp_connected=True, last_error=None, latency_ms=latency_ms)
        self.attempted.set()

    async def _serve(self, line: socket.socket) -> None:
        while True:
            self._wake.clear()
            self._read(line)
            now_s = time.monotonic()
            # Behind bytes that are still under way, a command would arrive joined to them.
            is_clear = not _unacknowledged_bytes(line)
            if is_clear:
                if not self.status.tcp_connected:  # a stall has just ended
                    self._gate.note_arrival(now_s)
                self.update(tcp_connected=True, last_error=None)
                if command := self._gate.due(now_s):
                    line.sendall(command.encode())
                    self._written_s, self._writes = now_s, self._writes + 1
                    self._last_written = command
                    self._answer(command, was_written=True)
            elif now_s - self._written_s > _STALLED_S:
                self._go_down(f"the robot at {self.status.target_host} has stopped answering")
            self._answer_the_dropped()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_IDLE_TICK_S if self._gate.is_idle else _BUSY_TICK_S):
                    await self._wake.wait()

    def _leave_stopped(self, line: socket.socket) -> None:
        """The system still delivers what is under way after a close, so a stop has to be last."""
        if self._last_written != STOP:
            with contextlib.suppress(OSError):
                line.send(STOP.encode())

    def _read(self, line: socket.socket) -> None:
        try:
            data = line.recv(4096)
        except BlockingIOError:
            return
        if not data:
            raise ConnectionError("it closed the connection")
        self.incoming = data.decode(errors="replace")
        self.status = self.status._replace(last_tcp_message_at=datetime.now(UTC))
        self._notify("incoming")

    def _go_down(self, problem: str | None) -> None:
        if self.status.tcp_connected:
            self.halt("the link was down")
        self.update(tcp_connected=False, last_error=problem)
        for command in list(self._senders):
            self._answer(command, was_written=False)

    def _answer_the_dropped(self) -> None:
        for command in self._senders.keys() - set(self._gate.waiting):
            self._answer(command, was_written=False)

    def _answer(self, command: str, *, was_written: bool) -> None:
        for sender in self._senders.pop(command, ()):
            if not sender.done():
                sender.set_result(was_written)
