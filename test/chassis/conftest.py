"""The driver and the emulated drives, joined by a bus that can lose frames, on a tiny plant."""

import math

import pytest

from support.profiles import changed_profile
from uavsim.chassis.driver import ChassisDriver
from uavsim.chassis.emulated_drives import EmulatedDrives
from uavsim.chassis.profile_files import load_profile
from uavsim.control.messages import ALIGN, MOVE, ChassisCommand
from uavsim.geometry.planar import Twist2D

TICK_MS = 10


def towards(value, target, stride):
    return (
        target if abs(target - value) <= stride else value + math.copysign(stride, target - value)
    )


class Rig:
    """Frames to the drives take one step. `passes(frame, to_drives)` may drop or change any."""

    def __init__(self, profile, emulated=True, step_ms=10, real_profile=None, angle_rad=0.0):
        self.driver = ChassisDriver(profile, emulated=emulated)
        self.drives = EmulatedDrives(real_profile or profile)
        self.angles_rad, self.speeds_mps, self.clamp = [angle_rad] * 4, [0.0] * 4, 0.0
        self.now_ms, self.step_ms = 0, step_ms
        self.command, self.link_failure, self.host_alive = None, "", True
        self.passes = lambda frame, to_drives: frame
        self.sent, self.heard, self.urgent, self._in_flight = [], [], [], []

    @property
    def now_s(self):
        return self.now_ms / 1000

    def step(self):
        self.now_ms += self.step_ms
        now_s, replies = self.now_s, []
        for frame in self._in_flight:
            if frame := self.passes(frame, True):
                replies += self.drives.receive(frame, now_s)
        self._in_flight = []
        if self.now_ms % TICK_MS == 0:
            self._move()
            self.drives.sense(self.angles_rad, self.speeds_mps, self.clamp)
            replies += self.drives.update(now_s)
        self.heard += replies
        if not self.host_alive:
            return
        self.driver.link_changed(self.link_failure, now_s)
        for frame in replies:
            if frame := self.passes(frame, False):
                self.driver.receive(frame, now_s)
        if self.command and self.now_ms % 20 == 0:
            self.driver.command(self.command, now_s)
        self._in_flight, urgent = self.driver.update(now_s)
        self.sent += [(self.now_ms, frame) for frame in self._in_flight]
        if urgent:
            self.urgent.append(self._in_flight)

    def run(self, duration_s):
        for _ in range(round(duration_s * 1000 / self.step_ms)):
            self.step()
        return self

    def until(self, condition, limit_s=5.0):
        end_s = self.now_s + limit_s
        while not condition():
            assert self.now_s < end_s, self.driver.status()
            self.step()
        return self

    def feedback(self):
        return self.driver.feedback(self.now_s)

    def connect(self):
        return self.until(lambda: self.driver.status().ready)

    def enable(self):
        assert self.connect().driver.enable(self.now_s) == ""
        return self.until(lambda: self.driver.status().state == "enabled")

    def drive(self, twist=Twist2D(0.8), beta_rad=0.0, number=1):
        self.enable().command = ChassisCommand(ALIGN, beta_rad, twist, number=number)
        self.until(lambda: self.feedback().aligned)
        self.command = self.command._replace(mode=MOVE)
        return self.run(0.6)

    def _move(self):
        asked = self.drives
        pairs = zip(self.angles_rad, asked.wheel_angles_rad, strict=True)
        self.angles_rad = [towards(*pair, math.radians(0.9)) for pair in pairs]
        pairs = zip(self.speeds_mps, asked.wheel_speeds_mps, strict=True)
        self.speeds_mps = [towards(*pair, 0.02) for pair in pairs]
        self.clamp = min(max(self.clamp + 0.005 * asked.clamp_speed, 0.0), 1.0)


@pytest.fixture(scope="session")
def profile():
    return load_profile("parking-robot")


@pytest.fixture
def make_rig(profile):
    return lambda own=profile, **options: Rig(own, **options)


@pytest.fixture
def rig(make_rig):
    return make_rig()


@pytest.fixture
def changed():
    return changed_profile
