"""`rusim detour`."""

import contextlib
import csv
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uavsim.cli.output import AsJson, print_json, print_table, wants_json, warn
from uavsim.errors import UnavailableError, file_errors
from uavsim.geometry.number_checks import require_positive

if TYPE_CHECKING:
    from collections.abc import Iterator

    from uavsim.control.messages import DetourReading
    from uavsim.transport.detour import DetourClient

app = typer.Typer(no_args_is_help=True, help="Examine a parking robot's Detour localiser.")


@app.command()
def diagnose(
    url: Annotated[str, typer.Argument(metavar="URL", help="Such as http://HOST:4321.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE.csv", help="A new file, with a row for each call.")
    ],
    seconds: Annotated[float, typer.Option(metavar="N", help="How long to record.")] = 30.0,
    period_s: Annotated[float, typer.Option(help="Time between calls.")] = 0.02,
    timeout_s: Annotated[float, typer.Option(help="Time allowed for a call.")] = 0.5,
    as_json: AsJson = None,
) -> None:
    """Record Detour while the robot stands still, and print its noise and the settings for it.

    It only reads.

    Example: rusim detour diagnose http://127.0.0.1:4321 --seconds 60 --out static.csv
    """
    from uavsim.commissioning.new_files import require_new
    from uavsim.estimation.static_diagnostic import COLUMNS, StaticDiagnostic
    from uavsim.transport.detour import DetourClient

    require_positive("--seconds", seconds)
    require_positive("--period-s", period_s)
    require_positive("--timeout-s", timeout_s)
    require_new(out)
    diagnostic = StaticDiagnostic()
    with DetourClient(url, timeout_s) as client:
        client.read()  # a wrong address must leave no file
        with file_errors(out), out.open("x", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, COLUMNS)
            writer.writeheader()
            with contextlib.suppress(KeyboardInterrupt):
                for call in _calls(client, seconds, period_s):
                    writer.writerow(diagnostic.add(*call))
    summary = diagnostic.summary()._asdict()
    if wants_json(as_json):
        print_json(summary)
        return
    settings = summary.pop("settings")
    for name, value in summary.items():
        print(f"{name:<20}{_shown(value)}")
    if settings:
        print("\nFor fleet.params:", *(f"  {key}: {settings[key]:g}" for key in settings), sep="\n")


@app.command()
def replay(
    log: Annotated[
        Path,
        typer.Argument(metavar="LOG", help="A report's experiment.csv, or a robot's log_file."),
    ],
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Overrides an estimation.* parameter."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="A new file, for the replay's own log.")
    ] = None,
    as_json: AsJson = None,
) -> None:
    """Run a log's raw readings through the estimator, and print how it does for each robot.

    Example: rusim detour replay report/experiment.csv --set estimation.detour_correlation_s=0
    """
    from uavsim.commissioning.new_files import require_new
    from uavsim.recording.estimator_replay import LogReplay, read_settings

    run = LogReplay(log, read_settings(overrides or ()))
    if out:
        require_new(out)
    run.run(out)
    warn(*run.warnings)
    summaries = {name: robot.summary() for name, robot in run.robots.items()}
    if wants_json(as_json):
        print_json(summaries)
        return
    columns = list(summaries.values())
    rows = ([name, *(_shown(column[name]) for column in columns)] for name in columns[0])
    print_table(["", *summaries], rows)


def _shown(value: object) -> object:
    return f"{value:.4g}" if isinstance(value, float) else "-" if value is None else value


def _calls(
    client: "DetourClient", seconds: float, period_s: float
) -> "Iterator[tuple[float, float, DetourReading | str]]":
    """Each call's start, duration, and reading or failure."""
    start_s = time.perf_counter()
    while (began_s := time.perf_counter() - start_s) < seconds:
        answer: DetourReading | str
        try:
            answer = client.read()
        except UnavailableError as error:
            answer = str(error)
        yield began_s, time.perf_counter() - start_s - began_s, answer
        time.sleep(max(start_s + min(began_s + period_s, seconds) - time.perf_counter(), 0.0))
