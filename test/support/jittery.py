"""Random delays for controllers: inside a class, or from outside for any node."""

import contextlib
import os
import random
import runpy
import signal
import threading
import time
from pathlib import Path

Pilot = runpy.run_path(str(Path(__file__).parents[2] / "examples/pilot.py"))["Pilot"]


class JitteryPilot(Pilot):
    """The example's pilot, slow by a random amount, and steered a little by its pixels."""

    def __init__(self):
        self.calls = 0

    def control(self, inputs):
        self.calls += 1
        # Now and then long enough that the runtime asks again.
        time.sleep(0.3 if random.random() < 0.01 else random.uniform(0, 0.008))
        if (command := super().control(inputs)) is None:
            return None
        nudge = (sum(inputs.percepts.frame.data[::7]) + self.calls) % 100 / 1000
        return command._replace(
            twist=command.twist._replace(yaw_rate_radps=command.twist.yaw_rate_radps + nudge)
        )


@contextlib.contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


@contextlib.contextmanager
def jitter(*pids):
    """Freeze each process again and again, unseeded. Gives the delays so far, by process."""
    delays_s, stop = {pid: [] for pid in pids}, threading.Event()

    def disturb(pid):
        # Densely at first, so that a short run gets its share and a long one still ends soon.
        while not stop.wait(random.uniform(0, min(0.01 + 0.004 * len(delays_s[pid]), 0.3))):
            # The third and some later ones are so long that the runtime asks again.
            is_long = len(delays_s[pid]) == 2 or random.random() < 0.01
            delays_s[pid].append(0.45 if is_long else random.uniform(0, 0.015))
            with frozen(pid):
                time.sleep(delays_s[pid][-1])

    threads = [threading.Thread(target=disturb, args=[pid]) for pid in pids]
    for thread in threads:
        thread.start()
    try:
        yield delays_s
    finally:
        stop.set()
        for thread in threads:
            thread.join()
