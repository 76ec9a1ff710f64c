"""`rusim chassis`."""

import contextlib
import logging
import math
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from uavsim.errors import UnavailableError
from uavsim.geometry.number_checks import require_positive

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)

_BRIDGE, _SHIPPED_PROFILE = "uavsim_mcu", "parking-robot"
_JOG_SPEED_SHARE = 0.1  # a drive's first move, on a scaling that nobody has checked
_CALIBRATION_SPEED_SHARE = 0.5
_VIEW_PERIOD_S = 0.25

Port = Annotated[
    str,
    typer.Argument(
        metavar="PORT",
        help="The MCU's device, COM name or pyserial URL. With --interface, an adapter's channel.",
    ),
]
Interface = Annotated[str, typer.Option(metavar="NAME", help="A python-can interface.")]
Profile = Annotated[str, typer.Option(metavar="FILE", help="A chassis profile, or a shipped name.")]
Speed = Annotated[
    float,
    typer.Option(help="Share of the cap: 0.1 m/s, 10 degrees/s, or a tenth of an arm's travel/s."),
]


@app.callback()
def _group(context: typer.Context) -> None:
    """Commission a parking robot's chassis."""
    context.with_resource(_orderly_exit())


@app.command()
def probe(port: Port, profile: Profile = _SHIPPED_PROFILE, interface: Interface = _BRIDGE) -> None:
    """List what answers, and what is missing or unlike the profile. Moves nothing.

    Example: rusim chassis probe /dev/ttyACM0
    """
    from uavsim.chassis.profile_files import load_profile
    from uavsim.commissioning.link import BusLink, open_bus
    from uavsim.commissioning.probe import ProbeReport, probe_devices, probe_mcu, probe_peripherals

    chassis, report = load_profile(profile), ProbeReport()
    try:
        if interface == _BRIDGE:
            probe_mcu(port, report)
        with open_bus(port, interface) as bus:
            link = BusLink(bus)
            if link.bridge:
                probe_peripherals(link.bridge, chassis, report)
            else:
                report.add("MCU, battery and inputs", "cannot be reached through a CAN adapter")
            probe_devices(link, chassis, report)
    finally:
        for line in report.lines:
            print(line)
    if report.problems:
        raise UnavailableError("\n  ".join(["missing, or unlike the profile:", *report.problems]))
    print(f"Nothing is missing. The profile is {'' if chassis.verified else 'not '}verified.")


@app.command()
def record(
    port: Port,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new .log, .asc, .blf or .csv.")],
    seconds: Annotated[
        float | None, typer.Option(metavar="N", help="How long. Without it, until Ctrl-C.")
    ] = None,
    profile: Profile = _SHIPPED_PROFILE,
    interface: Interface = _BRIDGE,
) -> None:
    """Write the bus's traffic to a file that python-can reads. Sends no frame.

    Example: rusim chassis record /dev/ttyACM0 --seconds 10 --out idle.log
    """
    from uavsim.chassis.cia import NODE_MASK
    from uavsim.chassis.profile_files import load_profile
    from uavsim.commissioning.link import open_bus
    from uavsim.commissioning.new_files import require_new
    from uavsim.commissioning.objects import drive_labels, encoder_labels
    from uavsim.commissioning.record import check_format, record_traffic

    chassis = load_profile(profile)
    if seconds is not None:
        require_positive("--seconds", seconds)
    check_format(out)
    require_new(out)
    with open_bus(port, interface) as bus:
        print(f"Recording to {out}. Ctrl-C ends.", flush=True)
        counts = record_traffic(bus, out, seconds or math.inf)
    labels = drive_labels(chassis) | encoder_labels(chassis)
    for can_id, count in sorted(counts.items()):
        print(f"{can_id:03X} {count:>8}  {labels.get(can_id & NODE_MASK, '')}")
    hint = "" if counts else " Devices are silent until a master starts them."
    print(f"{counts.total()} frames.{hint}")


@app.command()
def jog(
    port: Port,
    drive: Annotated[str, typer.Argument(metavar="DRIVE", help="A name from probe, or a node.")],
    speed: Speed = _JOG_SPEED_SHARE,
    reset_fault: Annotated[
        bool, typer.Option("--reset-fault", help="Clear the drive's fault first.")
    ] = False,
    profile: Profile = _SHIPPED_PROFILE,
    interface: Interface = _BRIDGE,
) -> None:
    """Turn one drive slowly while a key is held. Put the robot on blocks first.

    Example: rusim chassis jog /dev/ttyACM0 front_left_traction
    """
    from uavsim.chassis.profile_files import load_profile
    from uavsim.commissioning.jog import Jog, check_speed, find_drive
    from uavsim.commissioning.link import BusLink, open_bus
    from uavsim.commissioning.terminal import Terminal

    chassis = load_profile(profile)
    node = find_drive(chassis, drive)
    check_speed(speed)
    terminal = Terminal()
    with open_bus(port, interface) as bus:
        move = Jog(BusLink(bus), chassis, node, speed)
        with move.enabled(reset_fault), terminal.keys(f"{move.drive.label} is enabled.") as keys:
            start_counts = move.drive.position
            move.follow(keys)
    print(f"Disabled. It went from {start_counts} to {move.drive.position} counts.")


@app.command()
def calibrate(
    port: Port,
    out: Annotated[Path, typer.Option(metavar="FILE.yaml", help="The new profile.")],
    speed: Speed = _CALIBRATION_SPEED_SHARE,
    profile: Profile = _SHIPPED_PROFILE,
    interface: Interface = _BRIDGE,
) -> None:
    """Find directions, steering zeros and scaling by jogging and measuring, on blocks.

    Example: rusim chassis calibrate /dev/ttyACM0 --out my-robot.yaml
    """
    from uavsim.chassis.profile_files import load_profile, save_profile
    from uavsim.commissioning.calibrate import Calibration
    from uavsim.commissioning.jog import check_speed
    from uavsim.commissioning.link import BusLink, open_bus
    from uavsim.commissioning.new_files import require_new_profile
    from uavsim.commissioning.terminal import Terminal

    chassis = load_profile(profile)
    check_speed(speed)
    require_new_profile(out)
    terminal = Terminal()
    with open_bus(port, interface) as bus:
        found = Calibration(BusLink(bus), chassis, terminal, speed).run()
    require_new_profile(out)  # the dialogue takes minutes
    save_profile(found, out)
    print(f"Wrote {out}, {'verified' if found.verified else 'NOT verified: it will not drive'}.")


@app.command()
def emulate(
    profile: Profile = _SHIPPED_PROFILE,
    loopback: Annotated[
        bool, typer.Option("--loopback", help="Serve a socket, not a pseudo-terminal.")
    ] = False,
) -> None:
    """Serve an emulated chassis on blocks, built as the profile says, and print its port.

    Example: rusim chassis emulate
    """
    from uavsim.chassis.profile_files import load_profile
    from uavsim.commissioning.emulate import FreeChassis, ServedMcu
    from uavsim.transport.emulator_port import LoopbackPort, PtyPort

    built = load_profile(profile)
    chassis, shown = FreeChassis(built), ""
    with LoopbackPort() if loopback else PtyPort() as port, contextlib.suppress(KeyboardInterrupt):
        served = ServedMcu(port, chassis, built)
        print(port.name)
        print(f"Ctrl-C ends. The wheels are {', '.join(wheel.name for wheel in built.wheels)}.")
        while True:
            if (view := chassis.describe()) != shown:
                print(shown := view, flush=True)
            served.serve(_VIEW_PERIOD_S)


@contextlib.contextmanager
def _orderly_exit() -> Iterator[None]:
    """A hang-up or a polite kill acts as Ctrl-C, and a failure is told once, by its error."""
    numbers = (signal.SIGTERM, signal.SIGHUP)
    earlier = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
        for number, handler in earlier.items():
            signal.signal(number, handler)
