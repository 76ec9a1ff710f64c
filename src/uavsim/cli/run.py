"""`rusim run`."""

import contextlib
import logging
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uavsim.cli.options import (
    BEHAVIOR_LOG,
    Attacks,
    Behaviors,
    Controllers,
    Overrides,
    ScenarioName,
    Seed,
    make_runtime,
)
from uavsim.cli.output import AsJson, note, print_json, prints_as_notes, progress, wants_json, warn
from uavsim.cli.results import lines_of
from uavsim.errors import UnavailableError

if TYPE_CHECKING:
    from uavsim.scenario.runtime.core import Runtime
    from uavsim.scenario.runtime.scene import Scene

RUN_FAILED = 3  # the exit code; 1 is an error of the command, and 2 a wrong command line


def run(
    scenario: ScenarioName,
    seed: Seed = None,
    as_json: AsJson = None,
    folder: Annotated[
        Path | None,
        typer.Option(
            "--report",
            metavar="DIR",
            help="Write the metrics and, for a fleet or traffic, tables and plots.",
        ),
    ] = None,
    record: Annotated[
        str | None,
        typer.Option(
            metavar="DIR|NAME",
            help="Write MCAP and video to a folder (it has a slash) or a name under RUSIM_HOME.",
        ),
    ] = None,
    overrides: Overrides = None,
    controllers: Controllers = None,
    behaviors: Behaviors = None,
    attacks: Attacks = None,
) -> None:
    """Run a scenario headless, as fast as possible, and print its metrics and state_hash.

    The exit code is 3 if a mission, a route, a controller or a service failed.

    Example: rusim run maze-demo --seed 7 --json
    """
    from uavsim.recording.report import Report
    from uavsim.scenario.format.overrides import refuse_idle_overrides
    from uavsim.scenario.runtime.headless import failures, metrics

    with prints_as_notes(), contextlib.ExitStack() as stack:
        runtime = make_runtime(overrides, controllers, scenario, seed, behaviors, attacks)
        scene = runtime.require_scene()
        refuse_idle_overrides(scene.plan)
        if not scene.schedule.slots:
            warn("nothing drives; try --set controller.profile=waypoint_follower")
        report = stack.enter_context(contextlib.closing(Report(scene, folder))) if folder else None
        started_s = time.perf_counter()
        with contextlib.ExitStack() as recording:
            recorder = None
            if record is not None:
                from uavsim.recording.run_recorder import RunRecorder, folder_for

                recorder = RunRecorder(scene, folder_for(record), scenario)
                recording.callback(recorder.close)
            _run_and_close(scene, "running")
        elapsed_s = time.perf_counter() - started_s
        results = {"scenario": scenario, **metrics(scene)}
        failed = list(failures(scene))
        if recorder:
            results["recording"] = str(recorder.folder)
        if report:
            results = report.write(results, _run_unattacked(runtime))
    for name, count in results.get("rows_left_out", {}).items():
        warn(f"{name} is full, and leaves out {count:,} rows")
    if wants_json(as_json):
        print_json(results)
    else:
        print(*lines_of({**results, "wall_time_s": f"{elapsed_s:.3f}"}), sep="\n")
    for failure in failed:
        note(f"failed: {failure}")
    if recorder and recorder.error:
        raise UnavailableError(f"the recording is cut short: {recorder.error}")
    if failed:
        raise typer.Exit(RUN_FAILED)


def _run_and_close(scene: "Scene", title: str) -> None:
    """Closing gives each attack its final status, and detaches the services."""
    from uavsim.scenario.runtime.headless import run_to_end

    with contextlib.closing(scene), progress() as bar:
        task = bar.add_task(title, total=1.0)
        run_to_end(scene, lambda share: bar.update(task, completed=share))


def _run_unattacked(runtime: "Runtime") -> "Scene | None":
    """The same scene again, if it had attacks. Its log would pass for the first run's."""
    config = runtime.require_scene().config
    if not ((behavior := config.sections.get("behavior")) and behavior.attacks):
        return None
    level = BEHAVIOR_LOG.level
    BEHAVIOR_LOG.setLevel(logging.CRITICAL)
    try:
        runtime.reset(config.with_section("behavior", behavior._replace(attacks=())))
        _run_and_close(runtime.require_scene(), "running unattacked")
    finally:
        BEHAVIOR_LOG.setLevel(level)
    return runtime.scene
