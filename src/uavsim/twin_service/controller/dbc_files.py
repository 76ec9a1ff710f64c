"""Signals of a DBC file. Only the lines of a signal that is asked for have to be right."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import cantools.database
from cantools.database.can import Database, Message, Signal
from cantools.database.errors import Error as DbcError

from uavsim.errors import InputError, quoted
from uavsim.files.document import read_capped
from uavsim.params import did_you_mean

LARGEST_DBC_BYTES = 16 * 2**20
LARGEST_STANDARD_ID = 0x7FF
_NO_MESSAGE = "VECTOR__INDEPENDENT_SIG_MSG"  # it holds the signals that are in none
_EXTENDED, _ID_BITS = 2**31, 2**29 - 1

# One that is never closed ends where the next statement of these kinds begins.
_COMMENT = re.compile(
    r'^[ \t]*+CM_[ \t][^"\n]*+".*?'
    r'(?:"[ \t]*+;|(?<!\\)"[ \t]*+(?=//|$)|^(?=VAL_ \d|CM_ |BA_(?:DEF_)* )|\Z)',
    re.M | re.S,
)
_LINE_BREAK = re.compile(r"\r\n?|(?<=;)[ \t]*+(?=(?:VAL_|BA_|CM_) )")
# From a keyword at the start of a line to the next. A long list of states may take several lines.
_STATEMENT = re.compile(r"^[ \t]*+([A-Z_]++)(?!\w).*+(?:\n(?![ \t]*+[A-Z/]).*+)*+", re.M)
_MESSAGE = re.compile(r"BO_\s+(\d{1,10})\s+([^\s:]+)\s*:\s*(\d{1,4})\b")
_SIGNAL = re.compile(r"SG_\s++([^\s:]++)\s*+(\w*+)\s*+:")
_ABOUT_SIGNAL = re.compile(r"(VAL_|SIG_VALTYPE_|SG_MUL_VAL_)\s+(\d{1,10})\s+([^\s:]+)")
_ATTRIBUTE = re.compile(
    r'BA_(?:DEF_DEF_)?\s+"(\w+)"\s*+(?:BO_\s+(\d{1,10})|SG_\s+(\d{1,10})\s+(\S+))?\s*"?([^";]*)'
)


class CarSignal(NamedTuple):
    name: str
    signal: Signal
    message: Message  # with this signal alone, and its multiplexers
    message_name: str
    cycle_s: float
    is_j1939: bool

    def raw_in(self, data: bytes) -> float | None:
        """None if the frame ends before it, or is another multiplexer page."""
        raws = self.message.decode_simple(data, False, False, allow_truncated=True)
        raw = raws.get(self.signal.name)
        return raw if isinstance(raw, float | int) else None


class DbcFile:
    """cantools refuses a whole file for one odd line, so it is given one signal at a time."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._messages: dict[int, tuple[str, int]] = {}  # by id: the name, and the size in bytes
        self._signals: defaultdict[int, dict[str, str]] = defaultdict(dict)
        self._about: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        self._attributes: dict[tuple[str, int | None, str | None], str] = {}
        self._frame_formats: dict[int, str] = {}
        # Vector's tools write Windows-1252 and others UTF-8; only a unit's ° or ² tells them apart.
        text = read_capped(file, LARGEST_DBC_BYTES).decode("utf-8-sig", errors="surrogateescape")
        self._index(text.translate({0xDC00 + byte: byte for byte in range(0x80, 0x100)}))
        self._places = {
            f"{self._message_name(number)}.{self._signal_name(number, name)}": (number, name)
            for number, signals in self._signals.items()
            for name in signals
        }
        if not self._places:
            raise InputError(f"{file}: is not a DBC file: it has no BO_ line with an SG_ below")

    def _index(self, text: str) -> None:
        number = None
        for statement in _STATEMENT.finditer(_COMMENT.sub("", _LINE_BREAK.sub("\n", text))):
            line = statement[0].strip()
            if statement[1] == "BO_":
                message = None if _NO_MESSAGE in line else _MESSAGE.match(line)
                number = int(message[1]) if message else None
                if message:
                    self._messages[int(message[1])] = message[2], int(message[3])
                    self._signals.pop(int(message[1]), None)  # the last with an id counts
            elif (signal := _SIGNAL.match(line)) and number is not None:
                self._signals[number][signal[1]] = line
            elif about := _ABOUT_SIGNAL.match(line):
                self._about[int(about[2]), about[3]].append(line)
            elif statement[1] == "BA_DEF_" and '"VFrameFormat"' in line:
                self._frame_formats = dict(enumerate(line.split('"')[3::2]))
            elif one := _ATTRIBUTE.match(line):
                of = int(digits) if (digits := one[2] or one[3]) else None
                if statement[1] == "BA_" or (one[1], of, one[4]) not in self._attributes:
                    self._attributes[one[1], of, one[4]] = one[5].strip()

    def _message_name(self, number: int) -> str:
        long_name = self._attributes.get(("SystemMessageLongSymbol", number, None))
        return long_name or self._messages[number][0]

    def _signal_name(self, number: int, name: str) -> str:
        return self._attributes.get(("SystemSignalLongSymbol", number, name)) or name

    def names(self) -> list[str]:
        return list(self._places)

    def bits_beside(self, signal: CarSignal) -> list[str]:
        """The names of the one-bit signals in its message."""
        return [
            key.partition(".")[2]
            for key, (number, name) in self._places.items()
            if key.partition(".")[0] == signal.message_name and "|1@" in self._signals[number][name]
        ]

    def find(self, name: str, beside: CarSignal | None = None) -> CarSignal:
        """By `Message.Signal`, or by a name that is unique in the file or in `beside`'s message."""
        known = self.names()
        if beside:
            known = [key for key in known if key.partition(".")[0] == beside.message_name]
        wanted = name.lower()
        found = [key for key in known if wanted in (key.lower(), key.lower().partition(".")[2])]
        if name in known or len(found) == 1:
            return self._parsed(name if name in known else found[0])
        if found:
            raise InputError(f"{quoted(name)} may be {' or '.join(found[:5])}; write one of those")
        where = beside.message_name if beside else "the DBC file"
        raise InputError(f"{where} has no signal {quoted(name)}.{did_you_mean(name, known)}")

    def _parsed(self, key: str) -> CarSignal:
        number, name = self._places[key]
        try:
            database = cantools.database.load_string(
                self._excerpt(number, name), "dbc", strict=False
            )
            assert isinstance(database, Database)
            signal = (message := database.messages[0]).get_signal_by_name(_legal(name))
            message.refresh(strict=True)
            float(signal.scale + signal.offset)
        except (DbcError, LookupError, OverflowError):
            raise InputError(
                f"{self._file}: {quoted(key)} is written wrongly, or lies outside its message: "
                f"{quoted(self._signals[number][name], 120)}"
            ) from None
        default_ms = self._attributes.get(("GenMsgCycleTime", None, None), "")
        cycle_ms = self._attributes.get(("GenMsgCycleTime", number, None), default_ms)
        is_j1939 = message.is_extended_frame and self._is_j1939(number)
        cycle_s = float(cycle_ms) / 1000 if re.fullmatch(r"\d{1,9}(\.\d*)?", cycle_ms) else 0.0
        message_name, _, signal_name = key.partition(".")
        return CarSignal(signal_name, signal, message, message_name, cycle_s, is_j1939)

    def _is_j1939(self, number: int) -> bool:
        own = self._attributes.get(("VFrameFormat", number, None), "")
        if re.fullmatch(r"\d\d?", own) and int(own) in self._frame_formats:
            return self._frame_formats[int(own)].startswith("J1939")
        return any(
            self._attributes.get((attribute, None, None), "").startswith("J1939")
            for attribute in ("ProtocolType", "VFrameFormat")
        )

    def _excerpt(self, number: int, name: str) -> str:
        """A DBC file of that signal and what selects its page."""
        heads = {one: _SIGNAL.match(line) for one, line in self._signals[number].items()}
        marks = {one: head[2] for one, head in heads.items() if head}
        is_paged = marks[name].startswith("m")
        names = [one for one in marks if one == name or (is_paged and marks[one].endswith("M"))]
        frame_id = number & _ID_BITS
        if number & _EXTENDED or frame_id > LARGEST_STANDARD_ID:  # many files leave the flag out
            frame_id |= _EXTENDED
        lines = ['VERSION ""', f"BO_ {frame_id} Message: {self._messages[number][1]} Node"]
        for one in names:
            layout, _, rest = self._signals[number][one].partition(":")[2].partition('"')
            # Without the receivers. cantools takes no number that begins with its point.
            layout, unit = re.sub(r"(?<!\d)\.(?=\d)", "0.", layout), rest.partition('"')[0]
            lines.append(f' SG_ {_legal(one)} {marks[one] * is_paged} :{layout}"{unit}" Node')
        for one in names:
            for line in self._about.get((number, one), ()):
                about = _ABOUT_SIGNAL.match(line)
                assert about
                states, quote, end = line[about.end() :].rpartition('"')
                rest = states + quote + end.partition(";")[0]
                lines.append(f"{about[1]} {frame_id} {_legal(one)}{rest} ;")
        return "\n".join(lines)


def _legal(name: str) -> str:
    name = re.sub(r"\W", "_", name, flags=re.ASCII)
    return name if name.isidentifier() else f"_{name}"
