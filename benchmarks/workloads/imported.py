"""Scenes whose worlds come from users' files."""

import os
import time
from pathlib import Path

import numpy as np

from benchmarks.resident import peak_mb, resident_mb
from benchmarks.worker import Lap
from uavsim.geometry.pose import Twist
from uavsim.scenario.format.loader import load_trusted_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.sim.catalog import Catalog
from uavsim.sim.command import STOP, Command, Order
from uavsim.sim.records import TICK_S

_STEP_TICKS = 5  # Nav2's controller runs at 20 Hz
_STEPS = 1200
_CLEAR_M = 0.6
_AHEAD, _TURN = Command(twist=Twist(0.26)), Command(twist=Twist(yaw_rate_radps=1.0))


def wander(scenario: Path) -> Lap:
    """Drive on until the lidar sees something ahead, then turn. A lap counts its ticks."""
    no_pictures = {"camera.enabled": "false", "depth.enabled": "false"}
    runtime = Runtime(Catalog(), {"sim.step_s": str(_STEP_TICKS * TICK_S), **no_pictures})
    load_trusted_scenario(str(scenario)).start(runtime)

    def lap() -> int:
        command = STOP
        for _ in range(_STEPS):
            scan = finish(runtime.step([Order(command)], 0.0)).agents[0].percepts.scan
            ranges_m = np.asarray(scan.ranges_m)
            is_ahead = np.cos(scan.first_angle_rad + scan.step_rad * np.arange(len(ranges_m))) > 0.7
            command = _AHEAD if ranges_m[is_ahead].min() > _CLEAR_M else _TURN
        return _STEPS * _STEP_TICKS

    return lap


def _first_step(scenario: Path) -> Runtime:
    runtime = Runtime()
    load_trusted_scenario(str(scenario)).start(runtime)
    finish(runtime.step([Order(STOP)], 0.0))
    return runtime


def load(warm_up: Path, scenario: Path) -> tuple[float, float, float]:
    """Processor seconds until the first frame and scan, and the MB added at the peak and kept."""
    _first_step(warm_up)
    before_mb, start_s = resident_mb(os.getpid()), time.process_time()
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    runtime = _first_step(scenario)
    load_s = time.process_time() - start_s
    added_mb = peak_mb(os.getpid()) - before_mb, resident_mb(os.getpid()) - before_mb
    runtime.close()
    return load_s, *added_mb
