"""The `fleet`, `fleets` and `jobs` of a scenario file, and mission files."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from uavsim.control.fleet.mission import USUAL_SPEED_MPS
from uavsim.errors import quoted
from uavsim.params import any_case, did_you_mean
from uavsim.scenario.format.schema import Point, Section, Settings, SpawnSection


class Strict(BaseModel):
    """A key that is not understood could change where a robot goes, so none passes."""

    model_config = ConfigDict(
        alias_generator=to_camel, allow_inf_nan=False, str_strip_whitespace=True
    )

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, given: Any) -> Any:
        known = [declared.alias or "" for declared in cls.model_fields.values()]
        for key in given.keys() - known if isinstance(given, dict) else ():
            hint = did_you_mean(key, known) or f" Use {', '.join(known)}."
            raise ValueError(f"{quoted(key)} is an unknown key.{hint}")
        return given


class Tuned(Strict):
    params: Settings = Field(default={})


class Paced(Tuned):
    speed_mps: float = USUAL_SPEED_MPS


class Travel(Paced):
    beta_deg: float = Field(default=0.0, ge=-180, le=180)


class DriveSection(Travel):
    length_m: float = 0.0
    offset_m: float = 0.0
    radius_m: float = 0.0
    turn_deg: float = 0.0


class CrabSection(DriveSection):
    beta_deg: float = Field(ge=-180, le=180)


class EightSection(Travel):
    radius_m: float


class FollowSection(Travel):
    file: str


class SpinSection(Tuned):
    turn_deg: float
    feedback: Annotated[Literal["detour", "wheels"], any_case("detour", "wheels")] = "detour"


class JobSection(Strict):
    from_bay: str = Field(alias="from")
    to_bay: str = Field(alias="to")


class MoveSection(JobSection, Paced):
    pass


class GotoSection(Paced):
    bay: str | None = None
    position: Point | None = None
    yaw_deg: float | None = None

    @model_validator(mode="after")
    def _one_goal(self) -> Self:
        if {self.position is None, self.yaw_deg is None} != {bool(self.bay)}:
            raise ValueError("should have a bay, or a position and a yawDeg")
        return self


def _as_bay(goal: Any) -> Any:
    """`goto: 7` means `goto: {bay: 7}`."""
    return {"bay": goal} if isinstance(goal, str) else goal


class StepSection(Strict):
    drive: DriveSection | None = None
    crab: CrabSection | None = None
    figure_of_eight: EightSection | None = None
    follow: FollowSection | None = None
    spin: SpinSection | None = None
    goto: Annotated[GotoSection | None, BeforeValidator(_as_bay)] = None
    move: MoveSection | None = None
    clamp: Strict | None = None
    release: Strict | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError(
                "should be one of drive, crab, figureOfEight, follow, spin, goto, move, clamp and "
                "release; the last two take no colon"
            )
        return self


def _spelled_out(step: Any) -> Any:
    """`clamp` alone means `clamp: {}`."""
    return {step.lower(): {}} if isinstance(step, str) else step


Steps = list[Annotated[StepSection, BeforeValidator(_spelled_out)]]


class MissionFile(Strict):
    mission: Steps


class MemberSection(Strict):
    agent_id: str
    ahead_m: float = 0.0
    left_m: float = 0.0
    turn_deg: float = 0.0


class OneFleet(Section):
    members: list[MemberSection] | None = None
    start: SpawnSection | None = None
    mission: Steps | None = None
    mission_file: str | None = None


class FleetSection(OneFleet):
    params: Settings = Field(default={})


def _topic_word(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise ValueError(f"{quoted(name)} should be a letter, and up to 39 of A-Z, a-z, 0-9 and _")
    return name


class NamedFleet(OneFleet, Strict):
    name: Annotated[str, AfterValidator(_topic_word)]


class FleetKeys(BaseModel):
    fleet: FleetSection | None = None
    fleets: list[NamedFleet] | None = None
    jobs: list[JobSection] | None = None
