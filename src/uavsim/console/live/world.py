"""The world's card: the two views, and play, pause, step, speed and reset."""

from collections.abc import Callable
from typing import Any

import nicegui.elements.scene  # noqa: F401  (it brings three.js)
from nicegui import ui

from uavsim.console.live.connect import connect_button
from uavsim.console.tab import Tab
from uavsim.console.widgets import Card, box, button, icon_button, row, set_prop
from uavsim.console.world_map import WorldMap
from uavsim.scenario.runtime import operations
from uavsim.scenario.runtime.declaration import Operation
from uavsim.sim.records import TICKS_PER_S

_SPEEDS = (0.25, 0.5, 1.0, 2.0, 5.0, 10.0)
_SOLID, _FLAT = "3-D", "Above"
_REFRESH_S = 0.25


class _View3d(ui.element, component="../static/view3d.js"):
    pass


class WorldCard(Card):
    def __init__(
        self, tab: Tab, pick: Callable[[str], None], connect: Callable[[], object]
    ) -> None:
        super().__init__()
        self._tab, self._pick = tab, pick
        self._playing = False
        self._time_scale = 0.0
        with self.header:
            self._play = button("Play", tab.action(self._toggle), "play_arrow", main=True)
            self._play.classes("w-24 px-2").props("no-wrap")
            icon_button("skip_next", "Step", tab.action(self._then_refresh, operations.step, ()))
            icon_button("replay", "Reset", tab.action(self._then_refresh, operations.restart))
            self._speed = ui.select({}, on_change=tab.action(self._set_speed))
            self._speed.props("dense borderless options-dense aria-label=Speed")
            self._clock = ui.label().classes("clock").props("role=timer")
            ui.space()
            self._track = ui.label().classes("muted mono wide-only")
            connect_button(connect).classes("connect")
        with self:
            self._viewport = box("viewport")
            with row():
                self._kind = tab.memory.keep(ui.toggle([_SOLID, _FLAT], value=_SOLID), "view")
                self._kind.on_value_change(self._show_view)
                self._kind.props("no-caps unelevated dense padding='2px 12px'").classes("choice")
                self._shown = {
                    name: tab.memory.keep(ui.checkbox(name.title(), value=True), f"view {name}")
                    for name in ("follow", "routes", "trails", "lidar")
                }
                for tick in self._shown.values():
                    tick.props("dense size=xs").on_value_change(self._apply_options)
                ui.space()
                ui.label("Drag and scroll to look around. Click a vehicle to pick it.").classes(
                    "muted text-xs wide-only"
                )
            self._show_view()
            tab.every(_REFRESH_S, self._refresh)

    def _show_view(self) -> None:
        self._viewport.clear()
        with self._viewport:
            self._view: ui.element = _View3d() if self._kind.value == _SOLID else WorldMap()
        self._view.on("pick", lambda event: self._pick(str(event.args)))
        self._view.on("unsupported", self._without_webgl)
        self._apply_options()

    def _without_webgl(self) -> None:
        self._tab.tell("This browser has no WebGL, so the world is shown from above.")
        self._kind.value = _FLAT

    def _apply_options(self) -> None:
        hidden = [name for name, box in self._shown.items() if not box.value]
        set_prop(self._view, "hidden", hidden)
        set_prop(self._view, "follow", self._shown["follow"].value and not self._tab.has_stand_in)
        set_prop(self._view, "selected", self._tab.agent_id)

    async def _toggle(self) -> None:
        await self._then_refresh(operations.pause if self._playing else operations.play)

    async def _then_refresh(self, operation: Operation[..., Any], *arguments: object) -> None:
        await self._tab.link.call(operation, *arguments)
        await self._refresh()

    async def _set_speed(self) -> None:
        if self._speed.value not in (None, self._time_scale):
            try:
                await self._tab.link.call(operations.set_time_scale, self._speed.value)
            finally:
                self._time_scale = 0.0  # the next refresh shows the true one

    async def _refresh(self) -> None:
        world_state = await self._tab.link.call(operations.world_state, "")
        self._playing = world_state.playing
        self._play.text = "Pause" if world_state.playing else "Play"
        self._play.icon = "pause" if world_state.playing else "play_arrow"
        if world_state.time_scale != self._time_scale:
            self._time_scale = world_state.time_scale
            speeds = {speed: f"{speed:g}×" for speed in sorted({*_SPEEDS, world_state.time_scale})}
            self._speed.set_options(speeds, value=world_state.time_scale)
        self._clock.text = f"{world_state.tick / TICKS_PER_S:.2f} s"
        self._track.text = self._tab.status.track_id if self._tab.status else ""
        self._apply_options()
