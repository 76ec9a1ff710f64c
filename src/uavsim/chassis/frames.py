"""A CAN frame, as the driver, the bridge and the emulator pass it on."""

from typing import NamedTuple, Protocol


class CanFrame(NamedTuple):
    """An 11-bit id. A remote request's `data` is zeros, as many as the reply should have."""

    id: int
    data: bytes = b""
    remote: bool = False


class CanDevices(Protocol):
    """Whatever listens on an emulated bus."""

    def receive(self, frame: CanFrame, now_s: float) -> list[CanFrame]:
        """Hear a frame, and return the replies."""

    def update(self, now_s: float) -> list[CanFrame]:
        """The frames that are sent unasked by now."""
