"""Packs and unpacks single records and chunks of an MCAP file (https://mcap.dev/spec).

mcap's own `Writer` is not used: it keeps the index in memory, which grows while it records, and it
puts schemas inside chunks, where only a pass through all messages finds them after a kill.
"""

import io
import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import zstandard
from mcap.data_stream import ReadDataStream, RecordBuilder
from mcap.exceptions import McapError
from mcap.records import Chunk, McapRecord, Message, MessageIndex
from mcap.stream_reader import get_chunk_data_stream

MAGIC = b"\x89MCAP0\r\n"
PREFIX = struct.Struct("<BQ")  # of every record: its opcode and length
MOST_RECORD_BYTES = 2**26
DAMAGE = (ValueError, LookupError, OverflowError, struct.error, McapError, zstandard.ZstdError)


class Entry(NamedTuple):
    channel: int
    number: int  # on its channel, from 0
    time_ns: int
    data: bytes


def packed(*records: McapRecord) -> bytes:
    builder = RecordBuilder()
    for record in records:
        record.write(builder)
    return bytes(builder.end())


def stream_of(data: bytes) -> ReadDataStream:
    return ReadDataStream(io.BytesIO(data))


def packed_chunk(entries: Sequence[Entry]) -> bytes:
    """A chunk and the message indexes that follow it."""
    builder = RecordBuilder()
    places: dict[int, list[tuple[int, int]]] = {}
    for channel, number, time_ns, data in entries:
        places.setdefault(channel, []).append((time_ns, builder.count))
        Message(channel, time_ns, data, time_ns, number).write(builder)
    plain = builder.end()
    chunk = Chunk(
        compression="zstd",
        data=zstandard.compress(plain, 1),
        message_start_time=entries[0].time_ns,
        message_end_time=entries[-1].time_ns,
        uncompressed_crc=zlib.crc32(plain),
        uncompressed_size=len(plain),
    )
    return packed(chunk, *(MessageIndex(*pair) for pair in places.items()))


def entries_of(chunk: Chunk) -> Iterator[Entry]:
    """The messages of a chunk, each parsed when it is asked for. It may raise any of `DAMAGE`."""
    size_bytes = zstandard.frame_content_size(chunk.data)
    if chunk.compression != "zstd" or not 0 <= size_bytes <= MOST_RECORD_BYTES:
        raise ValueError("a chunk is not as uavsim writes it")
    stream, _ = get_chunk_data_stream(chunk, validate_crc=True)
    while stream.count < size_bytes:
        message = Message.read(stream, PREFIX.unpack(stream.read(PREFIX.size))[1])
        yield Entry(message.channel_id, message.sequence, message.log_time, message.data)
