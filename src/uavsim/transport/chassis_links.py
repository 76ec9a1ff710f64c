"""The driver on a real line: the MCU bridge's serial port, or any python-can adapter."""

import contextlib
import math
import time
from abc import ABC, abstractmethod

import can

from uavsim.chassis.battery import BatteryReading
from uavsim.chassis.bridged import BridgedDriver
from uavsim.chassis.driver import ChassisDriver
from uavsim.chassis.mcu.protocol import CAN_BIT_RATE
from uavsim.chassis.profile import ChassisProfile
from uavsim.errors import UnavailableError
from uavsim.transport.can_adapter import bus_failures, drain, open_adapter
from uavsim.transport.can_messages import to_frame, to_message
from uavsim.transport.serial_port import SerialPort

POLL_PERIOD_S = 0.005
_REOPEN_S = 0.5
_STOPPING_S = 0.15


class ChassisLink(ABC):
    """A driver with its line. Opening raises `UnavailableError`; a lost line is reopened."""

    driver: ChassisDriver

    def __init__(self) -> None:
        self._lost_s: float | None = None
        self._open(time.monotonic())

    @property
    def battery(self) -> BatteryReading | None:
        return None

    def counters(self) -> dict[str, int]:
        return {}

    def poll(self, now_s: float) -> None:
        """Call it every `POLL_PERIOD_S`."""
        try:
            if self._lost_s is not None and now_s - self._lost_s >= _REOPEN_S:
                self._open(now_s)
                self._lost_s = None
            if self._lost_s is None:
                self._exchange(now_s)
                return
        except UnavailableError as error:
            self._close()
            self._lost_s = now_s
            self.driver.link_changed(str(error), now_s)
        self.driver.update(now_s)

    def close(self) -> None:
        """Stops the drives first, and waits until the enable output has been released."""
        until_s = time.monotonic() + _STOPPING_S
        self.driver.stop("the driver is shutting down", time.monotonic())
        while self._lost_s is None and (now_s := time.monotonic()) < until_s:
            if self._awaits_release():
                until_s = now_s + _STOPPING_S
            self.poll(now_s)
            time.sleep(POLL_PERIOD_S)
        self._close()
        self._lost_s = math.inf

    def _awaits_release(self) -> bool:
        return False

    @abstractmethod
    def _open(self, now_s: float) -> None: ...

    @abstractmethod
    def _exchange(self, now_s: float) -> None: ...

    @abstractmethod
    def _close(self) -> None: ...


class BridgeLink(ChassisLink):
    emulated = False

    def __init__(self, port: str, profile: ChassisProfile) -> None:
        self._name, self._bridged = port, BridgedDriver(profile, emulated=self.emulated)
        self.driver = self._bridged.driver
        super().__init__()

    @property
    def battery(self) -> BatteryReading | None:
        return self._bridged.battery.reading

    def counters(self) -> dict[str, int]:
        return self._bridged.session.counters._asdict()

    def _awaits_release(self) -> bool:
        return bool(self.driver.outputs)

    def _open(self, now_s: float) -> None:
        self._port = SerialPort(self._name)
        self._bridged.session.restart(now_s)

    def _exchange(self, now_s: float) -> None:
        self._bridged.receive(self._port.read(), now_s)
        for packet in self._bridged.update(now_s):
            self._port.write(packet)

    def _close(self) -> None:
        self._port.close()


class AdapterLink(ChassisLink):
    """The driver on a plain CAN adapter, which has no battery port or digital outputs."""

    def __init__(self, interface: str, channel: str, profile: ChassisProfile) -> None:
        self._interface, self._channel = interface, channel
        self.driver = ChassisDriver(profile, emulated=False)
        super().__init__()

    def _open(self, now_s: float) -> None:
        self._bus = open_adapter(self._interface, self._channel, bitrate=CAN_BIT_RATE)

    def _exchange(self, now_s: float) -> None:
        self.driver.link_changed("", now_s)
        with bus_failures("the CAN adapter failed"):
            for message in drain(self._bus).messages:
                if frame := to_frame(message):
                    self.driver.receive(frame, now_s)
            for frame in self.driver.update(now_s).frames:
                self._bus.send(to_message(frame), POLL_PERIOD_S)

    def _close(self) -> None:
        with contextlib.suppress(can.CanError, OSError):
            self._bus.shutdown()
