"""`rusim contract`, `list` and `inspect`."""

import enum
import json
import os
from pathlib import Path
from typing import Annotated

import typer

from uavsim.cli.output import AsJson, note, print_facts, print_json, print_table, wants_json, warn
from uavsim.cli.remote import BaseUrl, Json, NotListeningError, ask
from uavsim.errors import InputError, UnavailableError, quoted

Local = Annotated[bool, typer.Option("--local", help="Read this machine's catalog; ask no one.")]
_LISTS = {"vehicle": "availableVehicles", "track": "availableTracks"}
_SUFFIXES = (".urdf", ".xacro", ".sdf", ".world", ".xml", ".yaml", ".yml", ".json")
_ID_KEYS = {"vehicle": "deviceId", "track": "trackId"}


class Kinds(enum.StrEnum):
    VEHICLES = "vehicles"
    TRACKS = "tracks"
    SCENES = "scenes"


def _kind(word: str) -> str:
    kind = word.lower().removesuffix("s").replace("scene", "track")
    if kind not in _LISTS:
        raise InputError(f"the kind should be vehicle, track or scene, not {quoted(word)}")
    return kind


def _read_contract(base_url: str | None, local: bool) -> Json:
    """A runtime that was named must answer. The usual one need not."""
    if local and base_url is not None:
        raise InputError("give --local or --base-url, not both")
    if not local:
        try:
            return ask(base_url, "/contract")
        except UnavailableError as error:
            if base_url is not None:
                raise
            why = f"no runtime at {error.url}" if isinstance(error, NotListeningError) else error
            note(f"note: {why}, so this is the local catalog")
    return _local_contract()


def _local_contract() -> Json:
    from uavsim.contract.catalog import contract
    from uavsim.plugins.loading import installed_catalog

    catalog = installed_catalog()
    if catalog.broken:
        warn("a broken plugin is left out; see `rusim doctor`")
    return dict(contract(catalog.listing()))


def _read_catalog(base_url: str | None, local: bool) -> Json:
    """The contract, with the plugins that the usual runtime will find at its next start."""
    from uavsim.plugins.registry import PluginRegistry, any_installed

    contract = _read_contract(base_url, local)
    if local or base_url is not None or not any_installed():
        return contract
    listed = {entry[_ID_KEYS[kind]] for kind, key in _LISTS.items() for entry in contract[key]}
    if newer := PluginRegistry().installed().keys() - listed:
        own = _local_contract()
        for kind, key in _LISTS.items():
            for entry in (entry for entry in own[key] if entry[_ID_KEYS[kind]] in newer):
                note(f"note: restart the runtime to use {entry[_ID_KEYS[kind]]}")
                contract[key].append(entry)
    return contract


def show_contract(base_url: BaseUrl = None, local: Local = False, as_json: AsJson = None) -> None:
    """Print a runtime's contract: its version, vehicles and tracks.

    Example: rusim contract --json > contract.json
    """
    contract = _read_contract(base_url, local)
    if wants_json(as_json):
        print_json(contract)
        return
    print_facts(
        {key: contract[key] for key in ("simulatorId", "simulatorName", "contractVersion")}
        | {f"{k}s": [entry[_ID_KEYS[k]] for entry in contract[key]] for k, key in _LISTS.items()}
    )


def list_catalog(
    kinds: Annotated[Kinds, typer.Argument(case_sensitive=False, help="Scenes are tracks.")],
    base_url: BaseUrl = None,
    local: Local = False,
    as_json: AsJson = None,
) -> None:
    """List a runtime's vehicles or tracks; with none running, this machine's.

    Example: rusim list vehicles
    """
    kind = _kind(kinds)
    entries = _read_catalog(base_url, local)[_LISTS[kind]]
    if wants_json(as_json):
        print_json(entries)
        return

    from uavsim.sim.catalog import Catalog

    built_in = {*(own := Catalog()).vehicles, *own.tracks}
    names = {entry[_ID_KEYS[kind]]: entry["displayName"] for entry in entries}
    print_table(
        ("ID", "NAME"),
        ((key, f"{name} (built-in)" if key in built_in else name) for key, name in names.items()),
    )


def inspect(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[KIND] ID | FILE...",
            help="KIND is vehicle, track or scene. A FILE is a URDF, xacro, SDF or scenario file, "
            "and may be followed by xacro's NAME:=VALUE.",
        ),
    ],
    resource_paths: Annotated[
        list[Path] | None,
        typer.Option(
            "--resource-path", help="A folder to search for a file's packages and models."
        ),
    ] = None,
    base_url: BaseUrl = None,
    local: Local = False,
    as_json: AsJson = None,
) -> None:
    """Describe a vehicle or a track: its sensors, actuators and parameters.

    Of a robot's or a world's file, it shows what is read and what is left out.

    Example: rusim inspect vehicle.ks0223.v1
    """
    from uavsim.params import did_you_mean

    if _is_path(words[0]):
        from uavsim.cli.inspect_files import inspect_files

        inspect_files(words, resource_paths or (), wants_json(as_json))
        return
    *named_kinds, wanted = words
    if len(named_kinds) > 1:
        raise InputError("give one id, with or without its kind before it")
    kinds = [*map(_kind, named_kinds)] or [*_LISTS]
    contract = _read_catalog(base_url, local)
    entries = {entry[_ID_KEYS[k]]: entry for k in kinds for entry in contract[_LISTS[k]]}
    if (entry := entries.get(wanted)) is None:
        hint = did_you_mean(wanted, entries) or f" See `rusim list {kinds[0]}s`."
        raise InputError(f"There is no {' or '.join(kinds)} {quoted(wanted)}.{hint}")
    if wants_json(as_json):
        print_json(entry)
        return
    facts: Json = {"id": wanted} | {k: entry[k] for k in ("displayName", "version", "description")}
    if "deviceId" in entry:
        facts["sensors"] = [
            f"{s['id']} ({s['format']}, {'x'.join(map(str, s['shape']))}, {s['rateHz']:g}Hz)"
            for s in entry["sensors"]
        ]
        facts["actuators"] = [
            f"{a['id']} ({a['min']:g}..{a['max']:+g})" for a in entry["actuators"]
        ]
    print_facts(facts | {"parameters": _parameters(entry["parametersSchemaJson"])})


def _is_path(word: str) -> bool:
    """By its spelling alone, so that no file in the working folder hides an id."""
    return ":=" not in word and (os.sep in word or word.lower().endswith(_SUFFIXES))


def _parameters(schema_text: str) -> list[str]:
    """Each key with its default. A plugin's author writes the schema, so it may be anything."""
    try:
        declared = json.loads(schema_text or "{}").get("properties", {})
        defaults = {key: one.get("default") for key, one in declared.items()}
    except (ValueError, AttributeError):
        return ["see --json"]
    return [
        key if value in (None, "", []) else f"{key} = {json.dumps(value, ensure_ascii=False)}"
        for key, value in defaults.items()
    ]
