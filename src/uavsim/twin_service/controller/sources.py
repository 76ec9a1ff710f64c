"""Chooses the reader for a source's name."""

import contextlib
import itertools
import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from uavsim.errors import InputError
from uavsim.paths import config_dir
from uavsim.twin_service.controller.drive_files import read_csv, read_jsonl
from uavsim.twin_service.controller.fields import Drive, Warn

SAMPLE_DRIVE = config_dir() / "twin" / "sample-drive.csv"
_READERS = {".csv": read_csv, ".tsv": read_csv, ".jsonl": read_jsonl, ".ndjson": read_jsonl}
_BUS = re.compile(r"([a-z][a-z0-9_]+):(.+)")  # not a Windows drive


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


@contextlib.contextmanager
def open_source(name: str | None, can: CanOptions, warn: Warn) -> Iterator[DriveSource]:
    """A file is read through once first, so that a bad last line cannot cut a recording short."""
    file = SAMPLE_DRIVE if name is None else Path(name).expanduser()
    bus = _BUS.fullmatch(name or "")
    if can == CanOptions() and (read := _READERS.get(file.suffix.lower())):
        yield _checked(lambda: read(file, warn))
        return
    if can.dbc is None:
        raise InputError(
            f"{file}: should end in one of {', '.join(_READERS)}; "
            "a CAN log or bus, and the options for one, need --dbc"
        )
    from uavsim.twin_service.controller import can_drives
    from uavsim.twin_service.controller.can_logs import LOG_SUFFIXES, log_suffix
    from uavsim.twin_service.controller.can_mapping import load_bindings

    if name is None:
        raise InputError("--dbc: name a CAN log, or a bus such as socketcan:can0")
    bindings = load_bindings(can.dbc, can.mapping or _mapping_beside(can.dbc))
    if log_suffix(file) in LOG_SUFFIXES:
        yield _checked(lambda: can_drives.read_log(file, bindings, can.channel, warn))
    elif bus:
        with can_drives.open_bus(bus[1], bus[2], can.bit_rate) as opened:
            yield DriveSource(can_drives.listen(opened, bindings, warn))
    else:
        raise InputError(
            f"{file}: should be a bus such as socketcan:can0, "
            f"or end in one of {', '.join(LOG_SUFFIXES)}"
        )


def _mapping_beside(dbc: Path) -> Path:
    if not (file := dbc.with_suffix(".yaml")).exists():
        raise InputError(f"--mapping: is needed, since there is no {file}")
    return file


def _checked(read: Callable[[], Iterator[Drive]]) -> DriveSource:
    length = sum(1 for _ in read())
    drives = read()
    first = next(drives)  # now, since a log may take long to get there
    return DriveSource(itertools.chain([first], drives), length, first["ts"])
