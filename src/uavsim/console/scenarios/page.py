"""The Scenarios page: a gallery, one scenario's settings and text, and the maze generator."""

import asyncio
from pathlib import Path
from urllib.parse import urlencode

from nicegui import ui

from uavsim.console.library_widgets import FIELD, Confirmation, back_to, own_files_upload
from uavsim.console.scenarios.editor import Editor
from uavsim.console.scenarios.loading import address_of, load
from uavsim.console.scenarios.maze import MazeForm
from uavsim.console.tab import Tab
from uavsim.console.widgets import Badge, EmptyState, box, button, heading, icon_button, row
from uavsim.errors import InputError
from uavsim.operator.events import Json
from uavsim.operator.scenarios import library as scenarios
from uavsim.operator.scenarios import thumbnails


async def build(tab: Tab) -> None:
    if "file" in tab.query:
        await _show_one(tab, tab.query["file"])
    elif "generate" in tab.query:
        with _head(tab):
            heading("Generate a maze", "A cardboard maze with one KS0223. A seed repeats exactly.")
        await MazeForm(tab).draw()
    else:
        await _Gallery(tab).show()


def _head(tab: Tab) -> ui.element:
    return back_to(tab, "All scenarios", "/scenarios")


async def _show_one(tab: Tab, name: str) -> None:
    def show_heading(file: Path) -> None:
        about = scenarios.heading_of(file)
        with place.clear():
            heading(
                about["displayName"], " · ".join(filter(None, (file.name, about["description"])))
            )

    place = _head(tab)
    try:
        file = scenarios.find(name)
    except InputError as error:
        EmptyState("search_off", "This scenario is not there", str(error))
        return
    show_heading(file)
    await Editor(tab, file, show_heading).open()


class _Gallery:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._view = tab, box("stack")
        self._removal = Confirmation("Remove the scenario?")

    async def show(self) -> None:
        tab, listed = self._tab, await asyncio.to_thread(scenarios.only_scenarios)
        with self._view.clear():
            with row():
                heading("Scenarios", "Loading one replaces the scene for everybody.")
                ui.space().classes("gt-xs")
                search = ui.input("Search").props(f"{FIELD} clearable type=search")
                tab.memory.keep(search.classes("search"), "scenario search")
                button("Generate a maze", tab.action(tab.go, "/scenarios?generate=maze"), "casino")
            own_files_upload(tab, self.show)
            with box("gallery"):
                tiles = [(self._tile(item), item) for item in listed]
            hint = f"Your own files are listed too, from {scenarios.user_folder()}."
            nothing = EmptyState("search_off", "No scenario matches", hint)

        def narrow() -> None:
            words = (search.value or "").casefold().split()
            for tile, item in tiles:
                text = "{fileName} {displayName} {description}".format_map(item).casefold()
                tile.visible = all(word in text for word in words)
            nothing.visible = not any(tile.visible for tile, _ in tiles)

        search.on_value_change(narrow)
        narrow()

    def _tile(self, item: Json) -> ui.element:
        tab, file = self._tab, Path(item["filePath"])
        with ui.element("section").classes("card tile") as tile:
            tile.props["aria-label"] = item["fileName"]
            self._thumbnail(file)
            with box("tile-text"):
                ui.label(item["displayName"]).classes("card-title")
                ui.label(item["fileName"]).classes("muted mono")
                ui.label(item["description"]).classes("muted about")
            with row():
                button("Load", tab.action(self._load, file), "play_arrow", main=True)
                button("Change", tab.action(tab.go, address_of(file)), "tune")
                if scenarios.is_users(file):
                    Badge("Yours", "info")
                    icon_button("delete", f"Remove {file.name}", tab.action(self._remove, file))
        return tile

    def _thumbnail(self, file: Path) -> None:
        with box("thumb") as frame:
            ui.icon("map")

        def show() -> None:
            with frame:
                source = "/api/scenarios/thumbnail?" + urlencode({"file": file})
                ui.element("img").props.update(loading="lazy", alt="", src=source)

        async def draw() -> None:
            if await self._tab.operator.thumbnails.ensure(file) and not frame.is_deleted:
                show()

        if not scenarios.is_users(file) and thumbnails.shipped_path(file).is_file():
            show()
        else:  # an image that waited for it would hold one of the browser's few connections
            ui.timer(0, draw, once=True)

    async def _load(self, file: Path) -> None:
        scenario = await asyncio.to_thread(scenarios.load, str(file))
        await load(self._tab, scenario)
        self._tab.tell(" ".join([f"Loaded {file.name}.", *scenario.warnings[:3]]))
        await self._tab.go("/")

    async def _remove(self, file: Path) -> None:
        question = f"{file} will be deleted. A scenario that includes it will no longer load."
        if await self._removal.is_given(question):
            await asyncio.to_thread(scenarios.delete, file)
            self._tab.forget_file(file)
            await self.show()
