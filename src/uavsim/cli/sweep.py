"""`rusim sweep`."""

import contextlib
import signal
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uavsim.cli.options import Attacks, Behaviors, Controllers, Overrides, ScenarioName
from uavsim.cli.output import AsJson, note, print_json, print_table, progress, wants_json, warn
from uavsim.errors import InputError, UnavailableError

if TYPE_CHECKING:
    from uavsim.sweep.journal import Journal
    from uavsim.sweep.outcome import Run
    from uavsim.sweep.plan import Plan
    from uavsim.sweep.results import Results

SOME_FAILED, INTERRUPTED = 3, 130
_FAILURES_SHOWN = 10


def sweep(
    scenario: ScenarioName,
    seeds: Annotated[
        str, typer.Option(metavar="1-20", help="Numbers and ranges. Else the scenario's own seed.")
    ] = "",
    grid: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=A,B,C",
            help="Varies a key of --set, or a path in the file. Also KEY=FIRST:LAST:STEP.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For the results. Else sweep-NAME in this folder."),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=4096, help="Runs at once. Else one for each CPU."),
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")
    ] = None,
    timeout_s: Annotated[
        int,
        typer.Option(
            "--timeout",
            metavar="S",
            min=1,
            max=86_400,
            help="A run fails when its simulation stands still for so long.",
        ),
    ] = 300,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Do the failed runs of --out again.")
    ] = False,
    as_json: AsJson = None,
    overrides: Overrides = None,
    controllers: Controllers = None,
    behaviors: Behaviors = None,
    attacks: Attacks = None,
    extras: Annotated[
        list[Path] | None,
        typer.Option(
            "--with", metavar="PATH", help="A file or folder that a compiled library opens."
        ),
    ] = None,
) -> None:
    """Run a scenario over seeds and a grid, into CSV files and a report. Repeat it to resume.

    Exits with 3 if a run failed, and with 130 if it was interrupted.

    Example: rusim sweep intersection-aim --seeds 1-20 --grid radio.loss=0,0.2,0.4
    """
    from uavsim.sweep.cluster import check_address
    from uavsim.sweep.journal import open_journal
    from uavsim.sweep.plan import Request, make_plan
    from uavsim.sweep.report import write_report
    from uavsim.sweep.results import Results, runs_of

    if ray is not None:
        check_address(ray)
    request = Request(
        scenario,
        seeds,
        grid or (),
        overrides or (),
        controllers or (),
        behaviors or (),
        attacks or (),
        extras or (),
    )
    with _progress("checking", in_a_pipe=False) as show:
        plan = make_plan(request, show)
    warn(*plan.warnings)
    folder = out or Path(f"sweep-{Path(scenario).stem}")
    try:
        with open_journal(folder, plan.fingerprint) as journal:
            kept = {
                run for run, one in journal.outcomes.items() if not (retry_failed and one.error)
            }
            runs = [run for run in runs_of(plan, journal.outcomes) if run not in kept]
            is_interrupted = False
            try:
                _run(plan, runs, journal, ray, jobs, timeout_s)
            except KeyboardInterrupt:
                is_interrupted = True
            results = Results(plan, journal.outcomes)
            results.write_tables(folder)
            write_report(results, folder / "report.html")
    except OSError as error:
        raise InputError(f"{error.filename or folder}: {error.strerror}") from None
    except UnavailableError as error:
        raise UnavailableError(f"{error}. The same command resumes the sweep.") from None
    _print(results, folder, results.wanted - len(runs), as_json)
    if is_interrupted:
        print("interrupted; the same command resumes the sweep", file=sys.stderr)
        raise typer.Exit(INTERRUPTED)
    if results.failed or results.unsuccessful:
        raise typer.Exit(SOME_FAILED)


def _run(
    plan: "Plan",
    runs: list["Run"],
    journal: "Journal",
    address: str | None,
    jobs: int | None,
    stall_s: float,
) -> None:
    from uavsim.sim.kernels.threads import usable_cores
    from uavsim.sweep.cluster import connected
    from uavsim.sweep.data_files import DataFiles
    from uavsim.sweep.dispatch import outcomes
    from uavsim.sweep.results import runs_of
    from uavsim.sweep.workers import LocalSlot

    files = DataFiles(journal)
    if not runs:
        return
    total = len(runs_of(plan, journal.outcomes))
    place = (
        contextlib.nullcontext((lambda: LocalSlot(plan.kit), usable_cores()))
        if address is None
        else connected(address, plan.kit)
    )
    with place as (new_slot, cpus), _progress("running", in_a_pipe=True) as show:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # after Ray has set its own
        show(total - len(runs), total)
        ended = outcomes(plan, runs, files, new_slot, jobs or cpus, stall_s)
        with contextlib.closing(ended):
            for count, (run, outcome) in enumerate(ended, total - len(runs) + 1):
                journal.add(run, outcome, files.digests)
                show(count, total)


@contextlib.contextmanager
def _progress(title: str, in_a_pipe: bool) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal. For a log, a line at each tenth."""
    from rich.progress import MofNCompleteColumn

    bar, tenths = progress(), set()
    bar.columns += (MofNCompleteColumn(),)
    task = bar.add_task(title, total=None)

    def show(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        if in_a_pipe and bar.disable and (tenth := 10 * done // total) not in tenths:
            tenths.add(tenth)
            print(f"{done:,} of {total:,} runs done", file=sys.stderr)

    with bar:
        yield show


def _print(results: "Results", folder: Path, resumed: int, as_json: bool | None) -> None:
    warn(*results.cautions())
    for status, runs in (("failed", results.failed), ("unsuccessful", results.unsuccessful)):
        for (point, seed), error in list(runs.items())[:_FAILURES_SHOWN]:
            name = ", ".join(filter(None, (results.plan.name_of(point), f"seed {seed}")))
            note(f"{status}: {name}: {error}")
    summary = {
        "runs": results.wanted,
        "ok": len(results.metrics) - len(results.unsuccessful),
        "unsuccessful": len(results.unsuccessful),
        "failed": len(results.failed),
        "to_do": results.wanted - len(results.outcomes),
        "resumed": resumed,
        "csv": str(folder / "runs.csv"),
        "summary": str(folder / "summary.csv"),
        "report": str(folder / "report.html"),
    }
    if wants_json(as_json):
        print_json(summary)
    else:
        print_table(("", ""), summary.items())
