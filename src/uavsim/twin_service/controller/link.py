"""A controller's socket to a twin, and the file that keeps what comes back."""

import contextlib
import json
import select
import socket
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from uavsim.errors import InputError, UnavailableError, quoted
from uavsim.twin.codec import decode
from uavsim.twin.framing import FRAMINGS, Framing, Oversized, Splitter, pack

PATIENCE_S = 5.0
REPLIES_VERSION = 1

Document = dict[str, Any]


def parse_address(text: str, default_port: int) -> tuple[str, int]:
    with contextlib.suppress(ValueError):
        parts = urlsplit(f"//{text.strip()}")
        port = default_port if parts.port is None else parts.port
        if port and parts.hostname and parts.netloc == text.strip() and "@" not in text:
            return parts.hostname, port
    raise InputError(f"--to: should be HOST or HOST:PORT with a port above 0, not {quoted(text)}")


def parse_framing(text: str, *, udp: bool = False) -> Framing:
    if text not in FRAMINGS or (udp and text != "json"):
        raise InputError(f"--framing: is for TCP, and should be one of {', '.join(FRAMINGS)}")
    return text


class ReplyFile(contextlib.AbstractContextManager["ReplyFile", None]):
    """JSONL: a line with the format's version, then each message that the twin sent."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.failure = ""
        self._count = 0
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            self._stream = file.open("x", encoding="utf-8", errors="backslashreplace", buffering=1)
        except OSError as error:
            taken = isinstance(error, FileExistsError) and file.exists()
            problem = "exists, and is never overwritten" if taken else error.strerror
            raise InputError(f"{file}: {problem}") from None

    def __exit__(self, *_exception: object) -> None:
        with contextlib.suppress(OSError):  # every line was flushed, or `failure` says why not
            self._stream.close()
        if not self._count:
            self.file.unlink(missing_ok=True)

    def add(self, reply: Document) -> None:
        """A full disk ends the storing, not the drive."""
        if self.failure:
            return
        heading = [] if self._count else [{"msgType": "replies", "version": REPLIES_VERSION}]
        try:
            for document in (*heading, reply):
                line = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
                print(line, file=self._stream)
            self._count += 1
        except OSError as error:
            self.failure = (
                f"{self.file}: {error.strerror}; it holds the first {self._count} replies"
            )


class TwinConnection(contextlib.AbstractContextManager["TwinConnection", None]):
    def __init__(
        self,
        address: tuple[str, int],
        *,
        udp: bool = False,
        framing: Framing = "json",
        reply_port: int | None = None,
    ) -> None:
        self.name = f"{address[0]}:{address[1]}"
        self.is_udp, self._framing = udp, framing
        self._peer: tuple[Any, ...] = address
        self._splitter = Splitter(framing)
        self._hears_any_port = reply_port is not None
        try:
            self._socket = self._open_udp(address, reply_port) if udp else _open_tcp(address)
        except (OSError, UnicodeError) as error:
            raise self._failure(error) from None

    def _open_udp(self, address: tuple[str, int], reply_port: int | None) -> socket.socket:
        family, _, _, _, self._peer = socket.getaddrinfo(*address, type=socket.SOCK_DGRAM)[0]
        link = socket.socket(family, socket.SOCK_DGRAM)
        try:
            link.connect(self._peer)
            if reply_port is not None:
                # Only on the address that leads to the twin, which may answer from any port.
                own_host = link.getsockname()[0]
                link.close()
                link = socket.socket(family, socket.SOCK_DGRAM)
                link.bind((own_host, reply_port))
            link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**21)
        except OSError:
            link.close()
            raise
        link.settimeout(PATIENCE_S)
        return link

    def __exit__(self, *_exception: object) -> None:
        self._socket.close()

    def send(self, document: Document) -> None:
        payload = json.dumps(document, separators=(",", ":")).encode()
        try:
            if not self.is_udp:
                self._socket.sendall(pack(payload, self._framing))
            elif self._hears_any_port:
                self._socket.sendto(payload, self._peer)
            else:
                self._socket.send(payload)
        except OSError as error:
            raise self._failure(error) from None

    def receive(self, timeout_s: float) -> list[Document]:
        """What one read brings, or nothing once the time is up."""
        try:
            if not select.select([self._socket], [], [], max(timeout_s, 0))[0]:
                return []
            data, sender = self._socket.recvfrom(2**16)
        except OSError as error:
            raise self._failure(error) from None
        if self.is_udp:
            return [self._decoded(data)] if sender[0] == self._peer[0] else []
        if not data:
            raise UnavailableError(f"the twin at {self.name} closed the connection")
        return [self._decoded(piece) for piece in self._splitter.feed(data)]

    def _decoded(self, piece: bytes | Oversized) -> Document:
        with contextlib.suppress(InputError):
            if isinstance(piece, bytes):
                return decode(piece)
        raise UnavailableError(
            f"{self.name} sent something other than the twin's JSON; check --to and --framing"
        )

    def _failure(self, error: Exception) -> UnavailableError:
        problem = getattr(error, "strerror", None) or error
        refused = isinstance(error, ConnectionRefusedError)
        hint = "; start one with `rusim twin serve`" if refused else ""
        return UnavailableError(f"no link to a twin at {self.name}: {problem}{hint}")


def _open_tcp(address: tuple[str, int]) -> socket.socket:
    link = socket.create_connection(address, PATIENCE_S)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return link
