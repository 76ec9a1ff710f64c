"""Serving an emulated MCU in real time."""

import time
from functools import partial

from uavsim.chassis.emulated_drives import battery_reply
from uavsim.chassis.frames import CanDevices
from uavsim.chassis.mcu.emulator import McuEmulator
from uavsim.chassis.profile import ChassisProfile
from uavsim.transport.emulator_port import EmulatorPort

_STEP_S = 0.002


class ServedMcu:
    def __init__(self, port: EmulatorPort, devices: CanDevices, profile: ChassisProfile) -> None:
        self.mcu = McuEmulator(devices, {profile.battery.port: partial(battery_reply, profile)})
        self._port = port

    def serve(self, duration_s: float) -> None:
        end_s = time.monotonic() + duration_s
        while (now_s := time.monotonic()) < end_s:
            answer = self.mcu.receive(self._port.read(), now_s)
            self._port.write(answer + self.mcu.update(now_s))
            time.sleep(_STEP_S)
