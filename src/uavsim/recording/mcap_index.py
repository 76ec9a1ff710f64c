"""Gives an MCAP file its index: when its writer closes it, or later if the writer was killed."""

import fcntl
import os
import shutil
import struct
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from uavsim.recording import mcap_records as mcap
from uavsim.recording.mcap_records import FOOTER, MAGIC, PREFIX, Op

_DATA = frozenset((Op.HEADER, Op.SCHEMA, Op.CHANNEL, Op.CHUNK, Op.MESSAGE_INDEX, Op.METADATA))


def walk(file: int, offset: int = len(MAGIC)) -> Iterator[tuple[int, int, int]]:
    """The opcode, start and end of each whole record of the data section."""
    size = os.fstat(file).st_size
    while len(prefix := os.pread(file, PREFIX.size, offset)) == PREFIX.size:
        op, length = PREFIX.unpack(prefix)
        end = offset + PREFIX.size + length
        if op not in _DATA or length > mcap.MOST_RECORD_BYTES or end > size:
            return
        yield op, offset, end
        offset = end


def body_of(file: int, start: int, end: int) -> bytes:
    return os.pread(file, end - start - PREFIX.size, start + PREFIX.size)


def summary_span(file: int) -> tuple[int, int] | None:
    """None if the file has no index."""
    footer_at = os.fstat(file).st_size - FOOTER.size
    if footer_at < 0:
        return None
    op, _, start, _, _, magic = FOOTER.unpack(os.pread(file, FOOTER.size, footer_at))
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
            if indexes < len(
                {entry.channel for entry in mcap.entries_of(body_of(file, *last_chunk))}
            ):
                return last_chunk[0]
        except ValueError:
            return last_chunk[0]
    return end


def _ending(file: int, data_end: int) -> bytes:
    kinds = (Op.SCHEMA, Op.CHANNEL, Op.CHUNK_INDEX, Op.METADATA_INDEX, Op.STATISTICS)
    groups = {int(op): bytearray() for op in kinds}
    seen, messages = Counter[int](), Counter[int]()
    span_ns = [0, 0]
    chunk: tuple[int, int, bytes] | None = None
    indexes: dict[int, int] = {}
    for op, start, end in _closed(walk(file), data_end):
        seen[op] += 1
        if op == Op.MESSAGE_INDEX:
            channel, size = struct.unpack("<HI", os.pread(file, 6, start + PREFIX.size))
            indexes[channel] = start
            messages[channel] += size // 16
            continue
        if chunk:
            groups[Op.CHUNK_INDEX] += mcap.chunk_index(*chunk, indexes, start)
        chunk, indexes = None, {}
        if op == Op.CHUNK:
            chunk = start, end - start, os.pread(file, 64, start + PREFIX.size)
            first_ns, span_ns[1] = struct.unpack_from("<QQ", chunk[2])
            span_ns[0] = first_ns if seen[op] == 1 else span_ns[0]
        elif op in (Op.SCHEMA, Op.CHANNEL):
            groups[op] += os.pread(file, end - start, start)
        elif op == Op.METADATA:
            name = mcap.sized(mcap.parts(body_of(file, start, end))[0])
            place = struct.pack("<QQ", start, end - start)
            groups[Op.METADATA_INDEX] += mcap.record(Op.METADATA_INDEX, place, name)
    counts = seen[Op.SCHEMA], seen[Op.CHANNEL], 0, seen[Op.METADATA], seen[Op.CHUNK]
    groups[Op.STATISTICS] += mcap.record(
        Op.STATISTICS,
        struct.pack("<QHIIIIQQ", messages.total(), *counts, *span_ns),
        mcap.sized(b"".join(struct.pack("<HQ", *pair) for pair in messages.items())),
    )
    closing = mcap.record(Op.DATA_END, bytes(4))
    summary_at, summary, offsets = data_end + len(closing), bytearray(), b""
    for op, group in groups.items():
        if group:
            place = struct.pack("<BQQ", op, summary_at + len(summary), len(group))
            offsets += mcap.record(Op.SUMMARY_OFFSET, place)
            summary += group
    summary += offsets + struct.pack("<BQQQ", Op.FOOTER, 20, summary_at, summary_at + len(summary))
    return closing + summary + struct.pack("<I", zlib.crc32(summary)) + MAGIC


def _closed(found: Iterator[tuple[int, int, int]], end: int) -> Iterator[tuple[int, int, int]]:
    yield from found
    yield Op.DATA_END, end, end
