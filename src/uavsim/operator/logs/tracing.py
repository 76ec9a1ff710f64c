"""Fetching, for a log, the traces of what simulated vehicles obey."""

import asyncio
import contextlib
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field

from uavsim.errors import UavsimError
from uavsim.operator.addresses import place_of
from uavsim.operator.backends.base import SIMULATION
from uavsim.operator.backends.simulator import Simulator
from uavsim.operator.events import Json
from uavsim.operator.logs.log_lines import trace_payload
from uavsim.operator.session import Session
from uavsim.operator.sessions import Sessions
from uavsim.sim.traces import TraceRequest

_PERIOD_S, _COASTING_PERIOD_S = 0.25, 0.05
_LONGEST_COAST_S = 3.0


@dataclass
class _Source:
    """One runtime."""

    simulator: Simulator
    agent_ids: set[str] = field(default_factory=set)
    client_ids: set[str] = field(default_factory=set)
    in_order: asyncio.Lock = field(default_factory=asyncio.Lock)
    coasting: bool = False


class Tracing:
    """Collects traces of each session's selected agent, and of every agent that is driven."""

    def __init__(
        self, sessions: Sessions, client_id: str, agent_id: str, write: Callable[[Json], None]
    ) -> None:
        """A blank `client_id` is every client. `agent_id` stands in for the selected agent."""
        self._sessions, self._client_id, self._agent_id = sessions, client_id, agent_id
        self._write, self._reader = write, uuid.uuid4().hex
        self._sources: dict[tuple[str, int], _Source] = {}
        self._task: asyncio.Task[None] | None = None
        self._coast_until_s: float | None = None  # set when it is to end
        self._ending = asyncio.Event()
        self.error = ""

    async def start(self) -> None:
        if not any(session.backend for session in self._sessions):
            self._source(None).agent_ids.add("")
        try:
            await self._read_all()
        finally:
            self._task = asyncio.create_task(self._follow())

    async def cover(self, session: Session, agent_id: str) -> None:
        """Before the agent is driven, so that its trace starts where the drive does."""
        is_ours = self._client_id in ("", session.client_id) and not self._ending.is_set()
        if is_ours and isinstance(session.backend, Simulator):
            source = self._source(session)
            if agent_id not in source.agent_ids:
                source.agent_ids.add(agent_id)
                await self._read(source)

    async def finish(self, waits: bool) -> None:
        """With `waits`, a vehicle that is on its way to a halt is followed until it stands."""
        self._coast_until_s = time.monotonic() + _LONGEST_COAST_S * waits
        self._ending.set()
        if self._task:
            await asyncio.shield(self._task)

    def _source(self, session: Session | None) -> _Source:
        place = session.place if session else place_of(*self._sessions.address)
        if place not in self._sources:
            self._sources[place] = _Source(self._sessions.second_link(session))
        if session:
            self._sources[place].client_ids.add(session.client_id)
        return self._sources[place]

    async def _follow(self) -> None:
        """It is never cancelled, since a trace is handed out only once."""
        while not self._ending.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._ending.wait(), _PERIOD_S)
            await self._read_all()
        await self._read_all()
        while time.monotonic() < (self._coast_until_s or 0) and any(
            source.coasting for source in self._sources.values()
        ):
            await asyncio.sleep(_COASTING_PERIOD_S)
            await self._read_all()
        for source in self._sources.values():
            source.agent_ids.clear()
            await self._read(source)
            await source.simulator.close()

    async def _read_all(self) -> None:
        for session in self._sessions.matching(self._client_id, SIMULATION):
            if session.connected:
                self._source(session).agent_ids.add(self._agent_id or session.control_agent_id)
        await asyncio.gather(*map(self._read, self._sources.values()))

    async def _read(self, source: _Source) -> None:
        async with source.in_order:
            simulator, source.coasting = source.simulator, False
            try:
                request = TraceRequest(self._reader, tuple(source.agent_ids))
                traces, source.coasting = await simulator.read_traces(request)
                for trace in traces:
                    self._write(trace_payload(simulator.url, sorted(source.client_ids), trace))
            except UavsimError as error:
                self.error = f"the log lacks some of what its vehicles did: {error}"
