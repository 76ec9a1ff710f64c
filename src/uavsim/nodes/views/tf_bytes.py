"""A `tf2_msgs/TFMessage` as CDR bytes. Building its objects in Python takes far longer."""

import functools
import struct
from collections.abc import Iterable

from uavsim.geometry.pose import Pose
from uavsim.scenario.topics.frames import TfLink
from uavsim.sim.records import TICKS_PER_S

_LITTLE_ENDIAN = b"\0\1\0\0"
_COUNT, _STAMP, _TRANSFORM = struct.Struct("<I"), struct.Struct("<iI"), struct.Struct("<7d")
_REMEMBERED = 4096  # more than the links of 64 agents


@functools.lru_cache(_REMEMBERED)
def _names(parent: str, child: str, is_first: bool) -> bytes:
    """Padded up to the numbers. Only the first link starts off a multiple of 8, after the count."""
    packed = b""
    for name in (parent, child):
        text = name.encode() + b"\0"
        packed += bytes(-len(packed) % 4) + _COUNT.pack(len(text)) + text
    return packed + bytes(-(len(packed) + _COUNT.size * is_first) % 8)


@functools.lru_cache(_REMEMBERED)
def _numbers(pose: Pose) -> bytes:
    return _TRANSFORM.pack(*pose[:3], *pose.quaternion())


def tf_message(stamped: Iterable[tuple[int, Iterable[TfLink]]]) -> bytes:
    """Of groups of links, each with its time in ticks of the clock."""
    parts: list[bytes] = []
    for clock_ticks, links in stamped:
        seconds, rest = divmod(clock_ticks, TICKS_PER_S)
        stamp = _STAMP.pack(seconds, rest * (10**9 // TICKS_PER_S))
        for parent, child, pose in links:
            parts.append(stamp + _names(parent, child, not parts) + _numbers(pose))
    return b"".join([_LITTLE_ENDIAN, _COUNT.pack(len(parts)), *parts])
