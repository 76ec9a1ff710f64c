"""The records of an MCAP file (https://mcap.dev/spec), as bytes."""

import enum
import struct
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import zstandard

MAGIC = b"\x89MCAP0\r\n"
PREFIX = struct.Struct("<BQ")  # of every record: its opcode and length
FOOTER = struct.Struct("<BQQQI8s")  # with the magic that ends the file
MOST_RECORD_BYTES = 2**26
_CHUNK = struct.Struct("<QQQI8sQ")
_MESSAGE = struct.Struct("<HIQQ")
_ZSTD = b"\4\0\0\0zstd"


class Op(enum.IntEnum):
    HEADER = 1
    FOOTER = 2
    SCHEMA = 3
    CHANNEL = 4
    MESSAGE = 5
    CHUNK = 6
    MESSAGE_INDEX = 7
    CHUNK_INDEX = 8
    STATISTICS = 11
    METADATA = 12
    METADATA_INDEX = 13
    SUMMARY_OFFSET = 14
    DATA_END = 15


class Entry(NamedTuple):
    channel: int
    number: int  # on its channel, from 0
    time_ns: int
    data: bytes


def record(op: Op, *parts: bytes) -> bytes:
    body = b"".join(parts)
    return PREFIX.pack(op, len(body)) + body


def records(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        op, length = PREFIX.unpack_from(data, at)
        at += PREFIX.size + length
        yield op, data[at - length : at]


def sized(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data


def text(*values: str) -> bytes:
    return b"".join(sized(value.encode(errors="replace")) for value in values)


def text_map(values: Mapping[str, str]) -> bytes:
    return sized(b"".join(text(*pair) for pair in values.items()))


def parts(data: bytes) -> list[bytes]:
    """Undoes a run of `sized`."""
    found, at = [], 0
    while at < len(data):
        start = at + 4
        at = start + struct.unpack_from("<I", data, at)[0]
        found.append(data[start:at])
    return found


def chunk(entries: Sequence[Entry]) -> bytes:
    """A chunk and the message indexes that follow it."""
    plain = bytearray()
    indexes: dict[int, bytearray] = {}
    for channel, number, time_ns, data in entries:
        indexes.setdefault(channel, bytearray()).extend(struct.pack("<QQ", time_ns, len(plain)))
        plain += record(Op.MESSAGE, _MESSAGE.pack(channel, number, time_ns, time_ns), data)
    packed = zstandard.compress(bytes(plain), 1)
    times_ns = entries[0].time_ns, entries[-1].time_ns
    head = _CHUNK.pack(*times_ns, len(plain), zlib.crc32(plain), _ZSTD, len(packed))
    return record(Op.CHUNK, head, packed) + b"".join(
        record(Op.MESSAGE_INDEX, struct.pack("<H", channel), sized(bytes(index)))
        for channel, index in indexes.items()
    )


def chunk_index(
    offset: int, length: int, head: bytes, indexes: Mapping[int, int], end: int
) -> bytes:
    """`head` is the start of the chunk's body, and its message indexes run to `end`."""
    start_ns, end_ns, plain_bytes, _, compression, packed_bytes = _CHUNK.unpack_from(head)
    return record(
        Op.CHUNK_INDEX,
        struct.pack("<QQQQ", start_ns, end_ns, offset, length),
        sized(b"".join(struct.pack("<HQ", *pair) for pair in indexes.items())),
        struct.pack("<Q8sQQ", end - offset - length, compression, packed_bytes, plain_bytes),
    )


def entries_of(body: bytes) -> list[Entry]:
    """Of a chunk. Raises `ValueError` if it is damaged."""
    try:
        _, _, plain_bytes, crc, compression, _ = _CHUNK.unpack_from(body)
        if compression != _ZSTD or plain_bytes > MOST_RECORD_BYTES:
            raise ValueError("a chunk is not as uavsim writes it")
        plain = zstandard.ZstdDecompressor().stream_reader(body[_CHUNK.size :]).read(plain_bytes)
        if zlib.crc32(plain) != crc:
            raise ValueError("a chunk fails its checksum")
        return [
            Entry._make((*_MESSAGE.unpack_from(message)[:3], message[_MESSAGE.size :]))
            for op, message in records(plain)
            if op == Op.MESSAGE
        ]
    except (struct.error, zstandard.ZstdError) as error:
        raise ValueError(f"a chunk cannot be unpacked: {error}") from None
