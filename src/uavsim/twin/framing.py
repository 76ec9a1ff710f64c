"""Where one message ends and the next begins in a TCP stream."""

import re
from dataclasses import dataclass
from typing import Literal

from uavsim.twin.codec import LARGEST_MESSAGE_BYTES

# `json` reads objects on lines, back to back or indented, and writes one a line.
# The others put a 4-byte length first, big-endian or little-endian.
Framing = Literal["json", "length", "length-le"]
FRAMINGS: tuple[Framing, ...] = ("json", "length", "length-le")

_NOT_BETWEEN = re.compile(rb"[^ \t\r\n\0\xef\xbb\xbf]")  # the last three are a BOM
_MARK = re.compile(rb'[{}"\n]')
_MARK_IN_TEXT = re.compile(rb'["\\\n]')
_AFTER_JUNK = re.compile(rb"[{\n]")
_OPEN, _CLOSE, _QUOTE, _BACKSLASH, _NEWLINE = b'{}"\\\n'


@dataclass(frozen=True)
class Oversized:
    """Stands for a message past the size limit, as soon as that is known. Its bytes are dropped."""


def _byte_order(framing: Framing) -> Literal["little", "big"]:
    return "little" if framing == "length-le" else "big"


def pack(payload: bytes, framing: Framing = "json") -> bytes:
    if framing == "json":
        return payload + b"\n"
    return len(payload).to_bytes(4, _byte_order(framing)) + payload


class Splitter:
    """Gives the same pieces however the stream is cut, in linear time and bounded memory.

    A broken message comes out as a piece too, for the parser to name its fault. It ends at a line
    end inside a string, or before a line that starts with `{` unless a colon leads to it.
    """

    def __init__(self, framing: Framing = "json") -> None:
        self._framing = framing
        self._held = bytearray()
        self._to_skip = 0
        self._begin()

    def _begin(self) -> None:
        self._started = self._in_text = self._escaped = self._line_start = self._dropping = False
        self._depth = 0
        self._value_due = False  # some printers put the brace of a value on its own line

    def feed(self, data: bytes) -> list[bytes | Oversized]:
        return self._by_braces(data) if self._framing == "json" else self._by_length(data)

    @property
    def unfinished(self) -> bytes:
        return bytes(self._held)

    def _by_length(self, data: bytes) -> list[bytes | Oversized]:
        pieces: list[bytes | Oversized] = []
        held = self._held
        held += data
        while True:
            skipped = min(self._to_skip, len(held))
            self._to_skip -= skipped
            del held[:skipped]
            if len(held) < 4:
                return pieces
            size = int.from_bytes(held[:4], _byte_order(self._framing))
            if size > LARGEST_MESSAGE_BYTES:
                pieces.append(Oversized())
            elif len(held) >= 4 + size:
                pieces.append(bytes(held[4 : 4 + size]))
            else:
                return pieces
            self._to_skip = 4 + size

    def _by_braces(self, data: bytes) -> list[bytes | Oversized]:
        pieces: list[bytes | Oversized] = []
        at = 0
        while at < len(data):
            if not self._started:
                if not (first := _NOT_BETWEEN.search(data, at)):
                    break
                at = first.start()
            end = self._scan(data, at)
            if not self._dropping:
                self._held += data[at:end]
                if len(self._held) > LARGEST_MESSAGE_BYTES:
                    pieces.append(Oversized())
                    self._held.clear()
                    self._dropping = True
            if end is None:
                break
            if not self._dropping:
                pieces.append(bytes(self._held))
            self._held.clear()
            self._begin()
            at = end
        return pieces

    def _scan(self, data: bytes, at: int) -> int | None:
        """Where the piece in hand ends, or None if it goes on past `data`."""
        if not self._started:
            self._started, self._depth = True, int(data[at] == _OPEN)
            at += 1
        if not self._depth:
            found = _AFTER_JUNK.search(data, at)
            return found.start() if found else None
        while at < len(data):
            if self._escaped:
                self._escaped = False
                at += data[at] != _NEWLINE
                continue
            if self._line_start and data[at] == _OPEN and not self._value_due:
                return at
            found = (_MARK_IN_TEXT if self._in_text else _MARK).search(data, at)
            self._line_start = False
            if not self._in_text:
                plain = data[at : found.end() if found else None].rstrip()
                self._value_due = plain.endswith(b":") if plain else self._value_due
            if not found:
                break
            mark, at = data[found.start()], found.end()
            if mark == _NEWLINE:
                if self._in_text:
                    return at
                self._line_start = True
            elif mark == _QUOTE:
                self._in_text = not self._in_text
            elif mark == _BACKSLASH:
                self._escaped = True
            else:
                self._depth += 1 if mark == _OPEN else -1
                if not self._depth:
                    return at
        return None
