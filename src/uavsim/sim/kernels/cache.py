"""Where compiled kernels are kept. Whatever state the disk is in, it costs time and no more."""

import contextlib
import glob
import itertools
import os
import pickle
import shutil
import stat
import tempfile
import threading
from pathlib import Path
from typing import Any

import numba
from numba.core.errors import NumbaError

from uavsim.paths import cache_dir

_choosing = threading.Lock()  # Numba takes the folder from a global


def attach(dispatcher: Any, key: str) -> None:
    """Cache a kernel's code under `key`, from its first use on."""
    compile_plainly = dispatcher.compile

    def compile_unsaved_if_need_be(signature: object) -> Any:
        count = len(dispatcher.signatures)
        try:
            return compile_plainly(signature)
        except Exception:
            if len(dispatcher.signatures) == count:
                raise
        return compile_plainly(signature)  # only saving failed, so the code is there

    def compile_with_cache(signature: object) -> Any:
        folder = _enable(dispatcher, key)
        try:
            return compile_unsaved_if_need_be(signature)
        except Exception as error:  # unpickling a damaged file may raise anything
            if folder is None or isinstance(error, NumbaError):
                raise
        for file in folder.glob(f"*/*.{glob.escape(dispatcher.__name__)}-*.nb[ic]"):
            file.unlink(missing_ok=True)
        return compile_unsaved_if_need_be(signature)

    dispatcher.compile = compile_with_cache


def write_problem(folder: Path) -> str:
    """Why nothing can be stored in a folder, or nothing. It does not make the folder."""
    try:
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as file:
            file.write(b"\0")  # a full disk still takes an empty file
    except OSError as error:
        return f"{folder}: {error.strerror}"
    return ""


def cache_problem(folder: Path) -> str:
    """A run under sudo leaves root's folders inside a cache that is otherwise writable."""
    if problem := write_problem(folder):
        return problem
    for inner in itertools.chain(folder.glob("*/"), folder.glob("*/*/")):
        if not os.access(inner, os.R_OK | os.W_OK | os.X_OK):
            return f"{inner} is not writable"
    return ""


def spare_dir() -> Path | None:
    """In place of a cache that cannot be written. It is private, since its code gets run."""
    try:
        folder = Path(tempfile.gettempdir(), f"uavsim-cache-{os.getuid()}")
        folder.mkdir(0o700, exist_ok=True)
        facts = folder.lstat()
    except OSError:
        return None
    is_private = facts.st_uid == os.getuid() and not facts.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return folder if is_private and not cache_problem(folder) else None


def damaged_files(cache: Path) -> list[Path]:
    """Those that are cut short or cannot be read."""
    return [file for file in cache.glob("*/*/*.nb[ic]") if not _ends_whole(file)]


def _ends_whole(file: Path) -> bool:
    with contextlib.suppress(OSError), file.open("rb") as stream:
        stream.seek(-1, os.SEEK_END)
        return stream.read() == pickle.STOP
    return False


def _enable(dispatcher: Any, key: str) -> Path | None:
    """Left to choose, Numba would fall back on a folder without our key, and run stale code."""
    with _choosing:
        if folder := _writable_folder(key):
            usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
            try:
                dispatcher.enable_caching()
            finally:
                numba.config.CACHE_DIR = usual
        return folder


def _writable_folder(key: str) -> Path | None:
    usual = cache_dir() / key
    if not cache_problem(usual):
        return usual
    if (spare := spare_dir()) is None:
        return None
    with contextlib.suppress(OSError):
        if not (spare / key).exists():
            _copy_kernels(usual, spare / key)
    return spare / key


def _copy_kernels(source: Path, target: Path) -> None:
    """Numba loads from no folder that it cannot write, such as a cache built into an image."""
    with tempfile.TemporaryDirectory(dir=target.parent) as parent:
        draft = Path(parent, target.name)
        draft.mkdir()
        for file in source.glob("*/*.nb[ic]"):
            (draft / file.parent.name).mkdir(exist_ok=True)
            shutil.copyfile(file, draft / file.parent.name / file.name)
        draft.rename(target)
