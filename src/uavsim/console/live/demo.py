"""Starting and finishing a demo without leaving the controls."""

from nicegui import ui

from uavsim.console.tab import Tab
from uavsim.console.widgets import Badge, button, row

_REFRESH_S = 0.5


def recording_state(tab: Tab) -> str:
    """What the server is recording, if anything."""
    logs = tab.operator.logs
    if not logs.state()["isLogging"]:
        return ""
    if not logs.demo_state()["isRecording"]:
        return "Logging"
    is_own = logs.filmed_client_id == tab.client_id
    return "Recording a demo" if is_own else "Another client is recording a demo"


class DemoBar:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._logs = tab, tab.operator.logs
        self._was_recording = False
        with row():
            self._start = button("Record a demo", tab.action(self._record), "videocam")
            self._finish = button("Finish recording", tab.action(self._end), "stop")
            self._state = Badge().props("role=status")
        self._problem = ui.label().classes("text-xs").style("color: var(--bad)")
        self._refresh()
        tab.every(_REFRESH_S, self._refresh)

    async def _record(self) -> None:
        await self._logs.start_demo("", self._tab.session, self._tab.client_id)
        self._refresh()

    async def _end(self) -> None:
        await self._logs.stop()
        self._refresh()
        if not self._problem.text:
            self._tab.tell("The recording is saved. You find it under Recordings.")

    def _refresh(self) -> None:
        state = recording_state(self._tab)
        self._was_recording |= bool(state)
        self._state.set(state, "bad")
        self._start.visible, self._finish.visible = not state, bool(state)
        self._problem.text = (self._logs.demo_state()["lastError"] or "") * self._was_recording
        self._problem.visible = bool(self._problem.text)
