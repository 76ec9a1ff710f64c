"""The shape of a scenario file. Every key is optional."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from uavsim.errors import quoted
from uavsim.sim.blueprint import MOST_AGENTS
from uavsim.sim.config import SEED_LIMIT
from uavsim.sim.params import DEFAULT_HEIGHT_M, parse_numbers


def _point_text(point: Any) -> str:
    """`[x, z]`, `[x, y, z]` or `{x, y, z}` as the text that parameters use."""
    if isinstance(point, dict):
        parts = {key.lower(): value for key, value in point.items()}
        if not {"x", "z"} <= parts.keys() <= {"x", "y", "z"}:
            raise ValueError(f"{quoted(point)} should have x and z, and may have y")
        point = [parts["x"], parts.get("y", DEFAULT_HEIGHT_M), parts["z"]]
    if isinstance(point, list):
        if any("," in str(part) for part in point):
            raise ValueError(f"{quoted(point)} should hold plain numbers with decimal points")
        point = ",".join(map(str, point))
    parse_numbers(str(point), "[x, z] or [x, y, z]", 2, 3)
    return str(point)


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
    time_scale: float | None = None


class WorldSection(Section):
    track_id: str | None = None
    params: Settings = {}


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


class ScenarioFile(Section):
    scenario_id: str = ""
    display_name: str = ""
    description: str = ""
    version: str = ""
    logging: Any = None
    include: list[str] | str = []
    seed: Seed | None = None
    time_scale: float | None = None
    runtime: RuntimeSection = RuntimeSection()
    world: WorldSection = WorldSection()
    vehicle: VehicleSection = VehicleSection()
    sensors: Settings = {}
    route: RouteSection = RouteSection()
    agents: AgentsSection = AgentsSection()
    flags: Settings = {}
    controllers: list[ControllerSection] | None = None
