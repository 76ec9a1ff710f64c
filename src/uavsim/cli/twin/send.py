"""`rusim twin send`."""

import contextlib
import json
import math
import signal
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from uavsim.cli.twin.options import Channel, Dbc, Framing, GpsFile, Init, Mapping, Port, To, option
from uavsim.errors import InputError, UavsimError, UnavailableError

if TYPE_CHECKING:
    from uavsim.cli.twin.progress import Display
    from uavsim.twin.messages import InitConfig
    from uavsim.twin_service.controller.sender import SendOutcome, TwinSender
    from uavsim.twin_service.controller.sources import DriveSource

_SLOWEST, _FASTEST = 0.1, 100.0
_FASTEST_PLAYBACK = 16.0


def send(
    source: Annotated[
        str | None,
        typer.Argument(
            help="A CSV or JSONL file, a CAN log, or a bus such as socketcan:can0.",
            show_default="the sample drive",
        ),
    ] = None,
    speed: Annotated[float, typer.Option(help="Times real time.")] = 1.0,
    fast: Annotated[bool, typer.Option("--fast", help="As fast as the twin answers.")] = False,
    out: Annotated[
        Path | None,
        typer.Option(help="A new JSONL file for the replies.", show_default="in RUSIM_HOME"),
    ] = None,
    playback: Annotated[
        str | None, typer.Option(metavar="ID", help="Asks for this recording instead.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Prints the DriveData and its faults; sends nothing.")
    ] = False,
    to: To = "127.0.0.1",
    port: Port = 9000,
    udp: Annotated[bool, option("Link", "UDP instead of TCP.", "--udp")] = False,
    framing: Framing = "json",
    reply_port: Annotated[
        int | None, option("Link", "For UDP: the twin's --reply-port.", min=1, max=65535)
    ] = None,
    init: Init = None,
    driver: Annotated[str | None, option("Task", "The driver's name.")] = None,
    scene: Annotated[str | None, option("Task", "sceneFile.", show_default="CityRoad")] = None,
    spawn: Annotated[str | None, option("Task", "spawnPoint.")] = None,
    weather: Annotated[str | None, option("Task", "sunny, rain, fog or night.")] = None,
    view: Annotated[str | None, option("Task", "The video's view: chase or driver.")] = None,
    record: Annotated[
        bool | None,
        option("Task", "Whether the twin records.", "--record/--no-record", show_default="record"),
    ] = None,
    record_id: Annotated[
        str | None, option("Task", "recordId.", show_default="a fresh one")
    ] = None,
    video: Annotated[
        str | None, option("Task", "The video's size.", show_default="1280x720")
    ] = None,
    gps: GpsFile = None,
    no_gps: Annotated[bool, option("GNSS", "Leaves the drive's fixes out.", "--no-gps")] = False,
    dbc: Dbc = None,
    mapping: Mapping = None,
    channel: Channel = None,
    bitrate: Annotated[int | None, option("CAN", "Of a bus, in bit/s.", min=1)] = None,
) -> None:
    """Feed a twin with a drive, or ask it for a playback, and store what comes back.

    Example: rusim twin send lesson.csv --weather rain
    """
    from uavsim.cli.twin.progress import Display
    from uavsim.paths import home_dir
    from uavsim.twin_service.controller.link import (
        ReplyFile,
        TwinConnection,
        parse_address,
        parse_framing,
    )
    from uavsim.twin_service.controller.sender import TwinSender
    from uavsim.twin_service.controller.sources import CanOptions, open_source
    from uavsim.twin_service.controller.task import fresh_name, make_init

    if not _SLOWEST <= speed <= _FASTEST:
        raise InputError(f"--speed: should be from {_SLOWEST:g} to {_FASTEST:g}; or use --fast")
    tcp_framing = parse_framing(framing, udp=udp)
    if reply_port and not udp:
        raise InputError("--reply-port: needs --udp")
    if view not in (None, "chase", "driver"):
        raise InputError("--view: should be chase or driver")
    if gps and no_gps:
        raise InputError("--no-gps: does not go with --gps")
    if playback is not None and (source or dry_run):
        raise InputError("--playback: takes no source, and no --dry-run")
    display = Display()
    options = {
        "driver.name": driver,
        "scene.sceneFile": scene,
        "scene.spawnPoint": spawn,
        "scene.weather": weather,
        "recording.enabled": record,
        "recording.recordId": record_id,
        "recording.videoResolution": video,
    }
    config = make_init(init, options, display.warn)
    with contextlib.ExitStack() as stack:
        if playback is None:
            can = CanOptions(dbc, mapping, channel, bitrate)
            feed = stack.enter_context(open_source(source, can, display.warn, gps or not no_gps))
            if dry_run:
                _dry_run(config, feed, display)
                return
        address = parse_address(to, port)
        file = out or home_dir() / "twin-replies" / f"{fresh_name('replies')}.jsonl"
        replies = stack.enter_context(ReplyFile(file))
        link = stack.enter_context(
            TwinConnection(address, udp=udp, framing=tcp_framing, reply_port=reply_port)
        )
        sender = TwinSender(link, display)
        stack.callback(_summary, sender.outcome, file)
        stack.enter_context(_on_interrupt(sender))
        stack.enter_context(
            display.showing(replies.add, None if playback is not None else feed.length)
        )
        if playback is not None:
            sender.play_back(playback, _FASTEST_PLAYBACK if fast else speed)
        else:
            camera = {"camera": {"viewMode": view}} if view else {}
            pace = feed.speed(math.inf if fast else speed)
            sender.drive(config, feed.drives, pace, feed.first_ts, camera)
    if playback is None and config.recording.enabled and sender.outcome.received:
        print(f"Recording: {config.recording.record_id}")
    is_cut_short = sender.interrupted.is_set() and (playback is not None or feed.length is not None)
    if is_cut_short:
        raise typer.Exit(130)
    _check(sender.outcome, replies.failure)


def _dry_run(config: "InitConfig", feed: "DriveSource", display: "Display") -> None:
    from uavsim.twin_service.controller.rehearsal import rehearsed

    codes: dict[int, None] = {}  # in the order of their first reports

    def report(code: int, text: str) -> None:
        codes[code] = None
        display.fault(code, text)

    for drive in rehearsed(config, filter(None, feed.drives), report, display.warn):
        print(json.dumps(drive, separators=(",", ":")), flush=feed.length is None)
    if codes:
        raise UavsimError(f"the twin would report the faults {', '.join(map(str, codes))}")


@contextlib.contextmanager
def _on_interrupt(sender: "TwinSender") -> Iterator[None]:
    """The first signal ends the drive in good order. A second does not wait for that."""

    def interrupt(*_signal: object) -> None:
        if sender.interrupted.is_set():
            raise KeyboardInterrupt
        sender.interrupted.set()

    before: dict[int, Callable[..., Any] | int | None] = {
        number: signal.signal(number, interrupt)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) is not signal.SIG_IGN  # as under nohup
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _summary(outcome: "SendOutcome", file: Path) -> None:
    if outcome.expected:
        print(f"{outcome.received} of {outcome.expected} frames came back. Replies: {file}")


def _check(outcome: "SendOutcome", storing_failure: str) -> None:
    problems = [f"the twin reported {code}: {text}" for code, text in outcome.faults.items()]
    if outcome.received < outcome.expected:
        problems.append(
            f"{outcome.expected - outcome.received} of {outcome.expected} frames went unanswered"
        )
    if not outcome.expected:
        raise UnavailableError("\n       ".join([*problems, "there were no frames"]))
    if problems or storing_failure:
        raise UavsimError("\n       ".join(filter(None, [*problems, storing_failure])))
