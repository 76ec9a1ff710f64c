"""The example's pilot, slow by a random amount, and steered a little by its pixels."""

import random
import runpy
import time
from pathlib import Path

Pilot = runpy.run_path(str(Path(__file__).parents[2] / "examples/pilot.py"))["Pilot"]


class JitteryPilot(Pilot):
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
