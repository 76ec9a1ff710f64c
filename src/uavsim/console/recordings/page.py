"""The Recordings page: the live twin, its recorded drives, and demos and logs."""

import asyncio
from typing import Any

from nicegui import ui

from uavsim.console.library_widgets import (
    Confirmation,
    Pages,
    api_url,
    download,
    entry,
    page_link,
    when,
)
from uavsim.console.recordings.demo_logs import DemoLogs
from uavsim.console.recordings.twin_views import LiveTwin, Playback
from uavsim.console.tab import Tab
from uavsim.console.widgets import Badge, Card, EmptyState, box, button, heading, icon_button
from uavsim.recording.folders import DATA_FILE, VIDEO_FILE
from uavsim.twin_service.library import Library, delete

_REFRESH_S = 1.0


def build(tab: Tab) -> None:
    heading("Recordings", "Drives of a real car's twin, and demos and logs of your own driving.")
    screen = _Screen()
    with box("split even"):
        with box("stack"):
            LiveTwin(tab)
            _Drives(tab, screen)
        DemoLogs(tab, screen.show_video)


class _Screen:
    """Where one recording at a time is played."""

    def __init__(self) -> None:
        self._place = box("stack")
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

    async def show_drive(self, record_id: str, has_video: bool) -> None:
        with self._open(record_id):
            playback = Playback()
        await playback.open(record_id, has_video)


class _Drives:
    def __init__(self, tab: Tab, screen: _Screen) -> None:
        self._tab, self._screen, self._library = tab, screen, Library()
        with Card("Twin sessions", "video_library"):
            hint = "A drive appears here if its controller asks for a recording."
            self._list = Pages(self._entry, EmptyState("videocam", "No drive is recorded", hint))
        self._removal = Confirmation("Remove the recording?")
        tab.every(_REFRESH_S, self._refresh)

    async def _remove(self, record_id: str) -> None:
        if await self._removal.is_given(f"The data and the video of {record_id} will be deleted."):
            await asyncio.to_thread(delete, record_id)
            self._screen.forget(record_id)
            await self._refresh()

    async def _refresh(self) -> None:
        self._list.show(await asyncio.to_thread(self._library.newest_first))

    def _entry(self, facts: dict[str, Any]) -> None:
        record_id, has_video = facts["id"], facts.get("video") in ("whole", "partial")
        is_drive, is_open = "frames" in facts, facts.get("recording")
        length = f"{facts['duration_s']:.1f} s" if "duration_s" in facts else ""
        about = (facts.get(key, "") for key in ("driver", "plate", "task", "error"))
        with entry(record_id, when(facts.get("started", "")), length, *about):
            if is_open:
                Badge("Recording", "bad")
                return
            if facts.get("video") in ("partial", "drawing"):
                Badge("Video unfinished", "warn")
            video = api_url("recordings", record_id, VIDEO_FILE)
            screen, act = self._screen, self._tab.action
            if is_drive:
                button("Play", act(screen.show_drive, record_id, has_video), "play_arrow")
            elif has_video:
                button("Play", act(screen.show_video, record_id, video), "play_arrow")
            icon_button("delete", f"Remove {record_id}", act(self._remove, record_id))
            files = {
                "MCAP": DATA_FILE,
                "Video": has_video and VIDEO_FILE,
                "CSV": is_drive and "drive.csv",
                "GPX": facts.get("gps") and "drive.gpx",
            }
            with box("line w-full"):
                if is_drive:
                    report = api_url("recordings", record_id, "report.html")
                    page_link("Report", f"{report}?language=en")
                    page_link("中文报告", f"{report}?language=zh")
                for text, name in files.items():
                    if name:
                        download(text, api_url("recordings", record_id, name))
