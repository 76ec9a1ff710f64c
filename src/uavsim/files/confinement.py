"""Keeping the files that a scenario names inside some folders, for text from a network."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from uavsim.errors import InputError, quoted


@dataclass
class _Reach:
    folders: tuple[Path, ...]
    begins_at: Callable[[Path], bool] | None  # None once it holds


_reach: ContextVar[_Reach | None] = ContextVar("reach", default=None)


@contextlib.contextmanager
def confined_to(
    folders: Iterable[Path], begins_at: Callable[[Path], bool] | None = None
) -> Iterator[None]:
    """With `begins_at`, only after a file for which that is true has been named."""
    before = _reach.set(_Reach(tuple(folder.resolve() for folder in folders), begins_at))
    try:
        yield
    finally:
        _reach.reset(before)


def is_confined() -> bool:
    return _reach.get() is not None


def is_in_reach(path: Path) -> bool:
    if (reach := _reach.get()) is None:
        return True
    if "\0" in str(path):
        return False
    real = Path(os.path.realpath(path))
    if reach.begins_at is None:
        return any(map(real.is_relative_to, reach.folders))
    if reach.begins_at(real):
        reach.begins_at = None
    return True


def check_reach(path: Path, written: object) -> None:
    """Call it before looking for the file, so that the answer does not tell whether it exists."""
    if not is_in_reach(path):
        raise InputError(f"{quoted(written)} is outside the scenario folders")
