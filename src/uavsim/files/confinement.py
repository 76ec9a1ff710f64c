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


def is_in_reach(path: Path) -> bool:
    if (folders := _folders.get()) is None:
        return True
    return "\0" not in str(path) and any(map(Path(os.path.realpath(path)).is_relative_to, folders))


def check_reach(path: Path, written: object) -> None:
    """Call it before looking for the file, so that the answer does not tell whether it exists."""
    if not is_in_reach(path):
        raise InputError(f"{quoted(written)} is outside the scenario folders")
