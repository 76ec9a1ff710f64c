"""The forms of the Scenarios page: a scenario's seed and parameters, and a new maze."""

import asyncio
import contextlib
import itertools
import secrets
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from nicegui import ui

from uavsim.console.library_widgets import FIELD, Remark
from uavsim.console.tab import Tab
from uavsim.console.widgets import Card, box, button, icon_button, row
from uavsim.errors import InputError, UavsimError, quoted
from uavsim.operator.backends.simulator import Simulator
from uavsim.operator.scenarios import library as scenarios
from uavsim.operator.scenarios import tuning
from uavsim.operator.scenarios.drafts import line_of
from uavsim.scenario.runtime import operations
from uavsim.sim.config import SEED_LIMIT, SceneConfig
from uavsim.sim.tracks.maze import MazeParams
from uavsim.sim.tracks.maze_path import generate_path

if TYPE_CHECKING:
    from uavsim.scenario.format.loader import Scenario

LOADED = "Loaded, and paused at its start."
_MAZE_FIELDS = {
    "length_cells": ("Length in cells", "12"),
    "left_turns": ("Left turns, at most", "3"),
    "right_turns": ("Right turns, at most", "3"),
    "corridor_width_m": ("Corridor width (m)", "0.6"),
    "wall_height_m": ("Wall height (m)", "0.25"),
}


def _simulator(tab: Tab) -> AbstractAsyncContextManager[Simulator]:
    if tab.on_robot:
        raise InputError("This tab is connected to a real robot. Connect to a simulator on Live.")
    return tab.operator.sessions.simulator(tab.session)


async def load(tab: Tab, scenario: "Scenario") -> None:
    async with _simulator(tab) as simulator:
        await scenarios.start(tab.operator.sessions, simulator, scenario)


def watch_button(tab: Tab) -> ui.button:
    """Hidden until something is loaded."""
    made = button("Watch it", tab.action(tab.go, "/"), "visibility")
    made.visible = False
    return made


class _Seed(ui.input):
    def __init__(self, value: str = "") -> None:
        super().__init__("Seed", value=value)
        with self.props(FIELD).add_slot("append"):
            icon_button("casino", "Another seed", self._roll)

    def _roll(self) -> None:
        self.value = str(secrets.randbelow(10_000))

    def read(self) -> int:
        with contextlib.suppress(ValueError):
            if -SEED_LIMIT <= (seed := int(self.value or "")) < SEED_LIMIT:
                return seed
        raise InputError(f"The seed should be a whole number of 64 bits, not {quoted(self.value)}.")


class ParameterForm:
    def __init__(self, tab: Tab, file: Path) -> None:
        self._tab, self._file = tab, file
        self._fields: dict[tuning.Parameter, ui.input | ui.select] = {}
        with Card("Seed and parameters", "tune") as self._card:
            with row() as self._controls:
                self._seed = _Seed().classes("w-40").on("keydown.enter", self._load)
                button("Load", self._load, "play_arrow", main=True)
                self._watch = watch_button(tab)
            self._remark = Remark()

    async def fill(self) -> None:
        self._controls.visible = False
        with self._remark.showing_errors():
            config = (await asyncio.to_thread(scenarios.load, str(self._file))).config
            parameters = tuning.parameters_of(config, await self._tab.link.call(operations.listing))
            self._seed.value, self._controls.visible = str(config.seed), True
            with self._card:
                for group, members in itertools.groupby(parameters, lambda each: each.group):
                    opened = ui.expansion(group, value=not self._fields).props("dense")
                    with opened.classes("parameters"), box("fields"):
                        self._fields |= {parameter: self._field(parameter) for parameter in members}

    def _field(self, parameter: tuning.Parameter) -> ui.input | ui.select:
        field: ui.input | ui.select
        if parameter.choices:
            field = ui.select(list(parameter.choices), label=parameter.key, value=parameter.value)
        else:
            field = ui.input(parameter.key, value=parameter.value).on("keydown.enter", self._load)
        field.props(f"{FIELD} hide-bottom-space").props["hint"] = parameter.description
        return field

    async def _load(self) -> None:
        changes = {
            parameter: typed
            for parameter, field in self._fields.items()
            if (typed := (field.value or "").strip()) != parameter.value
        }
        self._remark.say()
        try:
            scenario = await asyncio.to_thread(scenarios.load, str(self._file), self._seed.read())
            await load(self._tab, scenario := tuning.tuned(scenario, changes))
        except UavsimError as error:
            self._remark.say(line_of(str(error), tuning.FORM)[1])
            return
        warnings = scenario.warnings[:5]
        self._remark.say("\n".join([LOADED, *warnings]), "warn" if warnings else "good")
        self._watch.visible = True


class MazeForm:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._drawing = tab, asyncio.Lock()
        with box("split"):
            with Card("Settings", "tune"):
                with box("fields").style("--least: 150px"):
                    self._seed = _Seed("7")
                    self._fields = {
                        key: ui.input(label, value=usual).props(f"{FIELD} inputmode=decimal")
                        for key, (label, usual) in _MAZE_FIELDS.items()
                    }
                with row():
                    button("Load this maze", self._load, "play_arrow", main=True)
                    self._watch = watch_button(tab)
                self._remark = Remark()
            with Card("From above", "map"):
                self._plan = ui.html(sanitize=False).classes("maze")
                ui.label("From the blue dot to the green one.").classes("muted")
        for field in (self._seed, *self._fields.values()):
            field.on_value_change(self.draw)

    def _scene(self) -> SceneConfig:
        typed = {key: field.value or "" for key, field in self._fields.items()}
        return scenarios.maze(self._seed.read(), typed)

    async def draw(self) -> None:
        if self._drawing.locked():
            return  # the drawing under way looks again
        async with self._drawing:
            drawn = None
            while drawn != (typed := [f.value for f in (self._seed, *self._fields.values())]):
                drawn, plan = typed, ""
                self._remark.say()
                with self._remark.showing_errors():
                    plan = await asyncio.to_thread(_plan, self._scene())
                self._plan.content = plan

    async def _load(self) -> None:
        with self._remark.showing_errors():
            async with _simulator(self._tab) as simulator:
                await self._tab.operator.sessions.reset(simulator, self._scene())
            self._remark.say(LOADED, "good")
            self._watch.visible = True


def _plan(scene: SceneConfig) -> str:
    """An SVG that holds only numbers of ours."""
    params = MazeParams.parse(scene.track_params)
    path = generate_path(scene.seed, params.length_cells, params.left_turns, params.right_turns)
    xs, ys = [column for column, _ in path], [-north for _, north in path]
    view = f"{min(xs) - 1} {min(ys) - 1} {max(xs) - min(xs) + 2} {max(ys) - min(ys) + 2}"
    points = " ".join(f"{x},{y}" for x, y in zip(xs, ys, strict=True))
    line = f'<polyline points="{points}" fill="none" stroke-linecap="square"'
    return (
        f'<svg viewBox="{view}" role="img" aria-label="A maze of {len(path)} cells">'
        f'{line} stroke="#9a6a36" stroke-width="1"/>{line} stroke="#e6c795" stroke-width="0.84"/>'
        f'<circle cx="{xs[0]}" cy="{ys[0]}" r="0.25" fill="#2563eb"/>'
        f'<circle cx="{xs[-1]}" cy="{ys[-1]}" r="0.25" fill="#15803d"/></svg>'
    )
