"""`rusim plugin`: make, check, pack and install vehicles and tracks."""

import enum
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uavsim.cli.output import (
    AsJson,
    note,
    plain,
    print_json,
    print_list,
    print_table,
    prints_as_notes,
    wants_json,
    warn,
)
from uavsim.errors import InputError, UavsimError, describe, file_errors
from uavsim.files.storage import write_whole

if TYPE_CHECKING:
    from uavsim.plugins.registry import PluginRegistry
    from uavsim.plugins.source import PluginSource

app = typer.Typer(no_args_is_help=True, help="Make, check and install vehicles and tracks.")

Place = Annotated[Path, typer.Argument(metavar="ARCHIVE|FOLDER", help="The plugin.")]
AllowCode = Annotated[
    bool, typer.Option("--allow-code", help="Agree to run the plugin's code, with your rights.")
]


class Kind(enum.StrEnum):
    VEHICLE = "vehicle"
    TRACK = "track"


@app.command()
def new(
    plugin_id: Annotated[str, typer.Argument(metavar="ID", help="Such as vehicle.my-robot.v1.")],
    kind: Annotated[
        Kind | None, typer.Option("--type", case_sensitive=False, help="With it, a name will do.")
    ] = None,
    code: Annotated[bool, typer.Option("--code", help="Start with a Python class.")] = False,
    folder: Annotated[Path | None, typer.Option("--dir", help="By default ./ID.")] = None,
) -> None:
    """Start a plugin that works as it is.

    Example: rusim plugin new vehicle.my-robot.v1
    """
    from uavsim.plugins.manifest import kind_and_major
    from uavsim.plugins.registry import write_files
    from uavsim.plugins.scaffold import starter_files
    from uavsim.sim.catalog import Catalog

    if kind and "." not in plugin_id:
        plugin_id = f"{kind}.{plugin_id}.v1"
    if kind_and_major(plugin_id)[0] not in ([kind] if kind else list(Kind)):
        raise InputError(f"The id should start with {kind or 'vehicle or track'}.")
    if plugin_id in Catalog():
        raise InputError(f"{plugin_id} is built in; choose another id.")
    folder, files = folder or Path(plugin_id), starter_files(plugin_id, code=code)
    with file_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder}: is not empty; name another folder with --dir")
        write_files(folder, files)
    print(f"{folder}: {', '.join(sorted(files))}")
    print(f"Next: rusim plugin validate {shlex.quote(str(folder))}")


@app.command()
def validate(place: Place = Path(), allow_code: AllowCode = False, as_json: AsJson = None) -> None:
    """Drive a plugin and check it against its contract. A folder's code runs unasked.

    Example: rusim plugin validate vehicle.my-robot.v1
    """
    import tempfile

    from uavsim.plugins.archive import open_plugin
    from uavsim.plugins.building import with_code
    from uavsim.plugins.registry import write_files
    from uavsim.plugins.trial_run import Check, try_out

    source, files = open_plugin(place)
    source.check_runtime()
    with tempfile.TemporaryDirectory() as scratch, prints_as_notes():
        if not place.is_dir():
            _consent(source, allow_code)
            write_files(Path(scratch), files)
            source.place = Path(scratch)
        try:
            plugin = with_code(source)
        except (Exception, SystemExit) as error:
            raise InputError(describe(error)) from None
        checks = [Check("loads"), *(try_out(plugin, source) if plugin else ())]
    warn(*source.warnings)
    failed = sum(bool(check.problem) for check in checks)
    if wants_json(as_json):
        listed = [check._asdict() for check in checks]
        print_json({"id": source.manifest.id, "valid": not failed, "checks": listed})
    else:
        print_table(("", "", ""), (("FAILED" if c.problem else "ok", *c) for c in checks))
    if failed:
        raise UavsimError(f"{source.manifest.id} failed {failed} of {len(checks)} checks.")


@app.command()
def pack(
    folder: Annotated[Path, typer.Argument(help="The plugin's folder.")] = Path(),
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="By default ./ID.rusim-plugin.zip.")
    ] = None,
) -> None:
    """Make a plugin's archive, without hidden files. The same files give the same archive.

    Example: rusim plugin pack vehicle.my-robot.v1
    """
    from uavsim.plugins.archive import SUFFIX, open_plugin, packed
    from uavsim.plugins.building import check_source

    source, files = open_plugin(folder)
    check_source(source)
    warn(*source.warnings)
    output = output or Path(source.manifest.id + SUFFIX)
    if not output.name.endswith(SUFFIX):
        raise InputError(f"--output: should end with {SUFFIX}")
    with file_errors(output):
        write_whole(output, packed(files))
    print(output)


@app.command()
def install(
    place: Place,
    overwrite: Annotated[
        bool | None,
        typer.Option("--overwrite/--refuse", help="If the id is installed. By default, ask."),
    ] = None,
    new_id: Annotated[
        str | None, typer.Option("--rename", metavar="ID", help="Install under another id.")
    ] = None,
    allow_code: AllowCode = False,
) -> None:
    """Check a plugin, then install it for every runtime that starts afterwards.

    Example: rusim plugin install ./vehicle.my-robot.v1.rusim-plugin.zip
    """
    from uavsim.contract import CONTRACT_VERSION
    from uavsim.plugins.archive import open_plugin
    from uavsim.plugins.building import check_source
    from uavsim.plugins.registry import PluginRegistry

    _say("reading manifest…")
    source, files = open_plugin(place)
    manifest, registry = source.manifest, PluginRegistry()
    _say(f"  id           = {manifest.id}")
    _say(f"  version      = {manifest.version}")
    _say(f"  contract     = {manifest.compatible_runtime}")
    check_source(source)
    warn(*source.warnings)
    _say(f"verifying compatibility against runtime contract {CONTRACT_VERSION.split('.')[0]} — ok")
    if new_id is not None:
        source.rename(new_id)
    overwrite = _settle_conflict(source, registry, overwrite)
    _consent(source, allow_code)
    _say(f"writing to {registry.root / manifest.id}/")
    _say(f"updating {registry.file}")
    registry.add(manifest, files, code=bool(source.code_files), overwrite=overwrite)
    _say("installed. A runtime that is running finds it at its next start.")


@app.command("list")
def list_plugins(as_json: AsJson = None) -> None:
    """List the plugins from archives and pip packages, with the reason if one is broken.

    Example: rusim plugin list
    """
    from uavsim.plugins.loading import installed_catalog, load_installed
    from uavsim.plugins.registry import PluginRegistry

    installed = PluginRegistry().installed()
    broken = installed_catalog().broken
    rows: list[dict[str, object]] = []
    for loaded in load_installed():
        one = installed.get(loaded.name) if loaded.origin == "archive" else None
        names = [(p.id, p.display_name, str(p.version)) for p in loaded.plugins]
        if one:
            names = [(one.id, one.display_name, one.version)]
        for name, title, version in names or [(loaded.name, "", "")]:
            rows.append(
                {
                    "id": name,
                    "displayName": title,
                    "version": version,
                    "source": loaded.origin,
                    "code": one.code if one else True,
                    "problem": broken.get(loaded.name, ""),
                }
            )
    titles = ("ID", "NAME", "VERSION", "SOURCE", "CODE", "PROBLEM")
    hint = "No plugins are installed. Start one with: rusim plugin new vehicle.my-robot.v1"
    print_list(rows, as_json, titles, (list(row.values()) for row in rows), hint)


@app.command()
def remove(
    plugin_id: Annotated[str, typer.Argument(metavar="ID", help="From `rusim plugin list`.")],
) -> None:
    """Remove a plugin that was installed from an archive. For a package, use pip.

    Example: rusim plugin remove vehicle.my-robot.v1
    """
    from uavsim.plugins.registry import PluginRegistry

    PluginRegistry().remove(plugin_id)
    _say(f"removed {plugin_id}.")


def _say(text: str) -> None:
    print(f"[rusim] {plain(text)}", flush=True)


def _consent(source: "PluginSource", allow_code: bool) -> None:
    if not (names := source.code_files):
        return
    more = f" and {len(names) - 8} more" if len(names) > 8 else ""
    note(f"This plugin carries code, which runs with your rights: {', '.join(names[:8])}{more}")
    if not (allow_code or (sys.stdin.isatty() and typer.confirm("Do you trust it?", err=True))):
        raise InputError("Its code was not allowed, and none has run. To agree, add --allow-code.")


def _settle_conflict(
    source: "PluginSource", registry: "PluginRegistry", overwrite: bool | None
) -> bool:
    """Whether to overwrite. It may rename `source`."""
    from uavsim.sim.catalog import Catalog

    while (plugin_id := source.manifest.id) not in Catalog():
        if (old := registry.installed().get(plugin_id)) is None or overwrite:
            return bool(overwrite)
        taken = f"{plugin_id} is already installed, as version {old.version}."
        if overwrite is False or not sys.stdin.isatty():
            raise InputError(f"{taken} Add --overwrite, or --rename ID.")
        answer = typer.prompt(f"{taken} overwrite, refuse or rename?", "refuse").strip().lower()
        if answer == "rename":
            source.rename(typer.prompt("New id").strip())
        elif answer in ("overwrite", "refuse"):
            overwrite = answer == "overwrite"
    raise InputError(f"{plugin_id} is built in. Install it under another id with --rename ID.")
