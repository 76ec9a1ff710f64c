"""`rusim model`."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uavsim.cli.output import (
    AsJson,
    print_facts,
    print_json,
    print_list,
    progress,
    wants_json,
    warn,
)
from uavsim.cli.remote import Json, operator_at
from uavsim.errors import InputError, UavsimError, UnavailableError

if TYPE_CHECKING:
    from uavsim.cli.learning.local_models import LocalModels
    from uavsim.client import SimClient

app = typer.Typer(no_args_is_help=True, help="Keep the ONNX models that the autopilot drives with.")

BackendUrl = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        help="An operator API. By default the registry in RUSIM_HOME, which local servers share.",
    ),
]
ModelId = Annotated[
    str, typer.Argument(metavar="ID", help="An id, a name, name:version, or shipped.")
]
ClientId = Annotated[str, typer.Option(help="The operator's client.")]
RuntimeMode = Annotated[str, typer.Option(help="unity-sim or real-robot.")]
AgentId = Annotated[str, typer.Option(help="By default every agent without a binding of its own.")]
LARGEST_SIDE_FILE_BYTES = 2**20
_NO_MODELS = "No models. Add one with `rusim model install FILE.onnx`."


@contextlib.contextmanager
def _models(backend_url: str | None) -> "Iterator[SimClient | LocalModels]":
    if backend_url is not None:
        with operator_at(backend_url) as client:
            yield client
    else:
        from uavsim.cli.learning.local_models import LocalModels

        yield LocalModels()


def _print_one(facts: Json, as_json: bool | None) -> None:
    if wants_json(as_json):
        print_json(facts)
        return
    left_out = ("metadataPath", "metricsPath", "compatibility", "assumptions", "warnings")
    print_facts({key: value for key, value in facts.items() if key not in left_out})


def _side_file(named: Path | None, beside: Path) -> str:
    from uavsim.autopilot.metadata import json_object
    from uavsim.files.document import decoded, read_capped

    if named is None and not beside.is_file():
        return ""
    text = decoded(read_capped(path := named or beside, LARGEST_SIDE_FILE_BYTES), path)
    json_object(text, str(path))  # so that a fault names its file
    return text


@app.command()
def install(
    file: Annotated[Path, typer.Argument(metavar="FILE.onnx", help="The model.")],
    name: Annotated[str, typer.Option(help="By default the one in its metadata.")] = "",
    version: Annotated[str, typer.Option(help="By default the one in its metadata.")] = "",
    source: Annotated[str, typer.Option(help="Where it came from.")] = "",
    metadata: Annotated[
        Path | None, typer.Option(help="By default metadata.json beside the model.")
    ] = None,
    metrics: Annotated[
        Path | None, typer.Option(help="By default metrics.json beside the model.")
    ] = None,
    activate: Annotated[bool, typer.Option("--activate", help="Make it the active one.")] = False,
    backend_url: BackendUrl = None,
    as_json: AsJson = None,
) -> None:
    """Try a model and register it.

    Example: rusim model install policy.onnx --name maze --version 2 --activate
    """
    if not file.is_file():
        raise InputError(f"{file}: no such file")
    if not os.access(file, os.R_OK):
        raise InputError(f"{file}: no permission to read it")
    metadata_json = _side_file(metadata, file.with_name("metadata.json"))
    metrics_json = _side_file(metrics, file.with_name("metrics.json"))
    with _models(backend_url) as models:
        with progress() as bar:
            bar.add_task("trying the model", total=None)
            model = models.upload_model(file, name, version, source, metadata_json, metrics_json)
        if activate:
            assumptions = {"assumptions": model.get("assumptions", [])}
            try:
                model = models.activate_model(model["modelId"]) | assumptions
            except (UavsimError, OSError) as error:  # the errors of `requests` are OSErrors
                message = f"{model['modelId']} is installed, but was not activated: {error}"
                raise UnavailableError(message) from None
        warn(*model.get("assumptions", ()))
        _print_one(model, as_json)


@app.command("list")
def list_models(backend_url: BackendUrl = None, as_json: AsJson = None) -> None:
    """List the models, newest first.

    Example: rusim model list
    """
    with _models(backend_url) as models:
        found = models.list_models()
        rows = (
            (
                m["modelId"],
                m["name"],
                m["version"],
                m["createdAtUtc"][:10],
                "in simulation" if m.get("activeInSimulationOnly") else m["isActive"],
            )
            for m in found
        )
        print_list(found, as_json, ("ID", "NAME", "VERSION", "ADDED", "ACTIVE"), rows, _NO_MODELS)


@app.command()
def catalog(backend_url: BackendUrl = None, as_json: AsJson = None) -> None:
    """List each name with its versions.

    Example: rusim model catalog
    """
    with _models(backend_url) as models:
        found = models.get_model_catalog()
        rows = ((g["name"], ", ".join(m["version"] for m in g["versions"])) for g in found)
        print_list(found, as_json, ("NAME", "VERSIONS"), rows, _NO_MODELS)


@app.command()
def active(backend_url: BackendUrl = None, as_json: AsJson = None) -> None:
    """Show the model that drives where none is named or bound.

    Example: rusim model active
    """
    with _models(backend_url) as models:
        _print_one(models.get_active_model(), as_json)


@app.command("activate")
def activate_model(model: ModelId, backend_url: BackendUrl = None, as_json: AsJson = None) -> None:
    """Make a model, or the shipped policy, the active one. Runs that have begun keep theirs.

    Example: rusim model activate maze:2
    """
    with _models(backend_url) as models:
        _print_one(models.activate_model(model), as_json)


@app.command()
def remove(model: ModelId, backend_url: BackendUrl = None, as_json: AsJson = None) -> None:
    """Delete a model. Where it was active or bound, no other takes its place.

    Example: rusim model remove maze:1
    """
    with _models(backend_url) as models:
        removed = models.remove_model(model)
        warn(*removed["warnings"])
        _print_one(removed, as_json)


@app.command()
def bind(
    model: ModelId,
    client_id: ClientId,
    runtime_mode: RuntimeMode = "unity-sim",
    agent_id: AgentId = "",
    backend_url: BackendUrl = None,
    as_json: AsJson = None,
) -> None:
    """Give a client, or one of its agents, a model of its own.

    Example: rusim model bind maze:2 --client-id operator-1
    """
    with _models(backend_url) as models:
        _print_one(models.set_model_binding(client_id, runtime_mode, model, agent_id), as_json)


@app.command()
def unbind(
    client_id: ClientId,
    runtime_mode: RuntimeMode = "unity-sim",
    agent_id: AgentId = "",
    backend_url: BackendUrl = None,
    as_json: AsJson = None,
) -> None:
    """Remove a binding, which leaves the client or its agent to the active model.

    Example: rusim model unbind --client-id operator-1
    """
    with _models(backend_url) as models:
        _print_one(models.remove_model_binding(client_id, runtime_mode, agent_id), as_json)


@app.command()
def binding(
    client_id: ClientId,
    runtime_mode: RuntimeMode = "unity-sim",
    agent_id: AgentId = "",
    backend_url: BackendUrl = None,
    as_json: AsJson = None,
) -> None:
    """Show the model that is bound to a client.

    Example: rusim model binding --client-id operator-1
    """
    with _models(backend_url) as models:
        _print_one(models.get_model_binding(client_id, runtime_mode, agent_id), as_json)
