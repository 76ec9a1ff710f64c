"""Recording what happens in sessions: a log, or a demo, which is a log with video."""

import asyncio
import contextlib
import functools
import logging
import time
from collections.abc import Callable
from pathlib import Path

import orjson

from uavsim import __version__
from uavsim.errors import ConflictError, UavsimError, quoted
from uavsim.files.storage import sync
from uavsim.operator.events import Events, Json, utc_now
from uavsim.operator.logs import log_files
from uavsim.operator.logs.tracing import Tracing
from uavsim.operator.session import Session
from uavsim.operator.sessions import Sessions
from uavsim.recording.appending import AppendOnlyFile
from uavsim.recording.video import VideoWriter

_VIDEO_RATE_HZ = 12
_CLOSING_S = 0.5  # a silent runtime must not cost the video its end
_LINE_TYPES = {"command": log_files.COMMAND, "sensorTelemetry": log_files.TELEMETRY}

_log = logging.getLogger(__name__)


class Logs:
    """Records one log or demo at a time. A `client_id` names whoever asks, or is blank."""

    def __init__(self, folder: Path, sessions: Sessions, events: Events) -> None:
        self.folder, self._sessions = folder, sessions
        self._file: AppendOnlyFile | None = None
        self._owner_id = self._only_client_id = self._error = ""
        self._demo: _Demo | None = None  # kept after its end, to say where its files are
        self._tracing: Tracing | None = None
        self._failing: asyncio.Task[None] | None = None
        self._changing = asyncio.Lock()
        events.subscribe(self._heard)
        sessions.context.log_file_of, sessions.context.before_driving = self._file_of, self._cover

    def state(self) -> Json:
        current = str(self._file.path) if self._file else None
        return {"isLogging": bool(current), "currentFile": current, "lastError": self._last_error()}

    def demo_state(self) -> Json:
        demo = self._demo
        video = demo.video if demo else None
        is_recording = bool(demo and demo.recording and self._file)
        has_video = video and (is_recording or video.path.exists())
        return {
            "isRecording": is_recording,
            "tag": demo.tag if demo else None,
            "sessionLogPath": str(demo.log_path) if demo else None,
            "videoStarted": video is not None,
            "videoPath": str(video.path) if video and has_video else None,
            "videoFrames": video.encoded_frames if video else 0,
            "droppedFrames": video.dropped_frames if video else 0,
            "lastError": self._last_error() or (demo.error if demo else None),
        }

    @property
    def filmed_client_id(self) -> str:
        """Whose demo is being recorded, if anyone's."""
        return self._only_client_id if self._file else ""

    async def start(self, tag: str = "", client_id: str = "") -> None:
        tag = log_files.checked_tag(tag)
        async with self._changing:
            await self._begin(self._create(tag, client_id), client_id)

    async def start_demo(
        self, tag: str, session: Session, client_id: str = "", agent_id: str = ""
    ) -> None:
        """Of a connected session, it takes the camera, and no other client's events."""
        tag, filmed = log_files.checked_tag(tag) or "demo", session.backend is not None
        agent_id = agent_id and await session.agent(agent_id)
        async with self._changing:
            file = self._create(tag, client_id)
            demo = _Demo(tag, file.path, session, agent_id)
            try:
                if filmed:
                    await demo.open_video()
            except BaseException:
                log_files.discard(file)
                raise
            only_client_id = session.client_id if filmed else ""
            await self._begin(file, client_id or only_client_id, only_client_id, demo)

    async def stop(self, client_id: str = "") -> None:
        async with self._changing:
            self._check_owner(client_id)
            await self._finish()

    async def stop_demo(self, client_id: str = "") -> None:
        """Leaves a plain log running."""
        async with self._changing:
            if self._demo and self._demo.recording:
                self._check_owner(client_id)
                await self._finish()

    async def close(self) -> None:
        async with self._changing:
            if tracing := self._tracing:
                self._tracing = None
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(tracing.finish(waits=False), _CLOSING_S)
            await self._finish()

    def _last_error(self) -> str | None:
        return self._error or (self._tracing and self._tracing.error) or None

    def _conflict(self, cure: str) -> ConflictError:
        who = f"The client {quoted(self._owner_id)}" if self._owner_id else "Somebody"
        kind = "demo" if self._demo and self._demo.recording else "log"
        return ConflictError(f"{who} is recording a {kind}{cure}.")

    def _check_owner(self, client_id: str) -> None:
        if self._file and client_id and self._owner_id not in ("", client_id):
            raise self._conflict(f", and {quoted(client_id)} cannot stop it")

    def _create(self, tag: str, client_id: str) -> AppendOnlyFile:
        """Only a client that names itself may replace a recording, and only its own."""
        if self._file and not (client_id and client_id == self._owner_id):
            raise self._conflict("; the server makes one recording at a time")
        versions = {"formatVersion": log_files.FORMAT_VERSION, "version": __version__}
        head = _line(log_files.STARTED, {"tag": tag or None, **versions})
        return log_files.create_log(self.folder, tag, time.time(), head)

    async def _begin(
        self,
        file: AppendOnlyFile,
        owner_id: str,
        only_client_id: str = "",
        demo: "_Demo | None" = None,
    ) -> None:
        await self._finish()
        self._file, self._owner_id, self._error = file, owner_id, ""
        self._only_client_id, self._demo = only_client_id, demo or self._demo
        if demo:
            self._write("demo.started", {"tag": demo.tag} | (demo.who if demo.video else {}))
            demo.start_filming(self._sessions, self._fail)
        write = functools.partial(self._write, log_files.TRACE)
        self._tracing = Tracing(
            self._sessions, only_client_id, demo.agent_id if demo else "", write
        )
        await self._tracing.start()

    async def _finish(self) -> None:
        demo = self._demo if self._demo and self._demo.recording else None
        if self._tracing:
            await self._tracing.finish(waits=self._file is not None)
        if demo:
            await demo.finish()
        if file := self._file:  # still open, so that no command falls between two logs
            try:
                await asyncio.to_thread(_sync_with_name, file.path)
            except FileNotFoundError:
                pass  # the user has moved it
            except OSError as error:
                self._error = f"cannot write {file.path}: {error.strerror}"
        if demo:
            self._write("demo.stopped", {"tag": demo.tag})
        self._write(log_files.STOPPED, {})
        self._close_file()

    def _fail(self, error: str) -> None:
        """Log and video end together, so that nothing passes for a whole recording."""
        _log.error("the recording has ended: %s", error)
        self._error = self._error or error
        if self._demo and self._demo.recording:
            self._demo.failure = self._error
        self._close_file()

        async def finish() -> None:
            async with self._changing:
                if self._file is None:  # else another has begun
                    await self._finish()

        self._failing = asyncio.create_task(finish())

    async def _cover(self, session: Session, agent_id: str) -> None:
        if self._tracing:
            await self._tracing.cover(session, agent_id)

    def _file_of(self, client_id: str) -> str | None:
        covered = self._only_client_id in ("", client_id)
        return str(self._file.path) if self._file and covered else None

    def _heard(self, client_id: str, name: str, payload: Json) -> None:
        if name in _LINE_TYPES and self._file_of(client_id):
            self._write(_LINE_TYPES[name], payload)

    def _write(self, kind: str, payload: Json) -> None:
        if self._file is None:
            return
        try:
            self._file.append(_line(kind, payload))
        except OSError as error:
            self._fail(f"cannot write {self._file.path}: {error.strerror}")
        else:
            if self._file.size_bytes >= log_files.MOST_LOG_BYTES:
                self._fail(f"{self._file.path} has reached the limit of 1 GiB")

    def _close_file(self) -> None:
        if self._file:
            self._file.close()
        self._file = None


def _line(kind: str, payload: Json) -> bytes:
    entry = {"timestamp": utc_now(), "type": kind, "payload": payload}
    line = orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE)
    if len(line) > log_files.MOST_LINE_BYTES:  # a device's reply; it would bar the replay
        line = orjson.dumps(entry | {"payload": {"omittedBytes": len(line)}}) + b"\n"
    return line


def _sync_with_name(path: Path) -> None:
    sync(path)
    sync(path.parent)


class _Demo:
    def __init__(self, tag: str, log_path: Path, session: Session, agent_id: str) -> None:
        self.tag, self.log_path, self.agent_id = tag, log_path, agent_id
        self.who = {"clientId": session.client_id, "runtimeMode": session.runtime_mode}
        self.recording, self.failure = True, ""
        self.video: VideoWriter | None = None
        self._filming: asyncio.Task[None] | None = None

    @property
    def error(self) -> str | None:
        return self.failure or (self.video.error if self.video else None)

    async def open_video(self) -> None:
        path = self.log_path.with_suffix(".mp4")
        self.video = await asyncio.to_thread(VideoWriter, path, frame_rate_hz=_VIDEO_RATE_HZ)

    def start_filming(self, sessions: Sessions, fail: Callable[[str], None]) -> None:
        if self.video:
            self._filming = asyncio.create_task(self._film(sessions, self.video, fail))

    async def finish(self) -> None:
        if self._filming and self.video:
            self._filming.cancel()
            await asyncio.to_thread(self.video.close)
        self.recording = False

    async def _film(
        self, sessions: Sessions, video: VideoWriter, fail: Callable[[str], None]
    ) -> None:
        """While there is no picture, as in a reconnection, the last one stays."""
        period_s, started_s = 1 / _VIDEO_RATE_HZ, time.monotonic()
        while not video.error:
            due_s = time.monotonic() + period_s
            with contextlib.suppress(UavsimError):
                session = sessions.resolve(self.who["clientId"], self.who["runtimeMode"])
                if jpeg := await session.jpeg(self.agent_id):
                    video.write(jpeg, time.monotonic() - started_s)
            await asyncio.sleep(max(due_s - time.monotonic(), period_s / 4))
        fail(video.error)
