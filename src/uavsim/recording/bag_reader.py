"""Reads a recording that `BagWriter` wrote, or is writing, a chunk at a time."""

import bisect
import contextlib
import os
import struct
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode as Op
from mcap.records import Channel, Chunk, Metadata, Schema

from uavsim.errors import InputError, quoted
from uavsim.recording.bag_writer import FORMAT_VERSION, METADATA_NAME
from uavsim.recording.cdr import MessageType
from uavsim.recording.mcap_index import body_of, mend, summary_span, walk
from uavsim.recording.mcap_records import (
    DAMAGE,
    MAGIC,
    MOST_RECORD_BYTES,
    PREFIX,
    Entry,
    entries_of,
    stream_of,
)

_CHUNK_PLACE = struct.Struct("<16xQQ")  # in a chunk index; `ChunkIndex.read` is ten times slower


class BagReader:
    """A file that a killed writer left is given its index first, where the disk allows."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.metadata: dict[str, str] = {}
        self.channels: dict[str, int] = {}  # by topic
        self._schemas: dict[int, MessageType] = {}
        self._types: dict[int, MessageType] = {}
        self._starts, self._ends = array("Q"), array("Q")  # of the chunks
        self._walked = len(MAGIC)
        self._cached: tuple[int, list[Entry]] = (-1, [])
        with self._reading():
            with contextlib.suppress(OSError, *DAMAGE):
                mend(path)
            self._file = path.open("rb", buffering=0)
        try:
            with self._reading():
                self._load()
        except InputError:
            self.close()
            raise

    def close(self) -> None:
        self._file.close()

    def __len__(self) -> int:
        """In chunks."""
        return len(self._starts)

    def refresh(self) -> None:
        """Finds the chunks that were written since."""
        with self._reading():
            for op, start, end in walk(self._file.fileno(), self._walked):
                if op == Op.CHUNK:
                    self._starts.append(start)
                    self._ends.append(end)
                elif op != Op.MESSAGE_INDEX:
                    self._learn(op, body_of(self._file.fileno(), start, end))
                self._walked = end

    def entries(self, chunk: int, topic: str | None = None) -> list[Entry]:
        number, entries = self._cached
        if number != chunk:
            with self._reading():
                entries = list(self._unpack(chunk))
            self._cached = chunk, entries
        channel = self.channels.get(topic or "")
        return [entry for entry in entries if topic is None or entry.channel == channel]

    def last_until(self, topic: str, field: str, value: int) -> Entry:
        """The last whose `number` or `time_ns` is at most `value`, or else the first.

        Every chunk must have the topic.
        """

        def key(entry: Entry) -> int:
            return int(getattr(entry, field))

        def first_key(chunk: int) -> int:
            with self._reading():
                for entry in self._unpack(chunk):
                    if entry.channel == self.channels.get(topic):
                        return key(entry)
            raise InputError(f"{self.path} is damaged: a chunk lacks {topic}")

        near = max(0, self._cached[0])
        for chunk in range(near, min(near + 2, len(self))):  # playback goes on from where it was
            entries = self.entries(chunk, topic)
            if entries and key(entries[0]) <= value <= key(entries[-1]):
                break
        else:
            after = bisect.bisect_right(range(len(self)), value, key=first_key)
            entries = self.entries(max(0, after - 1), topic)
        return entries[max(0, bisect.bisect_right(entries, value, key=key) - 1)]

    def decode(self, entry: Entry) -> dict[str, Any]:
        """A message of one of uavsim's own types, by the schema that the file holds."""
        with self._reading():
            return self._types[entry.channel].decode(entry.data)

    def _unpack(self, chunk: int) -> Iterator[Entry]:
        body = body_of(self._file.fileno(), self._starts[chunk], self._ends[chunk])
        return entries_of(Chunk.read(body))

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}") from None
        except DAMAGE as error:
            raise InputError(
                f"{self.path} is damaged: {str(error) or 'a record is cut short'}"
            ) from None

    def _load(self) -> None:
        file = self._file.fileno()
        if self._file.read(len(MAGIC)) != MAGIC:
            raise InputError(f"{self.path} is not an MCAP file")
        for op, start, end in walk(file):
            if op == Op.METADATA:
                self._learn(op, body_of(file, start, end))
            elif op != Op.HEADER:
                break
        if (version := self.metadata.get("format_version")) is None:
            raise InputError(f"{self.path} is not a recording as uavsim writes it")
        if version != FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format version {quoted(version)}, "
                f"and this uavsim reads version {FORMAT_VERSION}"
            )
        if not (span := summary_span(file)):
            self.refresh()
            return
        summary, end = os.pread(file, span[1] - span[0], span[0]), 0
        while end < len(summary):
            op, length = PREFIX.unpack_from(summary, end)
            at, end = end + PREFIX.size, end + PREFIX.size + length
            if op == Op.CHUNK_INDEX:
                start, length = _CHUNK_PLACE.unpack_from(summary, at)
                if length > MOST_RECORD_BYTES:
                    raise ValueError("its index is wrong")
                self._starts.append(start)
                self._ends.append(start + length)
            else:
                self._learn(op, stream_of(summary[at:end]))
        self._walked = span[1]

    def _learn(self, op: int, body: ReadDataStream) -> None:
        if op == Op.SCHEMA:
            schema = Schema.read(body)
            self._schemas[schema.id] = MessageType(schema.name, schema.data.decode())
        elif op == Op.CHANNEL:
            channel = Channel.read(body)
            self.channels[channel.topic] = channel.id
            self._types[channel.id] = self._schemas[channel.schema_id]
        elif op == Op.METADATA and (about := Metadata.read(body)).name == METADATA_NAME:
            self.metadata = about.metadata
