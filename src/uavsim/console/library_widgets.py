"""What the pages of stored things share: Scenarios, Models, Recordings and Tools."""

import math
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from nicegui import ui
from rich.filesize import decimal

from uavsim.console.tab import Tab
from uavsim.console.widgets import Card, Tone, box, button, icon_button, row, set_prop
from uavsim.errors import UavsimError
from uavsim.paths import user_folder

FIELD = "outlined dense"
_UPLOAD_HINT = "Scenarios, paths, maps, road networks, robots, meshes, attacks, profiles or code"
_PAGE_LENGTH = 6
_LEFT = "e => e.currentTarget.contains(e.relatedTarget) || emit()"


class Remark(ui.label):
    """An outcome that stays beside its form. It takes no room while it is blank."""

    def __init__(self) -> None:
        super().__init__()
        self.classes("remark").props("role=status")

    def say(self, text: str = "", tone: Tone = "bad") -> None:
        if not self.is_deleted:
            self.text = text
            set_prop(self, "data-tone", tone)

    @contextmanager
    def showing_errors(self) -> Iterator[None]:
        try:
            yield
        except UavsimError as error:
            self.say(str(error))


class Confirmation:
    """Asks before something is lost for good."""

    def __init__(self, title: str, verb: str = "Remove") -> None:
        with ui.dialog() as self._dialog, Card(title).classes("pointer-events-auto"):
            self._dialog.props["aria-label"] = title
            self._question = ui.label()
            with row():
                button("Keep it", self._dialog.close).props("autofocus")
                button(f"{verb} it", lambda: self._dialog.submit(True), main=True)

    async def is_given(self, question: str) -> bool:
        self._question.text = question
        return bool(await self._dialog)


class UploadForm(ui.element, component="static/upload_form.js"):
    """For a route of `uploads`. Its other properties are described in its script."""

    def __init__(self, url: str, action: str, option: str) -> None:
        super().__init__()
        self.props.update(url=url, action=action, option=option)


def own_files_upload(tab: Tab, on_added: Callable[[], Awaitable[None]]) -> ui.expansion:
    async def added() -> None:
        tab.tell(f"The files are in {user_folder()}.")
        await on_added()

    with ui.expansion("Add your own files", icon="upload") as made:
        upload = UploadForm("/console/files", "Add", "Replace files of the same name")
        upload.props.update(main=["file", "Files", _UPLOAD_HINT], multiple=True)
        upload.on("sent", tab.action(added))
    return made.props("dense").classes("card p-0")


def back_to(tab: Tab, label: str, address: str) -> ui.element:
    """Returns the place for the heading beside it."""
    with row().classes("unbroken"):
        back = icon_button("arrow_back", label, tab.action(tab.go, address))
        ui.run_javascript(f"getHtmlElement({back.id})?.focus()")
        return box("min-w-0 wrap-anywhere")


class Entry(ui.element):
    """A row of a list. Badges and buttons go `with` it."""

    def __init__(self, title: str, *facts: str) -> None:
        super().__init__("div")
        self.classes("entry").props.update({"role": "group", "aria-label": title})
        with self, box("entry-text"):
            self.title = ui.label(title)
            self._facts = ui.label().classes("muted")
        self.set_facts(*facts)

    def set_facts(self, *facts: str) -> None:
        self._facts.text = " · ".join(filter(None, facts))

    def show(self, item: Any) -> None:
        """In `Pages`, a row stays through its item's changes, so that no click on it is lost."""


def api_url(*steps: str) -> str:
    return "/api/" + "/".join(quote(step, safe="") for step in steps)


def download(text: str, url: str, name: str = "") -> ui.button:
    link = ui.button(text, icon="download", color=None).props("flat dense no-caps download")
    link.props.update({"href": url, "aria-label": f"Download {name or text}"})
    return link


def page_link(text: str, url: str) -> ui.button:
    """It opens in a new tab."""
    link = ui.button(text, icon="description", color=None).props("flat dense no-caps target=_blank")
    link.props["href"] = url
    return link


def size_of(file: Path) -> str:
    try:
        return decimal(file.stat().st_size)
    except OSError:  # it has just been removed
        return ""


def when(utc_text: str) -> str:
    return f"{utc_text[:16].replace('T', ' ')} UTC" if utc_text else ""


class Pages:
    """A long list, a few entries at a time. Under the pointer or the keys, none moves."""

    def __init__(self, make_row: Callable[[Any], Entry], nothing: ui.element) -> None:
        self._make_row, self._nothing = make_row, nothing
        self._items: Mapping[Any, object] = {}
        self._rows: dict[object, Entry] = {}
        # Apart, since a clicked button that goes takes the focus along, but not the pointer.
        self._is_pointed_at = self._is_typed_in = False
        self._list = box("stack").style("gap: 10px")
        self._list.on("pointerenter", lambda: setattr(self, "_is_pointed_at", True), [])
        self._list.on("pointerleave", lambda: setattr(self, "_is_pointed_at", False), [])
        self._list.on("keydown", lambda: setattr(self, "_is_typed_in", True), [])
        self._list.on(
            "focusout", lambda: setattr(self, "_is_typed_in", False), [], js_handler=_LEFT
        )
        self._pager = ui.pagination(1, 1, direction_links=True, on_change=self._turn)
        self._pager.props("max-pages=5").classes("self-center")
        self._pager.visible = nothing.visible = self._list.visible = False

    def show(self, items: Mapping[Any, object]) -> None:
        """In their order, each by a key that lasts."""
        self._items, count = items, max(math.ceil(len(items) / _PAGE_LENGTH), 1)
        self._nothing.visible, self._list.visible = not items, bool(items)
        self._pager.visible = count > 1
        if self._pager.max != count:
            self._pager.max, self._pager.value = count, min(self._pager.value or 1, count)
        self._arrange(self._is_pointed_at or self._is_typed_in)

    def _turn(self) -> None:
        self._arrange(holds_still=False)

    def _arrange(self, holds_still: bool) -> None:
        first = ((self._pager.value or 1) - 1) * _PAGE_LENGTH
        keys = list(self._items)[first : first + _PAGE_LENGTH]
        if holds_still:
            keys = list(dict.fromkeys([*(key for key in self._rows if key in self._items), *keys]))
        for key in self._rows.keys() - keys:
            self._rows.pop(key).delete()
        with self._list:
            self._rows = {
                key: self._rows.get(key) or self._make_row(self._items[key]) for key in keys
            }
        for place, (key, entry) in enumerate(self._rows.items()):
            if self._list.default_slot.children[place] is not entry:
                entry.move(target_index=place)
            entry.show(self._items[key])
