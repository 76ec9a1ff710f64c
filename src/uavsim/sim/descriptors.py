"""How vehicles and tracks describe themselves. Built-in ones do it exactly as plugins do."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from uavsim.params import Params
from uavsim.sim.listing import ActuatorDescriptor, PluginEntry, SensorDescriptor
from uavsim.sim.randomness import Randomisation
from uavsim.sim.world.layout import Layout
from uavsim.sim.world.surfaces import Colour, Mesh

TrackParams = TypeVar("TrackParams", bound=Params)

CAMERA = SensorDescriptor(
    "camera.front.rgb", "sensor.camera.rgb", "pixel", (96, 96, 3), 15, "RGB24"
)
ULTRASONIC = SensorDescriptor("ultrasonic.front", "sensor.range", "m", (1,), 10)
LINE_TRACKER = SensorDescriptor("line_tracker.front", "sensor.line_tracker", "norm", (5,), 30)
RANGE_KEY = "sensor.ultrasonic.front.m"
LEFT_RANGE_KEY, RIGHT_RANGE_KEY = "sensor.ultrasonic.left.m", "sensor.ultrasonic.right.m"
RANGE_SCALE_M = 5.0  # policies take a range as a share of this
NO_ECHO_M = 3.5  # what a KS0223 reads with nothing ahead
LINE_KEYS = tuple(f"sensor.line_tracker.s{number}_norm" for number in range(1, 6))

_CONTROLS = (
    ActuatorDescriptor("control.throttle_norm", "control.throttle"),
    ActuatorDescriptor("control.steer_norm", "control.steer"),
    ActuatorDescriptor("control.brake_norm", "control.brake", min=0.0),
)


class ContractVersion(NamedTuple):
    """A plugin's semantic version."""

    major: int = 1
    minor: int = 0
    patch: int = 0

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"


class BodyShape(NamedTuple):
    """The box that collides. A vehicle's position is the middle of its underside."""

    length_m: float
    width_m: float
    height_m: float
    flies: bool = False
    least_altitude_m: float = 0.0  # an aircraft's spawn and waypoints are raised to this
    clearance_m: float = 0.0  # lower vehicles pass beneath it, between its four tyres
    wheelbase_m: float = 0.0  # places those tyres, evenly about the middle


class CameraMount(NamedTuple):
    """Where a camera sits, from the middle of the body's underside, and what it sees."""

    ahead_m: float
    up_m: float
    pitch_down_deg: float
    vertical_fov_deg: float
    left_m: float = 0.0


class RangeMount(NamedTuple):
    """An ultrasonic sensor. Distances count from `ahead_m`; no echo reads `max_m`."""

    ahead_m: float
    up_m: float
    max_m: float


class LineMount(NamedTuple):
    """Five line sensors in a row. Each fades from 1 on a centre line to 0 at `fade_m` from it."""

    ahead_m: float
    half_span_m: float
    fade_m: float


class Agility(NamedTuple):
    """The speeds and accelerations that a controller may count on."""

    top_speed_mps: float
    top_yaw_rate_radps: float
    turning_radius_m: float = 0.0  # 0 for a vehicle that turns on the spot
    accel_mps2: float = 1.0
    brake_mps2: float = 2.0
    speed_lag_s: float = 0.0  # the time constant with which it takes up a twist's speed
    top_climb_mps: float = 0.0


@dataclass(frozen=True, kw_only=True, eq=False)
class PluginDescriptor:
    """What a vehicle and a track both declare: an id, a name and a class of parameters."""

    id: str
    display_name: str
    description: str = ""
    version: ContractVersion = field(default_factory=ContractVersion)
    params: type[Params] = Params

    def entry(self) -> PluginEntry:
        """The descriptor as plain data, for the catalog's listing."""
        schema = json.dumps(self.params.model_json_schema(), ensure_ascii=False)
        return PluginEntry(self.id, self.display_name, self.description, str(self.version), schema)


@dataclass(frozen=True, kw_only=True, eq=False)
class VehicleDescriptor(PluginDescriptor):
    """A kind of vehicle: its dynamics, body, sensors and looks."""

    device_type: str
    model: type[Any]  # a subclass of `VehicleModel`, whose module imports this one
    body: BodyShape
    agility: Agility
    camera: CameraMount | None = None
    ultrasonic: RangeMount | None = None
    line_tracker: LineMount | None = None
    sensors: tuple[SensorDescriptor, ...] = ()  # besides the three above
    channels: tuple[ActuatorDescriptor, ...] = ()  # besides throttle, steer and brake
    rgb: Colour = (0.85, 0.45, 0.10)
    shape: Callable[[Mesh, Colour], None] | None = None  # draws it; by default it is its box
    # JSON Schema of a reply's `state` and of a step's body; by default they follow from the above.
    observation_schema: str = ""
    action_schema: str = ""

    def agility_with(self, params: Params) -> Agility:
        """`agility`, with the figures that `params` change from their defaults."""
        usual = self.model.rated_figures(self.params.model_construct())
        figures = self.model.rated_figures(params).items()
        return self.agility._replace(**{k: v for k, v in figures if v != usual.get(k)})

    def entry(self) -> PluginEntry:
        """The descriptor as plain data, with every sensor and actuator."""
        fitted = (
            (self.camera, CAMERA),
            (self.ultrasonic, ULTRASONIC),
            (self.line_tracker, LINE_TRACKER),
        )
        keys = (RANGE_KEY,) * bool(self.ultrasonic) + LINE_KEYS * bool(self.line_tracker)
        entry = super().entry()
        return entry._replace(
            device_type=self.device_type,
            sensors=(*(sensor for mount, sensor in fitted if mount), *self.sensors),
            actuators=(*_CONTROLS, *self.channels),
            telemetry_keys=(*self.model.telemetry_keys, *keys),
            observation_schema=self.observation_schema,
            action_schema=self.action_schema,
        )


class TrackBase(ABC, Generic[TrackParams]):
    """Builds a track from its settings."""

    def __init__(self, params: TrackParams, randomisation: Randomisation) -> None:
        self.params = params
        self.randomisation = randomisation

    @abstractmethod
    def reset_track(self, seed: int) -> Layout:
        """The track for an episode. The same seed must give the same layout."""


@dataclass(frozen=True, kw_only=True, eq=False)
class TrackDescriptor(PluginDescriptor):
    """A kind of track: the class that builds it, and its parameters."""

    track: type[TrackBase]  # type: ignore[type-arg]
    starts_on_route: bool = False  # on the first waypoint of the track's own route
