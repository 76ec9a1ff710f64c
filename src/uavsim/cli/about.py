"""`rusim version` and `help`, and pointers for the commands that managed engine builds."""

import platform
from collections.abc import Callable
from typing import Annotated

import typer

from uavsim import __version__
from uavsim.cli.output import AsJson, print_facts, print_json, wants_json
from uavsim.contract import CONTRACT_VERSION
from uavsim.errors import InputError

_POINTERS = {
    "runtime": "there are no runtime builds to manage; `rusim server up` starts the built-in one",
    "install": "pip installs rusim itself; see `rusim plugin install` and `rusim model install`",
    "upgrade": "pip install the newer wheel or git URL, or `git pull && make deps` in a checkout",
}


def version(as_json: AsJson = None) -> None:
    """Print the versions of uavsim, its contract and Python.

    Example: rusim version --json
    """
    facts = {
        "version": __version__,
        "contractVersion": CONTRACT_VERSION,
        "python": platform.python_version(),
    }
    (print_json if wants_json(as_json) else print_facts)(facts)


def show_help(
    context: typer.Context, words: Annotated[list[str] | None, typer.Argument()] = None
) -> None:
    """The same as --help."""
    context.find_root().command.main([*(words or ()), "--help"], "rusim")


def _pointer(text: str) -> Callable[[], None]:
    def point() -> None:
        raise InputError(text)

    return point


def add_hidden_commands(app: typer.Typer) -> None:
    app.command("help", hidden=True)(show_help)
    anything = {"allow_extra_args": True, "ignore_unknown_options": True}
    for name, text in _POINTERS.items():
        app.command(name, hidden=True, help=text, context_settings=anything)(_pointer(text))
