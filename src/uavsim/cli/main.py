"""The entry point of `rusim`."""

import io
import sys
from typing import Annotated

import typer

from uavsim import __version__
from uavsim.cli import about, catalog, drive, plugin, robot, scenario, server
from uavsim.cli.discover import discover
from uavsim.cli.doctor import doctor
from uavsim.cli.learning import model
from uavsim.cli.learning.learn import evaluate, train
from uavsim.cli.output import end_when_output_fails, plain
from uavsim.cli.parking import chassis, detour
from uavsim.cli.run import run
from uavsim.cli.serve import serve
from uavsim.cli.sweep import sweep
from uavsim.cli.twin import app as twin
from uavsim.errors import UavsimError
from uavsim.latency import postpone_collection

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(run)
app.command()(serve)
app.command()(sweep)
app.command()(train)
app.command("eval")(evaluate)
app.command()(doctor)
app.command()(about.version)
_ASKING = "Ask a runtime"
app.command(rich_help_panel=_ASKING)(discover)
app.command("contract", rich_help_panel=_ASKING)(catalog.show_contract)
app.command("list", rich_help_panel=_ASKING)(catalog.list_catalog)
app.command(rich_help_panel=_ASKING)(catalog.inspect)
app.command(rich_help_panel=_ASKING)(drive.reset)
app.command(rich_help_panel=_ASKING)(drive.step)
app.command("time-scale", rich_help_panel=_ASKING)(drive.set_time_scale)
about.add_hidden_commands(app)
app.add_typer(server.app, name="server")
app.add_typer(scenario.app, name="scenario")
app.add_typer(model.app, name="model")
app.add_typer(plugin.app, name="plugin")
app.add_typer(chassis.app, name="chassis")
app.add_typer(detour.app, name="detour")
app.add_typer(robot.app, name="robot")
app.add_typer(twin.app, name="twin")


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Simulate and operate small fleets of vehicles.

    Example: rusim serve --scenario showcase

    The ROS 2 graph has its own options: ros2 launch uavsim sim.launch.py --show-args
    """
    if version:
        print(__version__)
        raise typer.Exit


def main() -> None:
    postpone_collection()
    end_when_output_fails()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name in another alphabet than the terminal's
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="rusim")
    except UavsimError as error:
        # It may quote a server or a file, and the terminal must not obey those.
        sys.exit("\n".join(map(plain, f"error: {error}".split("\n"))))
