"""DriveData from CSV and JSONL files, a row at a time."""

import functools
import itertools
import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from uavsim.errors import InputError, quoted
from uavsim.files.tables import (
    GARBLED,
    MOST_TITLE_LINES,
    SAVE_AS_UTF_8,
    DecimalMarks,
    check_legible,
    find_table,
    read_number,
    text_lines,
)
from uavsim.files.units import plain
from uavsim.twin.codec import LARGEST_MESSAGE_BYTES, from_json
from uavsim.twin_service.controller.fields import (
    MOTION,
    TIME,
    Drive,
    Field,
    Value,
    nested,
    probably_meant,
    split_heading,
)

LARGEST_FILE_BYTES = 4 * 2**30
MOST_ROWS_PER_S = 500
_MOST_PEDAL = 1.05  # a sensor may read a little over its end
_MOST_NOISE_KMH = -1.0  # of a car at rest
_PEDALS = ("throttle", "brake", "handbrake")
_OTHER_MESSAGES = ("init", "command", "frame", "status")

Warn = Callable[[str], None]
_Row = tuple[int, dict[str, Value]]  # its line, and values by path


class _Column(NamedTuple):
    place: int
    heading: str
    field: Field
    scale: float


def read_csv(file: Path, warn: Warn) -> Iterator[Drive]:
    return _drives(file, _csv_rows(file, warn))


def read_jsonl(file: Path, warn: Warn) -> Iterator[Drive]:
    return _drives(file, _jsonl_rows(file, warn))


def _columns(headings: Sequence[str], warn: Warn) -> list[_Column]:
    """Others pass with a warning, unless they look like a field that is missing."""
    found: dict[str, _Column] = {}
    others = []
    for place, heading in enumerate(headings):
        if heading.startswith("frame."):  # the twin's answers, in a table of `rusim twin export`
            continue
        check_legible(heading, place)
        field, unit = split_heading(heading) or (None, "")
        is_unclear = field is TIME and not unit and plain(heading) != "ts"
        if field is None or is_unclear or (unit and unit not in field.units):
            others.append(heading)
        elif twice := found.get(field.path):
            raise InputError(f"{field.path} is given twice: {twice.heading} and {heading}")
        else:
            found[field.path] = _Column(place, heading, field, field.units.get(unit, 1.0))
    for heading in filter(None, others):
        field, unit = split_heading(heading) or (probably_meant(heading), "")
        if field is None or field.path in found:
            warn(f"{quoted(heading)} is no field of DriveData, and is left out")
        elif field is TIME:
            raise InputError(f"{quoted(heading)} should say its unit: write time_s or time_ms")
        else:
            units = ", ".join(filter(str.isascii, field.units))
            hint = f", alone or with one of the units {units}" if units else ""
            raise InputError(f"{quoted(heading)} should be {field.path}{hint}")
    for path in ("ts", "speed", "steer"):
        if path not in found:
            raise InputError(f"{'ts, time_s or time_ms' if path == 'ts' else path}: is missing")
    return list(found.values())


def _values(
    columns: list[_Column], cells: Sequence[Any], line: int, marks: DecimalMarks
) -> dict[str, Value]:
    values = {}
    for place, heading, field, scale in columns:
        cell = cells[place] if place < len(cells) else None
        if cell in (None, "") and field is not TIME and field.path not in MOTION:
            continue
        try:
            if isinstance(cell, float | int):
                number = float(cell) * scale
            elif (text := str(cell or "").strip()).lower() in field.choices:
                number = field.choices[text.lower()]
            elif GARBLED in text:
                raise InputError(SAVE_AS_UTF_8)
            elif field.choices and text.isalpha():
                words = ", ".join(filter(str.isascii, field.choices))
                raise InputError(f"should be a number or one of {words}, not {quoted(text)}")
            elif text.endswith("%") and field.path in _PEDALS:
                marks.see(line, text)
                number = read_number(text[:-1].strip()) / 100
            else:
                marks.see(line, text)
                number = read_number(text) * scale
            if field.path in _PEDALS and _MOST_PEDAL < number < math.inf:
                raise InputError(f"{number:g} is over 1; for percent, write {field.path}_percent")
            values[field.path] = field.value(number)
        except (InputError, OverflowError) as error:
            raise InputError(f"{heading}: {error}") from None
    return values


def _is_header(headings: list[str]) -> bool:
    """A title may name a field too, but it does not fill several cells with them."""
    named = (split_heading(heading) for heading in headings)
    return len({one[0].path for one in named if one}) >= 2


def _csv_rows(file: Path, warn: Warn) -> Iterator[_Row]:
    try:
        table = find_table(file, LARGEST_FILE_BYTES, _is_header, "ts, speed and steer")
    except InputError as error:
        start = itertools.islice(text_lines(file, LARGEST_FILE_BYTES), MOST_TITLE_LINES)
        if any(GARBLED in text for text in start):
            raise InputError(f"{error}. It {SAVE_AS_UTF_8}") from None
        raise
    try:
        columns = _columns(table.headings, warn)
    except InputError as error:
        raise InputError(f"{file}:{table.header_line}: {error}") from None
    marks = DecimalMarks(table.comma_is_decimal)
    for line, cells in table.records:
        table.check_shape(cells, f"{file}:{line}", "rows")
        try:
            yield line, _values(columns, cells, line, marks)
        except InputError as error:
            raise InputError(f"{file}:{line}: {error}") from None
    _check_marks(file, marks)


def _check_marks(file: Path, marks: DecimalMarks) -> None:
    if doubt := marks.doubt():
        raise InputError(f"{file}:{doubt[0]}: {doubt[1]}")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise InputError("a key is given twice")
    return members


def _flat_object(text: str) -> dict[str, Any]:
    if len(text) > LARGEST_MESSAGE_BYTES:
        raise InputError(f"is over the limit of {LARGEST_MESSAGE_BYTES} characters")
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise InputError("is nested too deeply") from None
    except ValueError as error:
        problem = getattr(error, "msg", error)
        raise InputError(f"should be one JSON object on one line: {problem}") from None
    if not isinstance(document, dict):
        raise InputError(f"should be a JSON object, not {quoted(document)}")
    flat: dict[str, Any] = {}
    for key, value in document.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{name}": inner for name, inner in value.items()}
        elif value is not None:
            flat["msgType" if key.lower() == "msgtype" else key] = value
    return flat


def _jsonl_rows(file: Path, warn: Warn) -> Iterator[_Row]:
    columns_for = functools.lru_cache(64)(lambda keys: _columns(keys, warn))
    marks = DecimalMarks(comma_is_decimal=False)
    for line, text in enumerate(text_lines(file, LARGEST_FILE_BYTES), 1):
        if not text.strip():
            continue
        try:
            flat = _flat_object(text)
            kind = str(flat.pop("msgType", "drive")).strip().lower()
            if kind in _OTHER_MESSAGES:
                warn(f"{kind} messages are left out")
            elif kind != "drive":
                raise InputError(f"msgType: should be drive, not {quoted(kind)}")
            else:
                yield line, _values(columns_for(tuple(flat)), list(flat.values()), line, marks)
        except InputError as error:
            raise InputError(f"{file}:{line}: {error}") from None
    _check_marks(file, marks)


def _drives(file: Path, rows: Iterable[_Row]) -> Iterator[Drive]:
    """Numbered, in order, and valid for the twin."""
    first: Drive = {}
    last: Drive = {}
    count = 0
    for line, values in rows:
        count += 1
        drive = nested({"seq": last.get("seq", 0) + 1} | values)
        try:
            from_json(drive)
            if drive["speed"] < _MOST_NOISE_KMH and "gear" not in drive:
                raise InputError("a negative speed needs the gear, which alone gives the direction")
        except InputError as error:
            raise InputError(f"{file}:{line}: {str(error).removeprefix('drive.')}") from None
        for key, name in (("ts", "the time in ms"), ("seq", "seq")):
            if last and drive[key] <= last[key]:
                raise InputError(
                    f"{file}:{line}: {name} should rise, but {drive[key]} follows {last[key]}"
                )
        first, last = first or drive, drive
        yield drive
    if not count:
        raise InputError(f"{file}: holds no DriveData")
    if (count - 1) * 1000 > MOST_ROWS_PER_S * (last["ts"] - first["ts"]):
        raise InputError(
            f"{file}: has more than {MOST_ROWS_PER_S} rows a second; "
            "if its time is in seconds, call that column time_s"
        )
