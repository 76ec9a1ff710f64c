"""The Tools page: what else `rusim` does, the runs of it, and the files that it takes."""

import asyncio

from nicegui import ui

from uavsim.console.library_widgets import Entry, Pages, back_to
from uavsim.console.tab import Tab
from uavsim.console.tools import addresses
from uavsim.console.tools.file_editor import FileEditor
from uavsim.console.tools.files import FileList
from uavsim.console.tools.form import ToolForm
from uavsim.console.tools.run_view import RunView
from uavsim.console.tools.run_words import facts_of, state_of, title_of
from uavsim.console.widgets import Badge, Card, EmptyState, box, button, heading, row
from uavsim.errors import UavsimError
from uavsim.operator.tools.catalog import GROUPS, TOOLS
from uavsim.operator.tools.records import run_ids

_REFRESH_S = 1.0


async def build(tab: Tab) -> None:
    query = tab.query
    if "edit" in query:
        with back_to(tab, "Your files", addresses.FILES_PAGE):
            heading(query["edit"])
        await FileEditor(tab, query["edit"]).open()
    elif "files" in query:
        with back_to(tab, "All tools", addresses.TOOLS_PAGE):
            FileList.head()
        FileList(tab)
    elif "run" in query:
        RunView(tab, query["run"], back_to(tab, "All tools", addresses.TOOLS_PAGE))
    elif tool := TOOLS.get(query.get("tool", "")):
        with back_to(tab, "All tools", addresses.TOOLS_PAGE):
            heading(tool.title, tool.about)
        await ToolForm(tab, query["tool"]).draw()
    else:
        _overview(tab)


def _overview(tab: Tab) -> None:
    with row():
        heading("Tools", "They run on the server, and go on when you close this tab.")
        ui.space().classes("gt-xs")
        button("Your files", tab.action(tab.go, addresses.FILES_PAGE), "folder")
    with box("split"):
        _run_list(tab)
        with box("stack"):
            for group, tools in GROUPS.items():
                with Card(group), box("tool-list"):
                    for name, tool in tools.items():
                        with box("stack gap-1 items-start"):
                            button(tool.title, tab.action(tab.go, addresses.of_tool(name)))
                            ui.label(tool.about).classes("muted")


def _run_list(tab: Tab) -> None:
    async def refresh() -> None:
        pages.show({run_id: run_id for run_id in await asyncio.to_thread(run_ids)})

    with Card("Runs", "history"):
        nothing = EmptyState("history", "Nothing has been run", "Choose a tool.")
        pages = Pages(lambda run_id: _RunRow(tab, run_id), nothing)
    tab.every(_REFRESH_S, refresh)


class _RunRow(Entry):
    def __init__(self, tab: Tab, run_id: str) -> None:
        super().__init__(run_id)
        self._tab = tab
        with self:
            self._state = Badge()
            button("Open", tab.action(tab.go, addresses.of_run(run_id)))

    def show(self, run_id: str) -> None:
        try:
            run, phase = self._tab.operator.tools.look(run_id)
        except UavsimError:
            self._state.set("Cannot be read", "bad")
            return
        self.title.text = title_of(run)
        self.set_facts(*facts_of(run, phase))
        self._state.set(*state_of(run, phase))
