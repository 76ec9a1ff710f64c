"""Tables of numbers as people and spreadsheets save them, read a row at a time."""

import csv
import io
import itertools
import json
import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from uavsim.errors import InputError, file_errors, quoted
from uavsim.files.units import is_unit, plain, with_unit

MOST_TITLE_LINES = 50
MOST_COLUMNS = 4096
MOST_EMPTY_LINES = 2**20  # in a row. A spreadsheet may write out all of its rows, and has this many
LONGEST_LINE = 2**20  # characters
NUMBER = re.compile(r"[+-]?(?:\d++[.,]?\d*+|[.,]\d++)(?:[eE][+-]?\d++)?")
GARBLED = "\N{REPLACEMENT CHARACTER}"
SAVE_AS_UTF_8 = "is not UTF-8 text; save the file as UTF-8, which Excel calls CSV UTF-8"

_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_COMMENT = re.compile(r"#(\s|$)")  # not a spreadsheet's #DIV/0!
_SWALLOWED_ROW = re.compile(r"[\r\n][-+\d.]+[,;\t]")

Record = tuple[int, list[str]]  # the line that it starts on, and its cells


class Table(NamedTuple):
    header_line: int
    headings: list[str]
    records: Iterator[Record]
    comma_is_decimal: bool  # beyond doubt, as it is between semicolons

    def check_shape(self, cells: list[str], where: str, rows: str) -> None:
        """Refuse a row with extra cells or an open quote. `rows` is their name in the error."""
        if any(cells[len(self.headings) :]):
            raise InputError(
                f"{where}: has {len(cells)} values under {len(self.headings)} headings; "
                "with decimal commas, put semicolons between the values"
            )
        # A quote that is never closed would swallow the rest of the file without a word.
        if _SWALLOWED_ROW.search("\0".join(cells)):
            raise InputError(f"{where}: a quote opened here runs over the {rows} after it")


def text_lines(file: Path, most_bytes: int) -> Iterator[str]:
    """Each with its ending. Only titles and notes hold letters that a code page could change."""
    with file_errors(file):
        if file.exists() and not file.is_file():
            raise InputError(f"{file}: is not a regular file")
        if file.stat().st_size > most_bytes:
            raise InputError(f"{file}: is larger than the limit of {most_bytes // 2**20} MiB")
        with file.open("rb") as stream:
            encoding = json.detect_encoding(stream.peek(4)[:4])
            text = io.TextIOWrapper(stream, encoding, errors="replace", newline="")
            for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE + 1), ""), 1):
                if len(line) > LONGEST_LINE:
                    raise InputError(
                        f"{file}:{number}: is longer than the limit of {LONGEST_LINE} characters"
                    )
                yield line


def find_table(
    file: Path, most_bytes: int, is_header: Callable[[list[str]], bool], wanted: str
) -> Table:
    """The rows under the first header, past any title. `wanted` describes that header.

    A row of units just above or below the header becomes part of the headings.
    """
    for delimiter in ",;\t":
        records = _records(file, most_bytes, delimiter)
        above: list[str] = []
        for line, headings in records:
            if line > MOST_TITLE_LINES:
                break
            if any(headings[MOST_COLUMNS:]):
                raise InputError(
                    f"{file}:{line}: has more than the limit of {MOST_COLUMNS} columns"
                )
            if is_header(headings := headings[:MOST_COLUMNS]):
                headings, records = _take_units(headings, above, records)
                rows = (record for record in records if not _COMMENT.match(record[1][0]))
                return Table(line, headings, rows, delimiter == ";")
            above = headings
    raise InputError(
        f"{file}:1: no header with {wanted}, split by commas, semicolons or tabs, "
        f"is in the first {MOST_TITLE_LINES} lines"
    )


def _take_units(
    headings: list[str], above: list[str], records: Iterator[Record]
) -> tuple[list[str], Iterator[Record]]:
    """The headings with their units, and the records that remain."""
    below = list(itertools.islice(records, 1))
    rows = [above] if _is_unit_row(above) else []
    if below and _is_unit_row(below[0][1]):
        rows.append(below.pop()[1])
    for row in rows:
        headings = [*map(with_unit, headings, row), *headings[len(row) :]]
    return headings, itertools.chain(below, records)


def _is_unit_row(cells: list[str]) -> bool:
    """It may name units that we do not know, but then one known one could be any word."""
    filled = [cell for cell in cells[:MOST_COLUMNS] if plain(cell)]
    if len(cells) < 2 or any(map(NUMBER.fullmatch, filled)):
        return False
    return sum(map(is_unit, filled)) >= (1 if len(filled) == 1 else 2)


def _records(file: Path, most_bytes: int, delimiter: str) -> Iterator[Record]:
    """The rows that hold anything."""
    reader = csv.reader(text_lines(file, most_bytes), delimiter=delimiter, skipinitialspace=True)
    line, filled_line = 1, 0
    try:
        for record in reader:
            if any(cells := [cell.strip() for cell in record]):
                yield (filled_line := line), cells
            elif line - filled_line > MOST_EMPTY_LINES:
                raise InputError(
                    f"{file}:{line}: is past the limit of {MOST_EMPTY_LINES} empty lines"
                )
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{file}:{line}: broken CSV: {error}") from None


def check_legible(heading: str, place: int) -> None:
    """With more than a ° or an accent lost, it may be a gear or a speed that would go unread."""
    if GARBLED in heading and not heading.replace(GARBLED, "", 1).isascii():
        raise InputError(f"column {place + 1}: {SAVE_AS_UTF_8}")


def read_number(text: str, largest: float = math.inf) -> float:
    """A cell as a number. It takes either decimal mark, so tell `DecimalMarks` too."""
    if not text:
        raise InputError("has no value")
    plain = text.replace("\N{MINUS SIGN}", "-")
    if not NUMBER.fullmatch(plain):
        raise InputError(f"should be a plain number, not {quoted(text)}")
    if abs(number := float(plain.replace(",", "."))) > largest:
        raise InputError(f"{quoted(text)} is beyond ±{largest:g}")
    return number


class DecimalMarks:
    """Sees every number of a table, and then says whether its commas can be trusted."""

    def __init__(self, comma_is_decimal: bool) -> None:
        self._is_certain = comma_is_decimal
        self._first_comma: tuple[int, str] | None = None
        self._first_point = ""

    def see(self, place: int, text: str) -> None:
        if "," in text:
            self._first_comma = self._first_comma or (place, text)
            self._is_certain = self._is_certain or not _MAYBE_THOUSANDS.fullmatch(text)
        if "." in text:
            self._first_point = self._first_point or text

    def doubt(self) -> tuple[int, str] | None:
        """The place of the first comma, and what is wrong."""
        if self._first_comma is None:
            return None
        place, text = self._first_comma
        if self._first_point:
            problem = f"{quoted(text)} has a comma but {quoted(self._first_point)} has a point"
            return place, f"{problem}; use one decimal mark and no thousands separator"
        if not self._is_certain:
            problem = f"the comma in {quoted(text)} may mark decimals or thousands"
            return place, f"{problem}; use a decimal point and no thousands separator"
        return None
