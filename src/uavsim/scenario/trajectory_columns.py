"""A trajectory's columns: what people call them, and which others must not be passed over."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from uavsim.errors import InputError, quoted
from uavsim.files import units
from uavsim.files.tables import check_legible
from uavsim.files.units import Units, plain, split_name, words
from uavsim.params import closest


class Quantity(NamedTuple):
    name: str
    usual: str  # the heading that a message suggests
    units: Units
    aliases: str


class Column(NamedTuple):
    place: int
    heading: str
    scale: float  # into SI


_X = Quantity("x", "x_m", units.LENGTH, "east easting x坐标 横坐标")
_Y = Quantity("y", "y_m", units.LENGTH, "north northing y坐标 纵坐标")
_YAW = Quantity(
    "yaw",
    "yaw_rad or yaw_deg",
    units.ANGLE,
    "yawangle heading headingangle psi ψ theta θ th 航向 航向角 偏航角 朝向",
)
_CURVATURE = Quantity("curvature", "curvature_per_m", units.CURVATURE, "kappa κ curv 曲率")
_SPEED = Quantity(
    "speed", "speed_mps", units.SPEED, "velocity vel v vx 速度 车速 目标速度 参考速度 期望速度"
)
_SIDEWAYS = Quantity("sideways speed", "vy_mps", units.SPEED, "vy lateralvelocity lateralspeed")
_BY_NAME = {
    name: one
    for one in (_X, _Y, _YAW, _CURVATURE, _SPEED, _SIDEWAYS)
    for name in (plain(one.name), *one.aliases.split())
}
_LONG_NAMES = [name for name in _BY_NAME if len(name) > 2]
# They leave a name's meaning as it is, as in `target_speed_mps` and `pos_x_m`.
_QUALIFIER = re.compile("target|ref|reference|desired|des|planned|longitudinal|pos|position|pose")

# Autoware's waypoint files name no units. These are its waypoint_loader's.
_AUTOWARE_UNITS = {"x": "m", "y": "m", "yaw": "rad", "velocity": "kmh"}
_AUTOWARE = {*_AUTOWARE_UNITS, "z", "changeflag"}
_RACE_LINE = {"sm", "xm", "ym", "psirad", "kapparadpm", "vxmps"}

# These are searched in a heading's words, joined by spaces.
_OTHER_QUANTITY = re.compile(
    r"\b(rate|angular|acc|accel|acceleration|steer|steering|roll|pitch|slope|beta|delta|slip"
    r"|wheel angle|lat|latitude|lon|longitude|err|error|std|wind)\b|加速|角速|方向盘"
)
_LOOKS_LIKE = {
    "speed": re.compile(
        r"speed|veloc|\b(vel|v|vx|spd|mps|kmh|km h|kph|kmph|mph|m s)$|\b(vel|v|vx|spd) "
        r"|速|скорост|geschw|vitesse"
    ),
    "yaw": re.compile(
        r"yaw|heading|orient|\b(psi|theta|phi|hdg|bearing|course|azimuth|angle|quat|q ?[zw])\b"
        r"|航向|朝向|偏航|方位|角度|курс|winkel"
    ),
}
_DIRECTION = re.compile(r"\b(gear|reverse|backwards?|direction|dir)\b|[挡档]位|方向")


def is_header(headings: list[str]) -> bool:
    return {"x", "y"} <= {named[0].name for named in map(_split, headings) if named}


def is_race_line(headings: Sequence[str]) -> bool:
    """The layout of TUM's race line optimiser, which F1TENTH's tracks share."""
    return set(map(plain, headings)) >= _RACE_LINE


def find_columns(headings: Sequence[str]) -> dict[str, Column]:
    """By their quantities' names. Others pass, unless they may decide how the path is driven."""
    implied = _AUTOWARE_UNITS if set(map(plain, headings)) >= _AUTOWARE else {}
    found: dict[str, Column] = {}
    others = []
    for place, heading in enumerate(headings):
        check_legible(heading, place)
        quantity, unit = _split(heading) or (None, "")
        unit = unit or implied.get(plain(heading), "")
        if quantity is None or unit not in quantity.units:
            others.append(heading)
        elif twice := found.get(quantity.name):
            raise InputError(f"{quantity.name} is given twice: {twice.heading} and {heading}")
        else:
            found[quantity.name] = Column(place, heading, quantity.units[unit])
    for heading in others:
        _check_other(heading, found)
    return found


def _split(heading: str) -> tuple[Quantity, str] | None:
    return split_name([one for one in words(heading) if not _QUALIFIER.fullmatch(one)], _BY_NAME)


def _check_other(heading: str, found: dict[str, Column]) -> None:
    parts = words(heading)
    spaced = " ".join(parts)
    if not parts or _OTHER_QUANTITY.search(spaced):
        return
    named = _split(heading)
    meant = named[0] if named else _BY_NAME.get(closest(parts[0], _LONG_NAMES) or "")
    if meant and meant.name not in found:
        known = ", ".join(filter(str.isascii, meant.units))
        raise InputError(
            f"{quoted(heading)} should be {meant.usual}, or end in another of the units {known}"
        )
    for name, pattern in _LOOKS_LIKE.items():
        if pattern.search(spaced):
            quantity, used = _BY_NAME[name], found.get(name)
            cure = (
                f"so does {used.heading}; keep one of them"
                if used
                else f"call it {quantity.usual}, in that unit, or remove it"
            )
            raise InputError(f"{quoted(heading)} looks like a {quantity.name}: {cure}")
    if _DIRECTION.search(spaced):
        raise InputError(
            f"{quoted(heading)} looks like a direction; remove it, and make the speed negative "
            "in reverse"
        )
