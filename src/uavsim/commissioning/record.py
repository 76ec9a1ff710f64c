"""Writing the bus's traffic to a file. Nothing is sent."""

import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import can

from uavsim.errors import InputError, file_errors
from uavsim.transport.can_adapter import bus_failures

FORMATS = (".log", ".asc", ".blf", ".csv")
_WAIT_S = 0.1


def check_format(file: Path) -> None:
    if file.suffix not in FORMATS:
        raise InputError(f"{file}: the name should end in one of {', '.join(FORMATS)}")


def record_traffic(bus: can.BusABC, file: Path, duration_s: float) -> Counter[int]:
    """Until the time is up or the user interrupts. Returns the number of frames by id."""
    counts: Counter[int] = Counter()
    end_s = time.monotonic() + duration_s
    with file_errors(file):
        file.touch(exist_ok=False)
        with can.Logger(file) as writer, suppress(KeyboardInterrupt):
            while time.monotonic() < end_s:
                with bus_failures():
                    message = bus.recv(_WAIT_S)
                if message is not None:
                    message.channel = None  # a port's name may hold a format's separators
                    writer.on_message_received(message)
                    if not message.is_error_frame:
                        counts[message.arbitration_id] += 1
    return counts
