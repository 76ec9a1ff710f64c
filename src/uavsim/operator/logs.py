"""Recording what happens in sessions: a log, or a demo, which is a log with video."""

import asyncio
import contextlib
import logging
import time
from pathlib import Path

import orjson

from uavsim import __version__
from uavsim.errors import UavsimError
from uavsim.operator import log_files
from uavsim.operator.events import Events, Json, utc_now
from uavsim.operator.session import Session
from uavsim.operator.sessions import Sessions
from uavsim.recording.appending import AppendOnlyFile
from uavsim.recording.video import VideoWriter
from uavsim.storage import sync

_VIDEO_RATE_HZ = 12
_LINE_TYPES = {"command": log_files.COMMAND, "sensorTelemetry": "sensor.telemetry.incoming"}

_log = logging.getLogger(__name__)


class Logs:
    """One recording at a time: a start finishes the one before."""

    def __init__(self, folder: Path, sessions: Sessions, events: Events) -> None:
        self.folder, self._sessions = folder, sessions
        self._file: AppendOnlyFile | None = None
        self._only_client_id = self._error = ""
        self._demo: _Demo | None = None  # kept after its end, to say where its files are
        self._changing = asyncio.Lock()
        events.subscribe(self._heard)
        sessions.log_file_of = self._file_of

    def state(self) -> Json:
        current = str(self._file.path) if self._file else None
        return {
            "isLogging": bool(current),
            "currentFile": current,
            "lastError": self._error or None,
        }

    def demo_state(self) -> Json:
        demo = self._demo
        video = demo.video if demo else None
        has_video = demo and video and (demo.recording or video.path.exists())
        return {
            "isRecording": bool(demo and demo.recording),
            "tag": demo.tag if demo else None,
            "sessionLogPath": str(demo.log_path) if demo else None,
            "videoStarted": video is not None,
            "videoPath": str(video.path) if video and has_video else None,
            "videoFrames": video.encoded_frames if video else 0,
            "droppedFrames": video.dropped_frames if video else 0,
            "lastError": self._error or (video.error if video else None),
        }

    async def start(self, tag: str = "") -> None:
        async with self._changing:
            await self._begin(log_files.checked_tag(tag), "")

    async def start_demo(self, tag: str, session: Session) -> None:
        """Of a connected session, it takes the camera, and no other client's events."""
        tag, filmed = log_files.checked_tag(tag) or "demo", session.backend is not None
        async with self._changing:
            path = await self._begin(tag, session.client_id if filmed else "")
            self._demo = demo = _Demo(tag, path, session)
            self._write("demo.started", {"tag": tag} | (demo.who if filmed else {}))
            if filmed:
                try:
                    await demo.start_video(self._sessions)
                except UavsimError as error:
                    self._error = str(error)

    async def stop(self) -> None:
        async with self._changing:
            await self._finish()

    async def stop_demo(self) -> None:
        """Leaves a plain log running."""
        async with self._changing:
            if self._demo and self._demo.recording:
                await self._finish()

    async def _begin(self, tag: str, only_client_id: str) -> Path:
        file = log_files.create_log(self.folder, tag, time.time())
        await self._finish()
        self._file, self._only_client_id, self._error = file, only_client_id, ""
        versions = {"formatVersion": log_files.FORMAT_VERSION, "version": __version__}
        self._write(log_files.STARTED, {"tag": tag or None, **versions})
        return file.path

    async def _finish(self) -> None:
        if self._demo and self._demo.recording:
            await self._demo.finish()
            self._write("demo.stopped", {"tag": self._demo.tag})
        if file := self._file:  # still open, so that no command falls between two logs
            try:
                await asyncio.to_thread(_sync_with_name, file.path)
            except FileNotFoundError:
                pass  # the user has moved it
            except OSError as error:
                self._error = f"cannot write {file.path}: {error.strerror}"
        self._write("log.stopped", {})
        self._close_file()

    def _file_of(self, client_id: str) -> str | None:
        covered = self._only_client_id in ("", client_id)
        return str(self._file.path) if self._file and covered else None

    def _heard(self, client_id: str, name: str, payload: Json) -> None:
        if name in _LINE_TYPES and self._file_of(client_id):
            self._write(_LINE_TYPES[name], payload)

    def _write(self, kind: str, payload: Json) -> None:
        if self._file is None:
            return
        entry = {"timestamp": utc_now(), "type": kind, "payload": payload}
        line = orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE)
        if len(line) > log_files.MOST_LINE_BYTES:  # a device's reply; it would bar the replay
            line = orjson.dumps(entry | {"payload": {"omittedBytes": len(line)}}) + b"\n"
        try:
            self._file.append(line)
        except OSError as error:
            self._error = f"cannot write {self._file.path}: {error.strerror}"
        else:
            if self._file.size_bytes < log_files.MOST_LOG_BYTES:
                return
            self._error = f"{self._file.path} has reached the limit of 1 GiB"
        _log.error("the log has ended: %s", self._error)
        self._close_file()

    def _close_file(self) -> None:
        if self._file:
            self._file.close()
        self._file = None


def _sync_with_name(path: Path) -> None:
    sync(path)
    sync(path.parent)


class _Demo:
    def __init__(self, tag: str, log_path: Path, session: Session) -> None:
        self.tag, self.log_path = tag, log_path
        self.who = {"clientId": session.client_id, "runtimeMode": session.runtime_mode}
        self.recording = True
        self.video: VideoWriter | None = None
        self._started_s = time.monotonic()
        self._filming: asyncio.Task[None] | None = None

    async def start_video(self, sessions: Sessions) -> None:
        path = self.log_path.with_suffix(".mp4")
        self.video = await asyncio.to_thread(VideoWriter, path, frame_rate_hz=_VIDEO_RATE_HZ)
        self._filming = asyncio.create_task(self._film(sessions, self.video))

    async def finish(self) -> None:
        if self._filming and self.video:
            self._filming.cancel()
            await asyncio.to_thread(self.video.close)
        self.recording = False

    async def _film(self, sessions: Sessions, video: VideoWriter) -> None:
        """While there is no picture, as in a reconnection, the last one stays."""
        period_s = 1 / _VIDEO_RATE_HZ
        while not video.error:
            due_s = time.monotonic() + period_s
            with contextlib.suppress(UavsimError):
                session = sessions.resolve(self.who["clientId"], self.who["runtimeMode"])
                if jpeg := await session.jpeg():
                    video.write(jpeg, time.monotonic() - self._started_s)
            await asyncio.sleep(max(due_s - time.monotonic(), period_s / 4))
        _log.error("the video has ended: %s", video.error)
