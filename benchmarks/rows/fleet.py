"""The cost of controlling a fleet, and what a second fleet gains."""

import statistics
from collections.abc import Iterator

from benchmarks.results import Result
from benchmarks.worker import call

_PERIOD_MS, _MOST_SHARE = 20, 0.2
_LONGEST_PLAN_S = 1.0
_LEAST_GAIN = 1.5


def control_cycle() -> Iterator[Result]:
    for what, times_ms in (
        ("through a job", call("workloads.fleet:job_cycle_times_ms")),
        ("on a 900 m path", call("workloads.fleet:path_cycle_times_ms", 900)),
    ):
        slow_ms = statistics.quantiles(times_ms, n=100)[-1]
        yield Result(
            f"Four-robot control cycle with scans {what}, 99th percentile",
            f"{slow_ms:.2f} ms (mean {statistics.mean(times_ms):.2f}, worst {max(times_ms):.0f})",
            f"its period: {_PERIOD_MS} ms",
            f"{slow_ms / _PERIOD_MS:.1%}",
            f"< {_MOST_SHARE:.0%}",
            slow_ms < _MOST_SHARE * _PERIOD_MS,
        )


def planning() -> Iterator[Result]:
    times_s = call("workloads.fleet:plan_times_s")
    yield Result(
        "A loaded route in a garage of 200 bays, slowest of 20",
        f"{max(times_s):.2f} s (mean {statistics.mean(times_s):.2f})",
        "",
        "",
        f"< {_LONGEST_PLAN_S:g} s",
        max(times_s) < _LONGEST_PLAN_S,
    )


def two_fleets() -> Iterator[Result]:
    one_s, two_s = (call("workloads.fleet:queue_time_s", 1, fleets) for fleets in (1, 2))
    yield Result(
        "Two fleets do 20 jobs in a garage of 40 bays, in simulated time",
        f"{two_s:,.0f} s",
        f"one fleet: {one_s:,.0f} s",
        f"{one_s / two_s:.2f}×",
        f"≥ {_LEAST_GAIN:g}×",
        one_s / two_s >= _LEAST_GAIN,
    )
