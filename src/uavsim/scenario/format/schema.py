"""The shape of a scenario file. Every key is optional."""

import functools
import re
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    create_model,
    model_validator,
)

from uavsim.errors import InputError, quoted
from uavsim.files.document import Section as Section  # subsystems take it from here
from uavsim.params import DEFAULT_HEIGHT_M, MOST_POINTS, any_case, parse_numbers
from uavsim.scenario.runtime.subsystem import subsystems
from uavsim.sim.config import SEED_LIMIT
from uavsim.sim.setup.blueprint import MOST_AGENTS
from uavsim.sim.setup.sites import check_name


def _point_text(point: Any, usual_y_m: float = DEFAULT_HEIGHT_M) -> str:
    """`[x, z]`, `[x, y, z]` or `{x, y, z}` as the text that parameters use."""
    if isinstance(point, dict):
        parts = {key.lower(): value for key, value in point.items()}
        if not {"x", "z"} <= parts.keys() <= {"x", "y", "z"}:
            raise ValueError(f"{quoted(point)} should have x and z, and may have y")
        point = [parts["x"], parts.get("y", usual_y_m), parts["z"]]
    if isinstance(point, list):
        if any("," in str(part) for part in point):
            raise ValueError(f"{quoted(point)} should hold plain numbers with decimal points")
        point = ",".join(map(str, point))
    parse_numbers(str(point), "[x, z] or [x, y, z]", 2, 3)
    return str(point)


def _place_text(point: Any) -> str:
    """A point that is on the ground unless it gives a height."""
    return "".join(_point_text(point, 0.0).split())


def _size_text(size: Any) -> str:
    parts = [size.get(axis) for axis in "xyz"] if isinstance(size, dict) else size
    text = ",".join(map(str, parts)) if isinstance(parts, list) else str(parts)
    parse_numbers(text, "three lengths, [x, y, z]", 3)
    return _place_text(size)


def _rows(cells: Any) -> Any:
    """Rows as one text, as a list of texts, or as lists of digits."""
    rows = cells.split("/") if isinstance(cells, str) else cells
    if not isinstance(rows, list):
        return rows
    return ["".join(map(str, row)) if isinstance(row, list) else row for row in rows]


def _factors(scale: Any) -> Any:
    """One number for all axes, or three."""
    if isinstance(scale, dict):
        return [scale.get(axis) for axis in "xyz"]
    return scale if isinstance(scale, list) else [scale] * 3


Factor = Annotated[float, Field(gt=0, le=1e6)]
RobotFiles = Annotated[list[str], Field(min_length=1, max_length=2)] | str | None
Place = Annotated[str, BeforeValidator(_place_text)]
Point = Annotated[str, BeforeValidator(_point_text)]
Seed = Annotated[int, Field(ge=-SEED_LIMIT, lt=SEED_LIMIT)]
Settings = dict[str, Any]


class RuntimeSection(Section):
    runtime_mode: str = ""
    headless: bool = True
    seed: Seed | None = None
    time_scale: NonNegativeFloat | None = None


# `sim.parts` holds the defaults and bounds of these.
class WallSection(Section):
    points: list[Place]
    closed: bool | None = None
    height_m: float | None = None
    thickness_m: float | None = None
    color: str | None = None
    texture: str | None = None


class RoadSection(Section):
    points: list[Place]
    closed: bool | None = None
    width_m: float | None = None
    smooth: bool | None = None


class LineSection(Section):
    points: list[Place]
    closed: bool | None = None
    id: str | None = None
    width_m: float | None = None
    color: str | None = None


class BoxSection(Section):
    position: Place
    size: Annotated[str, BeforeValidator(_size_text)]
    yaw_deg: float | None = None
    color: str | None = None
    texture: str | None = None


class MarkerSection(Section):
    position: Place
    id: int | None = None
    cells: Annotated[list[str], BeforeValidator(_rows)] | None = None
    size_m: float | None = None
    yaw_deg: float | None = None
    pitch_deg: float | None = None
    roll_deg: float | None = None


class BaySection(Section):
    id: str
    position: Place
    yaw_deg: float | None = None
    occupied: bool | None = None

    @model_validator(mode="after")
    def _has_no_other_heading(self) -> "BaySection":
        for key in self.model_extra or ():
            if re.match(r"yaw|head|angle|theta|rot|orient|dir", key, re.IGNORECASE):
                raise ValueError(f"{quoted(key)} is an unknown key. A bay's heading is its yawDeg.")
        return self


class PatchSection(Section):
    position: Place
    size: Place
    slip: float
    yaw_deg: float | None = None


class GateSection(Section):
    position: Place
    yaw_deg: float | None = None
    width_m: float | None = None
    height_m: float | None = None
    color: str | None = None

    @model_validator(mode="after")
    def _has_no_other_key(self) -> "GateSection":
        """One that was meant as its direction or its size must not be passed over."""
        for key in self.model_extra or ():
            raise ValueError(
                f"{quoted(key)} is none of position, yawDeg, widthM, heightM and color"
            )
        return self


class MeshSection(Section):
    file: str
    position: Place = "0,0"  # of the file's origin
    yaw_deg: float = 0.0
    scale: Annotated[tuple[Factor, Factor, Factor], BeforeValidator(_factors)] = (1.0, 1.0, 1.0)
    up_axis: Annotated[Literal["x", "y", "z"], any_case("x", "y", "z")] | None = None

    @model_validator(mode="after")
    def _has_no_other_key(self) -> "MeshSection":
        """One that was meant as its direction or its unit must not be passed over."""
        for key in self.model_extra or ():
            raise ValueError(f"{quoted(key)} is none of file, position, yawDeg, scale and upAxis")
        return self


class TrackSection(Section):
    track_id: str | None = None
    params: Settings = Field(default={})
    map: str | None = None
    centre_line: str | None = None
    sdf: str | None = None
    xacro_args: dict[str, str] = Field(default={})
    meshes: list[MeshSection] | None = Field(default=None, max_length=MOST_POINTS)
    walls: list[WallSection] | None = None
    boxes: list[BoxSection] | None = None
    roads: list[RoadSection] | None = None
    lines: list[LineSection] | None = None
    markers: list[MarkerSection] | None = None
    bays: list[BaySection] | None = None
    patches: list[PatchSection] | None = None
    gates: list[GateSection] | None = None


class SiteSection(TrackSection):
    name: Annotated[str, AfterValidator(check_name)]
    offset: Place


class WorldSection(TrackSection):
    network: str | None = None
    town: str | None = None  # of CARLA. Its file is found and becomes `network`
    weather: str | None = None
    tracks: list[SiteSection] | None = None


class VehicleSection(Section):
    vehicle_id: str | None = None
    urdf: RobotFiles = None
    xacro_args: dict[str, str] = Field(default={})
    params: Settings = Field(default={})


class RouteSection(Section):
    waypoints: list[Point] | None = None
    loop: bool | None = None
    reach_distance_m: float | None = None
    reach_distance_m_spelled_out: float | None = Field(default=None, alias="reach_distance_m")
    params: Settings = Field(default={})


class SpawnSection(Section):
    position: Point | None = None
    yaw_deg: float | None = None


class AgentSection(Section):
    agent_id: str = ""
    vehicle_id: str = ""
    urdf: RobotFiles = None
    xacro_args: dict[str, str] = Field(default={})
    primary: bool = False
    track: str | None = None
    params: Settings = Field(default={})
    track_params: Settings = Field(default={})
    spawn_pose: SpawnSection = SpawnSection()


class AgentsSection(Section):
    isolated: bool | None = None
    see_each_other: bool | None = None
    collisions_enabled: bool | None = None
    count: int | None = Field(default=None, ge=0, le=MOST_AGENTS)
    vehicles: list[AgentSection] | None = None


class ControllerSection(Section):
    name: str
    agent_id: str = ""
    period_s: float = 0.05
    delay_s: float = 0.0
    stage: int = Field(default=0, ge=0, le=100)
    camera: bool = False


class ScenarioFile(Section):
    """The keys that belong to no subsystem."""

    scenario_id: str = ""
    display_name: str = ""
    description: str = ""
    version: str = ""
    logging: Any = None
    include: list[str] | str = Field(default=[])
    resource_paths: list[str] | str = Field(default=[])
    seed: Seed | None = None
    time_scale: NonNegativeFloat | None = None
    runtime: RuntimeSection = RuntimeSection()
    world: WorldSection = WorldSection()
    vehicle: VehicleSection = VehicleSection()
    sensors: Settings = Field(default={})
    route: RouteSection = RouteSection()
    agents: AgentsSection = AgentsSection()
    flags: Settings = Field(default={})
    controllers: list[ControllerSection] | None = None
    chassis: str | None = None


@functools.cache
def file_model() -> type[ScenarioFile]:
    """A whole scenario file, with the keys of every subsystem."""
    fields: dict[str, Any] = {}
    for subsystem in subsystems().values():
        for key, declared in subsystem.file_keys().model_fields.items():
            if key in fields or key in ScenarioFile.model_fields:
                raise InputError(f"The subsystem {subsystem.name}: the key {key!r} is taken.")
            fields[key] = Annotated[declared.annotation, Field(default=declared.default, alias=key)]
    return create_model("ScenarioFile", __base__=ScenarioFile, **fields)
