"""The Scenarios page: a gallery, one scenario's settings and text, and the maze generator."""

import asyncio
from pathlib import Path
from urllib.parse import urlencode

from nicegui import ui

from uavsim.console.library_widgets import FIELD
from uavsim.console.scenarios.editor import Editor
from uavsim.console.scenarios.forms import MazeForm, ParameterForm, load
from uavsim.console.tab import Tab
from uavsim.console.widgets import Badge, EmptyState, box, button, heading, icon_button, row
from uavsim.operator.events import Json
from uavsim.operator.scenarios import library as scenarios
from uavsim.operator.scenarios import thumbnails


async def build(tab: Tab) -> None:
    await _Page(tab).show_gallery()


class _Page:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._view = tab, box("stack")

    async def show_gallery(self) -> None:
        listed = await asyncio.to_thread(scenarios.listing)
        with self._view.clear():
            with row():
                heading("Scenarios", "Loading one replaces the scene for everybody.")
                ui.space().classes("gt-xs")
                search = (
                    ui.input("Search").props(f"{FIELD} clearable type=search").classes("search")
                )
                button("Generate a maze", self._show_maze, "casino")
            with box("gallery"):
                tiles = [(self._tile(item), item) for item in listed]
            hint = f"Your own files are listed too, from {scenarios.user_folder()}."
            nothing = EmptyState("search_off", "No scenario matches", hint)
        nothing.visible = not tiles

        def narrow() -> None:
            words = (search.value or "").casefold().split()
            for tile, item in tiles:
                text = "{fileName} {displayName} {description}".format_map(item).casefold()
                tile.visible = all(word in text for word in words)
            nothing.visible = not any(tile.visible for tile, _ in tiles)

        search.on_value_change(narrow)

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
                button("Change", tab.action(self._show_one, item), "tune")
                if scenarios.is_users(file):
                    Badge("Yours", "info")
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

    def _head(self, title: str, hint: str) -> None:
        with row().classes("unbroken"):
            back = icon_button("arrow_back", "All scenarios", self.show_gallery)
            heading(title, hint)
        ui.run_javascript(f"scrollTo(0, 0); getHtmlElement({back.id})?.focus()")

    async def _show_one(self, item: Json) -> None:
        file = Path(item["filePath"])
        with self._view.clear():
            self._head(item["displayName"], item["description"])
            with box("split even"):
                settings, editor = ParameterForm(self._tab, file), Editor(self._tab, file)
        await settings.fill()
        await editor.open()

    async def _show_maze(self) -> None:
        with self._view.clear():
            self._head(
                "Generate a maze", "A cardboard maze with one KS0223. A seed repeats exactly."
            )
            form = MazeForm(self._tab)
        await form.draw()
