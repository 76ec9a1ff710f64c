"""In a run's process: fetching a file of the user's into the copy when Python looks for it.

Code that falls back on a default when its file is missing would else give another result than
under `rusim run`, and no error.
"""

import functools
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from uavsim.files.storage import write_whole
from uavsim.sweep.data_files import Found, Lookup

_UNAUDITED = ("stat", "lstat", "access")  # Python raises no audit event for these


class FileLookups:
    """`disk` is the copy's root, and the current folder lies in it."""

    def __init__(self, disk: Path, ask: Callable[[Lookup], Found]) -> None:
        self._disk, self._here, self._ask = f"{disk}{os.sep}", Path.cwd(), ask
        self._settled: set[Lookup] = set()
        self._lock, self._is_fetching, self._pid = threading.RLock(), False, os.getpid()

    def install(self) -> None:
        """For good, so only in a process that ends with its run."""
        for name in _UNAUDITED:
            setattr(os, name, self._fetching_first(getattr(os, name)))
        sys.addaudithook(self._audit)

    def _fetching_first(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(path: Any, *arguments: Any, **options: Any) -> Any:
            if options.get("dir_fd") is None:
                self._look_up(path)
            return function(path, *arguments, **options)

        for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if function in able:
                able.add(call)
        return call

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            path, _, flags = arguments
            self._look_up(path, is_output=bool(flags & (os.O_WRONLY | os.O_TRUNC)))
        elif event == "os.mkdir":
            self._look_up(arguments[0], is_output=True)
        elif event in ("os.chdir", "sqlite3.connect", "ctypes.dlopen"):
            self._look_up(arguments[0])
        elif event in ("os.listdir", "os.scandir"):
            # Importing lists every folder on its path, and wants one file.
            if "importlib" not in sys._getframe(1).f_code.co_filename:
                self._look_up(arguments[0] or ".", is_listing=True)
        elif event == "import":
            self._look_up_module(arguments[0])

    def _look_up_module(self, name: str) -> None:
        for place in map(Path, sys.path):
            for part in name.split("."):
                self._look_up(place / f"{part}.py")
                self._look_up((place := place / part) / "__init__.py")
        for folder in list(sys.path_importer_cache):  # they remember what a folder held
            if f"{Path(folder).absolute()}{os.sep}".startswith(self._disk):
                del sys.path_importer_cache[folder]

    def _look_up(self, path: object, is_listing: bool = False, is_output: bool = False) -> None:
        if not isinstance(path, str | bytes | os.PathLike) or os.getpid() != self._pid:
            return
        name = os.path.normpath(Path(os.fsdecode(path)).absolute())
        if not name.startswith(self._disk) or "__pycache__" in name or "\0" in name:
            return
        with self._lock:
            if self._is_fetching:
                return
            self._is_fetching = True
            try:
                if is_output:  # only its folder has to be there
                    self._settled.add(Lookup(os.path.relpath(name, self._here)))
                self._fetch(Path(name).parent if is_output else Path(name), is_listing)
            finally:
                self._is_fetching = False

    def _fetch(self, path: Path, is_listing: bool = False) -> None:
        lookup = Lookup(os.path.relpath(path, self._here), is_listing)
        if lookup in self._settled:
            return
        self._settled.add(lookup)
        if not is_listing and os.path.lexists(path):
            return
        found = self._ask(lookup)
        Path(os.path.normpath(self._here / found.folder)).mkdir(parents=True, exist_ok=True)
        if found.content is not None:
            write_whole(path, found.content, durable=False)
        for name in found.names:
            self._fetch(path / name)
