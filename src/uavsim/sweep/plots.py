"""One metric over the grid, with its confidence intervals."""

import io
import textwrap
import warnings
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from uavsim.sweep.plan import Plan
from uavsim.sweep.results import Results, is_number

COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#444444")
MOST_SERIES = len(COLORS)
MOST_NAMED = 24  # values along the axis that are no numbers

_STYLE = {
    "svg.hashsalt": "uavsim",  # else its ids are random
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "0.6",
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-3, 6),  # longer numbers would not fit the margin
}


class Arrangement(NamedTuple):
    """One key runs along the axis, and each combination of the others is a series."""

    key: str
    labels: list[str]
    is_numeric: bool
    series: dict[str, dict[str, int]]  # by name: the point at each label
    is_cut: bool


def arrange(plan: Plan) -> Arrangement:
    if not plan.axes:
        return Arrangement("", ["all seeds"], False, {"": {"all seeds": 0}}, False)
    along = max(
        plan.axes,
        key=lambda axis: (len(axis.values), all(map(is_number, axis.values))),
    )
    is_numeric = len(along.values) > 1 and all(map(is_number, along.values))
    labels = sorted(along.values, key=float) if is_numeric else list(along.values)[:MOST_NAMED]
    series: dict[str, dict[str, int]] = {}
    for number, point in enumerate(plan.points):
        values = dict(zip((axis.key for axis in plan.axes), point.labels, strict=True))
        label = values.pop(along.key)
        name = ", ".join(f"{key} = {value}" for key, value in values.items())
        series.setdefault(name, {})[label] = number
    is_cut = len(series) > MOST_SERIES or len(labels) < len(along.values)
    return Arrangement(
        along.key, labels, is_numeric, dict(list(series.items())[:MOST_SERIES]), is_cut
    )


def plot_svg(results: Results, metric: str, layout: Arrangement) -> bytes:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")  # the page's table has the label in full
        figure = _figure(results, metric, layout)
        figure.savefig(stream := io.BytesIO(), format="svg", metadata={"Date": None})
    return stream.getvalue()


def _figure(results: Results, metric: str, layout: Arrangement) -> Figure:
    if layout.is_numeric:
        figure = Figure(figsize=(5.0, 2.9))
        figure.subplots_adjust(0.17, 0.16, 0.94, 0.93)  # fitting the margins would draw it twice
    else:
        height = max(2.0, 0.8 + 0.36 * len(layout.labels))
        figure = Figure(figsize=(5.0, height), layout="constrained")
    axes, estimates = figure.subplots(), results.estimates[metric]
    places = [float(one) if layout.is_numeric else n for n, one in enumerate(layout.labels)]
    # Side by side, so that one interval does not hide another.
    gap = 0.012 * (places[-1] - places[0]) if layout.is_numeric else 0.5 / len(layout.series)
    for number, points in enumerate(layout.series.values()):
        shift, color = gap * (number - (len(layout.series) - 1) / 2), COLORS[number]
        shown = [
            (place + shift, estimates[points[label]])
            for place, label in zip(places, layout.labels, strict=True)
            if points[label] in estimates
        ]
        at, means = [place for place, _ in shown], [one.mean for _, one in shown]
        bars = [(place, one.low, one.high) for place, one in shown if one.low is not None]
        if bars:
            draw = axes.vlines if layout.is_numeric else axes.hlines
            draw(*zip(*bars, strict=True), color=color, linewidth=2.5, alpha=0.45)
        if layout.is_numeric:
            axes.plot(at, means, "o-", color=color, markersize=4, linewidth=1.3)
        else:
            axes.plot(means, at, "o", color=color, markersize=5)
    if layout.is_numeric:
        axes.set_xlabel(layout.key)
        if len(places) <= 6:
            axes.set_xticks(places, layout.labels)
    else:
        names = [textwrap.fill(one, 30, max_lines=2, placeholder="…") for one in layout.labels]
        axes.set_yticks(places, names)
        axes.set_ylim(len(places) - 0.5, -0.5)
        axes.set_ylabel(layout.key)
    if metric in results.rates:
        (axes.yaxis if layout.is_numeric else axes.xaxis).set_major_formatter(PercentFormatter(1))
        (axes.set_ylim if layout.is_numeric else axes.set_xlim)((-0.04, 1.04))
    axes.grid(axis="y" if layout.is_numeric else "x", alpha=0.3)
    return figure
