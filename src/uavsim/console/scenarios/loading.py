"""Loading a scenario into the simulator that a tab is connected to."""

from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from nicegui import ui

from uavsim.console.tab import Tab
from uavsim.console.widgets import button
from uavsim.errors import InputError
from uavsim.operator.scenarios import library as scenarios

if TYPE_CHECKING:
    from uavsim.scenario.format.loader import Scenario

LOADED = "Loaded, and paused at its start."


def address_of(file: Path) -> str:
    """Of the page that changes it."""
    return "/scenarios?" + urlencode({"file": file})


async def load(tab: Tab, scenario: "Scenario") -> None:
    if tab.on_robot:
        raise InputError("This tab is connected to a real robot. Disconnect it on Live first.")
    async with tab.operator.sessions.simulator(tab.session) as simulator:
        await scenarios.start(tab.operator.sessions, simulator, scenario)


def watch_button(tab: Tab) -> ui.button:
    """Disabled until something is loaded."""
    made = button("Watch it", tab.action(tab.go, "/"), "visibility")
    made.enabled = False
    return made
