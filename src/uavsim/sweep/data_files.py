"""The user's files that runs look for, as the sweep hands them out and remembers them."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from uavsim.errors import InputError
from uavsim.sweep import journal
from uavsim.sweep.kit import MOST_BYTES, MOST_FILES

_MOST_LOOKUPS = 10 * MOST_FILES  # most find nothing


class Lookup(NamedTuple):
    """A run looks for something that its copy lacks."""

    path: str  # relative to the current folder
    is_listing: bool = False


class Found(NamedTuple):
    folder: str  # the deepest one on the path that exists
    content: bytes | None = None  # of a file
    names: tuple[str, ...] = ()  # of a listing
    error: str = ""


class DataFiles:
    """Reads each file once, so that every run sees the same. `digests` tell a later change."""

    def __init__(self, earlier: journal.Journal) -> None:
        self.digests: dict[str, str] = {}
        self._found: dict[Lookup, Found] = {}
        self._size_bytes = self._count = 0
        for key, digest in earlier.file_digests.items():
            self.find(Lookup(key.removesuffix("/"), key.endswith("/")))
            if self.digests.get(key) != digest:
                raise earlier.outdated_by(f"{key}, which its runs read")

    def find(self, lookup: Lookup) -> Found:
        if (found := self._found.get(lookup)) is not None:
            return found
        try:
            found = self._found[lookup] = self._read(lookup)
        except OSError as error:
            return Found(".", error=f"{lookup.path}: {error.strerror}")
        except InputError as error:
            return Found(".", error=f"{lookup.path}: {error}")
        facts = repr((found.folder == lookup.path, found.content is None, found.names)).encode()
        digest = hashlib.sha256(facts + (found.content or b"")).hexdigest()
        self.digests[lookup.path + "/" * lookup.is_listing] = digest
        return found

    def _read(self, lookup: Lookup) -> Found:
        if len(self._found) >= _MOST_LOOKUPS:
            raise InputError(f"the runs of a sweep look for at most {_MOST_LOOKUPS:,} paths")
        path = Path(lookup.path)
        folder = next(filter(os.path.isdir, (path, *path.parents)))
        if any((one / journal.NAME).exists() for one in (folder, *folder.parents) if one.name):
            return Found(str(folder))  # a sweep's results change by themselves
        if lookup.is_listing and folder == path:
            names = sorted(entry.name for entry in path.iterdir() if entry.name != "__pycache__")
            return Found(str(folder), names=tuple(names))
        if lookup.is_listing or not path.is_file():
            return Found(str(folder))
        if self._size_bytes + path.stat().st_size > MOST_BYTES or self._count >= MOST_FILES:
            limit = f"{MOST_BYTES // 2**20} MiB in {MOST_FILES:,} files"
            raise InputError(f"the runs of a sweep read at most {limit} of yours")
        content = path.read_bytes()
        self._size_bytes, self._count = self._size_bytes + len(content), self._count + 1
        return Found(str(folder), content)
