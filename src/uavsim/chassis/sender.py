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
from uavsim.control.messages import ROUNDING_S
from uavsim.control.wheel_kinematics import WheelTargets

_QUICK_STOP_EVERY_S = 0.002  # the bridge's pace: odometry is blind until the last is out
_MOST_QUICK_STOPS_AT_ONCE = 5
_RESET_FOR_S = 0.5


class Sender:
    def __init__(self, profile: ChassisProfile, readings: Readings) -> None:
        self._arms, self._readings = profile.clamps, readings
        self._guard_slots = guard_slots(profile.guarding.period_ms / 1000, len(readings.drives))
        self._motion_slots = motion_slots()
        self._turns = deque(readings.devices)
        self._owed_a_stop: deque[Drive] = deque()
        self._stopped_s: float | None = None  # from an NMT stop until the start that follows it
        self._borrowed_slots = 0  # a stop sends faster than the schedule
        self._reset_until_s = -math.inf

    @property
    def stopping(self) -> bool:
        return self._stopped_s is not None

    def stop(self, now_s: float) -> list[CanFrame]:
        """The frame to send at once. Set-up has told each drive to quick-stop on it."""
        self._owed_a_stop, self._stopped_s = deque(self._readings.drives), now_s
        self._excuse_pdos(now_s)
        return [cia.nmt(cia.STOP_NODE)]

    def reset_faults(self, now_s: float) -> None:
        self._reset_until_s = now_s + _RESET_FOR_S

    def disabled(self, now_s: float) -> list[CanFrame]:
        """Set-up and fault resets share all the slots that guarding leaves, once a stop is over."""
        frames, free = [], len(self._motion_slots.due(now_s))
        if self._stopped_s is not None:  # guarding catches up afterwards
            frames = self._finish_stop(now_s - self._stopped_s, now_s)
            self._borrowed_slots = max(self._borrowed_slots + len(frames) - free, 0)
            return frames
        for place in self._guard_slots.due(now_s):
            drive = self._readings.drives[place]
            if drive.set_up:
                frames.append(drive.guard_request(now_s))
            else:
                free += 1
        repaid = min(free, self._borrowed_slots)
        free, self._borrowed_slots = free - repaid, self._borrowed_slots - repaid
        return frames + self._in_turn(free, lambda device: self._upkeep(device, now_s))

    def enabling(self, now_s: float) -> list[CanFrame]:
        self._reset_until_s = -math.inf
        return self._guarding(now_s) + self._in_turn(len(self._motion_slots.due(now_s)), _power_up)

    def enabled(self, now_s: float, targets: WheelTargets, clamp: bool | None) -> list[CanFrame]:
        motion = [self._motion(place, targets, clamp) for place in self._motion_slots.due(now_s)]
        return motion + self._guarding(now_s)

    def _finish_stop(self, stopped_for_s: float, now_s: float) -> list[CanFrame]:
        """Each drive's own quick stop, and then the NMT start that brings the feedback back.

        A node keeps only the last NMT command of its cycle, so a start can undo a stop. But such
        a node has stayed operational, and takes the quick stop, however the link bunches frames.
        """
        self._excuse_pdos(now_s)
        owed = self._owed_a_stop
        done = len(self._readings.drives) - len(owed)
        due = int((stopped_for_s + ROUNDING_S) / _QUICK_STOP_EVERY_S) - done
        drives = [owed.popleft() for _ in range(min(due, len(owed), _MOST_QUICK_STOPS_AT_ONCE))]
        # The layout of any other is in doubt, and set-up stops it by SDO.
        frames = [drive.quick_stop() for drive in drives if drive.set_up]
        if not owed:
            frames.append(cia.nmt(cia.START))
            self._stopped_s = None
        return frames

    def _excuse_pdos(self, now_s: float) -> None:
        for device in self._readings.devices:
            device.excuse_pdos(now_s)

    def _guarding(self, now_s: float) -> list[CanFrame]:
        drives = self._readings.drives
        return [drives[place].guard_request(now_s) for place in self._guard_slots.due(now_s)]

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
