"""What a node leaves for the launch, and for its own next life, in a folder of the launch's."""

import contextlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from uavsim.errors import UnavailableError

Opened = TypeVar("Opened")

# Taken out, so that no program that this node starts mistakes the folder for its own.
_FOLDER = os.environ.pop("UAVSIM_NODE_DIR", "")
# The owner of a segment holds this file open.
_SEGMENT_LOCK = re.compile(r"(/dev/shm/fast(?:rtps|dds)_[0-9a-f]{16})_el")


def _note(name: str, text: str) -> None:
    if _FOLDER:
        Path(_FOLDER).mkdir(exist_ok=True)
        Path(_FOLDER, name).write_text(text)


def note_started() -> None:
    """From now on, the launch brings the node back if it ends."""
    _note("started", "")


def has_started() -> bool:
    """Whether this node, or the one whose place it takes, has got as far as `note_started`."""
    return bool(_FOLDER) and Path(_FOLDER, "started").exists()


def note_quitting() -> None:
    """The node was told to end, and the launch ends with it."""
    if _FOLDER:
        Path(_FOLDER, "started").unlink(missing_ok=True)


def free_last_segments() -> None:
    """Fast DDS leaves a killed node's shared memory behind. Call it before DDS starts."""
    noted = Path(_FOLDER, "segments")
    for segment in noted.read_text().split() if _FOLDER and noted.exists() else ():
        Path(segment).unlink(missing_ok=True)
        Path(f"{segment}_el").unlink(missing_ok=True)


def note_segments() -> None:
    """For `free_last_segments` in the next life."""
    opened = map(os.path.realpath, Path("/proc/self/fd").iterdir())
    _note("segments", " ".join(lock[1] for lock in map(_SEGMENT_LOCK.fullmatch, opened) if lock))


def on_same_ports(
    open_on: Callable[..., Opened],
    ports_of: Callable[[Opened], tuple[int, ...]],
    *asked: int | None,
) -> Opened:
    """Listen where the last life did if that is still free, so that clients find the node again."""
    kept = Path(_FOLDER, "ports")
    if _FOLDER and kept.exists() and (ports := kept.read_text().split()):
        with contextlib.suppress(UnavailableError):
            return open_on(*map(int, ports))
    opened = open_on(*asked)
    _note("ports", " ".join(map(str, ports_of(opened))))
    return opened
