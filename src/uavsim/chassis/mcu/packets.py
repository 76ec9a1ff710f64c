"""The bridge's framing: packets to bytes, and back out of a noisy stream."""

import struct
from typing import NamedTuple

from uavsim.chassis.mcu.crc import crc16
from uavsim.errors import InputError

MOST_PAYLOAD_BYTES = 1200

_START = b"\xbb\xaa"
_END = 0xEEEE
_HEAD = struct.Struct("<2sHBB")  # start, length, and its complement with the bytes swapped
_FIELDS = struct.Struct("<BIII")
_TAIL = struct.Struct("<HH")  # CRC, end
_HEAD_BYTES, _FIELD_BYTES, _TAIL_BYTES = _HEAD.size, _FIELDS.size, _TAIL.size
_HEAD_BY_LENGTH = {
    length: _HEAD.pack(_START, length, ~length >> 8 & 0xFF, ~length & 0xFF)
    for length in range(_FIELDS.size, MOST_PAYLOAD_BYTES + 1)
}
_LENGTH_BY_HEAD = {head: length for length, head in _HEAD_BY_LENGTH.items()}


class Packet(NamedTuple):
    command: int
    sequence: int  # 0 if unsolicited
    timestamp_ms: int = 0
    error: int = 0
    body: bytes = b""


def encode(
    command: int, sequence: int, timestamp_ms: int = 0, error: int = 0, body: bytes = b""
) -> bytes:
    """One whole frame. The arguments are a `Packet`'s fields; the timestamp wraps."""
    payload = _FIELDS.pack(command, sequence, timestamp_ms & 0xFFFFFFFF, error) + body
    if len(payload) > MOST_PAYLOAD_BYTES:
        raise InputError(f"a payload holds {MOST_PAYLOAD_BYTES} bytes, not {len(payload)}")
    return _HEAD_BY_LENGTH[len(payload)] + payload + _TAIL.pack(crc16(payload), _END)


class Parser:
    """Returns every good frame as soon as its last byte is in, whatever came before it.

    So an unfinished frame is given up once a whole good one follows its start. Otherwise a false
    length could hold back 1,200 bytes, which is over half a second of an idle link.
    """

    def __init__(self) -> None:
        self.corrupt_frames = 0  # stretches of skipped bytes
        self.skipped_bytes = 0
        self._rest = b""
        self._skipping = False

    def feed(self, data: bytes) -> list[Packet]:
        stream = self._rest + data
        size = len(stream)
        packets = []
        used = start = 0
        unfinished = size  # where the first frame that may yet turn out good starts
        while 0 <= start < size:
            length = _LENGTH_BY_HEAD.get(stream[start : start + _HEAD_BYTES])
            if length is None:
                if size - start < _HEAD_BYTES and _START.startswith(stream[start : start + 2]):
                    unfinished = min(unfinished, start)
            elif (end := start + _HEAD_BYTES + length + _TAIL_BYTES) > size:
                unfinished = min(unfinished, start)
            else:
                payload = stream[start + _HEAD_BYTES : end - _TAIL_BYTES]
                if _TAIL.unpack_from(stream, end - _TAIL_BYTES) == (crc16(payload), _END):
                    if start > used:
                        self._skip(start - used)
                    fields = (*_FIELDS.unpack_from(payload), payload[_FIELD_BYTES:])
                    packets.append(tuple.__new__(Packet, fields))  # half the cost of `_make`
                    self._skipping = False
                    used = start = end
                    unfinished = size
                    continue
            start = stream.find(_START[0], start + 1)
        if unfinished > used:
            self._skip(unfinished - used)
        self._rest = stream[unfinished:]
        return packets

    def discard_unfinished(self) -> None:
        """The stream has broken off: what comes next does not continue it."""
        if self._rest:
            self._skip(len(self._rest))
        self._rest = b""
        self._skipping = False

    def _skip(self, count: int) -> None:
        self.corrupt_frames += not self._skipping
        self.skipped_bytes += count
        self._skipping = True
