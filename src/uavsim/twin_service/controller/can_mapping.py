"""Which signal of a DBC file gives which field of DriveData, and in what unit."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import cantools.database
import pydantic
from cantools.database.can import Database, Message, Signal
from cantools.database.errors import UnsupportedDatabaseFormatError

from uavsim.errors import InputError, quoted
from uavsim.files.document import Model, Node, read_capped, read_document, validated
from uavsim.files.units import plain
from uavsim.params import Params, did_you_mean
from uavsim.twin_service.controller.fields import FIELDS, Field, Value, field_named
from uavsim.twin_service.controller.keys import with_keys

LARGEST_DBC_BYTES = 16 * 2**20
_LEAST_STALE_S, _STALE_CYCLES = 0.2, 3
_NO_READING = re.compile(
    r"sna|n/a|invalid|error|(?<!de)fault|not.?available|unavailable|unknown|无效|故障|错误", re.I
)


class _Entry(Params):
    signal: str
    unit: str | None = None
    invert: bool = False
    values: dict[str, float] | None = None
    stale_after_s: float | None = pydantic.Field(None, alias="staleAfterS", gt=0, le=86_400)


class _Heading(Params):
    version: Literal["1"] = "1"


class SignalBinding(NamedTuple):
    field: Field
    message: Message
    signal: Signal
    scale: float
    by_raw: dict[float, float] | None  # for a signal of states; any other state is no reading
    no_readings: frozenset[float]  # raw values
    stale_after_s: float

    def value(self, raw: float) -> Value | None:
        """None where the sender says that it has no reading."""
        signal = self.signal
        if self.by_raw is not None:
            return None if raw not in self.by_raw else self.field.value(self.by_raw[raw])
        number = raw * signal.scale + signal.offset
        slack = 0 if signal.is_float else abs(signal.scale) / 2
        if (
            raw in self.no_readings
            or (signal.minimum is not None and number < signal.minimum - slack)
            or (signal.maximum is not None and number > signal.maximum + slack)
        ):
            return None
        try:
            value = self.field.value(number * self.scale)
        except InputError:
            return None
        has_states = self.field.kind is int and self.field.path != "gear"
        return None if has_states and value not in self.field.choices.values() else value


def load_bindings(dbc: Path, mapping: Path) -> list[SignalBinding]:
    database, root = _load_dbc(dbc), read_document(mapping)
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
    for path in ("speed", "steer"):
        if path not in bindings:
            raise signals.error(f"signals: {path} is required")
    return list(bindings.values())


def _load_dbc(file: Path) -> Database:
    # Vector's tools write Windows-1252 and others UTF-8; only a unit's ° or ² tells them apart.
    text = read_capped(file, LARGEST_DBC_BYTES).decode("utf-8-sig", errors="surrogateescape")
    text = text.translate({0xDC00 + byte: byte for byte in range(0x80, 0x100)})
    try:
        database = cantools.database.load_string(text, "dbc", strict=False)
    except UnsupportedDatabaseFormatError as error:
        raise InputError(f"{file}: is not a DBC file: {quoted(str(error), 200)}") from None
    assert isinstance(database, Database)
    return database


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


def _find(name: str, database: Database) -> tuple[Message, Signal]:
    known = {f"{m.name}.{s.name}": (m, s) for m in database.messages for s in m.signals}
    wanted = name.lower()
    found = [key for key in known if wanted in (key.lower(), key.lower().partition(".")[2])]
    if name in known or len(found) == 1:
        return known.get(name) or known[found[0]]
    if found:
        raise InputError(f"{quoted(name)} may be {' or '.join(found[:5])}; write one of those")
    raise InputError(f"the DBC file has no signal {quoted(name)}.{did_you_mean(name, known)}")


def _bind(field: Field, entry: _Entry, database: Database) -> SignalBinding:
    message, signal = _find(entry.signal, database)
    by_raw, scale = _states(field, signal, entry.values), 1.0
    unit = entry.unit or signal.unit or ""
    if by_raw is None and field.units:
        ends_at_one = signal.length == 1 or signal.maximum == 1
        if not plain(unit) and "ratio" in field.units and ends_at_one:
            unit = "ratio"
        if not plain(unit):
            raise InputError(f"the DBC file gives {signal.name} no unit; add `unit` here")
        try:
            scale = field.scale(unit)
        except InputError as error:
            raise InputError(f"{error}. `unit` here replaces the DBC file's") from None
    if entry.invert and (by_raw is not None or field.kind is not float or "ratio" in field.units):
        raise InputError("invert changes the sign of a reading; for states, use `values`")
    stale_s = max(_LEAST_STALE_S, _STALE_CYCLES * (message.cycle_time or 0) / 1000)
    scale = -scale if entry.invert else scale
    stale_s = entry.stale_after_s or stale_s
    return SignalBinding(field, message, signal, scale, by_raw, _no_readings(signal), stale_s)


def _no_readings(signal: Signal) -> frozenset[float]:
    """In any language, J1939 and AUTOSAR keep the highest two raw values for "error" and "none"."""
    top = 2 ** (signal.length - signal.is_signed) - 1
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
