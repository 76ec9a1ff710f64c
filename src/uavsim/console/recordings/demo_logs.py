"""Recording demos and logs, and replaying them on this tab's vehicle."""

import asyncio
from pathlib import Path

from nicegui import ui

from uavsim.console.library_widgets import (
    FIELD,
    Confirmation,
    Entry,
    Pages,
    Remark,
    api_url,
    download,
    when,
)
from uavsim.console.live.demo import recording_state
from uavsim.console.recordings.screen import Screen
from uavsim.console.stop_reasons import in_plain_words
from uavsim.console.tab import Tab
from uavsim.console.widgets import (
    Badge,
    Card,
    EmptyState,
    Tone,
    box,
    button,
    icon_button,
    row,
    sentences,
)
from uavsim.operator.events import Json
from uavsim.operator.logs.log_files import delete_log

_STATUS_S, _LIST_S = 0.3, 2.0


def _outcome(replay: Json, name: str) -> tuple[str, Tone]:
    commands = f"all {replay['totalCommands']} commands of {name}"
    if replay["logCutShort"]:
        return f"Replayed {name} as far as it goes. Its recording was cut short.", "warn"
    if (offset_m := replay["endOffsetM"]) is None:
        return f"Sent {commands}. Where the vehicle ended could not be checked.", "info"
    return f"Replayed {commands}, and ended {offset_m * 100:.1f} cm from its recorded end.", "good"


class DemoLogs:
    def __init__(self, tab: Tab, screen: Screen) -> None:
        self._tab, self._screen, self._logs = tab, screen, tab.operator.logs
        self._listing = asyncio.Lock()
        with Card("Demos and logs", "receipt_long") as card:
            with card.header:
                self._state = Badge().props("role=status")
            hint = "A log keeps all commands and readings. A demo keeps this tab's, with video."
            ui.label(hint).classes("muted")
            with row() as self._idle:
                self._tag = tab.memory.keep(ui.input("Tag"), "demo tag")
                self._tag.props(FIELD).classes("grow w-28")
                button("Record a demo", tab.action(self._start, True), "videocam", main=True)
                button("Start a log", tab.action(self._start, False), "notes")
            with row() as self._busy:
                button("Finish recording", tab.action(self._finish), "stop", main=True)
                button("Go and drive", tab.action(tab.go, "/"), "sports_esports")
            self._problem, self._replay = Remark(), Remark()
            with row().classes("unbroken") as self._replaying:
                self._progress = ui.linear_progress(show_value=False, size="8px")
                self._progress.props("rounded aria-label=Replay")
                button("End the replay", tab.action(self._end_replay), "stop").classes("flex-none")
            hint = "Record a demo, drive on the Live page, and replay it from here."
            self._list = Pages(self._row, EmptyState("history", "No demo or log yet", hint))
        self._removal = Confirmation("Remove the recording?")
        self._refresh()
        tab.every(_STATUS_S, self._refresh)
        tab.every(_LIST_S, self._relist)

    async def _start(self, is_demo: bool) -> None:
        tag, client_id = self._tag.value or "", self._tab.client_id
        if is_demo:
            await self._logs.start_demo(tag, self._tab.session, client_id)
        else:
            await self._logs.start(tag, client_id)
        self._refresh()

    async def _finish(self) -> None:
        await self._logs.stop()
        self._refresh()
        await self._relist()

    async def _start_replay(self, name: str) -> None:
        await self._tab.operator.replays.start(self._tab.session, name)
        self._refresh()

    async def _end_replay(self) -> None:
        await self._tab.operator.replays.stop(self._tab.client_id)
        self._refresh()

    def _refresh(self) -> None:
        log, demo = self._logs.state(), self._logs.demo_state()
        self._busy.visible, self._idle.visible = log["isLogging"], not log["isLogging"]
        self._state.set(recording_state(self._tab), "bad")
        self._problem.say(demo["lastError"] or "")
        replay = self._tab.operator.replays.status(self._tab.client_id)
        self._replaying.visible = replay["state"] in ("Loading", "Playing")
        self._progress.value = replay["currentIndex"] / max(replay["totalCommands"], 1)
        name = Path(replay["sessionFile"] or "").name
        texts: dict[str, tuple[str, Tone]] = {
            "Playing": (f"Replaying {name}.", "info"),
            "Done": _outcome(replay, name),
            "Stopped": (
                sentences(f"The replay ended early: {in_plain_words(replay['stopReason'])}"),
                "warn",
            ),
            "Error": (f"The replay failed. {replay['lastError']}", "bad"),
        }
        self._replay.say(*texts.get(replay["state"], ("", "info")))

    def _finished(self, current: str | None) -> dict[str, Json]:
        return {
            log["fileName"]: log | {"video": Path(log["filePath"]).with_suffix(".mp4").is_file()}
            for log in self._tab.operator.replays.recordings(leaving_out=current)
        }

    async def _relist(self) -> None:
        async with self._listing:
            current = self._logs.state()["currentFile"]
            self._list.show(await asyncio.to_thread(self._finished, current))

    async def _remove(self, name: str) -> None:
        if await self._removal.is_given(f"{name} will be deleted, with any video of it."):
            await asyncio.to_thread(delete_log, self._logs.folder, name)
            self._screen.forget(name)
            await self._relist()

    def _row(self, log: Json) -> Entry:
        name, act = log["fileName"], self._tab.action
        video = api_url("logs", "files", Path(name).with_suffix(".mp4").name)
        with _LogRow(name) as made:
            icon_button("delete", f"Remove {name}", act(self._remove, name))
            with box("line w-full"):
                made.replay = button("Replay", act(self._start_replay, name), "replay")
                made.replay.props["title"] = (
                    "Drives from where the vehicle stands, so reset it first"
                )
                download("Log", api_url("logs", "files", name))
                watch = button("Watch", act(self._screen.show_video, name, video), "play_arrow")
                made.of_video = watch, download("Video", video)
        return made


class _LogRow(Entry):
    replay: ui.button
    of_video: tuple[ui.button, ...]

    def show(self, log: Json) -> None:
        count = log["commandCount"]
        commands = f"{count} drive command{'' if count == 1 else 's'}"
        self.set_facts(when(log["lastWriteUtc"]), log["error"] or commands)
        self.replay.visible = bool(count)
        for control in self.of_video:
            control.visible = log["video"]
