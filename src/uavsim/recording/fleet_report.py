"""The plots of a fleet's run."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uavsim.control.fleet.planning import PlannedStep
from uavsim.parking.cycle import Cycle
from uavsim.parking.score import Truth
from uavsim.recording.plotting import as_label, draw_boxes, save
from uavsim.sim.world.layout import Layout

Samples = Sequence[tuple[Cycle, Truth]]

_MARGIN_M = 3.0


def plot_path(
    fleets: Mapping[str, Samples], plan: Sequence[PlannedStep], layout: Layout, path: Path
) -> None:
    figure = Figure((11, 7), layout="constrained")
    axes = figure.subplots()
    draw_boxes(axes, layout)
    for number, trajectory in enumerate(step.trajectory for step in plan if step.trajectory):
        poses = np.array([point.pose_in_world for point in trajectory.points])
        axes.plot(*poses.T[:2], color="gold", linewidth=5, label=None if number else "planned")
    seen = []
    for fleet, samples in fleets.items():
        for name in samples[0][0].true_poses:
            seen.append(np.array([cycle.true_poses[name] for cycle, _ in samples]))
            axes.plot(*seen[-1].T[:2], linewidth=0.9, label=as_label(name))
        middles = np.array([truth.fleet_in_world for _, truth in samples])
        axes.plot(*middles.T[:2], "k", linewidth=1.2, label=as_label(fleet))
    for bay in layout.bays:
        axes.text(*bay.pose_in_world[:2], as_label(bay.id), color="0.45", va="top", clip_on=True)
    ends: dict[tuple[float, float], list[str]] = {}
    for index, end in enumerate(step.end_in_world for step in plan):
        ends.setdefault((round(end.x_m, 1), round(end.y_m, 1)), []).append(str(index))
    for place, indices in ends.items():
        axes.annotate(", ".join(indices), place, (4, 7), textcoords="offset points")
    low, high = np.vstack(seen).min(0) - _MARGIN_M, np.vstack(seen).max(0) + _MARGIN_M
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    axes.set(title="True paths, and where each step ends", xlabel="east, m", ylabel="north, m")
    save(figure, path)


def _over_time(
    samples: Samples, title: str, labels: Sequence[str]
) -> tuple[Figure, list[Axes], list[float]]:
    figure = Figure((11, 2.1 * len(labels)), layout="constrained")
    rows = list(figure.subplots(len(labels), sharex=True))
    times_s = [cycle.time_s for cycle, _ in samples]
    begun_s = {cycle.status.step: cycle.time_s for cycle, _ in reversed(samples)}
    for axes, label in zip(rows, labels, strict=True):
        axes.set_ylabel(label)
        for time_s in begun_s.values():
            axes.axvline(time_s, color="0.6", linewidth=0.7, linestyle="--")
    rows[0].set_title(f"{title} (dashes part the steps)")
    rows[-1].set_xlabel("time, s")
    return figure, rows, times_s


def plot_errors(samples: Samples, path: Path) -> None:
    labels = ("lateral error, mm", "heading error, °", "formation error, mm", "speed, m/s")
    figure, (lateral, heading, formation, speed), times_s = _over_time(samples, "Tracking", labels)
    statuses = [cycle.status for cycle, _ in samples]
    true_mm = np.array([truth.lateral_error_m for _, truth in samples], float) * 1000
    driving = np.where(np.isnan(true_mm), np.nan, 1.0)
    estimated_mm = driving * [1000 * one.tracking.lateral_error_m for one in statuses]
    heading_deg = driving * np.degrees([one.tracking.heading_error_rad for one in statuses])
    reference_mps = driving * [abs(one.tracking.reference_speed_mps) for one in statuses]
    lateral.plot(times_s, true_mm, label="true")
    lateral.plot(times_s, estimated_mm, label="estimated")
    heading.plot(times_s, heading_deg, "C1", label="estimated")
    formation.plot(times_s, [1000 * truth.formation_error_m for _, truth in samples], label="true")
    formation.plot(times_s, [1000 * one.formation_error_m for one in statuses], label="estimated")
    speed.plot(times_s, [one.twist_in_fleet.speed_mps for one in statuses], "C1", label="estimated")
    speed.plot(times_s, reference_mps, "k:", label="reference")
    save(figure, path)


def plot_estimators(samples: Samples, path: Path) -> None:
    labels = ("position error, mm", "innovation, mm", "wheel scale", "")
    figure, (error, innovation, scale, state), times_s = _over_time(samples, "Estimators", labels)
    for name in samples[0][0].states:
        members = [cycle.states[name] for cycle, _ in samples]
        errors_mm = [
            1000 * cycle.true_poses[name].distance_m(member.state.pose_in_world)
            if member.pose_valid
            else math.nan
            for (cycle, _), member in zip(samples, members, strict=True)
        ]
        notes = [member.diagnostics for member in members]
        error.plot(times_s, errors_mm, label=as_label(name))
        innovations_mm = [1000 * note.position_innovation_m for note in notes]
        innovation.plot(times_s, innovations_mm, linewidth=0.8)
        scale.plot(times_s, [note.wheel_scale for note in notes])
        state.plot(times_s, [note.status for note in notes], drawstyle="steps-post")
    allowed_mm = [1000 * note.allowed_position_innovation_m for note in notes]
    innovation.plot(times_s, allowed_mm, "k:", label="allowed")
    state.margins(y=0.25)
    save(figure, path)
