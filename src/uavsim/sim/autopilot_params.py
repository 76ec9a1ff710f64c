"""The autopilot's settings. They are vehicle parameters, so a scenario can give them."""

from pydantic import Field

from uavsim.params import Params


class AutopilotParams(Params):
    model: str = Field(
        "",
        alias="autopilot.model",
        description="A registered model's id, name or `name:version`. Blank is the shipped policy.",
    )
    loop_interval_s: float = Field(
        0.14, alias="autopilot.loop_interval_s", ge=0.01, le=1, description="Between decisions."
    )
    max_duration_s: float = Field(
        60.0, alias="autopilot.max_duration_s", gt=0, le=1e7, description="Then the run ends."
    )
    safety: bool = Field(True, alias="autopilot.safety", description="The safety filter.")
