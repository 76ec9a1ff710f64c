"""What a node writes down for the process that takes its place if it is killed."""

import json
import logging
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import TypeAdapter

from uavsim.errors import InputError, describe
from uavsim.files.named_tuples import named
from uavsim.files.storage import write_whole

Note = TypeVar("Note")

VERSION = 1

_log = logging.getLogger(__name__)


class SavedState(NamedTuple):
    """What a responder's `save` gave, and in which episode."""

    episode: int
    state: dict[str, Any]


class Checkpoint(Generic[Note]):
    """One named tuple, replaced whole. Without a folder nothing is kept.

    It has to outlive a process and not the machine, so it never waits for the disk.
    """

    def __init__(self, folder: str, name: str, kind: type[Note]) -> None:
        self._file = Path(folder, f"{name}.json") if folder else None
        self._kind = kind
        self._written: Note | None = None

    def read(self) -> Note | None:
        """The saved state, if any. A damaged file raises: to start afresh could drop a stop."""
        if not (self._file and self._file.exists()):
            return None
        try:
            page = json.loads(self._file.read_bytes())
            if page["version"] != VERSION:
                raise ValueError("it is of another version")
            return TypeAdapter(self._kind).validate_python(page["note"])
        except (OSError, ValueError, TypeError, LookupError) as error:
            raise InputError(f"{self._file} cannot be read: {describe(error)}") from None

    def write(self, note: Note) -> None:
        """Save the state. It costs nothing if that has not changed."""
        if not self._file or note is self._written or note == self._written:
            return
        self._written = note
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            page = json.dumps({"version": VERSION, "note": named(note)})
            write_whole(self._file, page.encode(), durable=False)
        except OSError as error:
            _log.error("this node could not rejoin as it is now: %s", describe(error))
