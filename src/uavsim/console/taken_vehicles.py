"""The vehicles that a person has taken from their automation."""

import functools
from collections.abc import Awaitable, Callable, Sequence

from nicegui import ui

from uavsim.console.tab import Tab
from uavsim.console.widgets import button, row
from uavsim.scenario.runtime import operations

_REFRESH_S = 0.3


class TakenVehicles(ui.element):
    """A row for each, with the way to hand it back."""

    def __init__(self, tab: Tab, hand_back: Callable[[str], Awaitable[object]]) -> None:
        super().__init__("div")
        self.classes("stack gap-2").props("role=status")
        self._tab, self._hand_back = tab, hand_back
        self._shown: Sequence[str] = ()
        self.visible = False

    def show(self, agent_ids: Sequence[str]) -> None:
        if tuple(agent_ids) == self._shown:
            return
        self._shown, self.visible = tuple(agent_ids), bool(agent_ids)
        with self.clear():
            for agent_id in agent_ids:
                with row().classes("unbroken"):
                    ui.label(f"{agent_id} is driven by hand, until it is handed back.").classes(
                        "grow"
                    )
                    back = button("Hand back", self._tab.action(self._hand_back, agent_id))
                    back.classes("shrink-0 gives-away").props["aria-label"] = (
                        f"Hand back {agent_id}"
                    )


def taken_in_own_runtime(tab: Tab) -> None:
    taken = TakenVehicles(tab, functools.partial(tab.link.call, operations.hand_back))
    tab.every(_REFRESH_S, lambda: taken.show(tab.status.taken_ids if tab.status else ()))
