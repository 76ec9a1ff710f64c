"""The catalog that users see: what is built in, then installed archives, then pip packages."""

import contextlib
import functools
import importlib.metadata
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from pydantic import TypeAdapter

from uavsim.behavior.framework.registry import all_or_none
from uavsim.errors import InputError, UavsimError, describe, printable, quoted
from uavsim.plugins.building import with_code
from uavsim.plugins.error_wrapping import Plugin, guarded
from uavsim.plugins.registry import ENTRY_POINT_GROUP, PluginRegistry, keep_until_exit
from uavsim.plugins.source import PluginSource
from uavsim.sim.catalog import Catalog
from uavsim.sim.listing import PluginEntry


class LoadedPlugin(NamedTuple):
    """An archive or an entry point, and what came of loading it."""

    name: str
    origin: str  # "archive", or "pip" and the package
    plugins: tuple[Plugin, ...] = ()
    problem: str = ""


def installed_catalog(own: Iterable[Plugin] = ()) -> Catalog:
    """A plugin that does not load is left out, with its reason in `broken`.

    Installed services and attack stages are registered on the way. One of `own` takes the place
    of an installed plugin with its id.
    """
    catalog = Catalog(own)
    replaced = {plugin.id for plugin in catalog.plugins}
    for loaded in load_installed():
        if loaded.problem:
            catalog.broken[loaded.name] = loaded.problem
        for plugin in loaded.plugins:
            if plugin.id not in catalog:
                catalog.add(plugin)
            elif plugin.id not in replaced:
                catalog.broken[loaded.name] = f"its id {plugin.id} is taken ({loaded.origin})"
    return catalog


def load_installed() -> list[LoadedPlugin]:
    registry = PluginRegistry()
    try:
        with registry.reading() as installed:
            archives = [
                _load_archive(one.id, registry.folder(one), one.code) for one in installed.values()
            ]
    except UavsimError as error:
        archives = [LoadedPlugin(registry.file.name, "archive", problem=str(error))]
    return [*archives, *_load_packages()]


@functools.cache
def _load_archive(plugin_id: str, folder: Path, may_run_code: bool) -> LoadedPlugin:
    def load() -> list[Plugin]:
        source = PluginSource.of_folder(folder)
        source.manifest.id = plugin_id  # it may have been renamed
        if not may_run_code and (source.descriptor.class_name or source.manifest.behavior):
            raise InputError("it gained code after it was installed; install it again")
        return _of_source(source)

    if may_run_code:
        keep_until_exit(folder)
    return _attempt(plugin_id, "archive", load)


@functools.cache
def _load_packages() -> tuple[LoadedPlugin, ...]:
    entries = importlib.metadata.entry_points(group=ENTRY_POINT_GROUP)
    return tuple(
        _attempt(
            entry.name,
            f"pip {entry.dist.name if entry.dist else entry.module}",
            functools.partial(_of_entry_point, entry),
        )
        for entry in sorted(entries, key=lambda entry: (entry.name, entry.value))
    )


def _of_source(source: PluginSource) -> list[Plugin]:
    source.check_runtime()
    return [plugin] if (plugin := with_code(source)) else []


def _of_entry_point(entry: importlib.metadata.EntryPoint) -> list[Plugin]:
    """It names a descriptor, a list of them, or a package that holds a plugin's files."""
    found = entry.load()
    if isinstance(found, ModuleType) and hasattr(found, "__path__"):
        return _of_source(PluginSource.of_folder(Path(next(iter(found.__path__)))))
    plugins = list(found) if isinstance(found, list | tuple) else [found]
    for plugin in plugins:
        if not isinstance(plugin, Plugin):
            raise InputError(f"{entry.value} should be a descriptor, not {quoted(plugin)}")
    return [guarded(plugin) for plugin in plugins]


def _attempt(name: str, origin: str, load: Callable[[], list[Plugin]]) -> LoadedPlugin:
    try:
        with all_or_none(), contextlib.redirect_stdout(sys.stderr):  # stdout may be JSON
            plugins = load()
            for plugin in plugins:
                # One entry that cannot be listed would take all of `/contract` with it.
                TypeAdapter(PluginEntry).validate_python(plugin.entry(), strict=True)
    except (Exception, SystemExit) as error:
        return LoadedPlugin(name, origin, problem=printable(describe(error)[:1000]))
    return LoadedPlugin(name, origin, tuple(plugins))
