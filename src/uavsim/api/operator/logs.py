"""Logs, demos and their replay."""

import asyncio
import os
import shutil
import subprocess
import threading
from pathlib import Path

from fastapi import APIRouter, Request, Response
from pydantic import Field

from uavsim.api.access import is_loopback
from uavsim.api.json_io import reply
from uavsim.api.operator.common import Addressed, Asked, ForAgent, Routes
from uavsim.errors import UnavailableError, file_errors
from uavsim.operator import Operator
from uavsim.operator.events import Json, iso_time
from uavsim.operator.logs import log_files
from uavsim.operator.replay.session_replay import FASTEST, SLOWEST
from uavsim.operator.session import Session


class Owned(Asked):
    client_id: str = Field("", description="No other client can then stop or replace a recording.")


class Tagged(Owned):
    tag: str = Field("", description="Becomes part of the file's name.")


class DemoStart(Tagged, ForAgent):
    pass


class Replaying(Addressed):
    agent_id: str = Field("", description="Only the replay that drives this agent.")


class ReplayStart(Addressed):
    agent_id: str = Field("", description="Blank is the selected agent, else the recorded one.")
    session_file_path: str = Field("", description="A log's name, or its path in the log folder.")
    speed_multiplier: float = Field(1.0, description=f"From {SLOWEST} to {FASTEST:g}.")


def router(operator: Operator) -> APIRouter:
    routes = Routes(operator, "logs and demos")
    logs, replays = operator.logs, operator.replays
    listing = asyncio.Lock()  # a second request waits for the first one's counts

    @routes.reading("POST", "/logs/start", tag="corridor")
    async def start_log(asked: Tagged) -> Json:
        """Record every session's commands and sensor readings in a new file."""
        await logs.start(asked.tag, asked.client_id)
        return logs.state()

    @routes.reading("POST", "/logs/stop")
    async def stop_log(asked: Owned) -> Json:
        """Finish the log or the demo."""
        await logs.stop(asked.client_id)
        return logs.state()

    @routes.get("/logs/files")
    async def log_file_list() -> Response:
        """The logs, newest first."""
        return reply(
            [
                {
                    "name": path.name,
                    "absolutePath": str(path),
                    "sizeBytes": facts.st_size,
                    "lastWriteTimeUtc": iso_time(facts.st_mtime),
                }
                for path, facts in await asyncio.to_thread(log_files.list_logs, logs.folder)
            ]
        )

    @routes.post("/logs/open-folder")
    async def open_folder(request: Request) -> Response:
        """The log folder's path. It also opens, if the caller sits at this machine's display."""
        with file_errors(f"Cannot make {logs.folder}", UnavailableError):
            logs.folder.mkdir(parents=True, exist_ok=True)
        is_local = request.client is not None and is_loopback(request.client.host)
        return reply({"path": str(logs.folder), "opened": is_local and show_folder(logs.folder)})

    @routes.reading("POST", "/demo/start", tag="first-lap")
    async def start_demo(asked: DemoStart, session: Session) -> Json:
        """Record a session's log and its camera."""
        await logs.start_demo(asked.tag, session, asked.client_id, asked.agent_id)
        return logs.demo_state()

    @routes.reading("POST", "/demo/stop")
    async def stop_demo(asked: Owned) -> Json:
        """Finish the demo, and say where its files are."""
        await logs.stop_demo(asked.client_id)
        return logs.demo_state()

    @routes.reading("POST", "/demo/replay/start", sessionFilePath="session.jsonl")
    async def start_replay(asked: ReplayStart, session: Session) -> Json:
        """Drive as a log did. In simulation, `Done` means that it ended in the same place."""
        file, speed = asked.session_file_path, asked.speed_multiplier
        return await replays.start(session, file, asked.agent_id, speed)

    @routes.reading("POST", "/demo/replay/stop")
    async def stop_replay(asked: Replaying) -> Json:
        """Stop a session's replay or, if none is named, every replay."""
        meant = asked.client_id, asked.runtime_mode, asked.agent_id
        stopped = await replays.stop(*meant)
        return {"stopped": stopped, "state": replays.status(*meant)["state"]}

    @routes.reading("GET", "/demo/replay/status")
    async def replay_status(asked: Replaying) -> Json:
        """A session's replay or, if none is named, the newest."""
        return replays.status(asked.client_id, asked.runtime_mode, asked.agent_id)

    @routes.get("/demo/replay/sessions")
    async def replay_sessions() -> Response:
        """The logs, newest first, with their numbers of drive commands."""
        async with listing:
            return reply(await asyncio.to_thread(replays.recordings))

    return routes


def show_folder(folder: Path) -> bool:
    has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    opener = shutil.which("xdg-open")
    if not (has_display and opener):
        return False
    quiet = subprocess.DEVNULL
    try:
        child = subprocess.Popen(
            [opener, folder], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
        )
    except OSError:
        return False
    threading.Thread(target=child.wait, daemon=True).start()  # else it stays a zombie
    return True
