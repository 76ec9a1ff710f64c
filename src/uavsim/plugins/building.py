"""From a plugin's checked files to its descriptor, running its code if it has any."""

import dataclasses
import hashlib
import importlib
import importlib.machinery
import importlib.util
import sys
from types import ModuleType
from typing import Any

from uavsim.params import Params
from uavsim.plugins import tracks, vehicles
from uavsim.plugins.error_wrapping import Plugin, guarded
from uavsim.plugins.source import DESCRIPTOR, PluginSource
from uavsim.sim.descriptors import ContractVersion, TrackBase, TrackDescriptor, VehicleModel
from uavsim.sim.vehicle_base import VehicleBase


def from_data(source: PluginSource) -> Plugin | None:
    """Runs no code. None if the vehicle or track has a class of its own, or there is neither."""
    if source.descriptor.class_name or source.manifest.kind == "behavior":
        return None
    if source.manifest.kind == "vehicle":
        return _named(vehicles.vehicle_of(source, vehicles.built_in_base(source)), source)
    return _named(tracks.track_of(source, tracks.built_in_base(source)), source)


def check_source(source: PluginSource) -> None:
    """Before an install. A plugin without a class is built, so that its mistakes show now."""
    source.check_runtime()
    from_data(source)


def with_code(source: PluginSource) -> Plugin | None:
    """`source` must be a folder. Its services and attack stages register themselves."""
    for name in source.manifest.behavior:
        _module(source, name)
    file = source.descriptor
    if not file.class_name:
        return from_data(source)
    params = (
        _class(source, "paramsClass", file.params_class, Params) if file.params_class else Params
    )
    plugin: Plugin
    if source.manifest.kind == "vehicle":
        found = _class(source, "class", file.class_name, VehicleBase, VehicleModel)
        model = found.as_model() if issubclass(found, VehicleBase) else found
        plugin = vehicles.vehicle_of(source, vehicles.coded_base(model, params))
        return guarded(_named(plugin, source))
    track = _class(source, "class", file.class_name, TrackBase)
    base = guarded(
        TrackDescriptor(id=source.manifest.id, display_name="", track=track, params=params)
    )
    assert isinstance(base, TrackDescriptor)
    return _named(tracks.track_of(source, base), source)


def _named(plugin: Plugin, source: PluginSource) -> Plugin:
    manifest = source.manifest
    return dataclasses.replace(
        plugin,
        id=manifest.id,
        display_name=manifest.display_name or manifest.id,
        description=manifest.description,
        version=ContractVersion(*map(int, manifest.version.split("."))),
    )


def _module(source: PluginSource, file_name: str) -> ModuleType:
    """Each folder is a package of its own, so that two plugins may have files of one name."""
    folder = source.place.resolve()
    package = f"uavsim_plugin_{hashlib.sha256(bytes(folder)).hexdigest()[:16]}"
    if package not in sys.modules:
        spec = importlib.machinery.ModuleSpec(package, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[package] = importlib.util.module_from_spec(spec)
    return importlib.import_module(f"{package}.{file_name.removesuffix('.py').replace('/', '.')}")


def _class(source: PluginSource, key: str, reference: str, *bases: type) -> Any:
    file_name, _, name = reference.partition(":")
    found = getattr(_module(source, file_name), name, None)
    if not (isinstance(found, type) and issubclass(found, bases)):
        wanted = " or ".join(base.__name__ for base in bases)
        raise source.error(DESCRIPTOR, [key], f"{file_name} has no {name} that subclasses {wanted}")
    if lacking := sorted(getattr(found, "__abstractmethods__", ())):
        raise source.error(DESCRIPTOR, [key], f"{name} lacks {', '.join(lacking)}")
    return found
