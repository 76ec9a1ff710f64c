"""`rusim serve`."""

import contextlib
from typing import Annotated

import typer

from uavsim.cli.options import (
    Attacks,
    Behaviors,
    Controllers,
    Host,
    Overrides,
    Playing,
    Seed,
    make_runtime,
)
from uavsim.cli.remote import RUNTIME_PORT


def serve(
    scenario: Playing = None,
    seed: Seed = None,
    host: Host = "127.0.0.1",
    port: Annotated[
        int, typer.Option(envvar="UAVSIM_API_PORT", help="0 picks a free one.")
    ] = RUNTIME_PORT,
    operator_port: Annotated[
        int | None,
        typer.Option(
            envvar="UAVSIM_OPERATOR_PORT",
            help="The operator API's port. Unless named, 5210 or a free one.",
        ),
    ] = None,
    twin_port: Annotated[
        int | None,
        typer.Option(
            envvar="UAVSIM_TWIN_PORT", help="The twin's port. Unless named, 9000 or a free one."
        ),
    ] = None,
    twin_allow: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PEER",
            help="An address or network that may drive the twin, in place of this machine.",
        ),
    ] = None,
    overrides: Overrides = None,
    controllers: Controllers = None,
    behaviors: Behaviors = None,
    attacks: Attacks = None,
) -> None:
    """Serve the runtime API, the operator API and the twin from one process, without ROS 2.

    Example: rusim serve --scenario showcase --set camera.width=128
    """
    from uavsim.api.local import LocalLink
    from uavsim.api.runtime_thread import RuntimeThread
    from uavsim.api.server import Listener
    from uavsim.scenario.runtime import operations
    from uavsim.scenario.runtime.warm_up import warming_up
    from uavsim.twin_service.scene_files import load_scenes
    from uavsim.twin_service.service import TwinService
    from uavsim.twin_service.sockets import LinkOptions, Sockets
    from uavsim.twin_service.watch import LocalWatch

    listener = Listener(host, port, operator_port)
    everywhere = "::" if any(":" in peer for peer in twin_allow or ()) else "0.0.0.0"
    sockets = Sockets(
        LinkOptions(everywhere if twin_allow else "127.0.0.1", twin_port, twin_allow or ())
    )
    thread = RuntimeThread()  # users' code is loaded, run and ended on this one
    options = overrides, controllers, scenario, seed, behaviors, attacks
    with warming_up(plays_at_once=scenario is not None):
        runtime = thread.submit(make_runtime, *options).result()
    with contextlib.closing(LocalLink(runtime, thread)) as link:
        twin = TwinService(link, sockets, scenes=load_scenes())

        async def start() -> None:
            if scenario is not None:
                await link.call(operations.play)
            await twin.start()
            print(sockets.greeting)

        listener.serve(link, start, twin.close, LocalWatch(twin))
