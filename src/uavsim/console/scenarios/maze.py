"""The form that makes a new maze."""

import asyncio
import json

from nicegui import ui

from uavsim.console.library_widgets import FIELD, Remark
from uavsim.console.scenarios.loading import LOADED, load, watch_button
from uavsim.console.scenarios.parameters import seed_field
from uavsim.console.tab import Tab
from uavsim.console.widgets import Card, box, busy, button, in_form_words, row
from uavsim.errors import UavsimError
from uavsim.files.text_edits import with_value
from uavsim.operator.scenarios import library as scenarios
from uavsim.operator.scenarios.drafts import Draft, file_named
from uavsim.operator.scenarios.tuning import seed_of
from uavsim.sim.config import SceneConfig
from uavsim.sim.tracks.maze import MazeParams
from uavsim.sim.tracks.maze_path import generate_path

_FIELDS = {
    "length_cells": ("Length in cells", "12"),
    "left_turns": ("Left turns, at most", "3"),
    "right_turns": ("Right turns, at most", "3"),
    "corridor_width_m": ("Corridor width (m)", "0.6"),
    "wall_height_m": ("Wall height (m)", "0.25"),
}
_LABELS = {f"maze.{key}": label for key, (label, _) in _FIELDS.items()}
_USUAL_NAME = "my-maze"


class MazeForm:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._drawing, keep = tab, asyncio.Lock(), tab.memory.keep
        with box("split"):
            with Card("Settings", "tune"):
                with box("fields").style("--least: 150px"):
                    self._seed = keep(seed_field("7"), "maze seed")
                    self._fields = {
                        key: keep(ui.input(label, value=usual), f"maze {key}")
                        for key, (label, usual) in _FIELDS.items()
                    }
                with row():
                    button("Load this maze", self._load, "play_arrow", main=True)
                    self._watch = watch_button(tab)
                with row():
                    self._name = keep(ui.input("Save as", value=_USUAL_NAME), "maze name")
                    self._name.props(FIELD).classes("grow")
                    self._saving = button("Save", self._save, "save")
                self._remark = Remark()
            with Card("From above", "map"):
                self._plan = ui.html(sanitize=False).classes("maze")
                ui.label("From the blue dot to the green one.").classes("muted")
        for field in self._fields.values():
            field.props(f"{FIELD} inputmode=decimal")
        for field in (self._seed, *self._fields.values()):
            field.on_value_change(self.draw)

    def _scene(self) -> SceneConfig:
        typed = {key: field.value or "" for key, field in self._fields.items()}
        return scenarios.maze(seed_of(self._seed.value or ""), typed)

    def _draft(self, name: str) -> Draft:
        scene, file = self._scene(), file_named(name)
        _plan(scene)  # for its errors
        about = f"A maze of {scene.track_params['maze.length_cells']} cells, with one KS0223."
        values = {"seed": scene.seed, "description": about, "include": "maze"}
        is_json = file.suffix.lower() == ".json"
        lines = (f"{key}: {json.dumps(value)}\n" for key, value in values.items())
        text = json.dumps(values) if is_json else "".join(lines)
        for key in reversed(_LABELS):
            text = with_value(text, ("world", "params", key), scene.track_params[key].strip())
        return Draft(file, text)

    def _complain(self, error: UavsimError) -> None:
        self._remark.say(in_form_words(str(error), _LABELS))

    async def draw(self) -> None:
        if self._drawing.locked():
            return  # the drawing under way looks again
        async with self._drawing:
            drawn = None
            while drawn != (typed := [f.value for f in (self._seed, *self._fields.values())]):
                drawn, plan = typed, ""
                self._remark.say()
                try:
                    plan = await asyncio.to_thread(_plan, self._scene())
                except UavsimError as error:
                    self._complain(error)
                self._plan.content = plan

    async def _load(self) -> None:
        try:
            draft = await asyncio.to_thread(self._draft, _USUAL_NAME)
            await load(self._tab, await asyncio.to_thread(draft.scenario))
        except UavsimError as error:
            self._complain(error)
        else:
            self._remark.say(LOADED, "good")
            self._watch.enabled = True

    async def _save(self) -> None:
        self._remark.say()
        with busy(self._saving):
            try:
                draft = await asyncio.to_thread(self._draft, self._name.value or "")
                await draft.save()
            except UavsimError as error:
                self._complain(error)
            else:
                self._remark.say(f"Saved as {draft.file}.", "good")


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
