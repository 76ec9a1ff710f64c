"""What surrounds every page: navigation, the state of the link, and the emergency stop."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Callable, Mapping
from urllib.parse import parse_qsl
from weakref import WeakValueDictionary

from nicegui import ui

from uavsim.console import theme
from uavsim.console.form_memory import FormMemory
from uavsim.console.pages import PAGES
from uavsim.console.tab import Tab, call
from uavsim.console.widgets import Badge, Tone, box, button
from uavsim.errors import UavsimError
from uavsim.operator.backends.base import SIMULATION
from uavsim.operator.sessions import Target
from uavsim.scenario.runtime import operations
from uavsim.sim.records import TICKS_PER_S

_SERVER_RUN = secrets.token_hex(8)  # by which a browser tells a restart from a lost connection
_STATUS_S, _PATIENCE_S = 0.3, 2.0
_LET_GO_S = 5.0  # after its socket is lost, a tab ends its demo and leaves its robot to others
_RECALL_S = 10.0
_DOUBLE_CLICK_S = 1.0  # a button that plays takes the place of the one that clears the stop
_RETURNED = (
    "The connection was lost for a moment, which ended this tab's driving and its autopilot. "
    "A lost connection does not stop missions, jobs or the scene's own automation."
)
_tabs = WeakValueDictionary[str, Tab]()  # by client id, for a reload to find
# With a modifier, a link opens another tab as usual.
_PLAIN_CLICK = (
    "e => { if (!(e.ctrlKey || e.metaKey || e.shiftKey)) { e.preventDefault(); emit(); } }"
)


class _Watch(ui.element, component="static/watch.js"):
    """Tells of a lost server, follows the browser's history, hears the emergency key, and keeps
    what the tab must not forget.
    """


class PageFrame:
    def __init__(
        self, tab: Tab, builders: Mapping[str, Callable[[Tab], object]], address: str
    ) -> None:
        self._tab, self._builders, self._address = tab, builders, address.removesuffix("?")
        self._links: dict[str, ui.element] = {}
        self._turning = asyncio.Lock()
        self._joins, self._is_attached = 0, False
        self._playable_s = 0.0
        tab.go, tab.rename = self._go, self._rename
        tab.forget_text = lambda *which: self._watch.run_method("forgetText", *which)
        tab.memory = FormMemory(lambda *entry: self._watch.run_method("store", *entry))
        theme.apply()
        with box("top"):
            self._header()
            with box("notice bad").props("role=alert") as self._latched:
                ui.label(
                    "The emergency stop is engaged. Nothing but a twin moves until it is cleared."
                )
                clear = button("Clear the stop", tab.action(self._clear))
                clear.props("color=white").classes("clears-stop")
            with box("notice info").props("role=status") as self._held:
                ui.label("The stop is cleared. What you have not started again waits for Play.")
                resume = button("Play the scene", tab.action(self._play)).props("color=white")
            with box("notice info").props("role=status") as self._ended:
                self._ending = ui.label()
                go_on = button("Play on", tab.action(self._play)).props("color=white")
            self._play_buttons = resume, go_on
            self._latched.visible = self._held.visible = self._ended.visible = False
            self._watch = _Watch()
        self._watch.props["run"] = _SERVER_RUN
        self._watch.on("moved", lambda event: self._show(event.args))
        self._watch.on("stop", tab.action(self._stop))
        self._content = box("page")
        tab.client.on_connect(self._join)
        tab.client.on_disconnect(self._leave)
        tab.client.on_delete(tab.close)
        tab.every(_STATUS_S, self._refresh)
        tab.every(_STATUS_S, self._beat)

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
        tab, is_first, self._joins = self._tab, not self._joins, self._joins + 1
        self._detach()  # the browser may be back before its old socket is known to be dead
        await self._recall(is_first)
        if tab.client.has_socket_connection and not self._is_attached:
            self._is_attached = True
            tab.operator.sessions.ui_attached(tab.client_id)
        if tab.session.backend is None:
            with tab.showing_errors():
                await tab.connect(SIMULATION, Target())
        if is_first:
            await self._refresh()
            await self._show(self._address)
        for news in (*[_RETURNED] * (not is_first), *tab.news):
            tab.tell(news)
        tab.news.clear()

    async def _recall(self, is_first: bool) -> None:
        """A copy of a browser's tab has its client id too, and must not take it."""
        tab = self._tab
        with contextlib.suppress(TimeoutError):
            client_id, values = await self._watch.run_method("recall", timeout=_RECALL_S)
            tab.memory.adopt(values)
            if is_first and (old := _tabs.get(client_id)) and not old.client.has_socket_connection:
                tab.succeed(old)
        _tabs[tab.client_id] = tab
        self._watch.run_method("name", tab.client_id)

    def _detach(self) -> None:
        """It stops what this tab was driving."""
        if self._is_attached:
            self._is_attached = False
            self._tab.operator.sessions.ui_detached(self._tab.client_id)

    async def _leave(self) -> None:
        tab = self._tab
        if tab.client.has_socket_connection:  # a newer one
            return
        self._detach()
        joins = self._joins
        await asyncio.sleep(_LET_GO_S)
        if joins == self._joins:
            await tab.disconnect()

    async def _go(self, address: str) -> None:
        if address != self._address:
            self._watch.run_method("push", address)
            await self._show(address)

    def _rename(self, address: str) -> None:
        self._address = address
        self._watch.run_method("replace", address)

    async def _show(self, address: str) -> None:
        path, _, query = address.partition("?")
        if path not in self._builders:
            return
        async with self._turning:
            self._address, self._tab.query = address, dict(parse_qsl(query))
            for linked, link in self._links.items():
                link.props["aria-current"] = "page" if linked == path else "false"
            self._content.clear()
            with self._content, self._tab.showing_errors():
                ui.page_title(f"{PAGES[path].title} · uavsim")
                await call(self._builders[path], self._tab)

    def _beat(self) -> None:
        self._watch.run_method("beat", time.monotonic())

    async def _stop(self) -> None:
        try:
            await self._tab.operator.sessions.emergency_stop()
        finally:
            self._watch.run_method("setStopping", False)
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
            if self._latched.visible:
                self._playable_s = time.monotonic() + _DOUBLE_CLICK_S
            for play in self._play_buttons:
                play.enabled = time.monotonic() > self._playable_s
            self._latched.visible = status.emergency_stop
            self._held.visible = bool(
                status.episode and status.automation_held and not status.emergency_stop
            )
            self._ended.visible = 0 < status.last_tick == status.tick and not status.playing
            self._ending.text = (
                f"The scene has paused at the end of its sim.duration_s, "
                f"{status.last_tick / TICKS_PER_S:g} s."
            )
        except (UavsimError, TimeoutError):
            tab.status = None
        self._state.set(*self._link_state())

    def _link_state(self) -> tuple[str, Tone]:
        tab = self._tab
        if problem := tab.link_problem:
            return problem, "bad"
        if not (tab.on_own_runtime and tab.status):
            return tab.link_name, "warn" if tab.on_robot else "good"
        if not tab.status.episode:
            return "No scene", "plain"
        return ("Playing", "good") if tab.status.playing else ("Paused", "plain")
