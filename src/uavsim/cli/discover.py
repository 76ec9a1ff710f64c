"""`rusim discover`."""

import os
from typing import Annotated

import typer

from uavsim.cli.options import FirstPort
from uavsim.cli.output import AsJson, note, print_json, print_table, wants_json
from uavsim.cli.remote import RUNTIME_PORT, Json, needs_token
from uavsim.cli.server import MOST_SERVERS
from uavsim.errors import InputError


def discover(
    host: Annotated[
        str, typer.Option(envvar="UAVSIM_API_HOST", help="The one host to ask.")
    ] = "127.0.0.1",
    port_from: FirstPort = RUNTIME_PORT,
    port_to: Annotated[
        int | None, typer.Option(min=1, max=65535, help="By default 7 more than the first.")
    ] = None,
    as_json: AsJson = None,
) -> None:
    """Find the runtimes that answer on one host. Exits with 1 if there is none.

    Example: rusim discover --port-from 8000 --port-to 8015
    """
    import asyncio

    from uavsim.operator.addresses import find_runtimes, split_address
    from uavsim.operator.backends.runtime_client import TokenError, probe

    host, named_port = split_address(host or "127.0.0.1")
    first = named_port or port_from
    last = port_to or min(first + 7, 65535)
    if not first <= last < first + MOST_SERVERS:
        raise InputError(f"--port-to: should be from {first} to {first + MOST_SERVERS - 1}")

    async def health_at(port: int) -> Json | None:
        try:
            return await probe(host, port, os.environ.get("UAVSIM_API_TOKEN", ""))
        except TokenError as error:
            note(f"note: {needs_token(error.url)}")
            return None

    report = asyncio.run(find_runtimes(host, first, last, health_at))
    found = report["instances"]
    if wants_json(as_json):
        print_json(report)
    elif found:
        keys = ("status", "activeTrackId", "activeVehicleCount")
        rows = ([one["baseUrl"], *(one["health"][key] for key in keys)] for one in found)
        print_table(("RUNTIME", "STATUS", "TRACK", "AGENTS"), rows)
    else:
        print(f"No runtime answers on {host}, ports {first} to {last}.")
    if not found:
        raise typer.Exit(1)
