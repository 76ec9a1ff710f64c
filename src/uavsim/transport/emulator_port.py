"""The emulated MCU's end of the line. Like a wire, it never waits and outlives any host."""

import os
import socket
import tty
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Self

from uavsim.errors import UnavailableError

READ_BYTES = 65536
SEND_BUFFER_BYTES = 16384  # so that a host that stalls does not come back to minutes of data


class EmulatorPort(ABC):
    """A line on which an emulated MCU serves a host. The host opens `name`."""

    name: str  # what `SerialPort` opens

    @abstractmethod
    def read(self) -> bytes:
        """Whatever the host has written. Never blocks."""

    @abstractmethod
    def write(self, data: bytes) -> None:
        """Send to the host. It never blocks: what nobody reads is dropped."""

    @abstractmethod
    def close(self) -> None:
        """Release the port. It may be called twice."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()


class PtyPort(EmulatorPort):
    """A pseudo-terminal, which a host opens like a serial device."""

    def __init__(self) -> None:
        try:
            # The host's end is held open too, or reads would fail between one host and the next.
            ours, hosts = os.openpty()
        except OSError as error:
            raise UnavailableError(f"no pseudo-terminal can be opened: {error}") from None
        tty.setraw(hosts)  # or it would echo our own bytes until a host sets it up
        os.set_blocking(ours, False)
        self.name = os.ttyname(hosts)
        self._ours = os.fdopen(ours, "r+b", buffering=0)
        self._hosts = os.fdopen(hosts, "rb", buffering=0)

    def read(self) -> bytes:
        """Whatever the host has written."""
        # One read stops at the terminal's 4 KiB, which may be in the middle of a frame.
        data = b""
        while len(data) < READ_BYTES and (piece := self._ours.read(READ_BYTES)):
            data += piece
        return data

    def write(self, data: bytes) -> None:
        """Send as much as the terminal's buffer takes."""
        if data:
            self._ours.write(data)  # writes what fits

    def close(self) -> None:
        """Close both ends of the terminal."""
        self._ours.close()
        self._hosts.close()


class LoopbackPort(EmulatorPort):
    """A TCP port on loopback. It serves one host at a time, and hangs up on any other."""

    def __init__(self) -> None:
        try:
            self._listener = socket.create_server(("127.0.0.1", 0))
        except OSError as error:
            raise UnavailableError(f"no loopback port can be opened: {error}") from None
        self._listener.setblocking(False)
        self._host: socket.socket | None = None
        self.name = f"socket://127.0.0.1:{self._listener.getsockname()[1]}"

    def read(self) -> bytes:
        """Whatever the host has written. It also accepts a new host."""
        data = self._drain()  # first, so that a host that has died makes way
        self._accept()
        return data or self._drain()

    def write(self, data: bytes) -> None:
        """Send to the host, if one is connected."""
        if self._host and data:
            # A host that has gone is left for `read` to find, which still gets its last bytes.
            with suppress(OSError):
                self._host.send(data)

    def close(self) -> None:
        """Hang up, and stop listening."""
        self._hang_up()
        self._listener.close()

    def _drain(self) -> bytes:
        data = b""
        while self._host and len(data) < READ_BYTES:
            try:
                piece = self._host.recv(READ_BYTES)
            except BlockingIOError:
                break
            except OSError:
                piece = b""
            if not piece:
                self._hang_up()
            data += piece
        return data

    def _accept(self) -> None:
        try:
            host, _address = self._listener.accept()
        except (BlockingIOError, ConnectionError):
            return
        if self._host:
            host.close()
            return
        host.setblocking(False)
        host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        host.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
        self._host = host

    def _hang_up(self) -> None:
        if self._host:
            self._host.close()
        self._host = None
