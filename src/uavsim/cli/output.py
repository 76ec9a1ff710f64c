"""Tables for a terminal, and JSON for a pipe."""

import contextlib
import io
import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uavsim.errors import printable

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer
    from rich.progress import Progress

AsJson = Annotated[
    bool | None,
    typer.Option(
        "--json/--no-json", help="Print JSON, as it does anyway in a pipe.", show_default=False
    ),
]


CLOSED_PIPE = 141  # as shells report a program that SIGPIPE ended


class _StandardOutput(io.FileIO):
    """Its failure is no OSError, which a command would take for that of its own files."""

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            with Path(os.devnull).open("wb") as nowhere:  # for what is still buffered
                os.dup2(nowhere.fileno(), self.fileno())
            is_closed = isinstance(error, BrokenPipeError)
            sys.exit(CLOSED_PIPE if is_closed else f"error: standard output: {error.strerror}")


def end_when_output_fails() -> None:
    """Quietly if the reader has gone, as after `| head`."""
    usual = sys.stdout
    if usual is sys.__stdout__ and isinstance(usual, io.TextIOWrapper) and not usual.isatty():
        usual.flush()
        raw = _StandardOutput(usual.fileno(), "w", closefd=False)
        sys.stdout = io.TextIOWrapper(
            io.BufferedWriter(raw), usual.encoding, usual.errors, line_buffering=True
        )


def wants_json(as_json: bool | None) -> bool:
    return not sys.stdout.isatty() if as_json is None else as_json


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def plain(value: object) -> str:
    """One line, with nothing that a terminal would obey."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else printable(str(value))


def note(text: str) -> None:
    print(plain(text), file=sys.stderr)


def warn(*texts: str) -> None:
    for text in texts:
        note(f"warning: {text}")


def prints_as_notes() -> contextlib.AbstractContextManager[object]:
    """Around users' code: what it prints would break the JSON on standard output."""
    return contextlib.redirect_stdout(sys.stderr)


def print_table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The first column is broken last, since it holds what people copy."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(width=None if sys.stdout.isatty() else 10_000)
    texts = [[Text(plain(cell)) for cell in row] for row in rows]
    first_fits = all(row[0].cell_len <= console.width // 2 for row in texts)
    table = Table(box=None, pad_edge=False, show_header=any(titles), header_style="bold")
    for index, title in enumerate(titles):
        table.add_column(title, overflow="fold", no_wrap=first_fits and index == 0)
    for row in texts:
        table.add_row(*row)
    with console.capture() as captured:
        console.print(table)
    print(*(line.rstrip() for line in captured.get().splitlines()), sep="\n")


def print_list(
    items: Sequence[object],
    as_json: bool | None,
    titles: Sequence[str],
    rows: Iterable[Sequence[object]],
    if_empty: str,
) -> None:
    """The items as JSON, or else their rows as a table."""
    if wants_json(as_json):
        print_json(items)
    elif items:
        print_table(titles, rows)
    else:
        print(plain(if_empty))


def print_facts(facts: Mapping[str, object]) -> None:
    """A list takes a line for each item."""
    rows = []
    for name, value in facts.items():
        items = (value or ["none"]) if isinstance(value, list) else [value]
        rows += [("" if index else name, item) for index, item in enumerate(items)]
    print_table(("", ""), rows)


def progress() -> "Progress":
    """A bar that shows only on a terminal, and leaves nothing behind."""
    from rich.console import Console
    from rich.progress import Progress

    return Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
