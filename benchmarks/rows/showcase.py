"""The default launch, left to run: whether it holds real time, and what each node costs."""

import itertools
import math
import os
import time
from collections.abc import Iterator
from pathlib import Path

import httpx

from benchmarks import needs, servers
from benchmarks.brief import sized
from benchmarks.resident import proportional_mb
from benchmarks.results import Result, at_most, skipped
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.scenery import POSE_COLUMNS

DURATION_S = sized(600, 1)
_SETTLE_S = sized(10, 0)
_LEAST_SHARE, _MOST_MB = 0.99, 500
_AWAY_M = {"solver": 1.5, "drone": 10.0, "car": 5.0}  # from the start, for a round to count


def _processor_s(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _rounds(places_m: list[list[float]], away_m: float) -> int:
    """How often a vehicle left the place where it was first seen."""
    is_away = [math.dist(place_m, places_m[0]) > away_m for place_m in places_m]
    return sum(now and not before for before, now in itertools.pairwise(is_away))


def left_running(seconds: int = DURATION_S) -> Iterator[Result]:
    work = f"Showcase, {seconds} s in the graph, two cores"
    if not needs.ROS.is_met():
        yield skipped(work)
        return
    with servers.graph("scenario:=showcase") as server, httpx.Client(timeout=60) as client:
        state_url = server.await_address(r"browser at (\S+)/") + "/console/state"
        time.sleep(_SETTLE_S)
        pids = dict(sorted((servers.nodes_of(server) | {"ros2 launch": server.pid}).items()))
        before_s = [_processor_s(pid) for pid in pids.values()]
        states, start_s = [client.get(state_url).json()], time.monotonic()
        while (took_s := time.monotonic() - start_s) < seconds:
            time.sleep(1)
            states.append(client.get(state_url).json())
        costs = [
            (name, (_processor_s(pid) - spent_s) / took_s, proportional_mb(pid))
            for (name, pid), spent_s in zip(pids.items(), before_s, strict=True)
        ]
        ids = [agent["agentId"] for agent in client.get(f"{server.url}/state").json()["agents"]]

    share = (states[-1]["tick"] - states[0]["tick"]) / TICKS_PER_S / took_s
    met = share >= _LEAST_SHARE
    yield Result(work, f"{share:.3f}× real time", target=f"≥ {_LEAST_SHARE}×", met=met)
    width = len(POSE_COLUMNS)
    rounds = {
        name: _rounds([one["poses"][ids.index(name) * width :][:2] for one in states], away_m)
        for name, away_m in _AWAY_M.items()
    }
    counts = ", ".join(f"{name} {count}" for name, count in rounds.items())
    yield Result("The same, rounds begun", counts)
    yield at_most("The same, proportional memory", sum(mb for *_, mb in costs), _MOST_MB, "MB")
    for name, core, memory_mb in costs:
        yield Result(f"The same, `{name}`", f"{core:.1%} of a core, {memory_mb:.0f} MB")
