"""The link to a real KS0223: commands, camera and add-on, with a stop on every loss."""

import asyncio
import logging
import math
import os
import re
import time
from collections.abc import Callable, Mapping
from typing import Any, Self

from uavsim.errors import InputError, UnavailableError, quoted
from uavsim.robot import protocol
from uavsim.robot.addon import FAST_POLL_MS, POLL_MS, Addon
from uavsim.robot.camera import CameraReceiver
from uavsim.robot.control import Control
from uavsim.robot.status import (
    CameraStatus,
    ConnectionStatus,
    Event,
    Jpeg,
    Loss,
    Sensed,
    SensorStatus,
    Telemetry,
)

_LOG = logging.getLogger(__name__)
_HOST = re.compile(r"([A-Za-z0-9_][A-Za-z0-9_-]{0,62}(\.|$)){1,16}")


def _port(name: str, value: int | str, least: int = 1) -> int:
    if not (re.fullmatch(r"[0-9]{1,5}", str(value).strip()) and least <= int(value) <= 65_535):
        raise InputError(f"{name}: should be a port from {least} to 65535, not {quoted(value)}")
    return int(value)


def _port_or_default(value: int | None, name: str, default: int, least: int = 1) -> int:
    if value is not None:
        return _port(name, value, least)
    variable = f"UAVSIM_ROBOT_{name.upper()}"
    return _port(variable, os.environ.get(variable) or default, least)


class RobotLink:
    """A connection to a real KS0223: its commands, camera and sensor add-on.

    Use it from one event loop. Its properties may be read from any thread. A drive command holds
    for 320 ms, so repeat it to keep moving. After a loss has stopped the robot, motions are refused
    until DirStop is sent or none has been asked for 320 ms.
    """

    def __init__(
        self,
        host: str,
        port: int = protocol.CONTROL_PORT,
        addon_port: int | None = None,
        camera_port: int | None = None,
    ) -> None:
        if not _HOST.fullmatch(host := host.strip()):
            raise InputError(
                f"host: should be the robot's name or IPv4 address, not {quoted(host)}"
            )
        addon_port = _port_or_default(addon_port, "addon_port", protocol.ADDON_PORT)
        camera_port = _port_or_default(camera_port, "camera_port", protocol.CAMERA_PORT, least=0)
        self._control = Control(host, _port("port", port), self._notify)
        self._camera = CameraReceiver(camera_port, self._notify, self._lose)
        self._addon = Addon(host, addon_port, self._notify, self._lose)
        self._listeners: list[Callable[[Event], None]] = []
        self._tasks: list[asyncio.Task[None]] = []
        self._changing = asyncio.Lock()
        self._is_silent = False

    async def __aenter__(self) -> Self:
        await self.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def open(self) -> None:
        """Connect. It returns after one attempt, shown in `connection`, and keeps trying."""
        async with self._changing:
            if self._tasks:
                return
            control = self._control
            control.attempted.clear()
            control.update(desired_connection=True)
            self._addon.enable()
            self._start(control.run(), self._addon.run(), self._camera.keep_pinging())
            await control.attempted.wait()
            await self._camera.listen(control.addresses)
            self._start(self._camera.run(lambda: control.addresses))
            await asyncio.sleep(0)  # a task that never began would not clean up

    def _start(self, *jobs: Any) -> None:
        self._tasks += map(asyncio.create_task, jobs)

    async def close(self) -> None:
        """Stop the robot and disconnect, even if the caller is cancelled meanwhile."""
        await asyncio.shield(self._close())

    async def _close(self) -> None:
        async with self._changing:
            await self._control.farewell()
            tasks, self._tasks = self._tasks, []
            for task in tasks:
                task.cancel()
            await self._addon.disable()
            for outcome in await asyncio.gather(*tasks, return_exceptions=True):
                if isinstance(outcome, Exception):
                    _LOG.error("a part of the robot's link had failed", exc_info=outcome)

    async def send(self, command: str) -> None:
        """Write one of `protocol.COMMANDS`, or raise `UnavailableError`."""
        await self._control.send(protocol.checked_command(command))

    async def addon(
        self, path: str, body: Mapping[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        """POST to one of `protocol.ADDON_PATHS`. Raises `UnavailableError` if nothing answers."""
        if path not in protocol.ADDON_PATHS:
            raise InputError(f"the add-on has no route {quoted(path)}")
        return await self._addon.post(path, body or {})

    async def look_ahead(self) -> None:
        """End the sweep and centre the servo: a policy takes the range for the way ahead."""
        ahead = {"angle_deg": int(protocol.AHEAD_DEG), "disable_auto_scan": True}
        if problem := protocol.refusal_in(*await self.addon("/api/ultrasonic/position", ahead)):
            raise UnavailableError(f"the range sensor cannot be turned ahead: {problem}")

    def poll_fast(self, wanted: bool) -> None:
        """Read the sensors 20 times a second, as an autopilot needs, or every 800 ms."""
        self._addon.poll_every(FAST_POLL_MS if wanted else POLL_MS)

    def add_listener(self, listener: Callable[[Event], None]) -> None:
        """Have a function called, on the link's loop, with what changed. It must not block."""
        self._listeners.append(listener)

    def _lose(self, reason: str) -> None:
        self._control.halt(reason)
        self._is_silent = True
        self._notify("loss")

    def _notify(self, event: Event) -> None:
        if self._is_silent and event in ("frame", "telemetry"):
            self._is_silent = False
            self._control.repeat_stop()
        for listener in self._listeners:
            try:
                listener(event)
            except Exception:  # it must not end the task that stops the robot
                _LOG.exception("a listener of the robot's link failed")

    @property
    def connection(self) -> ConnectionStatus:
        """The state of the command connection."""
        return self._control.status

    @property
    def camera(self) -> CameraStatus:
        """The state of the camera's stream."""
        return self._camera.status

    @property
    def sensors(self) -> SensorStatus:
        """The state of the link to the sensor add-on."""
        return self._addon.status

    @property
    def last_loss(self) -> Loss:
        """The latest loss of a channel. Each one stops the robot."""
        return self._control.last_loss

    @property
    def incoming(self) -> str:
        """What the robot last wrote on the command connection. Stock firmware writes nothing."""
        return self._control.incoming

    @property
    def latest_jpeg(self) -> Jpeg | None:
        """The newest camera frame, or None once the camera has been silent for a second."""
        return self._camera.latest

    @property
    def telemetry(self) -> Telemetry | None:
        """The add-on's newest sample, if there is one."""
        return self._addon.latest

    def sensed(self) -> Sensed:
        """The telemetry under the simulator's keys, without those that are unknown."""
        if (latest := self._addon.latest) is None:
            return Sensed({}, math.inf)
        return Sensed(protocol.sensed_values(latest.nested), time.monotonic() - latest.received_s)
