"""Opening and reading any python-can adapter, and the ways in which one fails."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import can
from can.interfaces.seeedstudio import SeeedBus
from can.interfaces.slcan import slcanBus

from uavsim.errors import UnavailableError

_LONGEST_DRAIN_S = 0.01  # the reader has frames to send, too
_NUMBER = re.compile(r"0|[1-9][0-9]{0,8}")  # with a leading zero it is a serial number
_REMOTE_CHANNEL = re.compile(r"(?P<channel>.+)@(?P<host>.+):(?P<port>[0-9]{1,5})")


class Drained(NamedTuple):
    messages: list[can.Message]
    is_empty: bool  # nothing was left waiting


def open_adapter(interface: str, channel: str, **settings: Any) -> can.BusABC:
    """python-can's own files and variables are ignored, lest they change a rate or a mode."""
    try:
        return can.Bus(
            interface=interface, ignore_config=True, **_address(interface, channel), **settings
        )
    except Exception as error:  # a backend without its vendor's library may raise anything
        raise UnavailableError(f"{interface} cannot open {channel}: {error}") from None


def _address(interface: str, channel: str) -> dict[str, Any]:
    """What python-can would have taken from its configuration: gs_usb and neousys need a number."""
    if interface != "socketcand":
        return {"channel": int(channel) if _NUMBER.fullmatch(channel) else channel}
    if not (remote := _REMOTE_CHANNEL.fullmatch(channel)):
        raise ValueError("the channel should be like can0@HOST:29536")
    return remote.groupdict() | {"port": int(remote["port"])}


def drain(bus: can.BusABC) -> Drained:
    """The messages that have arrived, oldest first."""
    messages: list[can.Message] = []
    end_s = time.perf_counter() + _LONGEST_DRAIN_S
    while (unread_bytes := _unread_bytes(bus)) != 0:
        if (message := bus.recv(0)) is not None:
            messages.append(message)
        elif unread_bytes is None:
            break
        if time.perf_counter() > end_s:
            # gs_usb waits 1 ms for a frame, so a busy bus never runs dry. The host queues none.
            return Drained(messages, hasattr(bus, "gs_usb"))
    return Drained(messages, True)


def _unread_bytes(bus: can.BusABC) -> int | None:
    """Of the serial adapters whose `recv(0)` cannot tell that nothing is left.

    It gives None for an acknowledgement or a status too, and on an empty line it waits.
    """
    if isinstance(bus, slcanBus):
        return int(bus.serialPortOrig.in_waiting)
    return int(bus.ser.in_waiting) if isinstance(bus, SeeedBus) else None


@contextmanager
def bus_failures(meaning: str = "no link to the drives") -> Iterator[None]:
    try:
        yield
    except (can.CanError, OSError, ValueError, IndexError) as error:  # slcan, on a garbled line
        raise UnavailableError(f"{meaning}: {error}") from None
