"""Changing any of the user's text files. What it says is checked when a tool reads it."""

import asyncio

from nicegui import ui

from uavsim.console.library_widgets import FIELD, Confirmation, Remark
from uavsim.console.tab import Tab
from uavsim.console.text_editor import TextEditor
from uavsim.console.tools import addresses
from uavsim.console.widgets import Badge, Card, busy, button, row
from uavsim.operator import user_files
from uavsim.operator.scenarios.drafts import Draft, text_of


class FileEditor:
    def __init__(self, tab: Tab, name: str) -> None:
        self._tab, self._name, self._name_key = tab, name, f"file {name} as"
        self._card = Card("Text", "edit_note")

    async def open(self) -> None:
        with self._card:
            self._remark = Remark()
        with self._remark.showing_errors():
            self._file = await asyncio.to_thread(user_files.find, self._name)
            text = await asyncio.to_thread(text_of, self._file)
            with self._card:
                self._draw()
            self._text.run_method("open", str(self._file), text)

    def _draw(self) -> None:
        with self._card.header:
            self._unsaved = Badge()
        with row():
            self._new_name = ui.input("Save as", value=self._name).props(FIELD).classes("grow")
            self._new_name.on("keydown.enter", self._save, [])
            self._tab.memory.keep(self._new_name, self._name_key)
            self._saving = button("Save", self._save, "save", main=True)
            button("Start over", self._start_over, "restart_alt")
        self._text = TextEditor(f"The text of {self._name}").on("changed", self._note_change)
        self._remark.move(self._card)  # last, so that it moves nothing
        self._discarding = Confirmation("Discard your changes?", "Discard")

    async def _note_change(self) -> None:
        with self._remark.showing_errors():
            shown = await self._text.read()
            self._unsaved.set("Not saved" * (shown.text != shown.base), "warn")
            if shown.text != shown.base:
                self._remark.say()

    async def _save(self) -> None:
        with busy(self._saving), self._remark.showing_errors():
            shown = await self._text.read()
            is_same = (name := self._new_name.value.strip()) == self._name
            draft = Draft(self._file if is_same else user_files.named(name), shown.text)
            await asyncio.to_thread(draft.write, shown.base if is_same else None)
            if self._text.is_deleted or not is_same:
                self._tab.memory.forget(self._name_key)
                if not self._text.is_deleted:
                    await self._text.run_method(
                        "adopt", str(draft.file), shown.text, shown.revision
                    )
                    await self._tab.go(addresses.of_editor(name))
                self._tab.forget_text(str(self._file), shown.text)
                self._tab.tell(f"Saved as {draft.file}.")
                return
            self._text.run_method("adopt", str(self._file), shown.text, shown.revision)
            self._remark.say("Saved.", "good")
            await self._note_change()

    async def _start_over(self) -> None:
        if await self._discarding.is_given(f"The text goes back to what {self._name} holds."):
            with self._remark.showing_errors():
                text = await asyncio.to_thread(text_of, self._file)
                self._text.run_method("adopt", str(self._file), text, None)
                self._remark.say()
                await self._note_change()
