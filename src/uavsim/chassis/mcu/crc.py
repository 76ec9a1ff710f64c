"""CRC-16/MODBUS. The standard library has only the CCITT polynomial."""

import struct
from array import array
from collections.abc import Callable
from functools import cache, lru_cache

POLYNOMIAL = 0xA001  # reflected


def _shift_byte_out(crc: int) -> int:
    for _ in range(8):
        crc = crc >> 1 ^ (POLYNOMIAL if crc & 1 else 0)
    return crc


_BYTE_TABLE = [_shift_byte_out(byte) for byte in range(256)]
# A word is as wide as the register, so each costs one look-up and no shift.
_WORD_TABLE = array(
    "H", [low >> 8 ^ _BYTE_TABLE[low & 0xFF ^ high] for high in range(256) for low in _BYTE_TABLE]
)


@cache
def _word_reader(count: int) -> Callable[[bytes], tuple[int, ...]]:
    return struct.Struct(f"<{count}H").unpack_from


@lru_cache(128)  # in one process, what one side has just summed the other checks
def crc16(data: bytes) -> int:
    crc = 0xFFFF
    for word in _word_reader(len(data) >> 1)(data):
        crc = _WORD_TABLE[crc ^ word]
    if len(data) & 1:
        crc = crc >> 8 ^ _BYTE_TABLE[crc & 0xFF ^ data[-1]]
    return crc
