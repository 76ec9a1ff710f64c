"""The Models page: the registry beside the autopilot."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from nicegui import ui

from uavsim.autopilot.compatibility import Vehicle, mismatch
from uavsim.autopilot.registry import SHIPPED, Model, Registry
from uavsim.autopilot.registry_files import Binding
from uavsim.console.library_widgets import Confirmation, Entry, Remark, when
from uavsim.console.models.pilot import PilotCard
from uavsim.console.tab import Tab
from uavsim.console.widgets import Badge, Card, box, button, heading, icon_button
from uavsim.errors import NotFoundError
from uavsim.operator.autopilot import binding_key
from uavsim.operator.events import utc_now

_REFRESH_S = 1.0  # other operators and the command line change the registry too
_SHIPPED_WORDS = "The shipped policy", "Drives a KS0223 through cardboard mazes"


class _Upload(ui.element, component="../static/model_upload.js"):
    """Emits `stored`."""


def build(tab: Tab) -> None:
    heading(
        "Models",
        "ONNX policies that drive or fly a vehicle. Try it loads the scene of a model's task.",
    )
    with box("split even"):
        pilot = PilotCard(tab)
        with box("stack"):
            model_list = _ModelList(tab, pilot)
            with Card("Upload a model", "upload"):
                _Upload().on("stored", model_list.refresh)


class _Listing(NamedTuple):
    models: list[Model]  # the shipped policy last
    binding: Binding | None  # the one that holds for the chosen vehicle
    problem: str  # with the active model


class _ModelList:
    def __init__(self, tab: Tab, pilot: PilotCard) -> None:
        self._tab, self._pilot, self._registry = tab, pilot, Registry()
        self._shown: object = None
        with Card("Your models", "inventory_2"):
            self._remark = Remark()
            self._list = box("stack").style("gap: 10px")
        self._removal = Confirmation("Remove the model?")
        pilot.vehicle_choice.on_value_change(self.refresh)
        tab.every(_REFRESH_S, self.refresh)

    def _who(self) -> tuple[str, str, str]:
        return binding_key(self._tab.session, self._pilot.agent_id)

    def _read(self, who: tuple[str, str, str]) -> _Listing:
        registry, problem = self._registry, ""
        try:
            registry.active()
        except NotFoundError as error:
            problem = str(error)
        models = [model for versions in registry.catalog() for model in versions]
        bindings = registry.bindings()
        binding = bindings.get(who) or bindings.get((*who[:2], ""))
        return _Listing([*models, registry.find(SHIPPED)], binding, problem)

    async def refresh(self) -> None:
        with self._remark.showing_errors():
            who = self._who()
            vehicle = await self._pilot.vehicle()
            models, binding, problem = listing = await asyncio.to_thread(self._read, who)
            self._remark.say(problem)
            if (listing, vehicle, who) == self._shown:
                return
            self._shown = listing, vehicle, who
            self._pilot.offer(models, vehicle)
            with self._list.clear():
                if binding and all(model.model_id != binding.model_id for model in models):
                    with Entry("A removed model", "Nothing starts until you bind or unbind"):
                        self._bound(binding)
                is_fresh = len(models) == 1 and not problem
                for model in models:
                    self._entry(model, who, vehicle, binding, is_only_choice=is_fresh)
                if len(models) == 1:
                    ui.label("Nothing is uploaded yet.").classes("muted")

    def _entry(
        self,
        model: Model,
        who: tuple[str, str, str],
        vehicle: Vehicle,
        binding: Binding | None,
        is_only_choice: bool,
    ) -> None:
        registry, agent_id, model_id = self._registry, who[2], model.model_id
        words = (model.label, when(model.created_at_utc), model.source)
        with Entry(*(_SHIPPED_WORDS if model_id == SHIPPED else words)):
            if misfit := mismatch(model.compatibility, vehicle):
                Badge("Not for this vehicle", "warn").props["title"] = f"It is {misfit}"
            if model.is_active and not model.is_active_by_default:
                Badge("Active", "good")
            else:
                if model.is_active or is_only_choice:
                    Badge("Active in simulation", "good")
                button("Activate", self._change(lambda: registry.activate(model_id)))
            if binding and binding.model_id == model_id:
                self._bound(binding)
            elif agent_id and not misfit:
                bind = button(
                    "Bind", self._change(lambda: registry.bind(model_id, *self._who(), utc_now()))
                )
                bind.props["title"] = f"Use it for {agent_id}, in place of the active model"
            if not self._tab.on_robot:
                trial = button("Try it", self._tab.action(self._pilot.try_in_its_task, model_id))
                trial.props["title"] = "Loads the scene that it was trained in, for everybody"
            if model_id != SHIPPED:
                icon_button("delete", "Remove", lambda: self._remove(model))

    def _bound(self, binding: Binding) -> None:
        Badge(f"Bound to {binding.agent_id or 'every vehicle'}", "info")
        button("Unbind", self._change(lambda: self._registry.unbind(*binding.key)))

    async def _remove(self, model: Model) -> None:
        question = (
            f"The files of {model.label} will be deleted. "
            "Where it is active or bound, nothing starts until you choose another. "
            "A run that has begun goes on."
        )
        if await self._removal.is_given(question):
            await self._change(lambda: self._registry.remove(model.model_id))()

    def _change(self, change: Callable[[], object]) -> Callable[[], Awaitable[None]]:
        async def act() -> None:
            await asyncio.to_thread(change)
            await self.refresh()

        return self._tab.action(act)
