"""The list of the user's files."""

import asyncio
from pathlib import Path

from nicegui import ui

from uavsim.console.library_widgets import (
    FIELD,
    Confirmation,
    Entry,
    Pages,
    Remark,
    download,
    own_files_upload,
    size_of,
)
from uavsim.console.tab import Tab
from uavsim.console.tools import addresses
from uavsim.console.widgets import Card, EmptyState, box, button, heading, icon_button
from uavsim.errors import InputError
from uavsim.operator import user_files
from uavsim.paths import user_folder

_REFRESH_S = 1.0


class FileList:
    @staticmethod
    def head() -> None:
        heading(
            "Your files", f"Scenarios, and all that they and the tools name, in {user_folder()}."
        )

    def __init__(self, tab: Tab) -> None:
        self.tab = tab
        with box("split even"):
            with Card("Files", "folder").classes("file-list"):
                nothing = EmptyState("folder_off", "The folder is empty")
                self._list = Pages(lambda file: _FileRow(self, file), nothing)
            with box("stack"):
                own_files_upload(tab, self._refresh).value = True
                self._new_file_card()
        self._removal = Confirmation("Remove the file?")
        tab.every(_REFRESH_S, self._refresh)

    def _new_file_card(self) -> None:
        memory, self._templates = self.tab.memory, user_files.templates()
        with Card("New file", "note_add"):
            with box("fields"):
                options = {"": "Nothing"} | {name: name for name in self._templates}
                template = ui.select(options, label="Start from", value="").props("options-dense")
                self._template = memory.keep(template.props(FIELD), "new file template")
                name = ui.input("Name").props(f"{FIELD} autocapitalize=off hint='With its suffix'")
                self._name = memory.keep(
                    name.on("keydown.enter", self._create, []), "new file name"
                )
            button("Create", self._create, main=True).classes("self-start")
            self._remark = Remark()

    async def _create(self) -> None:
        template = self._templates.get(self._template.value)
        with self._remark.showing_errors():
            file = user_files.named(self._name.value.strip() or (template.name if template else ""))
            if file.exists():
                raise InputError(f"Your folder has {file.name} already.")
            with user_files.receiving(file, overwrite=False) as draft:
                draft.write_bytes(template.read_bytes() if template else b"")
            self.tab.memory.forget("new file ")
            await self.tab.go(addresses.of_editor(file.name))

    async def remove(self, file: Path) -> None:
        question = f"{file} will be deleted. A scenario that names it will no longer load."
        if await self._removal.is_given(question):
            await asyncio.to_thread(user_files.delete, file)
            self.tab.forget_file(file)
            await self._refresh()

    async def _refresh(self) -> None:
        self._list.show({file: file for file in await asyncio.to_thread(user_files.listing)})


class _FileRow(Entry):
    def __init__(self, files: FileList, file: Path) -> None:
        super().__init__(file.name)
        act = files.tab.action
        with self:
            if user_files.is_text(file):
                button("Edit", act(files.tab.go, addresses.of_editor(file.name)), "edit")
            download("Download", addresses.of_own_file(file), file.name)
            icon_button("delete", f"Remove {file.name}", act(files.remove, file))

    def show(self, file: Path) -> None:
        self.set_facts(size_of(file))
