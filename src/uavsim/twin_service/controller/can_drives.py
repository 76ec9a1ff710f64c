"""DriveData at 50 Hz from CAN frames, in a log or on a bus. Nothing here sends a frame."""

import functools
import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import can
from cantools.database import DecodeError

from uavsim.errors import InputError, quoted
from uavsim.transport.can_adapter import bus_failures, drain, open_adapter
from uavsim.twin_service.controller.can_logs import logged_frames
from uavsim.twin_service.controller.can_mapping import SignalBinding
from uavsim.twin_service.controller.direction import Direction
from uavsim.twin_service.controller.fields import MOTION, Drive, Value, Warn, nested

PERIOD_MS = 20

_MOST_DISORDER_S = 0.1  # loggers interleave their channels' buffers
_ONE_FIX_MS = 45  # a latitude and a longitude that come further apart are of two fixes
_ROUNDING_MS = 0.002  # logs keep microseconds
_LONGEST_BACKLOG_S = 0.2
_LOOK_EVERY_S = PERIOD_MS / 4000
_FIRST_FRAME_S = 2.0
_RATE_IS_SET_ELSEWHERE = ("socketcan", "socketcand", "udp_multicast", "virtual")
# How python-can's backends ask an adapter not even to acknowledge.
_SILENT: dict[str, dict[str, Any]] = {
    "cantact": {"monitor": True},
    "kvaser": {"driver_mode": False},
    "nixnet": {"listen_only": True},
    "pcan": {"state": can.BusState.PASSIVE},
    "seeedstudio": {"operation_mode": "silent"},
    "slcan": {"listen_only": True},
    "systec": {"state": can.BusState.PASSIVE},
    "vector": {"listen_only": True},
}


class _Fixes:
    """A fix is sent once, when both of its coordinates have come. Its accuracy holds."""

    def __init__(self) -> None:
        self.given: set[str] = set()
        self._readings: dict[str, tuple[Value, float]] = {}  # each with its time in ms

    def hear(self, path: str, value: Value | None, now_ms: float) -> None:
        if value is None:
            self._readings.pop(path, None)
        else:
            self._readings[path] = value, now_ms

    def take(self, now_ms: float) -> dict[str, Value]:
        pair = [self._readings.get(path, (0, -math.inf)) for path in ("gps.lat", "gps.lng")]
        if now_ms - min(heard_ms for _, heard_ms in pair) > _ONE_FIX_MS + PERIOD_MS:
            return {}
        fix = {path: value for path, (value, _) in self._readings.items()}
        del self._readings["gps.lat"], self._readings["gps.lng"]
        self.given |= fix.keys()
        return fix


class Resampler:
    """Each tick carries the newest readings that are not stale. A tick without motion is skipped.

    `seq` counts ticks from the first that is sent, so the twin counts a skipped one as lost.
    """

    def __init__(self, bindings: Sequence[SignalBinding], warn: Warn) -> None:
        self._warn = warn
        self._bindings = bindings
        self._matching = functools.lru_cache(4096)(
            lambda *frame_id: [one for one in bindings if one.matches(*frame_id)]
        )
        self._sources: dict[str, int] = {}  # the J1939 address that has given each field
        self._direction = Direction()
        self._motion = [one.field.path for one in bindings if one.field.path in MOTION]
        self._held: dict[str, tuple[Value, float]] = {}  # with the time in ms when it goes stale
        self._heard: set[str] = set()
        self._fixes = _Fixes()
        self._first_ms: int | None = None
        self._tick = 0
        self.has_begun = False  # a tick has been given out

    def wants(self, frame: can.Message) -> bool:
        return not (frame.is_error_frame or frame.is_remote_frame) and bool(self._bound_to(frame))

    def _bound_to(self, frame: can.Message) -> list[SignalBinding]:
        return self._matching(frame.arbitration_id, frame.is_extended_id)

    def hear(self, frame: can.Message, now_ms: float) -> None:
        data = bytes(frame.data)
        for binding in self._bound_to(frame):
            path, size, sign = binding.field.path, binding.size, binding.sign
            try:
                raw, sign_raw = size.raw_in(data), sign.raw_in(data) if sign else 0
            except DecodeError:  # another multiplexer page
                continue
            if raw is None:
                if len(data) < size.message.length and not size.message.is_multiplexed():
                    self._warn(f"some {size.message_name} frames end before {size.name}")
                continue
            value = binding.value(raw, sign_raw)
            if size.is_j1939 and not self._is_its_source(path, frame.arbitration_id & 0xFF, value):
                continue
            if binding.field.is_gps:
                self._fixes.hear(path, value, now_ms)
            elif value is None:
                self._held.pop(path, None)
            else:
                self._held[path] = value, now_ms + 1000 * binding.stale_after_s
                self._heard.add(path)
        if self._first_ms is None and not self.lacking(now_ms):
            self._first_ms = math.ceil(now_ms - _ROUNDING_MS)

    def _is_its_source(self, path: str, source: int, value: Value | None) -> bool:
        """Several units may send one group, each with "none" for what it does not measure."""
        if value is not None and (first := self._sources.setdefault(path, source)) != source:
            raise InputError(
                f"{path} comes from the J1939 addresses {first:#04x} and {source:#04x}; "
                "choose one with `source` in the mapping"
            )
        return self._sources.get(path) == source

    def lacking(self, now_ms: float) -> list[str]:
        return [path for path in self._motion if self._held.get(path, (0, -1.0))[1] < now_ms]

    def unheard(self) -> list[str]:
        heard = self._heard | self._fixes.given
        return [one.field.path for one in self._bindings if one.field.path not in heard]

    def before(self, now_ms: float) -> Iterator[Drive]:
        """The ticks that no frame from `now_ms` on can change."""
        if self._first_ms is None:
            return
        due = math.ceil((now_ms - _ROUNDING_MS - self._first_ms) / PERIOD_MS)
        while self._tick < due:
            tick_ms = self._first_ms + self._tick * PERIOD_MS
            if lacking := self.lacking(tick_ms):
                self._warn(f"{' and '.join(lacking)} went stale; no frames are sent meanwhile")
                self._tick = due
                return
            fresh = {
                path: value for path, (value, end_ms) in self._held.items() if tick_ms <= end_ms
            }
            if len(fresh) < len(self._heard):
                for path in sorted(self._heard - fresh.keys()):
                    self._warn(f"{path} went stale, and is left out meanwhile")
            self._tick, self.has_begun = self._tick + 1, True
            fresh |= self._fixes.take(tick_ms)
            yield self._direction.given(nested({"ts": tick_ms, "seq": self._tick} | fresh))


def read_log(
    file: Path, bindings: Sequence[SignalBinding], channel: str | None, warn: Warn
) -> Iterator[Drive]:
    resampler = Resampler(bindings, warn)
    channels: dict[int, str] = {}
    now_ms = -math.inf
    for number, frame in enumerate(logged_frames(file, warn), 1):
        if not resampler.wants(frame) or channel not in (None, str(frame.channel)):
            continue
        first = channels.setdefault(frame.arbitration_id, str(frame.channel))
        if first != str(frame.channel):
            raise InputError(
                f"{file}: frame {number}: id {frame.arbitration_id:#x} is on the channels "
                f"{first} and {frame.channel}; choose one with --channel"
            )
        if not max(now_ms / 1000 - _MOST_DISORDER_S, 0) <= frame.timestamp < 4e9:
            raise InputError(f"{file}: frame {number}: the time jumps to {frame.timestamp} s")
        now_ms = max(now_ms, 1000 * frame.timestamp)
        yield from resampler.before(now_ms)
        resampler.hear(frame, now_ms)
    if channels:
        yield from resampler.before(now_ms + 1)
    if not resampler.has_begun:
        lacking = " and ".join(resampler.lacking(max(now_ms, 0))) or "speed and steer"
        where = "" if channel is None else f" on channel {quoted(channel)}"
        is_tied = any(one.source is not None for one in bindings)
        hint = ". If another J1939 address sends them, give it as `source`" * is_tied
        raise InputError(f"{file}: has no readings of {lacking}{where} under this mapping{hint}")
    if unheard := resampler.unheard():
        warn(f"the log has no readings of {', '.join(unheard)}")


def open_bus(interface: str, channel: str, bit_rate: int | None) -> can.BusABC:
    if interface == "uavsim_mcu":
        raise InputError("uavsim_mcu: opening it resets the chassis' MCU, so it cannot just listen")
    if bit_rate is None and interface not in _RATE_IS_SET_ELSEWHERE:
        raise InputError(f"--bitrate: {interface} needs it; a wrong one disturbs the car's bus")
    settings = dict(_SILENT.get(interface, {}))
    if bit_rate:
        settings["bitrate"] = bit_rate
    if interface == "socketcan":
        settings["fd"] = True  # the socket then gets both kinds of frame
    return open_adapter(interface, channel, **settings)


def listen(
    bus: can.BusABC, bindings: Sequence[SignalBinding], warn: Warn
) -> Iterator[Drive | None]:
    """Never ends. None comes between frames, so that the caller can do its other work.

    Frames are timed as they arrive: adapters' own clocks have no common origin. So those that may
    have waited for long are dropped, and their readings go stale.
    """
    resampler = Resampler(bindings, warn)
    start_s, start_ms = time.monotonic(), 1000 * time.time()
    emptied_s = -math.inf
    while True:
        with bus_failures("the CAN adapter failed"):
            frames, is_empty = drain(bus)
        looked_s = time.monotonic()
        now_ms = start_ms + 1000 * (looked_s - start_s)
        had_begun = resampler.has_begun
        drives: list[Drive | None] = list(resampler.before(now_ms))
        if looked_s - emptied_s <= _LONGEST_BACKLOG_S:
            for frame in filter(resampler.wants, frames):
                resampler.hear(frame, now_ms)
        elif frames and had_begun:
            warn("this computer fell behind the bus; the frames that waited are left out")
        if is_empty:
            emptied_s = looked_s
        is_overdue = not resampler.has_begun and looked_s - start_s > _FIRST_FRAME_S
        if is_overdue and (lacking := resampler.lacking(now_ms)):
            warn(f"the bus has given no {' and no '.join(lacking)} yet")
        yield from drives or [None]
        if not frames:
            time.sleep(_LOOK_EVERY_S)
