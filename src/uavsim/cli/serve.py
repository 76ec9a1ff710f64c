"""`rusim serve`."""

import contextlib
from typing import Annotated

import typer

from uavsim.cli.options import Attacks, Behaviors, Controllers, Overrides, Seed, make_runtime


def serve(
    scenario: Annotated[
        str | None,
        typer.Option(help="A file or a shipped name to start playing. Else it starts empty."),
    ] = None,
    seed: Seed = None,
    host: Annotated[
        str, typer.Option(envvar="UAVSIM_API_HOST", help="Any but loopback needs UAVSIM_API_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="UAVSIM_API_PORT", help="0 picks a free one.")] = 8000,
    operator_port: Annotated[
        int, typer.Option(envvar="UAVSIM_OPERATOR_PORT", help="The operator API's port.")
    ] = 5210,
    overrides: Overrides = None,
    controllers: Controllers = None,
    behaviors: Behaviors = None,
    attacks: Attacks = None,
) -> None:
    """Serve the runtime API and the operator API from one process, without ROS 2.

    Example: rusim serve --scenario corridor --set camera.width=128
    """
    from uavsim.api.local import LocalLink
    from uavsim.api.server import Listener
    from uavsim.scenario.warm_up import warm_up

    listener = Listener(host, port, operator_port)
    runtime = make_runtime(overrides, controllers, scenario, seed, behaviors, attacks)
    with contextlib.closing(runtime):
        link = LocalLink(runtime)
        warm_up()
        listener.serve(link, lambda: link.set_playing(scenario is not None))
