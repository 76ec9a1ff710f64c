"""The checks before an install. They write nothing and run none of the plugin's code."""

from uavsim.errors import InputError
from uavsim.plugins.building import from_data
from uavsim.plugins.manifest import kind_and_major
from uavsim.plugins.source import PluginSource
from uavsim.sim.catalog import Catalog


def check_source(source: PluginSource) -> None:
    """A plugin without a class is built in full, so that its mistakes show now."""
    source.check_runtime()
    from_data(source)


def is_built_in(plugin_id: str) -> bool:
    return plugin_id in Catalog()


def rename(source: PluginSource, new_id: str) -> None:
    kind, major = kind_and_major(source.manifest.id)
    if kind_and_major(new_id) != (kind, major):
        raise InputError(f"The new id should be {kind}.NAME.v{major}, not {new_id}.")
    source.manifest.id = new_id
