"""What a policy observes and commands. An exported model carries this in its metadata."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_validator
from pydantic.alias_generators import to_camel

from uavsim.geometry.pose import Twist
from uavsim.sim.command import Command
from uavsim.sim.records import TICK_S
from uavsim.sim.sensor_params import PIXEL_SENSORS
from uavsim.sim.settings import LONGEST_STEP_S
from uavsim.sim.specs import Agent

FRAMES = ("image", *PIXEL_SENSORS)
CALIBRATION = (
    *("camera_matrix", "camera_servos"),
    *(f"{frame}_{what}" for frame in FRAMES for what in ("pose", "time")),
)
OBSERVATION_NAMES = (
    *FRAMES,
    *("ultrasonic", "line", "lidar", "imu", "odometry"),
    *("goal", "gates", "motion", "pose"),
    *CALIBRATION,
)
DISCRETE, CONTINUOUS, TWIST = "discrete", "continuous", "twist"
CONTROLS = ("throttle", "steer")
_FULL_SCALE = ("top_speed_mps", "top_yaw_rate_degps", "lock_deg")  # parameters, for those two


class _Described(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=to_camel,
        populate_by_name=True,
        coerce_numbers_to_str=True,
        defer_build=True,
    )


class ActionType(_Described):
    """Each value of an action, from -1 to 1, sets a key to `middle + value × scale`.

    A key is throttle, steer, a part of a twist, or one of the vehicle's own channels.
    """

    name: str
    keys: tuple[str, ...] = Field(min_length=1, max_length=256)
    middles: tuple[FiniteFloat, ...]
    scales: tuple[FiniteFloat, ...]
    settings: dict[str, str] = {}  # of the vehicle, which decide what its channels mean

    @model_validator(mode="after")
    def _line_up(self) -> Self:
        if not len(set(self.keys)) == len(self.keys) == len(self.middles) == len(self.scales):
            raise ValueError("should have one middle and one scale for each of its distinct keys")
        if (self.name in (DISCRETE, CONTINUOUS)) != (self.keys == CONTROLS):
            raise ValueError("only discrete and continuous actions have the keys throttle, steer")
        return self

    def command(self, action: Sequence[float]) -> Command:
        """What an action comes to. Its values are clamped."""
        values = {
            key: middle + min(max(value, -1.0), 1.0) * scale
            for key, middle, scale, value in zip(
                self.keys, self.middles, self.scales, action, strict=True
            )
        }
        if self.keys == CONTROLS:
            return Command(values["throttle"], values["steer"])
        if self.keys == Twist._fields:
            return Command(twist=Twist(**values))
        return Command(extensions=values)


class ObservationType(_Described):
    """An observation's shape, and the settings that decide what its values mean."""

    shape: tuple[Annotated[int, Field(ge=1)], ...] = Field(min_length=1, max_length=8)
    settings: dict[str, str] = {}


class Description(_Described):
    """The environment that a policy was trained in, as far as driving with it depends on that."""

    step_s: float = Field(ge=TICK_S, le=LONGEST_STEP_S, multiple_of=TICK_S)
    observations: dict[str, ObservationType]
    actions: ActionType
    task: str = "progress"
    scenario: str = ""  # only a shipped one, since a path means nothing elsewhere
    ends_with_route: bool = True


def action_types(agent: Agent) -> dict[str, ActionType]:
    """The actions that an agent takes, by name."""
    speed_mps, yaw_rate_radps = agent.agility[:2]
    up_mps = max(speed_mps, agent.agility.top_climb_mps)  # one scale for all axes, if it reaches
    forms: dict[str, tuple[tuple[str, ...], tuple[float, ...], tuple[float, ...]]] = {
        DISCRETE: (CONTROLS, (0, 0), (1, 1)),
        CONTINUOUS: (CONTROLS, (0, 0), (1, 1)),
        TWIST: (Twist._fields, (0, 0, 0, 0), (speed_mps, speed_mps, up_mps, yaw_rate_radps)),
    }
    channels = {channel.id: channel for channel in agent.vehicle.channels}
    for name, keys in agent.vehicle.action_types.items():
        own = [channels[key] for key in keys]
        middles = tuple((one.max + one.min) / 2 for one in own)
        forms[name] = (tuple(keys), middles, tuple((one.max - one.min) / 2 for one in own))
    figures, fields = agent.params.model_dump(by_alias=True), type(agent.params).model_fields
    full_scale = tuple(fields[name].alias or name for name in _FULL_SCALE if name in fields)
    scale_keys = {DISCRETE: full_scale, CONTINUOUS: full_scale, **agent.vehicle.action_scales}
    return {
        name: ActionType(
            name=name,
            keys=keys,
            middles=middles,
            scales=scales,
            settings={key: str(figures[key] or "") for key in scale_keys.get(name, ())},
        )
        for name, (keys, middles, scales) in forms.items()
    }


def usual_action_type(agent: Agent) -> str:
    """Five commands suit only a robot that turns on the spot, and cannot move sideways."""
    if agent.built.usual_actions:
        return agent.built.usual_actions
    if agent.vehicle.body.flies:
        return TWIST
    return CONTINUOUS if agent.agility.turning_radius_m else DISCRETE
