"""The form that starts a tool."""

import asyncio
from collections.abc import Mapping
from typing import Any

from nicegui import ui

from uavsim.console.library_widgets import FIELD, Remark, own_files_upload
from uavsim.console.log_sending import free_twin
from uavsim.console.tab import Tab
from uavsim.console.tools import addresses
from uavsim.console.widgets import Card, box, busy, button, row
from uavsim.operator.tools.catalog import EMULATOR, PORT, TOOLS
from uavsim.operator.tools.fields import Field, Tool, lines
from uavsim.operator.tools.records import Run, Values
from uavsim.operator.user_files import CODE_IS_OFF, is_code_allowed


def _key(tool: str, label: str) -> str:
    return f"tool {tool} {label}"


async def open_form(tab: Tab, tool: str, values: Values) -> None:
    for label, value in values.items():
        tab.memory.put(_key(tool, label), value)
    await tab.go(addresses.of_tool(tool))


async def start(tab: Tab, tool: Tool, run: Run) -> None:
    twin = free_twin(tab.operator.tools, tab.twin) if "{twin}" in tool.program else ""
    await tab.operator.tools.start(run, await asyncio.to_thread(tool.command, run, twin))


def emulator_lines(tab: Tab) -> list[str]:
    """Of a chassis that is being emulated: first its port, and last what it looks like."""
    running = (run for run in tab.operator.tools.running() if run.tool == EMULATOR)
    return next((lines(run.head() + "\n" + run.tail()[0]) for run in running), [])


class ToolForm:
    def __init__(self, tab: Tab, name: str) -> None:
        self._tab, self._name, self._tool = tab, name, TOOLS[name]
        self._fields = [one for one in self._tool.fields if is_code_allowed() or not one.is_code]
        self._inputs: dict[str, Any] = {}
        self._card = Card().props("aria-label=Settings").classes("narrow")

    def _choices(self) -> dict[str, Mapping[str, str]]:
        return {field.label: field.choices() for field in self._fields if field.choices}

    async def draw(self) -> None:
        tool = self._tool
        choices, problem = await asyncio.to_thread(lambda: (self._choices(), tool.needs()))
        with self._card.clear():
            if problem:
                Remark().say(problem, "warn")
                return
            if tool.caution:
                Remark().say(tool.caution, "warn")
            with box("fields").style("--least: 240px"):
                for field in self._fields:
                    made = self._input(field, choices.get(field.label, {}))
                    self._inputs[field.label] = self._tab.memory.keep(
                        made, _key(self._name, field.label)
                    )
            if len(self._fields) < len(tool.fields):
                ui.label(CODE_IS_OFF).classes("muted")
            with row():
                self._starting = button("Start", self._start, "play_arrow", main=True)
            self._remark = Remark()
            if choices:
                own_files_upload(self._tab, self.draw)

    def _input(self, field: Field, choices: Mapping[str, str]) -> Any:
        made: ui.element
        if isinstance(field.usual, bool):
            return ui.checkbox(field.label, value=field.usual)
        if isinstance(field.usual, list):
            made = ui.select(dict(choices), label=field.label, value=[], multiple=True)
        elif field.choices:
            blank = {} if field.usual in choices else {"": "—"}
            usual = "" if blank else field.usual
            made = ui.select({**blank, **choices}, label=field.label, value=usual)
        elif field.read is lines:
            made = ui.textarea(field.label, value=field.usual).props("rows=3")
        else:
            emulated = emulator_lines(self._tab)[:1] if field.label == PORT else []
            ports = [line for line in emulated if line.startswith("socket://")]
            made = ui.input(field.label, value=next(iter(ports), field.usual))
        made.props(f"{FIELD} options-dense autocapitalize=off spellcheck=false hide-bottom-space")
        if field.hint:
            made.props["hint"] = field.hint
        return made

    async def _start(self) -> None:
        tab, tool = self._tab, self._tool
        values = {label: one.value or "" for label, one in self._inputs.items()}
        self._remark.say()
        with busy(self._starting), self._remark.showing_errors():
            subject = await asyncio.to_thread(tool.subject_of, values)
            async with tab.operator.tools.new_run(self._name) as run:
                await start(tab, tool, run.changed(values=values, subject=subject))
            if not self._card.is_deleted:
                await tab.go(addresses.of_run(run.id))
