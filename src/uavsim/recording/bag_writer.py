"""Writes ROS 2 messages to an MCAP file, on a thread of its own."""

import fcntl
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from mcap.records import Channel, Header, Metadata, Schema

from uavsim import __version__
from uavsim.errors import UnavailableError
from uavsim.recording.appending import create_new, write_failure
from uavsim.recording.cdr import MessageType
from uavsim.recording.mcap_index import seal
from uavsim.recording.mcap_records import MAGIC, Entry, packed, packed_chunk

Messages = Iterable[tuple[str, MessageType, object]]  # each with its topic

FORMAT_VERSION = "1"
METADATA_NAME = "uavsim"
_FLUSH_S = 0.2
_CHUNK_BYTES = 2**18
_MOST_QUEUED = 1000  # under a second's work
_HUNG_S = 1.0  # a disk that takes longer over one write is not just slow
MOST_HELD_FRAMES = 15_000  # for a disk that hangs: five minutes at 50 Hz
DISK_HANGS = "the disk does not answer"


class BagWriter:
    """When the file cannot be written, `error` says why, and what was written stays readable."""

    def __init__(self, path: Path, metadata: Mapping[str, str], vehicles: int = 1) -> None:
        """The more `vehicles` a call of `write` describes, the fewer calls may wait."""
        self._most_queued = max(2, _MOST_QUEUED // max(1, vehicles))
        self._file = create_new(path, "a recording")
        self._lock = path.open("rb")  # tells readers not to mend the file; a kill releases it
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        # A path on the command line may hold bytes that are not UTF-8.
        texts = {key: text.encode(errors="replace").decode() for key, text in metadata.items()}
        about = Metadata(METADATA_NAME, {"format_version": FORMAT_VERSION, **texts})
        try:
            self._file.append(MAGIC + packed(Header("ros2", f"uavsim {__version__}"), about))
        except OSError as error:
            self._file.close()
            self._lock.close()
            path.unlink()
            raise UnavailableError(write_failure(path, error)) from None
        self.path = path
        self.error: str | None = None
        self.stored = 0  # calls of `write` that have reached the file
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}
        self._counts = Counter[int]()
        self._queue: deque[tuple[int, Callable[[], Messages]]] = deque()
        self._changed = threading.Condition()
        self._closed = False
        self._storing_since_s: float | None = None
        self._thread = threading.Thread(target=self._run, name="recording", daemon=True)
        self._thread.start()

    def write(self, time_ns: int, messages: Callable[[], Messages]) -> None:
        """`messages` is called later, on the writer's thread. Times must not fall.

        It waits only for a caller that is far ahead of the disk.
        """
        with self._changed:
            self._changed.wait_for(lambda: self._closed or len(self._queue) < self._most_queued)
            if not self._closed:
                self._queue.append((time_ns, messages))
                self._changed.notify_all()

    def write_live(self, time_ns: int, messages: Callable[[], Messages]) -> None:
        """For a caller that cannot wait for a disk that hangs. The calls are then held in memory,
        and one too many ends the recording.
        """
        with self._changed:
            wanted = max(self._most_queued, len(self._queue) - 1)  # so that a backlog shrinks
            while not self._closed and len(self._queue) >= wanted and self.stalled_s < _HUNG_S:
                self._changed.wait(_HUNG_S / 10)
            if not self._closed and len(self._queue) >= MOST_HELD_FRAMES:
                self.error, self._closed = f"cannot write {self.path}: {DISK_HANGS}", True
            if not self._closed:
                self._queue.append((time_ns, messages))
                self._changed.notify_all()

    @property
    def stalled_s(self) -> float:
        """How long the disk has taken over the write in hand."""
        since_s = self._storing_since_s
        return 0.0 if since_s is None else time.monotonic() - since_s

    def close(self) -> None:
        """Waits for what is queued, and for the index."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join()

    def _run(self) -> None:
        try:
            while self._write_chunk():
                pass
        except Exception as error:
            self.error = self.error or write_failure(self.path, error)
        with self._changed:
            self._closed = True
            self._queue.clear()
            self._changed.notify_all()
        self._file.close()
        try:
            seal(self.path)
        except OSError as error:
            self.error = self.error or write_failure(self.path, error)
        finally:
            self._lock.close()

    def _write_chunk(self) -> bool:
        entries: list[Entry] = []
        calls = size_bytes = 0
        due_s = None
        while size_bytes < _CHUNK_BYTES:
            left_s = None if due_s is None else due_s - time.monotonic()
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._closed, left_s)
                if not self._queue or (left_s is not None and left_s <= 0):
                    break
                time_ns, messages = self._queue.popleft()
                self._changed.notify_all()
            due_s = due_s or time.monotonic() + _FLUSH_S
            calls += 1
            for topic, kind, message in messages():
                channel, data = self._channel(topic, kind), kind.encode(message)
                entries.append(Entry(channel, self._counts[channel], time_ns, data))
                self._counts[channel] += 1
                size_bytes += len(data)
        if entries:
            # A full chunk has another close behind it.
            self._store(packed_chunk(entries), sync=size_bytes < _CHUNK_BYTES)
        self.stored += calls
        return calls > 0

    def _store(self, record: bytes, sync: bool = False) -> None:
        self._storing_since_s = time.monotonic()
        try:
            self._file.append(record)
            if sync:
                self._file.sync()
        finally:
            self._storing_since_s = None

    def _channel(self, topic: str, kind: MessageType) -> int:
        if kind.name not in self._schemas:
            self._schemas[kind.name] = number = len(self._schemas) + 1
            self._store(packed(Schema(number, kind.schema.encode(), "ros2msg", kind.name)))
        if topic not in self._channels:
            self._channels[topic] = number = len(self._channels) + 1
            qos = {"offered_qos_profiles": ""}
            self._store(packed(Channel(number, topic, "cdr", qos, self._schemas[kind.name])))
        return self._channels[topic]
