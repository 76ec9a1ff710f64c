"""One run of a tool: how it goes, what it asks, and what it has made."""

import asyncio
import re
from pathlib import Path

from nicegui import ui

from uavsim.console.library_widgets import Confirmation, Entry, Remark, download, page_link, size_of
from uavsim.console.tab import Tab
from uavsim.console.tools import addresses
from uavsim.console.tools.dialogue import Dialogue
from uavsim.console.tools.form import open_form, start
from uavsim.console.tools.run_words import facts_of, state_of, title_of
from uavsim.console.widgets import Badge, Card, EmptyState, box, busy, button, heading, row
from uavsim.errors import UavsimError
from uavsim.operator.tools.catalog import TOOLS
from uavsim.operator.tools.runner import ACTIVE, Phase

_REFRESH_S = 0.25
_MOST_SHOWN = 100
_COMPLAINT = re.compile(r"^(?:error|failed|unsuccessful): .*(?:\n +.*)*", re.MULTILINE)
_MOST_COMPLAINTS = 3


class _Output(ui.element, component="../static/output.js"):
    pass


class RunView:
    def __init__(self, tab: Tab, run_id: str, head: ui.element) -> None:
        self._tab, self._runner, self._id = tab, tab.operator.tools, run_id
        self._body = box("stack")
        self._shown: object = None
        try:
            self._run = run = self._runner.look(run_id)[0]
        except UavsimError as error:
            self._show_gone(error)
            return
        self._tool = TOOLS.get(run.tool)
        with head:
            heading(title_of(run))
        with self._body:
            self._draw_actions()
            if self._tool and self._tool.moves:
                Dialogue(tab, run_id)
            with Card("Output", "terminal") as card:
                with card.header:
                    download("All output", addresses.of_result(run, run.output))
                ui.label(run.command).classes("mono muted")
                self._output = _Output()
            self._results = Card("Results", "folder").classes("file-list")
            self._removal = Confirmation("Remove the run?")
            self._refresh()
            tab.every(_REFRESH_S, self._refresh)

    def _draw_actions(self) -> None:
        tab = self._tab
        with Card().props("aria-label=Run"):
            with row():
                self._state = Badge().props("role=status")
                self._facts = ui.label().classes("muted")
            with row():
                self._stop = button("End it", lambda: self._runner.stop(self._id), "stop")
                self._resume = button("Resume", tab.action(self._start_again), "play_arrow")
                again = button("Change and run again", tab.action(self._change), "tune")
                again.visible = bool(self._tool)
                self._remove = button("Remove", tab.action(self._delete), "delete")
            self._remark = Remark()

    def _show_gone(self, error: UavsimError) -> None:
        with self._body.clear():
            EmptyState("search_off", "This run cannot be shown", str(error))

    def _refresh(self) -> None:
        try:
            self._run, phase = self._runner.look(self._id)
        except UavsimError as error:
            self._show_gone(error)
            return
        run, tool = self._run, self._tool
        self._state.set(*state_of(run, phase))
        self._facts.text = " · ".join(filter(None, facts_of(run, phase)))
        self._stop.visible, self._remove.visible = phase == "running", phase not in ACTIVE
        self._resume.visible = bool(tool and tool.is_resumable) and phase in ("stopped", "failed")
        text, size = run.tail()
        if (phase, size) != self._shown:
            self._shown = phase, size
            self._output.props.update(text=text, running=phase in ACTIVE)
            self._complain(text, phase)
            self._show_results([] if phase in ACTIVE else run.results())

    def _complain(self, output: str, phase: Phase) -> None:
        found = (
            _COMPLAINT.findall(output)[-_MOST_COMPLAINTS:] if phase in ("failed", "flawed") else []
        )
        text = "\n".join(one.removeprefix("error: ") for one in found)
        if phase == "failed" and not text:
            text = f"It ended with the code {self._run.exit_code}. Its output is below."
        text = re.sub(r"Give another --out.*", "Use “Change and run again”.", text)
        text = self._tool.in_form_words(text) if self._tool else text
        self._remark.say(text, "bad" if phase == "failed" else "warn")

    def _show_results(self, files: list[Path]) -> None:
        self._results.visible = bool(files)
        for old in self._results.default_slot.children[1:]:
            old.delete()
        with self._results:
            for file in files[:_MOST_SHOWN]:
                self._result_row(file)
            with box("plots"):
                for file in [one for one in files[:_MOST_SHOWN] if one.suffix == ".png"]:
                    source = addresses.of_result(self._run, file)
                    ui.element("img").props.update(src=source, alt=f"The plot {file.name}")

    def _result_row(self, file: Path) -> None:
        tab, url = self._tab, addresses.of_result(self._run, file)
        with Entry(file.name, size_of(file)):
            if file.suffix == ".onnx":
                for name in ("eval", "install"):
                    fill = tab.action(open_form, tab, name, {"Model": str(file)})
                    button(TOOLS[name].title, fill)
            if file.suffix in (".html", ".png"):
                page_link("Open", url)
            download("Download", url, file.name)

    async def _change(self) -> None:
        await open_form(self._tab, self._run.tool, self._run.values)

    async def _start_again(self) -> None:
        if self._tool:
            with busy(self._resume):
                await start(self._tab, self._tool, self._run)

    async def _delete(self) -> None:
        if await self._removal.is_given("Its output and its results will be deleted."):
            await asyncio.to_thread(self._run.delete)
            await self._tab.go(addresses.TOOLS_PAGE)
