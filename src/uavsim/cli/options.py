"""Options that several commands share, and the runtime that they describe."""

import glob
import logging
from typing import TYPE_CHECKING, Annotated

import typer

from uavsim.cli.output import warn
from uavsim.errors import InputError
from uavsim.paths import config_dir

if TYPE_CHECKING:
    from uavsim.scenario.runtime.core import Runtime


def scenario_names(incomplete: str) -> list[str]:
    """For Tab: shipped names and scenario files. With none, the shell offers its own paths."""
    shipped = (path.stem for path in (config_dir() / "scenarios").glob("*.yaml"))
    files = glob.glob(glob.escape(incomplete) + "*")  # noqa: PTH207  # it keeps a leading ./
    return [
        *sorted(name for name in shipped if name.startswith(incomplete)),
        *sorted(file for file in files if file.lower().endswith((".yaml", ".yml", ".json"))),
    ]


ScenarioName = Annotated[
    str,
    typer.Argument(
        metavar="SCENARIO", help="A file or a shipped name.", autocompletion=scenario_names
    ),
]
Playing = Annotated[
    str | None,
    typer.Option(
        "--scenario",
        metavar="FILE|NAME",
        help="A file or a shipped name, such as showcase, to play. Else it starts empty.",
        autocompletion=scenario_names,
    ),
]
Host = Annotated[
    str, typer.Option(envvar="UAVSIM_API_HOST", help="Any but loopback needs UAVSIM_API_TOKEN.")
]
FirstPort = Annotated[
    int, typer.Option(envvar="UAVSIM_API_PORT", min=1, max=65535, help="The first port.")
]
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
Behaviors = Annotated[
    list[str] | None,
    typer.Option(
        "--behavior", metavar="FILE.py", help="Loads your own services and attack stages."
    ),
]
Attacks = Annotated[
    list[str] | None,
    typer.Option("--attack", metavar="NAME|FILE", help="Adds an attack to the scenario's own."),
]

BEHAVIOR_LOG = logging.getLogger("uavsim.behavior")


def make_runtime(
    overrides: list[str] | None,
    controllers: list[str] | None = None,
    scenario: str | None = None,
    seed: int | None = None,
    behaviors: list[str] | None = None,
    attacks: list[str] | None = None,
) -> "Runtime":
    from uavsim.behavior.attacks.files import load_attack
    from uavsim.behavior.framework.registry import load_files
    from uavsim.plugins.loading import installed_catalog
    from uavsim.scenario.controller import load_controllers
    from uavsim.scenario.format.loader import load_trusted_scenario
    from uavsim.scenario.format.overrides import parse_overrides
    from uavsim.scenario.runtime.core import Runtime

    if attacks and scenario is None:
        raise InputError("--attack: needs a --scenario to add to")
    if not BEHAVIOR_LOG.handlers:
        BEHAVIOR_LOG.addHandler(logging.StreamHandler())
        BEHAVIOR_LOG.setLevel(logging.INFO)
    load_files(behaviors or ())
    catalog = installed_catalog()
    runtime = Runtime(
        catalog, parse_overrides(overrides or (), catalog), load_controllers(controllers or ())
    )
    if scenario is not None:
        loaded = load_trusted_scenario(scenario, seed)
        if attacks:
            if (behavior := loaded.config.sections.get("behavior")) is None:
                raise InputError(
                    f"--attack: {scenario} has no behavior services to attack; try intersection-aim"
                )
            behavior = behavior._replace(attacks=(*behavior.attacks, *map(load_attack, attacks)))
            loaded.config = loaded.config.with_section("behavior", behavior)
        loaded.start(runtime)
        loaded.note_blocked_routes(runtime.require_scene())
        warn(*loaded.warnings)
    return runtime
