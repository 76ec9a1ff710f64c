"""Starting and finishing a demo without leaving the controls."""

from nicegui import ui

from uavsim.console.tab import Tab
from uavsim.console.widgets import Badge, button, row

_REFRESH_S = 0.5
_FINISH = "Finish recording"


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
            self._button = button("", tab.action(self._toggle))  # one, so that it keeps the focus
            self._state = Badge().props("role=status")
        self._problem = ui.label().classes("text-xs").style("color: var(--bad)")
        self._refresh()
        tab.every(_REFRESH_S, self._refresh)

    @property
    def _is_own(self) -> bool:
        return self._logs.filmed_client_id == self._tab.client_id

    async def _toggle(self) -> None:
        if ends := self._button.text == _FINISH:
            if self._is_own:
                await self._logs.stop()
        else:
            await self._logs.start_demo("", self._tab.session, self._tab.client_id)
        self._refresh()
        if ends and not self._problem.text:
            self._tab.tell("The recording is saved. You find it under Recordings.")

    def _refresh(self) -> None:
        state = recording_state(self._tab)
        self._was_recording |= bool(state)
        self._state.set(state, "bad")
        self._button.visible = self._is_own or not state
        self._button.text = _FINISH if self._is_own else "Record a demo"
        self._button.icon = "stop" if self._is_own else "videocam"
        self._problem.text = (self._logs.demo_state()["lastError"] or "") * self._was_recording
        self._problem.visible = bool(self._problem.text)
