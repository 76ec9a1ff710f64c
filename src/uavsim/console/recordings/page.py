"""The Recordings page: the live twin, its recorded drives, and demos and logs."""

import asyncio
import functools
from typing import Any

from nicegui import ui

from uavsim.console.library_widgets import (
    Confirmation,
    Entry,
    Pages,
    Remark,
    UploadForm,
    api_url,
    download,
    page_link,
    when,
)
from uavsim.console.log_sending import FILES, outcome_of
from uavsim.console.recordings.demo_logs import DemoLogs
from uavsim.console.recordings.screen import Screen
from uavsim.console.recordings.twin_views import LiveTwin
from uavsim.console.tab import Tab
from uavsim.console.widgets import Badge, Card, EmptyState, Tone, box, button, heading, icon_button
from uavsim.errors import NotFoundError
from uavsim.operator.tools.catalog import DRIVE_LOG
from uavsim.operator.tools.runner import ACTIVE, Runner
from uavsim.recording.folders import DATA_FILE, VIDEO_FILE
from uavsim.twin_service.library import Library, delete

_REFRESH_S = 1.0
_VIDEO_STATES: dict[str, tuple[str, Tone]] = {
    "drawing": ("The video is being drawn", "info"),
    "partial": ("Video unfinished", "warn"),
}


def build(tab: Tab) -> None:
    heading("Recordings", "Drives of a real car's twin, and demos and logs of your own driving.")
    screen = Screen(tab)
    with box("split even"):
        with box("stack"):
            LiveTwin(tab)
            _Drives(tab, screen)
        with box("stack"):
            _sending_card(tab)
            DemoLogs(tab, screen)


def _sending_state(runner: Runner) -> tuple[str, Tone]:
    try:
        run, phase = runner.look(runner.latest.get(DRIVE_LOG, ""))
    except NotFoundError:
        return "", "plain"
    if phase in ACTIVE:
        return f"Sending {run.subject}. It goes on if you close this tab.", "info"
    return outcome_of(run), "bad" if phase == "failed" else "good"


def _sending_card(tab: Tab) -> None:
    def refresh() -> None:
        remark.say(*_sending_state(tab.operator.tools))

    with Card("Send a drive log", "send"):
        ui.label("The twin drives and records it, and replaces the scene.").classes("muted")
        form = UploadForm("/console/drive-log", "Send the log", "As fast as the twin can")
        labels = {name: label for name, (_, label) in FILES.items()}
        hint = "CSV, JSONL, or a CAN log with its DBC file and mapping"
        form.props.update(main=["log", labels.pop("log"), hint], more=labels)
        form.props["fallback"] = "Send the sample drive"
        remark = Remark()
    tab.every(_REFRESH_S / 2, refresh)


class _Drives:
    def __init__(self, tab: Tab, screen: Screen) -> None:
        self.tab, self.screen, self._library = tab, screen, Library()
        self._listed: dict[str, dict[str, Any]] = {}
        with Card("Twin sessions", "video_library"):
            hint = "A drive appears here if its controller asks for a recording."
            nothing = EmptyState("videocam", "No drive is recorded", hint)
            self._list = Pages(lambda facts: _DriveRow(self, facts["id"]), nothing)
        self._removal = Confirmation("Remove the recording?")
        tab.every(_REFRESH_S, self._refresh)

    async def remove(self, record_id: str) -> None:
        if await self._removal.is_given(f"The data and the video of {record_id} will be deleted."):
            await asyncio.to_thread(delete, record_id)
            await self._refresh()

    async def _refresh(self) -> None:
        listed = await asyncio.to_thread(self._library.newest_first)
        before, self._listed = self._listed, {facts["id"]: facts for facts in listed}
        for record_id in before.keys() - self._listed.keys():
            self.screen.forget(record_id)
        self._list.show(self._listed)


class _DriveRow(Entry):
    """What comes late, such as the video, comes last, so that it moves no button."""

    def __init__(self, drives: _Drives, record_id: str) -> None:
        super().__init__(record_id)
        self._screen, self._id, self._is_drive = drives.screen, record_id, False
        act, url = drives.tab.action, functools.partial(api_url, "recordings", record_id)
        with self:
            self._play = button("Play", act(self._open), "play_arrow")
            self._remove = icon_button(
                "delete", f"Remove {record_id}", act(drives.remove, record_id)
            )
            with box("line w-full"):
                self._of_drive = (
                    page_link("Report", url("report.html") + "?language=en"),
                    page_link("中文报告", url("report.html") + "?language=zh"),
                    download("CSV", url("drive.csv")),
                )
                self._data = download("MCAP", url(DATA_FILE))
                self._track = download("GPX", url("drive.gpx"))
                self._video = download("Video", url(VIDEO_FILE))
                self._state = Badge()

    async def _open(self) -> None:
        if self._is_drive:
            await self._screen.show_drive(self._id)
        else:
            self._screen.show_video(self._id, api_url("recordings", self._id, VIDEO_FILE))

    def show(self, facts: dict[str, Any]) -> None:
        length = f"{facts['duration_s']:.1f} s" if "duration_s" in facts else ""
        about = (facts.get(key, "") for key in ("driver", "plate", "task", "error"))
        self.set_facts(when(facts.get("started", "")), length, *about)
        is_closed, video = not facts.get("recording"), facts.get("video", "")
        self._is_drive = is_closed and "frames" in facts
        self._video.visible = is_closed and video in ("whole", "partial")
        self._play.visible = self._is_drive or self._video.visible
        self._remove.visible = self._data.visible = is_closed
        self._track.visible = is_closed and bool(facts.get("gps"))
        for link in self._of_drive:
            link.visible = self._is_drive
        self._state.set(
            *(_VIDEO_STATES.get(video, ("", "plain")) if is_closed else ("Recording", "bad"))
        )
