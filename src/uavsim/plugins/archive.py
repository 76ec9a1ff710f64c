"""`.rusim-plugin.zip` files, and the folders that they are made from."""

import io
import os
import re
import stat
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from uavsim.errors import InputError, file_errors, quoted
from uavsim.files.document import read_capped
from uavsim.plugins.manifest import is_one_line
from uavsim.plugins.source import MANIFEST, PluginSource

SUFFIX = ".rusim-plugin.zip"
MOST_BYTES = 256 * 2**20  # unpacked
MOST_FILES = 4096
LONGEST_PATH_BYTES = 240

Files = dict[str, bytes]

_LITTER = ("__MACOSX", "__pycache__")  # compiled files could differ from the source beside them
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    OverflowError,
    ValueError,
    OSError,
)


def open_plugin(place: Path) -> tuple[PluginSource, Files]:
    """An archive or a folder. Everything is read once, so what is checked is what is used."""
    files = _read_folder(place) if os.path.isdir(place) else _read_archive(place)  # noqa: PTH112
    return PluginSource(place, files, files.__getitem__), files


def packed(files: Mapping[str, bytes]) -> bytes:
    """The same files give the same bytes, whatever their dates, modes and order."""
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in sorted(files.items()):
            member = zipfile.ZipInfo(name)
            member.create_system, member.external_attr = 3, (stat.S_IFREG | 0o644) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def _read_archive(path: Path) -> Files:
    data = read_capped(path, MOST_BYTES + 2**22)
    try:
        # The count in the archive's own header could lie; each entry starts with this mark.
        if data.count(b"PK\x01\x02") > 16 * MOST_FILES:
            raise _too_many(path)
        # macOS and others write UTF-8 names without the flag that says so.
        with zipfile.ZipFile(io.BytesIO(data), metadata_encoding="utf-8") as archive:
            members = _members(path, archive.infolist())
            if sum(member.compress_size for member in members.values()) > len(data):
                raise zipfile.BadZipFile("its files overlap")  # each could be read in full
            files = {}
            for name, member in members.items():
                # No more than the header promises is unpacked, and a lie fails the checksum.
                with archive.open(member) as stream:
                    files[name] = stream.read(member.file_size + 1)
    except InputError:
        raise
    except UnicodeDecodeError:
        cure = "unzip it, and pack the folder with `rusim plugin pack`"
        raise InputError(f"{path}: has file names that are not UTF-8; {cure}") from None
    except _ZIP_ERRORS as error:
        raise InputError(f"{path}: is no zip archive, or a damaged one: {error}") from None
    tops = {name.partition("/")[0] for name in files}
    if len(tops) == 1 and f"{(top := tops.pop())}/{MANIFEST}" in files:  # a zipped folder
        return {name.removeprefix(f"{top}/"): content for name, content in files.items()}
    return files


def _members(path: Path, listed: list[zipfile.ZipInfo]) -> dict[str, zipfile.ZipInfo]:
    members = []
    for member in listed:
        written = member.filename.replace("\\", "/")
        name = _checked_name(path, written)
        if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            raise _no_plain_file(path, name)
        if written.endswith("/") or any(map(_is_litter, name.split("/"))):
            continue
        if member.flag_bits & 1:
            raise InputError(f"{path}: is encrypted")
        # Python unpacks the other methods without a bound.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{path}: {quoted(name)} should be stored or deflated")
        members.append((name, member))
    _check_together(path, [(name, member.file_size) for name, member in members])
    return dict(members)


def _read_folder(folder: Path) -> Files:
    with file_errors():
        if not (folder / MANIFEST).exists():
            raise InputError(f"{folder}: has no {MANIFEST}")
        sizes = []
        for path in _walk(folder):
            name = _checked_name(folder, path.relative_to(folder).as_posix())
            if stat.S_ISDIR((status := path.lstat()).st_mode):
                continue
            if not stat.S_ISREG(status.st_mode):
                raise _no_plain_file(folder, name)
            sizes.append((name, status.st_size))
            if len(sizes) > MOST_FILES:
                raise _too_many(folder)
    _check_together(folder, sizes)
    return {name: read_capped(folder / name, MOST_BYTES) for name, _ in sizes}


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if _is_litter(path.name) or path.name.endswith(SUFFIX):
            continue
        yield path  # a folder too, so that the limit on its name bounds the depth
        if path.is_dir() and not path.is_symlink():
            yield from _walk(path)


def _is_litter(part: str) -> bool:
    """Hidden files too: `.git` and `.env` are not for sharing."""
    return part in _LITTER or part.startswith(".")


def _checked_name(place: Path, written: str) -> str:
    path = PurePosixPath(written)
    if path.is_absolute() or ".." in path.parts or re.match("[A-Za-z]:", written):
        raise InputError(f"{place}: the path {quoted(written)} leads out of the plugin")
    if not is_one_line(written) or len(written.encode()) > LONGEST_PATH_BYTES:
        problem = f"should be printable, and at most {LONGEST_PATH_BYTES} bytes long"
        raise InputError(f"{place}: the path {quoted(written)} {problem}")
    return path.as_posix()


def _check_together(place: Path, sizes: list[tuple[str, int]]) -> None:
    if len(sizes) > MOST_FILES:
        raise _too_many(place)
    if sum(size for _, size in sizes) > MOST_BYTES:
        raise InputError(f"{place}: unpacks to more than the limit of {MOST_BYTES // 2**20} MiB")
    taken = {str(up) for name, _ in sizes for up in PurePosixPath(name.casefold()).parents}
    for name, _ in sizes:
        if name.casefold() in taken:
            raise InputError(f"{place}: holds {quoted(name)} twice, if letter case is ignored")
        taken.add(name.casefold())


def _too_many(place: Path) -> InputError:
    return InputError(f"{place}: holds more than the limit of {MOST_FILES} files")


def _no_plain_file(place: Path, name: str) -> InputError:
    return InputError(f"{place}: {quoted(name)} is a link or a device; a plugin holds plain files")
