"""A KS0223's servos and LED matrix."""

import asyncio
import time

from nicegui import ui

from uavsim.console.live.vehicle import number_in
from uavsim.console.tab import Tab
from uavsim.console.widgets import Card, box, button, columns, icon_button, row
from uavsim.robot.protocol import AHEAD_DEG, CAMERA_STOP
from uavsim.sim.vehicles.led_matrix import COLUMNS, FRAME_KEY, PATTERNS

_ANGLE_KEY = "ultrasonic.scan_servo_angle_deg"
_TURNS = {"left": "CamLeft", "up": "CamUp", "down": "CamDown", "right": "CamRight"}
_NUDGE_S = 0.15  # a real camera turns until it is told to stop
_REFRESH_S = 0.5
_ECHO_S = 1.5  # so long after a drawing, telemetry may still tell of the one before


class _Leds(ui.element, component="../static/leds.js"):
    pass


class Accessories(Card):
    """The card of a vehicle's servos and LEDs. It hides while the vehicle has none."""

    def __init__(self, tab: Tab) -> None:
        super().__init__("Servos and LEDs", "tune")
        self._tab = tab
        self._heard: dict[str, object] = {}
        self._drawn_s = 0.0
        with self, columns(280).classes("gap-3"):
            with box("stack gap-2"):
                with row():
                    ui.label("Turn the camera").classes("flex-1")
                    for way, command in _TURNS.items():
                        icon_button(
                            f"keyboard_arrow_{way}",
                            f"Camera {way}",
                            tab.action(self._nudge, command),
                        )
                with row():
                    ui.label("Point the range sensor").classes("flex-1")
                    self._sweep = ui.switch("Sweep").props("dense")
                    self._sweep.on("update:model-value", tab.action(self._set_sweep))
                self._angle = ui.slider(min=0, max=180, step=5, value=AHEAD_DEG)
                self._angle.props(
                    'reverse label selection-color=transparent aria-label="Range sensor"'
                )
                self._angle.on("change", lambda event: tab.action(self._point, event.args)())
                if not tab.on_robot:
                    ui.label("Servos and LEDs change only while the world plays.").classes(
                        "muted text-xs"
                    )
            with box("stack gap-2"):
                self._leds = _Leds().on(
                    "draw", lambda event: tab.action(self._draw, str(event.args))()
                )
                self._leds.props["frame"] = PATTERNS["clear"].hex()
                with row().classes("gap-1"):
                    for name in PATTERNS:
                        # "Stop" alone could be taken for a brake.
                        text = "Stop sign" if name == "stop" else name.title()
                        button(text, tab.action(self._show, name)).props(
                            "dense size=12px padding='1px 8px'"
                        )
            tab.every(_REFRESH_S, self._refresh)
        self.visible = tab.on_robot

    async def _nudge(self, command: str) -> None:
        session = self._tab.session
        await session.command(command)
        await asyncio.sleep(_NUDGE_S)
        await session.command(CAMERA_STOP)

    async def _point(self, angle_deg: float) -> None:
        await self._tab.addon(
            "/api/ultrasonic/position", angle_deg=int(angle_deg), disable_auto_scan=True
        )

    async def _set_sweep(self) -> None:
        self._heard.pop("sweep", None)
        await self._tab.addon("/api/ultrasonic/auto-scan", enabled=self._sweep.value)

    async def _show(self, name: str) -> None:
        if name == "clear":
            await self._tab.addon("/api/led/clear")
        else:
            await self._tab.addon("/api/led/pattern", pattern=name)
        self._keep(PATTERNS[name].hex())

    async def _draw(self, frame_hex: str) -> None:
        await self._tab.addon("/api/led/custom", frame_hex=frame_hex)
        self._keep(frame_hex)

    def _keep(self, frame_hex: str) -> None:
        self._leds.props["frame"], self._drawn_s = frame_hex, time.monotonic()

    def _is_news(self, name: str, value: object) -> bool:
        """Only a change moves a control, so that one being dragged stays in the hand."""
        before, self._heard[name] = self._heard.get(name), value
        return value not in (None, before)

    def _refresh(self) -> None:
        flat = self._tab.flat
        self.visible = self._tab.on_robot or _ANGLE_KEY in flat
        if self._is_news("angle", angle_deg := number_in(flat, _ANGLE_KEY)):
            self._angle.value = round(angle_deg or 0)
        if self._is_news("sweep", sweep := flat.get("config.auto_scan_enabled")):
            self._sweep.value = sweep == "true"
        frame = flat.get(FRAME_KEY, "")
        is_settled = time.monotonic() > self._drawn_s + _ECHO_S
        if is_settled and self._is_news("frame", frame) and len(frame) == 2 * COLUMNS:
            self._leds.props["frame"] = frame
