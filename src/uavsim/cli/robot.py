"""`rusim robot`."""

import enum
import signal
import sys
import threading
from typing import Annotated

import typer

from uavsim.cli.options import Overrides, Seed, make_runtime, scenario_names

app = typer.Typer(no_args_is_help=True, help="Work with a KS0223 robot.")


class FirmwareKind(enum.StrEnum):
    STOCK = "stock"
    PATCHED = "patched"


def _say(line: str) -> None:
    sys.stdout.write(f"{line}\n")  # in one piece, since several threads report
    sys.stdout.flush()


@app.command()
def emulate(
    scenario: Annotated[
        str, typer.Option(help="A file or a shipped name.", autocompletion=scenario_names)
    ] = "maze",
    seed: Seed = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="TCP, for commands.")] = 5051,
    addon_port: Annotated[
        int,
        typer.Option(
            min=0, max=65535, envvar="UAVSIM_ROBOT_ADDON_PORT", help="HTTP, for sensors and LEDs."
        ),
    ] = 8765,
    camera_port: Annotated[
        int,
        typer.Option(
            min=0, max=65535, envvar="UAVSIM_ROBOT_CAMERA_PORT", help="The client's UDP port."
        ),
    ] = 5051,
    firmware: Annotated[
        FirmwareKind,
        typer.Option(case_sensitive=False, help="Only patched firmware stops in a silence."),
    ] = FirmwareKind.STOCK,
    overrides: Overrides = None,
) -> None:
    """Serve a real KS0223's protocols from a simulated one, on loopback. A port of 0 is any free.

    Example: rusim robot emulate --scenario maze --seed 7
    """
    from uavsim.robot.emulated import CAMERA_SETTINGS
    from uavsim.robot.emulator import HOST, Emulator

    settings = [*CAMERA_SETTINGS, *(overrides or ())]
    scene = make_runtime(settings, scenario=scenario, seed=seed).require_scene()
    is_patched, stop = firmware is FirmwareKind.PATCHED, threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with Emulator(scene, port, addon_port, camera_port, _say, is_patched=is_patched) as emulator:
        _say(
            f"A KS0223 with {firmware} firmware is at {HOST}: port {emulator.port}, "
            f"add-on port {emulator.addon_port}, camera port {emulator.camera_port}"
        )
        emulator.run(stop)
