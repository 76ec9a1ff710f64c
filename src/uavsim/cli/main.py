"""The entry point of `rusim`."""

import sys
from typing import Annotated

import typer

from uavsim import __version__
from uavsim.cli import chassis, detour, robot, twin
from uavsim.cli.learn import evaluate, train
from uavsim.cli.run import run
from uavsim.cli.serve import serve
from uavsim.errors import UavsimError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(run)
app.command()(serve)
app.command()(train)
app.command("eval")(evaluate)
app.add_typer(chassis.app, name="chassis")
app.add_typer(detour.app, name="detour")
app.add_typer(robot.app, name="robot")
app.add_typer(twin.app, name="twin")


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Simulate and operate small fleets of vehicles."""
    if version:
        print(__version__)
        raise typer.Exit


def main() -> None:
    try:
        app(prog_name="rusim")
    except UavsimError as error:
        sys.exit(f"error: {error}")
