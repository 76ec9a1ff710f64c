"""The cost of controlling a fleet."""

import statistics
from collections.abc import Iterator

from benchmarks.results import Result
from benchmarks.worker import call

_PERIOD_MS, _MOST_SHARE = 20, 0.1


def control_cycle() -> Iterator[Result]:
    for length_m in (15, 900):
        times_ms = call("workloads.fleet:cycle_times_ms", length_m)
        slow_ms = statistics.quantiles(times_ms, n=100)[-1]
        yield Result(
            f"Four-robot control cycle on a {length_m:,} m path, 99th percentile",
            f"{slow_ms:.2f} ms (mean {statistics.mean(times_ms):.2f})",
            f"its period: {_PERIOD_MS} ms",
            f"{slow_ms / _PERIOD_MS:.1%}",
            f"< {_MOST_SHARE:.0%}",
            slow_ms < _MOST_SHARE * _PERIOD_MS,
        )
