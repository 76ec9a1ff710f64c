"""The server under load, as its clients see it, and the tally of what they did."""

import collections
import contextlib
import random
import socket
import struct
import time
from collections.abc import Callable
from urllib.parse import urlsplit

import httpx

from benchmarks.errors import BenchmarkError
from benchmarks.servers import Server

PATIENCE_S = 180  # the machine may be busy, and a kernel may need compiling


def await_true(condition: Callable[[], object], what: str, pause_s: float = 0.2) -> None:
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline_s:
            raise BenchmarkError(f"waited {PATIENCE_S} s for {what}")
        time.sleep(pause_s)


class Target:
    def __init__(self, server: Server, http: httpx.Client, seed: int) -> None:
        self.server, self.http = server, http
        self.runtime = server.url
        self.operator = server.await_address(r"browser at (\S+)/")
        self.twin = "//" + server.await_address(r"twin listens on (\S+)")
        self.random = random.Random(seed)
        self.done: collections.Counter[str] = collections.Counter()
        self.victims: list[str] = []  # the nodes that are killed again and again
        self.stalled = contextlib.ExitStack()  # clients that go when the round ends

    def ask(self, method: str, url: str, expected: int = 200, **options: object) -> httpx.Response:
        reply = self.http.request(method, url, **options)
        self.done["HTTP requests"] += 1
        if reply.status_code != expected:
            raise BenchmarkError(f"{method} {url} got {reply.status_code}: {reply.text[:300]}")
        return reply

    def post(self, path: str, **body: object) -> httpx.Response:
        return self.ask("POST", self._url(path), json=body)

    def get(self, path: str, **query: object) -> httpx.Response:
        return self.ask("GET", self._url(path), params=query)

    def fresh_name(self) -> str:
        """A server that keeps something for each name shows it only if names never repeat."""
        return f"soak-{self.random.getrandbits(48):012x}"

    def stall(self, url: str, data: bytes = b"") -> socket.socket:
        """A client that sends this, reads nothing, and goes with a FIN or a reset."""
        link = self.stalled.enter_context(socket.socket())
        link.settimeout(PATIENCE_S)
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
        if self.random.random() < 0.5:
            link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        link.connect(address(url))
        link.sendall(data)
        self.done["stalled clients"] += 1
        return link

    def _url(self, path: str) -> str:
        return (self.operator if path.startswith(("/api/", "/console/")) else self.runtime) + path


def address(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname, parts.port
