"""A new file that only ever holds whole records."""

import contextlib
import os
from pathlib import Path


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
