"""What the packets say: commands, errors, and the layout of each body."""

import struct
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from uavsim.chassis.frames import CanFrame
from uavsim.errors import InputError

# Plain integers: an enum's member costs several times as much, on every packet.
CONFIGURE = 0x01
RESET = 0x02
STATE = 0x03
VERSION = 0x04
START = 0x0F
WRITE_PORT = 0x10
PORT_DATA = 0x20
WRITE_OUTPUTS = 0x30
READ_INPUTS = 0x40
FATAL = 0xFF
REPLY = 0x80  # added to the request's command

IDLE, RUNNING, FAILED = 0x00, 0x0F, 0xFF  # a State reply's first byte
BRIDGE_MODE = 0x00  # its last
SERIAL, CAN = 1, 2  # kinds of port
EMULATOR_PRODUCT = b"uavsim emulator\0"  # how our emulator's Version reply begins

QUEUE_SLOTS = 16
MOST_PORTS = 16
MOST_PORT_BYTES = 1024
SERIAL_BITS_PER_BYTE = 10  # 8N1

U32 = struct.Struct("<I")
_PORT_RECORD = struct.Struct("<BII7x")
_PORT_HEAD = struct.Struct("<BH")
_CAN_HEAD = struct.Struct("<BHH")  # the port's head, then id, RTR and DLC


class Error(IntEnum):
    UNKNOWN_COMMAND = 0xE0000005
    BAD_PAYLOAD = 0xE0000006
    NOT_RUNNING = 0xF0000000
    ALREADY_RUNNING = 0xF0000001
    NOT_CONFIGURED = 0xF0000002
    ALREADY_CONFIGURED = 0xF0000003
    BAD_PORT = 0xC0000000
    PORT_BUSY = 0x10000001
    BAD_CAN_DATA = 0x02000000
    CAN_SEND_FAILED = 0x02000001
    CAN_QUEUE_FULL = 0x02000003


class PortSetting(NamedTuple):
    kind: int
    baud: int
    wait_ms: int  # serial: the gap that ends a frame. CAN: how long a frame is retried


# The ports and their rates are the robot's wiring. The two waits are assumptions.
CAN_PORT = 0
CAN_BIT_RATE = 500_000
SERIAL_PORTS = (1, 2, 3)
SERIAL_BAUD = 9600
PORTS = (PortSetting(CAN, CAN_BIT_RATE, 10), *[PortSetting(SERIAL, SERIAL_BAUD, 10)] * 3)


def describe(error: int) -> str:
    try:
        return Error(error).name.lower().replace("_", " ").replace("can ", "CAN ")
    except ValueError:
        return f"error {error:08X}"


def encode_ports(ports: Sequence[PortSetting]) -> bytes:
    return U32.pack(len(ports)) + b"".join(_PORT_RECORD.pack(*port) for port in ports)


def decode_ports(body: bytes) -> list[PortSetting] | None:
    """None if the body is malformed, here and in the other decoders."""
    count, records = int.from_bytes(body[: U32.size], "little"), body[U32.size :]
    if count > MOST_PORTS or len(body) != U32.size + count * _PORT_RECORD.size:
        return None
    ports = [PortSetting(*fields) for fields in _PORT_RECORD.iter_unpack(records)]
    return ports if all(port.kind in (SERIAL, CAN) and port.baud for port in ports) else None


def encode_port_data(port: int, data: bytes) -> bytes:
    return _PORT_HEAD.pack(port, len(data)) + data


def decode_port_data(body: bytes) -> bytes | None:
    """The data. The port is the body's first byte."""
    data = body[_PORT_HEAD.size :]
    if len(body) < _PORT_HEAD.size or len(data) > MOST_PORT_BYTES:
        return None
    return data if _PORT_HEAD.unpack_from(body)[1] == len(data) else None


def check_can(frame: CanFrame) -> None:
    if not 0 <= frame.id <= 0x7FF or len(frame.data) > 8:
        raise InputError(f"the bridge carries 11-bit ids and 8 bytes at most, not {frame}")


@lru_cache(256)  # most frames say what they said the last time
def encode_can(frame: CanFrame, port: int = CAN_PORT) -> bytes:
    """The whole body of a packet that carries the frame."""
    can_id, data, remote = frame
    return _CAN_HEAD.pack(port, len(data) + 2, can_id | remote << 11 | len(data) << 12) + data


@lru_cache(256)
def decode_can(body: bytes) -> CanFrame | None:
    count = len(body) - _CAN_HEAD.size
    if not 0 <= count <= 8:
        return None
    _port, length, bits = _CAN_HEAD.unpack_from(body)
    if length != count + 2 or bits >> 12 != count:
        return None
    if bits & 0x800:
        return CanFrame(bits & 0x7FF, bytes(count), True)
    return CanFrame(bits & 0x7FF, body[_CAN_HEAD.size :])
