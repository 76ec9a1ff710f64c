"""One session's replay of a log: its status, and what ends it."""

import abc
import asyncio
import contextlib
import time
from collections.abc import Callable
from pathlib import Path

from uavsim.errors import UavsimError, describe
from uavsim.operator.events import Events, Json, iso_time, utc_now
from uavsim.operator.logs import log_files
from uavsim.operator.logs.log_files import Log, Recorded
from uavsim.operator.replay import replay_plan
from uavsim.operator.session import Session
from uavsim.scenario.runtime import operations
from uavsim.scenario.runtime.link import RuntimeLink
from uavsim.sim.traces import LATCHED

PROGRESS_EVENT = "replayProgress"
SOURCE = "replay"
SLOWEST, FASTEST = 0.05, 10.0
PROGRESS_PERIOD_S = 0.1
IDLE: Json = {
    "state": "Idle",
    "currentIndex": 0,
    "totalCommands": 0,
    "elapsedMs": 0,
    "logCutShort": False,
    **dict.fromkeys(("currentTimestampUtc", "startedAtUtc", "lastCommand", "lastError")),
    **dict.fromkeys(("stopReason", "clientId", "runtimeMode", "sessionFile")),
    **dict.fromkeys(("startOffsetM", "endOffsetM")),
}


class Replay(abc.ABC):
    def __init__(self, session: Session, path: Path, events: Events, link: RuntimeLink) -> None:
        self.session, self.backend = session, session.require_backend()
        self.agent_ids: set[str] = set()  # none while it loads
        self.had_ui = bool(session.status()["uiConnectedClients"])
        self._events, self._link = events, link
        self._status: Json = IDLE | {"state": "Loading", "sessionFile": str(path)}
        self._status |= {"clientId": session.client_id, "runtimeMode": session.runtime_mode}
        self._started_s = 0.0
        self._moving: set[str] = set()  # agents that are owed a stop
        self._playing: asyncio.Task[None] | None = None
        self._task: asyncio.Task[None] | None = None
        self._report()

    @abc.abstractmethod
    async def _load(self, log: Log, agent_id: str) -> int:
        """Plans, and sets `agent_ids`. Returns the number of commands. Nothing moves."""

    @abc.abstractmethod
    async def _begin(self, speed: float) -> float:
        """Returns how many seconds it should take."""

    @abc.abstractmethod
    async def _play(self) -> None:
        """To the end. It raises if the replay fails, and is cancelled if that is stopped."""

    @abc.abstractmethod
    async def _halt(self) -> None:
        """Stops the agents that are owed it."""

    @property
    def running(self) -> bool:
        return self._status["state"] in ("Loading", "Playing")

    def concerns(self, agent_id: str) -> bool:
        """While it loads, any agent may be its own."""
        return agent_id in ("", *self.agent_ids) or (self.running and not self.agent_ids)

    def status(self) -> Json:
        if self._status["state"] == "Playing":
            self._status["elapsedMs"] = round((time.monotonic() - self._started_s) * 1000)
        return dict(self._status)

    async def start(
        self, path: Path, agent_id: str, speed: float, check_free: Callable[["Replay"], None]
    ) -> Json:
        try:
            log = await asyncio.to_thread(log_files.read_log, path)
            self._status["logCutShort"] = log.is_cut_short
            total = await self._load(log, agent_id)
            check_free(self)
            self._started_s, started_at = time.monotonic(), utc_now()
            duration_s = 0.0 if self._status["stopReason"] else await self._begin(speed)
        except BaseException as error:
            self._conclude("Error", describe(error))
            raise
        self._status |= {"state": "Playing", "startedAtUtc": started_at, "totalCommands": total}
        self._playing = asyncio.create_task(self._play())
        if self._status["stopReason"]:
            self._playing.cancel()
        self._task = asyncio.create_task(self._see_out(self._playing))
        return {
            "totalCommands": total,
            "estimatedDurationMs": round(duration_s * 1000),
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

    async def _choose_commands(self, log: Log, agent_id: str) -> list[Recorded]:
        who = self.session.client_id, self.session.runtime_mode
        return await asyncio.to_thread(replay_plan.choose, log.commands, *who, agent_id)

    async def _see_out(self, playing: asyncio.Task[None]) -> None:
        watching = asyncio.create_task(self._watch())
        await asyncio.wait([playing])
        watching.cancel()
        raised = None if playing.cancelled() else playing.exception()
        failure = describe(raised) if raised else None
        try:
            await self._halt()
        except Exception as error:
            failure = failure or describe(error)
        if self._status["stopReason"]:
            self._conclude("Stopped", failure)
        else:
            self._conclude("Error" if failure else "Done", failure)

    async def _watch(self) -> None:
        """Our own runtime's emergency stop holds for every backend, also between two commands."""
        while True:
            self._report()
            await asyncio.sleep(PROGRESS_PERIOD_S)
            with contextlib.suppress(UavsimError):
                if (await self._link.call(operations.status)).emergency_stop:
                    self.end(LATCHED)

    def _count(self, command: Recorded) -> None:
        self._status["currentIndex"] += 1
        self._status["lastCommand"] = command.command
        self._status["currentTimestampUtc"] = iso_time(command.time_s)

    def _conclude(self, state: str, failure: str | None) -> None:
        self._status = self.status() | {"state": state, "lastError": failure}
        self._report()

    def _report(self) -> None:
        self._events.publish(self.session.client_id, PROGRESS_EVENT, self.status())
