"""A new file that only ever holds whole records."""

import contextlib
import os
from pathlib import Path

from uavsim.errors import InputError, UnavailableError, describe, file_errors


class AppendOnlyFile:
    """Creates `path`, or raises `FileExistsError`. Nothing waits in a buffer for a kill to lose."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size_bytes = 0
        self._file = path.open("xb", buffering=0)

    def append(self, record: bytes) -> None:
        """Writes all of it or, raising `OSError`, none of it."""
        rest = memoryview(record)
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError:
            with contextlib.suppress(OSError):
                self._file.truncate(self.size_bytes)
                self._file.seek(self.size_bytes)
            raise
        self.size_bytes += len(record)

    def sync(self) -> None:
        """What was appended then survives a power cut too."""
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()


def create_new(path: Path, what: str) -> AppendOnlyFile:
    """A new file for `what`, such as "a video", or an error that is fit for a user."""
    with file_errors(f"cannot write {path}", UnavailableError):
        try:
            return AppendOnlyFile(path)
        except FileExistsError:
            raise InputError(f"{path} exists already, and {what} never overwrites") from None


def write_failure(path: Path, error: Exception) -> str:
    reason = error.strerror if isinstance(error, OSError) else describe(error)
    return f"cannot write {path}: {reason}"
