"""Which signal of a DBC file gives which field of DriveData, and in what unit."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import pydantic
from cantools.database.can import Signal

from uavsim.errors import InputError, quoted
from uavsim.files.document import Model, Node, read_document, validated
from uavsim.files.keys import with_keys
from uavsim.files.units import plain
from uavsim.params import Params, did_you_mean
from uavsim.twin_service.controller.dbc_files import CarSignal, DbcFile
from uavsim.twin_service.controller.fields import FIELDS, GEAR, PEDALS, Field, Value, field_named

_LEAST_STALE_S, _STALE_CYCLES = 0.2, 3
_TWO_SIDED = ("steer", "imu.ax", "imu.az", "imu.gx", "imu.gy", "imu.gz", "gps.lat", "gps.lng")
_ANY_ADDRESS = 0xFE  # J1939's null address, which DBC files give where they mean none
_RESERVED_RAWS = 3  # at each end of a signal's bits, for "starting", "error" and "none"
_NO_READING = re.compile(
    r"sna|n/a|invalid|error|(?<!de)fault|not.?available|unavailable|unknown|无效|故障|错误", re.I
)


class _Entry(Params):
    signal: str
    sign: str | None = None
    source: str | None = None
    unit: str | None = None
    invert: bool = False
    values: dict[str, float] | None = None
    stale_after_s: float | None = pydantic.Field(None, alias="staleAfterS", gt=0, le=86_400)


class _Heading(Params):
    version: Literal["1"] = "1"


class SignalBinding(NamedTuple):
    field: Field
    size: CarSignal
    sign: CarSignal | None  # 1 in it makes the size negative
    source: int | None  # the J1939 address of the sender, or None for any
    scale: float
    by_raw: dict[float, float] | None  # for a signal of states; any other state is no reading
    no_readings: frozenset[float]  # raw values
    stale_after_s: float

    def matches(self, frame_id: int, is_extended: bool) -> bool:
        own = self.size.message
        if is_extended != own.is_extended_frame or not self.size.is_j1939:
            return (frame_id, is_extended) == (own.frame_id, own.is_extended_frame)
        # Under the priority lie the pages, the format, a group or a destination, and the source.
        _, pdu_format, destination, _ = own.frame_id.to_bytes(4)
        is_for_anyone = pdu_format < 0xF0 and destination == _ANY_ADDRESS
        differs = (frame_id ^ own.frame_id) & (0x3FF0000 if is_for_anyone else 0x3FFFF00)
        return not differs and self.source in (None, frame_id & 0xFF)

    def value(self, raw: float, sign: float | None = 0) -> Value | None:
        """None where the sender says that it has no reading."""
        signal = self.size.signal
        if self.by_raw is not None:
            return None if raw not in self.by_raw else self.field.value(self.by_raw[raw])
        number = raw * signal.scale + signal.offset
        if raw in self.no_readings or self._is_marker(raw, number):
            return None
        if (number and sign not in (0, 1)) or abs(number * self.scale) > self.field.largest:
            return None
        number *= -1 if sign else 1
        try:
            value = self.field.value(number * self.scale)
        except InputError:
            return None
        if self.field is GEAR:  # a truck has several for reverse
            return max(value, -1) if abs(value) <= GEAR.largest else None
        if self.field.path in PEDALS and value < 1 - self.field.largest:
            return None
        has_states = self.field.kind is int
        return None if has_states and value not in self.field.choices.values() else value

    def _is_marker(self, raw: float, number: float) -> bool:
        """Cars exceed the ranges of most files, so only those of states and J1939 hold in full."""
        signal = self.size.signal
        slack = 0 if signal.is_float else abs(signal.scale) / 2
        low = -math.inf if signal.minimum is None else signal.minimum - slack
        high = math.inf if signal.maximum is None else signal.maximum + slack
        lowest, highest = _raw_range(signal)
        is_at_end = highest - raw < _RESERVED_RAWS or (lowest < 0 and raw - lowest < _RESERVED_RAWS)
        is_strict = self.size.is_j1939 or self.field.kind is not float
        return (is_strict or is_at_end) and not low <= number <= high


def _raw_range(signal: Signal) -> tuple[float, float]:
    if signal.is_float:
        return -math.inf, math.inf
    count = 2 ** (signal.length - signal.is_signed)
    return -count if signal.is_signed else 0, count - 1


def load_bindings(dbc: Path, mapping: Path) -> list[SignalBinding]:
    database, root = DbcFile(dbc), read_document(mapping)
    root = with_keys(root, ("version", "signals"))
    validated(_Heading, root)
    if (signals := root.at(["signals"])) is root:
        raise root.error("signals: is required")
    bindings: dict[str, SignalBinding] = {}
    for name, node in _entries(signals):
        if (field := field_named(name)) is None or (field.kind is int and not field.choices):
            hint = did_you_mean(name, (one.path for one in FIELDS[2:]))
            raise node.error(f"{quoted(name)} is no field that a signal can give.{hint}")
        if field.path in bindings:
            raise node.error(f"{field.path}: is given twice")
        if node.value is None:
            raise node.error(f"{field.path}: names no signal")
        if isinstance(node.value, str):
            node = Node({"signal": node}, node.file, node.line)
        entry = _validated(_Entry, node)
        try:
            bindings[field.path] = _bind(field, entry, database)
        except InputError as error:
            raise node.error(f"{field.path}: {error}") from None
    has_fixes = any(one.field.is_gps for one in bindings.values())
    for path in ("speed", "steer", *("gps.lat", "gps.lng") * has_fixes):
        if path not in bindings:
            raise signals.error(f"signals: {path} is required")
    return list(bindings.values())


def _validated(model: type[Model], node: Node) -> Model:
    keys = tuple(field.alias or name for name, field in model.model_fields.items())
    return validated(model, with_keys(node, keys))


def _entries(signals: Node) -> Iterator[tuple[str, Node]]:
    """By dotted name, also where a group such as `lights` is nested."""
    if not isinstance(signals.value, dict):
        raise signals.error("signals: should be a mapping such as {speed: Motion.Speed}")
    groups = {plain(one.path.partition(".")[0]) for one in FIELDS if "." in one.path}
    for name, node in signals.value.items():
        if plain(name) in groups and isinstance(node.value, dict):
            yield from ((f"{name}.{inner}", child) for inner, child in node.value.items())
        else:
            yield name, node


def _bind(field: Field, entry: _Entry, database: DbcFile) -> SignalBinding:
    size = database.find(entry.signal)
    signal, sign = size.signal, database.find(entry.sign, size) if entry.sign else None
    by_raw, scale = _states(field, signal, entry.values), 1.0
    if by_raw and size.is_j1939 and field is GEAR and entry.values is None and signal.offset < 0:
        gears = {raw: raw * signal.scale + signal.offset for raw in range(251)}  # none has a name
        by_raw = {raw: max(n, -1) for raw, n in gears.items() if abs(n) <= GEAR.largest} | by_raw
    unit = entry.unit or (signal.unit or "").removeprefix("Unit_")  # as Volkswagen writes them
    if by_raw is None and field.units:
        ends_at_one = signal.length == 1 or signal.maximum == 1
        if not plain(unit) and "ratio" in field.units and ends_at_one:
            unit = "ratio"
        if not plain(unit):
            raise InputError(f"the DBC file gives {size.name} no unit; add `unit` here")
        try:
            scale = field.scale(unit)
        except InputError as error:
            raise InputError(f"{error}. `unit` here replaces the DBC file's") from None
    is_state = by_raw is not None or field.kind is not float or "ratio" in field.units
    if is_state and (entry.invert or sign):
        raise InputError("`invert` and `sign` change a reading's sign; for states, use `values`")
    if sign and sign.signal.length > 2:
        raise InputError(f"sign: {sign.name} should have one or two bits")
    if field.path in _TWO_SIDED and not (is_state or sign):
        _check_two_sided(size, database)
    stale_s = max(_LEAST_STALE_S, _STALE_CYCLES * size.cycle_s)
    scale = -scale if entry.invert else scale
    stale_s = entry.stale_after_s or stale_s
    source = _source(entry.source, size)
    return SignalBinding(field, size, sign, source, scale, by_raw, _no_readings(signal), stale_s)


def _check_two_sided(size: CarSignal, database: DbcFile) -> None:
    ends = [raw * size.signal.scale + size.signal.offset for raw in _raw_range(size.signal)]
    if not min(ends) < 0 < max(ends):
        bits = [name for name in database.bits_beside(size) if name != size.name]
        bits.sort(key=lambda name: not re.search("sign|vz|vorz|dir|left|right", name, re.I))
        hint = f" The message's single bits are {', '.join(bits[:8])}" if bits else ""
        raise InputError(
            f"{size.name} has a size but no sign, so its two sides would be the same. "
            f"Name the bit that makes it negative as `sign`.{hint}"
        )


def _source(written: str | None, size: CarSignal) -> int | None:
    if written is None:
        own = size.message.frame_id & 0xFF
        return own if size.is_j1939 and own != _ANY_ADDRESS else None
    if not size.is_j1939:
        raise InputError(f"source: {size.message_name} is no J1939 message")
    if not re.fullmatch(r"0x[\da-f]{1,2}|0|[1-9]\d{0,2}", written, re.I) or int(written, 0) > 255:
        raise InputError("source: should be an address from 0 to 255, or 0x00 to 0xFF")
    return int(written, 0)


def _no_readings(signal: Signal) -> frozenset[float]:
    """In any language, J1939 and AUTOSAR keep the highest two raw values for "error" and "none"."""
    top = _raw_range(signal)[1]
    return frozenset(
        raw
        for raw, name in (signal.choices or {}).items()
        if _NO_READING.search(str(name))
        or (signal.length >= 8 and raw >= top - 1 and not re.search(r"\d", str(name)))
    )


def _states(
    field: Field, signal: Signal, values: dict[str, float] | None
) -> dict[float, float] | None:
    names = {raw: str(name) for raw, name in (signal.choices or {}).items()}
    if values is not None:
        by_raw: dict[float, float] = {}
        for key, value in values.items():
            raws = [raw for raw, name in names.items() if name.lower() == key.lower()]
            if not raws and not re.fullmatch(r"-?\d{1,20}", key):
                hint = did_you_mean(key, names.values()) or (
                    "" if key.isascii() else " Save the DBC file as UTF-8, or give the raw number."
                )
                raise InputError(f"{signal.name} has no state {quoted(key)}.{hint}")
            by_raw |= dict.fromkeys(raws or [int(key)], field.value(value))
        return by_raw
    states = {raw: names[raw] for raw in sorted(names.keys() - _no_readings(signal))}
    if field.kind is float or not states:
        return None
    if unclear := [name for name in states.values() if plain(name) not in field.choices]:
        raise InputError(f"add `values` to say what {signal.name}'s {quoted(unclear[0])} means")
    return {raw: field.choices[plain(name)] for raw, name in states.items()}
