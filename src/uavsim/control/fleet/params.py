"""The coordinator's settings."""

from pydantic import Field

from uavsim.params import Params


class FleetParams(Params):
    repeats: bool = Field(
        False, alias="fleet.repeat",
        description="The scenario's mission begins again when it ends, which is where it starts.",
    )  # fmt: skip
    member_timeout_s: float = Field(
        0.1, alias="fleet.member_timeout_s", ge=0.02, le=1,
        description="A member whose newest state is this old is lost, and every robot stops.",
    )  # fmt: skip
    patience_s: float = Field(
        10.0, alias="fleet.patience_s", gt=0, le=3600,
        description="How long a mission waits for states, wheels, arms or progress, then fails.",
    )  # fmt: skip
    resume_after_s: float = Field(
        0.3, alias="fleet.resume_after_s", ge=0, le=60,
        description="How long every state has to be valid before a stopped fleet goes on.",
    )  # fmt: skip
    formation_gain_per_s: float = Field(
        2.0, alias="fleet.formation_gain_per_s", ge=0, le=10,
        description="How fast a moving member returns to its place. 0 switches that off.",
    )  # fmt: skip
    formation_limit_m: float = Field(
        0.06, alias="fleet.formation_limit_m", gt=0, le=1,
        description="A member this far from its place fails the mission.",
    )  # fmt: skip
    start_limit_m: float = Field(
        0.15, alias="fleet.start_limit_m", gt=0, le=2,
        description="A step does not begin farther than this from where it was planned to.",
    )  # fmt: skip
    start_limit_deg: float = Field(
        10.0, alias="fleet.start_limit_deg", gt=0, le=45, description="The same for the heading."
    )
