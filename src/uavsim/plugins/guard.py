"""Making a failure in a plugin's code an error that names the plugin."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

from uavsim.errors import InputError, UavsimError, describe
from uavsim.sim.descriptors import TrackDescriptor, VehicleDescriptor
from uavsim.sim.layout import Layout

Plugin = VehicleDescriptor | TrackDescriptor

_MODEL_METHODS = {
    **dict.fromkeys(("__init__", "reset", "agility", "set_rolling"), "at a reset"),
    **dict.fromkeys(("encode", "advance", "couple"), "in a step"),
    **dict.fromkeys(("telemetry", "own_frame", "faces"), "when it was read"),
    **dict.fromkeys(("save_objects", "load_objects"), "with a snapshot"),
}


def guarded(plugin: Plugin) -> Plugin:
    if isinstance(plugin, TrackDescriptor):
        build = plugin.track.reset_track

        def reset_track(track: Any, seed: int) -> Layout:
            if not isinstance(layout := build(track, seed), Layout):
                raise UavsimError(f"reset_track should return a Layout, not {type(layout)}")
            return layout

        methods = {"__init__": plugin.track.__init__, "reset_track": reset_track}
        members = {name: _naming(plugin.id, "at a reset", call) for name, call in methods.items()}
        return dataclasses.replace(
            plugin, track=type(plugin.track.__name__, (plugin.track,), members)
        )
    members = {
        name: _naming(plugin.id, when, getattr(plugin.model, name))
        for name, when in _MODEL_METHODS.items()
    }
    return dataclasses.replace(
        plugin,
        model=type(plugin.model.__name__, (plugin.model,), members),
        shape=plugin.shape and _naming(plugin.id, "when it was drawn", plugin.shape),
    )


def _naming(plugin_id: str, when: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        try:
            return function(*arguments, **options)
        except InputError as error:
            raise InputError(
                f"{error} (plugin {plugin_id})", error.key, error.agent_index
            ) from None
        except (Exception, SystemExit) as error:
            raise UavsimError(f"Plugin {plugin_id} failed {when}: {describe(error)}") from error

    return call
