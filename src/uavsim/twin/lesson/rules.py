"""What counts as a mistake, and what it costs. config/twin/rules.yaml explains each value."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator
from pydantic.alias_generators import to_camel

from uavsim.params import any_case

Language = Annotated[Literal["en", "zh"], any_case("en", "zh")]
Points = Annotated[int, Field(ge=0, le=10_000)]
Positive = Annotated[float, Field(gt=0, le=10_000)]


class _Section(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, frozen=True, allow_inf_nan=False, str_strip_whitespace=True
    )


class Rule(_Section):
    enabled: bool = True
    points: Points = 10


class LineRule(Rule):
    by: Annotated[Literal["wheels", "body"], any_case("wheels", "body")] = "wheels"
    accuracy_m: Positive = 0.1


class WallRule(Rule):
    points: Points = 100
    accuracy_m: Positive = 0.3


class SpeedRule(Rule):
    limit_kmh: Positive = 50.0
    for_s: float = Field(default=1.0, ge=0, le=600)


class BeltRule(Rule):
    points: Points = 100


class IndicatorRule(Rule):
    turn_deg: Positive = 60.0
    radius_m: Positive = 25.0
    except_at: tuple[str, ...] = Field(
        default=("parallel-bay", "reverse-bay", "s-curve"), max_length=100
    )


class BrakingRule(Rule):
    points: Points = 5
    limit_mps2: Positive = 4.0


class StallRule(Rule):
    below_rpm: Positive = 300.0


class Rules(_Section):
    version: Literal["1"] = "1"
    language: Language = "en"
    full_marks: Points = 100
    pass_mark: Points = Field(default=80, validate_default=True)
    line_touched: LineRule = LineRule()
    wall_passed: WallRule = WallRule()
    speeding: SpeedRule = SpeedRule()
    no_belt: BeltRule = BeltRule()
    no_indicator: IndicatorRule = IndicatorRule()
    hard_braking: BrakingRule = BrakingRule()
    stall: StallRule = StallRule()

    @field_validator("pass_mark")
    @classmethod
    def _can_be_reached(cls, mark: int, others: ValidationInfo) -> int:
        if mark > others.data.get("full_marks", mark):
            raise ValueError(f"{mark} is above fullMarks")
        return mark

    @property
    def by_kind(self) -> dict[str, Rule]:
        """Under the names that the file gives them, which are also the kinds of mistake."""
        return {to_camel(name): rule for name, rule in self if isinstance(rule, Rule)}
