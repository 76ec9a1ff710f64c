"""The installed plugins: `plugin-registry.json`, and their files under `plugins/ID/DIGEST/`.

Files are written first and never changed. Replacing the registry is the one step that installs or
removes, so a process that is killed leaves at most files that nothing names. A reader holds a
shared lock on a plugin's folder, which is deleted by the first change after the last has let go.
"""

import contextlib
import fcntl
import hashlib
import importlib.metadata
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from pydantic import Field

from uavsim.errors import InputError, quoted
from uavsim.files.document import Section, read_document, validated
from uavsim.files.storage import folder_errors, locked, sync, write_whole
from uavsim.params import did_you_mean
from uavsim.paths import home_dir
from uavsim.plugins.manifest import FORMAT_VERSION, FormatVersion, Manifest, PluginId

ENTRY_POINT_GROUP = "uavsim.plugins"
_DIGEST = "^[0-9a-f]{16}$"
_UNTIL_EXIT = contextlib.ExitStack()


class Installed(Section):
    id: PluginId
    display_name: str
    version: str
    digest: str = Field(pattern=_DIGEST)
    code: bool  # it carries code, which the user agreed to run


class _Contents(Section):
    schema_version: FormatVersion
    plugins: list[Installed]


class PluginRegistry:
    def __init__(self, home: Path | None = None) -> None:
        self.home = home or home_dir()
        self.file = self.home / "plugin-registry.json"
        self.root = self.home / "plugins"

    def installed(self) -> dict[str, Installed]:
        with folder_errors(self.home):
            if not self.file.exists():
                return {}
        return {one.id: one for one in validated(_Contents, read_document(self.file)).plugins}

    @contextlib.contextmanager
    def reading(self) -> Iterator[dict[str, Installed]]:
        """The installed plugins, whose files stay meanwhile whatever replaces them."""
        with contextlib.ExitStack() as held:
            plugins = None
            # An install may come between reading the registry and taking the locks.
            while plugins != (plugins := self.installed()):
                for plugin in plugins.values():
                    _hold(self.folder(plugin), held)
            yield plugins

    def folder(self, plugin: Installed) -> Path:
        return self.root / plugin.id / plugin.digest

    def add(
        self, manifest: Manifest, files: Mapping[str, bytes], *, code: bool, overwrite: bool
    ) -> Installed:
        digest = hashlib.sha256()
        for name, content in sorted(files.items()):
            digest.update(f"{name}\0{len(content)}\0".encode())
            digest.update(content)
        new = Installed(
            id=manifest.id,
            displayName=manifest.display_name or manifest.id,  # type: ignore[call-arg]
            version=manifest.version,
            digest=digest.hexdigest()[:16],
            code=code,
        )
        with self._editing() as plugins:
            if new.id in plugins and not overwrite:
                raise InputError(f"{new.id} is already installed.")
            # A folder that is there may be damaged, half written or in use.
            while self.folder(new).exists():
                digest.update(b"\0")
                new.digest = digest.hexdigest()[:16]
            write_files(folder := self.folder(new), files)
            for path in (*folder.rglob("*"), folder, folder.parent, self.root):
                sync(path)
            plugins[new.id] = new
        return new

    def remove(self, plugin_id: str) -> None:
        with self._editing() as plugins:
            if plugins.pop(plugin_id, None) is None:
                hint = did_you_mean(plugin_id, plugins) or " See: rusim plugin list"
                raise InputError(f"{quoted(plugin_id)} was not installed from an archive.{hint}")

    @contextlib.contextmanager
    def _editing(self) -> Iterator[dict[str, Installed]]:
        with folder_errors(self.home):
            self.root.mkdir(parents=True, exist_ok=True)
            with locked(self.root / ".lock"):
                plugins = self.installed()
                try:
                    yield plugins
                    listed = [one for _, one in sorted(plugins.items())]
                    contents = _Contents.model_validate(
                        {"schemaVersion": FORMAT_VERSION, "plugins": listed}
                    )
                    text = contents.model_dump_json(by_alias=True, indent=2) + "\n"
                    write_whole(self.file, text.encode())
                finally:
                    self._delete_unused()

    def _delete_unused(self) -> None:
        """What the registry does not name and no process holds. What it did not write stays."""
        named = set(map(self.folder, self.installed().values()))
        for folder in set(self.root.glob("*.v*/*")) - named:
            if re.match(_DIGEST, folder.name):
                with contextlib.suppress(OSError), _lock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    shutil.rmtree(folder)
                    folder.parent.rmdir()


def keep_until_exit(folder: Path) -> None:
    """A plugin's code may import or read its other files at any time."""
    _hold(folder, _UNTIL_EXIT)


def _hold(folder: Path, until: contextlib.ExitStack) -> None:
    with contextlib.suppress(OSError):  # loading it will say what is wrong
        until.enter_context(_lock(folder, fcntl.LOCK_SH))


@contextlib.contextmanager
def _lock(folder: Path, mode: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def any_installed() -> bool:
    """Whether there may be an archive or a package to load. It loads none."""
    packages = importlib.metadata.entry_points(group=ENTRY_POINT_GROUP)
    return bool(packages) or PluginRegistry().file.exists()
