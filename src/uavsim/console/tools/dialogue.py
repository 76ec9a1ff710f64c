"""Answering a tool that moves a machine: its questions, and the buttons to hold."""

import time

from nicegui import ui

from uavsim.console.library_widgets import FIELD
from uavsim.console.tab import Tab
from uavsim.console.tools.form import emulator_lines
from uavsim.console.widgets import Card, box, button, row
from uavsim.operator.tools.runner import Prompt

_REFRESH_S = 0.1
_LATE_S = 0.25  # a press that a slow link delivers later than this moves nothing
_DOUBLE_CLICK_S = 0.6  # a prompt is shown so long after an answer, which must not reach it too
_YES_OR_NO = "[y/n]"
_JOG_KEYS = {"+": "Turn +", "-": "Turn -", ".": "Creep +", ",": "Creep -"}
_RELEASE = " "


class _HoldButtons(ui.element, component="../static/hold_buttons.js"):
    pass


class Dialogue:
    def __init__(self, tab: Tab, run_id: str) -> None:
        self._tab, self._runner, self._id = tab, tab.operator.tools, run_id
        self._prompt: Prompt | None = None
        self._answered_s = 0.0
        with Card("Your turn", "front_hand") as self._card:
            self._place = box("stack gap-2 dialogue").props("tabindex=-1")
            self._emulated = ui.label().classes("mono muted")
        self._card.visible = False
        tab.every(_REFRESH_S, self._refresh)

    def _refresh(self) -> None:
        is_running = any(run.id == self._id for run in self._runner.running())
        is_due = time.monotonic() > self._answered_s + _DOUBLE_CLICK_S
        prompt = self._runner.prompt(self._id) if is_due else None
        self._card.visible = is_running and bool(prompt or self._card.visible)
        if self._card.visible:
            seen = emulator_lines(self._tab)
            is_its_robot = seen and seen[0] in self._runner.look(self._id)[0].command
            self._emulated.text = f"The emulator: {seen[-1]}" if is_its_robot else ""
        if prompt != self._prompt:
            self._prompt = prompt
            with self._place.clear():
                if prompt:
                    self._draw(prompt)
                else:
                    ui.label("Wait…").classes("muted")

    def _draw(self, prompt: Prompt) -> None:
        def answer(text: str = "") -> None:
            self._answered_s = time.monotonic()
            self._runner.answer(self._id, prompt, text)

        if prompt.lead:
            ui.label(prompt.lead).classes("whitespace-pre-line")
        question = prompt.text.removesuffix(_YES_OR_NO)
        ui.label(question).classes("font-semibold").props("role=status")
        if prompt.keys:
            held = _HoldButtons().on("hold", lambda event: self._hold(prompt, **event.args))
            held.on("done", lambda: answer(), [])
            labels = _JOG_KEYS if prompt.keys != "+" else {"+": "Drive"}
            held.props["labels"] = {key: labels[key] for key in prompt.keys}
            button("Done", lambda: answer(), "check").classes("self-start")
            return
        with row():
            if prompt.text.endswith(_YES_OR_NO):
                button("Yes", lambda: answer("y"))
                button("No", lambda: answer("n"))
            else:
                number = ui.input("Number").props(FIELD)
                self._tab.memory.keep(number, f"answer {self._id} {prompt.place}")
                number.on("keydown.enter", lambda: answer(number.value))
                button("Answer", lambda: answer(number.value), main=True)

    def _hold(self, prompt: Prompt, key: str, sent_s: float) -> None:
        """`sent_s` is the browser's guess at this clock, which is never ahead of it."""
        moves = key in set(prompt.keys) and time.monotonic() - sent_s < _LATE_S
        self._runner.press(self._id, prompt, key if moves else _RELEASE)
