"""A recorded drive as a table, a GPS track or a video."""

import contextlib
import os
import shutil
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from uavsim.errors import InputError, UnavailableError, file_errors, printable, quoted
from uavsim.files.storage import drafting
from uavsim.recording.folders import DATA_FILE, VIDEO_FILE
from uavsim.recording.mcap_index import is_being_written
from uavsim.recording.tables import Table
from uavsim.twin.messages import DriveData, Engine, Fix, FrameRecord, Imu, WheelRpm
from uavsim.twin.scenes import TwinScene
from uavsim.twin_service.recordings import Recording
from uavsim.twin_service.video.process import UNFINISHED_FILE, is_being_filmed

_FULL_DRIVE = DriveData(
    ts=0, seq=0, speed=0, steer=0,
    wheel_rpm=WheelRpm(), engine=Engine(), imu=Imu(), gps=Fix(lat=0, lng=0),
)  # fmt: skip
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TRACK_GAP_NS = 10**9


def utc_text(time_ms: float) -> str:
    moment = _EPOCH + timedelta(milliseconds=time_ms)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _flat(document: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in document.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif key != "msgType":
            yield prefix + key, value


def _row(drive: DriveData, frame: FrameRecord) -> dict[str, Any]:
    """The drive's columns keep their wire names, so that the table can be sent to a twin again."""
    row = dict(_flat(drive.model_dump(by_alias=True)))
    row.update(_flat(frame.model_dump(by_alias=True, exclude={"ts", "seq"}), "frame."))
    return row


def write_csv(recording: Recording, path: Path) -> None:
    columns = list(_row(_FULL_DRIVE, FrameRecord(ts=0, seq=0)))
    with contextlib.closing(Table(path)) as table:
        table.add(columns)
        for moment in recording.moments():
            row = _row(moment.drive, moment.frame)
            if moment.signals:  # a default must not pass for a reading when it is sent again
                sent = zip(("lights.turn", "misc.seatbelt"), moment.signals, strict=True)
                row |= {column: None for column, was_sent in sent if not was_sent}
            table.add(map(row.get, columns))


def write_gpx(recording: Recording, path: Path) -> None:
    if not recording.has_gps:
        raise InputError(
            f"{quoted(recording.record_id)} has no GPS: its scene has no anchor, or its init did "
            "not set scene.hasGpsMapping"
        )
    name = printable(recording.init.session.task_name or recording.record_id)
    with path.open("w", encoding="utf-8") as file:
        file.write(
            '<?xml version="1.0" encoding="UTF-8"?>\n'
            '<gpx version="1.1" creator="uavsim" xmlns="http://www.topografix.com/GPX/1/1">\n'
            f"<trk><name>{escape(name)}</name>\n<trkseg>\n"
        )
        last_ns = recording.start_ns
        has_fixes = recording.frame(len(recording) - 1).gps.accuracy is not None
        for time_ns, _, frame, *_ in recording.moments():
            if not frame.gps.valid or (has_fixes and frame.gps.accuracy is None):
                continue  # before the first fix, the car is wherever its scene is
            if time_ns - last_ns > _TRACK_GAP_NS:
                file.write("</trkseg>\n<trkseg>\n")
            last_ns, gps = time_ns, frame.gps
            file.write(
                f'<trkpt lat="{gps.lat:.9f}" lon="{gps.lng:.9f}"><ele>{gps.alt:.3f}</ele>'
                f"<time>{utc_text(frame.ts)}</time></trkpt>\n"
            )
        file.write("</trkseg></trk></gpx>\n")


def has_whole_video(folder: Path) -> bool:
    return (folder / VIDEO_FILE).is_file() and not (folder / UNFINISHED_FILE).exists()


def write_mp4(recording: Recording, path: Path, find_scene: Callable[[], TwinScene]) -> None:
    """A copy of the recording's video, once that is drawn, or else one drawn afresh."""
    while is_being_filmed(recording.folder):
        time.sleep(0.1)
    if has_whole_video(recording.folder):
        shutil.copyfile(recording.folder / VIDEO_FILE, path)
        return
    from uavsim.twin_service.video.film import Film

    with contextlib.closing(Film(path, recording.init, find_scene())) as film:
        for moment in recording.moments():
            film.add(moment)
            if film.writer.error:
                break
    if film.writer.error:
        raise UnavailableError(film.writer.error)


def export(recording: Recording, path: Path, write: Callable[[Recording, Path], None]) -> None:
    """`path` appears whole or not at all."""

    def require_new() -> None:
        if os.path.lexists(path):
            raise InputError(f"{path} exists, and is not overwritten: choose another name")

    require_new()
    if is_being_written(recording.folder / DATA_FILE):
        raise InputError(f"{quoted(recording.record_id)} is still being recorded: stop it first")
    with (
        file_errors(f"cannot write {path}", UnavailableError),
        drafting(path, overwrite=False) as draft,
    ):
        write(recording, draft)
        require_new()
