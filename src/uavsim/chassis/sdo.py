"""Expedited SDO transfers: their bytes, and a client that works through a list of them."""

import math
import struct
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from uavsim.chassis import cia
from uavsim.chassis.cia import Entry
from uavsim.chassis.frames import CanFrame

SDO_DATA = struct.Struct("<BHB4s")
WRITE, READ, WRITTEN, ABORT = 0x20, 0x40, 0x60, 0x80
KIND_MASK, EXPEDITED, SIZED = 0xE0, 0x02, 0x01
REPLY_TIMEOUT_S, TRIES = 0.1, 3


def with_value(kind: int, entry: Entry, value: int) -> bytes:
    """A write (`WRITE`), or the answer to a read (`READ`)."""
    command = kind | (4 - entry.size) << 2 | EXPEDITED | SIZED
    data = struct.pack("<" + entry.kind, value)
    return SDO_DATA.pack(command, entry.address, entry.subindex, data)


def value_of(entry: Entry, data: bytes) -> int:
    return int(struct.unpack_from("<" + entry.kind, data)[0])


class Transfer(NamedTuple):
    """A write of `value`, or else a read, which fails if it is not what is `expected`."""

    entry: Entry
    value: int | None = None
    expected: int | None = None


def written_and_read_back(entry: Entry, value: int) -> tuple[Transfer, Transfer]:
    return Transfer(entry, value), Transfer(entry, expected=value)


class SdoClient:
    """One node's transfers, one at a time. The first failure drops the rest."""

    def __init__(self, node: int, transfers: Iterable[Transfer] = ()) -> None:
        self.node = node
        self.values: dict[Entry, int] = {}  # as read
        self.failure = ""
        self._waiting = deque(transfers)
        self._sent_s, self._tries = -math.inf, 0

    @property
    def busy(self) -> bool:
        return bool(self._waiting)

    def request(self, now_s: float) -> CanFrame | None:
        """The frame to send now, if there is one."""
        if not self._waiting or now_s - self._sent_s < REPLY_TIMEOUT_S:
            return None
        entry, value, _ = self._waiting[0]
        if self._tries == TRIES:
            self._fail(f"does not answer for object {entry}")
            return None
        self._sent_s, self._tries = now_s, self._tries + 1
        if value is None:
            data = SDO_DATA.pack(READ, entry.address, entry.subindex, b"")
        else:
            data = with_value(WRITE, entry, value)
        return CanFrame(cia.SDO_REQUEST + self.node, data)

    def receive(self, frame: CanFrame) -> None:
        if frame.id != cia.SDO_REPLY + self.node or len(frame.data) != SDO_DATA.size:
            return
        if frame.remote or not self._waiting or not self._tries:
            return
        command, address, subindex, data = SDO_DATA.unpack(frame.data)
        entry, value, expected = self._waiting[0]
        if (address, subindex) != entry[:2]:
            return
        if command == ABORT:
            self._fail(f"refuses object {entry} (abort {int.from_bytes(data, 'little'):08X})")
        elif value is not None:
            if command == WRITTEN:
                self._next()
        elif command & KIND_MASK == READ and command & EXPEDITED:
            found = self.values[entry] = value_of(entry, data)
            if expected in (None, found):
                self._next()
            else:
                self._fail(f"holds {found:#x} in object {entry}, and should hold {expected:#x}")

    def _next(self) -> None:
        self._waiting.popleft()
        self._sent_s, self._tries = -math.inf, 0

    def _fail(self, reason: str) -> None:
        self.failure = reason
        self._waiting.clear()
