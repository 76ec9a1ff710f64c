"""The log folder, and the JSONL files in it."""

import contextlib
import errno
import itertools
import os
import shutil
import stat
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import orjson

from uavsim.errors import InputError, UnavailableError, file_errors, quoted
from uavsim.operator.events import Json, iso_time
from uavsim.operator.logs.log_lines import LoggedReading, Traced, reading_of, traced_of
from uavsim.params import folded
from uavsim.recording.appending import AppendOnlyFile
from uavsim.sim.command import DISCRETE_ACTIONS

FORMAT_VERSION = 1
STARTED, STOPPED, COMMAND = "log.started", "log.stopped", "command.outgoing"
TRACE, TELEMETRY = "command.trace", "sensor.telemetry.incoming"
MOST_LOG_BYTES = 2**30
MOST_LINE_BYTES = 2**20
MOST_COMMANDS = 500_000
LEAST_FREE_BYTES = 2**20  # with less, a demo would end within seconds
LONGEST_TAG = 48  # in four-byte characters this still fits a file name
_READABLE = (None, FORMAT_VERSION, str(FORMAT_VERSION))
_DRIVE_COMMANDS = {name.lower(): name for name in DISCRETE_ACTIONS}


class Recorded(NamedTuple):
    time_s: float  # since 1970
    command: str
    client_id: str
    runtime_mode: str
    agent_id: str


class Log(NamedTuple):
    """What a replay needs of a log, each in the log's own order."""

    commands: list[Recorded]  # those that drive
    traces: list[Traced]
    readings: list[LoggedReading]
    is_cut_short: bool = False  # we began it, and it has no end


def checked_tag(tag: str) -> str:
    """Only what every file system takes, since logs travel. Spaces become hyphens."""
    if len(tag) > LONGEST_TAG or not tag.isprintable() or set(tag) & set('/\\:*?"<>|'):
        raise InputError(
            f"tag: should be at most {LONGEST_TAG} printable characters, "
            f'without / \\ : * ? " < > |, not {quoted(tag)}'
        )
    return "-".join(tag.split())


def create_log(folder: Path, tag: str, time_s: float, head: bytes = b"") -> AppendOnlyFile:
    """It holds `head`, or else it does not exist. Its name is free for a video too."""
    name = datetime.fromtimestamp(time_s, UTC).strftime("session_%Y%m%d_%H%M%S")
    name += f"_{tag}" if tag else ""
    with file_errors(f"Cannot write in {folder}", UnavailableError):
        folder.mkdir(parents=True, exist_ok=True)
        if (disk := shutil.disk_usage(folder)).total and disk.free < LEAST_FREE_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        for number in itertools.count(1):
            path = folder / f"{name}{f'_{number}' if number > 1 else ''}.jsonl"
            if not os.path.lexists(path.with_suffix(".mp4")):
                with contextlib.suppress(FileExistsError):
                    return _begun(path, head)
    raise AssertionError("count() has no end")


def _begun(path: Path, head: bytes) -> AppendOnlyFile:
    file = AppendOnlyFile(path)
    try:
        file.append(head)
    except OSError:
        discard(file)
        raise
    return file


def discard(file: AppendOnlyFile) -> None:
    file.close()
    with contextlib.suppress(OSError):
        file.path.unlink()


def list_logs(folder: Path) -> list[tuple[Path, os.stat_result]]:
    """Newest first, without links."""
    logs = []
    for path in folder.glob("*.[jJ][sS][oO][nN][lL]"):
        with contextlib.suppress(OSError, UnicodeEncodeError):
            path.name.encode()  # JSON cannot carry a name that is no UTF-8
            if stat.S_ISREG((facts := path.lstat()).st_mode):
                logs.append((path, facts))
    return sorted(logs, key=lambda log: (log[1].st_mtime_ns, log[0]), reverse=True)


def find_log(folder: Path, given: str) -> Path:
    """`given` is a file's name, or its whole path."""
    if not given:
        raise InputError("sessionFilePath: is needed; GET /api/demo/replay/sessions lists them")
    path = Path(os.path.realpath(folder / given))
    if not path.is_relative_to(os.path.realpath(folder)):
        raise InputError(f"sessionFilePath: {quoted(given)} is outside the log folder {folder}")
    with contextlib.suppress(OSError):
        if path.is_file():
            return path
    raise InputError(f"sessionFilePath: the log folder {folder} has no file {quoted(given)}")


def delete_log(folder: Path, name: str) -> None:
    """With its video, if it is a demo's."""
    path = find_log(folder, name)
    with file_errors(f"cannot delete {path}", UnavailableError):
        path.with_suffix(".mp4").unlink(missing_ok=True)
        path.unlink()


def read_log(path: Path) -> Log:
    log, rows = Log([], [], []), 0
    for number, entry in _entries(path):
        kind = str(entry.get("type")).lower()
        if kind == STOPPED:
            log = log._replace(is_cut_short=False)
        if kind not in (STARTED, COMMAND, TRACE, TELEMETRY):
            continue
        place = f"{path.name}, line {number}"
        payload = _fields(entry.get("payload"))
        if kind == STARTED:
            if (version := payload.get("formatversion")) not in _READABLE:
                raise InputError(
                    f"{place}: its format version is {quoted(version)}, "
                    f"and this uavsim reads version {FORMAT_VERSION}"
                )
            log = log._replace(is_cut_short=version is not None)
        elif kind == TELEMETRY:
            with contextlib.suppress(InputError):  # a replay can do without
                log.readings.append(reading_of(_time_s(entry.get("timestamp"), place), payload))
        elif kind == TRACE:
            log.traces.append(traced_of(_time_s(entry.get("timestamp"), place), payload, place))
            rows += len(payload["rows"]) - 1
        elif not isinstance(name := payload.get("command"), str):
            raise InputError(f"{place}: the payload has no command")
        elif command := _DRIVE_COMMANDS.get(name.strip().lower()):
            who = (str(payload.get(key) or "") for key in ("clientid", "runtimemode", "agentid"))
            log.commands.append(Recorded(_time_s(entry.get("timestamp"), place), command, *who))
        if max(len(log.commands), rows) > MOST_COMMANDS:
            raise InputError(f"{path.name} is past the limit of {MOST_COMMANDS} commands")
    return log


def _entries(path: Path) -> Iterator[tuple[int, Json]]:
    """Only the last line may be torn: one lost from the middle could have been a stop."""
    fault = ""
    for number, line in enumerate(_lines(path), 1):
        if len(line) > MOST_LINE_BYTES:
            raise InputError(f"{path.name}, line {number}: is past the limit of 1 MiB")
        # Joined files have a mark on inner lines, and a power cut leaves NULs at the end.
        if not (line := line.strip("\ufeff \t\n\0")):
            continue
        if fault:
            raise InputError(fault)
        try:
            entry = _fields(orjson.loads(line))
        except orjson.JSONDecodeError:
            fault = f"{path.name}, line {number}: should be one JSON object, in UTF-8"
            continue
        if "type" not in entry:
            raise InputError(f"{path.name}, line {number}: should be an object with a type")
        yield number, entry


def _lines(path: Path) -> Iterator[str]:
    with file_errors(f"cannot read {path.name}"):
        if path.stat().st_size > MOST_LOG_BYTES + MOST_LINE_BYTES:
            raise InputError(f"{path.name} is past the limit of 1 GiB")
        with path.open(encoding="utf-8", errors="replace") as file:
            yield from iter(lambda: file.readline(MOST_LINE_BYTES + 1), "")


def _fields(fields: object) -> Json:
    if not isinstance(fields, dict):
        return {}
    return {folded(key): value for key, value in fields.items()}


def _time_s(text: object, place: str) -> float:
    try:
        moment = datetime.fromisoformat(str(text).strip().upper())
        time_s = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        iso_time(time_s)  # an offset can push it off the calendar
    except (ValueError, OverflowError):
        raise InputError(f"{place}: the timestamp should be ISO 8601, not {quoted(text)}") from None
    return time_s
