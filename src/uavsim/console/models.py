"""The Models page: the registry beside the autopilot."""

import asyncio
from collections.abc import Callable

from nicegui import ui

from uavsim.autopilot.registry import SHIPPED, Model, Registry
from uavsim.console.library_widgets import Remark, box, entry, when
from uavsim.console.model_pilot import PilotCard
from uavsim.console.tab import Tab
from uavsim.console.widgets import Badge, Card, button, heading
from uavsim.operator.autopilot import binding_key
from uavsim.operator.events import utc_now

_REFRESH_S = 1.0  # other operators and the command line change the registry too


class _Upload(ui.element, component="static/model_upload.js"):
    """Emits `stored`."""


def build(tab: Tab) -> None:
    heading("Models", "ONNX policies that drive from a camera and a range sensor.")
    with box("split even"):
        pilot = PilotCard(tab)
        with box("stack"):
            shelf = _Shelf(tab, pilot)
            with Card("Upload a model", "upload"):
                _Upload().on("stored", shelf.refresh)


class _Shelf:
    def __init__(self, tab: Tab, pilot: PilotCard) -> None:
        self._tab, self._pilot, self._registry = tab, pilot, Registry()
        self._shown: object = None
        with Card("Your models", "inventory_2"):
            self._remark = Remark()
            self._list = box("stack").style("gap: 10px")
        tab.every(_REFRESH_S, self.refresh)

    def _who(self) -> tuple[str, str, str]:
        return binding_key(self._tab.session, self._pilot.agent_id)

    async def refresh(self) -> None:
        with self._remark.showing_errors():
            who = self._who()
            catalog = await asyncio.to_thread(self._registry.catalog)
            bound = await asyncio.to_thread(self._registry.binding, *who)
            self._remark.say()
            if (catalog, bound, who) == self._shown:
                return
            self._shown = catalog, bound, who
            models = [model for versions in catalog for model in versions]
            self._pilot.offer(models)
            with self._list.clear():
                for model in models:
                    self._entry(model, who, bool(bound and bound[1].model_id == model.model_id))
                with entry("The shipped policy", "Drives a KS0223 through cardboard mazes"):
                    if not models:
                        Badge("Active", "good")
                    button("Try it in a maze", self._tab.action(self._pilot.try_in_maze, SHIPPED))
                if not models:
                    hint = "Nothing is uploaded yet. Your first model becomes the active one."
                    ui.label(hint).classes("muted")

    def _entry(self, model: Model, who: tuple[str, str, str], is_bound: bool) -> None:
        registry, agent_id = self._registry, who[2]
        with entry(f"{model.name}:{model.version}", when(model.created_at_utc), model.source):
            if model.is_active:
                Badge("Active", "good")
            else:
                self._button("Activate", lambda: registry.activate(model.model_id))
            if is_bound:
                Badge(f"Bound to {agent_id or 'every vehicle'}", "info")
                self._button("Unbind", lambda: registry.unbind(*who))
            elif agent_id:
                bind = self._button("Bind", lambda: registry.bind(model.model_id, *who, utc_now()))
                bind.props["title"] = f"Use it for {agent_id}, in place of the active model"

    def _button(self, text: str, change: Callable[[], object]) -> ui.button:
        async def act() -> None:
            await asyncio.to_thread(change)
            await self.refresh()

        return button(text, self._tab.action(act))
