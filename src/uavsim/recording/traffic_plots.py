"""The plots of a run with behavior services."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from uavsim.behavior.attacks.attack import Attack
from uavsim.behavior.attacks.schema import ACTIVE
from uavsim.behavior.driving.path import Path as LanePath
from uavsim.behavior.vehicle_build import USUAL_CAR
from uavsim.recording.plotting import as_label, draw_boxes, save
from uavsim.recording.trails import Trail, Trails
from uavsim.sim.records import TICKS_PER_S, Array
from uavsim.sim.world.junctions import LEFT, RIGHT, STRAIGHT, Junction, Lane, Signal
from uavsim.sim.world.layout import Layout, Point

Vehicles = Sequence[dict[str, Any]]

_CONNECTED, _UNCONNECTED = "connected", "not connected"
_COLOURS = {STRAIGHT: "C0", LEFT: "C1", RIGHT: "C2", _CONNECTED: "C9", _UNCONNECTED: "C5"}
_SPAN_COLOURS = ("C3", "C4", "C8", "C5")
_BESIDE_M = 8.0
_CLOSE_UP_M = 22.0
_MOST_NAMES = 8
_TALLEST_IN = 60.0


class Span(NamedTuple):
    attack_name: str
    from_s: float
    to_s: float


def spans(attack: Attack, end_s: float) -> Iterator[Span]:
    """When it was active."""
    changes = [(event.time_s, event.status) for event in attack.history if not event.stage_name]
    for (from_s, status), (to_s, _) in itertools.pairwise([*changes, (end_s, "")]):
        if status == ACTIVE:
            yield Span(attack.name, from_s, to_s)


def _shade(axes: Axes, active: Sequence[Span]) -> None:
    names = dict.fromkeys(span.attack_name for span in active)
    for name, colour in zip(names, itertools.cycle(_SPAN_COLOURS)):
        for number, span in enumerate(one for one in active if one.attack_name == name):
            label = None if number else as_label(name)
            axes.axvspan(span.from_s, span.to_s, color=colour, alpha=0.12, lw=0, label=label)


def _draw(axes: Axes, lines: Iterable[tuple[str, Trail, Array]]) -> None:
    """Each line has its group's label, and its trail's collisions marked."""
    groups: dict[str, list[Array]] = {}
    hits = []
    for label, trail, points in lines:
        groups.setdefault(label, []).append(points)
        hits += points[trail.hits].tolist()
    for number, (label, group) in enumerate(sorted(groups.items())):
        colour = _COLOURS.get(label, f"C{4 + number}")
        axes.add_collection(LineCollection(group, colors=colour, linewidths=0.9, label=label))
    if hits:
        axes.plot(*np.array(hits).T, "rx", markersize=8, markeredgewidth=2, label="collision")
    axes.autoscale_view()


def plot_paths(trails: Trails, layout: Layout, focus_m: Point | None, path: Path) -> None:
    """With a close-up of `focus_m`, which is the first junction or a road network's main one."""
    junctions, everyone = layout.junctions, trails.by_track.values()
    others = (trail for trail in everyone if trail.first.lane < 0 and not trail.first.build)
    has_names = sum(1 for _ in others) <= _MOST_NAMES

    def label(trail: Trail) -> str:
        seen = trail.first
        if seen.build:  # SUMO drives it, across any number of junctions
            return _CONNECTED if seen.is_connected else _UNCONNECTED
        if seen.lane >= 0:
            return junctions[seen.junction].lanes[seen.lane].turn
        return as_label(seen.node_id) if has_names and seen.node_id else "others"

    figure = Figure((13, 6) if focus_m else (11, 7), layout="constrained")
    panels = figure.subplots(1, 2 if focus_m else 1, squeeze=False)[0]
    for axes in panels:
        _draw(axes, ((label(trail), trail, trail.rows[:, 1:]) for trail in everyone))
        axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim(), xlabel="east, m", ylabel="north, m")
        draw_boxes(axes, layout)
        roads_m = list(layout.centre_lines_m.reshape(-1, 2, 2))
        axes.add_collection(LineCollection(roads_m, colors="0.88", linewidths=5, zorder=0))
    panels[0].set_title(f"True paths, until {trails.until_s:.0f} s")
    _square(panels[0], *np.transpose([panels[0].get_xlim(), panels[0].get_ylim()]))
    if focus_m:
        which = ("The main junction", "The junction", "The first junction")
        panels[1].set_title(which[min(len(junctions), 2)])
        is_built_in = junctions and not junctions[0].network_id
        half_m = _CLOSE_UP_M * (1 if is_built_in else 2)
        _square(panels[1], np.array(focus_m) - half_m, np.array(focus_m) + half_m)
        for handle in panels[0].get_legend_handles_labels()[0]:  # one legend serves both
            handle.set_label("")
    save(figure, path)


def _square(axes: Axes, low_m: Array, high_m: Array) -> None:
    (east_m, north_m), half_m = (low_m + high_m) / 2, max(*(high_m - low_m) / 2, 1.0)
    axes.set(xlim=(east_m - half_m, east_m + half_m), ylim=(north_m - half_m, north_m + half_m))
    axes.set_aspect("equal")


@functools.lru_cache(maxsize=256)
def _path_of(lane: Lane) -> LanePath:
    return LanePath(lane.east_m, lane.north_m, USUAL_CAR, math.inf, lane)


def _past_line(trail: Trail, lane: Lane) -> tuple[str, Trail, Array]:
    """For as long as it is on the lane or beside it, since it may join and leave anywhere."""
    path, points, near_m = _path_of(lane), [], None
    for time_s, x_m, y_m in trail.rows[:, :3].tolist():
        along_m, aside_m = path.locate(x_m, y_m, near_m)
        near_m = along_m if abs(aside_m) < _BESIDE_M else None
        if near_m is not None and -1 < along_m < path.length_m:
            points.append((time_s, along_m + trail.first.length_m / 2 - lane.line_m))
    return lane.turn, trail, np.reshape(points, (-1, 2))


def _draw_reds(axes: Axes, signal: Signal, until_s: float) -> None:
    cycle_s = signal.cycle_ticks / TICKS_PER_S
    open_s = (signal.green_ticks + signal.yellow_ticks) / TICKS_PER_S
    cycles = np.arange(-1, math.ceil(until_s / cycle_s))
    greens_s = signal.green_tick / TICKS_PER_S + cycle_s * cycles
    axes.hlines(0 * cycles, greens_s + open_s, greens_s + cycle_s, "r", lw=2.5, label="red light")


def plot_arms(
    trails: Trails, number: int, junction: Junction, active: Sequence[Span], path: Path
) -> None:
    """A panel for each arm that leads in. On a road network each lane is an arm."""
    arms = sorted({lane.entry for lane in junction.lanes})
    figure = Figure((14, min(2.3 * len(arms), _TALLEST_IN)), layout="constrained")
    panels = figure.subplots(len(arms), sharex=True, sharey=True, squeeze=False)[:, 0]
    parts = (part for trail in trails.by_track.values() for part in trail.on_lanes(number))
    own = [(junction.lanes[lane], part) for lane, part in parts]
    for arm, axes in zip(arms, panels, strict=True):
        name = junction.arms[arm]
        _draw(axes, (_past_line(part, lane) for lane, part in own if lane.entry == arm))
        axes.axhline(0, color="0.3", linewidth=0.7)
        if junction.signals:
            _draw_reds(axes, junction.signals[arm], trails.until_s)
        _shade(axes, active)
        axes.set(ylabel=f"from{as_label(name)}, m", xlim=(0, max(trails.until_s, 1.0)))
    if junction.network_id:  # a car keeps its lane for as long as the road out is
        across_m = max(lane.exit_m - lane.line_m for lane in junction.lanes)
        panels[0].set_ylim(top=across_m + 2 * _CLOSE_UP_M)
    panels[0].set_title("Each car's front, past the stop line (a level stretch is a wait)")
    panels[-1].set_xlabel("time, s")
    save(figure, path)


def plot_comparison(
    attacked: Vehicles, unattacked: Vehicles, active: Sequence[Span], end_s: float, path: Path
) -> None:
    figure = Figure((11, 6.5), layout="constrained")
    departures, delay = figure.subplots(2, sharex=True)
    for label, colour, vehicles in (("unattacked", "C0", unattacked), ("attacked", "C3", attacked)):
        left_s = sorted(row["left_s"] for row in vehicles if row["left_s"] is not None)
        counts = [*range(len(left_s) + 1), len(left_s)]
        width = 3.0 if vehicles is unattacked else 1.4  # so that equal runs both show
        departures.step([0, *left_s, end_s], counts, colour, where="post", lw=width, label=label)
        for outcome, marker in (("", "o"), (", not through", "^")):
            points = [
                (row["due_s"], row["delay_s"])
                for row in vehicles
                if row["delay_s"] is not None and (row["left_s"] is None) == bool(outcome)
            ]
            if points:
                style = {"markersize": 2 * width, "label": label + outcome}
                delay.plot(*np.array(points).T, colour + marker, **style)
    for axes in (departures, delay):
        _shade(axes, active)
    departures.set(title="The same seed with and without attack", ylabel="cars through")
    delay.set(xlim=(0, end_s), xlabel="time, s", ylabel="delay of a car due then, s")
    save(figure, path)
