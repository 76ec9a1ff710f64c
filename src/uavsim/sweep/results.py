"""A sweep's outcomes in the grid's order, their estimates, and the two CSV files."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from pathlib import Path

from uavsim.files.storage import drafting
from uavsim.recording.tables import Table
from uavsim.sweep.intervals import Estimate, of_mean, of_rate
from uavsim.sweep.outcome import FAILURE, Outcome, Run, Value
from uavsim.sweep.plan import Plan

# A run lists only those that it has counted up from 0.
_TALLIES = re.compile(r"counts\..*|detection\..*\.(\w+_(posi|nega)tives|unscored)", re.DOTALL)


class Results:
    """The metrics and estimates of every run that has ended, earlier commands' included."""

    def __init__(self, plan: Plan, outcomes: Mapping[Run, Outcome]) -> None:
        self.plan = plan
        runs = runs_of(plan, outcomes)
        self.wanted, self.seeds = len(runs), sorted({seed for _, seed in runs})
        self.outcomes = {run: outcomes[run] for run in runs if run in outcomes}
        self.failed = {run: one.error for run, one in self.outcomes.items() if one.error}
        self.columns = list({name: 0 for one in self.outcomes.values() for name in one.metrics})
        zeros = {name: 0 for name in self.columns if _TALLIES.fullmatch(name)}
        self.metrics: dict[Run, dict[str, Value]] = {
            run: {**zeros, **one.metrics} for run, one in self.outcomes.items() if not one.error
        }
        # They ran to their end, so unlike the failed ones they count in the estimates.
        self.unsuccessful = {
            run: str(one[FAILURE]) for run, one in self.metrics.items() if FAILURE in one
        }
        self.samples: dict[str, dict[int, list[float]]] = {name: {} for name in self.columns}
        for (point, _), metrics in self.metrics.items():
            for name, value in metrics.items():
                if not isinstance(value, str):
                    self.samples[name].setdefault(point, []).append(value)
        self.samples = {name: points for name, points in self.samples.items() if points}
        self.rates = {
            name
            for name, points in self.samples.items()
            if all(isinstance(value, bool) for values in points.values() for value in values)
        }
        self.estimates: dict[str, dict[int, Estimate]] = {
            name: {
                point: of_rate(int(sum(values)), len(values))
                if name in self.rates
                else of_mean(values)
                for point, values in points.items()
            }
            for name, points in self.samples.items()
        }

    def cautions(self) -> Iterator[str]:
        """What would make a reader trust the figures less."""
        if count := sum(bool(one.get("service_failures.count")) for one in self.metrics.values()):
            yield f"a service failed in {count:,} runs; `rusim run` with such a seed says why"
        if len(self.metrics) < self.wanted:
            return
        for number, axis in enumerate(self.plan.axes):
            firsts: dict[object, dict[str, Value]] = {}
            for (point, seed), metrics in self.metrics.items():
                labels = self.plan.points[point].labels
                others = (labels[:number], labels[number + 1 :], seed)
                if firsts.setdefault(others, metrics) != metrics:
                    break
            else:
                if len(axis.values) > 1:
                    yield f"{axis.key} changed no result"

    def write_tables(self, folder: Path) -> None:
        keys = [axis.key for axis in self.plan.axes]
        names = [f"result.{name}" if name in keys else name for name in self.columns]
        _write(folder / "runs.csv", [*keys, "seed", "status", "error", *names], self._runs())
        header = [*keys, "metric", "n", "mean", "ci95_low", "ci95_high", "interval"]
        _write(folder / "summary.csv", header, self._summary())

    def _runs(self) -> Iterator[list[object]]:
        for run, outcome in self.outcomes.items():
            values = map(self.metrics.get(run, {}).get, self.columns)
            status = (
                "failed" if outcome.error else "unsuccessful" if run in self.unsuccessful else "ok"
            )
            yield [*self._labels(run[0]), run[1], status, outcome.error, *values]

    def _summary(self) -> Iterator[list[object]]:
        for point in range(len(self.plan.points)):
            for name, estimates in self.estimates.items():
                if point in estimates:
                    n, *figures = estimates[point]
                    rounded = (None if one is None else float(f"{one:.10g}") for one in figures)
                    method = "wilson" if name in self.rates else "t"
                    yield [*self._labels(point), name, n, *rounded, method]

    def _labels(self, point: int) -> list[object]:
        """A negative number is no formula, and must not be marked as text."""
        labels = self.plan.points[point].labels
        return [
            Decimal(label) if label[:1] == "-" and is_number(label) else label for label in labels
        ]


def runs_of(plan: Plan, earlier: Iterable[Run] = ()) -> list[Run]:
    points = range(len(plan.points))
    planned = {(point, seed) for point in points for seed in plan.seeds}
    return sorted(planned.union(run for run in earlier if run[0] in points))


def is_number(label: str) -> bool:
    return bool(re.fullmatch(r"-?(\d{1,30}\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", label, re.ASCII))


def _write(path: Path, header: list[str], rows: Iterable[list[object]]) -> None:
    with drafting(path) as draft, contextlib.closing(Table(draft)) as table:
        table.add(header)
        for row in rows:
            table.add(row)
