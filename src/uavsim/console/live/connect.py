"""Choosing what this tab drives."""

from collections.abc import Callable

from nicegui import ui

from uavsim.console.tab import Tab
from uavsim.console.widgets import Card, box, busy, button, row, sentences
from uavsim.errors import InputError, UavsimError
from uavsim.operator.addresses import split_address
from uavsim.operator.backends.base import REAL_ROBOT, SIMULATION
from uavsim.operator.backends.runtime_client import TokenError
from uavsim.operator.sessions import RUNTIME_PORT, Target
from uavsim.robot.protocol import ADDON_PORT, CAMERA_PORT, CONTROL_PORT

_OWN, _OTHER, _ROBOT = "This simulator", "Another simulator", "A real robot"
_WARNING = (
    "With stock firmware, a KS0223 drives on if its Wi-Fi drops. Keep its power switch in reach."
)


def connect_button(on_click: Callable[[], object]) -> ui.button:
    made = button("Connect", on_click, "cable").props("dense padding='4px 8px'")
    return made.props('aria-label="Connect to a simulator or a robot"')


def _port(field: ui.input) -> int | None:
    text = (field.value or "").strip()
    if text and not (text.isdecimal() and len(text) <= 5 and 0 < int(text) <= 65535):
        raise InputError(f"{field.label} should be a whole number from 1 to 65535.")
    return int(text) if text else None


def simulator_at(address: str, port: int | None, token: str) -> Target:
    """A blank port is the usual one, as the field shows, even if this server has another."""
    host, port = split_address(address, port)
    return Target(host, port or RUNTIME_PORT, token.strip())


class ConnectDialog(ui.dialog):
    def __init__(self, tab: Tab) -> None:
        super().__init__()
        self._tab = tab
        self.props('aria-label="Connect"')
        with self, Card("Connect this tab to", "cable").classes("w-[420px] pointer-events-auto"):
            self._kind = tab.memory.keep(ui.radio([_OWN, _OTHER, _ROBOT], value=_OWN), "connect to")
            self._kind.props('dense aria-label="Connect to"').classes("grid gap-2")
            with self._only_for(_OTHER):
                self._runtime = self._field("Host"), self._field("Port", RUNTIME_PORT)
                self._token = self._input("Token, if it has one").props("type=password")
            with self._only_for(_ROBOT):
                self._robot = (
                    self._field("Robot's address"),
                    self._field("Control port", CONTROL_PORT),
                )
                self._addon_port = self._field("Add-on port", ADDON_PORT)
                self._camera_port = self._field("Camera port", CAMERA_PORT)
                ui.label(_WARNING).classes("muted text-xs")
            self._problem = ui.label().style("color: var(--bad)").props("role=alert")
            with row().classes("justify-end"):
                button("Cancel", self.close)
                self._go = button("Connect", self._connect, main=True)

    def _only_for(self, kind: str) -> ui.element:
        return box("stack gap-2").bind_visibility_from(self._kind, "value", value=kind)

    def _field(self, label: str, usual: int | None = None) -> ui.input:
        """It is remembered, which a token must not be."""
        return self._tab.memory.keep(self._input(label, usual), f"connect {label}")

    def _input(self, label: str, usual: int | None = None) -> ui.input:
        field = ui.input(label, placeholder=str(usual or "")).props("dense outlined stack-label")
        return field.on("keydown.enter", self._connect)

    def _target(self) -> Target:
        if self._kind.value == _OWN:
            return Target()
        host, port = self._robot if self._kind.value == _ROBOT else self._runtime
        if not (name := (host.value or "").strip()):
            raise InputError("Enter a name or an address.")
        if self._kind.value == _OTHER:
            return simulator_at(name, _port(port), self._token.value or "")
        return Target(name, _port(port), "", _port(self._addon_port), _port(self._camera_port))

    async def _connect(self) -> None:
        mode = REAL_ROBOT if self._kind.value == _ROBOT else SIMULATION
        try:
            with busy(self._go):
                await self._tab.connect(mode, self._target())
        except TokenError:
            self._problem.text = "That simulator needs its token."
        except UavsimError as error:
            problem = str(error).removeprefix("host: ")
            self._problem.text = sentences(f"Not connected: {problem}", "This tab stays as it was")
        else:
            self._problem.text = ""
            self.close()
