"""The shapes of `descriptor.json` and `device-contract.json`."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from uavsim.files.document import Section
from uavsim.plugins.manifest import Line
from uavsim.scenario.format.schema import (
    BaySection,
    BoxSection,
    GateSection,
    LineSection,
    MarkerSection,
    PatchSection,
    Point,
    RoadSection,
    SpawnSection,
    WallSection,
)

MOST_PARTS = 256  # sensors, actuators or blocks

Length = Annotated[float, Field(ge=0.001, le=100)]
Offset = Annotated[float, Field(ge=-100, le=100)]
Rate = Annotated[float, Field(gt=0, le=1e4)]
Name = Annotated[Line, Field(min_length=1)]


def _switch(value: Any) -> Any:
    """`false` takes a sensor off, and `true` fits it as the base has it."""
    if not isinstance(value, str):
        return value
    return {} if TypeAdapter(bool).validate_python(value.strip()) else None


class Body(Section):
    length_m: Length | None = None
    width_m: Length | None = None
    height_m: Length | None = None
    flies: bool | None = None


class Limits(Section):
    top_speed_mps: Annotated[float, Field(gt=0, le=100)] | None = None
    top_yaw_rate_radps: Annotated[float, Field(gt=0, le=100)] | None = None
    turning_radius_m: Annotated[float, Field(ge=0, le=1000)] | None = None
    accel_mps2: Rate | None = None
    brake_mps2: Rate | None = None


class CameraKeys(Section):
    ahead_m: Offset | None = None
    left_m: Offset | None = None
    up_m: Offset | None = None
    pitch_down_deg: Annotated[float, Field(ge=-90, le=90)] | None = None
    vertical_fov_deg: Annotated[float, Field(ge=1, le=170)] | None = None


class Ultrasonic(Section):
    ahead_m: Offset | None = None
    up_m: Offset | None = None
    max_m: Length | None = None


class LineTracker(Section):
    ahead_m: Offset | None = None
    half_span_m: Length | None = None
    fade_m: Length | None = None


class Block(Section):
    """A box that is seen and does not collide. Its axes are ahead, left and up."""

    centre_m: tuple[Offset, Offset, Offset]
    size_m: tuple[Length, Length, Length]
    color: str = ""


class Descriptor(Section):
    base: str = ""
    class_name: str = Field(default="", alias="class")
    params_class: str = ""
    params: dict[str, str] = Field(default={})

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if self.base and self.class_name:
            raise ValueError("give either base or class")
        if self.params_class and not self.class_name:
            raise ValueError("paramsClass needs a class")
        return self


class VehicleFile(Descriptor):
    profile: str = ""  # the file that describes a parking robot
    body: Body = Body()
    agility: Limits = Limits()
    camera: Annotated[CameraKeys | None, BeforeValidator(_switch)] = None
    ultrasonic: Annotated[Ultrasonic | None, BeforeValidator(_switch)] = None
    line_tracker: Annotated[LineTracker | None, BeforeValidator(_switch)] = None
    color: str = ""
    blocks: list[Block] | None = Field(default=None, max_length=MOST_PARTS)


class RouteKeys(Section):
    waypoints: list[Point] | None = None
    loop: bool | None = None
    reach_distance_m: float | None = None


class TrackFile(Descriptor):
    walls: list[WallSection] | None = None
    boxes: list[BoxSection] | None = None
    roads: list[RoadSection] | None = None
    lines: list[LineSection] | None = None
    markers: list[MarkerSection] | None = None
    bays: list[BaySection] | None = None
    patches: list[PatchSection] | None = None
    gates: list[GateSection] | None = None
    route: RouteKeys = RouteKeys()
    spawn_pose: SpawnSection = SpawnSection()


class Sensor(Section):
    id: Name
    sensor_type: Line = ""
    format: Line = "float32"
    unit: Line = ""
    shape: list[Annotated[int, Field(ge=1, le=2**24)]] = Field(default=[1], max_length=8)
    rate_hz: Annotated[float, Field(ge=0, le=1e6)] = 100.0


class Actuator(Section):
    id: Name
    actuator_type: Line = ""
    unit: Line = "norm"
    min: float = -1.0
    max: float = 1.0

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.min >= self.max:
            raise ValueError("min should be less than max")
        return self


class DeviceContract(Section):
    device_type: Line = ""
    sensors: list[Sensor] = Field(default=[], max_length=MOST_PARTS)
    actuators: list[Actuator] = Field(default=[], max_length=MOST_PARTS)
    observation_schema_json: str | dict[str, Any] = ""
    action_schema_json: str | dict[str, Any] = ""

    @model_validator(mode="after")
    def _names_each_once(self) -> Self:
        for ids in ([one.id for one in self.sensors], [one.id for one in self.actuators]):
            if twice := [name for name in ids if ids.count(name) > 1]:
                raise ValueError(f"{twice[0]} is listed twice")
        return self
