"""One client of the hub, whatever carries its bytes: its handshake, its backlog, its timeouts."""

import asyncio
import math
import secrets
from collections.abc import Callable

from uavsim.api.operator import hub_protocol as protocol
from uavsim.errors import InputError, UavsimError

WEB_SOCKETS, EVENT_STREAM, LONG_POLLING = "WebSockets", "ServerSentEvents", "LongPolling"

MOST_BACKLOG_BYTES = 2**20
HANDSHAKE_S = 15.0
PING_S = 5.0
SILENCE_S = 30.0  # Microsoft's clients ping each 15 s
POLL_S = 2.0  # short, because the next poll is the only sign that the client lives
POLL_GAP_S = 3.0
PROBE_S, ANSWER_S = 2.0, 3.0  # as a WebSocket's own pings


class HubConnection:
    def __init__(
        self,
        clock: Callable[[], float],
        on_call: Callable[["HubConnection", protocol.Call], None],
        on_close: Callable[["HubConnection"], None],
    ) -> None:
        self.id, self.token = secrets.token_urlsafe(16), secrets.token_urlsafe(16)
        self.transport = self.client_id = ""
        self.wants_replay = False
        self.frames: asyncio.Task[None] | None = None
        self.closed = asyncio.Event()
        self.frame: bytes = b""  # outside the backlog: a slow client just gets fewer of them
        self._clock, self._on_call, self._on_close = clock, on_call, on_close
        self._parser = protocol.Parser()
        self._backlog = bytearray()
        self._ready = asyncio.Event()
        self._has_pinged = False
        self._polls = 0
        self._probed_s = math.inf
        self._opened_s = self._heard_s = self._sent_s = self._polled_s = clock()

    def receive(self, data: bytes) -> None:
        self._heard_s, self._probed_s = self._clock(), math.inf
        try:
            for message in self._parser.feed(data):
                if self.closed.is_set():
                    return
                if message is protocol.Signal.HANDSHAKE:
                    self.send(protocol.HANDSHAKE_ACCEPTED)
                elif message is protocol.Signal.PING:
                    self._has_pinged = True
                elif message is protocol.Signal.CLOSE:
                    self.close()
                else:
                    self._answer(message)
        except InputError as error:
            self.close(str(error))

    def _answer(self, call: protocol.Call) -> None:
        failure = ""
        try:
            self._on_call(self, call)
        except UavsimError as error:
            failure = str(error)
        if call.invocation_id:
            self.send(protocol.completion(call.invocation_id, failure))

    def send(self, record: bytes) -> None:
        if self.closed.is_set():
            return
        if len(self._backlog) + len(record) > MOST_BACKLOG_BYTES:
            self._backlog.clear()
            self.close("The client reads too slowly.", allow_reconnect=True)
            return
        self._backlog += record
        self._sent_s = self._clock()
        self._ready.set()

    def send_frame(self, record: bytes) -> None:
        self.frame = record
        self._ready.set()

    async def take(self) -> bytes:
        """Waits for what is to be sent. Empty once it is closed and all has been taken."""
        while not (self._backlog or self.frame or self.closed.is_set()):
            self._ready.clear()
            await self._ready.wait()
        data, self.frame = bytes(self._backlog) + self.frame, b""
        self._backlog.clear()
        return data

    @property
    def is_polled(self) -> bool:
        return self._polls > 0

    def count_poll(self, change: int) -> None:
        """1 when a poll arrives, -1 when it ends."""
        self._polls += change
        self._polled_s = self._clock()

    def probe_liveness(self) -> None:
        """Ask a quiet event stream for a sign of life, while its client drives unattended."""
        is_quiet = self._clock() - self._heard_s >= PROBE_S
        if self.transport == EVENT_STREAM and is_quiet and self._probed_s == math.inf:
            self._probed_s = self._clock()
            self.send(protocol.LIVENESS_PROBE)

    def keep_alive(self) -> None:
        """Call it often: it pings, and closes a connection whose client has gone."""
        now_s = self._clock()
        if not self._parser.greeted and now_s - self._opened_s > HANDSHAKE_S:
            self.close(f"No handshake came within {HANDSHAKE_S:g} s.")
        elif now_s - self._probed_s > ANSWER_S:
            self.close(f"The client did not answer within {ANSWER_S:g} s.", allow_reconnect=True)
        elif self.transport == LONG_POLLING:
            if not self._polls and now_s - self._polled_s > POLL_GAP_S:
                self.close(f"No poll came for {POLL_GAP_S:g} s.", allow_reconnect=True)
        # Some WebSocket clients never ping. The socket's own pings watch over those.
        elif (self._has_pinged or self.transport == EVENT_STREAM) and (
            now_s - self._heard_s > SILENCE_S
        ):
            self.close(f"The client was silent for {SILENCE_S:g} s.", allow_reconnect=True)
        elif self._parser.greeted and now_s - self._sent_s >= PING_S:
            self.send(protocol.PING)

    def close(self, error: str = "", allow_reconnect: bool = False) -> None:
        if self.closed.is_set():
            return
        if error and self._parser.greeted:
            self._backlog += protocol.close(error, allow_reconnect)
        elif error:
            self._backlog += protocol.handshake_refused(error)
        self.frame = b""
        self.closed.set()
        self._ready.set()
        self._on_close(self)
