"""The settings of the coordinator, of its protective stop, and of valet parking."""

from typing import Any, Self

from pydantic import Field, model_validator

from uavsim.params import Params, bounded


class FleetParams(Params):
    repeats: bool = Field(
        False, alias="fleet.repeat",
        description="The scenario's mission or jobs begin again when they end as they started.",
    )  # fmt: skip
    member_timeout_s: float = bounded(
        0.1, "fleet.member_timeout_s", 0.02, 1,
        "A member whose newest state is this old is lost, and every robot stops.",
    )  # fmt: skip
    patience_s: float = Field(
        10.0, alias="fleet.patience_s", gt=0, le=3600,
        description="How long a mission waits for states, wheels, arms or progress, then fails.",
    )  # fmt: skip
    resume_after_s: float = bounded(
        0.3, "fleet.resume_after_s", 0, 60,
        "How long every state has to be valid, and the way clear, before a stopped fleet goes on.",
    )  # fmt: skip
    formation_gain_per_s: float = bounded(
        2.0, "fleet.formation_gain_per_s", 0, 10,
        "How fast a moving member returns to its place. 0 switches that off.",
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


def _safety(key: str, default: float, least: float, most: float, description: str) -> Any:
    return bounded(default, f"safety.{key}", least, most, description)


class SafetyParams(Params):
    """The slow and stop fields. Speeds are those of the outline's fastest corner."""

    enabled: bool = Field(
        True, alias="safety.enabled", description="Off, the fleet drives blindly at full speed."
    )
    margin_m: float = _safety(
        "margin_m", 0.04, 0.01, 1, "The stop field's width beyond the outline. Tyres pass closely."
    )
    standoff_m: float = _safety("standoff_m", 0.2, 0.05, 5, "The stop field's length at rest.")
    reaction_s: float = _safety(
        "reaction_s", 0.2, 0, 2, "From something's appearing until the fleet brakes."
    )
    braking_mps2: float = _safety(
        "braking_mps2", 1, 0.05, 10, "What the drives can surely do in a stop, also loaded."
    )
    slow_margin_m: float = _safety(
        "slow_margin_m", 0.5, 0, 5, "The slow field's width beyond the outline."
    )
    slow_speed_mps: float = _safety(
        "slow_speed_mps", 0.3, 0.02, 3, "With something unmapped in the slow field."
    )
    blind_speed_mps: float = _safety(
        "blind_speed_mps", 0.1, 0.02, 3, "Without a scanner, or in a direction that none covers."
    )
    overhang_m: float = _safety(
        "overhang_m", 0.9, 0, 3, "How far a car's body may reach beyond the tyres that are seen."
    )
    stale_after_s: float = _safety(
        "stale_after_s", 0.35, 0.02, 2, "A newest scan that is this old stops the fleet."
    )
    patience_s: float = _safety(
        "patience_s", 30, 0.1, 86_400, "How long the fleet waits for an obstacle, then fails."
    )


def _valet(key: str, default: float, least: float, most: float, description: str) -> Any:
    return bounded(default, f"valet.{key}", least, most, description)


class ValetParams(Params):
    """The cars that a fleet takes, and how it looks for them."""

    finds_car: bool = Field(
        True, alias="valet.find_car", description="Off, `clamp` closes the arms wherever they are."
    )
    car_length_m: float = _valet("car_length_m", 4.8, 1, 10, "Of the longest car.")
    car_width_m: float = _valet("car_width_m", 1.9, 0.5, 4, "Of the widest car, with its mirrors.")
    min_wheelbase_m: float = _valet("min_wheelbase_m", 2.4, 2, 3.5, "A shorter car is refused.")
    max_wheelbase_m: float = _valet("max_wheelbase_m", 3.1, 2, 3.5, "A longer one is refused.")
    max_aside_m: float = _valet(
        "max_aside_m", 0.45, 0, 0.7, "A car this far to the side of its place is beyond reach."
    )
    max_along_m: float = _valet("max_along_m", 0.8, 0, 1, "The same along its length.")
    max_skew_deg: float = _valet("max_skew_deg", 10, 0, 12, "The same for its heading.")
    replan_after_s: float = _valet(
        "replan_after_s", 5, 0.5, 86_400, "After this wait, a route is planned round an obstacle."
    )

    @model_validator(mode="after")
    def _wheelbases_agree(self) -> Self:
        if self.min_wheelbase_m > self.max_wheelbase_m:
            raise ValueError("valet.min_wheelbase_m: should not be above valet.max_wheelbase_m")
        return self
