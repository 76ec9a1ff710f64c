"""The driver on the line of an emulated MCU, which needs no person and no verified profile.

A scene names that line, and a scene can be stale or played from a bag. Behind a pseudo-terminal
there may then be a real chassis. So nothing but a question is sent until the emulator has answered.
"""

import contextlib
import math
import os
import re

from uavsim.chassis.mcu import protocol
from uavsim.chassis.mcu.packets import Parser, encode
from uavsim.chassis.mcu.startup import RETRY_S
from uavsim.chassis.profile import ChassisProfile
from uavsim.errors import UnavailableError
from uavsim.transport.chassis_links import BridgeLink

_PSEUDO_TERMINAL = re.compile(r"/dev/pts/[0-9]+")
_QUESTION = encode(protocol.VERSION, 1)


class EmulatedLink(BridgeLink):
    emulated = True

    def __init__(self, port: str, profile: ChassisProfile) -> None:
        if not _PSEUDO_TERMINAL.fullmatch(port):
            raise UnavailableError(f"{port} is no pseudo-terminal, so no emulated MCU is on it")
        super().__init__(port, profile)
        # Or a killed simulator's number would go to the next terminal, and we would open that.
        self._pin = contextlib.ExitStack()
        with contextlib.suppress(OSError):
            self._pin.callback(os.close, os.open(port, os.O_RDONLY | os.O_NOCTTY))

    def close(self) -> None:
        with self._pin:
            super().close()

    def _awaits_release(self) -> bool:
        return False  # emulated drives ignore the output, and a reset must not wait for it

    def _open(self, now_s: float) -> None:
        super()._open(now_s)
        self._answers, self._asked_s, self._is_emulator = Parser(), -math.inf, False

    def _exchange(self, now_s: float) -> None:
        if self._is_emulator:
            super()._exchange(now_s)
            return
        self._is_emulator = any(
            packet.command == protocol.VERSION | protocol.REPLY
            and packet.body.startswith(protocol.EMULATOR_PRODUCT)
            for packet in self._answers.feed(self._port.read())
        )
        if not self._is_emulator and now_s - self._asked_s >= RETRY_S:
            self._asked_s = now_s
            self._port.write(_QUESTION)
        self.driver.link_changed(f"uavsim's emulator has not answered on {self._name}", now_s)
        self.driver.update(now_s)
