"""Frames of a 16×8 LED matrix: one byte a column from the viewer's left, bit 0 at the top."""

import struct

from uavsim.errors import InputError, quoted
from uavsim.sim.command import Values

COLUMNS, ROWS = 16, 8
PATTERN_KEY, FRAME_KEY = "led.pattern", "led.frame_hex"
WORDS = 4  # a frame travels as 32-bit words, which a command's floats hold exactly

_PICTURES = """
    smile            forward          left             stop             heart
    ................ .......##....... ......#......... ................ ....###..###....
    ...##......##... ......####...... .....##......... ###.###.###.###. ...##########...
    ...##......##... .....######..... ....###......... #....#..#.#.#.#. ...##########...
    ................ ....########.... ...##########... ###..#..#.#.###. ...##########...
    ..#..........#.. .......##....... ...##########... ..#..#..#.#.#... ....########....
    ...#........#... .......##....... ....###......... ..#..#..#.#.#... .....######.....
    ....########.... .......##....... .....##......... ###..#..###.#... ......####......
    ................ .......##....... ......#......... ................ .......##.......
"""


def lamp_of(column: int, row: int) -> int:
    """The bit of a body's lamps that lights an LED."""
    return column * ROWS + row


def _patterns() -> dict[str, bytes]:
    lines = (line.split() for line in _PICTURES.strip().splitlines())
    pictures = {name: rows for name, *rows in zip(*lines, strict=True)}
    pictures["back"] = pictures["forward"][::-1]
    pictures["right"] = [row[::-1] for row in pictures["left"]]
    pictures["clear"] = []
    return {
        name: bytes(
            sum(1 << bit for bit, row in enumerate(rows) if row[column] == "#")
            for column in range(COLUMNS)
        )
        for name, rows in pictures.items()
    }


PATTERNS = _patterns()
_NAMES = {frame: name for name, frame in PATTERNS.items()}


def _named(name: float | str) -> bytes:
    frame = PATTERNS.get(str(name).strip().lower())
    if frame is None:
        problem = f"should be one of {', '.join(sorted(PATTERNS))}, not {quoted(name)}"
        raise InputError(f"{PATTERN_KEY}: {problem}", PATTERN_KEY)
    return frame


def _spelled(text: float | str) -> bytes:
    try:
        frame = bytes.fromhex(text) if isinstance(text, str) else b""
    except ValueError:
        frame = b""
    if len(frame) != COLUMNS:
        problem = f"should be {COLUMNS} bytes in hexadecimal, not {quoted(text)}"
        raise InputError(f"{FRAME_KEY}: {problem}", FRAME_KEY)
    return frame


def asked_words(extensions: Values) -> list[float] | None:
    """The frame that a command asks for, if any. A spelled frame wins over a named one."""
    frame = _named(extensions[PATTERN_KEY]) if PATTERN_KEY in extensions else None
    if FRAME_KEY in extensions:
        frame = _spelled(extensions[FRAME_KEY])
    return None if frame is None else [float(word) for word in struct.unpack("<4I", frame)]


def shown(lamps_low: int, lamps_high: int) -> tuple[str, str]:
    """The name and the hexadecimal form of what a body's lamps show."""
    frame = struct.pack("<2q", lamps_low, lamps_high)
    return _NAMES.get(frame, "custom"), frame.hex()
