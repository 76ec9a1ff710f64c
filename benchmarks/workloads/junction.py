"""The shipped junctions, and two ways to put ten times as many cars on the managed one."""

import json
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.brief import sized
from benchmarks.worker import Lap
from uavsim.behavior.participant import BehaviorParticipant
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.sim.records import TICKS_PER_S

SIGNAL_S = 600
_TURNS, _TURN_S = sized((12, 10), (1, 1))
_APART_M = 1000  # out of each other's radio range
_SIDE_BY_SIDE = {
    "world": {
        "tracks": [
            {"name": f"j{n}", "trackId": "track.intersection.v1", "offset": [n * _APART_M, 0]}
            for n in range(1, 10)
        ]
    },
    "scenario": {
        "rsu_list": [{"id": n, "behavior_services": [{"type": "aim_server"}]} for n in range(1, 11)]
    },
}
_LONG_ARMS = {"world": {"params": {"intersection.arm_length_m": 1400}}}


class _Run:
    def __init__(self, changes: dict, fill_s: int) -> None:
        runtime = Runtime()
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "junction.yaml")
            file.write_text(json.dumps({"include": "intersection-aim", **changes}))
            load_scenario(str(file)).start(runtime)
        self.scene, self.cars, self.spent_s = runtime.scene, [], 0.0
        self.advance(fill_s)
        self.cars, self.spent_s = [], 0.0

    def advance(self, seconds: int) -> None:
        scene, start_s = self.scene, time.perf_counter()
        for _ in range(seconds):
            finish(scene.advance(TICKS_PER_S))
            self.cars.append(len(scene.participants.find(BehaviorParticipant).traffic.on_road))
        self.spent_s += time.perf_counter() - start_s

    def figures(self) -> tuple[float, float]:
        results = self.scene.participants.find(BehaviorParticipant).metrics()
        if results["service_failures"] or results["vehicles"]["stranded"]:
            raise RuntimeError("traffic broke down, so this is not the work that the row names")
        return len(self.cars) / self.spent_s, statistics.fmean(self.cars)


def speeds_and_cars() -> list[tuple[float, float]]:
    """Multiples of real time and mean numbers of cars: as shipped, side by side, with long arms."""
    shipped, *larger = (
        _Run(changes, sized(fill_s, 10))
        for changes, fill_s in (({}, 30), (_SIDE_BY_SIDE, 30), (_LONG_ARMS, 260))
    )
    for _ in range(_TURNS):
        shipped.advance(5 * _TURN_S)
        for run in larger:
            run.advance(_TURN_S)
    return [run.figures() for run in (shipped, *larger)]


def _run_signal() -> Runtime:
    load_scenario("intersection-signal").start(runtime := Runtime())
    finish(runtime.scene.advance(SIGNAL_S * TICKS_PER_S))
    return runtime


def signal_arrivals() -> list[tuple[float, str, str]]:
    rows = _run_signal().scene.participants.find(BehaviorParticipant).score.rows()
    return sorted((row["due_s"], row["from"], row["to"]) for row in rows)


def signal() -> Lap:
    """A lap counts its simulated seconds."""
    return lambda: _run_signal() and SIGNAL_S
