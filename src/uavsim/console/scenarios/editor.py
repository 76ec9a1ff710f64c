"""Editing a copy of a scenario's text, with each error at its line."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from weakref import WeakKeyDictionary

from nicegui import ui

from uavsim.console.library_widgets import FIELD, Remark
from uavsim.console.scenarios.forms import LOADED, load, watch_button
from uavsim.console.tab import Tab
from uavsim.console.widgets import Card, Tone, button, row
from uavsim.errors import UavsimError
from uavsim.operator.scenarios import library as scenarios
from uavsim.operator.scenarios.drafts import Draft, line_of

_CHECK_S = 0.6
_MOST_SHOWN = 5
_MARKS = {"bad": "at-fault", "warn": "in-doubt"}
# What was typed, and what was last saved, outlast a visit to another page.
_kept: WeakKeyDictionary[Tab, dict[Path, tuple[Draft, Draft | None]]] = WeakKeyDictionary()


def _warnings(draft: Draft) -> list[str]:
    scenarios.check(scenario := draft.scenario())
    return scenario.warnings


class Editor:
    def __init__(self, tab: Tab, file: Path) -> None:
        self._tab, self._file = tab, file
        self._saved: Draft | None = None
        self._checked: Draft | None = None
        self._turn = asyncio.Lock()
        with Card("Edit a copy", "edit_note") as self._card:
            self._code = ui.codemirror(language="YAML", indent="  ")
            self._code.classes("editor").on_value_change(self._keep)
            self._remark = Remark()
            with row():
                button("Load the copy", self._load, "play_arrow", main=True)
                self._watch = watch_button(tab)
                ui.space()
                button("Start over", self._start_over, "restart_alt")
            with row():
                self._name = ui.input("Save as").props(FIELD).classes("grow")
                button("Save", self._save, "save")
            ui.label("Tab indents. Escape, then Tab, leaves the text.").classes("muted")

    async def open(self) -> None:
        if kept := _kept.get(self._tab, {}).get(self._file):
            (self._name.value, self._code.value), self._saved = kept
            self._keep()
        else:
            await self._start_over()
        with self._card:
            self._tab.every(_CHECK_S, self._check)

    async def _start_over(self) -> None:
        with self._remark.showing_errors():
            self._name.value, self._code.value = await asyncio.to_thread(Draft.copy_of, self._file)
            if scenarios.is_users(self._file):  # under its own name it may be saved over
                self._saved = Draft(self._file.name, self._code.value)
            # It is untouched, so the next visit reads anew.
            _kept.get(self._tab, {}).pop(self._file, None)

    @property
    def _draft(self) -> Draft:
        return Draft(self._name.value or "", self._code.value)

    def _keep(self) -> None:
        _kept.setdefault(self._tab, {})[self._file] = self._draft, self._saved

    def _report(self, draft: Draft, messages: Sequence[str], tone: Tone, first: str = "") -> None:
        self._checked = draft
        last_line = self._code.value.count("\n") + 1
        lines, marks = [first] if first else [], []
        for message in messages[:_MOST_SHOWN]:
            try:
                line, text = line_of(message, draft.file)
            except UavsimError:  # the name is at fault
                line, text = None, message
            lines.append(f"Line {line}: {text}" if line else text)
            if line:
                marks.append({"kind": "line", "line": min(line, last_line), "class": _MARKS[tone]})
        self._code.decorations = marks
        self._remark.say("\n".join(lines), tone)

    async def _check(self) -> None:
        async with self._turn:
            if (draft := self._draft) == self._checked:
                return
            try:
                self._report(draft, await asyncio.to_thread(_warnings, draft), "warn")
            except UavsimError as error:
                self._report(draft, [str(error)], "bad")

    @contextlib.asynccontextmanager
    async def _submitting(self) -> AsyncIterator[Draft]:
        """Gives the draft to load or save. A refusal is shown at its line."""
        async with self._turn:
            draft = self._draft
            try:
                yield draft
            except UavsimError as error:
                self._report(draft, [str(error)], "bad")
                for mark in self._code.decorations:
                    self._code.reveal_line(mark["line"])

    async def _load(self) -> None:
        async with self._submitting() as draft:
            await load(self._tab, scenario := await asyncio.to_thread(draft.scenario))
            self._report(draft, scenario.warnings, "warn" if scenario.warnings else "good", LOADED)
            self._watch.visible = True

    async def _save(self) -> None:
        async with self._submitting() as draft:
            file = await asyncio.to_thread(draft.save, self._saved)
            self._saved = draft
            self._keep()
            self._report(draft, (), "good", f"Saved as {file}.")
