"""The speed of a managed junction and of a city, and how their cost grows with the cars."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.results import Result
from benchmarks.worker import call, race
from benchmarks.workloads.junction import SIGNAL_S

_LEAST_SPEED, _MOST_COST, _MOST_CITY_COST, _MOST_OF_SUMO = 30, 15, 12, 12


def managed() -> Iterator[Result]:
    (speed, cars), *larger = call("workloads.junction:speeds_and_cars", cores=1)
    yield Result(
        "`intersection-aim`, one core",
        f"{speed:.1f}× real time, {cars:.1f} cars",
        target=f"≥ {_LEAST_SPEED}×",
        met=speed >= _LEAST_SPEED,
    )
    ways = ("ten junctions", "arms of 1,400 m")
    for way, (own_speed, own_cars) in zip(ways, larger, strict=True):
        cost = speed / own_speed * 10 * cars / own_cars
        yield Result(
            f"The cost of ten times the cars: {way}",
            f"{own_speed:.1f}× real time, {own_cars:.1f} cars",
            "`intersection-aim`",
            f"{cost:.2f}×",
            f"≤ {_MOST_COST}×",
            cost <= _MOST_COST,
        )


def signal() -> Iterator[Result]:
    arrivals = call("workloads.junction:signal_arrivals")
    with tempfile.TemporaryDirectory() as folder:
        peer = ("peers.sumo_junction:signal", Path(folder), arrivals)
        ours, sumo = race(("workloads.junction:signal",), peer, cores=1)
    yield Result(
        f"`intersection-signal`, {len(arrivals)} cars in {SIGNAL_S} s, one core",
        f"{SIGNAL_S / ours:.2f} s",
        f"SUMO: {SIGNAL_S / sumo:.2f} s",
        f"{sumo / ours:.1f}× its time",
        f"≤ {_MOST_OF_SUMO}×",
        sumo / ours <= _MOST_OF_SUMO,
    )


def city() -> Iterator[Result]:
    (speed, cars, connected), (small_speed, *few) = call("workloads.city:speeds", cores=1)
    yield Result(
        f"SUMO's traffic, {cars:,} vehicles with {connected} connected, one core",
        f"{speed:.2f}× real time",
        target="≥ 1×",
        met=speed >= 1,
    )
    yield Result(
        "The cost of ten times that traffic",
        f"{speed:.2f}× real time",
        f"{few[0]} with {few[1]} connected: {small_speed:.1f}×",
        f"{small_speed / speed:.2f}×",
        f"≤ {_MOST_CITY_COST}×",
        small_speed / speed <= _MOST_CITY_COST,
    )
