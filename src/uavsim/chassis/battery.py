"""The battery on the bridge's serial port 3, assumed to speak Modbus RTU."""

import math
import struct
from typing import NamedTuple

from uavsim.chassis.mcu.crc import crc16
from uavsim.chassis.profile import BatteryProtocol, ChassisProfile

_MISSED_REPLIES = 3  # after which a reading is too old to show
_CRC_BYTES = 2


class BatteryReading(NamedTuple):
    voltage_v: float
    current_a: float  # negative while it discharges
    charge_share: float


def _with_crc(data: bytes) -> bytes:
    return data + crc16(data).to_bytes(_CRC_BYTES, "little")


def encode_request(protocol: BatteryProtocol) -> bytes:
    fields = protocol.address, protocol.function, protocol.first_register, protocol.register_count
    return _with_crc(struct.pack(">BBHH", *fields))


def _reply_header(protocol: BatteryProtocol) -> bytes:
    return bytes((protocol.address, protocol.function, 2 * protocol.register_count))


def encode_reply(protocol: BatteryProtocol, reading: BatteryReading) -> bytes:
    words = [0] * protocol.register_count
    for register, value in zip(protocol.registers, reading, strict=True):
        words[register.offset] = round(value / register.scale) & 0xFFFF
    return _with_crc(_reply_header(protocol) + struct.pack(f">{len(words)}H", *words))


class Battery:
    """`reading` is None until the battery answers, and again once it has fallen silent."""

    def __init__(self, profile: ChassisProfile) -> None:
        self.reading: BatteryReading | None = None
        self._protocol = protocol = profile.battery
        self._request, self._header = encode_request(protocol), _reply_header(protocol)
        self._reply_bytes = len(self._header) + 2 * protocol.register_count + _CRC_BYTES
        self._heard = b""
        self._asked_s = self._read_s = -math.inf

    def request(self, now_s: float) -> bytes:
        """What to write to the port: nothing, until the period is up."""
        if now_s - self._read_s > (_MISSED_REPLIES + 0.5) * self._protocol.period_s:
            self.reading = None
        if now_s - self._asked_s < self._protocol.period_s:
            return b""
        self._asked_s = now_s
        return self._request

    def receive(self, data: bytes, now_s: float) -> None:
        """Replies may come in pieces, and amid noise."""
        heard, size = self._heard + data, self._reply_bytes
        start = heard.find(self._header)
        while 0 <= start <= len(heard) - size:
            reply = heard[start : start + size]
            if _with_crc(reply[:-_CRC_BYTES]) == reply:
                self.reading, self._read_s = self._decode(reply[len(self._header) :]), now_s
            start = heard.find(self._header, start + 1)
        self._heard = heard[1 - size :]

    def _decode(self, words: bytes) -> BatteryReading:
        values = []
        for register in self._protocol.registers:
            word = words[2 * register.offset : 2 * register.offset + 2]
            values.append(register.scale * int.from_bytes(word, "big", signed=register.signed))
        return BatteryReading(*values)
