"""A lesson's score and mistakes, live or beside a playback."""

import functools
from collections.abc import Callable

from nicegui import ui

from uavsim.console.widgets import Badge, box, row
from uavsim.twin_service.report.page import clock
from uavsim.twin_service.watch import Lesson


class LessonView(ui.element):
    """With `go_to`, each mistake is a button that calls it with its time."""

    def __init__(self, go_to: Callable[[float], object] | None = None) -> None:
        super().__init__("div")
        self.classes("stack").style("gap: 4px").props("role=group aria-label=Lesson")
        self._go_to = go_to
        self._shown: Lesson | None = None
        self.visible = False

    def show(self, lesson: Lesson | None) -> None:
        if lesson == self._shown:
            return
        self._shown, self.visible = lesson, lesson is not None
        if lesson is None:
            return
        count, listed = lesson.mistake_count, len(lesson.mistakes)
        with self.clear():
            with row():
                Badge(f"Score {lesson.score}", "warn" if count else "good")
                some = f", of which {listed} are listed" * (listed < count)
                ui.label(f"{count or 'No'} mistake{'s' * (count != 1)}{some}").classes("muted")
            with box("line" if self._go_to else "stack").style("gap: 2px 12px"):
                for time_s, text in lesson.mistakes:
                    self._mistake(time_s, f"{clock(time_s)} {text}")
            for sentence in lesson.not_judged:
                ui.label(sentence).classes("muted")

    def _mistake(self, time_s: float, text: str) -> None:
        if self._go_to:
            go = functools.partial(self._go_to, time_s)
            ui.button(text, on_click=go, color=None).props("flat dense no-caps")
        else:
            ui.label(text)
