"""The units that people write in tables, and how a heading splits into a name and a unit."""

import math
import re
import unicodedata
from collections.abc import Mapping
from typing import TypeVar

Named = TypeVar("Named")
Units = Mapping[str, float]  # a unit as `plain` spells it, and what turns it into SI


def _units(*sizes: tuple[float, str]) -> Units:
    return {name: size for size, names in sizes for name in names.split()}


_DEGREE_RAD = math.pi / 180

TIME = _units((1e-3, "ms msec 毫秒"), (1.0, "s sec seconds 秒"))
LENGTH = _units((1.0, "m meter meters metre metres 米"), (1e-2, "cm 厘米"), (1e-3, "mm 毫米"))
SPEED = _units(
    (1 / 3.6, "kmh kph kmph kmhr kilometerhour kilometerperhour 公里小时 公里时 千米小时 千米时"),
    (1.0, "ms mps msec meterpersecond meterpersecon 米秒 米每秒"),
    (0.44704, "mph"),
    (1e-2, "cms cmps 厘米秒"),
    (1e-3, "mms mmps 毫米秒"),
)
ANGLE = _units((_DEGREE_RAD, "deg degree degrees degreofarc 度"), (1.0, "rad radian radians 弧度"))
ANGULAR_RATE = _units(
    (1.0, "rads radps"),
    (_DEGREE_RAD, "degs degps dps degsec degreofarcpersecon"),
    (math.pi / 30, "rpm 1min rmin minutinver 转分"),
)
CURVATURE = _units((1.0, "perm 1m m1 1pm radm radpm 1米"))
ACCELERATION = _units((1.0, "ms2 mss mps2 msec2 meterperseconsquar"), (9.80665, "g forceofgravi"))
TORQUE = _units((1.0, "nm newtometer"))
SHARE = _units((1.0, "ratio 01"), (0.01, "percent pct"))

_QUANTITIES = (TIME, LENGTH, SPEED, ANGLE, ANGULAR_RATE, CURVATURE, ACCELERATION, TORQUE, SHARE)


def in_unit(units: Units, unit: str) -> Units:
    """What turns each of `units` into `unit`."""
    return {name: size / units[unit] for name, size in units.items()}


def words(text: str) -> list[str]:
    """`X (m)` as `x` and `m`, and `wheelRpm` as `wheel` and `rpm`."""
    text = unicodedata.normalize("NFKC", text[:200]).replace("%", " percent").replace("°", " deg")
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def plain(text: str) -> str:
    """Without case and punctuation: `m/s²` is `ms2`, and `wheelRpm.fl` is `wheelrpmfl`."""
    return "".join(words(text))


def split_name(parts: list[str], by_name: Mapping[str, Named]) -> tuple[Named, str] | None:
    """What a heading's words begin with, and the rest, which should be a unit."""
    for count in range(len(parts), 0, -1):
        if (name := "".join(parts[:count])) in by_name:
            return by_name[name], "".join(parts[count:])
    return None


def is_unit(text: str) -> bool:
    spelled = plain(text)
    return any(spelled in units for units in _QUANTITIES)


def with_unit(heading: str, unit: str) -> str:
    """A heading with the unit that another row gives it, unless it ends in that unit already."""
    parts, spelled = words(heading), plain(unit)
    endings = {"".join(parts[-count:]) for count in (1, 2, 3) if count < len(parts)}
    same = {spelled} | {
        name for units in _QUANTITIES for name, size in units.items() if size == units.get(spelled)
    }
    return heading if not spelled or endings & same else f"{heading} ({unit.lstrip('# ')})"
