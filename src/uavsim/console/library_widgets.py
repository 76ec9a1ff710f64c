"""What the pages of stored things share: Scenarios, Models and Recordings."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from urllib.parse import quote

from nicegui import ui

from uavsim.console.widgets import Card, Tone, box, button, row, set_prop
from uavsim.errors import UavsimError
from uavsim.operator.events import Json

FIELD = "outlined dense"
_PAGE_LENGTH = 6


class Remark(ui.label):
    """An outcome that stays beside its form. It takes no room while it is blank."""

    def __init__(self) -> None:
        super().__init__()
        self.classes("remark").props("role=status")

    def say(self, text: str = "", tone: Tone = "bad") -> None:
        self.text = text
        set_prop(self, "data-tone", tone)

    @contextmanager
    def showing_errors(self) -> Iterator[None]:
        try:
            yield
        except UavsimError as error:
            self.say(str(error))


class Confirmation:
    """Asks before something is removed for good."""

    def __init__(self, title: str) -> None:
        with ui.dialog() as self._dialog, Card(title).classes("pointer-events-auto"):
            self._question = ui.label()
            with row():
                button("Keep it", self._dialog.close)
                button("Remove it", lambda: self._dialog.submit(True), main=True)

    async def is_given(self, question: str) -> bool:
        self._question.text = question
        return bool(await self._dialog)


def entry(title: str, *facts: str) -> ui.element:
    """A row of a list. Badges and buttons go `with` it."""
    with box("entry").props("role=group") as made, box("entry-text"):
        made.props["aria-label"] = title
        ui.label(title)
        ui.label(" · ".join(filter(None, facts))).classes("muted")
    return made


def api_url(*steps: str) -> str:
    return "/api/" + "/".join(quote(step, safe="") for step in steps)


def download(text: str, url: str) -> None:
    link = ui.button(text, icon="download", color=None).props("flat dense no-caps download")
    link.props.update({"href": url, "aria-label": f"Download {text}"})


def page_link(text: str, url: str) -> None:
    """It opens in a new tab."""
    link = ui.button(text, icon="description", color=None).props("flat dense no-caps target=_blank")
    link.props["href"] = url


def when(utc_text: str) -> str:
    return f"{utc_text[:16].replace('T', ' ')} UTC" if utc_text else ""


class Pages:
    """A long list, a few entries at a time. It is drawn anew only when it changes."""

    def __init__(self, draw: Callable[[Json], None], nothing: ui.element) -> None:
        self._draw, self._nothing = draw, nothing
        self._items: list[Json] = []
        self._shown: list[Json] = []
        self._list = box("stack").style("gap: 10px")
        self._pager = ui.pagination(1, 1, direction_links=True, on_change=self._redraw)
        self._pager.props("max-pages=5").classes("self-center")
        self._pager.visible = nothing.visible = self._list.visible = False

    def show(self, items: list[Json]) -> None:
        self._items, count = items, max(math.ceil(len(items) / _PAGE_LENGTH), 1)
        self._nothing.visible, self._list.visible = not items, bool(items)
        self._pager.visible = count > 1
        if self._pager.max != count:
            self._pager.max, self._pager.value = count, min(self._pager.value or 1, count)
        self._redraw()

    def _redraw(self) -> None:
        first = ((self._pager.value or 1) - 1) * _PAGE_LENGTH
        if (page := self._items[first : first + _PAGE_LENGTH]) != self._shown:
            self._shown = page
            with self._list.clear():
                for item in page:
                    self._draw(item)
