"""Between core types and `uavsim_msgs`, field by field and without loss.

A named tuple matches the message that has its fields. `X | None` is an array of at most one.
"""

import array
import functools
import importlib
import math
import re
import types
import typing
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from uavsim_msgs import msg

from uavsim.errors import (
    EpisodeEndedError,
    InputError,
    NoSceneError,
    UavsimError,
    UnavailableError,
)
from uavsim.geometry.pose import Vector
from uavsim.scenario.runtime.declaration import Operation
from uavsim.sim.command import Values
from uavsim.sim.config import SceneConfig, Settings

Core = TypeVar("Core")

_ERROR_KINDS: dict[type[Exception], int] = {
    InputError: msg.Error.INPUT,
    NoSceneError: msg.Error.NO_SCENE,
    UnavailableError: msg.Error.UNAVAILABLE,
    EpisodeEndedError: msg.Error.EPISODE_ENDED,
}


class _Codec(NamedTuple):
    pack: Callable[[Any], Any]
    unpack: Callable[[Any], Any]


def to_message(value: object, message_type: type) -> Any:
    return _record(type(value), message_type).pack(value)  # type: ignore[arg-type]


def from_message(message: object, core_type: type[Core]) -> Core:
    value: Core = _record(core_type, type(message)).unpack(message)  # type: ignore[arg-type]
    return value


def ros_type_of(operation: Operation[..., Any]) -> Any:
    """The class of its service or message."""
    *package, kind, name = operation.ros_type.split("/")
    return getattr(importlib.import_module(".".join([*(package or ["uavsim_msgs"]), kind])), name)


@functools.cache
def _request(operation: Operation[..., Any]) -> tuple[Any, dict[str, _Codec]]:
    ros_type = ros_type_of(operation)
    kind = getattr(ros_type, "Request", ros_type)
    fields, parameters = kind.get_fields_and_field_types(), operation.signature.parameters
    return kind, {name: _field(one.annotation, fields[name]) for name, one in parameters.items()}


def request_of(operation: Operation[..., Any], arguments: Any, named: Any) -> Any:
    """The ROS request for a call. Each argument goes into the field of its name."""
    (kind, codecs), call = _request(operation), operation.signature.bind(*arguments, **named)
    call.apply_defaults()
    return kind(**{name: codecs[name].pack(value) for name, value in call.arguments.items()})


def arguments_of(operation: Operation[..., Any], request: Any) -> list[Any]:
    """The inverse of `request_of`."""
    return [codec.unpack(getattr(request, name)) for name, codec in _request(operation)[1].items()]


def error_to_message(error: Exception) -> Any:
    text = str(error) if isinstance(error, UavsimError) else f"{type(error).__name__}: {error}"
    return msg.Error(kind=_ERROR_KINDS.get(type(error), msg.Error.INTERNAL), message=text)


def raise_if_error(error: Any) -> None:
    if error.kind != msg.Error.NONE:
        kinds = {kind: exception for exception, kind in _ERROR_KINDS.items()}
        raise kinds.get(error.kind, UavsimError)(error.message)


def pack_values(values: Values) -> Any:
    numbers = [math.nan if isinstance(value, str) else value for value in values.values()]
    texts = [str(value) for value in values.values() if isinstance(value, str) or value != value]
    return msg.Values(keys=list(values), numbers=array.array("d", numbers), texts=texts)


def _unpack_values(message: Any) -> Values:
    texts = iter(message.texts)
    numbers = (next(texts, number) if number != number else number for number in message.numbers)
    return _paired(message.keys, list(numbers))


def _paired(keys: list[str], values: list[Any]) -> dict[str, Any]:
    if len(keys) != len(values):
        raise InputError(f"a message has {len(keys)} keys but {len(values)} values")
    return dict(zip(keys, values, strict=True))


def settings_message(settings: Settings) -> Any:
    return msg.Settings(keys=list(settings), values=list(settings.values()))


def settings_of(message: Any) -> Settings:
    return _paired(message.keys, message.values)


def _unpack_vector(numbers: Any) -> Vector:
    x, y, z = numbers.tolist()
    return x, y, z


_PLAIN: dict[object, _Codec] = {
    **{kind: _Codec(kind, kind) for kind in (bool, int, float, str)},
    bytes: _Codec(functools.partial(array.array, "B"), bytes),
    array.array: _Codec(*[functools.partial(array.array, "f")] * 2),
    Vector: _Codec(lambda vector: [float(part) for part in vector], _unpack_vector),
    Values: _Codec(pack_values, _unpack_values),
    Settings: _Codec(settings_message, settings_of),
}


def _field(hint: Any, ros_type: str) -> _Codec:
    if hint in _PLAIN:
        return _PLAIN[hint]
    origin = typing.get_origin(hint)
    if origin is None:
        name = re.findall(r"uavsim_msgs/(\w+)", ros_type)[0]
        return _record(hint, getattr(msg, name))
    inner = typing.get_args(hint)[0]
    pack, unpack = _field(inner, ros_type)
    if origin not in (typing.Union, types.UnionType):
        return _Codec(
            lambda items: [pack(item) for item in items], lambda items: tuple(map(unpack, items))
        )
    if inner == Vector:
        return _Codec(lambda v: pack(v) if v else [], lambda v: unpack(v) if len(v) == 3 else None)
    return _Codec(
        lambda one: [] if one is None else [pack(one)], lambda one: unpack(one[0]) if one else None
    )


@functools.cache
def _record(core_type: Any, message_type: Any) -> _Codec:
    hints, ros_types = typing.get_type_hints(core_type), message_type.get_fields_and_field_types()
    if core_type is SceneConfig:
        return _scene_config(hints, ros_types)
    if list(hints) != list(ros_types):
        raise UavsimError(f"uavsim_msgs/{message_type.__name__} is out of date; build it again")
    codecs = [(name, *_field(hint, ros_types[name])) for name, hint in hints.items()]

    def pack(value: Any) -> Any:
        return message_type(
            **{name: to(part) for (name, to, _), part in zip(codecs, value, strict=True)}
        )

    def unpack(message: Any) -> Any:
        return core_type._make([back(getattr(message, name)) for name, _, back in codecs])

    return _Codec(pack, unpack)


def _scene_config(hints: dict[str, Any], ros_types: dict[str, str]) -> _Codec:
    """A section travels in the field of its name or, if it is plain settings, in `sections`."""
    own = {name: _field(hints[name], ros_types[name]) for name in hints if name != "sections"}
    typed = [name for name in ros_types if name not in hints]

    def pack(config: SceneConfig) -> Any:
        message = msg.SceneConfig(**{key: own[key].pack(getattr(config, key)) for key in own})
        for name, section in config.sections.items():
            if name in typed:
                setattr(message, name, [_field(type(section), ros_types[name]).pack(section)])
            else:
                message.sections.append(msg.Section(name=name, settings=settings_message(section)))
        return message

    def unpack(message: Any) -> SceneConfig:
        from uavsim.scenario.runtime.subsystem import subsystem_named  # it loads the simulator

        sections = {
            name: _field(subsystem_named(name).section_type, ros_types[name]).unpack(section)
            for name in typed
            for section in getattr(message, name)
        }
        for section in message.sections:
            if section.name in typed:
                raise InputError(f"The section {section.name} belongs in the field of that name.")
            sections[section.name] = settings_of(section.settings)
        fields = {key: own[key].unpack(getattr(message, key)) for key in own}
        return SceneConfig(**fields, sections=sections)

    return _Codec(pack, unpack)
