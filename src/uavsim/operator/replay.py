"""Driving a session's vehicles from a log."""

import asyncio
import contextlib
import time
from pathlib import Path

from uavsim.errors import InputError, UavsimError, describe
from uavsim.operator import log_files, replay_plan
from uavsim.operator.backend import CAMERA_COMMANDS, SCENE_RESET, STOP_COMMAND
from uavsim.operator.events import CLAIM, Events, Json, utc_now
from uavsim.operator.log_files import Recorded
from uavsim.operator.session import Session
from uavsim.operator.sessions import Sessions, runtime_mode_of
from uavsim.operator.simulator import Simulator
from uavsim.scenario.link import RuntimeLink

PROGRESS_EVENT = "replayProgress"
SOURCE = "replay"
SLOWEST, FASTEST = 0.05, 10.0
_AUTOPILOT, _LATCHED = "the autopilot was started", "the emergency stop was engaged"
_WATCH_S = 0.1
_CLOSING_S = 0.5  # a silent runtime must not delay the stop of other vehicles
_MOST_KEPT = 256  # finished replays whose status can still be asked for
_IDLE: Json = {
    "state": "Idle",
    "currentIndex": 0,
    "totalCommands": 0,
    "elapsedMs": 0,
    **dict.fromkeys(("currentTimestampUtc", "startedAtUtc", "lastCommand", "lastError")),
    **dict.fromkeys(("stopReason", "clientId", "runtimeMode", "sessionFile")),
}


class Replay:
    def __init__(self, session: Session, path: Path, events: Events, link: RuntimeLink) -> None:
        self.session, self.backend = session, session.require_backend()
        self.agent_ids: set[str] = set()
        self.had_ui = bool(session.status()["uiConnectedClients"])
        self._events, self._link = events, link
        self._status: Json = _IDLE | {"state": "Loading", "sessionFile": str(path)}
        self._status |= {"clientId": session.client_id, "runtimeMode": session.runtime_mode}
        self._started_s = 0.0
        self._moving: set[str] = set()  # agents that are owed a stop
        self._playing: asyncio.Task[None] | None = None
        self._task: asyncio.Task[None] | None = None
        self._report()

    @property
    def running(self) -> bool:
        return self._status["state"] in ("Loading", "Playing")

    def status(self) -> Json:
        if self._status["state"] == "Playing":
            self._status["elapsedMs"] = round((time.monotonic() - self._started_s) * 1000)
        return dict(self._status)

    async def start(self, path: Path, agent_id: str, speed: float) -> Json:
        try:
            episode = (await self._runtime_health()).get("episode")
            commands = await self._load(path, agent_id)
        except BaseException as error:
            self._conclude("Error", describe(error))
            raise
        self._started_s = time.monotonic()
        self._status |= {"state": "Playing", "startedAtUtc": utc_now()}
        self._status["totalCommands"] = len(commands)
        self._playing = asyncio.create_task(self._play(commands, speed))
        self._task = asyncio.create_task(self._see_out(self._playing, episode))
        return {
            "totalCommands": len(commands),
            "estimatedDurationMs": round(replay_plan.offsets_s(commands)[-1] / speed * 1000),
            "sessionFile": str(path),
        }

    def end(self, reason: str, taken_agent_id: str | None = None) -> None:
        """An agent that somebody has taken over gets no stop on top of their command."""
        if self.running and not self._status["stopReason"]:
            self._status["stopReason"] = reason
            if self._playing:
                self._playing.cancel()  # a command on its way must not overtake a person's
        if taken_agent_id is not None:
            self._moving.discard(taken_agent_id)

    def check_link(self) -> None:
        if self.session.backend is not self.backend or not self.session.connected:
            self.end("the session was disconnected")

    async def ended(self) -> None:
        if self._task:
            await asyncio.shield(self._task)

    async def _load(self, path: Path, agent_id: str) -> list[Recorded]:
        who = self.session.client_id, self.session.runtime_mode
        commands = await asyncio.to_thread(
            lambda: replay_plan.choose(log_files.read_commands(path), *who, agent_id)
        )
        own_ids = {
            given: await self.session.agent(given) for given in {each.agent_id for each in commands}
        }
        self.agent_ids = set(own_ids.values())
        if len(self.agent_ids) < len(own_ids):
            raise replay_plan.several_agents(sorted(own_ids), "give one of them for this vehicle")
        return await asyncio.to_thread(
            lambda: [each._replace(agent_id=own_ids[each.agent_id]) for each in commands]
        )

    async def _see_out(self, playing: asyncio.Task[None], episode: object) -> None:
        watching = asyncio.create_task(self._watch(episode))
        await asyncio.wait([playing])
        watching.cancel()
        raised = None if playing.cancelled() else playing.exception()
        failure = describe(raised) if raised else None
        while self._moving and self.session.backend is self.backend:
            try:
                await self.session.command(STOP_COMMAND, self._moving.pop(), SOURCE)
                self._status["lastCommand"] = STOP_COMMAND
            except Exception as error:
                failure = failure or describe(error)
        if self._status["stopReason"]:
            self._conclude("Stopped", failure)
        else:
            self._conclude("Error" if failure else "Done", failure)

    async def _play(self, commands: list[Recorded], speed: float) -> None:
        for cue in replay_plan.cues(commands, speed):
            await asyncio.sleep(max(self._started_s + cue.at_s - time.monotonic(), 0))
            self.check_link()
            if self._status["stopReason"]:
                return
            self._moving.add(cue.agent_id)
            await self.session.command(cue.command, cue.agent_id, SOURCE)
            if cue.command == STOP_COMMAND:
                self._moving.discard(cue.agent_id)
            self._status["lastCommand"] = cue.command
            if cue.recorded:
                self._status["currentIndex"] += 1
                self._status["currentTimestampUtc"] = log_files.iso_time(cue.recorded.time_s)

    async def _watch(self, episode: object) -> None:
        """Else a replay would sit out a reset or an emergency stop in a pause, and drive on."""
        while True:
            self._report()
            await asyncio.sleep(_WATCH_S)
            with contextlib.suppress(UavsimError):  # the session's status tells of a lost link
                health = await self._runtime_health()
                if health.get("episode") != episode:
                    self.end(SCENE_RESET)
                if health.get("emergencyStop"):
                    self.end(_LATCHED)
            with contextlib.suppress(UavsimError):
                if (await self._link.status()).emergency_stop:
                    self.end(_LATCHED)

    async def _runtime_health(self) -> Json:
        return await self.backend.runtime_health() if isinstance(self.backend, Simulator) else {}

    def _conclude(self, state: str, failure: str | None) -> None:
        self._status = self.status() | {"state": state, "lastError": failure}
        self._report()

    def _report(self) -> None:
        self._events.publish(self.session.client_id, PROGRESS_EVENT, self.status())


class Replays:
    """One replay for each session. A blank client id or runtime mode means any."""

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
            raise InputError("This session is replaying; POST /api/demo/replay/stop first.")
        replay = Replay(session, path, self._events, self._link)
        others = [each for each in self._replays if each not in own]
        kept = [each for index, each in enumerate(others) if each.running or index < _MOST_KEPT]
        self._replays = [replay, *kept]
        return await replay.start(path, agent_id, speed)

    async def stop(
        self, client_id: str = "", runtime_mode: str = "", reason: str = "it was asked to stop"
    ) -> bool:
        """Whether any was running."""
        running = [replay for replay in self._meant(client_id, runtime_mode) if replay.running]
        for replay in running:
            replay.end(reason)
        for replay in running:
            await replay.ended()
        return bool(running)

    def status(self, client_id: str = "", runtime_mode: str = "") -> Json:
        """Of the newest one that runs, else of the newest."""
        meant = self._meant(client_id, runtime_mode)
        meant = [replay for replay in meant if replay.running] or meant
        return meant[0].status() if meant else dict(_IDLE)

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
                    "lastWriteUtc": log_files.iso_time(facts.st_mtime),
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

    def _meant(self, client_id: str, runtime_mode: str) -> list[Replay]:
        mode = runtime_mode and runtime_mode_of(runtime_mode)
        return [
            replay
            for replay in self._replays
            if client_id in ("", replay.session.client_id)
            and mode in ("", replay.session.runtime_mode)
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
            if replay.session is sender and payload["source"] == SOURCE:
                continue
            here = sender.shares_vehicles_with(replay.session)
            if replay.session is sender:
                replay.check_link()  # the stop of a disconnection is nobody's command
            if here and (agent_id in replay.agent_ids or not replay.agent_ids):
                drives = command not in (STOP_COMMAND, *CAMERA_COMMANDS)
                reason = f"{command} came from {payload['source']}" if command else _AUTOPILOT
                replay.end(reason, agent_id if drives else None)


def _count(path: Path) -> tuple[int, str | None]:
    try:
        return len(log_files.read_commands(path)), None
    except UavsimError as error:
        return 0, str(error)
