"""Converts between python-can's messages and the chassis's frames."""

import can

from uavsim.chassis.frames import CanFrame


def to_message(frame: CanFrame, timestamp_s: float = 0.0, channel: str = "") -> can.Message:
    return can.Message(
        timestamp=timestamp_s,
        arbitration_id=frame.id,
        is_extended_id=False,
        is_remote_frame=frame.remote,
        dlc=len(frame.data),
        data=None if frame.remote else frame.data,
        channel=channel or None,
    )


def to_frame(message: can.Message) -> CanFrame | None:
    """None unless it is a classic data or remote frame with an 11-bit id."""
    if message.is_extended_id or message.is_fd or message.is_error_frame:
        return None
    count = message.dlc if message.is_remote_frame else len(message.data)
    if not (0 <= message.arbitration_id <= 0x7FF and 0 <= count <= 8):
        return None
    data = bytes(count) if message.is_remote_frame else bytes(message.data)
    return CanFrame(message.arbitration_id, data, message.is_remote_frame)
