"""The routes that hand out stored files. They answer range requests, so a video can be sought."""

import asyncio
import shutil
import tempfile
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from starlette.types import Message, Receive, Scope, Send

from uavsim.api.operator.common import not_found
from uavsim.errors import InputError, quoted
from uavsim.operator import Operator
from uavsim.operator.scenarios import library as scenarios
from uavsim.recording.folders import DATA_FILE, VIDEO_FILE, folder_of, recordings_dir

_TYPES = {
    ".mp4": "video/mp4",
    ".mcap": "application/octet-stream",
    ".jsonl": "application/jsonl",
    ".csv": "text/csv",
    ".gpx": "application/gpx+xml",
    ".html": "text/html",
}
_HEADERS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-cache"}


def _inside(folder: Path, path: Path) -> Path | None:
    """A regular file, wherever links and `..` lead."""
    try:
        real = path.resolve()
        return real if real.is_relative_to(folder.resolve()) and real.is_file() else None
    except (OSError, ValueError, RuntimeError):
        return None


class _AsItStands(FileResponse):
    """A file that is still being written must not outgrow the length that was announced."""

    def __init__(self, path: Path, name: str, scratch: Path | None = None) -> None:
        kind = _TYPES[path.suffix.lower()]
        super().__init__(
            path,
            200,
            _HEADERS,
            kind,
            None,
            name,
            path.stat(),
            "inline" if kind == "text/html" else "attachment",
        )
        self._scratch = scratch  # a folder that goes with the reply, however that ends

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        left = int(self.headers["content-length"])

        async def capped(message: Message) -> None:
            nonlocal left
            if message["type"] == "http.response.start":
                left = int(dict(message["headers"]).get(b"content-length", left))
            else:
                message["body"] = message["body"][:left]
                left -= len(message["body"])
            await send(message)

        try:
            await super().__call__(scope, receive, capped)
        finally:
            if self._scratch:
                shutil.rmtree(self._scratch)


def _exported(record_id: str, suffix: str, language: str | None) -> Response:
    from uavsim.twin_service import exports
    from uavsim.twin_service.recordings import Recording
    from uavsim.twin_service.report.page import write_report
    from uavsim.twin_service.report.review import review
    from uavsim.twin_service.rule_files import load_rules

    def write_html(recording: Recording, path: Path) -> None:
        write_report(recording, path, review(recording, load_rules(None, language)))

    write = {".csv": exports.write_csv, ".gpx": exports.write_gpx}.get(suffix) or write_html
    folder = Path(tempfile.mkdtemp(prefix="uavsim-export-"))
    try:
        with Recording.open(record_id) as recording:
            exports.export(recording, path := folder / f"drive{suffix}", write)
    except BaseException:
        shutil.rmtree(folder)
        raise
    return _AsItStands(path, record_id + suffix, folder)


def router(operator: Operator) -> APIRouter:
    routes, exporting = APIRouter(prefix="/api", tags=["Downloads"]), asyncio.Lock()

    @routes.get("/logs/files/{name}")
    def log_file(name: str) -> Response:
        """A log, or a demo's video."""
        file = _inside(operator.logs.folder, operator.logs.folder / name)
        if file is None or file.suffix.lower() not in (".jsonl", ".mp4"):
            return not_found(f"The log folder has no log or video {quoted(name)}.")
        return _AsItStands(file, file.name)

    @routes.get("/recordings/{record_id}/{name}")
    async def recording_file(
        record_id: str, name: str, language: Literal["en", "zh"] | None = None
    ) -> Response:
        """`name` is `data.mcap`, `video.mp4`, `drive.csv`, `drive.gpx` or `report.html`."""
        is_export = name in ("drive.csv", "drive.gpx", "report.html")
        if not is_export and name not in (DATA_FILE, VIDEO_FILE):
            raise InputError(f"A recording has no file {quoted(name)}.")
        file = _inside(recordings_dir(), folder_of(record_id) / (DATA_FILE if is_export else name))
        if file is None:
            return not_found(f"There is no {name} of a recording {quoted(record_id)}.")
        if not is_export:
            return _AsItStands(folder_of(record_id) / name, record_id + Path(name).suffix)
        async with exporting:
            return await asyncio.to_thread(_exported, record_id, Path(name).suffix, language)

    @routes.get("/scenarios/thumbnail")
    async def thumbnail(file: str) -> Response:
        """A JPEG of a listed scenario. The user's own are drawn when they are first asked for."""
        picture = await operator.thumbnails.ensure(scenarios.find(file))
        if picture is None:
            return not_found("This scenario cannot be drawn; loading it says why.")
        return FileResponse(picture, media_type="image/jpeg", headers=_HEADERS)

    return routes
