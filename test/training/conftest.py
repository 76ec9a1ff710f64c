from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="session")
def clip():
    """The expert's drive round a left and a right corner to the goal, a frame each 0.14 s."""
    with np.load(Path(__file__).parents[1] / "data/observations-v1.npz") as stored:
        assert stored["version"] == 1
        return dict(stored)


@pytest.fixture(scope="session")
def replay(clip):
    """The autopilot's decision and probabilities at each of the clip's frames."""
    from uavsim.autopilot.params import AutopilotParams
    from uavsim.autopilot.pilot import Pilot
    from uavsim.sim.descriptors import RANGE_KEY

    def run(policy):
        pilot = Pilot(policy, AutopilotParams.parse({"autopilot.safety": "false"}))
        frames = enumerate(zip(clip["frames"], clip["ranges_m"], strict=True))
        return [
            (pilot.step(0.14 * step, rgb, {RANGE_KEY: range_m}), pilot.status.probabilities)
            for step, (rgb, range_m) in frames
        ]

    return run
