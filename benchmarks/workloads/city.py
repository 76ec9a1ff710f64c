"""A grid of signalised streets in SUMO's traffic, a tenth of it connected."""

import itertools
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import sumo

from benchmarks.brief import sized
from uavsim.behavior import BehaviorServiceRegistry, ServiceState, TransportMessage
from uavsim.behavior.participant import BehaviorParticipant
from uavsim.behavior.services.movement_controller import movement_request
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.sim.records import TICKS_PER_S

_SIDE, _BLOCK_M, _ROUTE_BLOCKS = 10, 200, 14
_FILL_S, _TURNS, _TURN_S = sized((20, 6, 5), (1, 1, 1))
_SCENARIO = """
world: {network: grid.net.xml}
traffic: {routes: grid.rou.xml, connected_share: 0.1}
vehicle_base: {behavior_services: {beacon: {}}}
"""


@BehaviorServiceRegistry.register
class Beacon:
    """On every tick it broadcasts its speed, looks round, and asks for a speed that suits both."""

    service_type, priority = "beacon", 50

    def __init__(self) -> None:
        self.capability_bindings: dict = {}

    def on_attach(self, owner) -> None:
        self.owner = owner

    def process(self, messages):
        owner, name = self.owner, self.service_type
        speeds_mps = [one.payload for one in messages if isinstance(one.payload, float)]
        speeds_mps += (one.speed_mps for one in owner.detections(50))
        own = TransportMessage(owner.id, name, "broadcast", name, owner.localization.speed_mps)
        return own, movement_request(owner.id, name, 9 + statistics.fmean([0, *speeds_mps]) / 2)

    def get_state(self) -> ServiceState:
        return ServiceState(self.service_type, self.owner.id)

    def on_detach(self) -> None:
        pass


def _route(draw: random.Random) -> str:
    way = [(draw.randrange(_SIDE), draw.randrange(_SIDE))]
    while len(way) <= _ROUTE_BLOCKS:
        x, y = way[-1]
        steps = ((x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1))
        inside = [one for one in steps if 0 <= min(one) <= max(one) < _SIDE]
        way.append(draw.choice([one for one in inside if one not in way[-2:]]))
    names = [f"{chr(ord('A') + x)}{y}" for x, y in way]
    return " ".join(map("".join, itertools.pairwise(names)))


class _Run:
    def __init__(self, folder: Path, count: int) -> None:
        draw, runtime = random.Random(0), Runtime()
        start = 'depart="0" departPos="random_free" departLane="best"'
        cars = (
            f'<vehicle id="{n}" {start}><route edges="{_route(draw)}"/></vehicle>'
            for n in range(count)
        )
        (folder / "grid.rou.xml").write_text(f"<routes>{''.join(cars)}</routes>")
        (folder / "grid.yaml").write_text(_SCENARIO)
        load_scenario(str(folder / "grid.yaml")).start(runtime)
        self.scene, self.spent_s = runtime.scene, 0.0
        self.behavior = self.scene.participants.find(BehaviorParticipant)
        finish(self.scene.advance(_FILL_S * TICKS_PER_S))

    def advance(self) -> None:
        start_s = time.perf_counter()
        finish(self.scene.advance(_TURN_S * TICKS_PER_S))
        self.spent_s += time.perf_counter() - start_s

    def figures(self) -> tuple[float, int, int]:
        if any(self.behavior.failures()):
            raise RuntimeError("traffic broke down, so this is not the work that the row names")
        counts = len(self.behavior.traffic.on_road), len(self.behavior.network.nodes)
        return _TURNS * _TURN_S / self.spent_s, *counts


def make_grid(folder: Path) -> None:
    options = f"--grid --grid.number {_SIDE} --grid.length {_BLOCK_M} -L 2 --tls.guess"
    command = [f"{sumo.SUMO_HOME}/bin/netgenerate", *options.split(), "-o", "grid.net.xml"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def speeds() -> list[tuple[float, int, int]]:
    """For 1,000 vehicles and for 100: times real time, vehicles, and connected ones."""
    with tempfile.TemporaryDirectory() as folder:
        make_grid(Path(folder))
        runs = [_Run(Path(folder), count) for count in sized((1000, 100), (40, 20))]
    for _ in range(_TURNS):
        for run in runs:
            run.advance()
    return [run.figures() for run in runs]
