"""`rusim twin serve`."""

import contextlib
import logging
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from uavsim.cli.options import Overrides, make_runtime
from uavsim.latency import freeze_loaded

if TYPE_CHECKING:
    from uavsim.twin.framing import Framing
    from uavsim.twin_service.service import TwinService


def serve(
    host: Annotated[
        str,
        typer.Option(metavar="ADDRESS", help="Where to listen. Any but loopback needs --allow."),
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(envvar="UAVSIM_TWIN_PORT", help="For TCP and UDP. 0 picks a free one.")
    ] = 9000,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="PEER", help="An address or network that may connect. Repeatable."),
    ] = None,
    framing: Annotated[
        str,
        typer.Option(
            help="On TCP: json (lines, or back to back), or a 4-byte prefix: length (big-endian) "
            "or length-le."
        ),
    ] = "json",
    reply_port: Annotated[
        int, typer.Option(help="The UDP port that replies go to. 0 is the sender's own.")
    ] = 0,
    gyro: Annotated[
        str,
        typer.Option(
            metavar="+gz|-gz|...",
            help="Steer by this IMU field. The sign makes a right turn positive.",
        ),
    ] = "",
    scenes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own scenes and spawn points.")
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Be the twin for one controller, without ROS 2.

    Example: rusim twin serve --host 192.168.1.10 --allow 192.168.1.20
    """
    import asyncio

    from uavsim.api.local import LocalLink
    from uavsim.scenario.runtime.warm_up import warm_up
    from uavsim.twin.motion import Gyro
    from uavsim.twin_service.scene_files import load_scenes
    from uavsim.twin_service.service import TwinService
    from uavsim.twin_service.sockets import LinkOptions, Sockets

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("uavsim.twin").setLevel(logging.INFO)
    sockets = Sockets(LinkOptions(host, port, allow or (), cast("Framing", framing), reply_port))
    runtime = make_runtime(overrides)
    with contextlib.closing(sockets), contextlib.closing(runtime):
        twin = TwinService(
            LocalLink(runtime), sockets, scenes=load_scenes(scenes), gyro=Gyro.parse(gyro)
        )
        warm_up()
        freeze_loaded()
        asyncio.run(_until_a_signal(twin))
    if twin.owes_videos:
        print("The data is stored. Finishing the video; Ctrl-C stops waiting.", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            twin.wait_for_videos()


async def _until_a_signal(twin: "TwinService") -> None:
    import asyncio

    signalled = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) == signal.SIG_DFL:  # mind nohup
            asyncio.get_running_loop().add_signal_handler(number, signalled.set)
    async with twin:
        print(twin.sockets.greeting, flush=True)
        await signalled.wait()
