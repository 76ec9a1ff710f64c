"""The Live page: watch the world and drive a vehicle."""

import asyncio

from nicegui import ui

from uavsim.console.live.accessories import Accessories
from uavsim.console.live.connect import ConnectDialog
from uavsim.console.live.drive import DriveCard
from uavsim.console.live.vehicle import TelemetryCard, VehicleCard
from uavsim.console.live.world import WorldCard
from uavsim.console.tab import Tab
from uavsim.console.widgets import Card, EmptyState, box, button, row
from uavsim.operator.scenarios import library as scenarios

_REFRESH_S = 0.25


def build(tab: Tab) -> None:
    ui.label("Live").classes("sr-only").props("role=heading aria-level=1")
    dialog = ConnectDialog(tab)
    body = ui.element("div")
    drawn_for: object = None

    def redraw() -> None:
        nonlocal drawn_for
        is_empty = tab.on_own_runtime and not (tab.status and tab.status.episode)
        if (wanted := (tab.session.backend, is_empty, is_empty and not tab.status)) != drawn_for:
            drawn_for = wanted
            body.clear()
            with body:
                (_nothing if is_empty or not tab.session.backend else _cockpit)(tab, dialog)

    redraw()
    tab.every(_REFRESH_S, redraw)


def _nothing(tab: Tab, dialog: ConnectDialog) -> None:
    async def load() -> None:
        scenario = await asyncio.to_thread(scenarios.load, "maze")
        async with tab.operator.sessions.simulator(tab.session) as simulator:
            await tab.operator.sessions.reset(simulator, scenario.config)

    if tab.status is None:
        words = "The simulator is not answering", "This page goes on by itself when it is back."
    elif tab.session.backend is None:
        words = "This tab is not connected", "Connect it to a simulator or a robot."
    else:
        words = "The world is empty", "Load a scene, then drive with the keys or the joystick."
    with Card(), EmptyState("explore", *words), row().classes("justify-center"):
        if tab.status and tab.session.backend:
            button("Try a maze", tab.action(load), "play_arrow", main=True)
            button("Browse scenarios", tab.action(tab.go, "/scenarios"), "map")
        button("Connect…", dialog.open, "cable")


def _cockpit(tab: Tab, dialog: ConnectDialog) -> None:
    """Only our own runtime shows its world. Elsewhere the camera takes that place."""
    with box("live"):
        main, side = box("stack"), box("stack")
    with side if tab.on_own_runtime else main:
        vehicle = VehicleCard(tab, dialog.open)
    with main:
        if tab.on_own_runtime:
            WorldCard(tab, vehicle.pick, dialog.open).classes("first")
        else:
            vehicle.classes("first")
        TelemetryCard(tab).classes("late")
    with side:
        DriveCard(tab).classes("second")
        Accessories(tab).classes("late")
