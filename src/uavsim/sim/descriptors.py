"""What a vehicle or a track declares and implements. Built-in ones do it exactly as plugins do."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from uavsim.control.messages import MemberSensors
from uavsim.errors import InputError, quoted
from uavsim.geometry.pose import Pose, Vector
from uavsim.params import Params
from uavsim.sim.command import Command
from uavsim.sim.kernels.shortcuts import Shortcuts
from uavsim.sim.listing import ActuatorDescriptor, PluginEntry, SensorDescriptor
from uavsim.sim.mirror import Mirror
from uavsim.sim.randomness import Randomisation, Stream
from uavsim.sim.records import Array, Record, record
from uavsim.sim.world.layout import NO_PATCHES, Layout
from uavsim.sim.world.surfaces import Colour, Mesh

if TYPE_CHECKING:  # it loads Numba, which a client of the descriptors does not need
    from uavsim.sim.state import State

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
MOTIONS = ("forward", "left", "up", "roll", "pitch", "yaw")

_FASTEST = 1e3  # m/s or rad/s: beyond any vehicle, and far from overflow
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
    origin_m: Vector = (0.0, 0.0, 0.0)  # of a robot's root link, from the middle of the underside
    is_round: bool = False  # an upright cylinder. Its length and width are both its diameter

    def origin_at(self, middle: Pose) -> Pose:
        """Where the vehicle's own origin is while the middle of its underside is at `middle`."""
        if not any(self.origin_m):
            return middle
        return middle.shifted(*self.origin_m[:2])._replace(z_m=middle.z_m + self.origin_m[2])

    def middle_at(self, origin: Pose) -> Pose:
        """The body's pose that puts the origin over `origin`. The height is left as it is."""
        ahead_m, left_m, _ = self.origin_m
        return origin.shifted(-ahead_m, -left_m) if ahead_m or left_m else origin


class CameraMount(NamedTuple):
    """Where a camera sits, from the middle of the body's underside, and what it sees."""

    ahead_m: float
    up_m: float
    pitch_down_deg: float
    vertical_fov_deg: float
    left_m: float = 0.0
    turn_deg: float = 0.0  # to the left
    roll_deg: float = 0.0


class RangeMount(NamedTuple):
    """An ultrasonic sensor. Distances count from `ahead_m`; no echo reads `max_m`."""

    ahead_m: float
    up_m: float
    max_m: float


class LidarMount(NamedTuple):
    """Where a level lidar sits, from the middle of the body's underside."""

    ahead_m: float
    left_m: float
    up_m: float
    turn_deg: float  # to the left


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


class Setup(NamedTuple):
    """All that a vehicle is told at a reset."""

    seed: int
    agent_id: str
    params: Params
    param_texts: Mapping[str, str]
    randomisation: Randomisation
    peers_visible: bool
    patches: Array = NO_PATCHES  # the slippery places of its world, as `PATCH` records

    def stream(self, purpose: str) -> Stream:
        """This vehicle's own seeded random numbers for one purpose."""
        return Stream(self.seed, self.agent_id, purpose)


class VehicleModel(ABC):
    """Dynamics for a batch of vehicles of one kind, in Numba or NumPy.

    The world owns poses, collisions and sensors. Vehicle `slot` of the batch is the world's body
    `members[slot]`, and keeps what it needs in `state[slot]` and `params[slot]`.
    """

    state_type: ClassVar[np.dtype[np.void]] = record("unused")
    param_type: ClassVar[np.dtype[np.void]] = record("unused")
    # Columns of a command that move no wheel or rotor, so setting them takes nobody's control.
    accessory_columns: ClassVar[range] = range(0)
    telemetry_keys: ClassVar[tuple[str, ...]] = ()
    is_coupled: ClassVar[bool] = False  # whether `couple` is called
    draws_itself: ClassVar[bool] = False  # whether `faces` replaces the descriptor's shape
    is_stretched: ClassVar[bool] = False  # whether its shape is drawn at its body's present size
    # The velocities that it goes on with if they are put into its body, out of `MOTIONS`.
    settable_motions: ClassVar[tuple[str, ...]] = ()
    # The world's `CRASH` records, by body. A vehicle that can crash sets its own in `reset`.
    crashes: Array

    def __init__(self, descriptor: "VehicleDescriptor", members: Array) -> None:
        self.descriptor = descriptor
        self.members = members
        self.state = np.zeros(len(members), self.state_type)
        self.params = np.zeros(len(members), self.param_type)
        self._shortcuts = Shortcuts()
        self.extension_keys = frozenset(channel.id for channel in descriptor.channels)
        self.channel_count = len(descriptor.channels)

    @abstractmethod
    def reset(self, slot: int, setup: Setup, body: Record) -> None:
        """Start an episode. `state[slot]` is zero, and `body` stands still at its spawn."""

    @abstractmethod
    def advance(self, bodies: Array, commands: Array, moving: Array) -> None:
        """Run one tick: set the velocity and wanted move of each member that is `moving`.

        All three arrays go by body. `uavsim.sim.physics.drive` turns a twist into those fields.
        """

    def couple(self, world: "State", moving: Array) -> None:  # noqa: B027
        """Once every model has advanced, change the wanted moves of bodies that are joined."""

    @classmethod
    def rated_figures(cls, params: Params) -> dict[str, float]:
        """The fields of `Agility` that `params` decide, before any randomisation."""
        given = dict(params)
        figures = {key: given[key] for key in ("top_speed_mps", "top_climb_mps") if given.get(key)}
        if yaw_rate_degps := given.get("top_yaw_rate_degps"):
            figures["top_yaw_rate_radps"] = math.radians(yaw_rate_degps)
        return figures

    @classmethod
    def as_built(cls, vehicle: "VehicleDescriptor", params: Params) -> "VehicleDescriptor":
        """The vehicle with the body, mounts and shape that `params` give it. Cache a new one."""
        return vehicle

    def agility(self, slot: int) -> Agility:
        """The vehicle's limits in this episode, after its parameters and randomisation."""
        return self.descriptor.agility

    def set_rolling(self, slot: int, speed_mps: float) -> None:  # noqa: B027
        """Follow a body that was put down at this forward speed. `state[slot]` is zero."""

    def set_moving(self, slot: int, body: Record) -> None:  # noqa: B027
        """Follow a body that was given some of `settable_motions` after `reset`."""

    def carry_on(self, old: Self, slots: Mapping[int, int], bodies: Mapping[int, int]) -> None:
        """Take over from `old` when a vehicle is spawned or deleted. Every slot has been reset.

        `slots` and `bodies` give the new number of each old one that stays.
        """
        self.state[list(slots.values())] = old.state[list(slots)]
        self.params[list(slots.values())] = old.params[list(slots)]
        self.carry_objects(old, slots)

    def carry_objects(self, old: Self, slots: Mapping[int, int]) -> None:
        """Take over from `old` the state that `save_objects` saves."""
        if (saved := old.save_objects()) is None:
            return
        if not len(slots) == len(self.members) == len(old.members):
            raise InputError(f"The number of {self.descriptor.id} cannot change in an episode.")
        self.load_objects(saved)

    def mirror(self, slot: int, body: Record, mirror: Mirror) -> None:
        """Take a real car's pose and looks."""
        raise InputError(f"A {self.descriptor.id} cannot mirror a car.")

    def faces(self, slot: int, body: Record) -> Array:
        """The faces to draw at this moment, always as many, if the model `draws_itself`."""
        raise NotImplementedError

    def telemetry(self, slot: int, body: Record, command: Array) -> dict[str, float | str]:
        """The vehicle's own readings, under its `telemetry_keys`."""
        return {}

    def own_frame(self, slot: int) -> Array | None:
        """A picture to use in place of the world's camera."""
        return None

    def member_sensors(self, slot: int, body: Record) -> MemberSensors | None:
        """What a parking robot's estimator gets. Reading it changes nothing."""
        return None

    def save_objects(self) -> Any:
        """Whatever state is not in `state`, as JSON for a snapshot."""
        return None

    def load_objects(self, saved: Any) -> None:  # noqa: B027
        """Restore what `save_objects` returned."""

    def encode(self, command: Command) -> list[float]:
        """A command as a row of numbers, each within its range."""
        row = [
            clamped("throttle", command.throttle, -1.0, 1.0),
            clamped("steer", command.steer, -1.0, 1.0),
            clamped("brake", command.brake, 0.0, 1.0),
        ]
        if command.twist is None:
            row += [math.nan] * 4
        else:
            row += [clamped("twist", part, -_FASTEST, _FASTEST) for part in command.twist]
        for channel in self.descriptor.channels:
            value = command.extensions.get(channel.id)
            given = value is not None
            row.append(clamped(channel.id, value, channel.min, channel.max) if given else math.nan)
        return row


def clamped(name: str, value: object, low: float, high: float) -> float:
    if type(value) is float and low < value < high:
        return value + 0.0
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{name}: should be a finite number, not {quoted(value)}", name)
    return min(max(number, low), high) + 0.0  # adding zero turns -0.0 into 0.0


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
    model: type[VehicleModel]
    body: BodyShape
    agility: Agility
    camera: CameraMount | None = None
    ultrasonic: RangeMount | None = None
    line_tracker: LineMount | None = None
    lidar: LidarMount | None = None  # where one goes, if a scene fits it
    imu_m: Vector = (0.0, 0.0, 0.0)  # likewise, from the middle of the body's underside
    # Settings of its usual sensors, such as `lidar.beams`. They hold if a scene fits that sensor,
    # or if they include its `enabled`.
    sensor_defaults: Mapping[str, str] = field(default_factory=dict)
    sensors: tuple[SensorDescriptor, ...] = ()  # besides the three above
    channels: tuple[ActuatorDescriptor, ...] = ()  # besides throttle, steer and brake
    # Further `actions` for learning, each with the ids of its channels; and the default one.
    action_types: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    usual_actions: str = ""
    # For such a type, the keys of the parameters that set its scale. A model keeps their values.
    action_scales: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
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
