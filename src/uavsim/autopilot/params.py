"""The autopilot's settings. They are vehicle parameters, so a scenario can give them."""

from pydantic import Field

from uavsim.params import Params, bounded


class AutopilotParams(Params):
    model: str = Field(
        "",
        alias="autopilot.model",
        description="A registered model's id, name or `name:version`, or `shipped`. "
        "Blank is the shipped policy in simulation, and the activated model on a real robot.",
    )
    loop_interval_s: float = bounded(
        0.14,
        "autopilot.loop_interval_s",
        0.01,
        1,
        "Between decisions. In simulation, a multiple of 0.01. "
        "A model that knows its trained step length takes that by default.",
    )
    as_trained: bool = Field(
        True,
        alias="autopilot.as_trained",
        description="Refuse sensors or a scale of actions other than the model was trained with.",
    )
    max_duration_s: float = Field(
        60.0, alias="autopilot.max_duration_s", gt=0, le=1e7, description="Then the run ends."
    )
    safety: bool = Field(True, alias="autopilot.safety", description="The safety filter.")
    may_reverse: bool = Field(
        False, alias="autopilot.may_reverse", description="Off, since no sensor looks backwards."
    )
    front_stop_m: float = bounded(
        0.03,
        "autopilot.front_stop_m",
        0,
        100,
        "At rest, a shorter range ahead blocks forward motion.",
    )
    headway_s: float = bounded(
        0.14,
        "autopilot.headway_s",
        0,
        10,
        "That range grows by the distance driven in this time. "
        "A loop slower than 0.14 s adds its own distance.",
    )
    side_stop_m: float = bounded(
        0.05,
        "autopilot.side_stop_m",
        0,
        100,
        "A shorter range to a side, where one is measured, blocks forward motion.",
    )
    most_delay_s: float = Field(
        0.3,
        alias="autopilot.most_delay_s",
        gt=0,
        le=60,
        description="A step that is later than this blocks forward motion.",
    )
    hold_s: float = bounded(
        0.4, "autopilot.hold_s", 0, 60, "How long an emergency stop blocks forward motion."
    )
    throttle_max: float = Field(
        1.0, alias="autopilot.throttle_max", gt=0, le=1, description="The cap on forward throttle."
    )
    ramp_s: float = bounded(
        0.4, "autopilot.ramp_s", 0, 60, "From rest, the cap rises over this time."
    )
    most_emergency_stops: int = bounded(
        10, "autopilot.most_emergency_stops", 1, 10_000, "This many within 10 s end the run."
    )
    most_repeats: int = Field(
        30,
        alias="autopilot.most_repeats",
        ge=1,
        description="This many of one turn or reverse in a row, over 4 s or more, end the run.",
    )
    stale_after_s: float = Field(
        1.0,
        alias="autopilot.stale_after_s",
        gt=0,
        le=60,
        description="With an older frame or telemetry, the vehicle stops and waits.",
    )
    lost_after_s: float = Field(
        3.0,
        alias="autopilot.lost_after_s",
        gt=0,
        le=600,
        description="With none for this long, the run ends.",
    )
