"""An emulated MCU on a real port, in real time."""

import threading
import time

from chassis.mcu.bench import Echoes
from uavsim.chassis.mcu import session
from uavsim.chassis.mcu.emulator import McuEmulator

PATIENCE_S = 30


def forgive_stalls(monkeypatch):
    """Where silence is not the point: on a loaded machine the emulator's thread may be late."""
    for name in ("SILENCE_S", "REPLY_TIMEOUT_S", "MOST_WAIT_S"):
        monkeypatch.setattr(session, name, PATIENCE_S)
    monkeypatch.setattr("uavsim.transport.serial_port.WRITE_TIMEOUT_S", PATIENCE_S)


def eventually(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s
        time.sleep(0.002)
    return result


class ServedMcu:
    def __init__(self, port):
        self.port = port
        self.devices = Echoes()
        self.emulator = McuEmulator(self.devices, {3: bytes.upper})
        self.lock = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def inject(self, fault, duration_s=0.0):
        with self.lock:
            self.emulator.inject(fault, time.monotonic(), duration_s)

    def broadcast(self, frame):
        with self.lock:
            self.devices.unasked.append(frame)

    def close(self):
        self._closing.set()
        self._thread.join()
        self.port.close()

    def _serve(self):
        while not self._closing.wait(0.001):
            with self.lock:
                now_s = time.monotonic()
                answer = self.emulator.receive(self.port.read(), now_s)
                self.port.write(answer + self.emulator.update(now_s))
