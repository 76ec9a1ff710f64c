"""Filling the schedule's slots with frames."""

import math
from collections import deque
from collections.abc import Callable

from uavsim.chassis import cia
from uavsim.chassis.devices import Device, Drive
from uavsim.chassis.frames import CanFrame
from uavsim.chassis.profile import ChassisProfile
from uavsim.chassis.readings import Readings
from uavsim.chassis.schedule import guard_slots, motion_slots
from uavsim.control.wheel_kinematics import WheelTargets

# Set-up has told each drive to quick-stop on the first. The second brings the feedback back, so
# that odometry sees the braking.
STOP_ALL = (cia.nmt(cia.STOP_NODE), cia.nmt(cia.START))
_RESET_FOR_S = 0.5


class Sender:
    def __init__(self, profile: ChassisProfile, readings: Readings) -> None:
        self._arms, self._readings = profile.clamps, readings
        self._guard_slots = guard_slots(profile.guarding.period_ms / 1000, len(readings.drives))
        self._motion_slots = motion_slots()
        self._turns = deque(readings.devices)
        self._owed_a_stop: deque[Drive] = deque()
        self._reset_until_s = -math.inf

    @property
    def stopping(self) -> bool:
        return bool(self._owed_a_stop)

    def stop(self) -> list[CanFrame]:
        """The frames to send at once. Each drive's own quick stop follows, in case they fail."""
        self._owed_a_stop = deque(self._readings.drives)
        return list(STOP_ALL)

    def reset_faults(self, now_s: float) -> None:
        self._reset_until_s = now_s + _RESET_FOR_S

    def disabled(self, now_s: float) -> list[CanFrame]:
        """Stops, set-up and fault resets share all the slots that guarding leaves."""
        frames, free = [], len(self._motion_slots.due(now_s))
        for place in self._guard_slots.due(now_s):
            drive = self._readings.drives[place]
            if drive.set_up:
                frames.append(drive.guard_request())
            else:
                free += 1
        while free and self._owed_a_stop:
            drive = self._owed_a_stop.popleft()
            if drive.set_up:  # or else its layout is in doubt, and set-up stops it by SDO
                frames.append(drive.quick_stop())
                free -= 1
        return frames + self._in_turn(free, lambda device: self._upkeep(device, now_s))

    def enabling(self, now_s: float) -> list[CanFrame]:
        self._reset_until_s = -math.inf
        return self._guarding(now_s) + self._in_turn(len(self._motion_slots.due(now_s)), _power_up)

    def enabled(self, now_s: float, targets: WheelTargets, clamp: bool | None) -> list[CanFrame]:
        motion = [self._motion(place, targets, clamp) for place in self._motion_slots.due(now_s)]
        return motion + self._guarding(now_s)

    def _guarding(self, now_s: float) -> list[CanFrame]:
        drives = self._readings.drives
        return [drives[place].guard_request() for place in self._guard_slots.due(now_s)]

    def _motion(self, place: int, targets: WheelTargets, clamp: bool | None) -> CanFrame:
        readings = self._readings
        drive, (role, which) = readings.drives[place], divmod(place, len(readings.traction))
        if role == 0:
            return drive.run(round(targets.speeds_mps[which] * readings.units_per_mps[which]))
        if role == 1:
            return drive.run(readings.steering_counts(which, targets.angles_rad[which]))
        return drive.halt() if clamp is None else drive.run(self._arms[which].counts(float(clamp)))

    def _upkeep(self, device: Device, now_s: float) -> CanFrame | None:
        if not device.set_up:
            return device.setup_frame(now_s)
        if isinstance(device, Drive):
            if device.state in (cia.ENABLED, cia.SWITCHED_ON):
                return device.quick_stop()
            if device.state == cia.FAULT and now_s < self._reset_until_s:
                return device.reset_fault()
        return None

    def _in_turn(self, free: int, frame_for: Callable[[Device], CanFrame | None]) -> list[CanFrame]:
        frames: list[CanFrame] = []
        for _ in range(len(self._turns)):
            if len(frames) == free:
                break
            if frame := frame_for(self._turns[0]):
                frames.append(frame)
            self._turns.rotate(-1)
        return frames


def _power_up(device: Device) -> CanFrame | None:
    return device.power_up() if isinstance(device, Drive) and device.state != cia.ENABLED else None
