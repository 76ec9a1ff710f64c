"""DriveData from CSV and JSONL files, a row at a time."""

import functools
import itertools
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from uavsim.errors import InputError, file_errors, quoted
from uavsim.files.tables import (
    GARBLED,
    MOST_TITLE_LINES,
    SAVE_AS_UTF_8,
    DecimalMarks,
    find_table,
    text_lines,
)
from uavsim.twin.codec import LARGEST_MESSAGE_BYTES, from_json
from uavsim.twin_service.controller.columns import EVERYTHING, Columns, Wanted, dated_places
from uavsim.twin_service.controller.direction import Direction
from uavsim.twin_service.controller.fields import Drive, Value, Warn, nested, split_heading

LARGEST_FILE_BYTES = 4 * 2**30
MOST_ROWS_PER_S = 5000
MOST_BARE_TS_PER_S = 500  # more, and its milliseconds are most likely seconds
_OTHER_MESSAGES = ("init", "command", "frame", "status")
_CUT_OFF = "the last row is cut off, and left out"

_Row = tuple[int, dict[str, Value], Columns]  # with its line


def read_csv(file: Path, warn: Warn, wanted: Wanted = EVERYTHING) -> Iterator[Drive]:
    return _drives(file, csv_rows(file, warn, wanted))


def read_jsonl(file: Path, warn: Warn, wanted: Wanted = EVERYTHING) -> Iterator[Drive]:
    return _drives(file, _jsonl_rows(file, warn, wanted))


def _is_header(headings: list[str]) -> bool:
    """A title may name a field too, but it does not fill several cells with them."""
    named = (split_heading(heading, is_loose=True) for heading in headings)
    return len({one[0].path for one in named if one}) >= 2


def csv_rows(file: Path, warn: Warn, wanted: Wanted) -> Iterator[_Row]:
    try:
        table = find_table(
            file, LARGEST_FILE_BYTES, _is_header, "{}, {} and {}".format(*wanted.needs)
        )
    except InputError as error:
        start = itertools.islice(text_lines(file, LARGEST_FILE_BYTES), MOST_TITLE_LINES)
        if any(GARBLED in text for text in start):
            raise InputError(f"{error}. It {SAVE_AS_UTF_8}") from None
        raise
    first = list(itertools.islice(table.records, 1))
    try:
        columns = Columns(table.headings, dated_places(first[0][1] if first else ()), warn, wanted)
    except InputError as error:
        raise InputError(f"{file}:{table.header_line}: {error}") from None
    marks = DecimalMarks(table.comma_is_decimal)
    rows, width = itertools.chain(first, table.records, [(0, [])]), 0
    for (line, cells), (next_line, _) in itertools.pairwise(rows):
        table.check_shape(cells, f"{file}:{line}", "rows")
        if not next_line and _is_torn(file, cells, width):
            warn(f"{file}:{line}: {_CUT_OFF}")
            break
        width = len(cells) - (not cells[-1])
        try:
            yield line, columns.values(cells, line, marks), columns
        except InputError as error:
            raise InputError(f"{file}:{line}: {error}") from None
    _check_marks(file, marks)


def _is_torn(file: Path, cells: list[str], width: int) -> bool:
    """The last row has no line ending, and stops before the row above it did."""
    with file_errors(file), file.open("rb") as stream:
        stream.seek(-2, os.SEEK_END)
        has_end = set(stream.read()) & set(b"\r\n")
    return not has_end and len(cells) - (cells[-1] in ("", "-")) < width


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
        problem = getattr(error, "msg", "a number is too long")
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


def _jsonl_rows(file: Path, warn: Warn, wanted: Wanted) -> Iterator[_Row]:
    columns_for = functools.lru_cache(64)(lambda keys, dated: Columns(keys, dated, warn, wanted))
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
                cells = list(flat.values())
                columns = columns_for(tuple(flat), dated_places(cells))
                yield line, columns.values(cells, line, marks), columns
        except InputError as error:
            if line == 1 or text.endswith(("\n", "\r")) or text.count("{") <= text.count("}"):
                raise InputError(f"{file}:{line}: {error}") from None
            warn(f"{file}:{line}: {_CUT_OFF}")
    _check_marks(file, marks)


def _drives(file: Path, rows: Iterable[_Row]) -> Iterator[Drive]:
    """Numbered, in order, and valid for the twin. Of the rows in one millisecond, the first."""
    direction, last = Direction(), dict[str, Value]()
    count, skipped, first_ms, most_per_s = 0, 0, 0.0, MOST_ROWS_PER_S
    for line, written, columns in rows:
        count += 1
        values = {"seq": last.get("seq", 0) + 1} | written
        for key, name in (("ts", "the time in ms"), ("seq", "seq")):
            if last and values[key] <= last[key]:
                problem = f"{name} should rise, but {values[key]:.15g} follows {last[key]:.15g}"
                raise InputError(f"{file}:{line}: {problem}")
        if not columns.time_names_unit:
            most_per_s = MOST_BARE_TS_PER_S
        is_repeat = bool(last) and round(values["ts"]) == round(last["ts"])
        first_ms, last = first_ms if last else values["ts"], values
        if is_repeat:
            skipped += 1
            continue
        drive = nested(values | {"ts": round(values["ts"]), "seq": values["seq"] - skipped})
        try:
            from_json(drive)
        except InputError as error:
            raise InputError(f"{file}:{line}: {str(error).removeprefix('drive.')}") from None
        yield direction.given(drive)
    if not count:
        raise InputError(f"{file}: holds no DriveData")
    if (count - 1) * 1000 > most_per_s * (last["ts"] - first_ms):
        cure = "if its time is in seconds, call that column time_s"
        cure += ", and otherwise time_ms" * (most_per_s < MOST_ROWS_PER_S)
        raise InputError(f"{file}: has more than {most_per_s} rows a second; {cure}")
