"""The way to the drives: the MCU bridge, or any python-can adapter."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

import can

from uavsim.chassis.frames import CanFrame
from uavsim.chassis.mcu.protocol import CAN_BIT_RATE
from uavsim.errors import UnavailableError
from uavsim.transport.can_adapter import bus_failures, drain, open_adapter
from uavsim.transport.can_messages import to_frame, to_message
from uavsim.transport.mcu_bus import McuBus

BRIDGE = "uavsim_mcu"
TURN_S = 0.005
_SEND_TIMEOUT_S = 0.1


class DriveBus(Protocol):
    def now_s(self) -> float:
        """Steady time."""

    def turn(self, frames: Sequence[CanFrame] = ()) -> list[CanFrame]:
        """Send, let `TURN_S` pass, and return what was heard. Raises UnavailableError."""

    def send_stop(self, frame: CanFrame) -> None:
        """Ahead of whatever is queued. Never raises."""

    def write_outputs(self, bits: int) -> None:
        """The MCU's digital outputs, if there is an MCU."""


class BusLink:
    def __init__(self, bus: can.BusABC) -> None:
        self._bus = bus
        self.bridge = bus if isinstance(bus, McuBus) else None

    def now_s(self) -> float:
        return time.monotonic()

    def turn(self, frames: Sequence[CanFrame] = ()) -> list[CanFrame]:
        with bus_failures():
            for frame in frames:
                self._bus.send(to_message(frame), _SEND_TIMEOUT_S)
            time.sleep(TURN_S)
            if self.bridge and (failure := self.bridge.failure):
                raise can.CanOperationError(failure)
            heard = drain(self._bus).messages
        return [frame for frame in map(to_frame, heard) if frame]

    def send_stop(self, frame: CanFrame) -> None:
        with suppress(can.CanError, OSError):  # the drive's guarding is what remains
            if self.bridge:
                self.bridge.send_urgent([to_message(frame)])
            else:
                self._bus.send(to_message(frame), _SEND_TIMEOUT_S)

    def write_outputs(self, bits: int) -> None:
        if self.bridge:
            with self.bridge.lock:
                self.bridge.session.write_outputs(bits)


def open_bus(port: str, interface: str = BRIDGE) -> can.BusABC:
    if interface == BRIDGE:
        try:
            return McuBus(port)
        except can.CanError as error:
            raise UnavailableError(str(error)) from None
    return open_adapter(interface, port, bitrate=CAN_BIT_RATE)
