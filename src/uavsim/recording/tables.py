"""CSV files that a spreadsheet can open safely."""

import contextlib
import csv
from collections.abc import Iterable
from pathlib import Path

from uavsim.files.storage import drafting

Row = dict[str, object]

MOST_ROWS = 1_000_000  # about what a spreadsheet holds


def safe_cell(value: object) -> object:
    """Text stays text: a spreadsheet would run an id that starts like a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


class Table:
    """A file that is written a row at a time."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("w", newline="", encoding="utf-8", errors="backslashreplace")
        self._writer = csv.writer(self._file)

    def add(self, cells: Iterable[object]) -> None:
        self._writer.writerow(map(safe_cell, cells))

    def close(self) -> None:
        self._file.close()


def write_table(path: Path, rows: Iterable[Row]) -> None:
    with drafting(path) as draft, contextlib.closing(Table(draft)) as table:
        for number, row in enumerate(rows):
            if number == 0:
                table.add(row)
            table.add(row.values())
