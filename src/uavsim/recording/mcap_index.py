"""Gives an MCAP file its index: when its writer closes it, or later if the writer was killed."""

import fcntl
import os
import shutil
import struct
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode as Op
from mcap.records import (
    Chunk,
    ChunkIndex,
    DataEnd,
    Footer,
    Metadata,
    MetadataIndex,
    Statistics,
    SummaryOffset,
)

from uavsim.recording.mcap_records import (
    DAMAGE,
    MAGIC,
    MOST_RECORD_BYTES,
    PREFIX,
    entries_of,
    packed,
    stream_of,
)

_DATA = frozenset((Op.HEADER, Op.SCHEMA, Op.CHANNEL, Op.CHUNK, Op.MESSAGE_INDEX, Op.METADATA))
_FOOTER = struct.Struct("<BQQQI8s")  # with the magic that ends the file


def walk(file: int, offset: int = len(MAGIC)) -> Iterator[tuple[int, int, int]]:
    """The opcode, start and end of each whole record of the data section."""
    size = os.fstat(file).st_size
    while len(prefix := os.pread(file, PREFIX.size, offset)) == PREFIX.size:
        op, length = PREFIX.unpack(prefix)
        end = offset + PREFIX.size + length
        if op not in _DATA or length > MOST_RECORD_BYTES or end > size:
            return
        yield op, offset, end
        offset = end


def body_of(file: int, start: int, end: int) -> ReadDataStream:
    return stream_of(os.pread(file, end - start - PREFIX.size, start + PREFIX.size))


def summary_span(file: int) -> tuple[int, int] | None:
    """None if the file has no index."""
    footer_at = os.fstat(file).st_size - _FOOTER.size
    if footer_at < 0:
        return None
    op, _, start, _, _, magic = _FOOTER.unpack(os.pread(file, _FOOTER.size, footer_at))
    return (start, footer_at) if (op, magic) == (Op.FOOTER, MAGIC) else None


def is_being_written(path: Path) -> bool:
    with path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def mend(path: Path) -> None:
    """Indexes a file that a dead writer left. It may raise `OSError`, having lost nothing."""
    with path.open("rb") as file:
        if summary_span(file.fileno()) or file.read(len(MAGIC)) != MAGIC:
            return
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        if not summary_span(file.fileno()):  # unless its writer has just finished
            seal(path)


def seal(path: Path) -> None:
    """The caller holds the file's lock. Bytes after the last whole record go to `PATH.rest`."""
    with path.open("r+b", buffering=0) as file:
        data_end = _whole_until(file.fileno())
        if os.fstat(file.fileno()).st_size > data_end:
            file.seek(data_end)
            with path.with_name(path.name + ".rest").open("ab") as rest:
                shutil.copyfileobj(file, rest)
                rest.flush()
                os.fsync(rest.fileno())
            file.truncate(data_end)
        ending = memoryview(_ending(file.fileno(), data_end))
        file.seek(data_end)
        try:
            while ending:
                ending = ending[file.write(ending) :]
        except OSError:
            file.truncate(data_end)
            raise
        os.fsync(file.fileno())


def _whole_until(file: int) -> int:
    """A last chunk counts if it is sound and all its message indexes follow it."""
    end, last_chunk, indexes = len(MAGIC), None, 0
    for op, start, end in walk(file):
        if op == Op.CHUNK:
            last_chunk, indexes = (start, end), 0
        indexes += op == Op.MESSAGE_INDEX
    if last_chunk:
        try:
            entries = entries_of(Chunk.read(body_of(file, *last_chunk)))
            if indexes < len({entry.channel for entry in entries}):
                return last_chunk[0]
        except DAMAGE:
            return last_chunk[0]
    return end


def _ending(file: int, data_end: int) -> bytes:
    """All that follows the data section: the summary, its offsets and the footer."""
    groups = dict.fromkeys((Op.SCHEMA, Op.CHANNEL, Op.CHUNK_INDEX, Op.METADATA_INDEX), b"")
    seen, messages = Counter[int](), Counter[int]()
    chunks: list[ChunkIndex] = []
    for op, start, end in walk(file):
        seen[op] += 1
        if op == Op.CHUNK:
            chunks.append(_index_of(Chunk.read(body_of(file, start, end)), start, end))
        elif op == Op.MESSAGE_INDEX:
            channel, size_bytes = struct.unpack("<HI", os.pread(file, 6, start + PREFIX.size))
            messages[channel] += size_bytes // 16  # a time and an offset each
            chunks[-1].message_index_offsets[channel] = start
            chunks[-1].message_index_length += end - start
        elif op == Op.METADATA:
            name = Metadata.read(body_of(file, start, end)).name
            groups[Op.METADATA_INDEX] += packed(MetadataIndex(start, end - start, name))
        elif op != Op.HEADER:
            groups[Op(op)] += os.pread(file, end - start, start)
    groups[Op.CHUNK_INDEX] = packed(*chunks)
    groups[Op.STATISTICS] = packed(
        Statistics(
            attachment_count=0,
            channel_count=seen[Op.CHANNEL],
            channel_message_counts=messages,
            chunk_count=len(chunks),
            message_count=messages.total(),
            message_start_time=chunks[0].message_start_time if chunks else 0,
            message_end_time=chunks[-1].message_end_time if chunks else 0,
            metadata_count=seen[Op.METADATA],
            schema_count=seen[Op.SCHEMA],
        )
    )
    closing = packed(DataEnd(0))
    summary_at, summary, offsets = data_end + len(closing), b"", []
    for op, group in groups.items():
        if group:
            offsets.append(SummaryOffset(op, summary_at + len(summary), len(group)))
            summary += group
    summary += packed(*offsets, Footer(summary_at, summary_at + len(summary), 0))[:-4]
    return closing + summary + zlib.crc32(summary).to_bytes(4, "little") + MAGIC


def _index_of(chunk: Chunk, start: int, end: int) -> ChunkIndex:
    return ChunkIndex(
        chunk_start_offset=start,
        chunk_length=end - start,
        compression=chunk.compression,
        compressed_size=len(chunk.data),
        uncompressed_size=chunk.uncompressed_size,
        message_start_time=chunk.message_start_time,
        message_end_time=chunk.message_end_time,
        message_index_offsets={},
        message_index_length=0,
    )
