"""The twin's dashboard, and the card that shows the live car on it."""

from collections.abc import Sequence

from nicegui import ui

from uavsim.console.library_widgets import Remark
from uavsim.console.log_sending import feeding
from uavsim.console.recordings.lesson_view import LessonView
from uavsim.console.tab import Tab
from uavsim.console.widgets import Badge, Card, EmptyState, Stat, Tone, button, columns
from uavsim.twin_service.watch import Gauges

Point = tuple[float, float]  # east and north in metres

_REFRESH_S = 0.2
MOST_POINTS = 200
_TONES: dict[str, Tone] = {"running": "good", "playback": "info", "paused": "warn", "error": "bad"}


def point_of(gauges: Gauges) -> Point:
    return round(gauges.east_m, 1), round(gauges.north_m, 1)


class _Dials(ui.element, component="../static/twin_dials.js"):
    pass


class Dashboard(ui.element):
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
        self._watch, self._runner = tab.twin, tab.operator.tools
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
            self._dashboard = Dashboard()
            with self._dashboard.figures:
                self._lost = Stat("Lost")
            self._lesson = LessonView()
            self._finish = button("Finish the drive", tab.action(self._end_run), "stop")
            self._finish.classes("self-start")
        self._refresh()
        tab.every(_REFRESH_S, self._refresh)

    async def _end_run(self) -> None:
        if runs := feeding(self._runner):
            self._runner.stop(runs[0].id)
        elif self._watch:
            await self._watch.finish()

    def _refresh(self) -> None:
        view = self._watch.view() if self._watch else None
        self._lesson.show(view.state.lesson if view else None)
        self._finish.visible = bool(view and view.state.is_busy)
        gauges = view.gauges if view else None
        self._nothing.visible, self._dashboard.visible = not gauges, bool(gauges)
        if view is None:
            self._nothing.hint.text = "The twin is not running. To start it, launch with:"
            self._command.text = "twin:=true"
            for badge in (self._driver, self._recording, self._state):
                badge.set("")
            self._remark.say()
            return
        state = view.state
        self._nothing.hint.text = "Send a drive log below, or start a car's controller:"
        self._command.text = f"rusim twin send --to 127.0.0.1:{view.port}"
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
            if self._path[-1:] != [point_of(gauges)]:
                self._path = [*self._path[-MOST_POINTS:], point_of(gauges)]
            is_over = state.state not in ("running", "playback")
            at_rest = gauges._replace(speed_kmh=0.0, engine_rpm=0.0, turn=0, braking=False)
            self._dashboard.show(at_rest if is_over else gauges, self._path)
