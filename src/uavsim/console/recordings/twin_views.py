"""The twin's dashboard: of the live car, and of a recorded drive."""

import asyncio
from collections.abc import Callable, Sequence
from typing import NamedTuple

from nicegui import ui

from uavsim.console.library_widgets import Remark, api_url
from uavsim.console.recordings.lesson_view import LessonView
from uavsim.console.tab import Tab
from uavsim.console.widgets import Badge, Card, EmptyState, Stat, Tone, box, button, columns
from uavsim.recording.folders import VIDEO_FILE
from uavsim.twin_service.recordings import Recording, video_start_ns
from uavsim.twin_service.report.review import review
from uavsim.twin_service.rule_files import load_rules
from uavsim.twin_service.watch import Gauges, Lesson

Point = tuple[float, float]  # east and north in metres

_REFRESH_S = 0.2
_MOST_POINTS, _MOST_MARKS = 200, 100
_TONES: dict[str, Tone] = {"running": "good", "playback": "info", "paused": "warn", "error": "bad"}


def _point(gauges: Gauges) -> Point:
    return round(gauges.east_m, 1), round(gauges.north_m, 1)


class _Dials(ui.element, component="../static/twin_dials.js"):
    pass


class _Player(ui.element, component="../static/twin_player.js"):
    """Emits `moved` with the time in seconds."""


class _Dashboard(ui.element):
    def __init__(self) -> None:
        super().__init__("div")
        self._shown: Gauges | None = None
        with self.classes("stack").style("gap: 8px"):
            self._dials = _Dials()
            with columns(76) as self.figures:
                self._stats = Stat("Gear"), Stat("Elapsed", "s"), Stat("Frame")
            self._place = ui.label().classes("muted")
        self._dials.props.update(now=dict.fromkeys(Gauges._fields, 0), path=[])

    def show(self, gauges: Gauges, path: Sequence[Point]) -> None:
        if gauges == self._shown:
            return
        self._shown = gauges
        self._dials.props.update(now=gauges._asdict(), path=list(path))
        gear = {-1: "R", 0: "N"}.get(gauges.gear, gauges.gear)
        for stat, figure in zip(self._stats, (gear, gauges.elapsed_s, gauges.seq), strict=True):
            stat.set(figure, 1)
        place = f"{gauges.east_m:z.1f} m east, {gauges.north_m:z.1f} m north"
        gps = " · GPS {:.6f}, {:.6f}".format(*gauges.gps_deg) if gauges.gps_deg else ""
        self._place.text = place + gps


class LiveTwin:
    def __init__(self, tab: Tab) -> None:
        self._watch = tab.twin
        self._path: list[Point] = []
        self._elapsed_s = 0.0
        with Card("Live twin", "directions_car") as card:
            with card.header:
                self._driver, self._recording = Badge(), Badge()
                self._state = Badge().props("role=status")
            self._remark = Remark()
            self._nothing = EmptyState("sensors", "No car is sending")
            with self._nothing:
                self._command = ui.label().classes("mono typed")
            self._dashboard = _Dashboard()
            with self._dashboard.figures:
                self._lost = Stat("Lost")
            self._lesson = LessonView()
            self._finish = button("Finish the drive", tab.action(self._end_run), "stop")
            self._finish.classes("self-start")
        self._refresh()
        tab.every(_REFRESH_S, self._refresh)

    async def _end_run(self) -> None:
        if self._watch:
            await self._watch.finish()

    def _refresh(self) -> None:
        view = self._watch.view() if self._watch else None
        self._lesson.show(view.state.lesson if view else None)
        self._finish.visible = bool(view and view.state.state in ("running", "paused", "playback"))
        gauges = view.gauges if view else None
        self._nothing.visible, self._dashboard.visible = not gauges, bool(gauges)
        if view is None:
            self._nothing.hint.text = "The twin is not running. To start it, launch with:"
            self._command.text = "twin:=true"
            for badge in (self._driver, self._recording, self._state):
                badge.set("")
            self._remark.say()
            return
        state, port = view.state, f" --to 127.0.0.1:{view.port}" if view.port else ""
        self._nothing.hint.text = "To see the sample drive here, run:"
        self._command.text = f"rusim twin send{port}"
        self._state.set(state.state.capitalize(), _TONES.get(state.state, "plain"))
        self._driver.set(view.driver)
        recording = state.record_id and f"Recording {state.record_id}, {state.recorded_s:.0f} s"
        self._recording.set(recording, "bad")
        self._remark.say(state.error, "warn")
        self._lost.set(state.lost_frames)
        if gauges:
            if gauges.elapsed_s < self._elapsed_s:
                self._path.clear()
            self._elapsed_s = gauges.elapsed_s
            if self._path[-1:] != [_point(gauges)]:
                self._path = [*self._path[-_MOST_POINTS:], _point(gauges)]
            self._dashboard.show(gauges, self._path)


class _Outline(NamedTuple):
    duration_s: float
    lead_s: float
    path: list[Point]


def _outline(recording: Recording) -> _Outline:
    last, count = len(recording) - 1, min(len(recording), _MOST_POINTS)
    indices = (step * last // max(count - 1, 1) for step in range(count))
    lead_ns = recording.start_ns - video_start_ns(recording.init, recording.start_ns)
    path = [_point(Gauges.of(recording.frame(index))) for index in indices]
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


class Playback(ui.element):
    """A player for a recorded drive. The scene and the live twin go on undisturbed."""

    def __init__(self) -> None:
        super().__init__("div")
        self._recording: Recording | None = None
        self._path: list[Point] = []
        self._wanted_s, self._reading = 0.0, asyncio.Lock()
        with self.classes("stack").style("gap: 8px"):
            self._remark = Remark()

    async def open(self, record_id: str, has_video: bool) -> None:
        with self._remark.showing_errors():
            self._recording = recording = await asyncio.to_thread(Recording.open, record_id)
            duration_s, lead_s, self._path = await asyncio.to_thread(_outline, recording)
            if self.is_deleted:
                recording.close()
                return
            with self, box("split wide-first" if has_video else "stack"):
                source = api_url("recordings", record_id, VIDEO_FILE) if has_video else ""
                player = _Player().on("moved", lambda e: self._seek(e.args), throttle=0.08)
                player.props.update(src=source, duration=duration_s, lead=lead_s)
                self._dashboard = _Dashboard()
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
