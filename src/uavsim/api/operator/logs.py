"""Logs, demos and their replay."""

import asyncio
import os
import shutil
import subprocess
import threading
from pathlib import Path

from fastapi import APIRouter, Request, Response
from pydantic import Field

from uavsim.api.bodies import reply
from uavsim.api.guard import is_loopback
from uavsim.api.operator.common import Addressed, Asked, ForAgent, in_body, in_query
from uavsim.errors import UnavailableError
from uavsim.operator import Operator
from uavsim.operator.logs import log_files
from uavsim.operator.replay.session_replay import FASTEST, SLOWEST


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
    routes = APIRouter(prefix="/api", tags=["logs and demos"])
    logs, replays = operator.logs, operator.replays
    listing = asyncio.Lock()  # a second request waits for the first one's counts

    @routes.post("/logs/start", **in_body(Tagged, tag="corridor"))
    async def start_log(request: Request) -> Response:
        """Record every session's commands and sensor readings in a new file."""
        asked = await Tagged.read(request)
        await logs.start(asked.tag, asked.client_id)
        return reply(logs.state())

    @routes.post("/logs/stop", **in_body(Owned))
    async def stop_log(request: Request) -> Response:
        """Finish the log or the demo."""
        await logs.stop((await Owned.read(request)).client_id)
        return reply(logs.state())

    @routes.get("/logs/files")
    async def log_file_list() -> Response:
        """The logs, newest first."""
        return reply(
            [
                {
                    "name": path.name,
                    "absolutePath": str(path),
                    "sizeBytes": facts.st_size,
                    "lastWriteTimeUtc": log_files.iso_time(facts.st_mtime),
                }
                for path, facts in await asyncio.to_thread(log_files.list_logs, logs.folder)
            ]
        )

    @routes.post("/logs/open-folder")
    async def open_folder(request: Request) -> Response:
        """The log folder's path. It also opens, if the caller sits at this machine's display."""
        try:
            logs.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UnavailableError(f"Cannot make {logs.folder}: {error.strerror}.") from None
        is_local = request.client is not None and is_loopback(request.client.host)
        return reply({"path": str(logs.folder), "opened": is_local and show_folder(logs.folder)})

    @routes.post("/demo/start", **in_body(DemoStart, tag="first-lap"))
    async def start_demo(request: Request) -> Response:
        """Record a session's log and its camera."""
        asked = await DemoStart.read(request)
        await logs.start_demo(asked.tag, asked.session(operator), asked.client_id, asked.agent_id)
        return reply(logs.demo_state())

    @routes.post("/demo/stop", **in_body(Owned))
    async def stop_demo(request: Request) -> Response:
        """Finish the demo, and say where its files are."""
        await logs.stop_demo((await Owned.read(request)).client_id)
        return reply(logs.demo_state())

    @routes.post("/demo/replay/start", **in_body(ReplayStart, sessionFilePath="session.jsonl"))
    async def start_replay(request: Request) -> Response:
        """Drive as a log did. In simulation, `Done` means that it ended in the same place."""
        asked = await ReplayStart.read(request)
        file, speed = asked.session_file_path, asked.speed_multiplier
        return reply(await replays.start(asked.session(operator), file, asked.agent_id, speed))

    @routes.post("/demo/replay/stop", **in_body(Replaying))
    async def stop_replay(request: Request) -> Response:
        """Stop a session's replay or, if none is named, every replay."""
        asked = await Replaying.read(request)
        meant = asked.client_id, asked.runtime_mode, asked.agent_id
        stopped = await replays.stop(*meant)
        return reply({"stopped": stopped, "state": replays.status(*meant)["state"]})

    @routes.get("/demo/replay/status", **in_query(Replaying))
    async def replay_status(request: Request) -> Response:
        """A session's replay or, if none is named, the newest."""
        asked = await Replaying.read(request)
        return reply(replays.status(asked.client_id, asked.runtime_mode, asked.agent_id))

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
