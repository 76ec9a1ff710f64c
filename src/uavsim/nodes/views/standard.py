"""Standard ROS messages, from the plain data of `scenario/topics`."""

import array
import importlib
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time

from uavsim.scenario.topics.messages import Message, header


def stamp_of(ticks: int) -> Time:
    return Time(**vars(header(ticks, "").stamp))


def message_class(name: str) -> Any:
    """The class of a type such as `sensor_msgs/Image`."""
    package, kind = name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), kind)


def filled(message: Any, fields: Message) -> Any:
    """`message`, with the values of `fields` put in."""
    for name, value in vars(fields).items():
        if isinstance(value, Message):
            filled(getattr(message, name), value)
        elif not isinstance(value, np.ndarray) or isinstance(getattr(message, name), np.ndarray):
            setattr(message, name, value)
        else:
            setattr(message, name, array.array(value.dtype.char, value.tobytes()))
    return message
