"""A copy of the user's code, plugins and models, which every worker unpacks for itself."""

import contextlib
import hashlib
import importlib.metadata
import json
import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import uavsim
from uavsim.autopilot.registry import SHIPPED, Registry
from uavsim.errors import InputError, UavsimError, file_errors
from uavsim.paths import config_dir, home_dir
from uavsim.plugins.registry import PluginRegistry
from uavsim.subsystems import OWN_SUBSYSTEMS_VARIABLE
from uavsim.sweep import journal

MOST_BYTES = 256 * 2**20
MOST_FILES = 10_000

_PACKAGE = Path(uavsim.__file__).resolve().parent
_LIBRARIES = ("numba", "numpy", "onnxruntime")  # they do the arithmetic
DISK, _HOME = "disk", "home"


class Kit(NamedTuple):
    """What a worker needs of the user's files. They keep their absolute paths under `disk`."""

    installation: dict[str, str]
    files: dict[str, bytes]
    folder: str  # the current one
    import_paths: list[str]
    behaviors: list[str]
    controllers: list[str]
    subsystems: list[str]

    def digest(self) -> str:
        """A hash of the contents, which stays the same when the whole project is moved."""
        here = DISK + self.folder
        files = sorted(
            (
                os.path.relpath(name, here) if name.startswith(DISK) else name,
                hashlib.sha256(content).hexdigest(),
            )
            for name, content in self.files.items()
        )
        return digest_of([files, self.behaviors, self.controllers, self.subsystems])

    def unpack(self, root: Path) -> None:
        """Write the files, and make this process see them as the user's own."""
        for name, content in self.files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        (here := root / (DISK + self.folder)).mkdir(parents=True, exist_ok=True)
        os.chdir(here)
        os.environ["RUSIM_HOME"] = str(root / _HOME)
        os.environ[OWN_SUBSYSTEMS_VARIABLE] = ",".join(self.subsystems)
        sys.path[:0] = [str(root / (DISK + path)) for path in self.import_paths]

    def as_at_home(self, text: str, root: Path) -> str:
        """A message without the paths that differ from worker to worker."""
        for path, name in (
            (root / (DISK + self.folder), ""),
            (root / DISK, "/"),
            (root / _HOME, "$RUSIM_HOME/"),
            (_PACKAGE, "uavsim/"),
        ):
            text = text.replace(f"{path}/", name)
        return text


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def installation() -> dict[str, str]:
    """What a kit does not carry, and so must be the same wherever it is unpacked."""
    sources = hashlib.sha256()
    for folder, pattern in ((_PACKAGE, "*.py"), (config_dir(), "*.onnx"), (config_dir(), "*.yaml")):
        for path in sorted(folder.rglob(pattern)):
            if not path.is_relative_to(_PACKAGE / "examples"):  # a clone keeps them elsewhere
                sources.update(path.read_bytes())
    versions = {name: importlib.metadata.version(name) for name in _LIBRARIES}
    entries = importlib.metadata.entry_points()
    for group in entries.groups:
        if group.startswith(("uavsim", "rusim")):
            packages = (entry.dist for entry in entries.select(group=group) if entry.dist)
            versions |= {package.name: package.version for package in packages}
    return {
        **dict(sorted(versions.items())),
        "Python": sysconfig.get_python_version(),
        "uavsim": f"{uavsim.__version__} (sources {sources.hexdigest()[:8]})",
    }


def mismatch(wanted: dict[str, str]) -> str:
    found = installation()
    return "; ".join(
        f"{name} is {found.get(name, 'missing')} there and {version} here"
        for name, version in wanted.items()
        if found.get(name) != version
    )


def pack(
    behaviors: Sequence[str],
    controllers: Sequence[str],
    extras: Iterable[Path],
    models: Iterable[str],
    modules: Iterable[object],
) -> Kit:
    """`modules` are those that the user's code imported; the ones that pip did not install go."""
    sources, import_paths = _own_modules(modules)

    def carried(place: str) -> str:
        """`MODULE:CLASS` as it is. The file of `FILE.py:CLASS` goes along."""
        source, _, attribute = place.rpartition(":")
        if source.endswith(".py"):
            sources.append(Path(source := _relative(source)))
        return f"{source}:{attribute}"

    behaviors = [_relative(name) for name in behaviors]
    named = (argument.partition("=") for argument in controllers)
    controllers = [f"{name}={carried(place)}" for name, _, place in named]
    own = os.environ.get(OWN_SUBSYSTEMS_VARIABLE, "").split(",")
    subsystems = [carried(place.strip()) for place in own if place]
    plugins = PluginRegistry()
    stored = [plugins.file]
    with contextlib.suppress(UavsimError):  # the catalog has reported a broken registry
        stored += map(plugins.folder, plugins.installed().values())
    stored = [place for place in stored if place.exists()]
    for reference in models:
        if reference.strip().lower() not in ("", SHIPPED):
            stored.append(Registry().find(reference).artifact_path.parent)
    paths = {}
    for path in _files([*map(Path, behaviors), *sources, *extras]):
        paths[DISK + os.path.normpath(path.absolute())] = path
    for path in _files(stored):
        paths[f"{_HOME}/{path.relative_to(home_dir())}"] = path
    with file_errors():
        if sum(path.stat().st_size for path in paths.values()) > MOST_BYTES:
            limit = f"the limit of {MOST_BYTES // 2**20} MiB"
            raise InputError(f"your code, plugins, models and --with files are over {limit}")
        files = {name: path.read_bytes() for name, path in paths.items()}
    here = str(Path.cwd())
    return Kit(installation(), files, here, import_paths, behaviors, controllers, subsystems)


def _relative(name: str) -> str:
    return os.path.relpath(Path(name).resolve())


def _own_modules(modules: Iterable[object]) -> tuple[list[Path], list[str]]:
    installed = [
        Path(folder).resolve()
        for folder in (
            sysconfig.get_path("stdlib"),
            *site.getsitepackages(),
            site.getusersitepackages(),
            str(_PACKAGE),
            str(PluginRegistry().root),
        )
    ]
    sources: list[Path] = []
    import_paths: dict[str, None] = {}
    for module in modules:
        members = getattr(module, "__dict__", {})
        if not (isinstance(file := members.get("__file__"), str) and Path(file).is_file()):
            continue
        path = Path(file).resolve()
        if "site-packages" in path.parts or any(map(path.is_relative_to, installed)):
            continue
        sources.append(path)
        names = members.get("__name__", "").split(".")
        depth = len(names) - (path.stem != "__init__")
        if all(map(str.isidentifier, names)) and depth < len(path.parents):
            import_paths[str(path.parents[depth])] = None
            if "__path__" in members:  # a run may import or read more of a package
                sources.append(path.parent)
    return sources, list(import_paths)


def _files(places: Iterable[Path]) -> Iterator[Path]:
    for count, path in enumerate(file for place in places for file in _files_in(place)):
        if count >= MOST_FILES:
            raise InputError(f"{path}: a sweep takes at most {MOST_FILES:,} files along")
        yield path


def _unreadable(error: OSError) -> None:
    """Runs that lacked some of their data could give other results, and no error."""
    raise InputError(f"{error.filename}: {error.strerror}")


def _files_in(place: Path) -> Iterator[Path]:
    """Leaves out what changes by itself: hidden files, caches and the results of sweeps."""
    if place.is_file():
        yield place
        return
    if not place.is_dir():
        raise InputError(f"{place}: no such file or folder")
    for count, (folder, folders, names) in enumerate(
        os.walk(place, onerror=_unreadable, followlinks=True)
    ):
        if count >= MOST_FILES:
            raise InputError(f"{place}: a sweep takes at most {MOST_FILES:,} folders along")
        real = Path(folder).resolve()
        folders[:] = [
            name
            for name in folders
            if name[0] != "." and name != "__pycache__"
            if not real.is_relative_to((real / name).resolve())  # a link back up
        ]
        if journal.NAME not in names:
            paths = (Path(folder, name) for name in names if name[0] != ".")
            yield from filter(Path.is_file, paths)
