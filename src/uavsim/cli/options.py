"""Options that several commands share, and the runtime that they describe."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from uavsim.scenario.runtime import Runtime

Seed = Annotated[
    int | None,
    typer.Option(metavar="N", help="Replaces the scenario's seed."),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Overrides a flag or parameter of every reset."
    ),
]
Controllers = Annotated[
    list[str] | None,
    typer.Option(
        "--controller",
        metavar="NAME=FILE.py:CLASS",
        help="Loads a controller that a scenario names.",
    ),
]


def make_runtime(
    overrides: list[str] | None,
    controllers: list[str] | None,
    scenario: str | None,
    seed: int | None,
) -> "Runtime":
    from uavsim.scenario.controller import load_controllers
    from uavsim.scenario.files import load_scenario
    from uavsim.scenario.overrides import parse_overrides
    from uavsim.scenario.runtime import Runtime
    from uavsim.sim.catalog import Catalog

    catalog = Catalog()
    runtime = Runtime(
        catalog, parse_overrides(overrides or (), catalog), load_controllers(controllers or ())
    )
    if scenario is not None:
        loaded = load_scenario(scenario, seed)
        loaded.start(runtime)
        for warning in loaded.warnings:
            print(f"warning: {warning}", file=sys.stderr)
    return runtime
