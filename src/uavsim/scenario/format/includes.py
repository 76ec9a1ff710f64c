"""Finding a scenario by path or shipped name, and the files that it includes."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from uavsim.errors import InputError, quoted
from uavsim.files.confinement import check_reach
from uavsim.files.document import Node, read_document
from uavsim.paths import config_dir

MOST_INCLUDES = 32
_GAZEBO_SUFFIXES = (".sdf", ".world", ".urdf", ".xacro")


def shipped_scenarios() -> dict[str, Path]:
    return {path.stem: path for path in sorted((config_dir() / "scenarios").glob("*.yaml"))}


def find_scenario(name: str, folder: Path = Path()) -> Path:
    """A file relative to `folder`, else a shipped scenario."""
    shipped, path = shipped_scenarios(), folder / name
    if path.suffix.lower() in _GAZEBO_SUFFIXES:
        cure = "name it in one, as `world: {sdf: FILE}` or `vehicle: {urdf: FILE}`"
        raise InputError(f"{name}: is no scenario; {cure}")
    check_reach(path, name)
    try:
        if name in shipped and not path.is_file():
            return shipped[name]
        if name and path.exists():
            return path
    except OSError as error:
        raise InputError(f"{quoted(name)}: {error.strerror}") from None
    raise InputError(f"{name}: no such file, and no shipped scenario ({', '.join(shipped)})")


def read_with_includes(file: Path) -> list[Node]:
    return with_includes(read_document(file))


def with_includes(root: Node) -> list[Node]:
    """Every file of a scenario. Each comes after those that it includes, and wins over them."""
    return list(_read(root, (), itertools.count(1)))


def _read(root: Node, chain: tuple[Path, ...], counter: Iterator[int]) -> Iterator[Node]:
    file = root.file
    if not isinstance(root.value, dict):
        raise root.error("a scenario should be a mapping, with keys such as `world:`")
    chain = (*chain, file.resolve())
    listed = root.value.get("include")
    entries = [listed] if listed and listed.value is not None else []
    for entry in listed.value if listed and isinstance(listed.value, list) else entries:
        if not isinstance(entry.value, str):
            raise entry.error("include: should be a file's name or a list of them")
        if next(counter) > MOST_INCLUDES:
            raise entry.error(f"include: more than the limit of {MOST_INCLUDES} files")
        try:
            included = find_scenario(entry.value.replace("\\", "/"), file.parent)
        except InputError as error:
            raise entry.error(f"include: {error}") from None
        if included.resolve() in chain:
            raise entry.error(f"include: {entry.value} would include itself")
        yield from _read(read_document(included), chain, counter)
    yield root
