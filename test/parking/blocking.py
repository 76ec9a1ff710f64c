"""Parking robots that run into things, or whose Detour jumps, measured against the truth.

`python test/parking/blocking.py [SEEDS]` prints the manual's tables of stopping distances.
"""

import math
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import yaml

from support.participants import fleet_of
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime
from uavsim.scenario.runtime.headless import metrics, run_to_end

ROBOT = "vehicle.parking_robot.v1"
SPEEDS_MPS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.8)


class Outcome(NamedTuple):
    results: dict
    cycles: list
    runtime: Runtime
    pushed_m: float  # by the wheel that turned most, from the first contact until it stood


def scenario(mission, boxes=(), walls=(), loaded=False, faults=None):
    """At the origin, facing east: one robot, or two that first clamp the car above them.

    The protective stop is off, as if the obstacles were too low for the scanners.
    """
    places = {"front": 1.375, "rear": -1.375} if loaded else {"ego": 0}
    vehicles = [{"agentId": name, "vehicleId": ROBOT, "params": faults or {}} for name in places]
    origin = {"position": [0, 0], "yawDeg": 90}
    if loaded:
        car = {"agentId": "car", "vehicleId": "vehicle.passive_car.v1", "spawnPose": origin}
        vehicles.append(car)
    return {
        "world": {"trackId": "track.custom.v1", "boxes": [*boxes], "walls": [*walls]},
        "agents": {"vehicles": vehicles},
        "fleet": {
            "members": [{"agentId": name, "aheadM": ahead} for name, ahead in places.items()],
            "start": origin,
            "params": {"safety.enabled": False},
            "mission": ["clamp"] * loaded + mission,
        },
    }


def box(east_m, north_m):
    return {"position": [east_m, north_m], "size": [0.4, 1.7, 0.4]}


def blocked(way, speed_mps, loaded=False, extra_m=0.0, faults=None):
    """A box in the way, just far enough off for the fleet to be at its speed."""
    gap_m = speed_mps**2 / 0.8 + 0.5 * speed_mps + extra_m
    long_m, wide_m = (2.5, 1.1) if loaded else (1.0, 0.7)  # to the middle of a box that touches
    drive = {"lengthM": gap_m + 2, "speedMps": speed_mps}
    slant_m = gap_m / math.sqrt(2)
    step, place = {
        "ahead": ({"drive": drive}, (long_m + gap_m, 0)),
        "reverse": ({"drive": drive | {"speedMps": -speed_mps}}, (-long_m - gap_m, 0)),
        "sideways": ({"crab": drive | {"betaDeg": 90}}, (0.3, wide_m + gap_m)),
        "diagonal": ({"crab": drive | {"betaDeg": 45}}, (long_m + slant_m, slant_m)),
        "spin": ({"spin": {"turnDeg": 90}}, (long_m - 0.4, wide_m + 0.05 + extra_m)),
    }[way]
    return scenario([step], [box(*place)], loaded=loaded, faults=faults)


def start(document, seed):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "scene.yaml")).write_text(yaml.safe_dump(document))
        runtime = Runtime()
        load_scenario(str(path), seed).start(runtime)
    return runtime


def run(document, seed):
    runtime = start(document, seed)
    scene, cycles, rolled = runtime.scene, [], Counter()

    def watch(cycle):
        cycles.append(cycle)
        if scene.simulation.state.bodies["collisions"].any():
            for name, state in cycle.states.items():
                for wheel, speed_mps in enumerate(state.chassis.wheel_speeds_mps):
                    rolled[name, wheel] += abs(speed_mps) * 0.02

    fleet_of(scene).local.watchers.append(watch)
    run_to_end(scene)
    return Outcome(metrics(scene), cycles, runtime, max(rolled.values(), default=0.0))


def verdict(outcome):
    return outcome.results["mission"].removeprefix("failed: ").split(":")[0]


def print_blockages(seeds):
    rows = [("spin", 0.0)]
    rows += [(way, speed) for speed in SPEEDS_MPS for way in ("straight", "diagonal")]
    for loaded in (False, True):
        for way, speed_mps in rows:
            outcomes = []
            for seed in range(seeds):
                taken = ("ahead", "reverse", "sideways")[seed % 3] if way == "straight" else way
                extra_m = random.Random(seed).uniform(0, 0.1)
                outcome = run(blocked(taken, speed_mps, loaded, extra_m), seed)
                outcomes.append((outcome.pushed_m, verdict(outcome)))
            pushed_m, verdicts = zip(*sorted(outcomes), strict=True)
            figures = f"median {pushed_m[seeds // 2]:.3f} m, worst {pushed_m[-1]:.3f} m"
            print("loaded" if loaded else "alone", way, speed_mps, figures, dict(Counter(verdicts)))


def print_false_alarms(seeds):
    for fault in ("none", "jump", "outlier", "dropouts", "noise", "latency"):
        verdicts, braked = Counter(), 0
        for seed in range(seeds):
            draw = random.Random(seed)
            speed_mps, at_s = draw.choice(SPEEDS_MPS), draw.randrange(400, 800) / 100
            size_m, turn_deg = draw.uniform(0.02, 0.15), draw.choice((0, draw.uniform(-2, 2)))
            faults = {
                "none": {},
                "jump": {"jump_at_s": at_s, "jump_m": size_m, "jump_deg": turn_deg},
                "outlier": {"outlier_at_s": at_s, "outlier_m": size_m},
                "dropouts": {"dropout_share": 0.2},
                "noise": {"noise_m": 0.01, "noise_deg": 0.2},
                "latency": {"latency_s": draw.choice((0.04, 0.12))},
            }[fault]
            drive = {"lengthM": 6 * speed_mps, "speedMps": speed_mps, "betaDeg": 45 * (seed % 3)}
            mission = [{"drive": drive}, {"spin": {"turnDeg": 30}}]
            keyed = {f"detour.{key}": value for key, value in faults.items()}
            outcome = run(scenario(mission, loaded=seed % 4 == 0, faults=keyed), seed)
            verdicts[verdict(outcome)] += 1
            states = (state for cycle in outcome.cycles for state in cycle.states.values())
            braked += any(state.diagnostics.may_be_slipping for state in states)
        print(fault, dict(verdicts), f"braked in {braked}")


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 30
    print_blockages(count)
    print_false_alarms(3 * count)
