"""The report: one HTML file that loads nothing and runs no script."""

import base64
import shlex
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path

from uavsim.files.storage import drafting
from uavsim.sweep.grid import seeds_text
from uavsim.sweep.intervals import Estimate
from uavsim.sweep.plan import Request
from uavsim.sweep.plots import COLORS, arrange, plot_svg
from uavsim.sweep.results import Results

MOST_PLOTS = 16
MOST_COLUMNS = 6
MOST_ROWS = 200
MOST_WARNINGS = 8

_LEADING = ("completed", "any_collision", "collisions", "throughput_vph", "mean_delay_s")
_DETECTION, _SCORES = "detection.", ("precision", "recall", "time_to_detect_s")
_DULL = ("ticks", "attacks.count", "agents.count", "signature_bytes")
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2733; background: #f5f7f9; margin: 0 }
main { max-width: 1120px; margin: auto; padding: 24px 20px 48px; overflow-wrap: anywhere }
h1 { font-size: 26px; margin: 0 } h2 { font-size: 18px; margin: 32px 0 4px }
p { margin: 4px 0 12px; color: #52606d } small { color: #66737f; display: block }
.tiles { display: flex; flex-wrap: wrap; gap: 12px; margin: 16px 0 }
.tiles div, figure, .table, pre { background: #fff; border: 1px solid #dde3e9; border-radius: 8px }
.tiles div { flex: 1 0 110px; padding: 10px 16px } .tiles b { font-size: 24px }
.bad b { color: #b3261e }
.caution { background: #fff4dc; border-left: 4px solid #e69f00; color: inherit; padding: 8px 12px }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(420px, 100%), 1fr));
  gap: 12px }
figure { margin: 0; padding: 12px } figcaption { font-weight: 600 } img { width: 100% }
.legend span { display: inline-block; margin-right: 20px }
.legend i { display: inline-block; width: 11px; height: 11px; border-radius: 50%;
  margin-right: 6px }
.table { overflow-x: auto; overflow-wrap: normal }
table { border-collapse: collapse; width: 100%; font-size: 13.5px }
th, td { padding: 6px 10px; text-align: left; vertical-align: top }
td { border-top: 1px solid #e8ecf0 } th { background: #eef2f5 }
.n { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
pre { padding: 12px; white-space: pre-wrap; font-size: 13px }
"""


def write_report(results: Results, path: Path) -> None:
    title = escape(f"Sweep of {Path(results.plan.request.scenario).stem}")
    lines = (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title>\n<style>{_STYLE}</style>\n<main>\n<h1>{title}</h1>",
        *_overview(results),
        *_figures(results),
        *_detection(results),
        *_failures(results),
        *_origin(results),
        "</main>\n</html>\n",
    )
    with drafting(path) as draft:
        draft.write_text("\n".join(lines), encoding="utf-8", errors="backslashreplace")


def _overview(results: Results) -> Iterator[str]:
    plan = results.plan
    if plan.axes:
        yield f"<p>Over {escape(' × '.join(axis.key for axis in plan.axes))}</p>"
    yield '<div class="tiles">'
    for name, count in (
        ("Grid points", len(plan.points)),
        ("Seeds", len(results.seeds)),
        ("Runs that succeeded", len(results.metrics) - len(results.unsuccessful)),
        ("Unsuccessful runs", len(results.unsuccessful)),
        ("Runs that failed", len(results.failed)),
    ):
        kind = ' class="bad"' if count and name.endswith(("failed", "Unsuccessful runs")) else ""
        yield f"<div{kind}><b>{count:,}</b><small>{name}</small></div>"
    yield "</div>"
    cautions = [*plan.warnings[:MOST_WARNINGS], *results.cautions()]
    if results.failed:
        cautions.append("the estimates leave out the failed runs")
    if left := results.wanted - len(results.outcomes):
        cautions.append(f"{left:,} of {results.wanted:,} runs are still to do")
    for caution in cautions:
        yield f'<p class="caution"><b>Note:</b> {escape(caution)}</p>'


def _figures(results: Results) -> Iterator[str]:
    # Detection has a table of its own.
    samples = {
        name: one for name, one in results.samples.items() if not name.startswith(_DETECTION)
    }
    constant = {
        name: next(iter(values))
        for name, points in samples.items()
        if len(values := {value for sample in points.values() for value in sample}) == 1
    }
    # No collision in n runs is a finding, so the leading rates are shown even if constant.
    shown = [
        name
        for name in _LEADING
        if name in results.rates or (name in results.samples and name not in constant)
    ]
    rest = [name for name in samples if name not in (*constant, *shown, *_DULL)]
    shown += sorted(rest, key=lambda name: name.count("."))
    if constant.get("agents.count") == 1:
        # A lone agent's figures are the scene's.
        shown = [name for name in shown if not name.startswith("agents.")]
    if not shown:
        return
    yield from _estimates(results, shown[:MOST_COLUMNS])
    layout = arrange(results.plan)
    yield "<h2>Plots</h2>"
    yield "<p>A dot is the mean over the seeds, and its bar the 95% confidence interval: "
    yield "Student's t for a mean, Wilson's for a rate."
    if layout.is_cut or len(shown) > MOST_PLOTS:
        yield "Only the first metrics and series are drawn; summary.csv has all."
    yield '</p><p class="legend">'
    for color, name in zip(COLORS, filter(None, layout.series), strict=False):
        yield f'<span><i style="background: {color}"></i>{escape(name)}</span>'
    yield '</p><div class="plots">'
    for name in shown[:MOST_PLOTS]:
        picture = base64.b64encode(plot_svg(results, name, layout)).decode()
        yield f"<figure><figcaption>{escape(name)}</figcaption>"
        yield f'<img alt="Plot of {escape(name)}" src="data:image/svg+xml;base64,{picture}">'
        yield "</figure>"
    yield "</div>"
    if same := [f"{name} = {value}" for name, value in constant.items() if name not in shown]:
        yield f"<h2>Metrics that never varied</h2><p>{escape(', '.join(same[:MOST_ROWS]))}</p>"


def _estimates(results: Results, names: list[str]) -> Iterator[str]:
    plan = results.plan
    yield "<h2>Estimates</h2><p>Each mean has its 95% interval below it. "
    yield "summary.csv has every metric and point, and runs.csv every run.</p>"
    header = [_cell(axis.key, "th") for axis in plan.axes]
    header += [f'<th class="n">{escape(name)}</th>' for name in ("runs", *names)]
    rows = []
    for number, point in enumerate(plan.points[:MOST_ROWS]):
        count = sum((number, seed) in results.metrics for seed in results.seeds)
        figures = (
            _estimate(results.estimates[name].get(number), name in results.rates, count)
            for name in names
        )
        cells = (f'<td class="n">{text}</td>' for text in (count, *figures))
        rows.append([*map(_cell, point.labels), *cells])
    yield from _table(header, rows, len(plan.points))


def _detection(results: Results) -> Iterator[str]:
    """A row for each point and each defence that refused a message or met a tampered one."""
    plan, rows = results.plan, []
    defences = {
        name.removeprefix(_DETECTION).rpartition(".")[0]: None
        for name in results.estimates
        if name.startswith(_DETECTION) and name.endswith(_SCORES)
    }
    for number, point in enumerate(plan.points if defences else ()):
        count = sum((number, seed) in results.metrics for seed in results.seeds)
        for defence in defences:
            found = [
                results.estimates.get(f"{_DETECTION}{defence}.{score}", {}).get(number)
                for score in _SCORES
            ]
            if any(found):
                cells = (f'<td class="n">{_estimate(one, False, count)}</td>' for one in found)
                rows.append([*map(_cell, (*point.labels, defence)), *cells])
    if rows:
        yield "<h2>Detection</h2><p>Each mean is over the runs in which the score is defined.</p>"
        header = [_cell(name, "th") for name in (*(axis.key for axis in plan.axes), "defence")]
        header += [f'<th class="n">{name}</th>' for name in _SCORES]
        yield from _table(header, rows[:MOST_ROWS], len(rows))


def _estimate(estimate: Estimate | None, is_rate: bool, runs: int) -> str:
    if estimate is None:
        return "&ndash;"
    mean, low, high = (_number(value or 0.0, is_rate) for value in estimate[1:])
    interval = "" if estimate.low is None else f"<small>{low} to {high}</small>"
    return mean + interval + (f"<small>n = {estimate.n}</small>" if estimate.n < runs else "")


def _number(value: float, is_rate: bool) -> str:
    if is_rate:
        return f"{100 * value:.4g}%" if 0.99 < value < 1 else f"{100 * value:.3g}%"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _failures(results: Results) -> Iterator[str]:
    if results.failed:
        yield "<h2>Failed runs</h2><p>--retry-failed runs them again.</p>"
        header = [*(axis.key for axis in results.plan.axes), "seed", "error"]
        rows = [
            list(map(_cell, (*results.plan.points[point].labels, str(seed), error)))
            for (point, seed), error in list(results.failed.items())[:MOST_ROWS]
        ]
        yield from _table([_cell(name, "th") for name in header], rows, len(results.failed))


def _origin(results: Results) -> Iterator[str]:
    versions = ", ".join(map(" ".join, reversed(results.plan.kit.installation.items())))
    request = results.plan.request
    if results.seeds != results.plan.seeds:
        request = request._replace(seeds=seeds_text(results.seeds))
    yield f"<h2>To repeat it</h2><pre>{escape(_command(request))}</pre>"
    yield f"<p>{escape(versions)}</p>"


def _command(request: Request) -> str:
    words = ["rusim", "sweep", request.scenario]
    for option, values in (
        ("--seeds", [request.seeds] if request.seeds else []),
        ("--grid", request.grid),
        ("--set", request.overrides),
        ("--controller", request.controllers),
        ("--behavior", request.behaviors),
        ("--attack", request.attacks),
        ("--with", request.extras),
    ):
        words += [word for value in values for word in (option, str(value))]
    return shlex.join(words)


def _cell(text: str, tag: str = "td") -> str:
    return f"<{tag}>{escape(text)}</{tag}>"


def _table(header: Iterable[str], rows: list[list[str]], total: int) -> Iterator[str]:
    yield '<div class="table"><table>'
    for row in (header, *rows):
        yield f"<tr>{''.join(row)}</tr>"
    yield "</table></div>"
    if total > len(rows):
        yield f"<p>The first {len(rows)} of {total:,}.</p>"
