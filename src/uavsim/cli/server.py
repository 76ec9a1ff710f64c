"""`rusim server`."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from uavsim.cli.options import (
    Attacks,
    Behaviors,
    Controllers,
    FirstPort,
    Host,
    Overrides,
    Playing,
    Seed,
)
from uavsim.cli.output import AsJson, note, print_list, print_table, progress, wants_json
from uavsim.cli.remote import RUNTIME_PORT, Json, ask
from uavsim.errors import InputError, UavsimError

if TYPE_CHECKING:
    from uavsim.cli.background import Server

app = typer.Typer(no_args_is_help=True, help="Run runtimes in the background.")

MOST_SERVERS = 64
OnePort = Annotated[int | None, typer.Option("--port", help="Only the runtime on this port.")]


def _describe(server: "Server") -> Json:
    from uavsim.operator.addresses import base_url

    url, state, health = base_url(server.host, server.port), "ended", None
    if server.is_running():
        state = "starting"
        if server.operator_url():
            try:
                state, health = "running", ask(url, "/health", timeout_s=3)
            except UavsimError:
                state = "not answering"
    return {
        "port": server.port,
        "pid": server.pid,
        "state": state,
        "baseUrl": url,
        "backendUrl": server.operator_url(),
        "log": str(server.log),
        "health": health,
    }


def _print_servers(servers: list[Json], as_json: bool | None) -> None:
    rows = ([one[key] for key in ("baseUrl", "backendUrl", "pid", "state")] for one in servers)
    hint = "No runtime from `rusim server up` is running. `rusim discover` finds others."
    print_list(servers, as_json, ("RUNTIME", "OPERATOR API", "PID", "STATE"), rows, hint)


def _recorded(port: int | None) -> list["Server"]:
    from uavsim.cli.background import recorded

    return [server for server in recorded() if port in (None, server.port)]


@app.command("start", hidden=True)
@app.command()
def up(
    host: Host = "127.0.0.1",
    port: FirstPort = RUNTIME_PORT,
    count: Annotated[
        int, typer.Option(min=1, max=MOST_SERVERS, help="Runtimes, on consecutive ports.")
    ] = 1,
    scenario: Playing = None,
    seed: Seed = None,
    wait_seconds: Annotated[
        float, typer.Option(min=0, help="Time allowed to get ready. 0 does not wait.")
    ] = 180,
    overrides: Overrides = None,
    controllers: Controllers = None,
    behaviors: Behaviors = None,
    attacks: Attacks = None,
    mode: Annotated[str | None, typer.Option(help="No effect: there is no window.")] = None,
    build: Annotated[str | None, typer.Option(help="No effect: there is one runtime.")] = None,
    as_json: AsJson = None,
) -> None:
    """Start runtimes and wait until they are ready. If one fails, none of them stays.

    Example: rusim server up --count 4 --scenario maze
    """
    from uavsim.cli import background

    if port + count - 1 > 65535:
        raise InputError(f"{count} ports from {port} go past 65535")
    if build is not None or mode not in (None, "headless", "background"):
        note("note: --build and --mode have no effect; a runtime is `rusim serve`, with no window")
    passed_on: dict[str, list[str] | None] = {
        "scenario": None if scenario is None else [scenario],
        "seed": None if seed is None else [str(seed)],
        "set": overrides,
        "controller": controllers,
        "behavior": behaviors,
        "attack": attacks,
    }
    arguments = [f"--{name}={one}" for name, values in passed_on.items() for one in values or ()]
    any_free = {"UAVSIM_OPERATOR_PORT": "0", "UAVSIM_TWIN_PORT": "0"}
    deadline_s, started = time.monotonic() + wait_seconds, []
    try:
        with progress() as bar:
            task = bar.add_task("starting", total=count)
            # The first goes alone, so that kernels are compiled once.
            for ports in ([port], range(port + 1, port + count)):
                for each in ports:
                    others = {} if each == port else any_free
                    started.append(background.start(host, each, arguments, others))
                for server in started:
                    if wait_seconds and server.port in ports:
                        background.wait_until_ready(server, deadline_s)
                        bar.advance(task)
    except BaseException:
        background.stop(started)
        raise
    _print_servers([*map(_describe, started)], as_json)


@app.command()
def status(port: OnePort = None, as_json: AsJson = None) -> None:
    """Show the runtimes that `up` started. Exits with 1 unless there are some and all answer.

    Example: rusim server status
    """
    servers = [*map(_describe, _recorded(port))]
    _print_servers(servers, as_json)
    if {server["state"] for server in servers} != {"running"}:
        raise typer.Exit(1)


@app.command("stop", hidden=True)
@app.command()
def down(port: OnePort = None, as_json: AsJson = None) -> None:
    """Stop the runtimes that `up` started, and no other process.

    Example: rusim server down --port 8001
    """
    from uavsim.cli.background import stop

    servers = _recorded(port)
    rows = [
        {"port": s.port, "pid": s.pid, "state": "stopped" if s.is_running() else "had ended"}
        for s in servers
    ]
    stop(servers)
    if rows and not wants_json(as_json):
        print_table(("PORT", "PID", "STATE"), ([*row.values()] for row in rows))
    else:
        _print_servers(rows, as_json)
