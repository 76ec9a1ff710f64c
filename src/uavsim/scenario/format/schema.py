"""The shape of a scenario file. Every key is optional."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeFloat
from pydantic.alias_generators import to_camel

from uavsim.errors import quoted
from uavsim.params import DEFAULT_HEIGHT_M, parse_numbers
from uavsim.parking.schema import MemberSection, Steps
from uavsim.sim.config import SEED_LIMIT
from uavsim.sim.setup.blueprint import LONGEST_ID, MOST_AGENTS
from uavsim.sim.setup.sites import check_name

MOST_LISTED_CAVS = 10_000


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


Place = Annotated[str, BeforeValidator(_place_text)]
Point = Annotated[str, BeforeValidator(_point_text)]
Seed = Annotated[int, Field(ge=-SEED_LIMIT, lt=SEED_LIMIT)]
Settings = dict[str, Any]


class Section(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, extra="allow", allow_inf_nan=False, str_strip_whitespace=True
    )


class RuntimeSection(Section):
    runtime_mode: str = ""
    headless: bool = True
    seed: Seed | None = None
    time_scale: NonNegativeFloat | None = None


# `sim.parts` holds the defaults and bounds of these four.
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


class TrackSection(Section):
    track_id: str | None = None
    params: Settings = {}
    map: str | None = None
    walls: list[WallSection] | None = None
    boxes: list[BoxSection] | None = None
    roads: list[RoadSection] | None = None
    markers: list[MarkerSection] | None = None


class SiteSection(TrackSection):
    name: Annotated[str, AfterValidator(check_name)]
    offset: Place


class WorldSection(TrackSection):
    weather: str | None = None
    tracks: list[SiteSection] | None = None


class VehicleSection(Section):
    vehicle_id: str | None = None
    params: Settings = {}


class RouteSection(Section):
    waypoints: list[Point] | None = None
    loop: bool | None = None
    reach_distance_m: float | None = None
    reach_distance_m_spelled_out: float | None = Field(default=None, alias="reach_distance_m")
    params: Settings = {}


class SpawnSection(Section):
    position: Point | None = None
    yaw_deg: float | None = None


class AgentSection(Section):
    agent_id: str = ""
    vehicle_id: str = ""
    primary: bool = False
    track: str | None = None
    params: Settings = {}
    track_params: Settings = {}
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


class FleetSection(Section):
    members: list[MemberSection] | None = None
    start: SpawnSection | None = None
    mission: Steps | None = None
    mission_file: str | None = None
    params: Settings = {}


class _SnakeSection(Section):
    """The behavior sections spell their keys with underscores."""

    model_config = ConfigDict(alias_generator=str)


class VehicleBaseSection(_SnakeSection):
    behavior_services: Any = None


class _NodeSection(VehicleBaseSection):
    id: str = Field(min_length=1, max_length=LONGEST_ID)
    name: str = ""


class CavSection(_NodeSection):
    agent_id: str = ""
    junction: int = Field(default=0, ge=0)
    from_arm: str = Field(default="", alias="from")
    to_arm: str = Field(default="", alias="to")
    depart_s: float = Field(default=0.0, ge=0, le=1e7)


class RsuSection(_NodeSection):
    position: Place | None = None


class NodesSection(_SnakeSection):
    rsu_list: list[RsuSection] | None = Field(default=None, max_length=MOST_AGENTS)
    single_cav_list: list[CavSection] | None = Field(default=None, max_length=MOST_LISTED_CAVS)
    attacks: Any = None


class ScenarioFile(Section):
    scenario_id: str = ""
    display_name: str = ""
    description: str = ""
    version: str = ""
    logging: Any = None
    include: list[str] | str = []
    seed: Seed | None = None
    time_scale: NonNegativeFloat | None = None
    runtime: RuntimeSection = RuntimeSection()
    world: WorldSection = WorldSection()
    vehicle: VehicleSection = VehicleSection()
    sensors: Settings = {}
    route: RouteSection = RouteSection()
    agents: AgentsSection = AgentsSection()
    flags: Settings = {}
    controllers: list[ControllerSection] | None = None
    fleet: FleetSection | None = None
    chassis: str | None = None
    behavior_services: Any = Field(default=None, alias="behavior_services")
    vehicle_base: VehicleBaseSection = Field(default=VehicleBaseSection(), alias="vehicle_base")
    scenario: NodesSection = NodesSection()
    attacks: Any = None
    radio: Settings = {}
    traffic: Settings = {}
