"""The player of a recorded drive."""

import asyncio
import functools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from nicegui import ui

from uavsim.console.library_widgets import Remark, api_url
from uavsim.console.recordings.lesson_view import LessonView
from uavsim.console.recordings.twin_views import MOST_POINTS, Dashboard, Point, point_of
from uavsim.console.tab import Tab
from uavsim.console.widgets import (
    box,
    set_prop,
)
from uavsim.recording.folders import VIDEO_FILE
from uavsim.twin_service.recordings import Recording, video_start_ns
from uavsim.twin_service.report.review import review
from uavsim.twin_service.rule_files import load_rules
from uavsim.twin_service.video.process import is_being_filmed
from uavsim.twin_service.watch import Gauges, Lesson

_MOST_MARKS = 100
_VIDEO_S = 1.0


class _Player(ui.element, component="../static/twin_player.js"):
    """Emits `moved` with the time in seconds."""


class _Outline(NamedTuple):
    duration_s: float
    lead_s: float
    path: list[Point]


def _outline(recording: Recording) -> _Outline:
    last, count = len(recording) - 1, min(len(recording), MOST_POINTS)
    indices = (step * last // max(count - 1, 1) for step in range(count))
    lead_ns = recording.start_ns - video_start_ns(recording.init, recording.start_ns)
    path = [point_of(Gauges.of(recording.frame(index))) for index in indices]
    return _Outline(recording.duration_s, lead_ns / 1e9, path)


def _judged(
    record_id: str, is_wanted: Callable[[], bool]
) -> tuple[Lesson, list[tuple[float, float]]]:
    """With the gaps in its time. It opens the file again, since a reader serves one thread."""
    with Recording.open(record_id) as recording:
        made = review(recording, load_rules(), is_wanted)
    judge = made.judge
    marks = tuple((one.elapsed, one.text) for one in judge.mistakes[:_MOST_MARKS])
    lesson = Lesson(judge.score, len(judge.mistakes), marks, tuple(judge.not_judged().values()))
    return lesson, made.gaps_s


def _offer_video(player: _Player, record_id: str, folder: Path) -> None:
    is_drawing = is_being_filmed(folder)
    has_video = not is_drawing and (folder / VIDEO_FILE).is_file()
    set_prop(player, "drawing", is_drawing)
    set_prop(player, "src", api_url("recordings", record_id, VIDEO_FILE) * has_video)


class Playback(ui.element):
    """A player for a recorded drive. The scene and the live twin go on undisturbed."""

    def __init__(self, tab: Tab) -> None:
        super().__init__("div")
        self._tab = tab
        self._recording: Recording | None = None
        self._path: list[Point] = []
        self._wanted_s, self._reading = 0.0, asyncio.Lock()
        with self.classes("stack").style("gap: 8px"):
            self._remark = Remark()

    async def open(self, record_id: str) -> None:
        with self._remark.showing_errors():
            self._recording = recording = await asyncio.to_thread(Recording.open, record_id)
            duration_s, lead_s, self._path = await asyncio.to_thread(_outline, recording)
            if self.is_deleted:
                recording.close()
                return
            with self, box("split wide-first"):
                player = _Player().on("moved", lambda e: self._seek(e.args), throttle=0.08)
                player.props.update(duration=duration_s, lead=lead_s)
                self._dashboard = Dashboard()
                watch = functools.partial(_offer_video, player, record_id, recording.folder)
                self._tab.every(_VIDEO_S, watch)
            await self._seek(0.0)
            await self._judge(record_id, player)

    async def _judge(self, record_id: str, player: _Player) -> None:
        """Last, since it reads every frame."""
        self._remark.say("Looking for the lesson's mistakes…", "info")
        lesson, gaps_s = await asyncio.to_thread(_judged, record_id, lambda: not self.is_deleted)
        if not self.is_deleted:
            self._remark.say()
            player.props.update(marks=list(lesson.mistakes), gaps=gaps_s)
            with self:
                LessonView(lambda time_s: player.run_method("seek", time_s)).show(lesson)

    async def _seek(self, time_s: float) -> None:
        self._wanted_s = float(time_s)
        if self._reading.locked() or not (recording := self._recording):
            return  # the read under way looks again
        async with self._reading:
            shown_s = None
            with self._remark.showing_errors():
                while shown_s != self._wanted_s and not self.is_deleted:
                    index = await asyncio.to_thread(recording.index_at, shown_s := self._wanted_s)
                    frame = await asyncio.to_thread(recording.frame, index)
                    self._dashboard.show(Gauges.of(frame), self._path)
        if self.is_deleted:
            recording.close()

    def _handle_delete(self) -> None:
        if self._recording and not self._reading.locked():
            self._recording.close()
        super()._handle_delete()
