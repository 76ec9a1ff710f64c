"""Changing a scenario by its form and its text, with each error at its line."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from nicegui import ui

from uavsim.console.library_widgets import FIELD, Confirmation, Remark
from uavsim.console.scenarios.loading import LOADED, address_of, load, watch_button
from uavsim.console.scenarios.parameters import ParameterForm
from uavsim.console.tab import Tab
from uavsim.console.text_editor import Shown, TextEditor
from uavsim.console.widgets import Badge, Card, Tone, box, busy, button, row
from uavsim.errors import UavsimError
from uavsim.operator.scenarios import library as scenarios
from uavsim.operator.scenarios import tuning
from uavsim.operator.scenarios.drafts import Draft, file_named, line_of, text_of
from uavsim.operator.scenarios.rewriting import written_into
from uavsim.scenario.runtime import operations

if TYPE_CHECKING:
    from uavsim.scenario.format.loader import Scenario

_BADGE_S = 0.3
_MOST_SHOWN = 5
_MARKS = {"bad": "at-fault", "warn": "in-doubt"}
_SOUND = "The text reads well. Load and Save also build its scene, and take the form's changes."


def _usual_name(file: Path) -> str:
    return file.name if scenarios.is_users(file) else f"{file.stem}-copy{file.suffix}"


class Editor:
    def __init__(self, tab: Tab, file: Path, on_saved: Callable[[Path], object]) -> None:
        self._tab, self._file, self._on_saved = tab, file, on_saved
        self._turn, self._name_key = asyncio.Lock(), f"save {file} as"
        self._checked = Shown("", "", -1)
        self._read_as = file  # the path that errors name
        # The remark comes last, so that it moves no button.
        with Card().props('aria-label="Load and save"').classes("actions"):
            with row():
                self._loading = button("Load", self._load, "play_arrow", main=True)
                self._watch = watch_button(tab)
                self._name = ui.input("Save as", value=_usual_name(file)).props(FIELD)
                tab.memory.keep(self._name.classes("grow"), self._name_key)
                self._saving = button("Save", self._save, "save")
                button("Start over", self._start_over, "restart_alt")
            self._remark = Remark().props("tabindex=0")  # it may scroll
        with box("split even"):
            self._form = ParameterForm(tab, str(file))
            with Card("Text", "edit_note") as card:
                with card.header:
                    self._unsaved = Badge()
                self._text = TextEditor("The scenario's text").on("changed", self._check)
        self._discarding = Confirmation("Discard your changes?", "Discard")
        tab.every(_BADGE_S, self._show_unsaved)

    async def open(self) -> None:
        with self._remark.showing_errors():
            self._text.run_method(
                "open", str(self._file), await asyncio.to_thread(text_of, self._file)
            )

    def _is_changed(self, shown: Shown) -> bool:
        return shown.text != shown.base or bool(self._form.changes)

    def _show_unsaved(self) -> None:
        self._unsaved.set("Not saved" * self._is_changed(self._checked), "warn")

    @contextlib.asynccontextmanager
    async def _reporting(self, reveals: bool) -> AsyncIterator[None]:
        """One action at a time. A refusal is shown at its line."""
        async with self._turn:
            try:
                yield
            except UavsimError as error:
                self._report([str(error)], "bad", reveals=reveals)

    async def _read(self) -> Shown:
        self._checked = await self._text.read()
        return self._checked

    def _scenario(self, shown: Shown) -> "Scenario":
        """An unchanged file may name what a draft may not."""
        if self._file.is_file() and shown.text == text_of(self._file):
            self._read_as = self._file
            return scenarios.load(str(self._file))
        self._read_as = scenarios.user_folder().resolve() / _usual_name(self._file)
        return Draft(self._read_as, shown.text).scenario()

    async def _followed(self, shown: Shown) -> "Scenario":
        """Of the text alone, whose values the form then shows."""
        scenario = await asyncio.to_thread(self._scenario, shown)
        listing = await self._tab.link.call(operations.listing)
        if not self._text.is_deleted:
            self._form.follow(list(tuning.parameters_of(scenario.config, listing)))
        return scenario

    def _report(
        self, messages: Sequence[str], tone: Tone, first: str = "", reveals: bool = False
    ) -> None:
        lines, marks = [first] if first else [], []
        for message in messages[:_MOST_SHOWN]:
            line, text = line_of(line_of(message, tuning.FORM)[1], self._read_as)
            lines.append(f"Line {line}: {text}" if line else text)
            marks += [(line, _MARKS[tone])] if line else []
        if not self._text.is_deleted:
            self._text.run_method("mark", self._checked.revision, marks, reveals)
            self._remark.say("\n".join(lines), tone)
        elif tone == "bad" and reveals:  # the user asked for this, and has left
            self._tab.complain(f"{self._file.name}: {' '.join(lines)}")

    async def _check(self) -> None:
        async with self._reporting(reveals=False):
            before = self._checked
            if (shown := await self._read())[:2] != before[:2] or before.revision < 0:
                await asyncio.to_thread(scenarios.check, scenario := await self._followed(shown))
                self._report_text(scenario)

    def _report_text(self, scenario: "Scenario") -> None:
        warnings = scenario.warnings
        self._report(warnings, "warn" if warnings else "info", _SOUND * (not warnings))

    async def _load(self) -> None:
        with busy(self._loading):
            async with self._reporting(reveals=True):
                scenario = await self._followed(await self._read())
                await load(self._tab, scenario := tuning.tuned(scenario, self._form.changes))
                self._report(scenario.warnings, "warn" if scenario.warnings else "good", LOADED)
                self._watch.enabled = True

    async def _save(self) -> None:
        with busy(self._saving):
            async with self._reporting(reveals=True):
                self._remark.say("Building its scene, to see that it loads…", "info")
                file = file_named(self._name.value or "")
                scenario, changes = (
                    await self._followed(shown := await self._read()),
                    self._form.changes,
                )
                await asyncio.to_thread(scenarios.check, tuning.tuned(scenario, changes))
                self._read_as = file
                draft = await asyncio.to_thread(written_into, Draft(file, shown.text), changes)
                warnings = await draft.save(shown.base if file == self._file else None)
                await self._adopt(draft, shown)
                self._report(warnings, "warn" if warnings else "good", f"Saved as {file}.")

    async def _adopt(self, saved: Draft, shown: Shown) -> None:
        """The page goes on with the file that was saved. A change that its text lacks stays."""
        self._tab.memory.forget(self._name_key)
        if self._text.is_deleted:
            self._tab.forget_text(str(self._file), shown.text)
            self._form.forget()
            self._tab.tell(f"Saved as {saved.file}.")
            return
        self._text.run_method("adopt", str(saved.file), saved.text, shown.revision)
        if saved.file != self._file:
            self._file = saved.file
            self._tab.memory.set_usual(self._name_key, saved.file.name)
            self._form.rename(str(saved.file))
            self._tab.rename(address_of(saved.file))
        self._on_saved(saved.file)
        await self._followed(await self._read())

    async def _start_over(self) -> None:
        question = f"The form and the text go back to what {self._file.name} holds."
        if not await self._discarding.is_given(question):
            return
        async with self._reporting(reveals=False):
            text = await asyncio.to_thread(text_of, self._file)
            self._text.run_method("adopt", str(self._file), text, None)
            self._form.forget()
            self._report_text(await self._followed(await self._read()))
