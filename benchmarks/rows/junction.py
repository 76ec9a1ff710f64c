"""The speed of a managed junction, and how its cost grows with the cars."""

from collections.abc import Iterator

from benchmarks.results import Result
from benchmarks.worker import call

_LEAST_SPEED, _MOST_COST = 30, 15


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
