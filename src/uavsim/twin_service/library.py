"""The stored recordings, described for a list, and their removal."""

import contextlib
import shutil
from typing import Any

from uavsim.errors import InputError, NotFoundError, UnavailableError, file_errors, quoted
from uavsim.recording.bag_reader import BagReader
from uavsim.recording.folders import DATA_FILE, VIDEO_FILE, folder_of, recordings_dir
from uavsim.recording.mcap_index import is_being_written
from uavsim.twin_service.exports import has_whole_video, utc_text
from uavsim.twin_service.recordings import KIND, Recording, record_ids
from uavsim.twin_service.video.process import is_being_filmed


def describe_all() -> list[dict[str, Any]]:
    """It mends any that a crash left without its index."""
    return [_describe(record_id) for record_id in record_ids()]


class Library:
    """For a list that is asked for again and again: it opens only what has changed."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, int, int, bool], dict[str, Any]] = {}

    def newest_first(self) -> list[dict[str, Any]]:
        found = {}
        for record_id in record_ids():
            folder = recordings_dir() / record_id
            with contextlib.suppress(OSError, UnicodeError):  # just deleted, or no text
                record_id.encode()
                changed_ns = (folder / DATA_FILE).stat().st_mtime_ns
                is_open = is_being_written(folder / DATA_FILE)
                is_busy = is_open or is_being_filmed(folder)
                key = record_id, changed_ns, folder.stat().st_mtime_ns, is_busy
                if is_open:
                    found[key] = {"id": record_id, "recording": True}
                else:
                    found[key] = self._known.get(key) or _describe(record_id)
        self._known = found
        return [found[key] for key in sorted(found, key=lambda key: -key[1])]


def delete(record_id: str) -> None:
    """Removes a recording's folder, with all that is in it. A video in the making ends itself."""
    folder = folder_of(record_id)
    if not (folder / DATA_FILE).is_file():
        raise NotFoundError(f"there is no recording {quoted(record_id)}; see `rusim twin list`")
    with file_errors(f"cannot delete {folder}", UnavailableError):
        if is_being_written(folder / DATA_FILE):
            raise InputError(f"{quoted(record_id)} is still being recorded: stop it first")
        if folder.is_symlink():
            folder.unlink()
        else:
            shutil.rmtree(folder)


def _describe(record_id: str) -> dict[str, Any]:
    folder = recordings_dir() / record_id
    facts: dict[str, Any] = {"id": record_id, "folder": str(folder)}
    partial = "partial" if (folder / VIDEO_FILE).exists() else "none"
    partial = "drawing" if is_being_filmed(folder) else partial
    try:
        with contextlib.closing(BagReader(folder / DATA_FILE)) as bag:
            about = bag.metadata
            if about.get("kind") != KIND and len(bag):
                facts["duration_s"] = bag.entries(len(bag) - 1)[-1].time_ns / 1e9
        facts["recording"] = is_being_written(folder / DATA_FILE)
        facts["video"] = "whole" if has_whole_video(folder) else partial
        if about.get("kind") != KIND:
            return facts | {"task": f"rusim run {about.get('scenario', '')}"}
        with Recording(folder) as recording:
            return facts | {
                "started": utc_text(recording.start_ns / 1e6),
                "duration_s": recording.duration_s,
                "frames": len(recording),
                "task": recording.init.session.task_name,
                "driver": recording.init.driver.name,
                "plate": recording.init.vehicle.plate_no,
                "gps": recording.has_gps,
            }
    except (InputError, OSError) as error:
        return facts | {"error": str(error)}
