"""Opening any python-can adapter, and the ways in which one fails."""

from collections.abc import Iterator
from contextlib import contextmanager

import can

from uavsim.chassis.mcu.protocol import CAN_BIT_RATE
from uavsim.errors import UnavailableError


def open_adapter(interface: str, channel: str) -> can.BusABC:
    try:
        return can.Bus(channel, interface, ignore_config=True, bitrate=CAN_BIT_RATE)
    except Exception as error:  # a backend without its vendor's library may raise anything
        raise UnavailableError(f"{interface} cannot open {channel}: {error}") from None


@contextmanager
def bus_failures(meaning: str = "no link to the drives") -> Iterator[None]:
    try:
        yield
    except (can.CanError, OSError, ValueError, IndexError) as error:  # slcan, on a garbled line
        raise UnavailableError(f"{meaning}: {error}") from None
