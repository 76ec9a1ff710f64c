"""Reads a real Detour over HTTP. Nothing here can change its state."""

import threading
import time
from typing import Self
from urllib.parse import urlsplit

import urllib3

from uavsim.control.messages import DetourReading
from uavsim.errors import InputError, UnavailableError, quoted
from uavsim.estimation.detour_wire import parse_reading
from uavsim.geometry.guards import require_positive

MOST_REPLY_BYTES = 4096  # a reply has about 100


class DetourClient:
    """Keeps its connection open, and uses no proxy, redirect or retry. For one thread at a time."""

    def __init__(self, base_url: str, timeout_s: float = 0.2) -> None:
        require_positive("timeout_s", timeout_s)
        try:
            address = urlsplit(base_url)
            if address.scheme not in ("http", "https") or address.query or address.username:
                raise ValueError(base_url)
            self._pool = urllib3.connection_from_url(base_url, timeout=timeout_s, retries=False)
        except ValueError:
            raise InputError(f"{quoted(base_url)} should be like http://HOST:4321") from None
        self.base_url = base_url
        self.timeout_s = timeout_s
        self._path = address.path.rstrip("/") + "/getPos"

    def read(self) -> DetourReading:
        """Raises UnavailableError without a well-formed reply. That may still hold an `error`."""
        try:
            return parse_reading(self._fetch())
        except (urllib3.exceptions.HTTPError, OSError, InputError) as error:
            raise UnavailableError(f"Detour at {self.base_url}: {error}") from None

    def close(self) -> None:
        self._pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _fetch(self) -> bytes:
        deadline_s = time.monotonic() + self.timeout_s
        response = self._pool.urlopen(
            "GET", self._path, redirect=False, preload_content=False, decode_content=False
        )
        try:
            if response.status != 200:
                raise InputError(f"answered with status {response.status}")
            body = b""
            while piece := response.read1(MOST_REPLY_BYTES):
                body += piece
                if len(body) > MOST_REPLY_BYTES:
                    raise InputError(f"the reply is longer than {MOST_REPLY_BYTES} bytes")
                if time.monotonic() > deadline_s:
                    raise TimeoutError("the reply came too slowly")
        except BaseException:
            response.close()  # or its unread rest would be taken for the next reply
            raise
        finally:
            response.release_conn()
        return body


class DetourPoller:
    """Polls on a thread of its own from construction until `close`, and owns the client."""

    def __init__(self, client: DetourClient, period_s: float = 0.01) -> None:
        require_positive("period_s", period_s)
        self.failure = ""  # why the last call failed, if it did
        self._client = client
        self._period_s = period_s
        self._latest: DetourReading | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._poll, name="detour-poller", daemon=True)
        self._thread.start()

    def latest(self) -> DetourReading | None:
        """The answer to the last call, or None if that failed. Never blocks."""
        return self._latest

    def close(self) -> None:
        self._closing.set()
        self._thread.join(3 * self._client.timeout_s)  # to connect, to be answered, to read
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _poll(self) -> None:
        while not self._closing.is_set():
            try:
                self._latest, self.failure = self._client.read(), ""
            except UnavailableError as error:
                self._latest, self.failure = None, str(error)
            self._closing.wait(self._period_s)
        self._latest = None
