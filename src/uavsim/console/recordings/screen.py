"""The place at the top of the Recordings page where one recording at a time is played."""

from nicegui import ui

from uavsim.console.recordings.playback import Playback
from uavsim.console.tab import Tab
from uavsim.console.widgets import Badge, Card, box, icon_button


class Screen:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._place = tab, box("stack")
        self._close()

    def _close(self) -> None:
        self._place.clear().visible = False
        self._name = ""

    def forget(self, name: str) -> None:
        if name == self._name:
            self._close()

    def _open(self, name: str) -> Card:
        self._place.visible, self._name = True, name
        with self._place.clear(), Card("Playback", "movie") as card, card.header:
            Badge(name, "info")
            close = icon_button("close", "Close the playback", self._close)
            ui.run_javascript(f"scrollTo(0, 0); getHtmlElement({close.id})?.focus()")
        return card

    def show_video(self, name: str, url: str) -> None:
        with self._open(name):
            ui.video(url, muted=True).classes("film")

    async def show_drive(self, record_id: str) -> None:
        with self._open(record_id):
            playback = Playback(self._tab)
        await playback.open(record_id)
