"""An emulated chassis on blocks, served in real time."""

import math
import time
from functools import partial

from uavsim.chassis.emulated_drives import EmulatedDrives, battery_reply
from uavsim.chassis.frames import CanDevices, CanFrame
from uavsim.chassis.mcu.emulator import McuEmulator
from uavsim.chassis.profile import ChassisProfile
from uavsim.transport.emulator_port import EmulatorPort

_STEP_S = 0.002
_LONGEST_ARM_STEP_S = 0.01  # with longer strides the arms would hunt around their goal


class FreeChassis:
    """Each motor does as it is asked, and nothing else moves."""

    def __init__(self, profile: ChassisProfile) -> None:
        self.drives = EmulatedDrives(profile)
        self.angles_rad = self.drives.wheel_angles_rad
        self.rolled_m = [0.0] * len(profile.wheels)
        self.clamp_position = 0.0
        self._profile = profile
        self._updated_s = math.inf

    def receive(self, frame: CanFrame, now_s: float) -> list[CanFrame]:
        return self.drives.receive(frame, now_s)

    def update(self, now_s: float) -> list[CanFrame]:
        drives = self.drives
        step_s, self._updated_s = max(now_s - self._updated_s, 0.0), now_s
        self.angles_rad, speeds_mps = drives.wheel_angles_rad, drives.wheel_speeds_mps
        for wheel, speed_mps in enumerate(speeds_mps):
            self.rolled_m[wheel] += speed_mps * step_s
        stride = min(step_s, _LONGEST_ARM_STEP_S) / self._profile.motion.clamp_travel_s
        self.clamp_position = min(max(self.clamp_position + drives.clamp_speed * stride, 0.0), 1.0)
        drives.sense(self.angles_rad, speeds_mps, self.clamp_position)
        return drives.update(now_s)

    def describe(self) -> str:
        """What an engineer would see and measure."""
        angles = " ".join(f"{math.degrees(angle_rad):z6.1f}" for angle_rad in self.angles_rad)
        rolled = " ".join(f"{rolled_m:z6.3f}" for rolled_m in self.rolled_m)
        return f"steered {angles} deg | rolled {rolled} m | arms {self.clamp_position:.1%} closed"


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
