"""The record of finished runs, from which a sweep resumes.

JSON lines: a header, then a line for each run as it ends. A later line of a run replaces an
earlier one.
"""

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from pydantic import BaseModel

from uavsim.errors import InputError, UnavailableError
from uavsim.files.storage import sync
from uavsim.sweep.outcome import Outcome, Run, Value

NAME = "journal.jsonl"
FORMAT, VERSION = "uavsim-sweep", 1
_START = f'{{"format": "{FORMAT}"'.encode()


class _Header(BaseModel):
    format: str
    version: int
    fingerprint: dict[str, str] = {}


class _Entry(BaseModel):
    point: int
    seed: int
    error: str
    metrics: dict[str, Value]
    files: dict[str, str] = {}  # digests of what runs have looked for since the line before


class Journal:
    def __init__(self, file: BinaryIO, path: Path, fingerprint: dict[str, str]) -> None:
        self._file, self._path = file, path
        self.outcomes: dict[Run, Outcome] = {}
        self.file_digests: dict[str, str] = {}
        header = _Header(format=FORMAT, version=VERSION, fingerprint=fingerprint)
        whole_bytes = 0
        file.seek(0)
        for number, line in enumerate(file, 1):
            is_ours = number > 1 or _START.startswith(line[: len(_START)])
            if is_ours and not line.endswith(b"\n"):  # cut by a kill; that run is done again
                break
            try:
                content = json.loads(line)
                if number == 1:
                    self._check(_Header.model_validate(content), header)
                else:
                    entry = _Entry.model_validate(content)
                    self.outcomes[entry.point, entry.seed] = Outcome(entry.metrics, entry.error)
                    self.file_digests |= entry.files
            except InputError:
                raise
            except (ValueError, RecursionError):
                cure = "delete that line" if number > 1 else "give another --out"
                raise InputError(f"{path}:{number}: is damaged; {cure}") from None
            whole_bytes += len(line)
        file.truncate(whole_bytes)
        self._header = None if whole_bytes else header  # a sweep with no result binds nothing

    def add(
        self, run: Run, outcome: Outcome, file_digests: Mapping[str, str] | None = None
    ) -> None:
        files = {
            key: one for key, one in (file_digests or {}).items() if key not in self.file_digests
        }
        entry = _Entry(
            point=run[0], seed=run[1], error=outcome.error, metrics=outcome.metrics, files=files
        )
        for record in filter(None, (self._header, entry)):
            self._file.write(json.dumps(record.model_dump()).encode() + b"\n")
        self._file.flush()
        os.fsync(self._file.fileno())
        self._header, self.outcomes[run] = None, outcome
        self.file_digests |= files

    def outdated_by(self, change: str) -> InputError:
        return InputError(
            f"{self._path.parent} holds a sweep from before a change to {change}. "
            "Give another --out, or delete that folder."
        )

    def _check(self, found: _Header, wanted: _Header) -> None:
        if (found.format, found.version) != (FORMAT, VERSION):
            raise InputError(f"{self._path}: is not a sweep's journal of version {VERSION}")
        for part, digest in wanted.fingerprint.items():
            if found.fingerprint.get(part) != digest:
                raise self.outdated_by(f"the {part}")


@contextlib.contextmanager
def open_journal(folder: Path, fingerprint: dict[str, str]) -> Iterator[Journal]:
    path = folder / NAME
    folder.mkdir(parents=True, exist_ok=True)
    if not path.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} holds other files than a sweep's; give another --out")
    with path.open("a+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UnavailableError(f"another sweep is writing to {folder}") from None
        sync(folder)
        yield Journal(file, path, fingerprint)
