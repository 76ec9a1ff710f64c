"""A session wired to an emulated MCU, on simulated time."""

from uavsim.chassis.frames import CanFrame
from uavsim.chassis.mcu.emulator import McuEmulator
from uavsim.chassis.mcu.packets import Parser
from uavsim.chassis.mcu.session import McuSession

STOP = [CanFrame(0x200 + node, b"\x02\x00") for node in range(1, 11)]
MOTION = [CanFrame(0x200 + node, b"\x0f\x00\x01\x02\x03\x04") for node in range(1, 11)]
GUARDS = [CanFrame(0x700 + node, b"\x00", remote=True) for node in range(1, 11)]


class Echoes:
    """Devices that answer every frame with its data, on the id 0x80 above."""

    def __init__(self):
        self.heard = []
        self.unasked = []
        self.updates = 0

    def receive(self, frame, now_s):
        self.heard.append(frame)
        return [CanFrame(frame.id + 0x80 & 0x7FF, frame.data)]

    def update(self, now_s):
        self.updates += 1
        frames, self.unasked = self.unasked, []
        return frames


class Bench:
    """The MCU's answers reach the session one step later."""

    def __init__(self, step_ms=10, old_firmware=False):
        self.devices = Echoes()
        self.mcu = McuEmulator(self.devices, {3: bytes.upper}, old_firmware)
        self.session = McuSession()
        self.step_ms = step_ms
        self.now_ms = 0
        self.loaded = False  # 450 frames a second
        self.written = []  # (time in ms, bytes)
        self.received = []
        self.to_mcu = self.to_host = lambda data: data
        self._answers = b""

    @property
    def now_s(self):
        return self.now_ms / 1000

    def commands(self):
        return [Parser().feed(packet)[0].command for _, packet in self.written]

    def step(self):
        self.now_ms += self.step_ms
        self.received += self.session.receive(self.to_host(self._answers), self.now_s)
        for frames, period_ms in (MOTION, 40), (GUARDS, 50):
            if self.loaded and self.now_ms % period_ms < self.step_ms:
                self.session.send(frames, self.now_s)
        self._answers = self.mcu.update(self.now_s)
        for packet in self.session.update(self.now_s):
            self.written.append((self.now_ms, packet))
            self._answers += self.mcu.receive(self.to_mcu(packet), self.now_s)

    def run(self, duration_ms):
        for _ in range(duration_ms // self.step_ms):
            self.step()
        return self

    def until(self, condition, limit_ms=2000):
        """How many milliseconds it took."""
        start_ms = self.now_ms
        while not condition():
            assert self.now_ms - start_ms < limit_ms, self.session.failure
            self.step()
        return self.now_ms - start_ms

    def start(self, loaded=False):
        self.until(lambda: self.session.ready)
        self.loaded = loaded
        return self.run(200)
