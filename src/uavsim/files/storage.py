"""Files that survive a kill, and locks that end with their process."""

import contextlib
import errno
import fcntl
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from uavsim.errors import UnavailableError


@contextlib.contextmanager
def folder_errors(folder: Path) -> Iterator[None]:
    """Turn an `OSError` into an error that names its file, or else the folder."""
    try:
        yield
    except OSError as error:
        raise UnavailableError(f"{error.filename or folder}: {error.strerror}") from None


@contextlib.contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[None]:
    """Against other threads and processes. Without `wait`, a held lock is a BlockingIOError."""
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield


def sync(path: Path) -> None:
    """Have a file, or a folder's list of names, reach the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # some shared folders cannot be synced
            raise
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def drafting(path: Path, *, overwrite: bool = True, durable: bool = True) -> Iterator[Path]:
    """Where to write a file that then appears at `path`, whole or not at all.

    Without `overwrite`, a taken name is a FileExistsError. Without `durable`, the file outlives a
    kill but perhaps not a power cut. A kill may leave the hidden draft, which nothing reads.
    """
    draft = path.parent / f".{os.urandom(8).hex()}.draft"
    try:
        yield draft
        if durable:
            sync(draft)
        if overwrite:
            with contextlib.suppress(OSError):  # there is no old file, or the disk has no modes
                shutil.copymode(path, draft)
            draft.replace(path)
        else:
            _give_new_name(draft, path)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
    if durable:
        sync(path.parent)


def write_whole(
    path: Path, content: bytes, *, overwrite: bool = True, durable: bool = True
) -> None:
    with drafting(path, overwrite=overwrite, durable=durable) as draft:
        draft.write_bytes(content)


def _give_new_name(draft: Path, path: Path) -> None:
    try:
        path.hardlink_to(draft)  # unlike a rename, it refuses a taken name
    except OSError:  # that, or a disk without links, such as a memory stick
        if os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path)) from None
        draft.rename(path)
