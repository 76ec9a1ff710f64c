"""The walls, boxes, bays and so on that a user adds to a track, and the text that carries them.

A list is split by `;`. An item is its points, then `name=value` words: `0,0 4,0 height_m=2`.
"""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from PIL import ImageColor
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from uavsim.errors import quoted
from uavsim.geometry.pose import Vector
from uavsim.geometry.wire import vector_from_wire
from uavsim.params import (
    AS_TEXT,
    MOST_POINTS,
    Params,
    any_case,
    parse_numbers,
    parse_point,
    split_items,
)
from uavsim.sim.world.layout import Point
from uavsim.sim.world.markers import ARUCO_IDS
from uavsim.sim.world.model_text import ModelText, decode_model
from uavsim.sim.world.models import Model
from uavsim.sim.world.surfaces import Colour

SDF_KEY, MESHES_KEY = "model.sdf", "model.meshes"
MOST_ROAD_POINTS = 1024
MOST_MARKERS = 1024
MOST_BAYS = 2000
MOST_PATCHES = 256
MOST_GATES = 256
GATE_RGB = (0.95, 0.38, 0.08)
MOST_MARKER_CELLS = 16
_LEAST_M = 0.001

FinishName = Literal["plain", "brick", "plaster", "concrete", "cardboard", "planks"]


def _place(text: str) -> Vector:
    return parse_point(text, height_m=0.0)


def _line(text: str) -> list[Point]:
    points: list[Point] = []
    for word in text.split():
        x, y, _ = _place(word)
        if not points or abs(x - points[-1][0]) + abs(y - points[-1][1]) >= _LEAST_M:
            points.append((x, y))
    if len(points) < 2:
        raise ValueError("should be at least two different points")
    return points


def _size(text: str) -> Vector:
    x, y, z = parse_numbers(text, "three lengths, along x, y (up) and z", 3)
    if min(x, y, z) < _LEAST_M:
        raise ValueError(f"{quoted(text)} should hold lengths of at least {_LEAST_M} m")
    return vector_from_wire((x, y, z))


def _floor_size(text: str) -> tuple[float, float]:
    x, *_, z = parse_numbers(text, "two lengths, along x and z", 2, 3)
    if min(x, z) < _LEAST_M:
        raise ValueError(f"{quoted(text)} should hold lengths of at least {_LEAST_M} m")
    return x, z


def _colour(text: str) -> Colour:
    try:
        red, green, blue, *_ = (min(part / 255, 1.0) for part in ImageColor.getrgb(text))
    except ValueError:
        raise ValueError(f"{quoted(text)} should be a CSS colour, such as tan or #d2b48c") from None
    return red, green, blue


def _id(text: str) -> str:
    if not re.fullmatch(r"[\w.\-]{1,64}", text):
        raise ValueError(f"{quoted(text)} should be up to 64 letters, digits, _, - and ., unspaced")
    return text


def _cells(text: str) -> list[str]:
    rows = text.split("/")
    if len(rows) > MOST_MARKER_CELLS or not all(
        len(row) == len(rows) and set(row) <= {"0", "1"} for row in rows
    ):
        raise ValueError(
            f"{quoted(text)} should be a square of 0 (black) and 1 (white), such as 101/010/110, "
            f"with at most {MOST_MARKER_CELLS} rows"
        )
    return rows


Place = Annotated[Vector, BeforeValidator(_place)]
Rgb = Annotated[Colour, BeforeValidator(_colour)]
Finish = Annotated[FinishName, any_case(*get_args(FinishName))]
Degrees = Annotated[float, Field(ge=-3600, le=3600)]
Length = Annotated[float, Field(ge=_LEAST_M, le=1000)]


class Part(Params):
    """Its first field is where it is, which its text gives without a name."""

    @classmethod
    def from_text(cls, text: str) -> Self:
        words = re.sub(r" ?([,=]) ?", r"\1", " ".join(text.split())).split()
        values = {next(iter(cls.model_fields)): " ".join(word for word in words if "=" not in word)}
        for name, value in (word.split("=", 1) for word in words if "=" in word):
            if name in values:
                raise ValueError(f"{name}: is given twice")
            if name not in cls.model_fields:
                known = ", ".join(list(cls.model_fields)[1:])
                raise ValueError(f"{quoted(name)} is none of {known}")
            values[name] = value
        return cls.parse(values)

    @classmethod
    def to_text(cls, values: Mapping[str, str]) -> str:
        """Check one item's values, and write them as `from_text` reads them."""
        cls.parse(values)
        place, *names = cls.model_fields
        named = (f"{name}={''.join(values[name].split())}" for name in names if name in values)
        return " ".join([values[place], *named])

    @property
    def point_count(self) -> int:
        return 1


class _Run(Part):
    points: Annotated[tuple[Point, ...], BeforeValidator(_line)]
    closed: bool = False

    @property
    def point_count(self) -> int:
        return len(self.points)

    @property
    def line(self) -> tuple[Point, ...]:
        apart_m = sum(abs(a - b) for a, b in zip(self.points[0], self.points[-1], strict=True))
        return (
            (*self.points, self.points[0]) if self.closed and apart_m >= _LEAST_M else self.points
        )


class Wall(_Run):
    height_m: Length = 1.0
    thickness_m: Length = 0.1
    color: Rgb = (0.84, 0.81, 0.74)
    texture: Finish = "plaster"


class Road(_Run):
    width_m: Length = 3.0
    smooth: bool = False


class Line(_Run):
    id: Annotated[str, AfterValidator(_id)] = ""
    width_m: Length = 0.1
    color: Rgb = (0.95, 0.80, 0.15)


class Box(Part):
    position: Place  # the middle of its underside
    size: Annotated[Vector, BeforeValidator(_size)]
    yaw_deg: Degrees = 0.0
    color: Rgb = (0.72, 0.54, 0.34)
    texture: Finish = "planks"


class Marker(Part):
    position: Place  # its centre
    id: int | None = Field(None, ge=0, lt=ARUCO_IDS)
    cells: Annotated[tuple[str, ...], BeforeValidator(_cells)] = ()
    size_m: Length = 0.15
    yaw_deg: Degrees = 180.0  # where it faces: by default towards a vehicle that heads along +z
    pitch_deg: Degrees = 0.0
    roll_deg: Degrees = 0.0

    @model_validator(mode="after")
    def _has_one_pattern(self) -> Self:
        if (self.id is None) == (not self.cells):
            raise ValueError("a marker needs either an id or cells")
        return self


class ParkingBay(Part):
    position: Place  # its centre
    id: Annotated[str, AfterValidator(_id)]
    yaw_deg: Degrees = 0.0  # along the car
    occupied: bool = False


class Patch(Part):
    position: Place  # its centre
    size: Annotated[tuple[float, float], BeforeValidator(_floor_size)]
    slip: float = Field(ge=0, le=1)  # the share of a wheel's travel that is lost
    yaw_deg: Degrees = 0.0


class Gate(Part):
    position: Place  # the middle of its opening
    yaw_deg: Degrees = 0.0  # the way through it
    width_m: Length = 1.5
    height_m: Length = 1.5
    color: Rgb = GATE_RGB


def _listed(kind: type[Part], most_points: int) -> Any:
    def parse(text: str) -> list[Part]:
        parts, points = [], 0
        for number, item in enumerate(split_items(text), 1):
            try:
                parts.append(kind.from_text(item))
            except ValueError as error:
                raise ValueError(f"item {number}: {error}") from None
            if (points := points + parts[-1].point_count) > most_points:
                raise ValueError(f"has more than the limit of {most_points} points")
        return parts

    return BeforeValidator(parse)


class RoadsParams(Params):
    roads: Annotated[tuple[Road, ...], _listed(Road, MOST_ROAD_POINTS), AS_TEXT] = Field(
        (), alias="world.roads", description="Such as `0,0 0,9 6,9 width_m=3 smooth=true; …`."
    )


class ModelsParams(Params):
    sdf: ModelText = Field(
        "", alias="model.sdf", repr=False, description="A Gazebo world, as `world.sdf` packs it."
    )
    meshes: ModelText = Field(
        "", alias="model.meshes", repr=False, description="Meshes, as `world.meshes` packs them."
    )

    @property
    def models(self) -> list[Model]:
        return [decode_model(text) for text in (self.sdf, self.meshes) if text]


class PartsParams(RoadsParams, ModelsParams):
    walls: Annotated[tuple[Wall, ...], _listed(Wall, MOST_POINTS), AS_TEXT] = Field(
        (), alias="world.walls", description="Such as `0,0 4,0 4,3 height_m=2 closed=true; …`."
    )
    boxes: Annotated[tuple[Box, ...], _listed(Box, MOST_POINTS), AS_TEXT] = Field(
        (), alias="world.boxes", description="Such as `2,1 size=0.5,1,0.5 color=red; …`."
    )
    lines: Annotated[tuple[Line, ...], _listed(Line, MOST_POINTS), AS_TEXT] = Field(
        (), alias="world.lines", description="Paint: `0,0 0,5 2.4,5 id=bay width_m=0.1; …`."
    )
    markers: Annotated[tuple[Marker, ...], _listed(Marker, MOST_MARKERS), AS_TEXT] = Field(
        (), alias="world.markers", description="Such as `0,0.2,3 id=7 size_m=0.15 yaw_deg=180; …`."
    )
    bays: Annotated[tuple[ParkingBay, ...], _listed(ParkingBay, MOST_BAYS), AS_TEXT] = Field(
        (), alias="world.bays", description="Such as `2,6 id=A1 yaw_deg=90 occupied=true; …`."
    )
    patches: Annotated[tuple[Patch, ...], _listed(Patch, MOST_PATCHES), AS_TEXT] = Field(
        (), alias="world.patches", description="Slippery floor: `2,6 size=1,3 slip=0.3; …`."
    )
    gates: Annotated[tuple[Gate, ...], _listed(Gate, MOST_GATES), AS_TEXT] = Field(
        (), alias="world.gates", description="The route, in order: `0,2,5 yaw_deg=30 width_m=2; …`."
    )
