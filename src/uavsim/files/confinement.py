"""Keeping the files that a scenario names inside some folders, for text from a network."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path

from uavsim.errors import InputError, quoted

_folders: ContextVar[tuple[Path, ...] | None] = ContextVar("folders", default=None)


@contextlib.contextmanager
def confined_to(folders: Iterable[Path]) -> Iterator[None]:
    before = _folders.set(tuple(folder.resolve() for folder in folders))
    try:
        yield
    finally:
        _folders.reset(before)


def check_reach(path: Path, written: object) -> None:
    """Call it before looking for the file, so that the answer does not tell whether it exists."""
    if (folders := _folders.get()) is None:
        return
    if "\0" in str(path) or not any(map(Path(os.path.realpath(path)).is_relative_to, folders)):
        raise InputError(f"{quoted(written)} is outside the scenario folders")
