"""The host's end of the serial line to the MCU."""

import contextlib
import socket

import serial

from uavsim.errors import InputError, UnavailableError, quoted

BAUD = 1_000_000
WRITE_TIMEOUT_S = 0.1  # pyserial counts the time that this thread was not scheduled, too
READ_BYTES = 16384


class SerialPort(contextlib.AbstractContextManager["SerialPort", None]):
    """A device, COM name or pyserial URL, opened at 8N1. Failures raise `UnavailableError`."""

    def __init__(self, name: str) -> None:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"name a serial port, like /dev/ttyACM0 or COM4, not {quoted(name)}")
        self.name = name
        try:
            self._port = serial.serial_for_url(
                name, BAUD, timeout=0, write_timeout=WRITE_TIMEOUT_S, exclusive=True
            )
        # Not only OSError: `termios.error` while a device comes or goes, and rfc2217:// refuses.
        except Exception as error:
            raise self._unavailable("cannot be opened", error) from None
        if name.lower().startswith("socket://"):
            # pyserial leaves Nagle's algorithm on, which holds small packets for up to 40 ms.
            with socket.fromfd(self._port.fileno(), socket.AF_INET, socket.SOCK_STREAM) as twin:
                twin.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def read(self) -> bytes:
        """Whatever has arrived. Never blocks."""
        try:
            return self._port.read(READ_BYTES)
        except OSError as error:
            raise self._unavailable("cannot be read", error) from None

    def write(self, packet: bytes) -> None:
        """Write a packet in one call, since the MCU discards one that comes in two bursts."""
        try:
            self._port.write(packet)
        except OSError as error:
            raise self._unavailable("cannot be written", error) from None

    def close(self) -> None:
        """Release the port."""
        self._port.close()

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _unavailable(self, what: str, error: Exception) -> UnavailableError:
        cause = getattr(error, "strerror", None) or error
        if isinstance(error.__context__, BlockingIOError):  # the exclusive lock
            cause = "another program is using it"
        return UnavailableError(f"the serial port {self.name} {what}: {cause}")
