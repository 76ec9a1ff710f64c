"""A controller's conversation with a twin: one drive or one playback, which ends with stop."""

import contextlib
import math
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from uavsim.errors import InputError, UnavailableError
from uavsim.twin.codec import from_json
from uavsim.twin.faults import Code
from uavsim.twin.messages import Fault, InitConfig, Status
from uavsim.twin_service.controller.fields import Drive
from uavsim.twin_service.controller.link import PATIENCE_S, Document, TwinConnection
from uavsim.twin_service.sockets import LEASE_S

LOADING_S = 120.0  # a first start compiles the renderer
CLOSING_S = 60.0
_MOST_IN_FLIGHT = 16  # their replies fit any socket's buffer
_POLL_S = 0.1
_HARMLESS = (
    Code.NO_GPS,
    Code.OTHER_SCENE,
    Code.RULES,
    Code.REPEATED,
)  # we ask for GPS anywhere, and repeat stop
_REPEAT_S = 1.0
_KEEP_ALIVE_S = 5.0  # so that the twin keeps the run open while the car sends nothing
_EARLIEST_DATE_MS = 1e11  # 1973; a smaller time counts from something else than 1970


class _BusyError(UnavailableError):
    pass


class Watcher:
    """What a sender tells as it goes."""

    def reply(self, reply: Document) -> None:
        """Every message of the twin."""

    def answered(self, delay_s: float) -> None:
        """A frame came back, this long after its DriveData was due."""

    def played(self, frame_count: int) -> None:
        """One of a playback's frames came."""

    def fault(self, code: int, message: str) -> None:
        """Once for as long as the twin repeats it."""


@dataclass
class SendOutcome:
    expected: int = 0  # frames sent, or frames in the playback
    received: int = 0
    faults: dict[int, str] = field(default_factory=dict)  # the first message of each code


class TwinSender:
    def __init__(
        self, link: TwinConnection, watcher: Watcher, patience_s: float = PATIENCE_S
    ) -> None:
        self.outcome = SendOutcome()
        self.status = Status()
        self.interrupted = threading.Event()  # set it to end early, between two messages
        self._link, self._watcher, self._patience_s = link, watcher, patience_s
        self._awaited: dict[int, float] = {}  # when each seq was due, the oldest first
        self._heard_s = self._fed_s = time.monotonic()
        self._statuses = self._seq_id = 0
        self._is_playback = self._has_asked = False
        self._fault = self._inherited = Fault()

    def drive(
        self,
        init: InitConfig,
        drives: Iterable[Drive | None],
        speed: float = 1.0,
        first_ts: int | None = None,
        view: Document | None = None,
    ) -> None:
        """`speed` is infinite for as fast as the twin answers, and for a live source.

        `first_ts` is that of a file's first drive. It becomes `syncTimestamp`, unless `init` has
        one. Times that are no dates are moved to start there, or now.
        """
        sync_ms, shift_ms = init.session.sync_timestamp, 0
        if first_ts is not None and first_ts < _EARLIEST_DATE_MS:
            shift_ms = round(_now_ms() if sync_ms is None else sync_ms) - first_ts
        if sync_ms is None and first_ts is not None:
            session = init.session.model_copy(update={"sync_timestamp": first_ts + shift_ms})
            init = init.model_copy(update={"session": session})
        self._greet()
        with self._stopping():
            self._request(init.to_json() | {"timestamp": _now_ms()}, "ready")
            if not self.interrupted.is_set():
                start = self._command(action="start", mode={"type": "realtime"}, **view or {})
                self._request(start, "running")
                self._feed(drives, speed, shift_ms)

    def play_back(self, playback_id: str, speed: float = 1.0) -> None:
        self._is_playback = True
        self._greet()
        mode = {"type": "playback", "playbackId": playback_id}
        with self._stopping():
            if self.status.playback:  # left by another controller, and not at its start
                self._stop()
            start = self._command(mode=mode, playback={"action": "play", "playSpeed": speed})
            self._request(start, "playback")
            while (shown := self.status.playback) and not self.interrupted.is_set():
                self.outcome.expected = shown.frame_count
                if not shown.playing:
                    break
                self._listen(_POLL_S)

    def finish(self) -> Status:
        """Ends any controller's run. Returns the status from before."""
        self._greet()
        before = self.status
        self._stop({"msgType": "command", "action": "finish"})
        return before

    def _greet(self) -> None:
        self._link.send({"msgType": "status"})
        while not (self._statuses or self.interrupted.is_set()):
            self._listen(_POLL_S)

    def _feed(self, drives: Iterable[Drive | None], speed: float, shift_ms: int) -> None:
        start_s, start_ms = 0.0, None
        for drive in drives:
            self._keep_alive()
            self._listen(0)
            if drive is not None:
                if start_ms is None:
                    start_s, start_ms = time.monotonic(), drive["ts"]
                due_s = start_s + (drive["ts"] - start_ms) / 1000 / speed
                while not self.interrupted.is_set():
                    wait_s = due_s - time.monotonic()
                    if wait_s <= 0 and len(self._awaited) < _MOST_IN_FLIGHT:
                        self._awaited[drive["seq"]] = (
                            time.monotonic() if math.isinf(speed) else due_s
                        )
                        self.outcome.expected += 1
                        self._fed_s = time.monotonic()
                        self._link.send(drive | {"ts": drive["ts"] + shift_ms})
                        break
                    self._keep_alive()
                    self._listen(min(wait_s, _POLL_S) if wait_s > 0 else _POLL_S)
            if self.interrupted.is_set():
                break
            if self.status.state != "running" and self.status.error.code != Code.ABANDONED:
                raise UnavailableError(f"the twin's state changed to {self.status.state}")
        while self._awaited:
            self._listen(_POLL_S)

    def _keep_alive(self) -> None:
        if time.monotonic() - self._fed_s > _KEEP_ALIVE_S:
            self._fed_s = time.monotonic()
            self._link.send({"msgType": "status"})

    @contextlib.contextmanager
    def _stopping(self) -> Iterator[None]:
        try:
            yield
        except _BusyError:
            raise  # the task is another controller's
        except BaseException:
            with contextlib.suppress(UnavailableError):  # the first failure is the one to tell
                self._stop()
            raise
        self._stop()

    def _stop(self, command: Document | None = None) -> None:
        """Until the recording is stored. Only its controller is told so unasked."""
        stop = command or self._command(action="stop")
        self._link.send(stop)
        seen, sent_s = self._statuses, time.monotonic()
        end_s = sent_s + CLOSING_S
        while (
            self._statuses == seen
            or self.status.state not in ("stopped", "error")
            or self.status.recording.is_recording
        ):
            self._listen(_POLL_S)
            if (now_s := time.monotonic()) > end_s:
                raise UnavailableError(f"the twin did not stop within {CLOSING_S:g} s")
            if now_s - sent_s > _REPEAT_S:  # a datagram may be lost, and a seqId acts once
                self._link.send(stop)
                sent_s = now_s

    def _command(self, **parts: object) -> Document:
        self._seq_id += 1
        return {"msgType": "command", "timestamp": _now_ms(), "seqId": self._seq_id, **parts}

    def _request(self, message: Document, state: str) -> None:
        """Returns when the twin reports `state`, or on an interruption. A playback may pause."""
        name = message.get("action") or ("the playback" if "mode" in message else "init")
        seen, faults, sent_s = self._statuses, len(self.outcome.faults), time.monotonic()
        self._link.send(message)
        while not self.interrupted.is_set():
            if len(self.outcome.faults) > faults:
                problem = list(self.outcome.faults.values())[-1]
                raise UnavailableError(f"the twin found fault with {name}: {problem}")
            reached = "playback" if self.status.playback else self.status.state
            if self._statuses > seen and reached == state:
                return
            if time.monotonic() - sent_s > LOADING_S:
                raise UnavailableError(f"the twin was not {state} {LOADING_S:g} s after {name}")
            try:
                self._listen(_POLL_S)
            except _BusyError:
                # Over UDP, only its silence tells the twin that the last controller has gone.
                if not self._link.is_udp or time.monotonic() - sent_s > LEASE_S + _REPEAT_S:
                    raise
                time.sleep(2 * _POLL_S)
                self._link.send(message)

    def _listen(self, timeout_s: float) -> None:
        replies = self._link.receive(timeout_s)
        now_s = time.monotonic()
        for reply in replies:
            self._heard_s, self._has_asked = now_s, False
            self._watcher.reply(reply)
            if reply.get("msgType") == "frame":
                self._on_frame(reply.get("seq"), now_s)
            elif reply.get("msgType") == "status":
                self._on_status(reply)
        if replies:
            return
        for seq, due_s in list(self._awaited.items()):
            if now_s - due_s > self._patience_s:
                del self._awaited[seq]
        silence_s = now_s - self._heard_s
        if silence_s > (LOADING_S if self.status.state == "loading" else self._patience_s):
            raise UnavailableError(
                f"the twin at {self._link.name} has been silent for {silence_s:.0f} s; "
                "check the framing, the reply port and the twin's --allow"
            )
        if silence_s > self._patience_s / 2 and not self._has_asked:
            self._has_asked = True  # the protocol lets a twin speak only when something changes
            self._link.send({"msgType": "status"})

    def _on_frame(self, seq: object, now_s: float) -> None:
        if self._is_playback:
            self.outcome.received += 1
            self._watcher.played(self.outcome.expected)
        elif isinstance(seq, int) and seq in self._awaited:
            # The twin answers in order, so the older ones are lost.
            while (oldest := next(iter(self._awaited))) != seq:
                del self._awaited[oldest]
            self.outcome.received += 1
            self._watcher.answered(now_s - self._awaited.pop(seq))

    def _on_status(self, reply: Document) -> None:
        try:
            status = from_json(reply)
        except InputError as error:
            raise UnavailableError(f"the twin sent a broken status: {error}") from None
        assert isinstance(status, Status)
        fault = status.error
        if fault.code == Code.BUSY:
            raise _BusyError(f"the twin is busy: {fault.message}")
        if status.state == "loading":
            fault = Fault()  # it still shows the last task's
            self._inherited = self._inherited if self._is_playback else Fault()
        elif not self._statuses:
            self._inherited = fault
        if fault.code and fault not in (self._fault, self._inherited):
            if fault.code not in _HARMLESS:
                self.outcome.faults.setdefault(fault.code, fault.message)
            self._watcher.fault(fault.code, fault.message)
        self.status, self._fault = status, fault
        self._statuses += 1


def _now_ms() -> int:
    return round(1000 * time.time())
