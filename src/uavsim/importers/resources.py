"""Finding what a description names, as ROS and Gazebo do. Nothing is downloaded."""

import functools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

from uavsim.errors import InputError, quoted
from uavsim.files.confinement import is_in_reach
from uavsim.files.document import read_capped
from uavsim.importers.elements import LARGEST_XML_BYTES, decoded_text, parse_xml

_GAZEBO_VARIABLES = (
    "GZ_SIM_RESOURCE_PATH",
    "IGN_GAZEBO_RESOURCE_PATH",
    "GAZEBO_MODEL_PATH",
    "GAZEBO_RESOURCE_PATH",
    "SDF_PATH",
)
_FUEL_CACHES = ("~/.gz/fuel", "~/.ignition/fuel")
_FUEL = re.compile(r"https?://([^/]+)/[\d.]+/([^/]+)/models/([^/]+)(?:/([^/]+)(?:/files/(.*))?)?/?")
_FIND = re.compile(r"(?:file://)?\$\(find(?:-pkg-share)?\s+([^\s)]+)\s*\)")
_OWNER = re.compile(r"(?:model|package)://[^/]+(?=/.)")
_HIGHEST_PARENT = 4  # of the named file, where its package or its models are looked for
_DEEPEST_PACKAGE, _MOST_FOLDERS = 3, 2000  # below a folder that is searched for packages


def _listed(*variables: str) -> list[Path]:
    values = (os.environ.get(variable, "") for variable in variables)
    return [Path(entry) for value in values for entry in value.split(os.pathsep) if entry]


def _home(path: str) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (`Path` raises without a home)


def _is_file(path: Path) -> bool:
    return is_in_reach(path) and os.path.isfile(path)  # noqa: PTH113 (`Path` raises at odd names)


def _exists(path: Path) -> bool:
    return is_in_reach(path) and os.path.exists(path)  # noqa: PTH110


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir()) if is_in_reach(folder) else []
    except (OSError, ValueError):
        return []


def _packages_below(top: Path, deepest: int) -> Iterator[tuple[str, Path]]:
    """A package's name is in its package.xml, and a checkout's folder may have another."""
    level = [top]
    for depth in range(deepest + 1):
        below: list[Path] = []
        for folder in level[:_MOST_FOLDERS]:
            if _is_file(manifest := folder / "package.xml"):
                try:
                    text = decoded_text(read_capped(manifest, LARGEST_XML_BYTES))
                    yield parse_xml(text, manifest).value("name") or folder.name, folder
                except InputError:
                    yield folder.name, folder
            elif depth < deepest and not _exists(folder / "COLCON_IGNORE"):
                below += (one for one in _entries(folder) if not one.name.startswith("."))
        level = below


class Resources:
    """The places to look in for one named file: `folders`, its surroundings, then the variables.

    What lies outside the folders that a request is confined to is not found.
    """

    def __init__(self, file: Path, folders: Iterable[Path] = ()) -> None:
        self.file, self.folders = file, tuple(folders)
        self._found: dict[tuple[str, Path], Path | None] = {}
        self._parents = Path(os.path.abspath(file)).parents[: _HIGHEST_PARENT + 1]  # noqa: PTH100

    @functools.cached_property
    def _own_package(self) -> Path | None:
        return next((one for one in self._parents if _is_file(one / "package.xml")), None)

    @functools.cached_property
    def _near_packages(self) -> dict[str, Path]:
        tops = [(folder, _DEEPEST_PACKAGE) for folder in self.folders]
        if own := self._own_package:
            tops += [(own, 0), (own.parent, 1)]
        return dict(reversed([found for top in tops for found in _packages_below(*top)]))

    @functools.cached_property
    def _source_packages(self) -> dict[str, Path]:
        """Those of ROS_PACKAGE_PATH, and of the workspace whose `src` holds the file."""
        tops = [*_listed("ROS_PACKAGE_PATH"), *(p for p in self._parents if p.name == "src")]
        found = [one for top in tops for one in _packages_below(top, _DEEPEST_PACKAGE)]
        return dict(reversed(found))

    @functools.cached_property
    def _model_folders(self) -> list[Path]:
        own = self._own_package
        near = self._parents[: self._parents.index(own) + 2] if own else self._parents[:3]
        return [
            *(one for folder in self.folders for one in (folder, folder / "models")),
            *_listed(*_GAZEBO_VARIABLES),
            *(one for folder in near for one in (folder / "models", folder)),
            *(package / "models" for package in self._near_packages.values()),
            _home("~/.gazebo/models"),
        ]

    def _package_folders(self, name: str) -> Iterator[Path]:
        if name in self._near_packages:
            yield self._near_packages[name]
        yield from (prefix / "share" / name for prefix in _listed("AMENT_PREFIX_PATH"))
        if name in self._source_packages:
            yield self._source_packages[name]
        yield from (folder / name for folder in self._model_folders)
        yield from (parent for parent in self._parents if parent.name == name)

    def package(self, name: str) -> Path | None:
        """What `$(find name)` stands for."""
        return next(filter(_exists, self._package_folders(name)), None)

    def find(self, uri: str, written_in: Path) -> Path | None:
        """The file or folder that a URI or a path means."""
        if (key := (uri, written_in.parent)) not in self._found:
            self._found[key] = self._search(*key)
        return self._found[key]

    def why_absent(self, uri: str, written_in: Path) -> str:
        """As `not_found`, but it names the model's or the package's folder if that is there."""
        owner = _OWNER.match(uri.strip())
        if owner and (folder := self.find(owner[0], written_in)):
            return f"{quoted(uri, 200)} was not found in {folder}"
        return not_found(uri)

    def _search(self, uri: str, folder: Path) -> Path | None:
        uri = _FIND.sub(r"package://\1", uri.strip().replace("\\", "/"), count=1)
        tried = []
        for spelt in dict.fromkeys((uri, unquote(uri))):
            for path in self._candidates(spelt, folder):
                if _exists(path):
                    return path
                tried.append(path)
        # Files that were made on macOS or Windows may name a file in another letter case.
        alike = (e for p in tried for e in _entries(p.parent) if e.name.lower() == p.name.lower())
        return next(filter(_is_file, alike), None)

    def _candidates(self, uri: str, folder: Path) -> Iterator[Path]:
        scheme, _, path = uri.partition("://") if "://" in uri else ("file", "", uri)
        name, _, rest = path.lstrip("/").partition("/")
        if not name:
            return
        if scheme == "model":
            # Gazebo finds a model's own meshes whatever its folder is on the path of.
            yield from (one / rest for one in (folder, folder.parent) if one.name == name)
            yield from (one / name / rest for one in self._model_folders)
        if scheme in ("model", "package"):
            yield from (one / rest.lstrip("/") for one in self._package_folders(name))
        elif scheme == "file":
            yield from (one / path for one in (folder, self.file.parent, *self._model_folders))
        elif fuel := _FUEL.fullmatch(uri):
            yield from self._fuel_candidates(*fuel.groups(""))

    def _fuel_candidates(
        self, server: str, owner: str, name: str, version: str, rest: str
    ) -> Iterator[Path]:
        caches = [*_listed("GZ_FUEL_CACHE_PATH", "IGN_FUEL_CACHE_PATH"), *map(_home, _FUEL_CACHES)]
        servers = (server, "fuel.gazebosim.org", "fuel.ignitionrobotics.org")
        for host in (cache / one for cache in caches for one in servers):
            kept = _entries(host / owner.lower() / "models" / name.lower())
            versions = {int(one.name): one for one in kept if one.name.isdecimal()}
            for number in sorted(versions, reverse=True):
                if not version.isdecimal() or version == str(number):
                    yield versions[number] / rest
        for spelt in (name, name.lower(), name.lower().replace(" ", "_")):
            yield from (folder / spelt / rest for folder in self._model_folders)

    @staticmethod
    def inside(folder: Path, name: str) -> Path | None:
        """A folder's file, if it is there."""
        return folder / name if _is_file(folder / name) else None

    @staticmethod
    def files(folder: Path) -> list[Path]:
        return [entry for entry in _entries(folder) if _is_file(entry)]

    def find_beside(self, name: str, mesh: Path) -> Path | None:
        """A mesh's texture or material file. Exporters write paths of the artist's computer."""
        if (found := self.find(name, mesh)) and _is_file(found):
            return found
        wanted = unquote(name).replace("\\", "/").rpartition("/")[2].strip().lower()
        places = (".", "textures", "../materials/textures", "../textures")
        files = (file for place in places for file in _entries(mesh.parent / place))
        return next((one for one in files if one.name.lower() == wanted and _is_file(one)), None)


def not_found(uri: str) -> str:
    """The words for a URI that `Resources.find` did not find."""
    if uri.startswith(("http://", "https://")):
        return (
            f"{quoted(uri, 200)} is not on this computer, and nothing is downloaded. Fetch it with "
            "`gz fuel download -u URL`, or put its folder in one of the scenario's resourcePaths"
        )
    variable = "ROS_PACKAGE_PATH" if uri.startswith("package:") else "GZ_SIM_RESOURCE_PATH"
    hint = f". Add the folder that holds it to the scenario's resourcePaths, or to {variable}"
    return f"{quoted(uri, 200)} was not found{hint * uri.startswith(('package:', 'model:'))}"
