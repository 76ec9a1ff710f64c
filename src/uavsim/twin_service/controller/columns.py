"""Which column of a table gives which field of DriveData, and the values in its cells."""

import datetime
import math
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from uavsim.errors import InputError, quoted
from uavsim.files.tables import GARBLED, SAVE_AS_UTF_8, DecimalMarks, check_legible, read_number
from uavsim.files.units import plain, words
from uavsim.twin_service.controller.fields import (
    GEAR,
    MOTION,
    PEDALS,
    TIME,
    Field,
    Value,
    Warn,
    probably_meant,
    split_heading,
)

_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d", re.I)
_A_DATE = "2024-05-01T10:00:00.020"
_UTC = re.compile("utc|gmt", re.I)
_MOVING_KMH = 1.0
_G_FORCE = re.compile(r"g ?\([xyz]\)", re.I)  # a phone's, along unknown axes, and not the gyro
_GEAR_WORDS = re.compile(
    r"\b(?:gears?|shifter|prnd\w*|revers\w+|backwards?)\b|[挡档]|倒车|行驶方向"
    r"|^(?:(?:driv\w+|travel|motion|moving|vehicle|car|wheel) )?(?:dir|direction|shift|方向)\b"
)
_SIGN_OR_UNIT = re.compile(r"\b(?:sign|dir|direction|side|left$|right$|units?)\b|单位|方向$|符号")
_SIGNED = re.compile(
    r"^(?:sign|units?|单位|符号)$|\b(?:speed|steer\w*|angle)\b|速度|车速|转向|方向盘"
)
_OF_OTHER_THINGS = re.compile(r"\b(?:front|rear|wind|slip|sensor|lane)\b|^(?:left|right)\b")
_HEMISPHERE = re.compile(
    r"^(?:n ?s|e ?w)\b|hemisphere|\b(?:lat|lon|lng)\w* (?:dir\w*|hem\w*|ref|sign|n ?s|e ?w)\b"
)
_NO_FIX = ("nan", "null", "none", "n/a", "na", "-")

_PLACE = ("gps.lat", "gps.lng")


class Wanted(NamedTuple):
    """What is read from a table."""

    motion: bool
    fixes: bool

    @property
    def needs(self) -> tuple[str, ...]:
        return ("ts", "speed", "steer") if self.motion else ("ts", *_PLACE)

    def takes(self, heading: str) -> bool:
        """A receiver's own speed and course are not the car's."""
        named = split_heading(heading, is_loose=True)
        if named and named[0] is TIME:
            return True
        is_of_a_fix = named[0].is_gps if named else _HEMISPHERE.search(" ".join(words(heading)))
        return self.fixes if is_of_a_fix else self.motion


EVERYTHING, FIXES = Wanted(motion=True, fixes=True), Wanted(motion=False, fixes=True)


class _Column(NamedTuple):
    place: int
    heading: str
    field: Field
    scale: float | None  # None for dates


def dated_places(cells: Sequence[Any]) -> tuple[int, ...]:
    return tuple(n for n, cell in enumerate(cells) if isinstance(cell, str) and _DATE.match(cell))


class Columns:
    """Others pass with a warning, unless they may hold a missing field, a direction or a unit.

    Attributes:
        time_names_unit: Else it is a bare `ts`, in which people also write seconds.
    """

    def __init__(
        self,
        headings: Sequence[str],
        dated: Collection[int],
        warn: Warn,
        wanted: Wanted = EVERYTHING,
    ) -> None:
        self._found: dict[str, _Column] = {}
        self._gears_seen: defaultdict[int, set[int]] = defaultdict(set)
        self.time_names_unit = True
        # `frame.` has the twin's answers, in a table of `rusim twin export`.
        self._others = {
            n: one for n, one in enumerate(headings) if one and not one.startswith("frame.")
        }
        for place, heading in self._others.items():
            check_legible(heading, place)
        self._others = {n: one for n, one in self._others.items() if wanted.takes(one)}
        for is_loose in (False, True):
            for place, heading in list(self._others.items()):
                self._take(place, heading, place in dated, is_loose)
        for heading in self._others.values():
            self._check_other(heading)
            warn(f"{quoted(heading)} is no field of DriveData, and is left out")
        has_place = not self._found.keys().isdisjoint(_PLACE)
        for path in (*wanted.needs, *_PLACE * has_place):
            if path not in self._found:
                raise InputError(f"{'ts, time_s or time_ms' if path == 'ts' else path}: is missing")

    def _take(self, place: int, heading: str, is_dated: bool, is_loose: bool) -> None:
        if _G_FORCE.fullmatch(heading) or not (named := split_heading(heading, is_loose)):
            return
        field, unit = named
        if is_loose and field.path == "lights.reverse" and "gear" in self._found:
            return
        scale: float | None = field.units.get(unit, 1.0)
        if field is TIME and is_dated and (is_loose or unit in field.units):
            scale = None
        elif (unit and unit not in field.units) or (
            field is TIME and not unit and plain(heading) != "ts"
        ):
            return
        if field is TIME and is_dated and scale is not None:
            return  # it waits for the loose pass, where a column of numbers has come first
        if twice := self._found.get(field.path):
            if not is_loose:
                raise InputError(f"{field.path} is given twice: {twice.heading} and {heading}")
            return
        self._found[field.path] = _Column(place, self._others.pop(place), field, scale)
        if field is TIME:
            self.time_names_unit = bool(unit) or is_dated

    def _check_other(self, heading: str) -> None:
        field, _ = split_heading(heading) or (probably_meant(heading), "")
        spelled = " ".join(words(heading))
        if _HEMISPHERE.search(spelled) and "gps.lat" in self._found:
            raise InputError(
                f"{quoted(heading)} may hold a hemisphere, which is not read from a column. "
                "Write south and west as negative degrees, and remove it"
            )
        if field and field.is_gps:  # such as a lateral acceleration
            return
        if (
            _SIGN_OR_UNIT.search(spelled)
            and _SIGNED.search(spelled)
            and not _OF_OTHER_THINGS.search(spelled)
        ):
            raise InputError(
                f"{quoted(heading)} may hold a sign or a unit, which is not read from a column. "
                "Put signs in the values and units in the headings, and remove it"
            )
        if field is TIME and TIME.path not in self._found:
            raise InputError(
                f"{quoted(heading)} should say its unit: write time_s or time_ms. "
                f"Or it should hold ISO dates, such as {_A_DATE}"
            )
        if field and field.path not in self._found and not _G_FORCE.fullmatch(heading):
            units = ", ".join(filter(str.isascii, field.units))
            hint = f", alone or with one of the units {units}" if units else ""
            raise InputError(f"{quoted(heading)} should be {field.path}{hint}")
        if _GEAR_WORDS.search(spelled) and not self._found.keys() & {"gear", "lights.reverse"}:
            raise InputError(
                f"{quoted(heading)} may say which way the car goes. If so, call it gear, with "
                "R or -1 for backwards. If not, rename or remove it"
            )

    def values(self, cells: Sequence[Any], line: int, marks: DecimalMarks) -> dict[str, Value]:
        """By path. The time is not rounded."""
        values = {}
        for column in self._found.values():
            field, cell = column.field, cells[column.place] if column.place < len(cells) else None
            if cell in (None, "") and field is not TIME and field.path not in MOTION:
                continue
            if field.is_gps and str(cell).lower() in _NO_FIX:
                continue
            try:
                number = _number(column, cell, line, marks)
                if field.path in PEDALS and column.scale == 1 and field.largest < number < math.inf:
                    raise InputError(
                        f"{number:g} is over 1; for percent, write {field.path}_percent"
                    )
                value = field.value(number)
                values[field.path] = number if field is TIME else value
            except InputError as error:
                raise InputError(f"{column.heading}: {error}") from None
            except OverflowError:
                raise InputError(f"{column.heading}: is too large") from None
        self._check_direction(cells, values)
        return values

    def _check_direction(self, cells: Sequence[Any], values: dict[str, Value]) -> None:
        """A column with R and D in it is a gear lever, whatever its heading."""
        is_backwards = values.get("gear", 0) < 0 or values.get("lights.reverse")
        for place, heading in self._others.items():
            cell = cells[place] if place < len(cells) else None
            if not isinstance(cell, str) or (gear := _LEVER.get(cell.lower())) is None:
                continue
            is_named_so = bool(_GEAR_WORDS.search(" ".join(words(heading)))) if gear < 0 else False
            seen = self._gears_seen[place]
            if gear >= 0 or (not is_backwards and values["speed"] > _MOVING_KMH):
                seen.add(gear)
            if -1 in seen and (is_named_so or (len(seen) > 1 and "gear" not in values)):
                raise InputError(
                    f"{quoted(heading)} says reverse where the car would go forwards; "
                    "call it gear, or remove it"
                )


# Without L and B, which also stand for left and back.
_LEVER = {word: gear for word, gear in GEAR.choices.items() if gear <= 0 or word[0] in "d前"}
_LEVER |= {"1": 1, "2": 1, "后退": -1, "前进": 1}


def _number(column: _Column, cell: Any, line: int, marks: DecimalMarks) -> float:
    field, scale, text = column.field, column.scale, str(cell or "").strip()
    if scale is None:
        try:
            date = datetime.datetime.fromisoformat(text.upper())
            if date.tzinfo is None and _UTC.search(column.heading):
                date = date.replace(tzinfo=datetime.UTC)
            return 1000 * date.timestamp()
        except ValueError:
            raise InputError(f"should be a date such as {_A_DATE}, not {quoted(text)}") from None
    if isinstance(cell, float | int):
        return float(cell) * scale
    if text.lower() in field.choices:
        return field.choices[text.lower()]
    if GARBLED in text:
        raise InputError(SAVE_AS_UTF_8)
    if field.choices and text.isalpha():
        known = ", ".join(filter(str.isascii, field.choices))
        raise InputError(f"should be a number or one of {known}, not {quoted(text)}")
    marks.see(line, text)
    if text.endswith("%") and field.path in PEDALS:
        return read_number(text[:-1].strip()) / 100
    return read_number(text) * scale
