"""A chassis on blocks, reached in simulated time or through a real port."""

import threading
from contextlib import contextmanager

from support.profiles import SHIPPED
from uavsim.chassis import cia
from uavsim.commissioning.emulate import FreeChassis, ServedMcu
from uavsim.commissioning.link import TURN_S
from uavsim.errors import UnavailableError
from uavsim.transport.emulator_port import PtyPort


class WatchedChassis(FreeChassis):
    """Keeps each frame that reaches the drives."""

    def __init__(self, profile=SHIPPED):
        super().__init__(profile)
        self.received = []

    def receive(self, frame, now_s):
        self.received.append(frame)
        return super().receive(frame, now_s)

    @property
    def pose(self):
        return (*self.rolled_m, *self.angles_rad, self.clamp_position)

    @property
    def commanded_nodes(self):
        commands = (frame for frame in self.received if frame.id & cia.SERVICE_MASK == cia.COMMAND)
        return {frame.id & cia.NODE_MASK for frame in commands}

    def is_stopped(self, node):
        """It was enabled, and is no longer."""
        return self.drives.stopping_since_s()[node] is not None


class SimulatedLink:
    def __init__(self, profile=SHIPPED):
        self.chassis = WatchedChassis(profile)
        self.time_s, self.outputs, self.failure = 0.0, 0, ""
        self.passes = lambda frame: True
        self._heard = []

    def now_s(self):
        return self.time_s

    def turn(self, frames=()):
        if self.failure:
            self.wait(TURN_S)
            raise UnavailableError(self.failure)
        for frame in frames:
            self.send_stop(frame)
        self.wait(TURN_S)
        heard, self._heard = self._heard, []
        return heard

    def send_stop(self, frame):
        if not self.failure and self.passes(frame):
            self._heard += self.chassis.receive(frame, self.time_s)

    def write_outputs(self, bits):
        self.outputs = bits

    def wait(self, duration_s):
        for _ in range(round(duration_s / TURN_S)):
            self.time_s += TURN_S
            self._heard += self.chassis.update(self.time_s)


@contextmanager
def repeating(step):
    done = threading.Event()

    def repeat():
        while not done.is_set():
            step()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def served(chassis):
    """Gives the port's name and the MCU."""
    with PtyPort() as port:
        server = ServedMcu(port, chassis, SHIPPED)
        with repeating(lambda: server.serve(0.02)):
            yield port.name, server.mcu
