"""Running a model on a vehicle, and showing what it sees and would do."""

import asyncio
import base64
import contextlib
import io
from collections.abc import Sequence

from nicegui import ui
from PIL import Image

from uavsim.autopilot.actions import ACTION_NAMES
from uavsim.autopilot.compatibility import Vehicle, any_vehicle_in, mismatch
from uavsim.autopilot.preview import model_view
from uavsim.autopilot.registry import SHIPPED, Model
from uavsim.autopilot.status import PilotStatus
from uavsim.console.library_widgets import FIELD, Remark
from uavsim.console.scenarios.loading import load
from uavsim.console.stop_reasons import in_plain_words
from uavsim.console.tab import Tab
from uavsim.console.widgets import (
    Badge,
    Card,
    EmptyState,
    Stat,
    SteadySelect,
    Tone,
    box,
    button,
    columns,
    row,
    sentences,
    set_prop,
)
from uavsim.errors import UavsimError
from uavsim.operator import autopilot
from uavsim.operator.backends.base import ARRIVED, STOPPED
from uavsim.operator.backends.simulator import Simulator
from uavsim.operator.events import Json
from uavsim.operator.scenarios.model_tasks import own_task
from uavsim.sim.scenery import POOL_PREFIX

_USUAL = {"": "Bound or active", SHIPPED: "The shipped policy"}
_MODEL_KEY, _AGENT_KEY = "model", "model vehicle"
_WAITING = "No model can be started until it answers. To choose something else, go to Live."
_STATUS_S, _PREVIEW_S = 0.3, 0.4
_LARGEST_VIEW_PX = 336, 336


class PilotCard:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._names = tab, dict(_USUAL)
        with box("stack"):
            with Card("Autopilot", "smart_toy") as card:
                with card.header:
                    self._state = Badge().props("role=status")
                with EmptyState("no_transfer", "") as self._nothing:
                    self._choose = button("Choose a scenario", tab.action(tab.go, "/scenarios"))
                with box("stack").style("gap: 10px") as self._controls:
                    self._form()
            self._model_view = _ModelView()
        self._nothing.visible = False
        tab.every(_STATUS_S, self._refresh)
        tab.every(_PREVIEW_S, self._preview)

    def _form(self) -> None:
        tab = self._tab
        with box("fields").style("--least: 150px"):
            self.vehicle_choice = SteadySelect("Vehicle")
            self._model = ui.select({"": _USUAL[""]}, label="Model", value="").props(FIELD)
            self._model.on_value_change(lambda event: tab.memory.put(_MODEL_KEY, event.value))
            self._limit = ui.number(
                "Time limit (s)",
                value=autopilot.USUAL_DURATION_S,
                min=autopilot.SHORTEST_S,
                max=autopilot.LONGEST_S,
            ).props(FIELD)
            tab.memory.keep(self._limit, "model time limit")
        with row():
            button("Start", tab.action(self._start), "play_arrow", main=True)
            button("Stop the model", tab.action(self._stop), "stop")
        self._which_run = ui.label().classes("muted")
        with columns(130):
            names = "Run by", "Steps", "Last action", "Safety stops"
            self._stats = [Stat(name) for name in names]
        self._why = Remark()

    @property
    def agent_id(self) -> str:
        return self.vehicle_choice.value or ""

    async def vehicle(self) -> Vehicle:
        """The chosen one; without one, as much as the tab's mode tells."""
        session = self._tab.session
        with contextlib.suppress(UavsimError):
            return await autopilot.vehicle_of(session, await session.agent(self.agent_id))
        return any_vehicle_in(session.runtime_mode)

    def offer(self, models: Sequence[Model], vehicle: Vehicle) -> None:
        """Those that fit. The choice stays even so, lest Start run a model that nobody picked."""
        chosen, known = self._model.value, self._names
        if (left := self._tab.memory.get(_MODEL_KEY)) in (one.model_id for one in models):
            chosen = left
        self._names = {model.model_id: model.label for model in models} | _USUAL
        fitting = (one.model_id for one in models if not mismatch(one.compatibility, vehicle))
        self._names.setdefault(chosen, known.get(chosen, chosen))
        options = {each: self._names[each] for each in ("", *fitting, chosen)}
        self._model.set_options(options, value=chosen)

    async def try_in_its_task(self, model_id: str) -> None:
        await load(self._tab, await asyncio.to_thread(own_task, model_id))
        await self._refresh()
        await self._start(model_id)

    async def _start(self, model_id: str = "") -> None:
        limit_s = self._limit.value or autopilot.USUAL_DURATION_S
        model_id = model_id or self._model.value
        await autopilot.start(self._tab.session, self.agent_id, model_id, max_duration_s=limit_s)
        await self._refresh()

    async def _stop(self) -> None:
        for agent_id in {self.agent_id, *self._own_runs()}:
            await autopilot.stop([self._tab.session], agent_id)
        await self._refresh()

    def _own_runs(self) -> list[str]:
        """The agents that a model of this tab's is driving."""
        return [name for name, run in self._tab.session.runs.items() if run.status.is_running]

    async def _agents(self) -> tuple[list[str], str]:
        """All but the traffic, and the one that this tab drives."""
        session = self._tab.session
        if self._tab.link_problem:
            return [], ""
        if not isinstance(session.backend, Simulator):
            return [own := await session.agent()], own
        health = await session.backend.runtime_health()
        own = session.control_agent_id or health["activeAgentId"]
        listed = health["activeAgentIds"]
        return [each for each in listed if each == own or not each.startswith(POOL_PREFIX)], own

    async def _refresh(self) -> None:
        agent_ids, usual = await self._agents()
        last = self._tab.memory.get(_AGENT_KEY)
        wanted = (self.agent_id, *self._own_runs(), last, usual, *agent_ids)
        if agent_ids:
            chosen = next(each for each in wanted if each in agent_ids)
            self.vehicle_choice.offer({each: each for each in agent_ids}, chosen)
            self._tab.memory.put(_AGENT_KEY, None if chosen == usual else chosen)
        problem = self._tab.link_problem
        self._nothing.title.text = problem or "No vehicle to drive"
        self._nothing.hint.text = _WAITING if problem else "Load a scene, or try a model."
        self._choose.visible = not problem
        self._nothing.visible = not agent_ids
        self._controls.visible = self._model_view.card.visible = bool(agent_ids)
        runs = await autopilot.runs(self._tab.session, self.agent_id) if agent_ids else []
        self._show(runs[-1].status if runs else PilotStatus())

    def _show(self, status: PilotStatus) -> None:
        driven = dict.fromkeys([self.agent_id] * status.is_running + self._own_runs())
        if not self._controls.visible:
            self._state.set("")
        elif not driven:
            self._state.set(f"Not driving {self.agent_id}")
        elif self._tab.on_own_runtime and self._tab.is_paused:
            self._state.set("Waiting, since the scene is paused")
        elif status.is_running and status.emergency_stop_active:
            self._state.set("Held by the safety filter", "warn")
        else:
            self._state.set(f"Driving {', '.join(driven)}", "good")
        is_over = status.model_id and not status.is_running
        self._which_run.text = "Its last run, in this scene or an earlier one:" if is_over else ""
        reason = status.stop_reason
        why = reason and f"Why it stopped: {in_plain_words(reason)}"
        is_fine = reason in (ARRIVED, STOPPED)
        tone: Tone = "bad" if status.last_error else "good" if is_fine else "warn"
        self._why.say(sentences(why, status.last_error), tone)
        figures = (
            self._names.get(status.model_id, status.model_id).replace(_USUAL[SHIPPED], SHIPPED),
            status.steps_total,
            status.last_command.removeprefix("Dir") or None,
            status.emergency_stop_count,
        )
        for stat, figure in zip(self._stats, figures, strict=True):
            stat.set(figure if status.model_id else None)

    async def _preview(self) -> None:
        if not (self.vehicle_choice.options and self._controls.visible):
            return
        session = self._tab.session
        try:
            runs = await autopilot.runs(session, self.agent_id)
            driving = (run.status.model_id for run in runs if run.status.is_running)
            model_id = next(driving, "") or self._model.value
            preview = await autopilot.preview_policy(session, self.agent_id, model_id)
        except UavsimError as error:
            self._model_view.show_no_model(str(error))
        else:
            shown_id: str = preview.decision["modelId"]
            self._model_view.show(preview, self._names.get(shown_id, shown_id))


class _ModelView:
    def __init__(self) -> None:
        with Card("What the model sees", "visibility") as self.card:
            with self.card.header:
                self._name = Badge()
            self._remark = Remark()
            with row().style("gap: 16px") as self._body:
                self._picture = ui.element("img").classes("model-input")
                self._picture.props["alt"] = "The model's input"
                with box("odds") as self._odds:
                    self._bars = [self._bar(name.removeprefix("Dir")) for name in ACTION_NAMES]
            self._verdict = ui.label()
            self._assumed = ui.label().classes("muted").style("white-space: pre-line")
        self._body.visible = False

    @staticmethod
    def _bar(name: str) -> tuple[ui.linear_progress, ui.label]:
        ui.label(name)
        bar = ui.linear_progress(show_value=False, size="12px").props(f"aria-label={name}")
        return bar.props("instant-feedback"), ui.label()

    def fail(self, problem: str) -> None:
        self._remark.say(problem, "warn")
        self._body.visible, self._verdict.text = False, ""

    def show_no_model(self, problem: str) -> None:
        self._name.visible = self._assumed.visible = False
        self.fail(problem)

    def show(self, preview: autopilot.PolicyPreview, name: str) -> None:
        policy, picture, decision = preview
        self._name.set(name, "info").visible = True
        assumed = [f"• {each}" for each in policy.assumptions]
        self._assumed.text = "\n".join(["Assumed, since the model does not say:", *assumed])
        self._assumed.visible = bool(assumed)
        if not decision["ok"]:
            self.fail(decision["reason"])
            return
        self._remark.say()
        self._body.visible = True
        self._picture.visible = picture is not None and policy.image_size is not None
        if picture is not None and self._picture.visible:
            view, file = Image.fromarray(model_view(policy, picture)), io.BytesIO()
            view.thumbnail(_LARGEST_VIEW_PX)
            view.save(file, "PNG", compress_level=1)
            source = "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
            set_prop(self._picture, "src", source)
        self._odds.visible = bool(decision["probabilities"])
        for (bar, label), share in zip(self._bars, decision["probabilities"], strict=False):
            bar.value, label.text = round(share, 3), f"{share:.0%}"
        self._verdict.text = _verdict(decision)


def _verdict(decision: Json) -> str:
    parts = [f"Its choice now: {decision['chosenAction'].removeprefix('Dir')}."]
    if not decision["probabilities"]:
        parts.append("Throttle {:z.2f}, steer {:z.2f}.".format(*decision["logits"]))
    if range_m := decision["frontUltrasonicM"]:
        parts.append(f"The range ahead is {range_m:.2f} m.")
    if guard := decision["guardReason"]:
        parts.append(sentences(f"The safety filter steps in: {guard}"))
    return " ".join(parts)
