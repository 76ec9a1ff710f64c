"""Every client's sessions, one for each runtime mode."""

import asyncio
import contextlib
import math
import socket
import weakref
from collections import Counter
from collections.abc import AsyncIterator, Coroutine, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from uavsim.autopilot.compatibility import mode_named
from uavsim.errors import InputError, UavsimError, UnavailableError, quoted
from uavsim.operator.addresses import is_own, place_of, split_address
from uavsim.operator.backends.base import (
    DISCONNECTED,
    LATCHED,
    REAL_ROBOT,
    REPLACED,
    SIMULATION,
    TAKEN_OVER,
    UI_LOST,
    Backend,
)
from uavsim.operator.backends.own_runtime import Hold, OwnRuntime
from uavsim.operator.backends.simulator import Simulator
from uavsim.operator.events import CLAIM, Events, Json
from uavsim.operator.selection import Selection
from uavsim.operator.session import ServerContext, Session
from uavsim.scenario.runtime import operations
from uavsim.scenario.runtime.link import RuntimeLink
from uavsim.sim.config import SceneConfig

if TYPE_CHECKING:
    from uavsim.operator.backends.remote_stepper import RemoteStepper

MOST_SESSIONS = 64
RUNTIME_PORT = 8000
_FIRST_SCENE = Selection("track.cardboard_corridor.v1", "vehicle.ks0223.v1")
_LATCH_POLL_S, _LATCH_ANSWER_S = 0.05, 0.1
DEFAULT_CLIENT_ID = "default"
CONSOLE_PREFIX = "console-"  # of the client id of a browser's tab
_LONGEST_CLIENT_ID = 128


def runtime_mode_of(text: str) -> str:
    """A mode's own name, from any of its aliases."""
    if mode := mode_named(text):
        return mode
    raise InputError(f"runtimeMode: should be {SIMULATION} or {REAL_ROBOT}, not {quoted(text)}")


def client_id_of(text: str) -> str:
    text = text.strip()
    if not (0 < len(text) <= _LONGEST_CLIENT_ID and text.isprintable()):
        raise InputError(f"clientId: should be 1 to {_LONGEST_CLIENT_ID} printable characters")
    return text


class Target(NamedTuple):
    """Where to connect. In simulation no host and no port mean our own runtime."""

    host: str = ""
    port: int | None = None
    token: str = ""  # of a runtime at an address
    addon_port: int | None = None
    camera_port: int | None = None


class Sessions:
    def __init__(self, link: RuntimeLink, events: Events, address: tuple[str, int]) -> None:
        self._link, self.address = link, address
        self.context = ServerContext(events, self.is_latched)
        self._sessions: dict[tuple[str, str], Session] = {}
        self._targets: dict[Session, Target] = {}
        self._robots: dict[Session, set[tuple[str, int]]] = {}  # the addresses that each drives
        self._holds: dict[str, Hold] = {}
        self._steppers = weakref.WeakValueDictionary[tuple[str, int], "RemoteStepper"]()
        self._tasks: set[asyncio.Task[None]] = set()
        self._watcher: asyncio.Task[None] | None = None
        self._latched = self._closed = False
        events.subscribe(self._give_way)

    def __iter__(self) -> Iterator[Session]:
        return iter(list(self._sessions.values()))

    def matching(self, client_id: str = "", runtime_mode: str = "") -> list[Session]:
        """A blank matches any."""
        client_id, mode = _named(client_id, runtime_mode)
        return [s for s in self if client_id in ("", s.client_id) and mode in ("", s.runtime_mode)]

    def resolve(self, client_id: str = "", runtime_mode: str = "") -> Session:
        """Either may be left out if only one session can be meant; connected ones come first.

        A robot does not inherit the requests of a session that left while it was connected.
        A client that never connected gets a session that is not connected, and is not kept.
        """
        known = self.matching(client_id, runtime_mode)
        if not client_id.strip():  # a script must work the same while a console is open
            known = [s for s in known if not s.client_id.startswith(CONSOLE_PREFIX)]
        robots = (s.joined_s for s in known if s.backend and s.runtime_mode == REAL_ROBOT)
        since_s = min(robots, default=math.inf)
        meant = [s for s in known if s.backend or s.left_s > since_s]
        if len(meant) > 1:
            raise InputError(
                f"{len(meant)} sessions could be meant; give clientId and runtimeMode."
            )
        if meant or len(known) == 1:
            return (meant or known)[0]
        client_id, mode = _named(client_id, runtime_mode)
        key = (client_id or DEFAULT_CLIENT_ID, mode or SIMULATION)
        return self._sessions.get(key) or Session(*key, self.context)

    def keep(self, session: Session) -> Session:
        """At the limit, the oldest session that is not connected makes room."""
        key = (session.client_id, session.runtime_mode)
        if key not in self._sessions and len(self._sessions) >= MOST_SESSIONS:
            idle = [k for k, s in self._sessions.items() if not (s.backend or s.changing.locked())]
            if not idle:
                raise UnavailableError(f"The limit of {MOST_SESSIONS} sessions is reached.")
            del self._sessions[idle[0]]
        return self._sessions.setdefault(key, session)

    async def connect(self, session: Session, target: Target, load_scene: bool = True) -> Session:
        """It only watches. A link that is down is tried again until the session disconnects."""
        host, port = split_address(target.host, target.port)
        target = target._replace(host=host, port=port)
        if session.runtime_mode == REAL_ROBOT:
            backend = _robot(target)
            addresses = await _addresses_of(backend)
        else:
            backend, addresses = self._simulator(target), set()
        session = self.keep(session)
        async with session.changing:
            if self._targets.get(session) == target and session.connected:
                return session
            for driver, driven in self._robots.items():
                if driver is not session and driven & addresses:
                    who = quoted(driver.client_id)
                    raise InputError(f"The client {who} drives this robot; disconnect it first.")
            self._robots[session] = self._robots.get(session, set()) | addresses
            await session.detach(DISCONNECTED)
            if self._closed:
                raise UnavailableError("The server is shutting down.")
            self._targets[session], self._robots[session] = target, addresses
            await session.attach(backend)
            if self._outside() and (self._watcher is None or self._watcher.done()):
                self._watcher = asyncio.create_task(self._watch_latch())
            if load_scene and isinstance(backend, Simulator) and session.connected:
                await self._load_first_scene(session, backend)
        return session

    async def _load_first_scene(self, session: Session, simulator: Simulator) -> None:
        """Give an empty runtime a scene."""
        health = await simulator.runtime_health()
        if not health["episode"]:
            await self.reset(simulator, session.selection.over(_FIRST_SCENE).scene(health))
            session.selection = Selection()

    async def disconnect(self, session: Session, reason: str = DISCONNECTED) -> None:
        async with session.changing:
            try:
                await session.detach(reason)
            finally:
                self._targets.pop(session, None)
                self._robots.pop(session, None)

    async def require_simulator(self, target: Target) -> None:
        """Fails unless it answers. No session is touched."""
        host, port = split_address(target.host, target.port)
        simulator = self._simulator(target._replace(host=host, port=port))
        try:
            await simulator.runtime_health()
        finally:
            await simulator.close()

    def target_of(self, session: Session) -> Target | None:
        return self._targets.get(session)

    def second_link(self, session: Session | None) -> Simulator:
        """To the session's simulator, or to our own runtime. It outlasts the session: close it."""
        return self._simulator(self._targets[session] if session else Target())

    def _simulator(self, target: Target) -> Simulator:
        if is_own(target.host, target.port, self.address):
            return OwnRuntime(self._link, self.address, self._holds)
        from uavsim.operator.backends.remote_runtime import RemoteRuntime
        from uavsim.operator.backends.remote_stepper import RemoteStepper

        host, port = target.host or "127.0.0.1", target.port or RUNTIME_PORT
        stepper = self._steppers.setdefault(place_of(host, port), RemoteStepper())
        return RemoteRuntime(host, port, target.token, stepper)

    @contextlib.asynccontextmanager
    async def simulator(
        self, session: Session | None, host: str = "", port: int | None = None
    ) -> AsyncIterator[Simulator]:
        """The one at an address if that is given, else the session's, else our own runtime."""
        if session and session.runtime_mode != SIMULATION:
            raise InputError(f"This needs the runtimeMode {SIMULATION}: a real robot has no scene.")
        host, port = split_address(host, port)
        own = session.backend if session else None
        if isinstance(own, Simulator) and host in ("", own.host) and port in (None, own.port):
            yield own
        else:
            made = self._simulator(Target(host, port))
            try:
                yield made
            finally:
                await made.close()

    async def reset(self, simulator: Simulator, config: SceneConfig) -> Json:
        """A new scene, paused. Sessions on it forget their choice of agents that are gone."""
        result = await simulator.reset(config)
        agent_ids = {agent["agentId"] for agent in result["agents"]}
        for session in self.matching("", SIMULATION):
            if session.place == place_of(simulator.host, simulator.port):
                if session.control_agent_id not in agent_ids:
                    session.control_agent_id = ""
                if session.camera_agent_id not in agent_ids:
                    session.camera_agent_id = ""
        return result

    def ui_attached(self, client_id: str) -> None:
        self.context.uis[client_id] += 1
        for session in self.matching(client_id):
            session.tell_status()

    def ui_detached(self, client_id: str) -> None:
        """Call it on the loop. The loss of a client's last UI stops its vehicles."""
        uis = self.context.uis
        uis -= Counter([client_id])
        for session in self.matching(client_id):
            session.tell_status()
            if not uis[client_id]:
                self._start(session.halt(UI_LOST))

    def _give_way(self, client_id: str, name: str, payload: Json) -> None:
        if name != CLAIM:
            return
        sender = self.resolve(client_id, payload["runtimeMode"])
        reason = TAKEN_OVER if payload["command"] else REPLACED
        for session in self:
            if session.backend and session is not sender and sender.shares_vehicles_with(session):
                session.backend.give_way(payload["agentId"], reason)

    def _start(self, job: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(job))
        task.add_done_callback(self._tasks.discard)

    def _outside(self) -> list[Session]:
        return [s for s in self if s.backend and not isinstance(s.backend, OwnRuntime)]

    async def is_latched(self, patience_s: float | None = _LATCH_ANSWER_S) -> bool:
        """Our runtime's emergency stop holds for every session. If it is silent, as last heard."""
        with contextlib.suppress(UavsimError, TimeoutError):
            async with asyncio.timeout(patience_s):
                latched = (await self._link.call(operations.status)).emergency_stop
            if latched and not self._latched:
                for session in self._outside():
                    self._start(session.halt(LATCHED))
            self._latched = latched
        return self._latched

    async def emergency_stop(self) -> None:
        """Robots and other runtimes are stopped even if our own runtime does not answer."""
        self._latched = True
        for session in self._outside():
            self._start(session.halt(LATCHED))
        await self._link.call(operations.emergency_stop)

    async def _watch_latch(self) -> None:
        while self._outside():
            await self.is_latched(patience_s=None)  # a busy runtime is still heard
            await asyncio.sleep(_LATCH_POLL_S)

    async def close(self) -> None:
        self._closed = True
        await asyncio.gather(*(self.disconnect(session, "shutdown") for session in self))


def _named(client_id: str, runtime_mode: str) -> tuple[str, str]:
    return (
        client_id_of(client_id) if client_id.strip() else "",
        runtime_mode_of(runtime_mode) if runtime_mode.strip() else "",
    )


def _robot(target: Target) -> Backend:
    from uavsim.operator.backends.real_robot import RealRobot
    from uavsim.robot.protocol import CONTROL_PORT

    if not target.host:
        raise InputError("host: is required, since a real robot has no default address")
    return RealRobot(
        target.host, target.port or CONTROL_PORT, target.addon_port, target.camera_port
    )


async def _addresses_of(robot: Backend) -> set[tuple[str, int]]:
    """A robot may go by several names."""
    hosts = {robot.host}
    with contextlib.suppress(OSError, UnicodeError):  # the link reports it
        found = await asyncio.get_running_loop().getaddrinfo(
            robot.host, None, family=socket.AF_INET
        )
        hosts |= {str(address[0]) for *_, address in found}
    return {(host, robot.port) for host in hosts}
