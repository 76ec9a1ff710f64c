"""DriveData's fields: what people call them, and the units and words that their values come in."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from uavsim.errors import InputError, quoted
from uavsim.files import units
from uavsim.files.units import in_unit, plain, split_name, words
from uavsim.params import closest

Value = float | int | bool
Drive = dict[str, Any]  # a DriveData as JSON
Warn = Callable[[str], None]

# What turns a unit into the protocol's.
_TIME, _SPEED = in_unit(units.TIME, "ms"), in_unit(units.SPEED, "kmh")
_ANGLE, _SPIN = in_unit(units.ANGLE, "deg"), in_unit(units.ANGULAR_RATE, "rpm")

_SWITCH = {"false": 0, "off": 0, "no": 0, "关": 0, "true": 1, "on": 1, "yes": 1, "开": 1}
_SWITCH |= {"关闭": 0, "否": 0, "开启": 1, "是": 1}
_OFF = {"off": 0, "关": 0, "关闭": 0}
_LEVELS = _OFF | {"low": 1, "high": 2, "近光": 1, "远光": 2, "低速": 1, "高速": 2}
_TURNS = _OFF | {"left": 1, "right": 2, "hazard": 3, "左": 1, "右": 2, "双闪": 3}
_GEARS = {"r": -1, "reverse": -1, "n": 0, "neutral": 0, "p": 0, "park": 0, "d": 1, "drive": 1}
_GEARS |= dict.fromkeys(("l", "low", "s", "sport", "b", "m", "forward"), 1)
_GEARS |= {
    word + ending: gear
    for word, gear in {"倒": -1, "空": 0, "前进": 1, "r": -1, "n": 0, "p": 0, "d": 1}.items()
    for ending in "挡档"
}
_STEER = "steering steeringwheel steeringwheelangle steerwheel 方向盘 方向盘角度 方向盘转角"


def _of_a_receiver(names: str) -> str:
    return " ".join(prefix + name for name in names.split() for prefix in ("", "gps", "gnss"))


_LATITUDE = _of_a_receiver("lat latitude 纬度")
_LONGITUDE = _of_a_receiver("lng lon long longitude 经度")
_ACCURACY = _of_a_receiver("accuracy horizontalaccuracy hacc eph 精度 定位精度")


class Field(NamedTuple):
    path: str
    kind: type[Value]
    units: Mapping[str, float] = {}
    choices: Mapping[str, int] = {}
    aliases: str = ""
    largest: float = math.inf  # of a real car, either way

    @property
    def is_gps(self) -> bool:
        return self.path.startswith("gps.")

    def scale(self, unit: str) -> float:
        if (scale := self.units.get(plain(unit))) is None:
            known = ", ".join(filter(str.isascii, self.units)) or "none"
            raise InputError(f"{quoted(unit)} is no unit of {self.path}; its units are: {known}")
        return scale

    def value(self, number: float) -> Value:
        if not math.isfinite(number):
            raise InputError("should be a finite number")
        if self.kind is float:
            return round(float(number), 9)  # without the noise of a unit's factor
        if self.kind is bool and number not in (0, 1):
            raise InputError(f"should be 0, 1, true or false, not {number:g}")
        if self is not TIME and number != round(number):
            raise InputError(f"should be a whole number, not {number:g}")
        return self.kind(round(number))


TIME = Field("ts", int, _TIME, aliases="t time timestamp elapsed 时间 时间戳")
GEAR = Field("gear", int, choices=_GEARS, aliases="挡位 档位", largest=99)
PEDALS = {"throttle": "油门", "brake": "刹车", "handbrake": "手刹"}
FIELDS = (
    TIME,
    Field("seq", int),
    Field("speed", float, _SPEED, {}, "vehiclespeed 车速 速度", 500),
    Field("steer", float, _ANGLE, {}, _STEER, 1440),
    *(Field(f"wheelRpm.{w}", float, _SPIN, {}, f"rpm{w}", 5000) for w in ("fl", "fr", "rl", "rr")),
    # A pedal's sensor may read a little over its end.
    *(Field(p, float, units.SHARE, _SWITCH, f"{n} {n}开度", 1.05) for p, n in PEDALS.items()),
    GEAR,
    Field("engine.rpm", float, _SPIN, {}, "rpm 转速 发动机转速", 25_000),
    Field("engine.torque", float, units.TORQUE, {}, "torque 扭矩", 20_000),
    *(Field(f"imu.a{axis}", float, units.ACCELERATION, {}, f"a{axis}", 200) for axis in "xyz"),
    *(Field(f"imu.g{axis}", float, units.ANGULAR_RATE, {}, f"g{axis}", 40) for axis in "xyz"),
    Field("lights.head", int, choices=_LEVELS, aliases="head headlights 大灯"),
    Field("lights.turn", int, choices=_TURNS, aliases="turn indicator 转向灯"),
    Field("lights.brake", bool, choices=_SWITCH, aliases="brakelight 刹车灯"),
    Field("lights.reverse", bool, choices=_SWITCH, aliases="reverselight 倒车灯"),
    Field("lights.fog", bool, choices=_SWITCH, aliases="fog foglight 雾灯"),
    Field("misc.horn", bool, choices=_SWITCH, aliases="horn 喇叭"),
    Field("misc.wiper", int, choices=_LEVELS, aliases="wiper 雨刷"),
    Field("misc.seatbelt", bool, choices=_SWITCH, aliases="seatbelt 安全带"),
    Field("gps.lat", float, _ANGLE, {}, _LATITUDE, 90),
    Field("gps.lng", float, _ANGLE, {}, _LONGITUDE, 180),
    Field("gps.accuracy", float, units.LENGTH, {}, _ACCURACY),
)
MOTION = ("speed", "steer", "gear")  # a frame without one of these would move the car wrongly

_BY_NAME = {name: one for one in FIELDS for name in (plain(one.path), *one.aliases.split())}
# Names that count only in a table that has none of the above for the field.
_LOOSE = {
    "ts": "datetime date utc",
    "steer": "steerangle steeringangle",
    "gear": "prnd prndl currentgear gearposition gearselector gearlever selectedgear shifter "
    "shiftposition",
    "lights.reverse": "reverse reversing isreverse",
}
_BY_ANY_NAME = _BY_NAME | {name: one for one in FIELDS for name in _LOOSE.get(one.path, "").split()}


def field_named(name: str) -> Field | None:
    return _BY_NAME.get(plain(name))


def split_heading(heading: str, is_loose: bool = False) -> tuple[Field, str] | None:
    """The field that a heading begins with, and the rest, which should be a unit."""
    return split_name(words(heading), _BY_ANY_NAME if is_loose else _BY_NAME)


def probably_meant(name: str) -> Field | None:
    """The field that `name`, with or without a unit, is a slip for."""
    long_names = [known for known in _BY_NAME if len(known) > 3 and not _BY_NAME[known].is_gps]
    for spelled in (plain(name), "".join(words(name)[:1])):
        if near := closest(spelled, long_names):
            return _BY_NAME[near]
    return None


def nested(values: Mapping[str, Value]) -> Drive:
    """The DriveData that holds `values`, by their paths, and nothing more."""
    drive: Drive = {"msgType": "drive"}
    for path, value in values.items():
        group, _, name = path.rpartition(".")
        (drive.setdefault(group, {}) if group else drive)[name] = value
    return drive
