"""Reads a real Detour over HTTP. Nothing here can change its state."""

import contextlib
import threading
import time
from http.client import HTTPConnection, HTTPException, HTTPResponse
from urllib.parse import urlsplit

from uavsim.control.messages import DetourReading
from uavsim.errors import InputError, UnavailableError, quoted
from uavsim.estimation.detour_wire import parse_reading
from uavsim.geometry.number_checks import require_positive

MOST_REPLY_BYTES = 4096  # a reply has about 100


class DetourClient(contextlib.AbstractContextManager["DetourClient", None]):
    """Keeps its connection open, and uses no proxy or redirect. For one thread at a time."""

    def __init__(self, base_url: str, timeout_s: float = 0.2) -> None:
        require_positive("timeout_s", timeout_s)
        try:
            address = urlsplit(base_url)
            extras = address.query or address.username or not base_url.isascii()
            if address.scheme != "http" or not address.hostname or extras:
                raise ValueError(base_url)
            port = HTTPConnection.default_port if address.port is None else address.port
            self._connection = HTTPConnection(address.hostname, port, timeout_s)
        except (ValueError, HTTPException):
            raise InputError(f"{quoted(base_url)} should be like http://HOST:4321") from None
        self.base_url = base_url
        self.timeout_s = timeout_s
        self._path = address.path.rstrip("/") + "/getPos"

    def read(self) -> DetourReading:
        """Raises UnavailableError without a well-formed reply. That may still hold an `error`."""
        try:
            return parse_reading(self._fetch())
        except (HTTPException, OSError, ValueError) as error:
            self.close()  # or the unread rest would be taken for the next reply
            # What http.client could not parse is in its message, as the server sent it.
            reason = quoted(error) if isinstance(error, HTTPException) else error
            raise UnavailableError(f"Detour at {self.base_url}: {reason}") from None

    def close(self) -> None:
        self._connection.close()

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _fetch(self) -> bytes:
        deadline_s = time.monotonic() + self.timeout_s
        with self._ask() as response:
            if response.status != 200:
                raise InputError(f"answered with status {response.status}")
            body = b""
            while piece := response.read1(MOST_REPLY_BYTES):
                body += piece
                if len(body) > MOST_REPLY_BYTES:
                    raise InputError(f"the reply is longer than {MOST_REPLY_BYTES} bytes")
                if time.monotonic() > deadline_s:
                    raise TimeoutError("the reply came too slowly")
        return body

    def _ask(self) -> HTTPResponse:
        reused = self._connection.sock is not None
        try:
            self._connection.request("GET", self._path)
            return self._connection.getresponse()
        except ConnectionError:
            if not reused:
                raise
        self.close()  # the server had dropped the idle connection
        return self._ask()


class DetourPoller(contextlib.AbstractContextManager["DetourPoller", None]):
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
