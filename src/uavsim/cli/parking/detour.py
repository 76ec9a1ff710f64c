"""`rusim detour`."""

import contextlib
import csv
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uavsim.cli.output import AsJson, print_json, wants_json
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
    """Record Detour while the robot stands still, and print its rate and noise. Only reads.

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
    for name, value in summary.items():
        shown = f"{value:.4g}" if isinstance(value, float) else "-" if value is None else value
        print(f"{name:<20}{shown}")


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
