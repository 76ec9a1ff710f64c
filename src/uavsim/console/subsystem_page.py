"""What the pages of the fleet and of V2X share: a body that follows the scene, and small parts."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping
from typing import Generic, NamedTuple, TypeVar

from nicegui import ui

from uavsim.console.tab import Tab
from uavsim.console.widgets import EmptyState, box, button, row
from uavsim.errors import UnavailableError
from uavsim.operator.scenarios import library as scenarios
from uavsim.scenario.runtime import operations

Seen = TypeVar("Seen")

_REFRESH_S = 0.2


class Absence(NamedTuple):
    """What to say of a scene that has nothing for the page, and a scenario that has."""

    icon: str
    title: str
    hint: str
    scenario: str


async def play_scenario(tab: Tab, name: str) -> None:
    scenario = await asyncio.to_thread(scenarios.load, name)
    async with tab.operator.sessions.simulator(None) as own:
        await scenarios.start(tab.operator.sessions, own, scenario)
    await tab.link.call(operations.play)


class SubsystemBody(Generic[Seen]):
    """A page's content, which follows a subsystem's state.

    It is built anew only when `layout_of` changes, so that forms and the focus outlast a reset. A
    false layout is a scene without the subsystem. `build` returns what shows each state.
    """

    def __init__(
        self,
        tab: Tab,
        absence: Absence,
        look: Callable[[], Awaitable[Seen]],
        layout_of: Callable[[Seen], Hashable],
        build: Callable[[Seen], Callable[[Seen], Awaitable[None]]],
    ) -> None:
        self._tab, self._absence = tab, absence
        self._look, self._layout_of, self._build = look, layout_of, build
        self._layout: Hashable = object()
        self._show: Callable[[Seen], Awaitable[None]] | None = None
        self._place = box("stack")
        tab.every(_REFRESH_S, self._refresh)

    async def _refresh(self) -> None:
        absence = self._absence
        try:
            seen = await self._look()
        except UnavailableError as error:
            if self._turns_to(str(error)):
                with self._place:
                    EmptyState("cloud_off", str(error), "The page goes on when it is running.")
            return
        if self._turns_to(layout := self._layout_of(seen)):
            with self._place:
                if layout:
                    self._show = self._build(seen)
                else:
                    with EmptyState(absence.icon, absence.title, absence.hint):
                        load = self._tab.action(play_scenario, self._tab, absence.scenario)
                        button(f"Load {absence.scenario}", load, "play_arrow", main=True)
        if self._show and not self._place.is_deleted:
            await self._show(seen)

    def _turns_to(self, layout: Hashable) -> bool:
        if layout == self._layout or self._place.is_deleted:
            return False
        self._layout, self._show = layout, None
        self._place.clear()
        return True


class PlayButton:
    """Plays or pauses the world, since nothing on these pages happens in a paused one."""

    def __init__(self, tab: Tab) -> None:
        self._tab, self._is_playing = tab, False
        self._button = button("Play", tab.action(self._toggle), "play_arrow").props("dense")
        self._button.style("padding-inline: 10px")

    async def _toggle(self) -> None:
        await self._tab.link.call(operations.pause if self._is_playing else operations.play)

    def refresh(self) -> None:
        self._is_playing = bool(self._tab.status and self._tab.status.playing)
        self._button.text = "Pause" if self._is_playing else "Play"
        self._button.icon = "pause" if self._is_playing else "play_arrow"


class Facts(ui.element):
    """Names beside their values."""

    def __init__(self) -> None:
        super().__init__("div")
        self.style("display: grid; gap: 2px 12px; grid-template-columns: fit-content(62%) 1fr")
        self._values: dict[str, ui.label] = {}

    def set(self, facts: Mapping[str, str]) -> None:
        if list(facts) != list(self._values):
            self.clear()
            self._values = {}
            with self:
                for name in facts:
                    ui.label(name).classes("muted")
                    self._values[name] = ui.label().style("font-variant-numeric: tabular-nums")
        for name, value in facts.items():
            self._values[name].text = value


def legend(colours: Iterable[tuple[str, str]]) -> None:
    """Each is a name and a CSS colour."""
    with box("legend"):
        for name, colour in colours:
            with row().style("gap: 0"):
                ui.element("i").style(f"background: {colour}")
                ui.label(name)


def number_field(tab: Tab, label: str, value: float, unit: str, step: float) -> ui.number:
    """What is typed is remembered by its label."""
    field = ui.number(label, value=value, step=step, suffix=unit).props("outlined dense")
    return tab.memory.keep(field, f"number {label}")


def choice(label: str, options: Mapping[str, str]) -> ui.select:
    made = ui.select(dict(options), label=label, value=next(iter(options), None))
    return made.props("outlined dense options-dense").style("min-width: 0")
