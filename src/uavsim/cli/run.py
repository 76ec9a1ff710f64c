"""`rusim run`."""

import contextlib
import json
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from uavsim.cli.options import Attacks, Behaviors, Controllers, Overrides, Seed, make_runtime
from uavsim.cli.results import lines_of


def run(
    scenario: Annotated[str, typer.Argument(metavar="SCENARIO", help="A file or a shipped name.")],
    seed: Seed = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    folder: Annotated[
        Path | None,
        typer.Option(
            "--report", metavar="DIR", help="Write the metrics and, for a fleet, a table and plots."
        ),
    ] = None,
    overrides: Overrides = None,
    controllers: Controllers = None,
    behaviors: Behaviors = None,
    attacks: Attacks = None,
) -> None:
    """Run a scenario headless, as fast as possible, and print its metrics and state_hash.

    Example: rusim run maze-demo --seed 7 --json
    """
    from rich.console import Console
    from rich.progress import Progress

    from uavsim.recording.report import Report
    from uavsim.scenario.headless import metrics, run_to_end

    runtime = make_runtime(overrides, controllers, scenario, seed, behaviors, attacks)
    scene = runtime.require_scene()
    if not (scene.drivers.schedule.slots or scene.behavior):
        print(
            "warning: nothing drives; try --set controller.profile=waypoint_follower",
            file=sys.stderr,
        )
    report = Report(scene, folder) if folder else None
    started_s = time.perf_counter()
    with (
        contextlib.closing(scene),
        Progress(
            console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
        ) as bar,
    ):
        task = bar.add_task("running", total=1.0)
        run_to_end(scene, lambda share: bar.update(task, completed=share))
    elapsed_s = time.perf_counter() - started_s
    results = {"scenario": scenario, **metrics(scene)}
    if report:
        report.write(results)
    if as_json:
        print(json.dumps(results, indent=2))
        return
    print(*lines_of({**results, "wall_time_s": f"{elapsed_s:.3f}"}), sep="\n")
