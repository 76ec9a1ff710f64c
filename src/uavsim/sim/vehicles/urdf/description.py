"""A robot's links, joints and sensors, in the text that the parameter `robot.description` holds."""

import functools
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from uavsim.errors import quoted
from uavsim.geometry.pose import Pose, Vector
from uavsim.geometry.transforms import matrix_of
from uavsim.params import first_problem
from uavsim.sim.records import Array
from uavsim.sim.world.surfaces import Colour

MOST_LINKS, MOST_SHAPES, MOST_SENSORS = 512, 256, 64  # the shapes are one link's
LONGEST_TEXT = 2**21
LARGEST = 1e4  # of any number, in metres, radians or as a scale

JointKind = Literal["fixed", "continuous", "revolute", "prismatic"]
ShapeKind = Literal["box", "cylinder", "sphere", "mesh"]
SensorKind = Literal["lidar", "camera", "imu"]


def _moderate(numbers: tuple[float, ...]) -> tuple[float, ...]:
    if not all(abs(number) <= LARGEST for number in numbers):
        raise ValueError(f"should hold numbers within ±{LARGEST:.0f}")
    return numbers


def check_name(name: str) -> str:
    """A link's or a joint's name has to do as a TF frame."""
    if not (0 < len(name) <= 200 and name.isprintable()) or name.startswith("/"):
        raise ValueError(
            f"{quoted(name)} should be 1 to 200 printable characters, with no / in front"
        )
    return name


Name = Annotated[str, AfterValidator(check_name)]
Place = Annotated[Pose, AfterValidator(_moderate)]
Triple = Annotated[Vector, AfterValidator(_moderate)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Visual(_Part):
    """What rviz2 draws. A cylinder stands along z, and a mesh's `size` is its scale."""

    shape: ShapeKind
    pose: Place = Pose()
    size: Triple
    rgb: Annotated[Colour, AfterValidator(_moderate)] | None = None
    uri: str = Field(
        default="", pattern=r"^((file|package)://[^\x00-\x1f]+)?$"
    )  # only rviz2 opens it


class Link(_Part):
    """A link, and the joint that it hangs on. The root has no parent and no joint."""

    name: Name
    parent: Name | None = None
    joint: Name | None = None
    kind: JointKind = "fixed"
    origin: Place = Pose()  # in its parent, with the joint at zero
    axis: Triple = (1.0, 0.0, 0.0)  # in its own frame
    limits: Annotated[tuple[float, float], AfterValidator(_moderate)] = (0.0, 0.0)
    wheel_radius_m: float | None = Field(
        default=None, ge=1e-3, le=LARGEST
    )  # if it rolls on the ground
    wheel_offset_m: float = Field(
        default=0.0, ge=-LARGEST, le=LARGEST
    )  # to its middle, along the axis
    steers: bool = False
    visuals: tuple[Visual, ...] = Field(default=(), max_length=MOST_SHAPES)


class Sensor(_Part):
    """A sensor that can be simulated, with the defaults that it gives to vehicle parameters."""

    kind: SensorKind
    name: str
    frame: Name  # the link that its messages name
    pose: Place  # in the root link. A camera looks along its x
    settings: dict[str, str] = {}
    rate_hz: float | None = Field(default=None, ge=0.01, le=100)  # of a camera's colour images


class Description(_Part):
    """All that a robot's files say, apart from its triangles."""

    version: Literal[1]
    name: str
    links: tuple[Link, ...] = Field(min_length=1, max_length=MOST_LINKS)  # each after its parent
    base_frame: Name  # the link that odometry tells of
    odom_frame: Name = "odom"
    origin_m: Triple  # of the root link, from the middle of the body's underside
    settings: dict[str, str] = {}  # defaults of the robot's own parameters
    undecided: dict[str, str] = {}  # parameters that the user has to give, each with the reason
    sensors: tuple[Sensor, ...] = Field(
        default=(), max_length=MOST_SENSORS
    )  # a kind's usual one first

    @model_validator(mode="after")
    def _is_a_tree(self) -> Self:
        names: set[str | None] = set()
        for link in self.links:
            hangs = link.parent in names and link.joint if names else link == self._bare(link)
            if link.name in names or not hangs:
                raise ValueError(
                    f"the link {quoted(link.name)} has no place of its own in the tree"
                )
            if abs(np.linalg.norm(link.axis) - 1) > 1e-3:
                raise ValueError(f"the axis of {quoted(link.name)} should have the length 1")
            names.add(link.name)
        for frame in (self.base_frame, *(sensor.frame for sensor in self.sensors)):
            if frame not in names:
                raise ValueError(f"the frame {quoted(frame)} is no link")
        for frame in (self.odom_frame, "map"):
            if frame in names:
                raise ValueError(f"no link may be named {quoted(frame)}")
        if self.odom_frame == "map":
            raise ValueError("the odometry frame may not be named 'map'")
        return self

    @staticmethod
    def _bare(link: Link) -> Link:
        return Link(name=link.name, visuals=link.visuals)

    @functools.cached_property
    def in_body(self) -> dict[str, Array]:
        """For each link at rest, the matrix from its frame to the middle of the underside."""
        matrices = {self.links[0].name: matrix_of(Pose(*self.origin_m))}
        for link in self.links[1:]:
            matrices[link.name] = matrices[str(link.parent)] @ matrix_of(link.origin)
        return matrices

    def text(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


@functools.lru_cache(maxsize=64)
def parse_description(text: str) -> Description:
    if len(text) > LONGEST_TEXT:
        raise ValueError(f"has {len(text)} characters; the limit is {LONGEST_TEXT}")
    try:
        return Description.model_validate_json(text)
    except ValidationError as error:
        problem = first_problem(error).removeprefix(": ")
        raise ValueError(f"should be what `vehicle.urdf` makes of a file: {problem}") from None
