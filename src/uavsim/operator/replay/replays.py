"""Every session's replay, and who gives way to whom."""

import asyncio
import contextlib
from pathlib import Path

from uavsim.errors import ConflictError, InputError, UavsimError, quoted
from uavsim.operator.backends.base import CAMERA_COMMANDS, STOP_COMMAND
from uavsim.operator.backends.simulator import Simulator
from uavsim.operator.events import CLAIM, Events, Json, iso_time
from uavsim.operator.logs import log_files
from uavsim.operator.replay import trace_plan
from uavsim.operator.replay.robot_replay import RobotReplay
from uavsim.operator.replay.session_replay import FASTEST, IDLE, SLOWEST, SOURCE, Replay
from uavsim.operator.replay.simulated_replay import SimulatedReplay
from uavsim.operator.session import Session
from uavsim.operator.sessions import Sessions, runtime_mode_of
from uavsim.scenario.runtime.link import RuntimeLink
from uavsim.sim.traces import AUTOPILOT_STARTED

_CLOSING_S = 0.5  # a silent runtime must not delay the stop of other vehicles
_MOST_KEPT = 256  # finished replays whose status can still be asked for


class Replays:
    """One replay for each session. A blank client id, runtime mode or agent id means any."""

    def __init__(self, folder: Path, sessions: Sessions, events: Events, link: RuntimeLink) -> None:
        self._folder, self._sessions, self._events, self._link = folder, sessions, events, link
        self._replays: list[Replay] = []  # newest first
        self._counts: dict[tuple[Path, int, int], tuple[int, str | None]] = {}
        self._closed = False
        events.subscribe(self._heard)

    async def start(
        self, session: Session, file: str, agent_id: str = "", speed: float = 1.0
    ) -> Json:
        if not SLOWEST <= speed <= FASTEST:
            raise InputError(f"speedMultiplier: should be {SLOWEST} to {FASTEST:g}, not {speed}")
        path = log_files.find_log(self._folder, file)
        own = self._meant(session.client_id, session.runtime_mode)
        if self._closed or any(replay.running for replay in own):
            raise ConflictError("This session is replaying; end that replay first.")
        kind = SimulatedReplay if isinstance(session.backend, Simulator) else RobotReplay
        replay = kind(session, path, self._events, self._link)
        others = [each for each in self._replays if each not in own]
        kept = [each for index, each in enumerate(others) if each.running or index < _MOST_KEPT]
        self._replays = [replay, *kept]
        return await replay.start(path, agent_id, speed, self._check_free)

    async def stop(
        self,
        client_id: str = "",
        runtime_mode: str = "",
        agent_id: str = "",
        reason: str = "it was asked to stop",
    ) -> bool:
        """Whether any was running."""
        running = [one for one in self._meant(client_id, runtime_mode, agent_id) if one.running]
        for replay in running:
            replay.end(reason)
        for replay in running:
            await replay.ended()
        return bool(running)

    def status(self, client_id: str = "", runtime_mode: str = "", agent_id: str = "") -> Json:
        """Of the newest one that runs, else of the newest."""
        meant = self._meant(client_id, runtime_mode, agent_id)
        meant = [replay for replay in meant if replay.running] or meant
        return meant[0].status() if meant else dict(IDLE)

    def recordings(self, leaving_out: str | None = None) -> list[Json]:
        """It reads each new or changed log, so call it on a thread."""
        counts, listed = {}, []
        for path, facts in log_files.list_logs(self._folder):
            if str(path) == leaving_out:
                continue
            key = path, facts.st_size, facts.st_mtime_ns
            count, error = counts[key] = self._counts.get(key) or _count(path)
            listed.append(
                {
                    "fileName": path.name,
                    "filePath": str(path),
                    "sizeKb": round(facts.st_size / 1024, 1),
                    "lastWriteUtc": iso_time(facts.st_mtime),
                    "commandCount": count,
                    "error": error,
                }
            )
        self._counts = counts
        return listed

    async def close(self) -> None:
        self._closed = True
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_CLOSING_S):
                await self.stop(reason="the server is shutting down")

    def _check_free(self, new: Replay) -> None:
        for other in self._replays:
            shared = other.agent_ids & new.agent_ids
            is_rival = other is not new and other.session.shares_vehicles_with(new.session)
            if shared and is_rival and other.running:
                who, agent = quoted(other.session.client_id), quoted(min(shared))
                raise ConflictError(f"The client {who} is replaying on {agent}.")

    def _meant(self, client_id: str, runtime_mode: str, agent_id: str = "") -> list[Replay]:
        mode = runtime_mode and runtime_mode_of(runtime_mode)
        return [
            replay
            for replay in self._replays
            if client_id in ("", replay.session.client_id)
            and mode in ("", replay.session.runtime_mode)
            and replay.concerns(agent_id)
        ]

    def _heard(self, client_id: str, name: str, payload: Json) -> None:
        running = [replay for replay in self._replays if replay.running]
        if not running or name not in ("status", "command", CLAIM):
            return
        sender = self._sessions.resolve(client_id, payload["runtimeMode"])
        if name != "status":
            self._give_way(running, sender, payload)
            return
        for replay in running:
            if replay.session is sender:
                replay.check_link()
                if replay.had_ui and not payload["uiConnectedClients"]:
                    replay.end("the client's last UI has gone")
                replay.had_ui = bool(payload["uiConnectedClients"])

    def _give_way(self, running: list[Replay], sender: Session, payload: Json) -> None:
        agent_id, command = payload["agentId"], payload["command"]
        for replay in running:
            if payload["source"] == SOURCE:  # two replays never share an agent
                continue
            here = sender.shares_vehicles_with(replay.session)
            if replay.session is sender:
                replay.check_link()  # the stop of a disconnection is nobody's command
            if here and replay.concerns(agent_id):
                drives = command not in (STOP_COMMAND, *CAMERA_COMMANDS)
                came = f"{command} came from {payload['source']}"
                replay.end(came if command else AUTOPILOT_STARTED, agent_id if drives else None)


def _count(path: Path) -> tuple[int, str | None]:
    try:
        log = log_files.read_log(path)
        return trace_plan.count_commands(log), None
    except UavsimError as error:
        return 0, str(error)
