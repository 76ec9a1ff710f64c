"""Chooses the reader for a source's name."""

import contextlib
import itertools
import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from uavsim.errors import InputError
from uavsim.paths import config_dir
from uavsim.twin_service.controller.columns import Wanted
from uavsim.twin_service.controller.drive_files import read_csv, read_jsonl
from uavsim.twin_service.controller.fields import Drive, Warn
from uavsim.twin_service.controller.fix_files import with_fixes

if TYPE_CHECKING:
    from uavsim.twin_service.controller.can_mapping import SignalBinding

SAMPLE_DRIVE = config_dir() / "twin" / "sample-drive.csv"
_READERS = {".csv": read_csv, ".tsv": read_csv, ".jsonl": read_jsonl, ".ndjson": read_jsonl}
_BUS = re.compile(r"[a-z][a-z0-9_]+:.+")  # not a Windows drive


class CanOptions(NamedTuple):
    dbc: Path | None = None
    mapping: Path | None = None
    channel: str | None = None
    bit_rate: int | None = None


class DriveSource(NamedTuple):
    drives: Iterator[Drive | None]
    length: int | None = None  # this and the next are None for a bus
    first_ts: int | None = None

    def speed(self, asked: float) -> float:
        """A bus paces itself."""
        return math.inf if self.length is None else asked


Reader = Callable[[], Iterator[Drive]]


def file_reader(name: str | None, can: CanOptions, gps: Path | bool, warn: Warn) -> Reader | None:
    """None for a live bus. `gps` is a file of fixes, or whether the drive's own are read."""
    read = _drive_reader(name, can, gps is True, warn)
    if not isinstance(gps, Path):
        return read
    if read is None:
        raise InputError("--gps: goes with a file. A live bus brings its fixes as signals")
    return lambda: with_fixes(read(), gps.expanduser(), warn)


def _drive_reader(name: str | None, can: CanOptions, own_fixes: bool, warn: Warn) -> Reader | None:
    file = SAMPLE_DRIVE if name is None else Path(name).expanduser()
    if can == CanOptions() and (read := _READERS.get(file.suffix.lower())):
        return lambda: read(file, warn, Wanted(motion=True, fixes=own_fixes))
    if can.dbc is None:
        raise InputError(
            f"{file}: should end in one of {', '.join(_READERS)}; "
            "a CAN log or bus, and the options for one, need --dbc"
        )
    from uavsim.twin_service.controller.can_drives import read_log
    from uavsim.twin_service.controller.can_logs import LOG_SUFFIXES, log_suffix

    if name is None:
        raise InputError("--dbc: name a CAN log, or a bus such as socketcan:can0")
    if log_suffix(file) in LOG_SUFFIXES:
        bindings = _bindings(can.dbc, can.mapping, own_fixes)
        return lambda: read_log(file, bindings, can.channel, warn)
    if not _BUS.fullmatch(name):
        raise InputError(
            f"{file}: should be a bus such as socketcan:can0, "
            f"or end in one of {', '.join(LOG_SUFFIXES)}"
        )
    return None


@contextlib.contextmanager
def open_source(
    name: str | None, can: CanOptions, warn: Warn, gps: Path | bool = True
) -> Iterator[DriveSource]:
    """A file is read through once first, so that a bad last line cannot cut a recording short."""
    if read := file_reader(name, can, gps, warn):
        yield _checked(read)
        return
    from uavsim.twin_service.controller.can_drives import listen, open_bus

    assert name
    assert can.dbc
    bindings, (interface, channel) = _bindings(can.dbc, can.mapping, bool(gps)), name.split(":", 1)
    with open_bus(interface, channel, can.bit_rate) as opened:
        yield DriveSource(listen(opened, bindings, warn))


def _bindings(dbc: Path, mapping: Path | None, own_fixes: bool) -> "list[SignalBinding]":
    from uavsim.twin_service.controller.can_mapping import load_bindings

    bindings = load_bindings(dbc, mapping or _mapping_beside(dbc))
    return [one for one in bindings if own_fixes or not one.field.is_gps]


def _mapping_beside(dbc: Path) -> Path:
    if not (file := dbc.with_suffix(".yaml")).exists():
        raise InputError(f"--mapping: is needed, since there is no {file}")
    return file


def _checked(read: Reader) -> DriveSource:
    length = sum(1 for _ in read())
    drives = read()
    first = next(drives)  # now, since a log may take long to get there
    return DriveSource(itertools.chain([first], drives), length, first["ts"])
