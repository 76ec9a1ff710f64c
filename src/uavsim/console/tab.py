"""What a page works with: one browser tab, which is one client of the operator's services."""

import contextlib
import inspect
import secrets
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nicegui import ui

from uavsim.console.form_memory import FormMemory
from uavsim.console.widgets import sentences
from uavsim.errors import UavsimError, UnavailableError
from uavsim.operator import Operator
from uavsim.operator.backends.base import REAL_ROBOT, SIMULATION
from uavsim.operator.backends.own_runtime import OwnRuntime
from uavsim.operator.events import Json
from uavsim.operator.session import Session
from uavsim.operator.sessions import CONSOLE_PREFIX, Target
from uavsim.robot.protocol import refusal_in
from uavsim.sim.reports import Status

if TYPE_CHECKING:
    from uavsim.twin_service.watch import TwinWatch


async def call(work: Callable[..., object], *arguments: object) -> None:
    """Whether it is async or not."""
    if inspect.isawaitable(result := work(*arguments)):
        await result


def _new_client_id() -> str:
    return CONSOLE_PREFIX + secrets.token_hex(4)


class Tab:
    """One browser tab's state. It lasts from page to page, and starts on our own runtime."""

    # The frame sets these.
    go: Callable[[str], Awaitable[None]]  # to a page's path, which may have a query
    rename: Callable[[str], object]  # the page in hand, without building it again
    forget_text: Callable[..., object]  # the browser's edits of a file, or only a given text
    memory: FormMemory

    def __init__(self, operator: Operator, twin: "TwinWatch | None") -> None:
        self.operator, self.link = operator, operator.link
        self.twin = twin
        self.client_id = _new_client_id()
        self.query: dict[str, str] = {}  # of the page's address
        self.news: list[str] = []  # of what happened while the browser was away
        self.runtime_mode = SIMULATION
        self.status: Status | None = None  # our runtime's, as last heard; None if it is silent
        self.client = ui.context.client
        self.telemetry: Json | None = None  # of the picked vehicle, as `Session.telemetry` gives it
        self.has_stand_in = False  # nobody picked its vehicle, which is some car of the traffic
        self._unsubscribe = operator.events.subscribe(self._hear)

    def succeed(self, old: "Tab") -> None:
        """After a reload: take its connection, its choice of vehicle and its demo."""
        self.client_id, old.client_id = old.client_id, _new_client_id()
        self.runtime_mode, self.news = old.runtime_mode, old.news

    def _hear(self, client_id: str, name: str, payload: Json) -> None:
        if client_id != self.client_id or payload.get("runtimeMode") != self.runtime_mode:
            return
        if name == "sensorTelemetry":
            self.telemetry = payload
        elif name == "sensorStatus" and (payload["lastError"] or not payload["hasTelemetry"]):
            self.telemetry = None

    @property
    def flat(self) -> dict[str, str]:
        return self.telemetry["flat"] if self.telemetry else {}

    @property
    def agent_id(self) -> str:
        """The picked vehicle's. It is blank for the primary one of a simulator at an address."""
        status, picked = self.status, self.session.control_agent_id
        if self.on_own_runtime and status and status.agent_ids and picked not in status.agent_ids:
            return status.agent_ids[status.primary]
        return picked

    @property
    def session(self) -> Session:
        """Ask each time: it changes when the user connects to something else."""
        return self.operator.sessions.resolve(self.client_id, self.runtime_mode)

    @property
    def on_robot(self) -> bool:
        return self.runtime_mode == REAL_ROBOT

    @property
    def on_own_runtime(self) -> bool:
        return isinstance(self.session.backend, OwnRuntime)

    async def connect(self, runtime_mode: str, target: Target) -> None:
        """In place of what the tab is connected to, which stays if this does not answer."""
        sessions, before = self.operator.sessions, self.session
        wanted = sessions.resolve(self.client_id, runtime_mode)
        earlier = sessions.target_of(wanted)
        if runtime_mode == SIMULATION and target != Target():
            await sessions.require_simulator(target)
        had_backend = before.backend
        wanted = await sessions.connect(wanted, target, load_scene=target != Target())
        if runtime_mode == REAL_ROBOT and not wanted.connected:
            # Robots share a camera port, so one cannot be tried beside another.
            problem = wanted.status()["lastError"] or "The robot does not answer."
            await (sessions.connect(wanted, earlier) if earlier else sessions.disconnect(wanted))
            raise UnavailableError(problem)
        if wanted.backend is not had_backend:
            for news in await self._finish_demo("this tab has another vehicle now"):
                self.tell(news)
        self.runtime_mode, self.telemetry = runtime_mode, None
        if before.runtime_mode != runtime_mode:
            await sessions.disconnect(before)

    @property
    def link_problem(self) -> str:
        """Why nothing comes from what the tab is connected to, if so."""
        backend = self.session.backend
        if backend is None:
            return "Not connected"
        if self.on_own_runtime:
            return "" if self.status else "Simulator is silent"
        return "" if backend.is_heard else f"{self.link_name} is silent"

    @property
    def link_name(self) -> str:
        return f"{'Robot' if self.on_robot else 'Simulator'} {self.session.host}"

    @property
    def is_paused(self) -> bool:
        """Our own runtime."""
        return bool(self.status and not self.status.playing)

    async def addon(self, path: str, **fields: object) -> None:
        """A request of the picked vehicle's sensor and LED add-on."""
        session = self.session
        answer = await session.require_backend().addon(path, fields, await session.agent())
        if problem := refusal_in(*answer):
            raise UnavailableError(problem)

    async def close(self) -> None:
        self._unsubscribe()
        await self.disconnect()

    async def disconnect(self) -> None:
        self.news += await self._finish_demo("this tab was away")
        if self.session.backend and not self.on_own_runtime:
            self.news.append(f"{self.link_name} was disconnected, since this tab was away.")
        for session in self.operator.sessions.matching(self.client_id):
            await self.operator.sessions.disconnect(session)

    async def _finish_demo(self, reason: str) -> list[str]:
        """Its own, if any, which has nothing more to record. Returns what to tell of that."""
        logs = self.operator.logs
        if logs.filmed_client_id != self.client_id:
            return []
        await logs.stop_demo()
        problem = logs.demo_state()["lastError"]
        outcome = f"It may not be whole: {problem}" if problem else "It is saved"
        return [sentences(f"The demo was finished, since {reason}", outcome)]

    def forget_file(self, file: Path) -> None:
        """What was typed for it, once it is removed."""
        self.forget_text(str(file))
        self.memory.forget(f"scenario {file} ")

    def tell_done(self, done: str, pending: str) -> None:
        """`pending` is what a paused scene has yet to do."""
        self.tell(f"The scene is paused. When it plays, {pending}." if self.is_paused else done)

    def tell(self, text: str) -> None:
        with self.client:
            ui.notify(text, position="bottom", classes="toast")

    def complain(self, problem: object) -> None:
        with self.client:
            ui.notify(
                str(problem),
                type="negative",
                multi_line=True,
                timeout=8000,
                close_button="Close",
                classes="toast complaint",
            )

    @contextlib.contextmanager
    def showing_errors(self) -> Iterator[None]:
        try:
            yield
        except UavsimError as error:
            self.complain(error)

    def action(
        self, work: Callable[..., object], *arguments: object
    ) -> Callable[[], Awaitable[None]]:
        """A handler for a button: it calls `work(*arguments)` and shows what goes wrong."""

        async def handle() -> None:
            with self.showing_errors():
                await call(work, *arguments)

        return handle

    def every(self, interval_s: float, refresh: Callable[[], Any]) -> ui.timer:
        """From now until the element that it is made in is gone. Calls never overlap.

        A `UavsimError` skips a turn: the frame already tells of a link that is down.
        """

        async def turn() -> None:
            if self.client.has_socket_connection:
                with contextlib.suppress(UavsimError):
                    await call(refresh)

        return ui.timer(interval_s, turn)
