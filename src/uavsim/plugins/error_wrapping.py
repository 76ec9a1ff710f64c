"""Making a failure in a plugin's code an error that names the plugin."""

import dataclasses
import functools
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from uavsim.errors import InputError, UavsimError, describe, quoted
from uavsim.sim.descriptors import TrackDescriptor, VehicleDescriptor
from uavsim.sim.world.layout import Layout

Plugin = VehicleDescriptor | TrackDescriptor

_MODEL_METHODS = {
    **dict.fromkeys(("__init__", "reset", "agility", "set_rolling"), "at a reset"),
    **dict.fromkeys(("encode", "advance", "couple"), "in a step"),
    **dict.fromkeys(("telemetry", "own_frame", "faces"), "when it was read"),
    **dict.fromkeys(("set_moving", "carry_on"), "when an entity was changed"),
    **dict.fromkeys(("save_objects", "load_objects"), "with a snapshot"),
}


def _layout(layout: Any) -> Layout:
    if not isinstance(layout, Layout):
        raise UavsimError(f"reset_track should return a Layout, not {quoted(layout)}")
    return layout


def _telemetry(values: Any) -> dict[str, float | str]:
    for key, value in values.items():
        if not (isinstance(key, str) and isinstance(value, str | numbers.Real | np.bool_)):
            raise UavsimError(f"telemetry {key!r} should be a number or text, not {quoted(value)}")
    return {key: value if isinstance(value, str) else float(value) for key, value in values.items()}


def _frame(frame: Any) -> Any:
    is_picture = isinstance(frame, np.ndarray) and frame.shape[2:] == (3,) and frame.size
    if frame is not None and not (is_picture and frame.dtype == np.uint8):
        raise UavsimError("a camera frame should be a height × width × 3 array of uint8")
    return frame


# What would otherwise fail far from its cause, in a reply or a topic.
_RESULT_CHECKS: dict[str, Callable[[Any], Any]] = {"telemetry": _telemetry, "own_frame": _frame}


def guarded(plugin: Plugin) -> Plugin:
    if isinstance(plugin, TrackDescriptor):
        members = {
            name: _naming(plugin.id, "at a reset", getattr(plugin.track, name), check)
            for name, check in (("__init__", None), ("reset_track", _layout))
        }
        return dataclasses.replace(
            plugin, track=type(plugin.track.__name__, (plugin.track,), members)
        )
    members = {}
    for name, when in _MODEL_METHODS.items():
        method = getattr(plugin.model, name)
        members[name] = _naming(plugin.id, when, method, _RESULT_CHECKS.get(name))
    return dataclasses.replace(
        plugin,
        model=type(plugin.model.__name__, (plugin.model,), members),
        shape=plugin.shape and _naming(plugin.id, "when it was drawn", plugin.shape),
    )


def _naming(
    plugin_id: str,
    when: str,
    function: Callable[..., Any],
    check: Callable[[Any], Any] | None = None,
) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        try:
            result = function(*arguments, **options)
            return check(result) if check else result
        except InputError as error:
            raise InputError(
                f"{error} (plugin {plugin_id})", error.key, error.agent_index
            ) from None
        except (Exception, SystemExit) as error:
            raise UavsimError(f"Plugin {plugin_id} failed {when}: {describe(error)}") from error

    return call
