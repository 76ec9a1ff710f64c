"""What surrounds every page: navigation, the state of the link, and the emergency stop."""

import asyncio
import secrets
from collections.abc import Callable, Mapping

from nicegui import ui

from uavsim.console import theme
from uavsim.console.pages import PAGES
from uavsim.console.tab import Tab, call
from uavsim.console.widgets import Badge, Tone, box, button
from uavsim.errors import UavsimError
from uavsim.operator.backends.base import SIMULATION
from uavsim.operator.sessions import Target
from uavsim.scenario.runtime import operations

_SERVER_RUN = secrets.token_hex(8)  # by which a browser tells a restart from a lost connection
_STATUS_S, _PATIENCE_S = 0.3, 2.0
_LET_GO_S = 3.0  # after its socket is lost, a tab leaves its robot to others
# With a modifier, a link opens another tab as usual.
_PLAIN_CLICK = (
    "e => { if (!(e.ctrlKey || e.metaKey || e.shiftKey)) { e.preventDefault(); emit(); } }"
)


class _Watch(ui.element, component="static/watch.js"):
    """Tells of a lost server, follows the browser's history, and hears the emergency key."""


class PageFrame:
    def __init__(
        self, tab: Tab, builders: Mapping[str, Callable[[Tab], object]], path: str
    ) -> None:
        self._tab, self._builders, self._path = tab, builders, path
        self._links: dict[str, ui.element] = {}
        self._turning = asyncio.Lock()
        self._has_joined = self._is_attached = self._was_on_own_runtime = False
        tab.go = self._go
        theme.apply()
        with box("top"):
            self._header()
            with box("notice bad").props("role=alert") as self._latched:
                ui.label("The emergency stop is engaged. Nothing moves until it is cleared.")
                button("Clear the stop", tab.action(self._clear)).props("color=white")
            with box("notice info").props("role=status") as self._held:
                ui.label("The stop is cleared. The scene's automation waits for Play.")
                button("Play the scene", tab.action(self._play)).props("color=white")
            self._latched.visible = self._held.visible = False
            self._watch = _Watch()
        self._watch.props["run"] = _SERVER_RUN
        self._watch.on("moved", lambda event: self._show(event.args))
        self._content = box("page")
        tab.client.on_connect(self._join)
        tab.client.on_disconnect(self._leave)
        tab.client.on_delete(tab.close)
        tab.every(_STATUS_S, self._refresh)

    def _header(self) -> None:
        tab = self._tab
        with ui.element("header").classes("bar"):
            with box("brand"):
                ui.html(theme.LOGO, sanitize=False)
                ui.label("uavsim")
            with ui.element("nav").props("aria-label=Pages"):
                for path, page in PAGES.items():
                    with ui.element("a").props(f"href={path}") as self._links[path]:
                        ui.icon(page.icon)
                        ui.label(page.title)
                    self._links[path].on(
                        "click", tab.action(self._go, path), js_handler=_PLAIN_CLICK
                    )
            ui.space()
            self._state = Badge("Connecting").classes("link-state").props("role=status")
            shade = ui.button(icon="contrast", color=None).props("flat round dense")
            shade.props('aria-label="Light or dark"').on("click", js_handler="() => toggleShade()")
            stop = ui.button(
                "Stop", icon="pan_tool", color="negative", on_click=tab.action(self._stop)
            )
            stop.props(
                'unelevated aria-label="Emergency stop" title="Emergency stop (Shift+Space)"'
            )
            stop.classes("emergency")

    async def _join(self) -> None:
        """Only a socket makes a session, so fetching the page changes nothing."""
        tab = self._tab
        self._detach()  # the browser may be back before its old socket is known to be dead
        self._is_attached = True
        tab.operator.sessions.ui_attached(tab.client_id)
        if not self._has_joined:
            self._has_joined = True
            with tab.showing_errors():
                await tab.connect(SIMULATION, Target())
            await self._refresh()
            await self._show(self._path)
            return
        tab.tell("The connection was lost for a moment. What this tab was driving has stopped.")
        if tab.session.backend is None and self._was_on_own_runtime:
            with tab.showing_errors():
                await tab.connect(SIMULATION, Target())

    def _detach(self) -> None:
        """It stops what this tab was driving."""
        if self._is_attached:
            self._is_attached, self._was_on_own_runtime = False, self._tab.on_own_runtime
            self._tab.operator.sessions.ui_detached(self._tab.client_id)

    async def _leave(self) -> None:
        tab = self._tab
        if tab.client.has_socket_connection:  # a newer one
            return
        self._detach()
        await asyncio.sleep(_LET_GO_S)
        if not tab.client.has_socket_connection:
            await tab.disconnect()

    async def _go(self, path: str) -> None:
        if path != self._path:
            self._watch.run_method("push", path)
            await self._show(path)

    async def _show(self, path: str) -> None:
        if path not in self._builders:
            return
        async with self._turning:
            self._path = path
            for linked, link in self._links.items():
                link.props["aria-current"] = "page" if linked == path else "false"
            self._content.clear()
            with self._content, self._tab.showing_errors():
                ui.page_title(f"{PAGES[path].title} · uavsim")
                await call(self._builders[path], self._tab)

    async def _stop(self) -> None:
        await self._tab.operator.sessions.emergency_stop()
        await self._refresh()

    async def _clear(self) -> None:
        await self._tab.link.call(operations.clear_emergency_stop)
        await self._refresh()

    async def _play(self) -> None:
        await self._tab.link.call(operations.play)
        await self._refresh()

    async def _refresh(self) -> None:
        tab = self._tab
        try:
            async with asyncio.timeout(_PATIENCE_S):
                tab.status = await tab.link.call(operations.status)
            status = tab.status
            self._latched.visible = status.emergency_stop
            self._held.visible = bool(
                status.episode and status.automation_held and not status.emergency_stop
            )
        except (UavsimError, TimeoutError):
            tab.status = None
        self._state.set(*self._link_state())

    def _link_state(self) -> tuple[str, Tone]:
        tab, backend = self._tab, self._tab.session.backend
        if backend is None:
            return "Not connected", "warn"
        if not tab.on_own_runtime:
            name = f"{'Robot' if tab.on_robot else 'Simulator'} {backend.host}"
            if not backend.connected:
                return f"{name} is silent", "bad"
            return name, "warn" if tab.on_robot else "good"
        if tab.status is None:
            return "Simulator is silent", "bad"
        if not tab.status.episode:
            return "No scene", "plain"
        return ("Playing", "good") if tab.status.playing else ("Paused", "plain")
