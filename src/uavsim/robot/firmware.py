"""How a KS0223's firmware takes what it reads from its command connection."""

import math
import re

from uavsim.robot.protocol import CAMERA_COMMANDS, CAMERA_STOP, DRIVE_COMMANDS, STOP

SILENCE_S = 0.45
_LONGEST_PULSE_MS = 2000
_PULSE = re.compile(r"(\w+)#([0-9]{1,9})")


class Firmware:
    """Stock, it obeys a read that is exactly one command, until the next.

    Patched, it splits a read, takes pulses such as `DirForward#200`, and stops in a silence.
    """

    def __init__(self, *, is_patched: bool) -> None:
        self._is_patched = is_patched
        self._drive, self._until_s = STOP, math.inf
        self.camera = CAMERA_STOP

    def drive(self, now_s: float) -> str:
        return self._drive if now_s < self._until_s else STOP

    def read(self, data: bytes, now_s: float) -> None:
        text = data.decode(errors="replace")
        if not self._is_patched:
            self._obey(text, math.inf)
            return
        for part in map(str.strip, re.split(r"[;|\n]", text)):
            if pulse := _PULSE.fullmatch(part):
                self._obey(pulse[1], now_s + min(int(pulse[2]), _LONGEST_PULSE_MS) / 1000)
            else:
                self._obey(part, now_s + SILENCE_S)

    def _obey(self, command: str, until_s: float) -> None:
        if command in DRIVE_COMMANDS:
            self._drive, self._until_s = command, until_s
        elif command in CAMERA_COMMANDS:
            self.camera = command
