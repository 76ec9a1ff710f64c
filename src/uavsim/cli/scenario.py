"""`rusim scenario`."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uavsim.cli.drive import print_result
from uavsim.cli.options import Behaviors, ScenarioName, Seed
from uavsim.cli.output import (
    AsJson,
    plain,
    print_json,
    print_list,
    prints_as_notes,
    wants_json,
    warn,
)
from uavsim.cli.remote import RESET_S, BaseUrl, Json, ask, operator_at
from uavsim.errors import InputError

if TYPE_CHECKING:
    from uavsim.scenario.format.loader import Scenario

app = typer.Typer(no_args_is_help=True, help="List, check and load scenario files.")


@app.command()
def validate(file: ScenarioName, behaviors: Behaviors = None, as_json: AsJson = None) -> None:
    """Build a scenario's scene without running it. A fault gives its line, and exit code 1.

    Example: rusim scenario validate my-maze.yaml
    """
    from uavsim.behavior.framework.registry import load_files
    from uavsim.plugins.loading import installed_catalog
    from uavsim.scenario.format.loader import load_trusted_scenario
    from uavsim.scenario.runtime.context import RemoteTransport
    from uavsim.scenario.runtime.core import Runtime

    with prints_as_notes():
        load_files(behaviors or ())
    scenario = load_trusted_scenario(file)
    # As in the graph, a controller need not be in this process.
    runtime = Runtime(
        installed_catalog(), transport=RemoteTransport() if scenario.config.controllers else None
    )
    with prints_as_notes(), contextlib.closing(runtime):
        scenario.start(runtime)
        scene = runtime.require_scene()
        try:
            for participant in scene.participants:
                participant.check_plan()
        except InputError as error:
            raise scenario.locate(error) from None
        scenario.note_blocked_routes(scene)
        track_id, count = scene.blueprint.track.id, len(scene.own)
    if wants_json(as_json):
        facts = {"file": str(scenario.file), "trackId": track_id, "agents": count}
        print_json({"valid": True, **facts, "warnings": scenario.warnings})
        return
    warn(*scenario.warnings)
    print(plain(f"{file} is valid: {count} agent{'s' * (count != 1)} on {track_id}."))


def _checked(file: str, seed: int | None) -> "Scenario":
    from uavsim.plugins.loading import installed_catalog
    from uavsim.scenario.format.loader import load_trusted_scenario
    from uavsim.scenario.runtime.core import Runtime

    scenario, runtime = load_trusted_scenario(file, seed), Runtime(installed_catalog())
    try:
        runtime.check(scenario.config)
    except InputError as error:
        if error.key not in ("trackId", "vehicleId"):
            raise scenario.locate(error) from None
        # The runtime may have other plugins.
        scenario.warnings.append(f"{scenario.locate(error)} Its parameters were not checked here.")
    else:
        scenario.check(runtime)
    warn(*scenario.warnings)
    return scenario


def _reset_body(scenario: "Scenario") -> Json:
    from pydantic.alias_generators import to_camel

    from uavsim.operator.backends.runtime_client import reset_body

    config = scenario.config
    for name in config.sections:
        part = {"fleet": "a fleet", "behavior": "traffic or behavior services"}.get(
            name, f"`{name}`"
        )
        raise InputError(
            f"{scenario.file.name} has {part}, which the body of /reset cannot carry. Load it "
            "with `rusim scenario reset FILE --backend-url URL`, or start a runtime with "
            "`rusim server up --scenario FILE`."
        )
    controllers = [
        {to_camel(key): value for key, value in one._asdict().items()} for one in config.controllers
    ]
    body = reset_body(config._replace(controllers=()))
    return body | {"controllers": controllers} if controllers else body


@app.command("print-reset")
def print_reset(
    file: ScenarioName,
    seed: Seed = None,
    _as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
) -> None:
    """Print the JSON that POST /reset takes for a scenario.

    Example: rusim scenario print-reset maze > reset.json
    """
    print_json(_reset_body(_checked(file, seed)))


@app.command()
def reset(
    file: ScenarioName,
    seed: Seed = None,
    base_url: BaseUrl = None,
    backend_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="An operator API that reads the file itself, as a fleet or traffic needs.",
        ),
    ] = None,
    as_json: AsJson = None,
) -> None:
    """Reset a running runtime to a scenario, paused.

    Example: rusim scenario reset maze --seed 7
    """
    from uavsim.scenario.format.includes import find_scenario, shipped_scenarios

    if backend_url is None:
        scenario = _checked(file, seed)
        body = _reset_body(scenario)
        try:
            result = ask(base_url, "/reset", body, RESET_S)
        except InputError as error:
            raise scenario.locate(error) from None
        print_result(result, as_json)
        return
    if base_url is not None:
        raise InputError("give --base-url or --backend-url, not both")
    path = find_scenario(file)
    # Another machine keeps its shipped files elsewhere.
    name = path.name if path == shipped_scenarios().get(file) else str(path.absolute())
    with operator_at(backend_url) as client:
        result = client.load_scenario(name, seed)
        warn(*result["warnings"])
        print_result(result, as_json)


@app.command("list")
def list_scenarios(
    folder: Annotated[
        Path | None, typer.Option("--dir", metavar="DIR", help="List this folder alone.")
    ] = None,
    as_json: AsJson = None,
) -> None:
    """List the shipped scenarios, and yours in RUSIM_HOME/scenarios.

    Example: rusim scenario list --dir my-scenarios
    """
    from uavsim.operator.scenarios.library import SUFFIXES, heading_of, user_folder
    from uavsim.scenario.format.includes import shipped_scenarios

    if folder and not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    files = {} if folder else shipped_scenarios()
    for file in sorted((folder or user_folder()).glob("[!.]*")):
        if file.suffix.lower() in SUFFIXES:
            files[str(file)] = file
    entries = [
        {"name": name, "filePath": str(file.absolute())} | heading_of(file)
        for name, file in files.items()
    ]
    rows = ((entry["name"], entry.get("error", entry["displayName"])) for entry in entries)
    print_list(entries, as_json, ("SCENARIO", "TITLE"), rows, f"No scenario files in {folder}")


@app.command()
def schema(_as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True) -> None:
    """Print the JSON Schema of scenario files for an editor, with your plugins' ids and keys.

    Example: rusim scenario schema > scenario.schema.json
    """
    from uavsim.plugins.loading import installed_catalog
    from uavsim.scenario.format.editor_schema import schema_text

    print(schema_text(installed_catalog()), end="")
