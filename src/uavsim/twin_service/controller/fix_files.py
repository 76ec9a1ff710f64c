"""GNSS fixes that were logged beside a drive, in a table or a GPX track, and joining them to it."""

import datetime
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from pydantic import ValidationError

from uavsim.errors import InputError, file_errors, quoted
from uavsim.params import first_problem
from uavsim.twin.messages import Fix
from uavsim.twin_service.controller.columns import FIXES
from uavsim.twin_service.controller.drive_files import csv_rows
from uavsim.twin_service.controller.fields import Drive, Warn, nested

LARGEST_GPX_BYTES = 256 * 2**20
_OLDEST_MS = 100  # a fix that no sample follows so soon has fallen into a gap


class _TimedFix(NamedTuple):
    time_ms: float
    gps: dict[str, object]


def _table_fixes(file: Path, warn: Warn) -> Iterator[tuple[str, _TimedFix]]:
    for line, values, _ in csv_rows(file, warn, FIXES):
        if "gps.lat" in values or "gps.lng" in values:
            yield f"{file}:{line}", _TimedFix(values["ts"], nested(values)["gps"])


def _gpx_fixes(file: Path) -> Iterator[tuple[str, _TimedFix]]:
    with file_errors(file), file.open("rb") as stream:
        if file.stat().st_size > LARGEST_GPX_BYTES:
            raise InputError(
                f"{file}: is larger than the limit of {LARGEST_GPX_BYTES // 2**20} MiB"
            )
        parts = (part for _, part in ElementTree.iterparse(stream))
        try:
            for number, point in enumerate((p for p in parts if p.tag.endswith("trkpt")), 1):
                where = f"{file}: point {number}"
                gps: dict[str, object] = {"lat": point.get("lat", ""), "lng": point.get("lon", "")}
                yield where, _TimedFix(_utc_ms(point.findtext("{*}time", "").strip(), where), gps)
                point.clear()
        except InputError:
            raise
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise InputError(f"{file}: is broken XML, or not UTF-8: {error}") from None


def _utc_ms(text: str, where: str) -> float:
    try:
        date = datetime.datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"{where}: its time should be an ISO date, not {quoted(text)}") from None
    return 1000 * date.replace(tzinfo=date.tzinfo or datetime.UTC).timestamp()


def _checked_fixes(file: Path, warn: Warn) -> Iterator[_TimedFix]:
    last_ms = None
    is_gpx = file.suffix.lower() == ".gpx"
    for where, (time_ms, gps) in _gpx_fixes(file) if is_gpx else _table_fixes(file, warn):
        if last_ms is not None and time_ms < last_ms:
            raise InputError(f"{where}: the time falls, from {last_ms:.15g} to {time_ms:.15g} ms")
        try:
            yield _TimedFix(last_ms := time_ms, Fix.model_validate(gps).to_json())
        except ValidationError as error:
            raise InputError(f"{where}: {first_problem(error)}") from None


def with_fixes(drives: Iterable[Drive], file: Path, warn: Warn) -> Iterator[Drive]:
    """Each fix goes with the first sample at or after its time."""
    fixes = _checked_fixes(file, warn)
    if (first := next(fixes, None)) is None:
        raise InputError(f"{file}: holds no fix")
    waiting: _TimedFix | None = first
    start_ms, has_joined = None, False
    for drive in drives:
        start_ms = drive["ts"] if start_ms is None else start_ms
        while waiting and round(waiting.time_ms) <= drive["ts"]:
            if drive["ts"] - waiting.time_ms <= _OLDEST_MS:
                drive["gps"], has_joined = waiting.gps, True
            waiting = next(fixes, None)
        yield drive
    if start_ms is not None and not has_joined:
        raise InputError(
            f"{file}: no fix falls within the drive. The first is at {first.time_ms / 1000:.3f} s "
            f"and the drive starts at {start_ms / 1000:.3f} s; both files need the same clock"
        )
